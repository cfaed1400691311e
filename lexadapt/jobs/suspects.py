from lexadapt.adaptation.options import ConverterLearningOptions
from lexadapt.base import defaults
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
lazy from lexadapt.adaptation.outliers import SuspectsResult, find_outliers
lazy from lexadapt.base.checkpoints import get_checkpoint_directory, remove_checkpoint_directory
lazy from lexadapt.base.executor import open_executor
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
lazy from lexadapt.lexicon.phones.maps import remove_non_speech


@flatten_options(exclude={"input", "threshold", "seed"})
def suspects(
    lexicon: LexiconInput,
    *,
    source: LexiconInput | None = None,
    top: int = defaults.TOP,
    learning: ConverterLearningOptions = ConverterLearningOptions(method=defaults.FAST_METHOD),
    folds: int = defaults.FOLDS,
    input_options: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> SuspectsResult:
    """List the entries that are least probable under a model that is trained on the other entries.

    Args:
        lexicon: The lexicon to search for errors.
        source: A related lexicon. Words that it has are predicted from it, and other words from their spelling.
        top: The number of entries to list.
        folds: The number of cross-validation folds.
        nj: The number of worker processes. By default there is one per core, and a small job starts none.

    Returns:
        The entries that are most likely to be errors, and the words that could not be scored.

    Raises:
        LexadaptError: An input or an option is invalid, or there are fewer words than `folds`.
    """
    paths = collect_input_paths(lexicon, source)
    checkpoint_directory = get_checkpoint_directory(None, "suspects", paths, learning.method)
    training = learning.to_training_options(runtime.device, checkpoint_directory)
    lexicon = remove_non_speech(resolve_lexicon(lexicon, input_options.from_format, input_options.encoding))
    source = None if source is None else resolve_lexicon(source, None, input_options.encoding)
    with open_executor(runtime.nj, runtime.scheduler) as executor:
        result = find_outliers(lexicon, source, folds, training, executor, progress)
    remove_checkpoint_directory(checkpoint_directory)
    return result._replace(entries=result.entries[:top])
