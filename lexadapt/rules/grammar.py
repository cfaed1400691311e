"""The recursive-descent parser for one rule.

rule     = focus "->" outcome {"|" outcome} ["optional"] ["/" context] ["from" context] ["spelled" context]
outcome  = ("∅" | {symbol | set}) [probability]
context  = {item} ("_" | "<" item ">") {item}
item     = atom | "(" atom ")" | atom "*"
atom     = symbol | "#" | class | "{" ["not"] {symbol | "#" | class} "}"
"""

from collections.abc import Mapping, Sequence, Sized
from difflib import get_close_matches
from itertools import pairwise

from lexadapt.base.errors import LexadaptError
from lexadapt.lexicon.phones.features import FEATURE_NAMES
from lexadapt.rules.ruleset import WORD_BOUNDARY, ContextTier, Outcome, PatternItem, Rewrite, Rule, RuleContext
from lexadapt.rules.tokens import NUMBER_LIKE, RuleToken
from lexadapt.text.words import normalize_spelling

MAX_ITEMS = 30
MAX_OUTCOMES = 50
_TIERS: dict[str, ContextTier] = {"/": "phones", "from": "from", "spelled": "spelled"}
_COMMENT_HINT = 'A comment after a rule starts with `;`, and the phone # is written "#".'
_ATOM_KINDS = ("bare", "quoted", "#", "class", "{")
_BOUNDARY_ITEM = PatternItem((WORD_BOUNDARY,))
type _Replacement = list[tuple[str, ...]]
"""For each output position, one phone or the members of a paired set."""


