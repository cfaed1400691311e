"""The option groups of the jobs that train converters."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lexadapt.base import defaults
from lexadapt.base.options import Options
lazy from lexadapt.converters.training import ConverterTrainingOptions
lazy from lexadapt.lexicon.inputs import LexiconInput, resolve_lexicon
lazy from lexadapt.lexicon.lexicon import Lexicon

type LearningMethod = Literal["neural", "tbl", "tree"]
type InputFeatures = Literal["gp2p", "p2p", "g2p"]


@dataclass(frozen=True, kw_only=True)
class ConverterHyperparameters(Options):
    """The training options that do not select a method or its input.

    Attributes:
        threshold: The minimum score of a rule: the phones that it corrects minus the phones that it makes incorrect.
        seed: The random seed of network training.
    """

    threshold: float = defaults.THRESHOLD
    seed: int = defaults.SEED


@dataclass(frozen=True, kw_only=True)
class ConverterLearningOptions(ConverterHyperparameters):
    """How a converter is trained.

    Attributes:
        method: A neural network, transformation-based rules, or decision trees.
        input: The converter reads letters and source phones (gp2p), only phones (p2p), or only letters (g2p).
    """

    method: LearningMethod = defaults.METHOD
    input: InputFeatures = defaults.CONVERTER_INPUT

    def to_training_options(self, device: str, checkpoint_directory: Path | None = None) -> ConverterTrainingOptions:
        """Validate the options, and add the settings of one run."""
        return ConverterTrainingOptions(**vars(self), checkpoint_directory=checkpoint_directory, device=device)


@dataclass(frozen=True, kw_only=True)
class LexiconPairOptions(Options):
    """How a source lexicon and a target lexicon are read.

    Attributes:
        source_format: The format of `source`. By default it is detected.
        target_format: The format of `target`. By default it is detected.
        encoding: The encoding of input files that have no byte-order mark.
    """

    source_format: str | None = None
    target_format: str | None = None
    encoding: str = "utf-8"

    def resolve_lexicons(self, source: LexiconInput, target: LexiconInput) -> tuple[Lexicon, Lexicon]:
        source = resolve_lexicon(source, self.source_format, self.encoding)
        return source, resolve_lexicon(target, self.target_format, self.encoding)
