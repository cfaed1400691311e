"""The current state of the training words, as one doubly linked list of tokens.

Each token has a target chunk, which is a span of the target pronunciation. A token is correct if that chunk equals
its phone. A chunk of up to three phones is packed into one integer, with the first phone in the lowest bits.
"""

from typing import NamedTuple

from lexadapt.base.arrays import Array
from lexadapt.base.jit import compile_helper, compile_kernel
from lexadapt.converters.features import NO_VALUE
from lexadapt.converters.tbl.contexts import (
    MAX_OFFSET,
    PHONE_BITS,
    PHONE_MASK,
    PHONE_SHIFT,
    TEMPLATE_SHIFT,
    VALUE_BITS,
    VALUE_MASK,
    FeatureTables,
)

PREVIOUS, NEXT, SOURCE_POSITION, WORD, TARGET_START, TARGET_LENGTH = range(6)
MAX_OUTPUT_LENGTH = 3
DELETED = NO_CHUNK = NO_KEY = -1


class TokenList(NamedTuple):
    """`phones` is 0 at a word boundary. The first `size[0]` rows of `phones` and `links` are in use."""

    phones: Array
    links: Array
    size: Array
    target: Array


@compile_helper
def get_target_chunk(tokens: TokenList, token: int) -> int:
    start, length = tokens.links[token, TARGET_START], tokens.links[token, TARGET_LENGTH]
    if length > MAX_OUTPUT_LENGTH:
        return NO_CHUNK
    chunk = 0
    for index in range(length):
        chunk |= tokens.target[start + index] << PHONE_BITS * index
    return chunk


@compile_kernel
def fill_target_chunks(tokens: TokenList, token_ids: Array, chunks: Array) -> None:
    for index in range(len(token_ids)):
        chunks[index] = get_target_chunk(tokens, token_ids[index])


@compile_helper
def rewrite_token(tokens: TokenList, token: int, chunk: int) -> int:
    """Replace `token` with `chunk`. Return the result token, which a later rule must rewrite to correct an error."""
    phones, links = tokens.phones, tokens.links
    before, after = links[token, PREVIOUS], links[token, NEXT]
    start, remaining = links[token, TARGET_START], links[token, TARGET_LENGTH]
    if chunk == 0:
        if phones[before] == 0 and phones[after] == 0:
            return token  # The only phone of a word is never deleted.
        neighbor: int = before if phones[before] else after
        links[neighbor, TARGET_START] = min(start, links[neighbor, TARGET_START])
        links[neighbor, TARGET_LENGTH] += remaining
        phones[token], links[before, NEXT], links[after, PREVIOUS] = DELETED, after, before
        return neighbor if remaining else token
    result_token = token
    while True:
        phone, chunk = chunk & PHONE_MASK, chunk >> PHONE_BITS
        # Each new phone gets one target phone, or none if its successor matches that phone. The last gets the rest.
        length = min(remaining, 1) if chunk else remaining
        if chunk and length and tokens.target[start] != phone and tokens.target[start] == chunk & PHONE_MASK:
            length = 0
        phones[token], links[token, TARGET_START], links[token, TARGET_LENGTH] = phone, start, length
        if length != 1 or tokens.target[start] != phone:
            result_token = token
        if chunk == 0:
            return result_token
        start, remaining = start + length, remaining - length
        new_token = tokens.size[0]
        tokens.size[0] += 1
        links[new_token, SOURCE_POSITION], links[new_token, WORD] = links[token, SOURCE_POSITION], links[token, WORD]
        links[new_token, PREVIOUS], links[new_token, NEXT] = token, after
        links[token, NEXT] = links[after, PREVIOUS] = new_token
        token = new_token


@compile_kernel
def rewrite_tokens(tokens: TokenList, token_ids: Array, chunks: Array, result_tokens: Array) -> None:
    """Rewrite `token_ids`, which are in left-to-right order, from right to left."""
    for index in range(len(token_ids) - 1, -1, -1):
        result_tokens[index] = rewrite_token(tokens, token_ids[index], chunks[index])


@compile_helper
def _get_phone(tokens: TokenList, token: int, offset: int) -> int:
    for _ in range(abs(offset)):
        if tokens.phones[token] == 0:
            return NO_VALUE
        token = tokens.links[token, NEXT if offset > 0 else PREVIOUS]
    phone: int = tokens.phones[token]
    return phone


@compile_helper
def fill_keys(tokens: TokenList, tables: FeatureTables, token: int, values: Array, keys: Array) -> None:
    """Write the context key of `token` for each slot to `keys`, or `NO_KEY`. `values` is a scratch buffer."""
    static_count, position = tables.static.shape[1], tokens.links[token, SOURCE_POSITION]
    window, dynamic, slots = values[-2 * MAX_OFFSET - 1 :], tables.dynamic, tables.slots
    for offset in range(-MAX_OFFSET, MAX_OFFSET + 1):
        window[offset + MAX_OFFSET] = _get_phone(tokens, token, offset)
    for feature in range(static_count):
        values[feature] = tables.static[position, feature]
    for feature in range(len(dynamic)):
        values[static_count + feature] = tables.groups[dynamic[feature, 1], window[dynamic[feature, 0] + MAX_OFFSET]]
    for slot in range(len(slots)):
        first, second, third = values[slots[slot, 1]], values[slots[slot, 2]], values[slots[slot, 3]]
        key = slots[slot, 0] << TEMPLATE_SHIFT | window[MAX_OFFSET] << PHONE_SHIFT
        key |= first << 2 * VALUE_BITS | second << VALUE_BITS | third
        for earlier_slot in range(slots[slot, 4], slot):
            if keys[earlier_slot] == key:
                key = NO_KEY
        keys[slot] = max(key, NO_KEY)


@compile_kernel
def filter_matches(tokens: TokenList, tables: FeatureTables, slots: Array, key: int, candidates: Array) -> int:
    """Move the tokens that match the context `key` to the front of `candidates`, and return their count."""
    static_count, match_count = tables.static.shape[1], 0
    for token in candidates:
        if tokens.phones[token] != key >> PHONE_SHIFT & PHONE_MASK:
            continue
        for slot in range(len(slots)):
            is_match = True
            for index in range(3):
                feature = slots[slot, 1 + index]
                if feature < static_count:
                    value = tables.static[tokens.links[token, SOURCE_POSITION], feature]
                else:
                    offset, group = tables.dynamic[feature - static_count, 0], tables.dynamic[feature - static_count, 1]
                    value = tables.groups[group, _get_phone(tokens, token, offset)]
                if value != key >> VALUE_BITS * (2 - index) & VALUE_MASK:
                    is_match = False
                    break
            if is_match:
                candidates[match_count] = token
                match_count += 1
                break
    return match_count
