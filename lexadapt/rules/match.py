"""Pattern matching of rules against a form.

A form is an array of tokens between two word boundaries. The low bits of a token are its phone ID. The high bits
are its origin: the offset, from the base form's first boundary, of the phone that it derives from.
"""

from typing import NamedTuple, Self

from lexadapt.base.arrays import Array
from lexadapt.base.jit import compile_helper
from lexadapt.rules import program as layout
from lexadapt.rules.forms import EncodedForms
from lexadapt.rules.program import CHUNKS, CURRENT, END_ITEM, FIRST_ITEM, LETTERS, RuleProgram

ORIGIN_SHIFT = 16
PHONE_MASK = (1 << ORIGIN_SHIFT) - 1


class TierArrays(NamedTuple):
    """The arrays of `EncodedForms`, in a tuple that numba accepts."""

    phones: Array
    letters: Array
    chunks: Array
    letter_before: Array
    letter_after: Array

    @classmethod
    def from_forms(cls, forms: EncodedForms) -> Self:
        return cls(forms.phones.ids, forms.letters.ids, forms.chunk_ids, forms.letter_before, forms.letter_after)


@compile_helper
def find_matches(
    program: RuleProgram, active_cases: Array, tiers: TierArrays, span: tuple[int, int], form: Array, matches: Array
) -> int:
    """Fill `matches` with `position << 32 | case` for the first matching case at each position; return the count.

    `span` has the positions in `tiers.phones` of the base form's first and last boundary.
    """
    cases, items, members = program.cases, program.items, program.members
    count, position = 0, 1
    while position < len(form):
        has_insertion, step = False, 0
        for case in active_cases:
            start, size = cases[case, FIRST_ITEM], cases[case, END_ITEM] - cases[case, FIRST_ITEM]
            if (step if size else has_insertion) or position + size >= len(form):
                continue
            length = 0
            while length < size and members[items[start + length, 0], form[position + length] & PHONE_MASK]:
                length += 1
            if length < size or not _is_in_context(program, case, tiers, span, form, position, size):
                continue
            # An insertion precedes a replacement at the same position, regardless of rule order.
            slot = count - 1 if step else count
            matches[count] = matches[slot]
            matches[slot] = position << 32 | case
            count += 1
            has_insertion = has_insertion or size == 0
            step = step or size
        position += max(step, 1)
    return count


@compile_helper
def get_origin(form: Array, position: int, size: int) -> int:
    """Return the origin of a focus of `size` tokens. An insertion has the origin of the preceding phone, if any."""
    if size == 0 and form[position - 1] & PHONE_MASK:
        position -= 1
    origin: int = form[position] >> ORIGIN_SHIFT
    return origin


@compile_helper
def _is_in_context(
    program: RuleProgram, case: int, tiers: TierArrays, span: tuple[int, int], form: Array, position: int, size: int
) -> bool:
    first, last = span
    left = first + get_origin(form, position, size)
    right = first + (form[position + size - 1] >> ORIGIN_SHIFT) if size else left
    for test in range(program.cases[case, layout.FIRST_TEST], program.cases[case, layout.END_TEST]):
        tier, direction = program.tests[test, 0], program.tests[test, 1]
        forward = direction > 0
        if tier == CURRENT:
            symbols, start, stop = (form, position + size if forward else position - 1, len(form) if forward else -1)
        elif tier == LETTERS:
            symbols = tiers.letters
            start = tiers.letter_after[right] if forward else tiers.letter_before[left]
            stop = tiers.letter_after[last] if forward else tiers.letter_before[first] - 1
        else:
            symbols = tiers.chunks if tier == CHUNKS else tiers.phones
            start, stop = (right if forward else left) + direction, last + 1 if forward else first - 1
        mask = PHONE_MASK if tier == CURRENT else -1
        items = program.items[program.tests[test, 2] : program.tests[test, 3]]
        if not _match_items(items, program.members, symbols, mask, start, stop, direction):
            return False
    return True


@compile_helper
def _match_items(items: Array, members: Array, symbols: Array, mask: int, position: int, stop: int, step: int) -> bool:
    """Run `items` as an NFA on `symbols` from `position`. Bit k of `states` means that k items have matched."""
    states = 1
    while states:
        next_states = 0
        for k in range(len(items)):
            if states >> k & 1:
                if items[k, 1] != layout.ONCE:
                    states |= 2 << k
                if position != stop and members[items[k, 0], symbols[position] & mask]:
                    next_states |= 1 << k if items[k, 1] == layout.REPEATED else 2 << k
        if states >> len(items):
            return True
        states = next_states
        position += step
    return False
