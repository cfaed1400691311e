"""L, the transducer from phones to words, with one linear path per pronunciation.

The three topologies are Kaldi's: no optional silence, one silence probability, and word-specific silence
probabilities. icefall uses the first two. A multiword's path outputs each word on the first arc of its own phones.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, Ragged, compute_offsets, compute_prefix_hashes, count_occurrences
from lexadapt.graph.fst import Arcs, Fst, compute_cost, concatenate_arcs, create_arcs, create_final_costs
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.lexicon.multiwords import Multiword, build_parts_lexicon

START, AFTER_SPEECH, AFTER_SILENCE = 0, 1, 2
LOOP, BEFORE_SILENCE = 1, 2


class OptionalSilence(NamedTuple):
    """With word-specific silence, `prob` applies at the sentence start and the two factors at its end."""

    phone: str
    prob: float
    end_after_silence: float = 1.0
    end_after_speech: float = 1.0


class PronunciationPaths(NamedTuple):
    labels: Ragged
    words: Array
    weights: Array
    silence: Array | None  # One `SilenceProbs` row per path, if silence is word-specific.
    inner_words: tuple[Array, Array] | None = None  # Offsets in `labels` and IDs of multiwords' non-initial words.

    def compute_olabels(self) -> Array:
        """Return, for each input label, the ID of the word that starts there, or 0."""
        olabels = np.zeros(len(self.labels.values), np.int32)
        olabels[self.labels.starts[:-1]] = self.words
        if self.inner_words:
            olabels[self.inner_words[0]] = self.inner_words[1]
        return olabels


def assign_disambig_numbers(labels: Ragged, *, prefixes: bool) -> Array:
    """Return the k of `#k` for each row that equals another or, with `prefixes`, is a prefix of one. Others get 0."""
    hashes = compute_prefix_hashes(labels)
    ends = labels.starts[1:] - 1
    ranks, counts = count_occurrences(hashes[ends])
    is_ambiguous = counts > 1
    if prefixes and len(hashes) > len(ends):
        prefix_hashes = np.sort(np.delete(hashes, ends))
        is_ambiguous |= prefix_hashes.take(np.searchsorted(prefix_hashes, hashes[ends]), mode="clip") == hashes[ends]
    return np.where(is_ambiguous, ranks + 1, 0)


def append_labels(labels: Ragged, suffixes: Array) -> Ragged:
    """Append each row's label from `suffixes`, unless it is 0."""
    values = np.insert(labels.values, labels.starts[1:][suffixes > 0], suffixes[suffixes > 0])
    return Ragged(values, compute_offsets(labels.lengths + (suffixes > 0)))


def build_lexicon_fst(paths: PronunciationPaths, silence: OptionalSilence, sil_label: int, sil_disambig: int) -> Fst:
    """Build L. `sil_disambig`, unless 0, is the label that distinguishes optional silence from a silence word."""
    if paths.silence is not None:
        return _build_word_silence_fst(paths, silence, sil_label, sil_disambig)
    if silence.prob == 0:
        parts, state_count = _build_path_arcs(paths, START, 1, {START: 1.0})
        return Fst(concatenate_arcs(parts), create_final_costs(state_count, {START: 0.0}))
    exits = {LOOP: 1 - silence.prob, BEFORE_SILENCE: silence.prob}
    parts, state_count = _build_path_arcs(paths, LOOP, 4 if sil_disambig else 3, exits)
    start_arcs = [create_arcs(START, target, 0, 0, compute_cost(prob)) for target, prob in exits.items()]
    silence_arcs = create_arcs(BEFORE_SILENCE, LOOP, sil_label)
    if sil_disambig:
        silence_arcs = create_arcs([BEFORE_SILENCE, 3], [3, LOOP], [sil_label, sil_disambig])
    return Fst(concatenate_arcs([*start_arcs, silence_arcs, *parts]), create_final_costs(state_count, {LOOP: 0.0}))


def _build_path_arcs(
    paths: PronunciationPaths, loop: int, offset: int, exits: dict[int, float]
) -> tuple[list[Arcs], int]:
    """Connect each path from `loop` to each exit, numbering states from `offset`. Return arcs and the state count."""
    labels, starts = paths.labels
    firsts, lasts = starts[:-1], starts[1:] - 1
    targets = np.arange(offset, offset + len(labels), dtype=np.int32) - paths.labels.row_indices
    sources = targets - 1
    sources[firsts] = loop
    costs = np.zeros(len(labels), np.float32)
    costs[firsts] = compute_cost(paths.weights)
    arcs = create_arcs(sources, targets, labels, paths.compute_olabels(), costs)
    is_inner = np.ones(len(labels), np.bool_)
    is_inner[firsts] = is_inner[lasts] = False
    parts, last = [arcs.select_rows(firsts[firsts < lasts]), arcs.select_rows(is_inner)], arcs.select_rows(lasts)
    for target, prob in exits.items():
        parts.append(create_arcs(last.sources, target, last.ilabels, last.olabels, last.costs + compute_cost(prob)))
    return parts, offset + len(labels) - len(firsts)


