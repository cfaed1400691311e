"""The alignment graph of a transcript: each word's weighted variants, with optional silence between words.

Each path has the weight that L gives it when each word's variant weights sum to 1.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from itertools import product
from math import log, prod
from typing import NamedTuple

from lexadapt.base.defaults import SIL_PROB
from lexadapt.lexicon.lexicon import CrossWordVariants, Phones, Pronunciation, SilenceProbs, get_best_variant
from lexadapt.lexicon.multiwords import Multiword
from lexadapt.text.tokenizer import TranscriptToken

SILENCE_PHONES, GARBAGE_PHONES = ("sil",), ("spn",)
START, END = -1, -2


class NodeKind(IntEnum):
    WORD = 0
    SILENCE = 1
    INSERTED = 2  # Speech that is not in the transcript.
    DELETED = 3  # A transcript word that is not in the audio.


class TranscriptNode(NamedTuple):
    kind: NodeKind
    word_index: int  # For silence and insertions, the index of the next word.
    phones: Phones


class TranscriptGraph(NamedTuple):
    nodes: list[TranscriptNode]
    arcs: list[tuple[int, int, float]]  # Source node or START, target node or END, and log probability.


class Transcript(NamedTuple):
    words: Sequence[Sequence[Pronunciation]]
    cross_word_variants: Mapping[int, CrossWordVariants]  # Keyed by the index of the second word.
    multiwords: Sequence[tuple[int, Multiword]] = ()  # Each with the index of its first word.

    def slice_words(self, start: int, end: int) -> Transcript:
        cross_word = {index - start: item for index, item in self.cross_word_variants.items() if start < index < end}
        multiwords = [(i - start, item) for i, item in self.multiwords if start <= i <= end - len(item.words)]
        return Transcript(self.words[start:end], cross_word, multiwords)


class TokenizedTranscript(NamedTuple):
    tokens: Sequence[TranscriptToken]
    transcript: Transcript


class FillerOptions(NamedTuple):
    """Non-lexical arcs of the graph. Costs are negative log probabilities; None omits the arc."""

    sil_prob: float = SIL_PROB  # The probability of optional silence between words.
    insertion_cost: float | None = None  # Entering the garbage model between words.
    deletion_cost: float | None = None  # Replacing a transcript word with the garbage model.


class _Endpoint(NamedTuple):
    """A node with the data for its arcs. `left` and `right` are `base` as changed by the previous and next word."""

    node: int
    score: float
    silence: SilenceProbs
    base: Phones = ()
    left: Phones = ()
    right: Phones = ()


type _EndpointsByBoundary = dict[int, list[_Endpoint]]


def build_transcript_graph(transcript: Transcript, fillers: FillerOptions) -> TranscriptGraph:
    graph = TranscriptGraph([], [])
    start, end = (_Endpoint(node, 0.0, SilenceProbs(fillers.sil_prob)) for node in (START, END))
    multiword_starts, multiword_ends = _add_multiwords(graph, transcript, fillers)
    previous = [start]
    for index in range(len(transcript.words) + 1):
        filler_nodes = _add_fillers(graph, index, fillers)
        current = _add_word(graph, transcript, index, fillers) if index < len(transcript.words) else [end]
        sources, targets = previous + multiword_ends.get(index, []), current + multiword_starts.get(index, [])
        for filler, score in filler_nodes:
            for source in sources:
                if source.right == source.base:
                    silence_score = log(source.silence.prob_after) if fillers.sil_prob else 0.0
                    graph.arcs.append((source.node, filler, score + silence_score))
            for target in targets:
                if target.left == target.base:
                    graph.arcs.append((filler, target.node, target.score + log(target.silence.factor_after_silence)))
        cross_word = transcript.cross_word_variants.get(index, {})
        for source, target in product(sources, targets):
            outcomes, phones = cross_word.get((source.base, target.base)), (source.right, target.left)
            if prob := outcomes.get(phones) if outcomes else float(phones == (source.base, target.base)):
                prob *= (1 - source.silence.prob_after) * target.silence.factor_after_speech
                graph.arcs.append((source.node, target.node, target.score + log(prob)))
        previous = current
    return graph


def _add_fillers(graph: TranscriptGraph, index: int, fillers: FillerOptions) -> list[tuple[int, float]]:
    """Add the silence and insertion nodes before word `index`. Return each node with its entry score."""
    nodes = [(_add_node(graph, NodeKind.SILENCE, index, SILENCE_PHONES), 0.0)] if fillers.sil_prob else []
    if fillers.insertion_cost is not None:
        insertion = _add_node(graph, NodeKind.INSERTED, index, GARBAGE_PHONES)
        for silence, _ in nodes:
            graph.arcs.extend([(silence, insertion, -fillers.insertion_cost), (insertion, silence, 0.0)])
        nodes.append((insertion, -fillers.insertion_cost))
    return nodes


def _add_word(graph: TranscriptGraph, transcript: Transcript, index: int, fillers: FillerOptions) -> list[_Endpoint]:
    before, after = (transcript.cross_word_variants.get(boundary, {}) for boundary in (index, index + 1))
    endpoints = []
    for variant in transcript.words[index]:
        base, silence = variant.phones, _get_silence_probs(variant, fillers)
        lefts = [base, *(left for (_, second), outcomes in before.items() if second == base for _, left in outcomes)]
        rights = [base, *(right for (first, _), outcomes in after.items() if first == base for right, _ in outcomes)]
        for left, right in product(dict.fromkeys(lefts), dict.fromkeys(rights)):
            if phones := _merge_changes(base, left, right):
                node = _add_node(graph, NodeKind.WORD, index, phones)
                endpoints.append(_Endpoint(node, log(variant.prob), silence, base, left, right))
    if fillers.deletion_cost is not None:
        node = _add_node(graph, NodeKind.DELETED, index, GARBAGE_PHONES)
        endpoints.append(_Endpoint(node, -fillers.deletion_cost, SilenceProbs(fillers.sil_prob)))
    return endpoints


def _add_multiwords(
    graph: TranscriptGraph, transcript: Transcript, fillers: FillerOptions
) -> tuple[_EndpointsByBoundary, _EndpointsByBoundary]:
    """Add a linear path per multiword variant. Return the paths' first and last nodes by word boundary index."""
    starts: _EndpointsByBoundary = {}
    ends: _EndpointsByBoundary = {}
    for index, (_, parts, weight) in transcript.multiwords:
        best_variants = [get_best_variant(variants) for variants in transcript.words[index : index + len(parts)]]
        silences = [_get_silence_probs(variant, fillers) for variant in best_variants]
        nodes = [_add_node(graph, NodeKind.WORD, index + offset, part) for offset, part in enumerate(parts)]
        for offset in range(1, len(parts)):
            no_silence_prob = (1 - silences[offset - 1].prob_after) * silences[offset].factor_after_speech
            graph.arcs.append((nodes[offset - 1], nodes[offset], log(no_silence_prob)))
        score = log(weight * prod(variant.prob for variant in best_variants))
        starts.setdefault(index, []).append(_Endpoint(nodes[0], score, silences[0]))
        ends.setdefault(index + len(parts), []).append(_Endpoint(nodes[-1], 0.0, silences[-1]))
    return starts, ends


def _get_silence_probs(variant: Pronunciation, fillers: FillerOptions) -> SilenceProbs:
    return variant.silence.clamp() if variant.silence and fillers.sil_prob else SilenceProbs(fillers.sil_prob)


def _add_node(graph: TranscriptGraph, kind: NodeKind, word_index: int, phones: Phones) -> int:
    graph.nodes.append(TranscriptNode(kind, word_index, phones))
    return len(graph.nodes) - 1


def _merge_changes(base: Phones, left: Phones, right: Phones) -> Phones:
    """Join the prefix of `left` to the suffix of `right`. Return () if both change the same phone of `base`."""
    if base in (left, right):
        return right if left == base else left
    for split in range(len(base) + 1):
        prefix_length = len(left) - (len(base) - split)
        if right[:split] == base[:split] and prefix_length >= 0 and left[prefix_length:] == base[split:]:
            return left[:prefix_length] + right[split:]
    return ()
