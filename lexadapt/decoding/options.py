"""Options of decoding."""

import math
from dataclasses import dataclass
from numbers import Integral

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import Options
from lexadapt.emissions.options import validate_acoustic_scale
lazy from lexadapt.search.beam_search import BeamOptions
lazy from lexadapt.search.decoding_graph import DecodingWeights


@dataclass(frozen=True, kw_only=True)
class DecodingOptions(Options):
    """The weights and the pruning limits of the beam search.

    Attributes:
        region_models: A directory with one subdirectory per region, each a model that adapt-model derived from the
            acoustic model.
        acoustic_scale: The weight of the emissions relative to the graph's costs. By default 0.1, or 1 for CTC.
        word_penalty: The cost of each word. By default 1 for the built-in model, and 0 for other models.
        beam: The maximum cost difference between a path and the best path.
        max_active: The maximum number of active states.
    """

    region_models: StrPath | None = None
    acoustic_scale: float | None = None
    word_penalty: float | None = None
    beam: float = defaults.BEAM
    max_active: int = defaults.MAX_ACTIVE

    def __post_init__(self) -> None:
        validate_acoustic_scale(self.acoustic_scale)
        if self.word_penalty is not None and not math.isfinite(self.word_penalty):
            raise LexadaptError(f"`word_penalty` is {self.word_penalty}", "Pass a finite number.")
        if not isinstance(self.max_active, Integral):
            raise LexadaptError(f"`max_active` is {self.max_active!r}", "Pass an integer.")

    @property
    def tunable(self) -> tuple[bool, bool]:
        """Whether the acoustic scale and the word penalty are unset, and can therefore be tuned."""
        return self.acoustic_scale is None, self.word_penalty is None

    def create_beam(self) -> BeamOptions:
        return BeamOptions(self.beam, self.max_active)

    def resolve_weights(self, default: DecodingWeights) -> DecodingWeights:
        word_penalty = default.word_penalty if self.word_penalty is None else self.word_penalty
        return DecodingWeights(self.acoustic_scale or default.acoustic_scale, word_penalty)
