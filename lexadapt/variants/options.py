"""The option groups of the jobs that generate weighted variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import Options, validate_choice
lazy from lexadapt.converters.converter import Converter
lazy from lexadapt.lexicon.lexicon import MAX_VARIANTS_PER_WORD
lazy from lexadapt.rules.rewriter import VariantSearchOptions, WeightedPhones
lazy from lexadapt.rules.ruleset import RuleSet
lazy from lexadapt.variants.counts import Counts

type ConverterInput = Converter | StrPath | None
type RulesInput = RuleSet | StrPath | Sequence[RuleSet | StrPath] | None
type CountsInput = Counts | StrPath
type EstimatorName = Literal["backoff", "kaldi"]


@dataclass(frozen=True, kw_only=True)
class ConverterOptions(Options):
    """The converters that are applied to each base form.

    Attributes:
        model: A learned converter, which is applied before the rules.
        rules: Rule files or names of bundled rule sets, applied in order.
        region: The region whose rules and counts are used. By default, only rules for all regions apply.
    """

    model: ConverterInput = None
    rules: RulesInput = None
    region: str | None = None


@dataclass(frozen=True, kw_only=True)
class EstimatorOptions(Options):
    """What is estimated from counts.

    Attributes:
        estimator: Hierarchical back-off, or the add-one estimator of Kaldi's dict_dir_add_pronprobs.sh.
        silence: Estimate word-specific silence probabilities. An output named lexiconp_silprob.txt implies it.
        multiwords: Also write multiwords.tsv, with the joint variants of frequent word sequences.
    """

    estimator: EstimatorName = "backoff"
    silence: bool = False
    multiwords: bool = False

    def __post_init__(self) -> None:
        validate_choice("estimator", self.estimator, EstimatorName)


@dataclass(frozen=True)
class PruningOptions(Options):
    """Which variants of a word are kept. The most probable one always is.

    Attributes:
        max_variants: The maximum number of variants per word.
        min_prob: The minimum probability of a variant, before the kept variants are normalized to sum to 1.
        beam: The beam width of the search. By default it is derived from `max_variants`.
    """

    max_variants: int = defaults.MAX_VARIANTS
    min_prob: float = 0.0
    beam: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.max_variants <= MAX_VARIANTS_PER_WORD:
            raise LexadaptError(f"`max_variants` is {self.max_variants}", f"Give 1 to {MAX_VARIANTS_PER_WORD:,}.")
        if not 0 <= self.min_prob <= 1:
            raise LexadaptError(f"`min_prob` is {self.min_prob}", "Give a number from 0 to 1.")
        if self.beam is not None and not self.max_variants <= self.beam <= 4 * MAX_VARIANTS_PER_WORD:
            raise LexadaptError(f"`beam` is {self.beam}", f"Give `max_variants` to {4 * MAX_VARIANTS_PER_WORD:,}.")

    def build_search_options(self, converter: Converter, *, is_last: bool) -> VariantSearchOptions:
        # Learned rules give every word many improbable variants. Written rules give few, which should be exact.
        beam = self.beam or max(12 if converter.rules.input_phones else 64, 4 * self.max_variants)
        return VariantSearchOptions(self.max_variants if is_last else beam, beam, self.min_prob / 50)

    def prune_variants(self, ranked: Sequence[WeightedPhones]) -> list[WeightedPhones]:
        """Prune variants that are sorted by descending probability, and normalize the rest to sum to 1."""
        forms = [ranked[0], *(form for form in ranked[1 : self.max_variants] if form[1] >= self.min_prob)]
        total = sum([prob for _, prob in forms])
        return [(phones, prob / total) for phones, prob in forms]
