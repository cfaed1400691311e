from lexadapt.adaptation.options import ConverterLearningOptions, LexiconPairOptions
from lexadapt.base import defaults
from lexadapt.base.options import RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.variants.options import PruningOptions
lazy from lexadapt.adaptation.active_learning import Suggestion, select_informative_words
lazy from lexadapt.converters.examples import select_shared_words
lazy from lexadapt.converters.training import train_converter
lazy from lexadapt.lexicon.inputs import LexiconInput
lazy from lexadapt.lexicon.phones.maps import remove_non_speech
lazy from lexadapt.variants.expansion import expand_lexicon


@flatten_options(exclude={"input", "threshold", "seed", "nj", "scheduler"})
def suggest(
    source: LexiconInput,
    target: LexiconInput,
    *,
    top: int = defaults.TOP,
    learning: ConverterLearningOptions = ConverterLearningOptions(method=defaults.FAST_METHOD),
    input_options: LexiconPairOptions = LexiconPairOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> list[Suggestion]:
    """List the words whose transcriptions would improve a converter most.

    Each word of `source` comes with a predicted pronunciation, to be corrected and added to `target`.

    Args:
        source: The large lexicon.
        target: A lexicon of the target variety, which shares words with `source`.
        top: The number of words to list.

    Returns:
        The words and their predictions, most informative first.

    Raises:
        LexadaptError: An input or an option is invalid, or the lexicons share no word.
    """
    training = learning.to_training_options(runtime.device)
    source, target = input_options.resolve_lexicons(source, target)
    shared = select_shared_words(source, target)
    candidates = remove_non_speech(source.select_words(word for word in source if word not in shared))
    converter = train_converter(source, shared, training, progress)
    predictions = expand_lexicon(candidates, [converter], PruningOptions(), progress).lexicon
    return select_informative_words(candidates, predictions, top)
