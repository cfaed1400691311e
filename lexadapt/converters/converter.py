"""The converter protocol, which maps a word and its base forms to weighted variants, and its rule-based form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.edit.chunk_aligner import train_spelling_aligner
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation
from lexadapt.rules.beam import Derivation
from lexadapt.rules.rewriter import Rewriter, VariantSearchOptions, WeightedPhones, WordForms
from lexadapt.rules.ruleset import WORD_BOUNDARY, RuleSet
from lexadapt.text.words import normalize_spelling

type TracedVariant = tuple[WeightedPhones, list[Derivation]]


class Conversion(Protocol):
    """A converter that is bound to one list of words."""

    def generate_variants(
        self, options: VariantSearchOptions, progress: ProgressCallback = ignore_progress
    ) -> list[list[WeightedPhones]]:
        """Return each word's most probable variants, in descending order of probability."""

    def trace_derivations(self, word_index: int, options: VariantSearchOptions, limit: int, /) -> list[TracedVariant]:
        """Return one word's most probable variants, each with its `limit` most probable derivations."""

    def get_warnings(self) -> list[str]:
        """Return warnings about the words converted so far."""


class Converter(Protocol):
    """A model that maps source pronunciations or spellings to weighted variants.

    Attributes:
        method: The training method: neural, tbl, tree or rates. For a rule file it is rules.
        rules: The converter as a rule set, which also lists the phones of the training data.
        input: The input features: gp2p (letters and phones), p2p (phones) or g2p (letters).
    """

    @property
    def method(self) -> str: ...

    @property
    def rules(self) -> RuleSet: ...

    @property
    def input(self) -> str: ...

    def prepare_conversion(self, words: Sequence[WordForms]) -> Conversion: ...


@dataclass(frozen=True)
class RuleConverter:
    """A converter that applies learned or written rules."""

    rules: RuleSet
    method: str = "rules"
    input: str = "gp2p"

    @property
    def needs_spelling_aligner(self) -> bool:
        """Whether the rules refer to letters but include no aligner, so that one is trained on the input words."""
        return self.rules.spellings is None and self.rules.has_context_tier("spelled")

    def prepare_conversion(self, words: Sequence[WordForms]) -> Rewriter:
        aligner = self.rules.spellings if self.rules.has_context_tier("spelled") else None
        if self.needs_spelling_aligner:
            pairs = [(word, phones) for word, bases in words for phones, _ in bases if WORD_BOUNDARY not in phones]
            spellings = [normalize_spelling(word) for word, _ in pairs]
            aligner = train_spelling_aligner([phones for _, phones in pairs], spellings)
        return Rewriter(self.rules, words, aligner)


def build_grapheme_lexicon(words: Iterable[str]) -> Lexicon:
    """Return the input of a G2P converter, in which each word's letters replace its source phones."""
    return Lexicon({word: (Pronunciation(tuple(normalize_spelling(word))),) for word in words}, "none")
