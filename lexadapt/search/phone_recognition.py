"""Phone recognition constrained by an alignment: each phone may be substituted, deleted or followed by an insertion."""

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.graph.transcript import END, START, NodeKind, TranscriptGraph, TranscriptNode
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.features import is_non_speech
from lexadapt.search.trellis import find_best_path
from lexadapt.search.viterbi_aligner import FrameAlignment, ViterbiAligner

_MAX_CANDIDATES, _EDIT_COST, _INSERTION_RADIUS_FRAMES = 3, 2.0, 3


def recognize_phones(
    alignment: FrameAlignment, scores: Array, aligner: ViterbiAligner, unit_names: dict[int, str]
) -> dict[int, Phones]:
    """Return the recognized phones by word index. Only the units in `unit_names` are substituted or inserted."""
    topology, units = aligner.topology, list(unit_names)
    pdf_ids = [[pdf_id for pdf_id in topology.units[unit].pdf_ids if pdf_id != topology.blank] for unit in units]
    unit_scores = np.column_stack([scores[:, row].max(1) for row in pdf_ids])
    cumulative = np.concatenate([np.zeros((1, len(units))), np.cumsum(unit_scores, 0, dtype=np.float64)])
    graph, frontier = TranscriptGraph([], []), [(START, 0.0)]

    def find_candidates(start: float, end: float) -> list[Phones]:
        last = min(len(scores), max(round(end), round(start) + 1))
        first = min(max(0, round(start)), last - 1)
        totals = cumulative[last] - cumulative[first] if topology.blank is None else unit_scores[first:last].max(0)
        return [(unit_names[units[index]],) for index in np.argsort(-totals, kind="stable")[:_MAX_CANDIDATES]]

    def add_slot(template: TranscriptNode, alternatives: dict[Phones, float], skip_score: float | None) -> None:
        added = []
        for phones, score in alternatives.items():
            added.append((len(graph.nodes), 0.0))
            graph.arcs.extend((source, len(graph.nodes), source_score + score) for source, source_score in frontier)
            graph.nodes.append(template._replace(phones=phones))
        skipped = [] if skip_score is None else [(source, score + skip_score) for source, score in frontier]
        frontier[:] = added + [pair for pair in skipped if pair[1] >= -2 * _EDIT_COST]

    for node, boundaries, _ in alignment.segments:
        if node.kind != NodeKind.WORD or is_non_speech(node.phones):
            add_slot(node._replace(kind=NodeKind.SILENCE), {node.phones: 0.0}, None)
            continue
        for phone, start, end in zip(node.phones, boundaries, boundaries[1:], strict=False):
            others = (p for p in find_candidates(start, end) if aligner.get_units(p) != aligner.get_units((phone,)))
            add_slot(node, {(phone,): 0.0} | dict.fromkeys(others, -_EDIT_COST), -_EDIT_COST)
            insertions = find_candidates(end - _INSERTION_RADIUS_FRAMES, end + _INSERTION_RADIUS_FRAMES)
            add_slot(node, dict.fromkeys(insertions, -1.5 * _EDIT_COST), 0.0)
    graph.arcs.extend((source, END, score) for source, score in frontier)

    compiled = aligner.compile_graph(graph)
    path = compiled.expanded.phone_of_state[find_best_path(compiled.expanded.graph, scores).states]
    recognized: dict[int, Phones] = {}
    for index in np.searchsorted(compiled.phone_starts, np.unique(path[path >= 0]), "right").tolist():
        if (node := graph.nodes[index - 1]).kind == NodeKind.WORD:
            recognized[node.word_index] = recognized.get(node.word_index, ()) + node.phones
    return recognized
