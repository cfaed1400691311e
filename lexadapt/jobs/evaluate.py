from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import get_args

from lexadapt.adaptation.options import ConverterHyperparameters, InputFeatures, LearningMethod, LexiconPairOptions
from lexadapt.base import defaults
from lexadapt.base.errors import StrPath
from lexadapt.base.options import RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
lazy from lexadapt.adaptation.cross_validation import EvaluateResult, evaluate_systems, split_folds
lazy from lexadapt.base.checkpoints import get_checkpoint_directory, remove_checkpoint_directory
lazy from lexadapt.base.executor import open_executor
lazy from lexadapt.base.output import replace_file
lazy from lexadapt.converters.examples import select_shared_words
lazy from lexadapt.converters.training import ConverterTrainingOptions
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.report.plots import plot_learning_curves


@flatten_options()
def evaluate(
    source: LexiconInput,
    target: LexiconInput,
    *,
    method: LearningMethod | Sequence[LearningMethod] | None = None,
    input: InputFeatures | Sequence[InputFeatures] | None = None,
    folds: int = defaults.FOLDS,
    test_folds: int | None = None,
    curve: bool = True,
    plot: StrPath | None = None,
    hyperparameters: ConverterHyperparameters = ConverterHyperparameters(),
    input_options: LexiconPairOptions = LexiconPairOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> EvaluateResult:
    """Cross-validate conversion methods on the words that two lexicons share.

    Args:
        source: The lexicon whose pronunciations the converters read.
        target: The reference lexicon, which shares words with `source`.
        method: The methods to evaluate. By default all of them.
        input: The converter inputs to evaluate with each method. By default gp2p.
        folds: The number of cross-validation folds.
        test_folds: Test on only this many of the folds.
        curve: Measure learning curves, by also training on 1/2, 1/4 and so on of the words.
        plot: An SVG file for the learning curves.
        nj: The number of worker processes. By default there is one per core, and a small job starts none.

    Returns:
        Each system's scores and learning curve, and a significance test for each pair of systems.

    Raises:
        LexadaptError: An input or an option is invalid, or the lexicons share fewer words than `folds`.
    """
    methods = [method] if isinstance(method, str) else method or get_args(LearningMethod.__value__)
    inputs = [input] if isinstance(input, str) else input or [defaults.CONVERTER_INPUT]
    paths = collect_input_paths(source, target)
    checkpoint_directory = get_checkpoint_directory(None, "evaluate", paths, methods, inputs, hyperparameters.seed)
    settings = {**vars(hyperparameters), "checkpoint_directory": checkpoint_directory, "device": runtime.device}
    systems = {" ".join(system): ConverterTrainingOptions(*system, **settings) for system in product(methods, inputs)}
    source, target = input_options.resolve_lexicons(source, target)
    shared = select_shared_words(source, target)
    test_sets, has_curves = split_folds(shared, folds)[: max(1, test_folds or folds)], bool(curve or plot)
    with open_executor(runtime.nj, runtime.scheduler) as executor:
        result = evaluate_systems(source, shared, test_sets, systems, executor, progress, has_curves=has_curves)
    if plot:
        replace_file(plot, [plot_learning_curves(result.curves)], paths)
    remove_checkpoint_directory(checkpoint_directory)
    return replace(result, notes=[*source.notes, *target.notes, *result.notes])
