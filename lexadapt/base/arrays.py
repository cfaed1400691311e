"""Ragged integer arrays, the representation of symbol sequences in compiled kernels."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


class Ragged(NamedTuple):
    """Row `i` is `values[starts[i]:starts[i + 1]]`."""

    values: Array
    starts: Array

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)

    @property
    def row_indices(self) -> Array:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.lengths)


def write_npy(path: Path, array: Array) -> None:
    """Write a .npy file. Unlike `np.save`, this detects every failed write and reports its errno."""
    array = np.asarray(array, order="C")
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view(np.uint8).data)


def compute_offsets(lengths: Array) -> Array:
    """Return the cumulative sums of `lengths`, preceded by 0."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def encode_sequences[T: Hashable](rows: Sequence[Sequence[T]], ids: Mapping[T, int]) -> Ragged:
    starts = compute_offsets(np.fromiter(map(len, rows), np.int64, len(rows)))
    return Ragged(np.fromiter(map(ids.__getitem__, chain.from_iterable(rows)), np.int32, starts[-1]), starts)


def assign_ids[T: Hashable](symbols: Iterable[T], start: int = 0) -> dict[T, int]:
    """Assign consecutive IDs to the distinct symbols, in order of first occurrence."""
    return {symbol: index for index, symbol in enumerate(dict.fromkeys(symbols), start)}


def concatenate_ranges(starts: Array, lengths: Array) -> Array:
    """Concatenate `arange(start, start + length)` for each pair."""
    indices: Array = np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return indices


def sort_unique(values: Array) -> Array:
    """Return the sorted distinct values. For integers, this is several times faster than `np.unique`."""
    ordered = np.sort(values)
    unique: Array = ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]
    return unique


def compute_dense_ids(keys: Array) -> Array:
    """Replace each key by its rank among the distinct keys."""
    return np.searchsorted(sort_unique(keys), keys)


def compute_run_ids(values: Array, starts: Array, lengths: Array) -> Array:
    """Assign IDs to slices of positive `values`. Equal slices share an ID, and an empty slice has the lowest."""
    # A slice's key has its values as digits in base `radix`. Only a very long slice overflows.
    keys = np.zeros(len(lengths), np.uint64)
    radix = np.uint64(2 * int(values.max(initial=0)) + 3)
    active = np.flatnonzero(lengths)
    for offset in range(lengths.max(initial=0)):
        keys[active] = keys[active] * radix + values[starts[active] + offset].astype(np.uint64)
        active = active[lengths[active] > offset + 1]
    return compute_dense_ids(keys).astype(np.int32)


def compute_prefix_hashes(rows: Ragged) -> Array:
    """Return, for each position, a 64-bit hash of its row up to and including that position."""
    hashes = rows.values.astype(np.uint64) + np.uint64(1)
    positions, remaining = rows.starts[:-1], rows.lengths
    previous = np.zeros(len(remaining), np.uint64)
    while len(positions):
        mixed = (previous + hashes[positions]) * np.uint64(0x9E3779B97F4A7C15)
        hashes[positions] = mixed ^ mixed >> np.uint64(29)
        active = remaining > 1
        previous, positions, remaining = hashes[positions[active]], positions[active] + 1, remaining[active] - 1
    return hashes


def count_occurrences(keys: Array) -> tuple[Array, Array]:
    """Return, for each key, the number of equal keys before it and the total number of equal keys."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    group_starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(keys)])
    group_sizes = np.diff(group_starts, append=len(keys))
    preceding_counts, total_counts = np.empty((2, len(keys)), np.int64)
    preceding_counts[order] = np.arange(len(keys)) - np.repeat(group_starts, group_sizes)
    total_counts[order] = np.repeat(group_sizes, group_sizes)
    return preceding_counts, total_counts
