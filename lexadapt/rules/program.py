"""Compilation of a rule set, for the symbols of one lexicon, into the arrays that the search executes."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, assign_ids
from lexadapt.base.text import normalize_nfc
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.alphabets import add_stress, detect_alphabet, split_stress
from lexadapt.lexicon.phones.features import PhoneFeatures, compute_phone_features
from lexadapt.rules.forms import EncodedForms
from lexadapt.rules.ruleset import WORD_BOUNDARY, Outcome, PatternItem, Rewrite, Rule, RuleContext, RuleSet

CURRENT, ORIGINAL, LETTERS, CHUNKS = range(4)
ONCE, OPTIONAL, REPEATED = range(3)
PASS, FIRST_ITEM, END_ITEM, FIRST_TEST, END_TEST, FIRST_OUTCOME, END_OUTCOME = range(7)
UNCHANGED = -1
_TIERS = {"phones": CURRENT, "from": ORIGINAL, "spelled": LETTERS}
_QUANTIFIERS = {"": ONCE, "?": OPTIONAL, "*": REPEATED}


class SymbolMatcher:
    """Matches pattern items against a list of symbols, of which the first is the word boundary."""

    def __init__(self, symbols: Sequence[str], rules: RuleSet) -> None:
        self.symbols, self._rules = list(symbols), rules
        self._ids_by_item: dict[PatternItem, frozenset[int]] = {}
        self._ids_by_name: dict[str, set[int]] = {}
        for index, symbol in enumerate(symbols):
            for name in self._get_names(symbol):
                self._ids_by_name.setdefault(name, set()).add(index)

    def match_item(self, item: PatternItem) -> frozenset[int]:
        if item not in self._ids_by_item:
            class_ids = [set.intersection(*map(self._match_class, names)) for names in item.classes]
            ids = frozenset(self._match_names(item.symbols).union(*class_ids))
            self._ids_by_item[item] = frozenset(range(len(self.symbols))) - ids if item.negated else ids
        return self._ids_by_item[item]

    def _get_names(self, symbol: str) -> set[str]:
        return {symbol}

    def _get_features(self, symbol: str) -> PhoneFeatures:
        """Treat the base letter as an IPA symbol, which classifies Latin vowels correctly."""
        base_letter = unicodedata.normalize("NFD", symbol)[0]
        return compute_phone_features([base_letter], "ipa")[base_letter]

    def _match_names(self, names: Sequence[str]) -> set[int]:
        return {index for name in names for index in self._ids_by_name.get(name, ())}

    def _match_class(self, name: str) -> set[int]:
        all_ids = set(range(1, len(self.symbols)))
        if name.startswith("-"):
            return all_ids - self._match_class(name[1:])
        if name in self._rules.classes:
            return self._match_names(self._rules.classes[name])
        return {index for index in all_ids if name == "any" or name in self._get_features(self.symbols[index])}


class PhoneMatcher(SymbolMatcher):
    """Matches a lexicon's phones, which keep their IDs, followed by the phones that occur only in rule outputs."""

    def __init__(self, symbols: Sequence[str], rules: RuleSet) -> None:
        self._alphabet = rules.alphabet or detect_alphabet(symbols[1:])
        stresses = {split_stress(symbol, self._alphabet)[1] for symbol in symbols if self._is_vowel(symbol)}
        self._stresses = sorted(stresses) if rules.ignore_stress and any(stresses) else []
        self._unstressed = "0" if "0" in self._stresses else ""
        outputs = {self._add_stress(phone, stress) for phone in rules.output_phones for stress in ["", *self._stresses]}
        inventory = set(map(normalize_nfc, symbols))
        new_phones = sorted(phone for phone in outputs if normalize_nfc(phone) not in inventory)
        super().__init__([*symbols, *new_phones], rules)
        self._ids = {normalize_nfc(symbol): index for symbol, index in reversed(assign_ids(self.symbols).items())}

    def get_id(self, phone: str) -> int:
        return self._ids[normalize_nfc(phone)]

    def resolve_rewrite(self, rewrite: Rewrite) -> list[tuple[list[frozenset[int]], tuple[Outcome, ...]]]:
        """Return the focus of `rewrite` as sets of phone IDs, with its outcomes.

        With `stress ignored`, an output vowel inherits the stress of the vowel that it replaces, so
        there is one result per stress mark. Any other output vowel is unstressed.
        """
        focus = [self.match_item(item) for item in rewrite.focus]
        if not self._stresses:
            return [(focus, rewrite.outcomes)]
        vowels = [position for position, ids in enumerate(focus) if any(self._is_vowel(self.symbols[i]) for i in ids)]
        if not vowels:
            return [(focus, self._assign_stress(rewrite.outcomes, self._unstressed))]
        cases = []
        for stress in dict.fromkeys([*self._stresses, ""]):
            ids = {i for i in focus[vowels[0]] if split_stress(self.symbols[i], self._alphabet)[1] == stress}
            narrowed_focus = [*focus[: vowels[0]], frozenset(ids), *focus[vowels[0] + 1 :]]
            cases.append((narrowed_focus, self._assign_stress(rewrite.outcomes, stress or self._unstressed)))
        return cases

    def _assign_stress(self, outcomes: Sequence[Outcome], stress: str) -> tuple[Outcome, ...]:
        stressed_outcomes = []
        for phones, prob in outcomes:
            first_vowel = next((index for index, phone in enumerate(phones) if self._is_vowel(phone)), 0)
            stresses = [stress if index == first_vowel else self._unstressed for index in range(len(phones))]
            stressed_outcomes.append(Outcome(tuple(map(self._add_stress, phones, stresses, strict=True)), prob))
        return tuple(stressed_outcomes)

    def _add_stress(self, phone: str, stress: str) -> str:
        if not stress or not self._is_vowel(phone) or split_stress(phone, self._alphabet)[1]:
            return phone
        return add_stress(phone, stress, self._alphabet)

    def _is_vowel(self, phone: str) -> bool:
        return phone != WORD_BOUNDARY and "vowel" in self._get_features(phone)

    def _get_names(self, symbol: str) -> set[str]:
        stripped = split_stress(symbol, self._alphabet)[0] if self._rules.ignore_stress else symbol
        return {normalize_nfc(symbol), normalize_nfc(stripped or symbol)}

    def _get_features(self, symbol: str) -> PhoneFeatures:
        return compute_phone_features([symbol], self._alphabet)[symbol]


