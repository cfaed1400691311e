"""Viterbi and forward-backward over a state graph. Neither algorithm can prune the best path."""

from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.base.jit import compile_helper, compile_kernel
from lexadapt.search.topology import StateGraph

_POSTERIOR_BEAM = 18.0  # Cells this far below their frame's best score have a negligible posterior.


class BestPath(NamedTuple):
    """`trellis[t, s]` is the best score of reaching state `s` at frame `t`. If no path exists, `score` is -inf."""

    score: float
    states: Array
    trellis: Array


class StatePosteriors(NamedTuple):
    """The unpruned (frame, state) cells with their posteriors, and the expected number of entries into each state."""

    total_score: float
    frames: Array
    states: Array
    probs: Array
    entry_counts: Array


def find_best_path(graph: StateGraph, scores: Array) -> BestPath:
    trellis = np.empty((len(scores), len(graph.pdf_ids) + 2), np.float32)
    score, states = _run_viterbi(graph, scores, trellis)
    return BestPath(score, states, trellis[:, 2:])


def compute_posteriors(graph: StateGraph, scores: Array, best: BestPath) -> StatePosteriors:
    return StatePosteriors(*_run_forward_backward(graph, scores, best.trellis))


@compile_kernel
def _run_viterbi(graph: StateGraph, scores: Array, trellis: Array) -> tuple[float, Array]:
    state_count, frame_count = len(graph.pdf_ids), len(scores)
    # Most arcs come from the same state or one of the two before it. Those are stored densely, so the loops vectorize.
    dense_scores = np.full((3, state_count), -np.inf, np.float32)
    sparse_rows, targets = np.empty((2, len(graph.sources)), np.uint32)
    sparse_count = 0
    for state in range(state_count):
        for row in range(graph.offsets[state], graph.offsets[state + 1]):
            distance = state - graph.sources[row]
            if 0 <= distance <= 2:
                dense_scores[distance, state] = max(dense_scores[distance, state], graph.scores[row])
            else:
                sparse_rows[sparse_count], targets[sparse_count] = row, state
                sparse_count += 1
    sources = (graph.sources[sparse_rows[:sparse_count]] + 2).astype(np.uint32)
    sparse_scores, pdf_ids = graph.scores[sparse_rows[:sparse_count]], graph.pdf_ids.astype(np.uint32)
    incoming, emissions = np.empty((2, state_count), np.float32)
    self_loop, forward, skip = dense_scores[0], dense_scores[1], dense_scores[2]
    trellis[:, :2] = -np.inf
    for state in range(state_count):
        trellis[0, state + 2] = graph.initial[state] + scores[0, pdf_ids[state]]
    for frame in range(1, frame_count):
        previous, current, frame_scores = trellis[frame - 1], trellis[frame], scores[frame]
        for state in range(state_count):
            incoming[state] = _select_max(previous[state + 1] + forward[state], previous[state] + skip[state])
        for arc in range(sparse_count):
            incoming[targets[arc]] = _select_max(incoming[targets[arc]], previous[sources[arc]] + sparse_scores[arc])
        for state in range(state_count):
            emissions[state] = frame_scores[pdf_ids[state]]
        for state in range(state_count):
            current[state + 2] = _select_max(previous[state + 2] + self_loop[state], incoming[state]) + emissions[state]

    path = np.empty(frame_count, np.int32)
    final_scores = trellis[-1, 2:] + graph.final
    path[-1] = np.argmax(final_scores)
    for frame in range(frame_count - 1, 0, -1):
        state, best_score = path[frame], np.float32(-np.inf)
        path[frame - 1] = state
        for row in range(graph.offsets[state], graph.offsets[state + 1]):
            source = graph.sources[row]
            score = trellis[frame - 1, source + 2] + graph.scores[row]
            if score > best_score or (score == best_score and source == state):
                path[frame - 1], best_score = source, score
    return float(final_scores[path[-1]]), path


@compile_helper
def _select_max(a: float, b: float) -> float:
    return a if a > b else b


@compile_helper
def _add_logs(a: float, b: float) -> float:
    high, low = (a, b) if a > b else (b, a)
    return high if low < high - 30 or low == -np.inf else high + np.log1p(np.exp(low - high))


@compile_kernel
def _run_forward_backward(graph: StateGraph, scores: Array, trellis: Array) -> tuple[float, Array, Array, Array, Array]:
    """Run the backward pass first, so that the Viterbi `trellis` determines exactly which cells to prune."""
    state_count, frame_count = len(graph.pdf_ids), len(scores)
    states, betas = np.empty(16 * frame_count + state_count, np.int32), np.empty(16 * frame_count + state_count)
    bounds = np.zeros(frame_count + 1, np.int64)
    pending, active = graph.final.astype(np.float64), np.arange(state_count)
    cell_count, active_count = 0, state_count
    for frame in range(frame_count - 1, -1, -1):
        if cell_count + active_count > len(states):
            states, betas = np.concatenate((states, states)), np.concatenate((betas, betas))
        best_score = -np.inf
        for state in active[:active_count]:
            best_score = max(best_score, trellis[frame, state] + pending[state])
        for state in active[:active_count]:
            if trellis[frame, state] + pending[state] > best_score - _POSTERIOR_BEAM:
                states[cell_count], betas[cell_count] = state, pending[state]
                cell_count += 1
            pending[state] = -np.inf
        bounds[frame], active_count = cell_count, 0
        for cell in range(bounds[frame + 1], cell_count):
            state = states[cell]
            suffix_score = betas[cell] + scores[frame, graph.pdf_ids[state]]
            for row in range(graph.offsets[state], graph.offsets[state + 1]):
                source = graph.sources[row]
                if pending[source] == -np.inf:
                    active[active_count] = source
                    active_count += 1
                pending[source] = _add_logs(pending[source], suffix_score + graph.scores[row])

    total = -np.inf
    for cell in range(bounds[1], bounds[0]):
        total = _add_logs(total, graph.initial[states[cell]] + scores[0, graph.pdf_ids[states[cell]]] + betas[cell])
    cell_frames, probs, entry_counts = np.empty(cell_count, np.int32), np.empty(cell_count), np.zeros(state_count)
    previous, current = np.full(state_count, -np.inf), np.full(state_count, -np.inf)
    for frame in range(frame_count):
        for cell in range(bounds[frame + 1], bounds[frame]):
            state = states[cell]
            loop_score, entry_score = -np.inf, np.float64(graph.initial[state]) if frame == 0 else -np.inf
            for row in range(graph.offsets[state], graph.offsets[state + 1]):
                source = graph.sources[row]
                if source == state:
                    loop_score = _add_logs(loop_score, previous[source] + graph.scores[row])
                else:
                    entry_score = _add_logs(entry_score, previous[source] + graph.scores[row])
            emission = scores[frame, graph.pdf_ids[state]]
            current[state] = _add_logs(loop_score, entry_score) + emission
            cell_frames[cell], probs[cell] = frame, np.exp(current[state] + betas[cell] - total)
            entry_counts[state] += np.exp(entry_score + emission + betas[cell] - total)
        if frame:
            for cell in range(bounds[frame], bounds[frame - 1]):
                previous[states[cell]] = -np.inf
        previous, current = current, previous
    return total, cell_frames, states[:cell_count], probs, entry_counts
