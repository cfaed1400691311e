"""A weighted transducer as arrays of arcs. Weights are costs (-ln p), and label 0 is epsilon."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexadapt.base.arrays import Array


class Arcs(NamedTuple):
    sources: Array
    targets: Array
    ilabels: Array
    olabels: Array
    costs: Array

    def select_rows(self, rows: Array) -> Arcs:
        return Arcs(*(column[rows] for column in self))


class Fst(NamedTuple):
    arcs: Arcs
    finals: Array  # Each state's final cost; infinite for non-final states.
    start: int = 0

    def sort_arcs(self, labels: Array) -> Fst:
        """Sort the arcs stably by source state, then by `labels`."""
        keys = self.arcs.sources.astype(np.int64) << 32 | labels.astype(np.uint32)
        return self.select_arcs(np.argsort(keys, kind="stable"))

    def select_arcs(self, rows: Array) -> Fst:
        return self._replace(arcs=self.arcs.select_rows(rows))

    def replace_arcs(self, **columns: Array) -> Fst:
        return self._replace(arcs=self.arcs._replace(**columns))

    def invert_labels(self) -> Fst:
        return self.replace_arcs(ilabels=self.arcs.olabels, olabels=self.arcs.ilabels)


def create_arcs(
    sources: ArrayLike, targets: ArrayLike, ilabels: ArrayLike, olabels: ArrayLike = 0, costs: ArrayLike = 0.0
) -> Arcs:
    """Create arcs from columns, broadcasting scalars."""
    integers = [np.atleast_1d(np.asarray(column, np.int32)) for column in (sources, targets, ilabels, olabels)]
    return Arcs(*np.broadcast_arrays(*integers, np.asarray(costs, np.float32)))


def concatenate_arcs(parts: Iterable[Arcs]) -> Arcs:
    return Arcs(*map(np.concatenate, zip(*parts, strict=True)))


def create_final_costs(state_count: int, costs: Mapping[int, float]) -> Array:
    finals = np.full(state_count, np.inf, np.float32)
    finals[list(costs)] = list(costs.values())
    return finals


def compute_cost(prob: ArrayLike) -> Array:
    costs: Array = 0.0 - np.log(prob)  # Unary minus would give -0.0 for a probability of 1.
    return costs


def add_self_loops(fst: Fst, ilabels: ArrayLike, olabels: ArrayLike) -> Fst:
    """Add a self-loop per label pair to each state that is final or has an arc with an output label."""
    needs_loop = np.isfinite(fst.finals)
    needs_loop[fst.arcs.sources[fst.arcs.olabels > 0]] = True
    loops = [create_arcs(state, state, ilabels, olabels) for state in np.flatnonzero(needs_loop)]
    return fst._replace(arcs=concatenate_arcs([fst.arcs, *loops]))


def splice_fst(fst: Fst, ilabel: int, inner: Fst) -> Fst:
    """Replace the single arc that has `ilabel` with `inner`, connected by epsilon arcs."""
    (row,) = np.flatnonzero(fst.arcs.ilabels == ilabel)
    source, target, _, olabel, cost = (column[row] for column in fst.arcs)
    offset, final_states = len(fst.finals), np.flatnonzero(np.isfinite(inner.finals))
    parts = [
        fst.arcs.select_rows(fst.arcs.ilabels != ilabel),
        create_arcs(source, inner.start + offset, 0, olabel, cost),
        create_arcs(inner.arcs.sources + offset, inner.arcs.targets + offset, inner.arcs.ilabels, 0, inner.arcs.costs),
        create_arcs(final_states + offset, target, 0, 0, inner.finals[final_states]),
    ]
    return Fst(concatenate_arcs(parts), np.append(fst.finals, create_final_costs(len(inner.finals), {})), fst.start)
