"""Batched Levenshtein alignment of sequence pairs, and substitution costs from the phones' feature distance.

It uses numpy, which finishes before numba would have loaded.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, Ragged, assign_ids, compute_offsets, concatenate_ranges, encode_sequences
from lexadapt.base.errors import LexadaptError
from lexadapt.lexicon.phones.features import compute_phone_features

_STRESS_FEATURES = frozenset({"stressed", "unstressed", "primary", "secondary"})
_MAX_TABLE_CELLS = 2_000_000_000
_MAX_BATCH_CELLS, _MAX_BATCH_PAIRS = 16_000_000, 4096
_SUBSTITUTION, _DELETION, _INSERTION = range(3)


class PhoneCosts:
    """An insertion or a deletion costs 1. A substitution costs from 0.1 (stress only) to 1.7 (no shared feature)."""

    def __init__(self, inventory: Collection[str]) -> None:
        self.ids = assign_ids(sorted(inventory))
        rows = [features - _STRESS_FEATURES for features in compute_phone_features(self.ids).values()]
        names = sorted(set().union(*rows))
        matrix = np.array([[name in row for name in names] for row in rows], np.float32).reshape(len(rows), -1)
        overlaps, sizes = matrix @ matrix.T, matrix.sum(1)
        distances = 1 - overlaps / np.maximum(1, sizes + sizes[:, None] - overlaps)
        costs = np.where(np.outer(sizes, sizes) > 0, 0.4 + 1.3 * distances, 1).astype(np.float32)
        unstressed = np.array([phone.rstrip("012").lstrip("ˈˌ") or phone for phone in self.ids])
        costs[unstressed == unstressed[:, None]] = 0.1
        np.fill_diagonal(costs, 0)
        self.substitution_costs: Array = costs


class PairAlignments(NamedTuple):
    """Pair `i` has the columns `starts[i]:starts[i + 1]`. The IDs index `symbols`, whose last entry is the gap, ""."""

    reference_ids: Array
    hypothesis_ids: Array
    starts: Array
    costs: Array
    symbols: list[str]

    def iter_symbol_pairs(self) -> Iterator[list[tuple[str, str]]]:
        """Yield each alignment as a list of (reference symbol, hypothesis symbol)."""
        symbols, starts = np.array(self.symbols, object), self.starts.tolist()
        columns = list(zip(symbols[self.reference_ids], symbols[self.hypothesis_ids], strict=True))
        return map(columns.__getitem__, map(slice, starts, starts[1:], strict=False))


def align_pairs(
    references: Sequence[Sequence[str]], hypotheses: Sequence[Sequence[str]], costs: PhoneCosts | None = None
) -> PairAlignments:
    """Find each pair's minimum-cost alignment. Without `costs` each edit costs 1. Ties are broken as in Kaldi."""
    ids = costs.ids if costs else defaultdict(count().__next__)
    encoded = encode_sequences(references, ids), encode_sequences(hypotheses, ids)
    lengths, gap_id = np.stack([side.lengths for side in encoded]), len(ids)
    validate_table_size(lengths.prod(0).max(initial=0))
    ends = compute_offsets(lengths.sum(0))[1:]
    columns = np.full((2, lengths.sum()), gap_id, np.int32)
    total_costs, cursors = np.empty(len(references)), ends.copy()
    for batch in _batch_by_length(lengths):
        reference, hypothesis = (_pad_batch(side, batch) for side in encoded)
        backpointers, total_costs[batch] = _compute_backpointers(reference, hypothesis, lengths[:, batch], costs)
        (i, j), pairs = lengths[:, batch], np.arange(len(batch))
        while (is_active := (i > 0) | (j > 0)).any():
            i, j, pairs = i[is_active], j[is_active], pairs[is_active]
            operations = backpointers[j, i, pairs]
            cursors[batch[pairs]] = cursor = cursors[batch[pairs]] - 1
            columns[0, cursor] = np.where(operations == _INSERTION, gap_id, reference[i, pairs])
            columns[1, cursor] = np.where(operations == _DELETION, gap_id, hypothesis[j, pairs])
            i, j = i - (operations != _INSERTION), j - (operations != _DELETION)
    used = concatenate_ranges(cursors, ends - cursors)
    return PairAlignments(columns[0, used], columns[1, used], compute_offsets(ends - cursors), total_costs, [*ids, ""])


def validate_table_size(cell_count: int, description: str = "an utterance") -> None:
    if cell_count > _MAX_TABLE_CELLS:
        raise LexadaptError(f"{description} is too long to compare", "Split it into segments of under 40,000 symbols.")


def _batch_by_length(lengths: Array) -> Iterator[Array]:
    """Yield the indices of pairs of similar length, to minimize padding."""
    buckets = np.ceil(3 * np.log2(lengths + 4)).astype(np.int64)
    keys = buckets[0] * 1000 + buckets[1]
    order = np.argsort(keys, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
        batch_size = np.clip(_MAX_BATCH_CELLS // (lengths[:, group].max(1) + 1).prod(), 1, _MAX_BATCH_PAIRS)
        yield from np.array_split(group, -(-len(group) // batch_size))


def _pad_batch(sequences: Ragged, batch: Array) -> Array:
    """Return a zero-padded matrix with one column per sequence in `batch`. The symbols start at row 1."""
    lengths = sequences.lengths[batch]
    padded = np.zeros((lengths.max() + 1, len(batch)), np.int32)
    values = sequences.values[concatenate_ranges(sequences.starts[batch], lengths)]
    padded.T[:, 1:][np.arange(lengths.max()) < lengths[:, None]] = values
    return padded


def _compute_backpointers(
    reference: Array, hypothesis: Array, lengths: Array, costs: PhoneCosts | None
) -> tuple[Array, Array]:
    """Return the last operation in the best alignment of every two prefixes, and each pair's total cost.

    A cell holds its cost minus both prefix lengths. A gap then adds 0, so each row is a running minimum.
    """
    backpointers = np.full((len(hypothesis), *reference.shape), _INSERTION, np.int8)
    backpointers[0] = _DELETION
    previous, row = np.zeros((2, *reference.shape), np.float64 if costs else np.int32)
    total_costs = lengths.sum(0, dtype=np.float64)
    for j, symbols in enumerate(hypothesis[1:], 1):
        substitutions = costs.substitution_costs[reference[1:], symbols] if costs else reference[1:] != symbols
        np.add(previous[:-1], substitutions, out=row[1:])
        row[1:] -= 2
        np.minimum.accumulate(np.minimum(row, previous, out=row), out=row)
        np.maximum((row[1:] == previous[1:]) * np.int8(_INSERTION), row[1:] == row[:-1], out=backpointers[j, 1:])
        finished = np.flatnonzero(lengths[1] == j)
        total_costs[finished] += row[lengths[0, finished], finished]
        previous, row = row, previous
    return backpointers, total_costs
