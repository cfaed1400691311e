"""Options of forced alignment."""

from dataclasses import dataclass

from lexadapt.base import defaults
from lexadapt.base.options import Options
from lexadapt.emissions.options import validate_acoustic_scale
lazy from lexadapt.lang.kaldi.options import validate_sil_prob


@dataclass(frozen=True, kw_only=True)
class AlignmentOptions(Options):
    """How a transcript is matched to the audio.

    Attributes:
        exact: Assume that transcripts are exact: allow no untranscribed speech and no deleted word.
        sil_prob: The probability of silence between words.
        acoustic_scale: The weight of the emissions relative to the lexicon's probabilities. By default 0.2 for the
            built-in model, 0.1 with an encoder, and 1 for other models.
    """

    exact: bool = False
    sil_prob: float = defaults.SIL_PROB
    acoustic_scale: float | None = None

    def __post_init__(self) -> None:
        validate_sil_prob(self.sil_prob)
        validate_acoustic_scale(self.acoustic_scale)
