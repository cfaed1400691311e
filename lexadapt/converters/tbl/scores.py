"""Exact scores of all candidate rules, updated incrementally as the words are rewritten.

A rule's score is the weight of the tokens that it would correct, minus the weight of the correct tokens in its
context. The second term is stored once per context. A phone's tokens are counted only when a rule for that phone
could reach the cutoff, which is the minimum score of the rules in the trainer's heap.
"""

from typing import NamedTuple

from lexadapt.base.arrays import Array
from lexadapt.base.jit import compile_helper, compile_kernel
from lexadapt.converters.tbl.contexts import FeatureTables
from lexadapt.converters.tbl.tokens import NEXT, NO_CHUNK, NO_KEY, TokenList, fill_keys, get_target_chunk, rewrite_token

KEY, CHUNK, SCORE, NEXT_RULE = range(4)
CONTEXT_COUNT, RULE_COUNT, PENDING_COUNT, CUTOFF = range(4)
_RULE_MASK = 0xFFFFFFFF

type LearnerState = tuple[TokenList, FeatureTables, ScoreTables, WordBuffers]


class ScoreTables(NamedTuple):
    """Rule 0 is unused, so that 0 can terminate a linked list."""

    contexts: Array  # An open-addressing hash table. Rows of (key + 1, weight of correct tokens << 32 | first rule).
    rules: Array  # Rows of (key, chunk, score, next rule with the same key).
    pending: Array  # The rules whose score has increased to the cutoff or above. `is_pending` is its membership mask.
    is_pending: Array
    scalars: Array  # The numbers of contexts, rules and pending rules, and the cutoff.
    is_counted: Array  # For each phone, whether its tokens are in the tables.
    upper_bounds: Array  # For each uncounted phone, an upper bound on the scores of its rules.


class WordBuffers(NamedTuple):
    """Scratch space for one token's values and keys, and for one word's tokens and keys before a rewrite."""

    values: Array
    keys: Array
    old_tokens: Array
    old_keys: Array


@compile_helper
def _find_row(contexts: Array, key: int) -> int:
    mask = len(contexts) - 1
    row = (key ^ key >> 31) * 0x2545F4914F6CDD1D >> 32 & mask
    while contexts[row, 0] != 0 and contexts[row, 0] != key + 1:
        row = (row + 1) & mask
    return row


@compile_kernel
def rehash_contexts(old_table: Array, new_table: Array) -> None:
    for row in range(len(old_table)):
        if old_table[row, 0]:
            new_row = _find_row(new_table, old_table[row, 0] - 1)
            new_table[new_row, 0], new_table[new_row, 1] = old_table[row, 0], old_table[row, 1]


@compile_helper
def _update_scores(scores: ScoreTables, keys: Array, skipped_keys: Array, phone: int, target: int, weight: int) -> None:
    """Add a token's `weight` under each of its `keys` that differs from the same slot of `skipped_keys`."""
    contexts, rules, scalars = scores.contexts, scores.rules, scores.scalars
    if target == NO_CHUNK:
        return
    for slot in range(len(keys)):
        key = keys[slot]
        if key == NO_KEY or (len(skipped_keys) and key == skipped_keys[slot]):
            continue
        row = _find_row(contexts, key)
        if contexts[row, 0] == 0:
            contexts[row, 0] = key + 1
            scalars[CONTEXT_COUNT] += 1
        rule, delta = contexts[row, 1] & _RULE_MASK, weight
        if target == phone:
            contexts[row, 1] += weight << 32
            delta = -weight
        else:
            while rule and rules[rule, CHUNK] != target:
                rule = rules[rule, NEXT_RULE]
            if rule == 0:
                rule = scalars[RULE_COUNT]
                scalars[RULE_COUNT] += 1
                rules[rule, KEY], rules[rule, CHUNK] = key, target
                rules[rule, SCORE], rules[rule, NEXT_RULE] = -(contexts[row, 1] >> 32), contexts[row, 1] & _RULE_MASK
                contexts[row, 1] += rule - rules[rule, NEXT_RULE]
        while rule:
            rules[rule, SCORE] += delta
            if delta > 0 and rules[rule, SCORE] >= scalars[CUTOFF] and not scores.is_pending[rule]:
                scores.is_pending[rule] = True
                scores.pending[scalars[PENDING_COUNT]] = rule
                scalars[PENDING_COUNT] += 1
            rule = rules[rule, NEXT_RULE] if target == phone else 0


