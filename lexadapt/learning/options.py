"""The options of `learn-prons`. This module imports no numerical library."""

from dataclasses import dataclass

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import Options
from lexadapt.variants.options import ConverterInput, PruningOptions, RulesInput

WIDE_PRUNING = PruningOptions(8, 0.01)


@dataclass(frozen=True, kw_only=True)
class LearningOptions(Options):
    """How variants are proposed, pruned and validated.

    Attributes:
        lm: An ARPA language model, for pruning and for decoding the development speakers. By default a trigram is
            estimated from the other speakers' words.
        model: A converter from learn, whose outputs are candidate variants.
        rules: Rule sets whose outputs are candidate variants.
        max_variants: The maximum number of variants per word. By default 3, or 8 if that lowers the WER.
        min_prob: The minimum probability of a variant. By default 0.05, or 0.01 if that lowers the WER.
        confusability: Remove variants that are confusable with other words, or that add development-set errors.
        fallback: Keep the input lexicon if the variants do not improve the results on the development set.
        rounds: The maximum number of iterations.
    """

    lm: StrPath | None = None
    model: ConverterInput = None
    rules: RulesInput = None
    max_variants: int | None = None
    min_prob: float | None = None
    confusability: bool = True
    fallback: bool = True
    rounds: int = 4

    def __post_init__(self) -> None:
        self.list_prunings()  # Validates `max_variants` and `min_prob`.
        if self.rounds < 1:
            raise LexadaptError(f"`rounds` is {self.rounds}", "Pass 1 or more.")

    def list_prunings(self) -> list[PruningOptions]:
        """List the pruning settings to evaluate, from narrow to wide."""
        max_variants = defaults.MAX_VARIANTS if self.max_variants is None else self.max_variants
        pruning = PruningOptions(max_variants, defaults.ADAPT_MIN_PROB if self.min_prob is None else self.min_prob)
        return [pruning, WIDE_PRUNING] if self.max_variants is None and self.min_prob is None else [pruning]
