"""Beam search for the most probable variants of each word under a compiled rule set."""

from typing import NamedTuple

from lexadapt.base.arrays import Array
from lexadapt.base.jit import compile_helper, compile_kernel
from lexadapt.rules import program as layout
from lexadapt.rules.beam import START_EVENT, FormBeam, append_node, merge_and_prune_beam, update_signature
from lexadapt.rules.match import ORIGIN_SHIFT, PHONE_MASK, TierArrays, find_matches, get_origin
from lexadapt.rules.program import CHUNKS, CURRENT, LETTERS, ORIGINAL, PASS, RuleProgram

# Rules may lengthen a form of n phones to at most MAX_GROWTH * n + SLACK.
MAX_GROWTH, SLACK = 4, 64
TOO_LONG = -1
_MIN_PROB = 1e-300


class BaseForms(NamedTuple):
    """Word `i` has the base forms `offsets[i]` to `offsets[i + 1]`. `starts` and `ends` are their tier boundaries."""

    offsets: Array
    starts: Array
    ends: Array
    probs: Array


class BeamLimits(NamedTuple):
    """`min_relative_prob` is relative to the best hypothesis. `hash_mask` excludes origins if no rule reads them."""

    max_variants: int
    width: int
    min_relative_prob: float
    hash_mask: int


class SearchState(NamedTuple):
    """The inputs and buffers of a search. `is_matched` has a flag for each case that has matched any word."""

    program: RuleProgram
    tiers: TierArrays
    bases: BaseForms
    limits: BeamLimits
    beam: FormBeam
    active_cases: Array
    matches: Array
    is_matched: Array


class FormBuffers(NamedTuple):
    """The search output. `form_counts` has one element per word, and the next three arrays have one per form."""

    form_counts: Array
    lengths: Array
    probs: Array
    nodes: Array
    phones: Array


@compile_kernel
def search_words(state: SearchState, first_word: int, end_word: int, output: FormBuffers) -> tuple[int, int, int]:
    """Expand words until `output` is full. Return the next word's index, the form count and the phone count.

    If a rule makes a form too long, return the word's index, `TOO_LONG` and the case.
    """
    bases, limits, beam = state.bases, state.limits, state.beam
    form_count, phone_count = 0, 0
    for word in range(first_word, end_word):
        size = 0
        for base in range(bases.offsets[word], bases.offsets[word + 1]):
            end = _expand_base_form(state, base, size)
            if end < 0:
                return word, TOO_LONG, ~end
            for index in range(size, end):
                update_signature(beam, beam.order[index], PHONE_MASK)
            size = merge_and_prune_beam(beam, 0, end, limits.width, 0.0)
        size = min(size, limits.max_variants)
        if phone_count + size * beam.tokens.shape[1] > len(output.phones):
            return word, form_count, phone_count
        for row in beam.order[:size]:
            output.lengths[form_count], output.probs[form_count] = beam.lengths[row] - 2, beam.probs[row]
            output.nodes[form_count] = beam.nodes[row]
            form_count += 1
            for index in range(1, beam.lengths[row] - 1):
                output.phones[phone_count] = beam.tokens[row, index] & PHONE_MASK
                phone_count += 1
        output.form_counts[word - first_word] = size
    return end_word, form_count, phone_count


@compile_helper
def _expand_base_form(state: SearchState, base: int, start: int) -> int:
    """Add the variants of `base` to the beam from index `start`. Return their end, or ~case if one is too long."""
    program, tiers, bases, beam = state.program, state.tiers, state.bases, state.beam
    first, last = bases.starts[base], bases.ends[base]
    row, end = beam.order[start], start + 1
    beam.lengths[row], beam.probs[row] = last - first + 1, bases.probs[base]
    beam.nodes[row] = append_node(beam, base, START_EVENT, 0)
    absent_letters, absent_chunks = -1, -1
    for position in range(first, last + 1):
        beam.tokens[row, position - first] = tiers.phones[position] | (position - first) << ORIGIN_SHIFT
        absent_chunks &= ~(1 << (tiers.chunks[position] & 63))
    for position in range(tiers.letter_before[first], tiers.letter_after[last]):
        absent_letters &= ~(1 << (tiers.letters[position] & 63))
    update_signature(beam, row, state.limits.hash_mask)
    absent_originals = absent_phones = ~beam.phone_bits[row]

    required, cases, case = program.required_bits, program.cases, 0
    while case < len(cases):
        rule_pass, active_count = -1, 0
        while case < len(cases) and (active_count == 0 or cases[case, PASS] == rule_pass):
            missing = required[case, CURRENT] & absent_phones | required[case, ORIGINAL] & absent_originals
            if not (missing | required[case, LETTERS] & absent_letters | required[case, CHUNKS] & absent_chunks):
                rule_pass, state.active_cases[active_count] = cases[case, PASS], case
                active_count += 1
            case += 1
        if active_count == 0:
            break
        end = _apply_pass(state, active_count, (first, last), start, end)
        if end < 0:
            break
        absent_phones = -1
        for index in range(start, end):
            absent_phones &= ~beam.phone_bits[beam.order[index]]
    return end


