"""Options of the pronunciation lookup."""

from dataclasses import dataclass
from os import PathLike
from typing import Literal

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import validate_choice
from lexadapt.lexicon.options import PhoneOptions
lazy from lexadapt.lexicon.inputs import LexiconInput
lazy from lexadapt.variants.options import RulesInput

type OovPolicy = Literal["guess", "speech", "fail"]
type OptionalLexicon = LexiconInput | None
type OptionalRules = RulesInput


@dataclass(frozen=True, kw_only=True)
class LookupOptions(PhoneOptions):
    """How words are mapped to pronunciations.

    Attributes:
        extra_lexicon: A lexicon whose words are added to the main lexicon, or replace its entries, in every region.
        unknown: The policy for out-of-vocabulary words. With guess, G2P predicts their pronunciations. With speech,
            alignment uses the garbage model and decoding omits them. With fail, they are an error.
        g2p: The G2P model for out-of-vocabulary words, from learn-g2p. By default the acoustic model's is used, or
            one is trained on the lexicon.
    """

    extra_lexicon: OptionalLexicon = None
    unknown: OovPolicy = "guess"
    g2p: StrPath | None = None

    def __post_init__(self) -> None:
        validate_choice("unknown", self.unknown, OovPolicy)
        for name, value in (("g2p", self.g2p), ("phone_map", self.phone_map)):
            if not isinstance(value, str | PathLike | None):
                raise LexadaptError(f"`{name}` has type {type(value).__name__}", "Pass a path.")

    @property
    def inputs(self) -> list[object]:
        """The values that can refer to input files."""
        return [self.extra_lexicon, self.g2p, self.phone_map]


@dataclass(frozen=True, kw_only=True)
class RuleLookupOptions(LookupOptions):
    """Lookup options for transcripts, whose words can also get variants from rules.

    Attributes:
        rules: Rule sets that add variants within and across words, applied in order.
        max_variants: The maximum number of variants per word that the rules produce.
    """

    rules: OptionalRules = None
    max_variants: int = defaults.SPEECH_MAX_VARIANTS

    @property
    def inputs(self) -> list[object]:
        return [*super().inputs, self.rules]
