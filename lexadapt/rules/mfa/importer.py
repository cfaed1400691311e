"""Translation of MFA's rule YAML into the rule language."""

from collections.abc import Collection
from itertools import product
from math import prod

import yaml

from lexadapt.base.errors import LexadaptError, StrPath, format_location
from lexadapt.base.text import normalize_nfc
from lexadapt.rules.mfa.patterns import MFA_RULE_KEYS, PhonePattern, expand_regex, is_nonterminating
from lexadapt.rules.ruleset import WORD_BOUNDARY
from lexadapt.rules.tokens import RULES_HEADER, format_rule_probability, format_sequence, quote_symbol

_MAX_CASES, _MAX_LINES = 1000, 20_000
_SEMANTICS_NOTE = (
    "MFA applies rules in any order, to their own output, and at all matches in a word or at none. "
    "In lexadapt each makes one pass, in file order, and each match is an independent choice"
)


def translate_mfa(
    text: str, path: StrPath, inventory: Collection[str] | None
) -> tuple[list[tuple[int, str]], list[str]]:
    """Return lines of the rule language, each with its YAML line number, and notes on what is not preserved."""
    try:
        # Unlike loaded values, nodes have line numbers, and phones such as `no` and `1` remain strings.
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        message = f"invalid YAML ({getattr(error, 'problem', error)})"
        raise LexadaptError(message, "Put every value in quotes.", path, mark.line + 1 if mark else 0) from None
    if root is None:
        raise LexadaptError("the file has no rules", "List them under `rules:`.", path)
    translator = _Translator(path, inventory)
    try:
        sections = _parse_mapping(root, ("rules", "dialects"))
        translator.add_rules(sections.get("rules"), "")
        for dialect, rules in _parse_mapping(sections.get("dialects"), None).items():
            translator.add_rules(rules, dialect)
    except LexadaptError as error:
        raise error.with_location(path) from None
    if len(translator.lines) == 1:
        raise LexadaptError("the file has no rules that can apply", "List them under `rules:`.", path)
    return translator.lines, translator.notes


class _Translator:
    def __init__(self, path: StrPath, inventory: Collection[str] | None) -> None:
        self.lines, self.notes = [(0, RULES_HEADER)], [format_location(_SEMANTICS_NOTE, path)]
        self._path = path
        self._inventory = None if inventory is None else list(map(normalize_nfc, inventory))

    def add_rules(self, node: yaml.Node | None, dialect: str) -> None:
        if node is None or not node.value:
            return
        if not isinstance(node, yaml.SequenceNode):
            raise _make_error(node, "expected a list of rules", "Start each rule with `- segment:`.")
        if dialect:
            self.lines.append((_get_line(node), f"region {dialect}:"))
        for rule in node.value:
            try:
                self.lines += [(_get_line(rule), text) for text in self._translate_rule(rule)]
                if len(self.lines) > _MAX_LINES:
                    raise LexadaptError(f"the rules expand to over {_MAX_LINES:,} cases", "Use fewer alternatives.")
            except LexadaptError as error:
                raise error.with_location(self._path, _get_line(rule)) from None

    def _translate_rule(self, node: yaml.Node) -> list[str]:
        fields = _parse_mapping(node, (*MFA_RULE_KEYS, "probability"))
        if missing := [key for key in MFA_RULE_KEYS if key not in fields]:
            raise _make_error(node, f"the rule has no {missing[0]}", f"Add `{missing[0]}: ''` if it is empty.")
        before, segment, after, replacement = (_parse_scalar(fields[key]) for key in MFA_RULE_KEYS)
        prob = _translate_probability(fields["probability"]) if "probability" in fields else "optional"
        is_initial, is_final = before.startswith("^"), after.endswith("$") and not after.endswith("\\$")
        regexes = before[is_initial:], segment, after[: len(after) - is_final]
        patterns = [expand_regex(regex, self._inventory) for regex in regexes]
        if prod(map(len, patterns)) > _MAX_CASES:
            raise LexadaptError(f"the rule expands to over {_MAX_CASES:,} cases", "Split it.")
        lines, phones = [], replacement.split()
        for left, focus, right in product(*patterns):
            left, right = [(WORD_BOUNDARY,)] * is_initial + left, right + [(WORD_BOUNDARY,)] * is_final
            if is_nonterminating(left, focus, right, phones):
                message = f"the rule matches its own output {replacement!r}, so MFA would never terminate"
                raise LexadaptError(message, "Give it contexts that its output does not match.")
            if all([*left, *focus, *right]):
                context = f"/ {_format_pattern(left)} _ {_format_pattern(right)}" if left or right else ""
                line = f"{_format_pattern(focus) or '∅'} -> {format_sequence(phones)} {prob} {context}"
                lines.append(" ".join(line.split()))
        if not lines:
            self.notes.append(format_location("omitted a rule that matches no phone", self._path, _get_line(node)))
        return ["first match:", *lines, "ordered:"] if len(lines) > 1 else lines


def _format_pattern(pattern: PhonePattern) -> str:
    items = (quote_symbol(phones[0]) if len(phones) == 1 else f"{{{format_sequence(phones)}}}" for phones in pattern)
    return " ".join(items)


def _parse_mapping(node: yaml.Node | None, keys: Collection[str] | None) -> dict[str, yaml.Node]:
    if node is None or not node.value:
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise _make_error(node, "expected a `key: value` mapping", f"Give {', '.join(keys or ['dialect names'])}.")
    fields = {}
    for key, value in node.value:
        name = _parse_scalar(key)
        if name in fields or (keys and name not in keys):
            hint = "Remove the duplicate." if name in fields else f"The keys are {', '.join(keys or ())}."
            raise _make_error(key, f"the key {name!r} is unknown or repeated", hint)
        fields[name] = value
    return fields


def _parse_scalar(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _make_error(node, "expected a string, found a YAML list or mapping", "Put the value in quotes.")
    return "" if node.tag.endswith(":null") else normalize_nfc(" ".join(node.value.split()))


def _translate_probability(node: yaml.Node) -> str:
    try:
        prob = float(_parse_scalar(node).replace(",", ".") or 0.5)
    except ValueError:
        prob = 0
    if not 1e-9 <= prob <= 1:
        raise _make_error(node, f"the probability is {node.value!r}", "Give a number above 0 and at most 1.")
    return format_rule_probability(prob)


def _get_line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _make_error(node: yaml.Node, message: str, hint: str) -> LexadaptError:
    return LexadaptError(message, hint, line=_get_line(node))
