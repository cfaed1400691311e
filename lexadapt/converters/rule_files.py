"""Formatting of learned rule files, shared by all learners."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.converters.examples import Example
from lexadapt.edit.chunk_aligner import ChunkAligner
from lexadapt.rules.parse import format_spellings
from lexadapt.rules.ruleset import ContextTier, RuleStatistics
from lexadapt.rules.tokens import RULES_HEADER, format_rule_probability, format_sequence, quote_symbol

_TIER_KEYWORDS: dict[ContextTier, str] = {"phones": "/", "from": "from", "spelled": "spelled"}
_MIN_OUTCOME_PROB = 0.02
# A pseudo-count for "no change". It offsets the bias from selecting a rule and estimating it on the same words.
_IDENTITY_PSEUDO_COUNT = 0.5


def format_rule_file(
    examples: Sequence[Example], classes: Mapping[str, list[str]], body: list[str], spellings: ChunkAligner | None
) -> str:
    lines = [
        RULES_HEADER,
        f"# Learned from {len({e.word for e in examples}):,} words. You can edit this file and apply it.",
        "# `a -> b 80% / x _ y`: between x and y, a becomes b four times in five. # is the word's edge.",
        "# `from <a>` looks at the source's phones, and `spelled <a>` at the letters.",
        "",
        f"input = {format_sequence(sorted(set().union(*(e.source for e in examples))))}",
        *(f"class {name} = {format_sequence(members)}" for name, members in sorted(classes.items()) if members),
        "",
        *body,
        "",
        *(format_spellings(spellings) if spellings else []),
    ]
    return "\n".join(lines).rstrip()


def format_rule(phone: str, outcomes: str, context: str, statistics: RuleStatistics) -> str:
    rule = f"{quote_symbol(phone)} -> {outcomes} {context}".rstrip()
    return f"{rule:<56} ; {statistics}"


def format_tiers(tier_items: Mapping[ContextTier, Mapping[int, str]]) -> str:
    """Format a rule's context from the item at each offset of each tier. Intermediate offsets match any symbol."""
    parts = []
    for tier, keyword in _TIER_KEYWORDS.items():
        if items := tier_items.get(tier):
            span = range(min(0, *items), max(0, *items) + 1)
            parts += [keyword, *(items.get(offset, "[any]" if offset else "_") for offset in span)]
    return " ".join(parts)


def format_identity_rules(phones: Sequence[str]) -> list[str]:
    return [format_rule(phone, quote_symbol(phone), "", RuleStatistics(0, 0, ())) for phone in phones]


def format_outcomes(primary: str, counts: Mapping[str, float], identity: str | None = None) -> str:
    """Format a rule's `primary` outcome and its alternatives, given `counts` in descending order.

    The `identity` outcome is omitted from the text, and implicitly has the remaining probability.
    """
    primary_count = counts.get(primary, 0) + 1
    alternatives = {text: counts[text] for text in islice((t for t in counts if t != primary), 4) if counts[text] > 1}
    if identity is not None:
        alternatives[identity] = counts.get(identity, 0) + _IDENTITY_PSEUDO_COUNT
    # The cap keeps `primary` the most probable outcome, even if the words have other variants too.
    alternatives = {text: min(count, 0.8 * primary_count) for text, count in alternatives.items()}
    total = primary_count + sum(alternatives.values())
    probs = {text: round(n / total, 2) for text, n in alternatives.items() if n >= _MIN_OUTCOME_PROB * total}
    if not probs:
        return primary
    probs = {primary: 1 - sum(probs.values()), **probs}
    return " | ".join(f"{text} {format_rule_probability(prob)}" for text, prob in probs.items() if text != identity)


def sample_words(examples: Sequence[Example], indices: Array) -> tuple[str, ...]:
    """Return the words of the first, the middle and the last example in `indices`."""
    sample = indices[np.linspace(0, len(indices) - 1, min(len(indices), 3)).astype(int)]
    return tuple(dict.fromkeys(examples[index].word for index in sample))
