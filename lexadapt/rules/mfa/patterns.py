"""Expansion of MFA's regular expressions over space-separated phones into sequences of phone sets."""

import re
from collections.abc import Collection, Sequence
from itertools import islice, product

from lexadapt.base.errors import LexadaptError
from lexadapt.rules.ruleset import WORD_BOUNDARY

type PhonePattern = list[tuple[str, ...]]
"""For each position, the phones that match there."""

MFA_RULE_KEYS = ("preceding_context", "segment", "following_context", "replacement")
_MAX_STRINGS, _MAX_OPERATORS = 5000, 10
_ATOM = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?:)?|.", re.DOTALL)


def expand_regex(regex: str, inventory: Collection[str] | None) -> list[PhonePattern]:
    """Return the patterns that `regex` denotes. Wildcards are matched against `inventory`."""
    _compile_regex(regex)
    positions: list[list[str]] = [[]]
    depth, spans_phones = 0, False
    atoms = _ATOM.findall(regex)
    for atom in atoms:
        depth += atom.startswith("(") - (atom == ")")
        spans_phones |= atom == (" " if depth else "|") and " " in atoms
        if atom == " " and not depth:
            positions.append([])
        else:
            positions[-1].append(atom)
    if not spans_phones:
        return [[_match_phones(position, inventory) for position in positions if position]]
    if (strings := _enumerate_strings(atoms[::-1])) is None:
        raise LexadaptError(f"{regex!r} has a wildcard in a group of several phones", "Split the rule.")
    return [[(phone,) for phone in string.split()] for string in strings]


def _compile_regex(regex: str) -> re.Pattern[str]:
    try:
        return re.compile(regex)
    except (re.PatternError, OverflowError, RecursionError, ValueError) as error:
        message = f"{regex!r} is not a regular expression ({error})"
        raise LexadaptError(message, "Put a backslash before symbols such as ? and \\ in a phone.") from None


def _match_phones(atoms: list[str], inventory: Collection[str] | None) -> tuple[str, ...]:
    if (strings := _enumerate_strings(atoms[::-1])) is not None:
        return tuple(dict.fromkeys(string for string in strings if string.strip()))
    regex, hint = "".join(atoms), "List the phones as (?:a|b)."
    if inventory is None:
        raise LexadaptError(f"{regex!r} has a wildcard", "Pass `lexicon`, which supplies the phones to match.")
    if re.search(r"\)[*+{]", regex):
        raise LexadaptError(f"{regex!r} repeats a group", hint)
    # Each group or quantifier multiplies the worst-case backtracking time.
    if sum(atom[0] in "(*+?{" for atom in atoms) > _MAX_OPERATORS:
        raise LexadaptError(f"{regex[:40]!r} has over {_MAX_OPERATORS} groups and quantifiers", hint)
    return tuple(filter(_compile_regex(regex).fullmatch, inventory))


def _enumerate_strings(atoms: list[str]) -> list[str] | None:
    """Pop `atoms` up to a closing parenthesis, and list the strings that they match, or None if there are too many."""
    strings: list[str] = []
    prefixes = [""]
    while atoms and (atom := atoms.pop()) != ")":
        if atom == "|":
            strings, prefixes = strings + prefixes, [""]
            continue
        suffixes = _enumerate_strings(atoms) if atom.startswith("(") else _enumerate_characters(atom)
        if suffixes is None or len(prefixes) * len(suffixes) > _MAX_STRINGS:
            return None
        if atoms[-1:] == ["?"]:
            atoms.pop()
            suffixes = [*suffixes, ""]
        prefixes = [prefix + suffix for prefix in prefixes for suffix in suffixes]
    return strings + prefixes


def _enumerate_characters(atom: str) -> list[str] | None:
    if atom.startswith("["):
        is_literal = not re.search(r"^\[\^|\\\w|[^\[\\]-[^\]]", atom)
        return re.findall(r"\\?(.)", atom[1:-1]) if is_literal else None
    return None if re.fullmatch(r"[.*+?{^$]|\\\w", atom) else [atom[-1]]


def is_nonterminating(left: PhonePattern, focus: PhonePattern, right: PhonePattern, replacement: Sequence[str]) -> bool:
    """Return whether MFA, which applies a rule to its own output, would lengthen a word indefinitely."""
    if len(replacement) <= len(focus):
        return False
    pattern = [*left, *focus, *right]
    # The replacement's phones are tried first, because they are the most likely to match again.
    candidates = [sorted(phones, key=lambda phone: phone not in replacement)[:3] for phones in pattern]
    for witness in islice(product(*candidates), 100):
        word = [WORD_BOUNDARY, *(phone for phone in witness if phone != WORD_BOUNDARY), WORD_BOUNDARY]
        for _ in range(len(word) + 20):
            starts = range(len(word) - len(pattern) + 1)
            start = next((s for s in starts if all(word[i] in phones for i, phones in enumerate(pattern, s))), None)
            if start is None:
                break
            word[start + len(left) : start + len(left) + len(focus)] = replacement
        else:
            return True
    return False
