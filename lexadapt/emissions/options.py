"""Options of the feature cache and of precomputed emissions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Literal

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import Options, validate_choice
from lexadapt.corpus.inputs import CorpusOptions

type TopologyKind = Literal["ctc", "hmm"]
type Units = Sequence[str] | Mapping[str, int | Sequence[int]]
type TokensInput = StrPath | Units


@dataclass(frozen=True, kw_only=True)
class CachedCorpusOptions(CorpusOptions):
    """Corpus options for the jobs that read audio.

    Attributes:
        cache: The directory of cached features. By default .lexadapt-cache, next to the output.
    """

    cache: StrPath | None = None


@dataclass(frozen=True, kw_only=True)
class EmissionOptions(Options):
    """How to interpret another model's emissions.

    Attributes:
        tokens: The tokens.txt of precomputed emissions. In Python, also a list of tokens in column order, or a
            mapping of tokens to columns.
        frame_shift: The frame shift of precomputed emissions, in seconds.
        topology: The topology of precomputed emissions.
        blank: The CTC blank token, if it is not <blk>, <blank>, <pad>, [PAD] or <eps>.
    """

    tokens: TokensInput | None = None
    frame_shift: float | None = None
    topology: TopologyKind = "ctc"
    blank: str | None = None

    def __post_init__(self) -> None:
        validate_choice("topology", self.topology, TopologyKind)
        if (self.tokens is None) != (self.frame_shift is None):
            raise LexadaptError("precomputed emissions need both `tokens` and `frame_shift`", "Pass both, or neither.")
        if self.frame_shift is not None:
            validate_frame_shift(self.frame_shift)

    @property
    def tokens_path(self) -> StrPath | None:
        return self.tokens if isinstance(self.tokens, str | PathLike) else None


def validate_frame_shift(frame_shift: float) -> None:
    if not isinstance(frame_shift, Real) or not 0.001 <= frame_shift <= 0.5:
        raise LexadaptError(f"`frame_shift` is {frame_shift!r}", "Pass 0.001 to 0.5 seconds, such as 0.04.")


def validate_acoustic_scale(acoustic_scale: float | None) -> None:
    if acoustic_scale is not None and not 0 < acoustic_scale < math.inf:
        raise LexadaptError(f"`acoustic_scale` is {acoustic_scale:g}", "Pass a number above 0.")
