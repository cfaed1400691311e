"""Forced alignment of a transcript to an emission matrix: variant posteriors, phone boundaries and confidences."""

from collections.abc import Sequence
from itertools import chain
from math import isfinite
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, compute_offsets
from lexadapt.graph.transcript import (
    FillerOptions,
    NodeKind,
    Transcript,
    TranscriptGraph,
    TranscriptNode,
    build_transcript_graph,
)
from lexadapt.lexicon.lexicon import Phones
from lexadapt.search.topology import ExpandedGraph, Topology, expand_phones
from lexadapt.search.trellis import BestPath, StatePosteriors, compute_posteriors, find_best_path

_DISTANCE_WEIGHT = 0.35
_CENTER_STD = 0.15  # Of the Gaussian window at a phone's center, as a fraction of the phone's length.
_LAG_FRAMES = 0.2  # Phoneticians place a boundary slightly after the middle of a transition.


class AlignmentGraph(NamedTuple):
    """A compiled transcript graph. The phones of node `n` are `units[phone_starts[n] : phone_starts[n + 1]]`."""

    nodes: list[TranscriptNode]
    units: Array
    phone_starts: Array
    expanded: ExpandedGraph


class PathSegment(NamedTuple):
    """A node on the best path. `boundaries` delimits its phones, in fractional frames."""

    node: TranscriptNode
    boundaries: list[float]
    confidence: float


class FrameAlignment(NamedTuple):
    """`score` is the log score of the best path, and `total_score` sums over all paths."""

    score: float
    total_score: float
    pdf_ids: Array  # The pdf ID of each frame on the best path.
    segments: list[PathSegment]
    variants: list[dict[Phones, float]]  # For each word, the posterior of each variant.
    silence_probs: list[float]  # The posterior of silence before each word, and after the last word.


class ViterbiAligner:
    """Compiles and aligns transcripts for one topology."""

    def __init__(self, topology: Topology, fillers: FillerOptions) -> None:
        self.topology = topology
        self.fillers = fillers if topology.silence_unit is not None else fillers._replace(sil_prob=0.0)
        self._unit_cache: dict[Phones, Sequence[int | None]] = {}

    def get_units(self, phones: Phones) -> Sequence[int | None]:
        if phones not in self._unit_cache:
            self._unit_cache[phones] = self.topology.get_units(phones)
        return self._unit_cache[phones]

    def compile_transcript(self, transcript: Transcript) -> AlignmentGraph:
        return self.compile_graph(build_transcript_graph(transcript, self.fillers))

    def compile_graph(self, graph: TranscriptGraph) -> AlignmentGraph:
        rows = [self.get_units(node.phones) for node in graph.nodes]
        starts = compute_offsets(np.fromiter(map(len, rows), np.int64, len(rows)))
        units = np.fromiter(chain.from_iterable(rows), np.int64, starts[-1])
        arcs = np.fromiter(chain.from_iterable(graph.arcs), np.float64, 3 * len(graph.arcs)).reshape(-1, 3)
        source_nodes, target_nodes = arcs[:, :2].astype(np.int64).T
        non_initial = np.delete(np.arange(len(units)), starts[:-1])
        sources = np.concatenate([non_initial - 1, np.where(source_nodes < 0, -1, starts[source_nodes + 1] - 1)])
        targets = np.concatenate([non_initial, np.where(target_nodes < 0, -1, starts[target_nodes])])
        scores = np.concatenate([np.zeros(len(non_initial)), arcs[:, 2]])
        return AlignmentGraph(graph.nodes, units, starts, expand_phones(self.topology, units, sources, targets, scores))

    def align_frames(self, graph: AlignmentGraph, scores: Array, spectra: Array | None = None) -> FrameAlignment | None:
        """Return None if no path fits in the frames. `scores` has a garbage column; `spectra` refines boundaries."""
        states, _, first_states = graph.expanded
        best = find_best_path(states, scores)
        if not isfinite(best.score):
            return None
        posteriors = compute_posteriors(states, scores, best)
        word_count = 1 + max((node.word_index for node in graph.nodes if node.kind == NodeKind.WORD), default=-1)
        variants, silence_probs = [dict[Phones, float]() for _ in range(word_count)], [0.0] * (word_count + 1)
        node_probs = posteriors.entry_counts[first_states[graph.phone_starts[:-1]]].clip(max=1)
        for (kind, word_index, variant), prob in zip(graph.nodes, node_probs.tolist(), strict=True):
            if kind == NodeKind.WORD:
                variants[word_index][variant] = variants[word_index].get(variant, 0.0) + prob
            elif kind == NodeKind.SILENCE:
                silence_probs[word_index] = prob

        phones, boundaries = _find_phone_boundaries(graph, best)
        pdf_ids = states.pdf_ids[best.states]
        if spectra is not None:
            refiner = _BoundaryRefiner(self.topology, graph.units[phones], boundaries, scores, spectra)
            pdf_ids, boundaries = refiner.pdf_ids, refiner.compute_expected_boundaries()
        node_of_phone = np.repeat(np.arange(len(graph.nodes)), np.diff(graph.phone_starts))
        confidences = _compute_confidences(graph, node_of_phone, best, posteriors, word_count)
        segments, times, path_nodes = [], boundaries.tolist(), node_of_phone[phones]
        for index in np.flatnonzero(graph.phone_starts[path_nodes] == phones).tolist():
            node = graph.nodes[path_nodes[index]]
            node_times = times[index : index + len(node.phones) + 1]
            if self.topology.blank is not None:  # The blanks after a word's last token are not part of the word.
                start, end = map(int, node_times[-2:])
                node_times[-1] = start + int(np.count_nonzero(best.states[start:end] == best.states[start]))
            confidence = min(1.0, confidences[node.word_index]) if node.kind == NodeKind.WORD else 0.0
            segments.append(PathSegment(node, node_times, confidence))
        return FrameAlignment(best.score, posteriors.total_score, pdf_ids, segments, variants, silence_probs)

    def align_pdf_ids(self, graph: AlignmentGraph, scores: Array, spectra: Array) -> Array | None:
        """Return only the pdf ID of each frame, which is all that training needs."""
        best = find_best_path(graph.expanded.graph, scores)
        if not isfinite(best.score):
            return None
        phones, boundaries = _find_phone_boundaries(graph, best)
        return _BoundaryRefiner(self.topology, graph.units[phones], boundaries, scores, spectra).pdf_ids


