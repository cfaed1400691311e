from lexadapt.adaptation.options import ConverterLearningOptions, LexiconPairOptions
from lexadapt.base.errors import StrPath
from lexadapt.base.options import RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
lazy from lexadapt.adaptation.model_output import LearnResult, ModelOutput
lazy from lexadapt.converters.examples import select_shared_words, select_target_only_words
lazy from lexadapt.converters.training import train_converter, train_from_counts
lazy from lexadapt.lexicon.inputs import LexiconInput, resolve_lexicon
lazy from lexadapt.lexicon.lexicon import Lexicon
lazy from lexadapt.variants.counts import Counts
lazy from lexadapt.variants.counts_file import find_counts_file, resolve_counts
lazy from lexadapt.variants.lexicon_matching import match_counts_to_lexicon


@flatten_options(exclude={"nj", "scheduler"})
def learn(
    source: LexiconInput,
    target: LexiconInput | Counts,
    model: StrPath | None = None,
    *,
    learning: ConverterLearningOptions = ConverterLearningOptions(),
    input_options: LexiconPairOptions = LexiconPairOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> LearnResult:
    """Train a converter on the words that two lexicons share, or on pronunciation counts.

    Args:
        source: The lexicon whose pronunciations the converter reads.
        target: A lexicon that shares words with `source`, or counts of how its words were pronounced.
        model: The model directory to write.
        method: A neural network, transformation-based rules, or decision trees. If `target` is counts, the method
            `rates` learns optional rules with probabilities.

    Returns:
        The converter and the number of training words.

    Raises:
        LexadaptError: An input or an option is invalid, or the inputs share no word.
    """
    output = ModelOutput(model, source, target)
    training = learning.to_training_options(runtime.device, output.checkpoint_directory)
    source = resolve_lexicon(source, input_options.source_format, input_options.encoding)
    if isinstance(target, Counts) or (not isinstance(target, Lexicon) and find_counts_file(target)):
        counts, notes = match_counts_to_lexicon(resolve_counts(target, include_ngrams=False), source)
        counts_by_word = counts.group_by_word()
        converter = train_from_counts(source, counts_by_word, training, progress)
        return output.save_converter(converter, len(counts_by_word), [*source.notes, *notes])
    target = resolve_lexicon(target, input_options.target_format, input_options.encoding)
    shared = select_shared_words(source, target)
    converter = train_converter(source, shared, training, progress, select_target_only_words(source, target))
    return output.save_converter(converter, len(shared), [*source.notes, *target.notes])
