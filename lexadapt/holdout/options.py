"""The options of `regions`. This module imports no numerical library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import Options


@dataclass(frozen=True, kw_only=True)
class HoldoutOptions(Options):
    """The design of a region-held-out study.

    Attributes:
        lm: A language model in ARPA format. By default a trigram is estimated from the training speakers' words.
        hold_out: The regions to hold out, or groups of them such as north+east. By default each region in turn.
        adaptation: Also evaluate dialect adaptation, speaker adaptation and learned regional lexicons.
        phonological: The output directory of distance. By default distances come from automatic transcriptions.
        minutes: The size of each training set. By default the largest that has equal amounts from all its regions.
        epochs: The number of training epochs. By default 4 to 50, depending on the amount of speech.
        seed: The random seed for training and adaptation.
    """

    lm: StrPath | None = None
    hold_out: Sequence[str] | None = None
    adaptation: bool = True
    phonological: StrPath | None = None
    minutes: float | None = None
    epochs: float | None = None
    seed: int = defaults.SEED

    def __post_init__(self) -> None:
        if self.minutes is not None and not 0 < self.minutes < math.inf:
            raise LexadaptError(f"`minutes` is {self.minutes:g}", "Pass a number above 0.")
