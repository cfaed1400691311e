"""Praat TextGrids."""

import math
import re
from collections.abc import Mapping, Sequence

lazy from praatio.utilities import textgrid_io

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.text import read_text
from lexadapt.corpus.alignment import Span, UtteranceAlignment

# Like Praat, read only quoted strings and free-standing numbers, which covers the long and short formats. praatio's
# reader fails on times such as 6.25e-05 and on strings that contain `item [`, and it drops minus signs.
# Scripts often leave a quote inside a string unescaped, so only a quote at the end of a line closes the string.
_TOKEN = re.compile(
    r"""(?P<text> "[^"]* (?: (?: "" | "(?! " | [ \t]*(?:\n|\Z) ) ) [^"]* )* "(?= [ \t]*(?:\n|\Z) ) )
      | (?<![^\s=]) (?P<number> [-+]?[\d.][-+.,\deE]* ) (?!\S)
      | (?P<unclosed> " ) | \[ [ \d]* \] | !.*""",
    re.VERBOSE,
)


class _TokenReader:
    """The strings and numbers of a TextGrid, in order. Reading a token of the wrong kind raises ValueError."""

    def __init__(self, source: str) -> None:
        self._source, self._tokens = source, (match for match in _TOKEN.finditer(source) if match.lastgroup)
        self._next = next(self._tokens, None)

    @property
    def line(self) -> int:
        return self._source.rstrip().count("\n", 0, self._next.start() if self._next else None) + 1

    def has_next(self, kind: str) -> bool:
        return self._next is not None and self._next.lastgroup == kind

    def read_string(self) -> str:
        return self._read_token("text")[1:-1].replace('""', '"')

    def read_number(self) -> float:
        if not math.isfinite(value := float(self._read_token("number").replace(",", "."))):
            raise ValueError
        return value

    def _read_token(self, kind: str) -> str:
        if self._next is None or not self.has_next(kind):
            raise ValueError
        value, self._next = self._next[0], next(self._tokens, None)
        return value


def read_tiers(path: StrPath, encoding: str = "utf-8") -> dict[str, list[Span]]:
    """Return the non-empty intervals of each interval tier, including any beyond the declared counts."""
    reader, tiers = _TokenReader(read_text(path, encoding)), dict[str, list[Span]]()
    read_string, read_number = reader.read_string, reader.read_number
    try:
        *_, tier_count = read_string(), read_string(), read_number(), read_number(), read_number()
        while tier_count > 0 or reader.has_next("text"):
            kind, name, _, _, entry_count = read_string(), read_string(), read_number(), read_number(), read_number()
            spans = tiers.setdefault(name, []) if kind == "IntervalTier" else None
            while entry_count > 0 or reader.has_next("number"):
                span = Span(start := read_number(), start if spans is None else read_number(), read_string().strip())
                if spans is not None and span.label:
                    spans.append(span)
                entry_count -= 1
            tier_count -= 1
    except ValueError:
        hint = "Check that quotes inside strings are doubled, or save the file from Praat as text."
        raise LexadaptError("the TextGrid is invalid or truncated", hint, path, reader.line) from None
    return tiers


def find_alignment_tiers(tiers: Mapping[str, list[Span]]) -> dict[str, tuple[list[Span], list[Span]]]:
    """Return each speaker's word and phone tiers, named like `SPEAKER - words`, or like `words` for speaker ""."""
    by_speaker: dict[str, dict[str, list[Span]]] = {}
    for name, spans in tiers.items():
        if match := re.fullmatch(r"(?:(.*) - )?(word|phone)s?", name.strip(), re.IGNORECASE):
            by_speaker.setdefault(match[1] or "", {})[match[2].lower()] = spans
    return {speaker: (pair["word"], pair["phone"]) for speaker, pair in by_speaker.items() if len(pair) == 2}


def format_textgrid(alignments: Sequence[UtteranceAlignment]) -> str:
    """Format one recording. Each speaker gets a pair of tiers, and overlapping utterances get additional pairs."""
    pairs: dict[str, tuple[list[Span], list[Span]]] = {}
    for alignment in sorted(alignments, key=lambda alignment: alignment.utterance.start):
        name, suffix, phones = alignment.utterance.speaker, 1, alignment.phones
        while phones and name in pairs and pairs[name][1] and pairs[name][1][-1].end > phones[0].start:
            name = f"{alignment.utterance.speaker} {(suffix := suffix + 1)}"
        word_tier, phone_tier = pairs.setdefault(name, ([], []))
        word_tier.extend(word.span for word in alignment.words)
        phone_tier.extend(phones)
    extent = {"xmin": 0.0, "xmax": max(alignment.recording_duration for alignment in alignments)}
    tiers = [
        {"class": "IntervalTier", "name": f"{name} - {kind}" if len(pairs) > 1 else kind, "entries": spans, **extent}
        for name, pair in pairs.items()
        for kind, spans in zip(("words", "phones"), pair, strict=True)
    ]
    return str(textgrid_io.getTextgridAsStr({"tiers": tiers, **extent}, "long_textgrid", True, None, None, None))