class LineParser:
    """Consumes the tokens of one line from left to right."""

    def __init__(self, tokens: Sequence[RuleToken], classes: Mapping[str, tuple[str, ...]]) -> None:
        self._stack = [RuleToken("end", ""), *reversed(tokens)]
        self._classes = classes

    def parse_rule(self, text: str, comment: str, line: int) -> Rule:
        focus = () if self._accept_token("∅") else self._parse_items()
        if any(item.repeat or item.matches_boundary for item in focus):
            raise LexadaptError("#, ( ) and * are not allowed before the arrow", "Move them to the context.")
        self._expect_token("->", "an arrow")
        outcomes = [self._parse_outcome()]
        while self._accept_token("|"):
            outcomes.append(self._parse_outcome())
        is_optional = self._accept_token("optional")
        contexts = []
        while self._next_kind in _TIERS:
            contexts.append(self._parse_context(_TIERS[self._stack.pop().kind]))
        is_optional = self._accept_token("optional") or is_optional
        self._expect_token("end", "the end of the rule")
        if len({context.tier for context in contexts}) < len(contexts):
            raise LexadaptError("the rule has two contexts on the same tier", "Write one rule per context.")
        probs = _fill_probabilities([prob for _, prob in outcomes], is_optional)
        rewrites = self._build_rewrites(focus, [replacement for replacement, _ in outcomes], probs)
        return Rule(rewrites, tuple(contexts), text, comment, line)

    def parse_class_members(self) -> tuple[str, ...]:
        """Parse symbols, with or without braces, and previously defined classes."""
        members = [symbol for item in self._parse_items() for symbol in self._list_members(item)]
        self._expect_token("end", "a phone")
        if not members or WORD_BOUNDARY in members:
            raise LexadaptError("a class must list phones and must not contain #", "Write it as `class V = a e i`.")
        return tuple(dict.fromkeys(members))

    @property
    def _next_kind(self) -> str:
        return self._stack[-1].kind

    def _accept_token(self, kind: str) -> bool:
        if is_match := self._next_kind == kind:
            self._stack.pop()
        return is_match

    def _expect_token(self, kind: str, expected: str) -> None:
        if not self._accept_token(kind):
            raise self._make_syntax_error(expected)

    def _make_syntax_error(self, expected: str) -> LexadaptError:
        kind, text = self._stack[-1]
        hint = "An example of a rule is `t -> ɾ 80% / [vowel] _ [vowel]`."
        if kind == "end":
            return LexadaptError(f"expected {expected}, found the end of the line", hint)
        if kind in ("#", ","):
            hint = _COMMENT_HINT if kind == "#" else "Put | between competing outcomes, and braces around a set."
        elif kind not in ("bare", "quoted", "class", "number"):
            hint += f' If {text} is a phone or part of one, put the phone in quotes: "{text}".'
        return LexadaptError(f"expected {expected}, found {text!r}", hint)

    def _parse_items(self) -> tuple[PatternItem, ...]:
        items = []
        while self._next_kind in (*_ATOM_KINDS, "("):
            if self._accept_token("("):
                item = self._parse_atom()._replace(repeat="?")
                self._expect_token(")", "`)` after one phone, set or class")
            else:
                item = self._parse_atom()
            items.append(item._replace(repeat="*") if self._accept_token("*") else item)
        if self._next_kind != "end":  # A class definition ends the line, and has no length limit.
            _validate_length(items, "symbols")
        return tuple(items)

    def _parse_atom(self) -> PatternItem:
        if self._next_kind not in _ATOM_KINDS:
            raise self._make_syntax_error("a phone or a class")
        kind, text = self._stack.pop()
        if kind == "class":
            return PatternItem(classes=(self._parse_class_names(text),))
        if kind != "{":
            return _BOUNDARY_ITEM if kind == "#" else PatternItem((text,))
        members: list[PatternItem] = []
        negated = self._accept_token("not")
        while not members or not self._accept_token("}"):
            if self._next_kind in ("end", "{"):
                raise self._make_syntax_error("`}`")
            members.append(_BOUNDARY_ITEM if self._accept_token("∅") else self._parse_atom())
        symbols = sum((member.symbols for member in members), ())
        return PatternItem(symbols, sum((member.classes for member in members), ()), negated=negated)

    def _parse_class_names(self, text: str) -> tuple[str, ...]:
        names = tuple(name.lstrip("+").replace("−", "-") for name in text.replace(",", " ").split())
        valid_names = [*self._classes, "any", *sorted(FEATURE_NAMES)]
        for name in names or ("",):
            if name.removeprefix("-") not in valid_names:
                similar = get_close_matches(name, valid_names, 1)
                hint = f"Define it above, as `class {name} = ...`; a set of phones is written in braces."
                raise LexadaptError(f"unknown class [{name}]", f"Did you mean [{similar[0]}]?" if similar else hint)
        return names

    def _list_members(self, item: PatternItem) -> tuple[str, ...]:
        """Return the members of `item` in source order. Negated sets and built-in classes have no such order."""
        if item.negated:
            raise LexadaptError("a set with `not` cannot be used here", "List the phones.")
        for names in item.classes:
            if len(names) > 1 or names[0] not in self._classes:
                message = f"[{' '.join(names)}] does not list its phones, and cannot be used here"
                raise LexadaptError(message, "List them, as in `{b d} -> {p t}`.")
        return sum((self._classes[names[0]] for names in item.classes), item.symbols)

    def _parse_outcome(self) -> tuple[_Replacement, float | None]:
        replacement: _Replacement = []
        is_deletion = self._accept_token("∅")
        while not is_deletion and self._next_kind in _ATOM_KINDS and self._next_kind != "#":
            kind, text = self._stack[-1]
            replacement.append(self._list_members(self._parse_atom()))
            if kind == "bare" and NUMBER_LIKE.fullmatch(text) and (text != "1" or len(replacement) > 1):
                raise LexadaptError(
                    f"{text!r} is not a valid probability, and is ambiguous as a phone",
                    f'Write a probability as 80% or 0.8, deletion as ∅ or `nothing`, and the phone as "{text}".',
                )
        if not is_deletion and not replacement:
            raise self._make_syntax_error("the replacement phones or ∅")
        if any(WORD_BOUNDARY in phones for phones in replacement) or len(replacement) > MAX_ITEMS:
            raise LexadaptError(f"an outcome has # or over {MAX_ITEMS} phones", "Give only the replacement phones.")
        return replacement, _parse_probability(self._stack.pop().text) if self._next_kind == "number" else None

    def _parse_context(self, tier: ContextTier) -> RuleContext:
        before, focus = self._parse_items(), None
        if tier != "phones" and self._accept_token("<"):
            focus = _BOUNDARY_ITEM if self._accept_token("∅") else self._parse_atom()
            self._expect_token(">", "`>`")
        else:
            self._expect_token("_", "`_` with spaces around it")
        after = self._parse_items()
        _validate_length(after, "symbols")
        if (_BOUNDARY_ITEM, _BOUNDARY_ITEM) in pairwise(after):
            raise LexadaptError("the context has two consecutive #", _COMMENT_HINT)
        if tier == "spelled":
            return RuleContext(tier, _split_letters(before), focus and _normalize_letters(focus), _split_letters(after))
        return RuleContext(tier, before, focus, after)

    def _build_rewrites(
        self, focus: tuple[PatternItem, ...], replacements: list[_Replacement], probs: list[float]
    ) -> tuple[Rewrite, ...]:
        """Return one rewrite, or one per pair if the rule has paired sets."""

        def build_outcomes(index: int) -> tuple[Outcome, ...]:
            phones = [tuple(choices[index % len(choices)] for choices in replacement) for replacement in replacements]
            return tuple(map(Outcome, phones, probs, strict=True))

        set_sizes = {len(choices) for replacement in replacements for choices in replacement} - {1}
        if not set_sizes:
            return (Rewrite(focus, build_outcomes(0)),)
        positions = [position for position, item in enumerate(focus) if item.classes or len(item.symbols) > 1]
        members = self._list_members(focus[positions[0]]) if len(positions) == 1 else ()
        if set_sizes != {len(members)}:
            hint = "Write `{b d} -> {p t}` for pairs, or `b -> p | t` for competing outcomes."
            raise LexadaptError("a set after the arrow needs one set of the same size before it", hint)
        return tuple(
            Rewrite((*focus[: positions[0]], PatternItem((member,)), *focus[positions[0] + 1 :]), build_outcomes(index))
            for index, member in enumerate(members)
        )


