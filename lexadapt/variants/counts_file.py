"""Counts files: lexadapt's own, and those of Kaldi's steps/get_prons.sh.

lexadapt's is tab-separated: a header, `word` rows (unigrams), `run` rows (n-grams) and an `end` line.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from lexadapt.base.arrays import Array, assign_ids
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.process import pause_gc
from lexadapt.base.text import read_lines, split_tokens, stream_lines
from lexadapt.corpus.alignment import strip_position_suffix
from lexadapt.variants.counts import UNKNOWN_SPEAKER, UTTERANCE_BOUNDARY, Counts, WordPronunciation
lazy from lexadapt.variants.options import CountsInput

COUNTS_FILENAME, COUNTS_VERSION = "counts.tsv", 1
_HEADER = re.compile(r"lexadapt counts (\d{1,9})\s*")
_BLOCK_ROWS = 100_000


def format_counts(counts: Counts) -> Iterator[str]:
    yield f"lexadapt counts {COUNTS_VERSION}"
    variants = np.array([*(_format_fields(word, " ".join(phones)) for word, phones in counts.variants), ""], object)
    speakers = np.array([_format_fields(*speaker) for speaker in counts.speakers], object)
    for start in range(0, len(counts.unigrams), _BLOCK_ROWS):
        rows, values = counts.unigrams[start:][:_BLOCK_ROWS], counts.unigram_counts[start:][:_BLOCK_ROWS]
        yield from _format_prefixes("word", values) + speakers[rows[:, 0]] + variants[rows[:, 1]]
    for start in range(0, len(counts.ngrams), _BLOCK_ROWS):
        rows, values = counts.ngrams[start:][:_BLOCK_ROWS], counts.ngram_counts[start:][:_BLOCK_ROWS]
        yield from map("".join, zip(_format_prefixes("run", values), *variants[rows.T], strict=True))
    yield "end"


def _format_prefixes(row_type: str, values: Array) -> Array:
    unique_values, indices = np.unique(values.round(4) + 0.0, return_inverse=True)
    fields = np.array([f"\t{value:.12g}" for value in unique_values.tolist()], object)
    prefixes: Array = row_type + fields[indices].sum(1)
    return prefixes


def _format_fields(*fields: str) -> str:
    return "".join(["\t" + re.sub(r"[\t\r\n]", " ", text) for text in fields])


def find_counts_file(path: StrPath) -> Path | None:
    """Return `path` if it is a counts file, the counts file in it if it is a directory, and otherwise None."""
    file = Path(path, COUNTS_FILENAME) if Path(path).is_dir() else Path(path)
    try:
        return file if file.is_file() and _HEADER.fullmatch(next(stream_lines(file), "")) else None
    except LexadaptError:
        return None


def resolve_counts(counts: CountsInput, *, include_ngrams: bool = True) -> Counts:
    return counts if isinstance(counts, Counts) else read_counts(counts, runs=include_ngrams)


@pause_gc()
def read_counts(path: StrPath, *, runs: bool = True) -> Counts:
    """Read pronunciation counts.

    Args:
        path: A file that `count` or `align` wrote, or an output directory of `align`.
        runs: Whether to read the n-gram (`run`) rows, which silence and multiword estimation need.

    Returns:
        The counts.

    Raises:
        LexadaptError: The file is missing, truncated, malformed or of another format version.
    """
    path = Path(path, COUNTS_FILENAME) if Path(path).is_dir() else path
    lines = enumerate(stream_lines(path), 1)
    if not (header := _HEADER.fullmatch(next(lines, (0, ""))[1])):
        raise LexadaptError("this is not a counts file", "Create one with `lexadapt count`.", path)
    if int(header[1]) != COUNTS_VERSION:
        message = f"these counts are in format version {header[1]}, and this lexadapt reads {COUNTS_VERSION}"
        raise LexadaptError(message, "Upgrade lexadapt.", path)
    ids: dict[tuple[str, str], int] = defaultdict(count().__next__)
    speaker_ids: dict[tuple[str, str], int] = defaultdict(count().__next__)
    unigram_rows, ngram_rows, is_complete = array("d"), array("d"), False
    for line, text in lines:
        if not runs and text.startswith("run\t"):
            continue
        # The padding restores trailing empty fields, which an editor may have trimmed.
        row_type, *fields = (text + "\t" * 8).split("\t")
        try:
            if row_type == "word" and not any(fields[7:]):
                values = float(fields[0]), float(fields[1]), float(fields[2])
                unigram_rows.extend((line, speaker_ids[fields[3], fields[4]], ids[fields[5], fields[6]], *values))
            elif row_type == "run" and not any(fields[8:]):
                bigram = ids[fields[2], fields[3]], ids[fields[4], fields[5]]
                third_id = ids[fields[6], fields[7]] if fields[6] else -1
                ngram_rows.extend((line, *bigram, third_id, float(fields[0]), float(fields[1])))
            elif row_type.strip() == "end":
                is_complete = True
            elif is_complete and (next_header := _HEADER.fullmatch(text)) and next_header[1] == header[1]:
                is_complete = False  # Each of several concatenated files must be complete.
            elif text.strip():
                raise ValueError
        except ValueError:
            raise LexadaptError(f"{text[:60]!r} is not a valid counts row", "Count again.", path, line) from None
    if not is_complete:
        raise LexadaptError("the file is truncated", "Copy it again, or count again.", path)
    unigrams, ngrams = (np.frombuffer(rows).reshape(-1, 6) for rows in (unigram_rows, ngram_rows))
    for table, start in ((unigrams, 3), (ngrams, 4)):
        if (is_invalid := ~((table[:, start:] >= 0) & (table[:, start:] < np.inf)).all(1)).any():
            raise LexadaptError("a count is negative or not finite", "Fix it.", path, int(table[is_invalid][0, 0]))
    tables = unigrams[:, 1:3].astype(np.int64), unigrams[:, 3:], ngrams[:, 1:4].astype(np.int64), ngrams[:, 4:]
    variants = ((word, tuple(split_tokens(phones))) for word, phones in ids)
    valid_variants = [(word, phones) if bool(word) == bool(phones) else None for word, phones in variants]
    return Counts([], list(speaker_ids), *tables, path).relabel_variants(valid_variants)


def find_pron_counts_file(path: Path) -> Path | None:
    if path.is_dir():
        return next(filter(Path.is_file, (path / "pron_counts_nowb.txt", path / "pron_counts.txt")), None)
    return path if path.name.startswith("pron_counts") else None


def read_kaldi_counts(path: Path, encoding: str) -> Counts:
    """Read pron_counts, and its siblings sil_counts_nowb.txt and pron_bigram_counts_nowb.txt if they exist."""
    unigrams: dict[WordPronunciation, list[float]] = {}
    for (total,), (variant,) in _read_kaldi_rows(path, encoding):
        if variant[0] != "<eps>":
            unigrams.setdefault(variant, [0.0, 0.0, 0.0])[0] += total
    if (sil_path := path.with_name("sil_counts_nowb.txt")).is_file():
        for (before, _, after, nonsilence_after), (variant,) in _read_kaldi_rows(sil_path, encoding, value_count=4):
            row = unigrams.setdefault(variant, [0.0, 0.0, 0.0])
            boundary_count = after + nonsilence_after if variant == UTTERANCE_BOUNDARY else 0
            row[:] = row[0] + boundary_count, row[1] + before, row[2] + after
    bigram_path = path.with_name("pron_bigram_counts_nowb.txt")
    bigrams = list(_read_kaldi_rows(bigram_path, encoding, is_bigram=True)) if bigram_path.is_file() else []
    ids = assign_ids([*unigrams, *(variant for _, bigram in bigrams for variant in bigram)])
    ngrams = np.array([(ids[first], ids[second], -1) for _, (first, second) in bigrams], np.int64).reshape(-1, 3)
    # Kaldi's bigrams skip silence, so the first word's silence probability approximates the bigram's.
    fractions = {variant: 1 - after / total for variant, (total, _, after) in unigrams.items() if total}
    ngram_counts = np.array([(total, total * fractions.get(first, 1.0)) for (total,), (first, _) in bigrams])
    rows = np.column_stack([np.zeros(len(unigrams), np.int64), np.arange(len(unigrams))])
    unigram_counts = np.array(list(unigrams.values())).reshape(-1, 3)
    return Counts(list(ids), [UNKNOWN_SPEAKER], rows, unigram_counts, ngrams, ngram_counts.reshape(-1, 2))


def _read_kaldi_rows(
    path: Path, encoding: str, *, value_count: int = 1, is_bigram: bool = False
) -> Iterator[tuple[list[float], list[WordPronunciation]]]:
    for line, text in read_lines(path, encoding):
        fields = text.strip().split("\t") if is_bigram else [text]
        tokens = split_tokens(fields[0])
        try:
            values = [float(token) for token in tokens[:value_count]]
            entries = list(map(split_tokens, fields[1:])) if is_bigram else [tokens[value_count:]]
            if len(entries) != 1 + is_bigram or not all(0 <= value < np.inf for value in values):
                raise ValueError
            yield values, list(map(_parse_kaldi_variant, entries))
        except ValueError, IndexError:
            raise LexadaptError(f"{text[:60]!r} is not a valid counts row", "Rerun get_prons.sh.", path, line) from None


def _parse_kaldi_variant(tokens: list[str]) -> WordPronunciation:
    if tokens[0] in ("<s>", "</s>"):
        return UTTERANCE_BOUNDARY
    if len(tokens) < 2:
        raise ValueError
    return tokens[0], tuple(map(strip_position_suffix, tokens[1:]))
