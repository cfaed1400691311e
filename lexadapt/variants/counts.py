"""Pronunciation counts: unigrams per speaker, n-grams, and adjacent silence.

Accumulation is streaming: memory grows with the number of distinct n-grams, not with the input length.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, compute_dense_ids
from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.text import normalize_nfc
from lexadapt.corpus.alignment import UtteranceAlignment
from lexadapt.lexicon.lexicon import Phones

type WordPronunciation = tuple[str, Phones]
UTTERANCE_BOUNDARY: WordPronunciation = ("", ())
"""Counted once per utterance. Silence after it is utterance-initial, and silence before it is utterance-final."""
UNKNOWN_SPEAKER = ("", "")
_BUFFER_SIZE = 300_000
_MIN_POSTERIOR = 0.005
_UNCOUNTED_ID, _BOUNDARY_ID = 0, 1


@dataclass(frozen=True)
class Counts:
    """How often each pronunciation variant was observed. Counts may be fractional.

    Attributes:
        variants: The (word, phones) pairs that the tables refer to by index.
        speakers: The (region, speaker) pairs that `unigrams` refers to by index.
        unigrams: Rows of a speaker index and a variant index.
        unigram_counts: For each unigram, the total count, the count after silence and the count before silence.
        ngrams: Rows of three consecutive variant indices, or of two and -1, pooled over speakers.
        ngram_counts: For each n-gram, the total count and the count without internal silence.
        path: The file that the counts were read from or written to.
    """

    variants: list[WordPronunciation] = field(repr=False)
    speakers: list[tuple[str, str]] = field(repr=False)
    unigrams: Array = field(repr=False)
    unigram_counts: Array = field(repr=False)
    ngrams: Array = field(repr=False)
    ngram_counts: Array = field(repr=False)
    path: StrPath | None = None

    @property
    def regions(self) -> list[str]:
        return sorted({region for region, _ in self.speakers} - {""})

    @cached_property
    def totals(self) -> Array:
        """The three unigram counts of each variant, summed over speakers."""
        variant_ids = self.unigrams[:, 1]
        return np.column_stack([np.bincount(variant_ids, col, len(self.variants)) for col in self.unigram_counts.T])

    @property
    def token_count(self) -> float:
        return float(sum(count for (word, _), count in zip(self.variants, self.totals[:, 0], strict=True) if word))

    def group_by_word(self) -> dict[str, dict[Phones, float]]:
        words: dict[str, dict[Phones, float]] = {}
        for (word, phones), count in zip(self.variants, self.totals[:, 0].tolist(), strict=True):
            if word and count > 0:
                words.setdefault(word, {})[phones] = count
        return words

    def compute_word_totals(self) -> dict[str, float]:
        return {word: sum(counts.values()) for word, counts in self.group_by_word().items()}

    def select_speakers(self, predicate: Callable[[str, str], bool]) -> Self:
        """Keep the unigrams for which `predicate(region, speaker)` holds. N-grams have no speaker, and are all kept."""
        mask = np.array([predicate(*speaker) for speaker in self.speakers], np.bool_)[self.unigrams[:, 0]]
        return replace(self, unigrams=self.unigrams[mask], unigram_counts=self.unigram_counts[mask])

    def select_region(self, region: str) -> Self:
        return self.select_speakers(lambda speaker_region, _: speaker_region.casefold() == region.casefold())

    def relabel_speakers(self, speakers: Sequence[tuple[str, str]]) -> Self:
        """Replace speaker `i` by `speakers[i]`. Regions that differ only in case are merged."""
        regions = {region.casefold(): region for region in sorted({normalize_nfc(region) for region, _ in speakers})}
        speakers = [(regions[normalize_nfc(region).casefold()], normalize_nfc(name)) for region, name in speakers]
        ids = assign_ids(sorted(speakers))
        new_ids = np.array([ids[speaker] for speaker in speakers], np.int64)
        rows = np.column_stack([new_ids[self.unigrams[:, 0]], self.unigrams[:, 1]])
        unigrams, unigram_counts = sum_duplicate_rows(rows, self.unigram_counts)
        return replace(self, speakers=list(ids), unigrams=unigrams, unigram_counts=unigram_counts)

    def relabel_variants(self, variants: Sequence[WordPronunciation | None]) -> Counts:
        """Replace variant `i` by `variants[i]`, or drop it if that is None. The counts of duplicates are summed."""
        ids = assign_ids(sorted(filter(None, variants)))
        new_ids = np.array([*(ids[variant] if variant else -2 for variant in variants), -1], np.int64)
        unigrams, ngrams = np.column_stack([self.unigrams[:, 0], new_ids[self.unigrams[:, 1]]]), new_ids[self.ngrams]
        unigram_mask, ngram_mask = unigrams[:, 1] >= 0, (ngrams != -2).all(1)
        unigram_table = sum_duplicate_rows(unigrams[unigram_mask], self.unigram_counts[unigram_mask])
        ngram_table = sum_duplicate_rows(ngrams[ngram_mask], self.ngram_counts[ngram_mask])
        return Counts(list(ids), self.speakers, *unigram_table, *ngram_table, self.path)


@dataclass(frozen=True)
class CountResult:
    """The result of `count`.

    Attributes:
        counts: The sum over all inputs.
        failures: The error message for each file or utterance that could not be counted.
        notes: Warnings.
    """

    counts: Counts
    failures: dict[str, str]
    notes: list[str]


def sum_duplicate_rows(rows: Array, counts: Array) -> tuple[Array, Array]:
    """Sort `rows`, whose IDs are at least -1, and sum the `counts` of identical rows."""
    if not len(rows):
        return rows, counts
    base, keys = int(rows.max()) + 2, rows[:, 0] + 1
    for column in rows.T[1:]:
        keys = (keys if int(keys.max()) < 2**62 // base else compute_dense_ids(keys)) * base + column + 1
    order = np.argsort(keys)
    is_first = np.diff(keys[order], prepend=-1) != 0
    groups = np.empty(len(keys), np.int64)
    groups[order] = np.cumsum(is_first) - 1
    return rows.take(order[is_first], 0), np.column_stack([np.bincount(groups, column) for column in counts.T])


def resolve_count_region(region: str, regions: Sequence[str]) -> str:
    if normalize_nfc(region).casefold() not in map(str.casefold, regions):
        hint = f"Choose from {format_list(regions, 20)}." if regions else "Count again with `regions`."
        raise LexadaptError(f"neither the counts nor the rules have the region {region!r}", hint)
    return normalize_nfc(region)


class _CountTable:
    def __init__(self, key_columns: int, count_columns: int) -> None:
        self._chunks = [(np.zeros((0, key_columns), np.int64), np.zeros((0, count_columns)))]

    def add_rows(self, rows: Array, counts: Array) -> None:
        self._chunks.append(sum_duplicate_rows(rows, counts))
        if sum(len(rows) for rows, _ in self._chunks[1:]) > len(self._chunks[0][0]) + _BUFFER_SIZE:
            self.merge_chunks()

    def merge_chunks(self) -> tuple[Array, Array]:
        self._chunks = [sum_duplicate_rows(*map(np.concatenate, zip(*self._chunks, strict=True)))]
        return self._chunks[0]


class CountAccumulator:
    def __init__(self) -> None:
        self._variant_ids: dict[WordPronunciation | None, int] = defaultdict(itertools.count(2).__next__)
        self._variant_ids.update({None: _UNCOUNTED_ID, UTTERANCE_BOUNDARY: _BOUNDARY_ID})
        self._speaker_ids: dict[tuple[str, str], int] = defaultdict(itertools.count().__next__)
        self._unigrams, self._ngrams = _CountTable(2, 3), _CountTable(3, 2)
        self._tokens: list[int] = []
        self._pauses: list[float] = []
        self._utterances: list[tuple[int, int, bool]] = []
        self._weights: list[float] = []
        self._soft_rows: list[tuple[float, ...]] = []

    def add_utterance(
        self,
        region: str,
        speaker: str,
        variants: Sequence[WordPronunciation | None],
        pauses: Sequence[float],
        *,
        ngrams_only: bool = False,
        has_boundaries: bool = True,
        weight: float = 1.0,
    ) -> None:
        """Count `variants`, where None is an uncountable word. `pauses` has a value before each and after the last."""
        self._tokens += map(self._variant_ids.__getitem__, variants)
        self._tokens.append(_BOUNDARY_ID if has_boundaries else _UNCOUNTED_ID)
        self._pauses += pauses
        self._utterances.append((self._speaker_ids[region, speaker], len(pauses), ngrams_only))
        self._weights.append(weight)
        if len(self._tokens) > _BUFFER_SIZE:
            self._flush_buffers()

    def add_alignment(self, alignment: UtteranceAlignment) -> None:
        """Count unigrams by their posteriors, and n-grams along the best path."""
        if not alignment.words:
            return
        speaker = alignment.utterance.region, alignment.utterance.speaker
        variants: list[WordPronunciation | None] = []
        for word in alignment.words:
            posteriors = {phones: prob for phones, prob in word.variants.items() if prob >= _MIN_POSTERIOR}
            for phones, prob in posteriors.items():
                prob /= sum(posteriors.values())
                ids = self._speaker_ids[speaker], self._variant_ids[word.entry, phones]
                self._soft_rows.append((*ids, prob, prob * word.pause_before, prob * word.pause_after))
            variants.append((word.entry, tuple(phone.label for phone in word.phones)) if posteriors else None)
        pauses = [alignment.words[0].pause_before, *(word.pause_after for word in alignment.words)]
        self.add_utterance(*speaker, variants, pauses, ngrams_only=True)

    def add_counts(self, counts: Counts) -> None:
        variant_ids = np.array([*map(self._variant_ids.__getitem__, counts.variants), -1], np.int64)
        speaker_ids = np.array(list(map(self._speaker_ids.__getitem__, counts.speakers)), np.int64)
        unigrams = np.column_stack([speaker_ids[counts.unigrams[:, 0]], variant_ids[counts.unigrams[:, 1]]])
        self._unigrams.add_rows(unigrams, counts.unigram_counts)
        self._ngrams.add_rows(variant_ids[counts.ngrams], counts.ngram_counts)

    def to_counts(self) -> Counts:
        """Return the accumulated counts, in an order that is independent of the input order."""
        self._flush_buffers()
        counts = Counts([], [], *self._unigrams.merge_chunks(), *self._ngrams.merge_chunks())
        return counts.relabel_speakers(list(self._speaker_ids)).relabel_variants(list(self._variant_ids))

    def _flush_buffers(self) -> None:
        if self._soft_rows:
            rows = np.array(self._soft_rows)
            self._unigrams.add_rows(rows[:, :2].astype(np.int64), rows[:, 2:])
        if self._tokens:
            self._count_tokens(np.array(self._tokens), np.array(self._pauses, np.float64))
        self._tokens, self._pauses, self._utterances, self._weights, self._soft_rows = [], [], [], [], []

    def _count_tokens(self, tokens: Array, pause_before: Array) -> None:
        speakers, lengths, ngrams_only = np.array(self._utterances).T
        # An utterance is cyclic: its boundary token follows its last word and precedes its first.
        ends, successors = np.cumsum(lengths), np.arange(1, len(tokens) + 1)
        successors[ends - 1] = ends - lengths
        second, third, pause_after = tokens[successors], tokens[successors[successors]], pause_before[successors]
        weights = np.repeat(self._weights, lengths)

        def add_rows(table: _CountTable, mask: Array, ids: list[Array], probs: list[Array]) -> None:
            table.add_rows(np.column_stack(ids)[mask], np.column_stack([weights, *(weights * p for p in probs)])[mask])

        is_unigram = (tokens == _BOUNDARY_ID) | ((tokens != _UNCOUNTED_ID) & (np.repeat(ngrams_only, lengths) == 0))
        add_rows(self._unigrams, is_unigram, [np.repeat(speakers, lengths), tokens], [pause_before, pause_after])
        is_bigram = (tokens != _UNCOUNTED_ID) & (second != _UNCOUNTED_ID)
        add_rows(self._ngrams, is_bigram, [tokens, second, np.full(len(tokens), -1)], [1 - pause_after])
        no_pause = (1 - pause_after) * (1 - pause_after[successors])
        is_trigram = (tokens > _BOUNDARY_ID) & (second > _BOUNDARY_ID) & (third > _BOUNDARY_ID) & (no_pause > 0.5)
        add_rows(self._ngrams, is_trigram, [tokens, second, third], [no_pause])