@compile_helper
def _add_token(state: LearnerState, token: int, skipped_keys: Array, weight: int) -> None:
    tokens, tables, scores, buffers = state
    phone, target = tokens.phones[token], get_target_chunk(tokens, token)
    if scores.is_counted[phone]:
        fill_keys(tokens, tables, token, buffers.values, buffers.keys)
        _update_scores(scores, buffers.keys, skipped_keys, phone, target, weight)
    elif target != phone:
        scores.upper_bounds[phone] += weight


@compile_helper
def _has_capacity(scores: ScoreTables, key_count: int) -> bool:
    is_overloaded: bool = 3 * (scores.scalars[CONTEXT_COUNT] + key_count) > 2 * len(scores.contexts)
    return not is_overloaded and scores.scalars[RULE_COUNT] + key_count <= len(scores.rules)


@compile_kernel
def count_tokens(state: LearnerState, token_ids: Array, weights: Array) -> int:
    """Add uncounted tokens to the tables until those are full. Return the number of tokens added."""
    _, _, scores, buffers = state
    for index in range(len(token_ids)):
        if not _has_capacity(scores, len(buffers.keys)):
            return index
        _add_token(state, token_ids[index], buffers.keys[:0], weights[index])
    return len(token_ids)


@compile_kernel
def rewrite_words(state: LearnerState, boundaries: Array, weights: Array, result_tokens: Array, chunk: int) -> int:
    """Rewrite marked tokens as `chunk` until the tables are full. Return the number of words completed.

    Args:
        boundaries: The left boundary token of each word.
        result_tokens: -1 marks the tokens to rewrite, and is replaced with the result of `rewrite_token`.
    """
    tokens, tables, scores, buffers = state
    phones, links, old_tokens, keys = tokens.phones, tokens.links, buffers.old_tokens, buffers.keys
    for word in range(len(boundaries)):
        size, token, weight = 0, links[boundaries[word], NEXT], weights[word]
        while phones[token]:
            if size == len(old_tokens):
                return word
            old_tokens[size, 0], old_tokens[size, 1] = token, phones[token]
            old_tokens[size, 2] = get_target_chunk(tokens, token)
            if weight and scores.is_counted[phones[token]]:
                fill_keys(tokens, tables, token, buffers.values, buffers.old_keys[size])
            size, token = size + 1, links[token, NEXT]
        if not _has_capacity(scores, 3 * size * len(keys)):
            return word
        first_new_token = tokens.size[0]
        for index in range(size - 1, -1, -1):
            if result_tokens[old_tokens[index, 0]] < 0:
                result_tokens[old_tokens[index, 0]] = rewrite_token(tokens, old_tokens[index, 0], chunk)
        if weight == 0:
            continue
        for index in range(size):
            token, phone, target = old_tokens[index, 0], old_tokens[index, 1], old_tokens[index, 2]
            # For an unchanged token, only the keys that differ need an update.
            compared_count = len(keys) if phones[token] == phone and get_target_chunk(tokens, token) == target else 0
            if phones[token] > 0 and (scores.is_counted[phone] or not compared_count):
                _add_token(state, token, buffers.old_keys[index, :compared_count], weight)
            if scores.is_counted[phone]:
                _update_scores(scores, buffers.old_keys[index], keys[:compared_count], phone, target, -weight)
        for token in range(first_new_token, tokens.size[0]):
            _add_token(state, token, keys[:0], weight)
    return len(boundaries)
