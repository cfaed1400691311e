"""TIMIT's `.phn` and `.wrd` files, with a start sample, an end sample and a label on each line."""

from collections.abc import Sequence
from pathlib import Path

from lexadapt.base.errors import LexadaptError
from lexadapt.base.text import read_lines
from lexadapt.corpus.alignment import Span

_SAMPLE_RATE, _AFFRICATES = 16_000, {"tcl": "ch", "dcl": "jh"}
_ARPABET = {"ax": "ah", "ax-h": "ah", "ix": "ih", "axr": "er", "ux": "uw", "hv": "hh", "nx": "n", "dx": "d", "q": ""}
_ARPABET |= {"el": "ah l", "em": "ah m", "en": "ah n", "eng": "ih ng"}
FINE_LABELS = frozenset(_ARPABET)


def read_timit_labels(path: Path, encoding: str) -> list[Span]:
    spans = []
    for line, text in read_lines(path, encoding):
        fields = text.split()
        if len(fields) != 3 or not all(field.isdecimal() and len(field) < 16 for field in fields[:2]):
            raise LexadaptError(f"{text[:60]!r} is not a label", "Write two sample indices and the label.", path, line)
        spans.append(Span(int(fields[0]) / _SAMPLE_RATE, int(fields[1]) / _SAMPLE_RATE, fields[2]))
    return spans


def convert_timit_labels(labels: Sequence[Span], folded: frozenset[str]) -> list[Span]:
    """Merge each closure with its release into one stop, and replace the `folded` labels with standard ARPAbet."""
    phones, closure = list[Span](), ""
    for start, end, label in labels:
        if closure and label in (closure[0], _AFFRICATES.get(closure)):
            phones[-1] = Span(phones[-1].start, end, label)
        elif label.endswith("cl"):
            phones.append(Span(start, end, label[0]))
        elif label != "epi" and not (label == "q" and label in folded):
            parts = (_ARPABET[label] if label in folded else label).split()
            step = (end - start) / len(parts)
            phones += [Span(start + i * step, start + (i + 1) * step, part) for i, part in enumerate(parts)]
        closure = label if label.endswith("cl") else ""
    return phones