class RuleProgram(NamedTuple):
    """Compiled rules. A case is one rewrite of one rule. All row ranges are half-open."""

    # Columns `PASS` to `END_OUTCOME`: the pass, and ranges in `items` (the focus), `tests` and `outcomes`.
    cases: Array
    required_bits: Array  # For each case and tier, a bit set of the symbol IDs (modulo 64) that a word must contain.
    tests: Array  # Rows of tier, direction (0 for the focus itself) and a range in `items`, nearest item first.
    items: Array  # Rows of a row index in `members` and a quantifier.
    members: Array
    outcomes: Array  # Rows of an offset in `outputs` and a length, or `UNCHANGED`.
    probs: Array
    outputs: Array


class RuleChoice(NamedTuple):
    """The meaning of one row of `RuleProgram.outcomes`. `phones` is None if the rule is not applied."""

    rule: Rule
    rule_pass: int
    focus_length: int
    phones: Phones | None
    prob: float


class CompiledRules:
    """A program, and the tables that decode its results."""

    def __init__(self, rules: RuleSet, forms: EncodedForms) -> None:
        self._phone_matcher = matcher = PhoneMatcher(forms.phones.symbols, rules)
        self.phones = matcher.symbols
        self.choices: list[RuleChoice] = []
        self.case_rules: list[Rule] = []
        self._matchers = [matcher, matcher, *(SymbolMatcher(s, rules) for s in (forms.letters.symbols, forms.chunks))]
        self._cases: list[tuple[int, ...]] = []
        self._required_bits: list[list[int]] = []
        self._tests: list[tuple[int, int, int, int]] = []
        self._items: list[tuple[int, int]] = []
        self._set_rows: dict[frozenset[int], int] = {}
        self._outcomes: list[tuple[int, int]] = []
        self._outputs: list[int] = []
        for rule_pass, pass_rules in enumerate(rules.iter_passes()):
            for rule in pass_rules:
                for rewrite in rule.rewrites:
                    for focus, outcomes in matcher.resolve_rewrite(rewrite):
                        self._add_case(rule_pass, rule, focus, outcomes, rewrite.unchanged_prob)
        self.program = self._build_program()

    def _add_case(
        self, rule_pass: int, rule: Rule, focus: list[frozenset[int]], outcomes: Sequence[Outcome], skip_prob: float
    ) -> None:
        if not all(focus):
            return
        self._required_bits.append([0, 0, 0, 0])
        item_range = self._add_items(CURRENT, [(ids, ONCE) for ids in focus])
        first_test, first_outcome = len(self._tests), len(self._outcomes)
        for context in rule.contexts:
            self._add_tests(context)
        if skip_prob:
            self._outcomes.append((0, UNCHANGED))
            self.choices.append(RuleChoice(rule, rule_pass, len(focus), None, skip_prob))
        for phones, prob in outcomes:
            ids = [self._phone_matcher.get_id(phone) for phone in phones]
            self._outcomes.append((len(self._outputs), len(ids)))
            self._outputs += ids
            self.choices.append(RuleChoice(rule, rule_pass, len(focus), tuple(self.phones[i] for i in ids), prob))
        self._cases.append((rule_pass, *item_range, first_test, len(self._tests), first_outcome, len(self._outcomes)))
        self.case_rules.append(rule)

    def _add_tests(self, context: RuleContext) -> None:
        tier = _TIERS[context.tier]
        sides: list[tuple[int, int, Sequence[PatternItem]]] = [
            (CHUNKS if tier == LETTERS else tier, 0, [context.focus] if context.focus else []),
            (tier, 1, context.after),
            (tier, -1, context.before[::-1]),
        ]
        for side_tier, direction, items in sides:
            if resolved := [(self._matchers[side_tier].match_item(item), _QUANTIFIERS[item.repeat]) for item in items]:
                self._tests.append((side_tier, direction, *self._add_items(side_tier, resolved)))

    def _add_items(self, tier: int, items: list[tuple[frozenset[int], int]]) -> tuple[int, int]:
        for ids, quantifier in items:
            self._items.append((self._set_rows.setdefault(ids, len(self._set_rows)), quantifier))
            if quantifier == ONCE and len(ids) == 1:
                self._required_bits[-1][tier] |= 1 << (min(ids) & 63)
        return len(self._items) - len(items), len(self._items)

    def _build_program(self) -> RuleProgram:
        members = np.zeros((len(self._set_rows), max(len(matcher.symbols) for matcher in self._matchers)), np.bool_)
        for ids, row in self._set_rows.items():
            members[row, list(ids)] = True
        return RuleProgram(
            cases=np.array(self._cases, np.int32).reshape(-1, 7),
            required_bits=np.array(self._required_bits, np.uint64).reshape(-1, 4).view(np.int64),
            tests=np.array(self._tests, np.int32).reshape(-1, 4),
            items=np.array(self._items, np.int32).reshape(-1, 2),
            members=members,
            outcomes=np.array(self._outcomes, np.int32).reshape(-1, 2),
            probs=np.array([choice.prob for choice in self.choices], np.float64),
            outputs=np.array(self._outputs, np.int32),
        )
