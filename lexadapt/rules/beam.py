"""The hypotheses of the rule search: their merging, their pruning, and the backtrace of their derivations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.base.jit import compile_helper
from lexadapt.lexicon.lexicon import Phones
from lexadapt.rules.match import PHONE_MASK
from lexadapt.rules.program import RuleChoice
from lexadapt.rules.ruleset import WORD_BOUNDARY, Rule

START_EVENT, MERGE_EVENT = -1, -2


class FormBeam(NamedTuple):
    """One row per hypothesis. `order` lists the rows in use, followed by the free rows."""

    order: Array
    tokens: Array
    lengths: Array
    probs: Array
    hashes: Array
    phone_bits: Array  # For each row, a bit set of its phone IDs modulo 64.
    nodes: Array  # For each row, the index of its latest node in `history`.
    # Nodes of three kinds: (parent, outcome, position), (base form, START_EVENT, 0) and (parent, MERGE_EVENT, other
    # parent). Nodes beyond its capacity are counted but not stored.
    history: Array
    history_size: Array


def create_beam(row_count: int, token_capacity: int, history_capacity: int) -> FormBeam:
    lengths, hashes, phone_bits, nodes = np.zeros((4, row_count), np.int64)
    order, tokens, probs = np.arange(row_count), np.empty((row_count, token_capacity), np.int32), np.zeros(row_count)
    history = np.zeros((history_capacity, 3), np.int64)
    return FormBeam(order, tokens, lengths, probs, hashes, phone_bits, nodes, history, np.zeros(1, np.int64))


@compile_helper
def append_node(beam: FormBeam, parent: int, event: int, argument: int) -> int:
    node: int = beam.history_size[0]
    beam.history_size[0] += 1
    if node < len(beam.history):
        beam.history[node, 0], beam.history[node, 1], beam.history[node, 2] = parent, event, argument
    return node


@compile_helper
def update_signature(beam: FormBeam, row: int, hash_mask: int) -> None:
    """Recompute the phone bits of `row`, and its hash from the token bits in `hash_mask`."""
    digest, phone_bits = 0, 0
    for index in range(beam.lengths[row]):
        token = beam.tokens[row, index]
        digest = (digest ^ ((token & hash_mask) + 1)) * 0x2545F4914F6CDD1D
        digest ^= digest >> 29
        phone_bits |= 1 << (token & PHONE_MASK & 63)
    beam.hashes[row], beam.phone_bits[row] = digest, phone_bits


@compile_helper
def merge_and_prune_beam(beam: FormBeam, start: int, end: int, width: int, min_prob: float) -> int:
    """Merge duplicates in `order[start:end]`, sort it, prune it to `width` and `min_prob`, and return its new end."""
    order, probs, hashes = beam.order, beam.probs, beam.hashes
    new_end = start
    for index in range(start, end):
        row = order[index]
        if probs[row] == 0:
            continue
        slot = start
        while slot < new_end and hashes[order[slot]] != hashes[row]:
            slot += 1
        if slot < new_end:
            duplicate = order[slot]
            probs[duplicate] += probs[row]
            beam.nodes[duplicate] = append_node(beam, beam.nodes[duplicate], MERGE_EVENT, beam.nodes[row])
            row = duplicate
        else:
            order[index] = order[new_end]
            new_end += 1
        # The tolerance prevents rounding errors from reordering equally probable hypotheses.
        while slot > start and probs[order[slot - 1]] * (1 + 1e-12) < probs[row]:
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = row
    new_end = min(new_end, start + width)
    while new_end > start + 1 and probs[order[new_end - 1]] < min_prob:
        new_end -= 1
    return new_end


class DerivationStep(NamedTuple):
    """One match of a rule, the probability of the chosen outcome, and the resulting phones.

    The steps of one pass over the word have the same `rule_pass`, and are ordered from right to left.
    """

    rule: Rule
    rule_pass: int
    prob: float
    changed: bool
    phones: Phones


class Derivation(NamedTuple):
    """One path from a base form to a variant. `prob` is the product of `base_prob` and the steps' probabilities."""

    base: Phones
    base_prob: float
    steps: tuple[DerivationStep, ...]
    prob: float

    @property
    def phones(self) -> Phones:
        return self.steps[-1].phones if self.steps else self.base


def trace_derivations(
    history: Array, ends: list[int], bases: Mapping[int, tuple[Phones, float]], choices: Sequence[RuleChoice], n: int
) -> list[list[Derivation]]:
    """Return the n-best derivations of each node in `ends`, which are indices into a beam's `history`."""
    nodes = history.tolist()
    reachable = set(ends)
    for node in reversed(range(len(nodes))):
        parent, event, argument = nodes[node]
        if node in reachable and event != START_EVENT:
            reachable.update([parent, argument] if event == MERGE_EVENT else [parent])
    paths: dict[int, list[Derivation]] = {}
    for node in sorted(reachable):
        parent, event, argument = nodes[node]
        if event == START_EVENT:
            phones, prob = bases[parent]
            paths[node] = [Derivation(phones, prob, (), prob)]
        elif event == MERGE_EVENT:
            paths[node] = sorted(paths[parent] + paths[argument], key=lambda path: -path.prob)[:n]
        else:
            paths[node] = [_append_step(path, choices[event], argument - 1) for path in paths[parent]]
    return [paths[node] for node in ends]


def _append_step(derivation: Derivation, choice: RuleChoice, position: int) -> Derivation:
    phones = derivation.phones
    before, after = phones[:position], phones[position + choice.focus_length :]
    is_whole_word = set(before[-1:] + after[:1]) <= {WORD_BOUNDARY}
    if choice.phones or (choice.phones is not None and not is_whole_word):
        phones = (*before, *choice.phones, *after)
    step = DerivationStep(choice.rule, choice.rule_pass, choice.prob, phones != derivation.phones, phones)
    return derivation._replace(steps=(*derivation.steps, step), prob=derivation.prob * choice.prob)
