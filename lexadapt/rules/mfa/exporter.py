"""Export of rules to MFA's YAML."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product

import yaml

from lexadapt.base.errors import LexadaptError, format_location
from lexadapt.rules.mfa.patterns import MFA_RULE_KEYS, PhonePattern, is_nonterminating
from lexadapt.rules.program import PhoneMatcher
from lexadapt.rules.ruleset import WORD_BOUNDARY, PatternItem, Rule, RuleContext, RuleSet

_SEMANTICS_NOTE = (
    "MFA makes every rule optional and applies rules in any order, so obligatory rules, rule order "
    "and first-match blocks are not preserved; MFA's variants also ignore the probabilities"
)


def export_mfa(rules: RuleSet, inventory: Collection[str] | None) -> tuple[str, list[str]]:
    """Return the YAML, and notes on what MFA cannot represent. Built-in classes are expanded over `inventory`."""
    matcher = PhoneMatcher([WORD_BOUNDARY, *(_collect_phones(rules) if inventory is None else inventory)], rules)
    notes = [format_location(_SEMANTICS_NOTE, rules.path)]
    shared: list[dict[str, str | float]] = []
    dialects: dict[str, list[dict[str, str | float]]] = {}
    for block in rules.blocks:
        for rule in block.rules:
            try:
                entries = list(_export_rule(rule, matcher))
            except LexadaptError as error:
                notes.append(format_location(f"omitted, because {error.problem}: {rule.text}", rules.path, rule.line))
                continue
            for section in [dialects.setdefault(region, []) for region in block.regions] or [shared]:
                section.extend(map(dict, entries))
    document = {"rules": shared, **({"dialects": dialects} if dialects else {})}
    return yaml.dump(document, Dumper=_QuotingDumper, allow_unicode=True, sort_keys=False, width=10**6).rstrip(), notes


def _represent_string(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    is_key = text in (*MFA_RULE_KEYS, "probability", "rules", "dialects")
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if is_key else "'")


class _QuotingDumper(yaml.SafeDumper):
    """A subclass, so that the representer does not affect other users of PyYAML."""


_QuotingDumper.add_representer(str, _represent_string)


def _collect_phones(rules: RuleSet) -> list[str]:
    phones = {phone for members in rules.classes.values() for phone in members}
    for rule in rules.rules:
        contexts = [context for context in rule.contexts if context.tier == "phones"]
        items = [item for rewrite in rule.rewrites for item in rewrite.focus]
        items += [item for context in contexts for item in (*context.before, *context.after)]
        class_names = {name for item in items for names in item.classes for name in names}
        if rules.ignore_stress or any(item.negated for item in items) or class_names - rules.classes.keys():
            message = "exporting built-in classes, negated sets or `stress ignored` to MFA needs a phone inventory"
            raise LexadaptError(message, "Pass `lexicon`.", rules.path, rule.line)
        phones.update(symbol for item in items for symbol in item.symbols)
    return sorted(phones - {WORD_BOUNDARY})


def _export_rule(rule: Rule, matcher: PhoneMatcher) -> Iterator[dict[str, str | float]]:
    if any(context.tier != "phones" for context in rule.contexts):
        raise LexadaptError("MFA has no `spelled` or `from` contexts")
    if rule.crosses_words:
        raise LexadaptError("MFA has no cross-word rules")
    context = rule.contexts[0] if rule.contexts else RuleContext("phones")
    left_patterns = [pattern[::-1] for pattern in _expand_context(context.before[::-1], matcher)]
    rewrites = [case for rewrite in rule.rewrites for case in matcher.resolve_rewrite(rewrite) if all(case[0])]
    cases = list(product(left_patterns, rewrites, _expand_context(context.after, matcher)))
    if not cases:
        raise LexadaptError("it matches no phone")
    for before, (focus_ids, outcomes), after in cases:
        focus = [tuple(matcher.symbols[i] for i in sorted(ids)) for ids in focus_ids]
        for phones, prob in outcomes:
            if is_nonterminating(before, focus, after, phones):
                raise LexadaptError("MFA would apply it to its own output and never terminate")
            if focus != [(phone,) for phone in phones]:
                yield {
                    "segment": _format_regex(focus, ""),
                    "replacement": " ".join(phones),
                    "preceding_context": _format_regex(before, "^").replace("^ ", "^", 1),
                    "following_context": re.sub(r" \$$", "$", _format_regex(after, "$")),
                    "probability": round(prob, 9),
                }


def _expand_context(items: Sequence[PatternItem], matcher: PhoneMatcher) -> list[PhonePattern]:
    """Expand one side of a context, given nearest item first, into patterns without quantifiers."""
    items = list(items)
    while items and items[-1].repeat:
        items.pop()
    if any(item.repeat == "*" for item in items) or sum(bool(item.repeat) for item in items) > 6:
        raise LexadaptError("MFA has no safe equivalent of * or of over 6 optional items")
    choices = []
    for item in items:
        ids = matcher.match_item(item)
        phones = tuple(matcher.symbols[i] for i in sorted(ids) if i)
        alternatives: list[PhonePattern] = [[phones]] if phones else []
        if 0 in ids:
            alternatives.append([(WORD_BOUNDARY,)])
        if item.repeat:
            alternatives.append([])
        choices.append(alternatives)
    return [[phones for part in parts for phones in part] for parts in product(*choices)]


def _format_regex(pattern: PhonePattern, anchor: str) -> str:
    escaped = [[re.escape(phone) or anchor for phone in phones] for phones in pattern]
    return " ".join(phones[0] if len(phones) == 1 else f"(?:{'|'.join(phones)})" for phones in escaped)
