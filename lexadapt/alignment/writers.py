"""The output files of an alignment. Each batch is formatted by the worker that aligned it, and written on arrival."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from lexadapt.base.output import write_lines, write_text
from lexadapt.base.text import encode_text, escape_whitespace
from lexadapt.corpus.alignment import UtteranceAlignment
from lexadapt.corpus.formats.ctm import format_phone_ctm, format_word_ctm
from lexadapt.corpus.formats.lhotse import format_supervision
from lexadapt.corpus.formats.textgrid import format_textgrid
from lexadapt.variants.counts import CountAccumulator, Counts
from lexadapt.variants.counts_file import COUNTS_FILENAME, format_counts

ALIGNMENT_KIND = "an alignment"


class FormattedBatch(NamedTuple):
    """`files` has the text of complete files, and `lines` has lines to append to the files that all batches share."""

    files: dict[str, str]
    lines: dict[str, list[str]]
    counts: Counts


def format_batch(alignments: Sequence[UtteranceAlignment]) -> FormattedBatch:
    """All utterances of a recording must be in one call."""
    recordings: dict[str, list[UtteranceAlignment]] = {}
    for alignment in alignments:
        recordings.setdefault(alignment.utterance.recording, []).append(alignment)
    lines = {
        "words.ctm": [line for alignment in alignments for line in format_word_ctm(alignment)],
        "phones.ctm": [line for alignment in alignments for line in format_phone_ctm(alignment)],
        "supervisions.jsonl": list(map(format_supervision, alignments)),
        "phones.txt": [
            " ".join([escape_whitespace(alignment.utterance.id), *(phone.label for phone in alignment.phones)])
            for alignment in alignments
            if not alignment.failed_spans
        ],
    }
    files = {build_textgrid_path(recording_id): format_textgrid(group) for recording_id, group in recordings.items()}
    return FormattedBatch(files, lines, count_variants(alignments))


def count_variants(alignments: Iterable[UtteranceAlignment]) -> Counts:
    accumulator = CountAccumulator()
    for alignment in alignments:
        accumulator.add_alignment(alignment)
    return accumulator.to_counts()


def build_textgrid_path(recording_id: str) -> str:
    """Keep the ID's subdirectories, unless the path would be invalid or outside the output directory."""
    parts = recording_id.split("/")
    if any(part in ("", ".", "..") or "\\" in part or "\0" in part for part in parts):
        parts = [quote(recording_id, safe="")]
    if any(len(encode_text(part)) > 240 for part in parts):
        parts = [hashlib.sha256(encode_text(recording_id)).hexdigest()]
    return f"{'/'.join(parts)}.TextGrid"


class AlignmentWriter:
    def __init__(self, directory: Path) -> None:
        self.directory, self._accumulator = directory, CountAccumulator()

    def write_batch(self, batch: FormattedBatch) -> None:
        for filename, text in batch.files.items():
            write_text(self.directory / filename, text)
        for filename, lines in batch.lines.items():
            with (self.directory / filename).open("ab") as file:
                file.write(encode_text("\n".join([*lines, ""])))
        self._accumulator.add_counts(batch.counts)

    def write_counts(self) -> None:
        write_lines(self.directory / COUNTS_FILENAME, format_counts(self._accumulator.to_counts()))