def _build_word_silence_fst(paths: PronunciationPaths, silence: OptionalSilence, sil_label: int, disambig: int) -> Fst:
    labels, starts = paths.labels
    firsts, inner = starts[:-1], np.delete(np.arange(len(labels)), starts[:-1])
    probs_after, silence_factors, speech_factors = np.asarray(paths.silence).T
    targets = np.arange(3, 3 + len(labels), dtype=np.int32)
    end_states, sil_probs = np.append(START, targets[starts[1:] - 1]), np.append(silence.prob, probs_after)
    first_columns = targets[firsts], labels[firsts], paths.words
    parts = [
        create_arcs(AFTER_SILENCE, *first_columns, compute_cost(paths.weights * silence_factors)),
        create_arcs(AFTER_SPEECH, *first_columns, compute_cost(paths.weights * speech_factors)),
        create_arcs(targets[inner] - 1, targets[inner], labels[inner], paths.compute_olabels()[inner]),
        create_arcs(end_states, AFTER_SPEECH, disambig, 0, compute_cost(1 - sil_probs)),
        create_arcs(end_states, AFTER_SILENCE, sil_label, 0, compute_cost(sil_probs)),
    ]
    finals = create_final_costs(3 + len(labels), {})
    finals[[AFTER_SPEECH, AFTER_SILENCE]] = compute_cost([silence.end_after_speech, silence.end_after_silence])
    return Fst(concatenate_arcs(parts), finals)


def add_nonterminals(fst: Fst, labels: Sequence[int], words: Sequence[int], contexts: Array, sil_label: int) -> Fst:
    """Add the arcs of Kaldi's grammar decoding, with the left-context phone IDs in `contexts`.

    `labels` and `words` are the phone and word IDs of `#nonterm_begin`, `#nonterm_end` and the user's nonterminals.
    """
    loop_states = np.flatnonzero(np.isfinite(fst.finals))
    context_state, end_state = len(fst.finals), len(fst.finals) + 1
    return_states = np.where(contexts == sil_label, loop_states[-1], loop_states[0])
    parts = [
        fst.arcs,
        create_arcs(START, context_state, labels[0], words[0]),
        create_arcs(context_state, return_states, contexts, 0, compute_cost(1 / len(contexts))),
        create_arcs(loop_states, end_state, labels[1], words[1]),
        *(create_arcs(state, context_state, labels[2:], words[2:]) for state in loop_states),
    ]
    return Fst(concatenate_arcs(parts), np.append(fst.finals, create_final_costs(2, {1: 0.0})))


def append_multiword_parts(entries: LexiconTable, multiwords: Sequence[Multiword]) -> LexiconTable:
    """Add a row per word of each multiword, with the weight and silence of that word's most probable variant."""
    if not multiwords:
        return entries
    words = [word for multiword in multiwords for word in multiword.words]
    best_rows = entries.find_best_rows(np.flatnonzero(entries.mask_words(words)))
    best_variants = entries.select_rows(np.array([best_rows[word] for word in words]))
    parts = LexiconTable.from_lexicon(build_parts_lexicon(multiwords))
    return entries.append_rows(replace(best_variants, phone_names=parts.phone_names, phones=parts.phones))


def merge_multiword_paths(
    paths: PronunciationPaths, multiwords: Sequence[Multiword], sil_prob: float
) -> PronunciationPaths:
    """Join the rows from `append_multiword_parts`. A path's weight is its word sequence's times its multiword's."""
    if not multiwords:
        return paths
    sizes = np.array([len(multiword.words) for multiword in multiwords])
    entry_count = len(paths.words) - sizes.sum()
    first_rows = np.append(np.arange(entry_count), entry_count + compute_offsets(sizes)[:-1])
    inner_rows = np.delete(np.arange(len(paths.words)), first_rows)
    weights, silence = paths.weights.copy(), paths.silence
    weights[first_rows[entry_count:]] *= [multiword.weight for multiword in multiwords]
    if silence is None:
        weights[inner_rows] *= 1 - sil_prob
    else:
        weights[inner_rows] *= (1 - silence[inner_rows - 1, 0]) * silence[inner_rows, 2]
        silence = np.column_stack([silence[np.append(first_rows[1:], len(silence)) - 1, 0], silence[first_rows, 1:]])
    values, starts = paths.labels
    labels, weights = Ragged(values, starts[np.append(first_rows, -1)]), np.multiply.reduceat(weights, first_rows)
    inner_words = starts[inner_rows], paths.words[inner_rows]
    return PronunciationPaths(labels, paths.words[first_rows], weights, silence, inner_words)


def remove_multiword_paths(fst: Fst) -> Fst:
    """Remove the arcs that output a word from a non-final state, then the arcs that this disconnects."""
    arcs, is_final = fst.arcs, np.isfinite(fst.finals)
    keep_mask: Array = (arcs.olabels == 0) | is_final[arcs.sources]
    while not keep_mask.all():
        arcs = arcs.select_rows(keep_mask)
        has_incoming, has_outgoing = (np.bincount(s, minlength=len(is_final)) > 0 for s in (arcs.targets, arcs.sources))
        has_incoming[fst.start] = True
        keep_mask = has_incoming[arcs.sources] & (has_outgoing | is_final)[arcs.targets]
    return fst._replace(arcs=arcs)
