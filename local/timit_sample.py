"""Write the TIMIT sample as a corpus for alignment, and score TextGrids against its phone and word labels.

Phones are compared in CMUdict's 39 phones, without stress. An utterance fails if its TextGrid is missing or has other
words. Mean boundary errors cover only the paired phones and words, while an unpaired one counts as outside 20 ms. The
sentences sa1 and sa2, which all speakers read, count for boundaries but not for the phone error rate.
"""

import argparse
import json
import math
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from lexadapt.base.output import write_lines
from lexadapt.corpus.alignment import Span
from lexadapt.corpus.formats.textgrid import read_tiers
from lexadapt.corpus.formats.timit import FINE_LABELS, convert_timit_labels, read_timit_labels
from local.prepare_speech import index_audio_files

_NON_SPEECH_LABELS = frozenset({"", "<eps>", "<sil>", "epi", "h#", "pau", "q", "sil", "sp", "spn"})
_STRESS_AND_POSITION = re.compile(r"[012]?(_[beis])?$")
_TOLERANCE_MS = 20


@dataclass
class BoundaryErrors:
    """The absolute errors of paired boundaries, and the number of all reference boundaries."""

    errors_ms: list[float] = field(default_factory=list)
    boundary_count: int = 0

    def add(self, reference: Sequence[Span], pairs: Iterable[tuple[Span, Span]]) -> None:
        self.boundary_count += 2 * len(reference)
        for expected, actual in pairs:
            self.errors_ms += [1000 * abs(expected.start - actual.start), 1000 * abs(expected.end - actual.end)]

    def compute_metrics(self, prefix: str) -> dict[str, float]:
        mean = sum(self.errors_ms) / len(self.errors_ms) if self.errors_ms else math.inf
        accurate_count = sum(error <= _TOLERANCE_MS for error in self.errors_ms)
        return {
            f"{prefix}_mean_ms": round(mean, 1),
            f"{prefix}_within_{_TOLERANCE_MS}ms": round(100 * accurate_count / self.boundary_count, 1),
        }


def iter_utterances(timit_directory: Path, regions: str = "1-8") -> Iterator[tuple[str, str, Path]]:
    """Yield the speaker, ID and `.wrd` path of each utterance in a range of dialect regions."""
    for word_path in sorted(timit_directory.glob(f"dr[{regions}]*/*.wrd")):
        speaker = word_path.parent.name.replace("-", "")
        yield speaker, f"{speaker}-{word_path.stem}", word_path


def write_corpus(timit_directory: Path, output_directory: Path) -> None:
    for speaker, utterance_id, word_path in iter_utterances(timit_directory):
        words = [span.label for span in read_timit_labels(word_path, "utf-8")]
        write_lines(output_directory / speaker / f"{utterance_id}.lab", [" ".join(words)])
        audio_path = index_audio_files(word_path.parent)[word_path.stem]
        shutil.copyfile(audio_path, output_directory / speaker / f"{utterance_id}{audio_path.suffix}")


def _convert_to_cmudict_phones(spans: Sequence[Span]) -> list[Span]:
    return [span for span in convert_timit_labels(spans, FINE_LABELS) if span.label not in _NON_SPEECH_LABELS]


def _read_hypothesis(path: Path) -> tuple[list[Span], list[Span]]:
    """Return the word and phone spans of a TextGrid."""
    tiers = read_tiers(path)
    words, phones = (
        [
            span._replace(label=_STRESS_AND_POSITION.sub("", span.label.lower()))
            for span in tiers.get(name, [])
            if span.label.lower() not in _NON_SPEECH_LABELS
        ]
        for name in ("words", "phones")
    )
    return words, _convert_to_cmudict_phones(phones)


def _compute_edit_distance(reference: Sequence[Span], hypothesis: Sequence[Span]) -> int:
    return Levenshtein.distance([span.label for span in reference], [span.label for span in hypothesis])


def pair_phones(reference: Sequence[Span], hypothesis: Sequence[Span]) -> Iterator[tuple[Span, Span]]:
    """Yield the matches and substitutions of a minimum-cost alignment, from the end.

    Ties go to a pair, then to a deletion. lexadapt's `align_pairs` breaks ties as Kaldi does, which pairs other phones.
    """
    while reference and hypothesis:
        distance = _compute_edit_distance(reference, hypothesis)
        pair_cost = reference[-1].label != hypothesis[-1].label
        if _compute_edit_distance(reference[:-1], hypothesis[:-1]) + pair_cost == distance:
            yield reference[-1], hypothesis[-1]
            reference, hypothesis = reference[:-1], hypothesis[:-1]
        elif _compute_edit_distance(reference[:-1], hypothesis) < distance:
            reference = reference[:-1]
        else:
            hypothesis = hypothesis[:-1]


def score_textgrids(timit_directory: Path, textgrid_directory: Path, regions: str = "1-8") -> dict[str, float]:
    """Return the number of failed utterances, the phone error rate in percent, and the boundary metrics."""
    textgrid_paths = {path.stem: path for path in textgrid_directory.rglob("*.TextGrid")}
    word_boundaries, phone_boundaries = BoundaryErrors(), BoundaryErrors()
    failure_count = error_count = phone_count = 0
    for _, utterance_id, word_path in iter_utterances(timit_directory, regions):
        reference_words = read_timit_labels(word_path, "utf-8")
        reference_phones = _convert_to_cmudict_phones(read_timit_labels(word_path.with_suffix(".phn"), "utf-8"))
        words, phones = _read_hypothesis(path) if (path := textgrid_paths.get(utterance_id)) else ([], [])
        if _compute_edit_distance(reference_words, words):
            failure_count += 1
            words, phones = [], []
        word_boundaries.add(reference_words, zip(reference_words, words, strict=False))
        phone_boundaries.add(reference_phones, pair_phones(reference_phones, phones))
        if word_path.stem not in ("sa1", "sa2"):
            error_count += _compute_edit_distance(reference_phones, phones)
            phone_count += len(reference_phones)
    return {
        "failed": failure_count,
        "per": round(100 * error_count / phone_count, 2),
        **word_boundaries.compute_metrics("word"),
        **phone_boundaries.compute_metrics("phone"),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=("corpus", "score"))
    parser.add_argument("timit_directory", type=Path)
    parser.add_argument("directory", type=Path, help="the corpus to write, or the TextGrids to score")
    parser.add_argument("regions", nargs="?", default="1-8", help="the dialect regions to score, such as 1-4")
    options = parser.parse_args(arguments)
    if not any(iter_utterances(options.timit_directory, options.regions)):
        parser.error(f"{options.timit_directory} has no dr*/*.wrd files for regions {options.regions}")
    if options.command == "corpus":
        write_corpus(options.timit_directory, options.directory)
    else:
        print(json.dumps(score_textgrids(options.timit_directory, options.directory, options.regions)))


if __name__ == "__main__":
    main()