class _BoundaryRefiner:
    """Realigns the phone sequence `units`, given first-pass `boundaries` and perceptual `spectra`.

    A model trained without boundary labels assigns each acoustic transition arbitrarily to one of its two phones.
    Adding each frame's distance from the spectrum at each phone's center moves the boundary to mid-transition.
    """

    def __init__(self, topology: Topology, units: Array, boundaries: Array, scores: Array, spectra: Array) -> None:
        sources, targets = np.arange(-1, len(units)), np.append(np.arange(len(units)), -1)
        graph, self._phone_of_state, _ = expand_phones(topology, units, sources, targets, np.zeros(len(sources)))
        self._graph = graph._replace(pdf_ids=np.arange(len(graph.pdf_ids), dtype=np.int32))
        penalties = _DISTANCE_WEIGHT * _compute_center_distances(spectra, boundaries)
        self._scores = scores.take(graph.pdf_ids, 1) - penalties.take(self._phone_of_state, 1)
        self._best = find_best_path(self._graph, self._scores)
        self.pdf_ids: Array = graph.pdf_ids[self._best.states]

    def compute_expected_boundaries(self) -> Array:
        """Accumulate expected phone durations, which have sub-frame precision and less variance than the best path."""
        posteriors = compute_posteriors(self._graph, self._scores, self._best)
        ends = np.append(0, np.cumsum(np.bincount(self._phone_of_state[posteriors.states], posteriors.probs)))
        boundaries: Array = ends * len(self._scores) / ends[-1]
        boundaries[1:-1] += _LAG_FRAMES
        return boundaries


def _compute_center_distances(spectra: Array, boundaries: Array) -> Array:
    lengths, starts = np.diff(boundaries).astype(np.int64), boundaries[:-1].astype(np.int64)
    offsets = np.arange(len(spectra)) + 0.5 - np.repeat(starts + lengths / 2, lengths)
    window = np.exp(-0.5 * (offsets / np.repeat(_CENTER_STD * lengths + 0.2, lengths)) ** 2).astype(np.float32)[:, None]
    centers = np.add.reduceat(spectra * window, starts) / np.add.reduceat(window, starts)
    squared_distances = (spectra**2).sum(1, keepdims=True) + (centers**2).sum(1) - 2 * spectra @ centers.T
    return np.asarray(np.sqrt(squared_distances.clip(0)))


def _find_phone_boundaries(graph: AlignmentGraph, best: BestPath) -> tuple[Array, Array]:
    phone_of_frame = graph.expanded.phone_of_state[best.states]
    starts = np.flatnonzero(np.diff(phone_of_frame, prepend=-1))
    return phone_of_frame[starts], np.append(starts, len(phone_of_frame)).astype(np.float64)


def _compute_confidences(
    graph: AlignmentGraph, node_of_phone: Array, best: BestPath, posteriors: StatePosteriors, word_count: int
) -> Array:
    """Return the mean posterior of each word over the frames that the best path assigns to it."""
    word_of_phone = np.array([n.word_index if n.kind == NodeKind.WORD else -1 for n in graph.nodes])[node_of_phone]
    word_of_state = np.append(word_of_phone, -1)[graph.expanded.phone_of_state]  # The initial CTC blank has phone -1.
    word_of_frame = word_of_state[best.states]
    is_same_word = word_of_state[posteriors.states] == word_of_frame[posteriors.frames]
    frame_probs = np.bincount(posteriors.frames, posteriors.probs * is_same_word, len(best.states))
    frame_counts = np.bincount(word_of_frame + 1, minlength=word_count + 1).clip(1)
    return np.asarray(np.bincount(word_of_frame + 1, frame_probs, word_count + 1) / frame_counts)[1:]


def add_garbage_scores(scores: Array, topology: Topology, margin: float) -> Array:
    """Append the garbage model's column, for speech outside the transcript: each frame's best score minus `margin`."""
    extended = np.empty((len(scores), scores.shape[1] + 1), np.float32)
    extended[:, :-1] = scores
    extended[:, -1] = scores.max(1) - margin
    if topology.blank is not None:
        extended[:, -1] = np.maximum(extended[:, -1], scores[:, topology.blank] - margin / 20)
    return extended
