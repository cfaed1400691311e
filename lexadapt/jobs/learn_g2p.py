from lexadapt.adaptation.options import ConverterLearningOptions
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
lazy from lexadapt.adaptation.model_output import LearnResult, ModelOutput
lazy from lexadapt.converters.training import train_converter
lazy from lexadapt.lexicon.inputs import LexiconInput, resolve_lexicon
lazy from lexadapt.lexicon.phones.maps import remove_non_speech


@flatten_options(exclude={"input", "nj", "scheduler"})
def learn_g2p(
    lexicon: LexiconInput,
    model: StrPath | None = None,
    *,
    learning: ConverterLearningOptions = ConverterLearningOptions(input="g2p"),
    input_options: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> LearnResult:
    """Train a grapheme-to-phoneme (G2P) model.

    Args:
        lexicon: The training lexicon.
        model: The model directory to write.

    Returns:
        The G2P model and the number of training words.

    Raises:
        LexadaptError: The lexicon or an option is invalid, or the lexicon has only non-speech words.
    """
    output = ModelOutput(model, lexicon)
    training = learning.to_training_options(runtime.device, output.checkpoint_directory)
    lexicon = resolve_lexicon(lexicon, input_options.from_format, input_options.encoding)
    if not (train_set := remove_non_speech(lexicon)):
        raise LexadaptError("the lexicon has only silence and noise words", "Add other words.", lexicon.path)
    converter = train_converter(train_set, train_set, training, progress)
    return output.save_converter(converter, len(train_set), list(lexicon.notes))
