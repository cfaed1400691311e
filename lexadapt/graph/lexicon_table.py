"""A columnar lexicon with one row per pronunciation, from which graphs are compiled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import SupportsIndex

import numpy as np

from lexadapt.base import arrays
from lexadapt.base.arrays import Array, Ragged, assign_ids, compute_offsets
from lexadapt.base.defaults import SIL_PROB
from lexadapt.base.errors import StrPath
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation, SilenceProbs


@dataclass(frozen=True)
class LexiconTable:
    """Pronunciations with the exact weights that L will have."""

    words: list[str]
    phone_names: list[str]
    phones: Ragged  # Indices into `phone_names`.
    weights: Array
    silence: Array | None  # One `SilenceProbs` row per entry, if silence is word-specific.
    lines: Array  # Each entry's line number in `path`, or 0.
    path: StrPath | None = None

    @classmethod
    def from_lexicon(cls, lexicon: Lexicon) -> LexiconTable:
        words = [word for word, variants in lexicon.variants.items() for _ in variants]
        variants = [variant for word_variants in lexicon.variants.values() for variant in word_variants]
        if lexicon.scale == "none":
            weights = np.ones(len(words))
        else:
            weights = np.array([weight for word in lexicon for weight in lexicon.get_weights(word, "peak")])
        silence = None
        if any(variant.silence for variant in variants):
            silence = np.array([(variant.silence or SilenceProbs(SIL_PROB)).clamp() for variant in variants])
        names = lexicon.list_phones()
        phones = arrays.encode_sequences([variant.phones for variant in variants], assign_ids(names))
        return cls(words, names, phones, weights, silence, np.array([v.line for v in variants]), lexicon.path)

    def __len__(self) -> int:
        return len(self.words)

    def to_lexicon(self) -> Lexicon:
        phones = np.array(self.phone_names, object)[self.phones.values].tolist()
        word_indexes = self.compute_word_indexes()
        probs = (self.weights / np.bincount(word_indexes, self.weights)[word_indexes]).tolist()
        weights, lines = self.weights.tolist(), self.lines.tolist()
        variants_by_word: dict[str, list[Pronunciation]] = {}
        for row, (start, end) in enumerate(pairwise(self.phones.starts.tolist())):
            silence = None if self.silence is None else SilenceProbs(*self.silence[row].tolist())
            variant = Pronunciation(tuple(phones[start:end]), probs[row], weights[row], silence, line=lines[row])
            variants_by_word.setdefault(self.words[row], []).append(variant)
        return Lexicon({word: tuple(variants) for word, variants in variants_by_word.items()}, "peak", self.path)

    def format_row(self, row: SupportsIndex) -> str:
        phones = self.phones.values[slice(*self.phones.starts[row:][:2])]
        return " ".join([self.words[row], *(self.phone_names[phone] for phone in phones)])

    def compute_word_indexes(self) -> Array:
        """Return each row's word index, in order of first occurrence."""
        return np.fromiter(map(assign_ids(self.words).__getitem__, self.words), np.int64, len(self))

    def hash_rows(self) -> Array:
        """Return a hash of each row's word and phones."""
        hashes: Array = arrays.compute_prefix_hashes(self.phones)[self.phones.starts[1:] - 1]
        return hashes + self.compute_word_indexes().astype(np.uint64)

    def select_rows(self, rows: Array) -> LexiconTable:
        """Select rows by an index array or a mask."""
        rows = np.arange(len(self))[rows]
        lengths = self.phones.lengths[rows]
        values = self.phones.values[arrays.concatenate_ranges(self.phones.starts[rows], lengths)]
        words, phones = [self.words[row] for row in rows.tolist()], Ragged(values, compute_offsets(lengths))
        silence = None if self.silence is None else self.silence[rows]
        return LexiconTable(words, self.phone_names, phones, self.weights[rows], silence, self.lines[rows], self.path)

    def mask_words(self, words: Iterable[str]) -> Array:
        """Return a mask of the rows whose word is in `words`."""
        return np.fromiter(map(set(words).__contains__, self.words), np.bool_, len(self))

    def list_used_phones(self) -> list[str]:
        counts = np.bincount(self.phones.values, minlength=len(self.phone_names))
        return [name for name, count in zip(self.phone_names, counts, strict=True) if count]

    def sort_by_weight(self) -> LexiconTable:
        """Sort each word's variants by descending weight, within the row positions that the word occupies."""
        word_indexes = self.compute_word_indexes()
        rows = np.empty(len(self), np.int64)
        rows[np.argsort(word_indexes, kind="stable")] = np.lexsort((-self.weights, word_indexes))
        return self.select_rows(rows)

    def find_best_rows(self, rows: Array) -> dict[str, int]:
        """Map each word among `rows` to the row of its most probable variant. Ties go to the last."""
        return {self.words[row]: row for row in rows[np.argsort(self.weights[rows], kind="stable")].tolist()}

    def append_rows(self, other: LexiconTable) -> LexiconTable:
        """Concatenate two tables. The result has word-specific silence only if both have it."""
        ids = assign_ids([*self.phone_names, *other.phone_names])
        other_phones = np.array([ids[name] for name in other.phone_names], np.int32)[other.phones.values]
        lengths = np.concatenate([self.phones.lengths, other.phones.lengths])
        return LexiconTable(
            self.words + other.words,
            list(ids),
            Ragged(np.concatenate([self.phones.values, other_phones]), compute_offsets(lengths)),
            np.concatenate([self.weights, other.weights]),
            None if self.silence is None or other.silence is None else np.concatenate([self.silence, other.silence]),
            np.concatenate([self.lines, other.lines]),
            self.path,
        )

    def to_text(self, number_count: int = 0) -> str:
        """Format as Kaldi's lexicon.txt (`number_count` 0), lexiconp.txt (1) or lexiconp_silprob.txt (4)."""
        prefixes = self.words
        for column in [self.weights, *(() if self.silence is None else self.silence.T)][:number_count]:
            prefixes = [f"{prefix} {value:.6g}" for prefix, value in zip(prefixes, column.tolist(), strict=True)]
        return format_ragged_rows(prefixes, self.phones, self.phone_names)


def format_ragged_rows(prefixes: Sequence[str], rows: Ragged, names: Sequence[str]) -> str:
    """Format one line per row: its prefix, then the names of its values. No row may be empty."""
    tokens = np.array([f" {name}" for name in names] + [f" {name}\n" for name in names], object)
    token_indexes = rows.values.copy()
    token_indexes[rows.starts[1:] - 1] += len(names)
    return "".join(np.insert(tokens[token_indexes], rows.starts[:-1], np.array(prefixes, object)).tolist())
