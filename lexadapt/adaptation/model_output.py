"""The output of `learn` and `learn_g2p`."""

from dataclasses import dataclass

from lexadapt.base.checkpoints import get_checkpoint_directory, remove_checkpoint_directory
from lexadapt.base.errors import StrPath
from lexadapt.base.output import StagedDirectory
from lexadapt.converters.converter import Converter
from lexadapt.converters.store import save_model
from lexadapt.lexicon.inputs import collect_input_paths


@dataclass(frozen=True)
class LearnResult:
    """The result of `learn` and `learn_g2p`.

    Attributes:
        converter: The trained converter.
        word_count: The number of training words.
        notes: Warnings.
    """

    converter: Converter
    word_count: int
    notes: list[str]


class ModelOutput:
    """An optional model directory, which is validated before training starts, and its checkpoint directory."""

    def __init__(self, path: StrPath | None, *inputs: object) -> None:
        self._output = None if path is None else StagedDirectory(path, "a model", collect_input_paths(*inputs))
        self.checkpoint_directory = None if path is None else get_checkpoint_directory(path)

    def save_converter(self, converter: Converter, word_count: int, notes: list[str]) -> LearnResult:
        if self._output:
            with self._output.stage() as directory:
                save_model(converter, directory)
            remove_checkpoint_directory(self.checkpoint_directory)
            notes = [*notes, *self._output.notes]
        return LearnResult(converter, word_count, notes)