def _validate_length(items: Sized, unit: str) -> None:
    if len(items) > MAX_ITEMS:
        raise LexadaptError(f"the pattern has {len(items)} {unit}; the limit is {MAX_ITEMS}", "Shorten it.")


def _parse_probability(text: str) -> float:
    prob = float(text.rstrip("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not 0 < prob <= 1:
        raise LexadaptError(f"the probability is {text!r}", "Give one above 0% and at most 100%, or remove it.")
    return prob


def _fill_probabilities(probs: Sequence[float | None], is_optional: bool) -> list[float]:
    """Split the remaining mass among the outcomes without a probability and, if `is_optional`, the identity."""
    if len(probs) > MAX_OUTCOMES:
        raise LexadaptError(f"the rule has {len(probs)} outcomes; the limit is {MAX_OUTCOMES}", "Remove some.")
    total, unspecified_count = sum(prob for prob in probs if prob), probs.count(None) + is_optional
    if total > 1 + 1e-9 or (total > 1 - 1e-9 and unspecified_count):
        detail = ", which leaves 0 for the other outcomes" if total <= 1 + 1e-9 else ""
        raise LexadaptError(f"the probabilities sum to {100 * total:g}%{detail}", "Lower them.")
    return [prob or (1 - total) / unspecified_count for prob in probs]


def _normalize_letters(item: PatternItem) -> PatternItem:
    return item._replace(symbols=tuple(map(normalize_spelling, item.symbols)))


def _split_letters(items: Sequence[PatternItem]) -> tuple[PatternItem, ...]:
    """Split multi-letter symbols, so that `_ ing #` means `_ i n g #`."""
    letters: list[PatternItem] = []
    for item in map(_normalize_letters, items):
        if all(len(symbol) <= 1 for symbol in item.symbols):
            letters.append(item)
        elif item == PatternItem(item.symbols[:1]):
            letters += [PatternItem((letter,)) for letter in item.symbols[0]]
        else:
            raise LexadaptError("{ }, ( ) and * take single letters", "Write one rule per spelling.")
    _validate_length(letters, "letters")
    return tuple(letters)