@compile_helper
def _apply_pass(state: SearchState, active_count: int, span: tuple[int, int], start: int, end: int) -> int:
    """Rewrite each hypothesis once. Those before index `input_end` are inputs, and the rest are outputs."""
    program, limits, beam = state.program, state.limits, state.beam
    order, active_cases, matches = beam.order, state.active_cases[:active_count], state.matches
    min_prob, max_length = beam.probs[order[start]] * limits.min_relative_prob, MAX_GROWTH * (span[1] - span[0]) + SLACK
    index, input_end = start, end
    while index < input_end:
        row, match_count = order[index], 0
        if active_count > 1 or not program.required_bits[active_cases[0], CURRENT] & ~beam.phone_bits[row]:
            form = beam.tokens[row, : beam.lengths[row]]
            match_count = find_matches(program, active_cases, state.tiers, span, form, matches)
        if match_count == 0:
            index += 1
            continue
        for slot in range(index, end - 1):
            order[slot] = order[slot + 1]
        order[end - 1] = row
        input_end -= 1
        group_start = end - 1
        # Rewriting from right to left keeps the remaining match positions valid.
        for match in range(match_count - 1, -1, -1):
            position, case = matches[match] >> 32, matches[match] & 0xFFFFFFFF
            state.is_matched[case] = True
            end = _apply_case(state, case, position, max_length, group_start, end, min_prob)
            if end < 0:
                return end
            end = merge_and_prune_beam(beam, group_start, end, limits.width, min_prob)
        end = merge_and_prune_beam(beam, input_end, end, limits.width, min_prob)
    return merge_and_prune_beam(beam, start, end, limits.width, min_prob) if input_end < end else end


@compile_helper
def _apply_case(
    state: SearchState, case: int, position: int, max_length: int, start: int, end: int, min_prob: float
) -> int:
    """Replace each hypothesis in `start:end` by one per outcome. Return the new end, or ~case if one is too long."""
    program, beam, tokens = state.program, state.beam, state.beam.tokens
    size = program.cases[case, layout.END_ITEM] - program.cases[case, layout.FIRST_ITEM]
    for index in range(start, end):
        parent = beam.order[index]
        length = beam.lengths[parent]
        for outcome in range(program.cases[case, layout.FIRST_OUTCOME], program.cases[case, layout.END_OUTCOME]):
            prob = max(beam.probs[parent] * program.probs[outcome], _MIN_PROB)
            if prob < min_prob and index > start:
                continue
            offset, new_size, old_size = program.outcomes[outcome, 0], program.outcomes[outcome, 1], size
            before, after = tokens[parent, position - 1], tokens[parent, position + size]
            if new_size == layout.UNCHANGED or (new_size == 0 and not (before | after) & PHONE_MASK):
                old_size = new_size = 0  # A deletion never removes all the phones of a word.
            if length - old_size + new_size > max_length:
                return ~case
            row = beam.order[end]
            end += 1
            for column in range(position):
                tokens[row, column] = tokens[parent, column]
            origin = get_origin(tokens[parent], position, size)
            for column in range(new_size):
                if new_size == old_size:
                    origin = tokens[parent, position + column] >> ORIGIN_SHIFT
                tokens[row, position + column] = program.outputs[offset + column] | origin << ORIGIN_SHIFT
            for column in range(position + old_size, length):
                tokens[row, column - old_size + new_size] = tokens[parent, column]
            beam.lengths[row], beam.probs[row] = length - old_size + new_size, prob
            beam.nodes[row] = append_node(beam, beam.nodes[parent], outcome, position)
            update_signature(beam, row, state.limits.hash_mask)
        beam.probs[parent] = 0.0
    return end
