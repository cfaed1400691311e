"""A reference implementation of rule application, which enumerates every outcome at every match without pruning."""

from collections import Counter
from itertools import product
from math import prod

from lexadapt.rules.ruleset import WORD_BOUNDARY


def match_item(item, symbol, classes):
    def is_in_class(name):
        return not is_in_class(name[1:]) if name.startswith("-") else name == "any" or symbol in classes[name]

    is_class_member = symbol != WORD_BOUNDARY and any(all(map(is_in_class, names)) for names in item.classes)
    return (symbol in item.symbols or is_class_member) != item.negated


def match_prefix(items, symbols, classes):
    if not items:
        return True
    if items[0].repeat and match_prefix(items[1:], symbols, classes):
        return True
    remaining = items if items[0].repeat == "*" else items[1:]
    return bool(symbols) and match_item(items[0], symbols[0], classes) and match_prefix(remaining, symbols[1:], classes)


def match_contexts(rule, form, start, size, base, classes):
    """Return the origin of the focus if all contexts match. `form` is a tuple of (phone, index in `base`)."""
    anchor = form[start - 1] if size == 0 and form[start - 1][0] != WORD_BOUNDARY else form[start]
    first, last = anchor[1], form[start + size - 1][1] if size else anchor[1]
    phones = [phone for phone, _ in form]
    for context in rule.contexts:
        left, right = phones[:start], phones[start + size :]
        if context.tier == "from":
            left, right = base[:first], base[last + 1 :]
            if context.focus and not match_item(context.focus, base[first], classes):
                return None
        if not match_prefix(context.before[::-1], left[::-1], classes):
            return None
        if not match_prefix(context.after, right, classes):
            return None
    return first


def find_rule_matches(rules, form, base, classes):
    candidates = [(rule, rewrite) for rule in rules for rewrite in rule.rewrites]
    matches, start = [], 1
    while start < len(form):
        step = 1
        for is_insertion in (True, False):
            for rule, rewrite in candidates:
                size = len(rewrite.focus)
                if is_insertion != (size == 0) or start + size >= len(form):
                    continue
                origin = match_contexts(rule, form, start, size, base, classes)
                if origin and match_prefix(rewrite.focus, [phone for phone, _ in form[start:]], classes):
                    matches.append((start, size, origin, rewrite))
                    step = max(1, size)
                    break
        start += step
    return matches


def enumerate_variants(rules, phones):
    base = [WORD_BOUNDARY, *phones, WORD_BOUNDARY]
    forms = {tuple((phone, index) for index, phone in enumerate(base)): 1.0}
    for pass_rules in rules.iter_passes():
        next_forms = Counter()
        for form, prob in forms.items():
            matches = find_rule_matches(pass_rules, form, base, rules.classes)
            for choices in product(*([*rewrite.outcomes, (None, rewrite.unchanged_prob)] for *_, rewrite in matches)):
                tokens = list(form)
                for (start, size, origin, _), (output, _) in reversed(list(zip(matches, choices, strict=True))):
                    if output is not None and (output or len(tokens) - size > 2):
                        focus_origins = [index for _, index in tokens[start : start + size]]
                        origins = focus_origins if len(output) == size else [origin] * len(output)
                        tokens[start : start + size] = zip(output, origins, strict=True)
                next_forms[tuple(tokens)] += prob * prod(choice_prob for _, choice_prob in choices)
        forms = +next_forms
    variants = Counter()
    for form, prob in forms.items():
        variants[tuple(phone for phone, _ in form[1:-1])] += prob
    return variants
