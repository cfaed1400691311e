"""Batched beam search for the most probable label sequences."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.rules.forms import EncodedForms

type StepScorer = Callable[[int, Array, Array, Array], Array]
"""Maps a step index and each hypothesis's word, parent and last label to the log probabilities of the next label."""

# A hypothesis is pruned if its log probability is this far below the best one of its word.
_PRUNING_MARGIN = 6.0
_BATCH_SYMBOLS = 8000


class Labeler(Protocol):
    @property
    def backward(self) -> bool:
        """Whether words are labeled from right to left."""

    def bind_forms(self, forms: EncodedForms) -> Callable[[Array], StepScorer]:
        """Return a function that creates the scorer for equal-length words, given their positions in labeling order."""

    def to_state(self) -> tuple[dict[str, object], dict[str, Array]]:
        """Return the JSON configuration and the arrays to save."""


class LabelHypotheses(NamedTuple):
    """One row per hypothesis: the form index, its positions and labels from left to right, and the log probability."""

    forms: Array
    positions: Array
    labels: Array
    scores: Array


def iter_equal_length_batches(boundaries: Array, indices: Array, batch_symbols: int) -> Iterator[tuple[Array, Array]]:
    """Yield batches of the form `indices` with one row of positions per form. No padding is needed."""
    lengths = np.diff(boundaries)[indices] - 1
    order = np.argsort(lengths, kind="stable")
    for group in np.split(indices[order], np.flatnonzero(np.diff(lengths[order])) + 1) if len(indices) else ():
        length = boundaries[group[0] + 1] - boundaries[group[0]] - 1
        for batch in np.array_split(group, min(len(group), -(-len(group) * length // batch_symbols))):
            yield batch, boundaries[batch, None] + np.arange(1, length + 1)


def search_labels(labeler: Labeler, forms: EncodedForms, beam_width: int) -> Iterator[LabelHypotheses]:
    start_batch, boundaries = labeler.bind_forms(forms), forms.phones.boundaries
    direction = -1 if labeler.backward else 1
    for batch, positions in iter_equal_length_batches(boundaries, np.arange(len(boundaries) - 1), _BATCH_SYMBOLS):
        score_step = start_batch(positions[:, ::direction])
        words = parents = np.arange(len(batch))
        labels, scores = np.zeros((len(batch), positions.shape[1] + 1), np.int64), np.zeros(len(batch), np.float32)
        for step in range(positions.shape[1]):
            totals = score_step(step, words, parents, labels[:, step]) + scores[:, None]
            totals[:, 0] = -np.inf
            best_scores = np.maximum.reduceat(totals.max(1), np.searchsorted(words, np.arange(len(batch))))
            parents, next_labels = np.nonzero(totals >= (best_scores - _PRUNING_MARGIN)[words, None])
            scores, words = totals[parents, next_labels], words[parents]
            beam = np.lexsort((-scores, words))[np.arange(len(words)) - np.searchsorted(words, words) < beam_width]
            parents, scores, words = parents[beam], scores[beam], words[beam]
            labels = labels[parents]
            labels[:, step + 1] = next_labels[beam]
        yield LabelHypotheses(batch[words], positions[words], labels[:, 1:][:, ::direction], scores.astype(np.float64))
