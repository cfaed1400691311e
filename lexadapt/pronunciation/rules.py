"""Rule application for transcripts: within each word, and across each pair of adjacent words."""

from collections.abc import Collection
from dataclasses import replace

from lexadapt.converters.converter import RuleConverter
from lexadapt.edit.chunk_aligner import train_spelling_aligner
from lexadapt.lexicon.lexicon import CrossWordVariants, Lexicon
from lexadapt.lexicon.phones.alphabets import detect_alphabet
from lexadapt.rules.ruleset import RuleSet
from lexadapt.text.words import normalize_spelling
from lexadapt.variants.expansion import (
    ConverterChain,
    compute_cross_word_variants,
    expand_lexicon,
    split_cross_word_rules,
)
from lexadapt.variants.options import PruningOptions, RulesInput

type WordPair = tuple[str, str]

_MAX_SPELLING_WORDS = 10_000
_MIN_VARIANT_PROB = 0.005


class TranscriptRules:
    def __init__(self, lexicon: Lexicon, rules: RulesInput, max_variants: int, encoding: str) -> None:
        self._chain = ConverterChain(lexicon, None, rules, encoding)
        self._pruning = PruningOptions(max_variants=max_variants, min_prob=_MIN_VARIANT_PROB)
        # A transcript has too few words to detect the alphabet or to train a letter-to-phone aligner.
        alphabet, aligner = detect_alphabet(lexicon.list_phones()), None
        if any(RuleConverter(rule_set).needs_spelling_aligner for rule_set in self._chain.rule_sets):
            words = list(lexicon)[:: 1 + len(lexicon) // _MAX_SPELLING_WORDS]
            spellings = list(map(normalize_spelling, words))
            aligner = train_spelling_aligner([lexicon[word][0].phones for word in words], spellings)
        self._rule_sets = [
            replace(rule_set, alphabet=rule_set.alphabet or alphabet, spellings=rule_set.spellings or aligner)
            for rule_set in self._chain.rule_sets
        ]

    def list_notes(self, regions: Collection[str] | None) -> list[str]:
        """Return the rule sets' notes, and one about their regions that are not in `regions`, unless that is None."""
        used = set(map(str.casefold, self._chain.regions if regions is None else regions))
        unused = ", ".join(region for region in self._chain.regions if region.casefold() not in used)
        return [*self._chain.notes, *([f"no speaker is from {unused}, so those rules were not used"] if unused else [])]

    def expand_words(self, lexicon: Lexicon, region: str) -> Lexicon:
        converters = [RuleConverter(within_word) for within_word, _ in self._split_rules(region) if within_word.rules]
        return expand_lexicon(lexicon, converters, self._pruning).lexicon if converters else lexicon

    def expand_word_pairs(
        self, lexicon: Lexicon, pairs: Collection[WordPair], region: str
    ) -> dict[WordPair, CrossWordVariants]:
        return compute_cross_word_variants(pairs, lexicon, [cross_word for _, cross_word in self._split_rules(region)])

    def _split_rules(self, region: str) -> list[tuple[RuleSet, RuleSet]]:
        return [split_cross_word_rules(rule_set.select_region(region)) for rule_set in self._rule_sets]
