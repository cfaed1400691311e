"""Base forms encoded as the arrays that rules and learners read: phones, and the letters aligned to them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, compute_run_ids, encode_sequences
from lexadapt.edit.chunk_aligner import ChunkAligner
from lexadapt.lexicon.lexicon import Phones
from lexadapt.rules.ruleset import WORD_BOUNDARY


class PackedSequences(NamedTuple):
    """Concatenated sequences of symbol IDs, with one word boundary (ID 0) before, between and after them.

    Sequence `i` lies between positions `boundaries[i]` and `boundaries[i + 1]`, so adjacent ones form a phrase.
    """

    symbols: list[str]
    ids: Array
    boundaries: Array

    @classmethod
    def from_sequences(cls, sequences: Sequence[Sequence[str]]) -> Self:
        symbols = [WORD_BOUNDARY, *sorted(set().union(*sequences))]
        ids, offsets = encode_sequences(sequences, assign_ids(symbols))
        return cls(symbols, np.insert(ids, offsets, 0), offsets + np.arange(len(offsets)))


class EncodedForms(NamedTuple):
    """The phones and letters of a word list. The last three arrays are parallel to `phones.ids`."""

    phones: PackedSequences
    letters: PackedSequences
    chunks: list[str]  # The distinct letter sequences that are aligned to one phone. Chunk 0 is empty.
    chunk_ids: Array  # The index of each phone's chunk.
    letter_before: Array  # The position in `letters.ids` of the letter before each phone's chunk.
    letter_after: Array  # The position of the letter after the chunk.


def encode_forms(forms: Sequence[Phones], spellings: Sequence[str], aligner: ChunkAligner | None) -> EncodedForms:
    """Encode pronunciations with their aligned letters, or without letters if `aligner` is None."""
    phones = PackedSequences.from_sequences(forms)
    letters = PackedSequences.from_sequences(spellings if aligner else [""] * len(forms))
    lengths = np.zeros(len(phones.ids), np.int64)
    is_boundary = phones.ids == 0
    if aligner:
        lengths[~is_boundary] = aligner.compute_chunk_lengths(forms, spellings)[0].values
    ends = np.cumsum(lengths + is_boundary)
    starts = ends - lengths
    chunk_ids = compute_run_ids(letters.ids, starts, lengths)
    positions = np.zeros(chunk_ids.max() + 1, np.int64)
    positions[chunk_ids] = np.arange(len(chunk_ids))
    chunks = ["".join([letters.symbols[i] for i in letters.ids[starts[index] : ends[index]]]) for index in positions]
    return EncodedForms(phones, letters, chunks, chunk_ids, starts - 1, ends)
