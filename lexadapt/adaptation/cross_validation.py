"""Comparison of conversion methods by cross-validation, with learning curves and significance tests.

Each word is predicted by a converter that was not trained on it.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice, product
from typing import NamedTuple

from lexadapt.adaptation.held_out import count_top_errors
from lexadapt.base.errors import LexadaptError
from lexadapt.base.executor import Executor
from lexadapt.base.progress import ProgressCallback, ignore_progress, prefix_progress
from lexadapt.converters.training import ConverterTrainingOptions, train_converter
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.phones.maps import remove_non_speech, unify_alphabets
from lexadapt.metrics.accuracy import ErrorCounts, LexiconScore, score_lexicon
from lexadapt.metrics.statistics import run_sign_test
from lexadapt.text.words import shuffle_words
from lexadapt.variants.expansion import expand_lexicon
from lexadapt.variants.options import PruningOptions
lazy from lexadapt.base.optimizer import limit_to_one_thread

# Training rules or trees on this many words takes about as long as starting worker processes.
_MIN_PARALLEL_WORDS = 20_000
_STAGE = "Training and testing on the folds"
_MIN_CURVE_WORDS = 100


class Fold(NamedTuple):
    """One task: train on the words of `shared` that are not in `test_words`, then predict `test_words`."""

    source: Lexicon
    shared: Lexicon
    test_words: Sequence[str]
    training: ConverterTrainingOptions
    title: str

    @property
    def is_neural(self) -> bool:
        return self.training.method == "neural"


def split_folds(shared: Lexicon, fold_count: int) -> list[list[str]]:
    if not 2 <= fold_count <= len(shared):
        message = f"{len(shared):,} words cannot be split into {fold_count} folds"
        raise LexadaptError(message, "Set `folds` to at least 2, and at most the number of words.")
    words = shuffle_words(shared, "folds")
    return [words[index::fold_count] for index in range(fold_count)]


def plan_folds(
    source: Lexicon,
    shared: Lexicon,
    folds: Sequence[Sequence[str]],
    training: ConverterTrainingOptions,
    title_prefix: str = "",
) -> list[Fold]:
    source, title = _trim_source(source, shared), f"{title_prefix}{training.method} {training.input}"
    return [
        Fold(source, shared, test_words, training, f"{title}, fold {number} of {len(folds)}")
        for number, test_words in enumerate(folds, 1)
    ]


def _trim_source(source: Lexicon, shared: Lexicon) -> Lexicon:
    """Reduce what is sent to workers. Training reads only the phone inventory of the words outside `shared`."""
    entries = remove_non_speech(source).iter_entries()
    word_by_phone = {phone: word for word, variant in entries for phone in variant.phones}
    required_words = {*shared, *word_by_phone.values()}
    return source.select_words(word for word in source if word in required_words)


def cross_validate[Key](
    plans: Mapping[Key, Sequence[Fold]], pruning: PruningOptions, executor: Executor, progress: ProgressCallback
) -> dict[Key, Lexicon]:
    """Return each plan's predictions. The folds of all plans share the workers."""
    folds = [fold for plan in plans.values() for fold in plan]
    is_small = sum(len(fold.shared) for fold in folds) < _MIN_PARALLEL_WORDS
    if executor.nj is None and is_small and not any(fold.is_neural for fold in folds):
        executor = replace(executor, nj=1)
    # Tasks in this process report their own stages. Otherwise, only finished folds are counted.
    is_in_process = executor.should_run_in_process(len(folds))
    task_progress, fold_progress = (progress, ignore_progress) if is_in_process else (ignore_progress, progress)
    results = []
    fold_progress(_STAGE, 0, len(folds))
    for predictions in executor.map_tasks(partial(_run_fold, pruning, task_progress), folds):
        results.append(predictions.variants)
        fold_progress(_STAGE, len(results), len(folds))
    remaining = iter(results)
    return {
        key: Lexicon({word: variants for result in islice(remaining, len(plan)) for word, variants in result.items()})
        for key, plan in plans.items()
    }


def _run_fold(pruning: PruningOptions, progress: ProgressCallback, fold: Fold) -> Lexicon:
    test_words = set(fold.test_words)
    train_set = fold.shared.select_words(word for word in fold.shared if word not in test_words)
    with limit_to_one_thread() if fold.is_neural else nullcontext():
        converter = train_converter(fold.source, train_set, fold.training, prefix_progress(progress, fold.title))
        return expand_lexicon(fold.source.select_words(fold.test_words), [converter], pruning).lexicon


class SystemComparison(NamedTuple):
    """The numbers of words that are correct in only one of two systems, and the p-value of a sign test."""

    first: str
    second: str
    only_first: int
    only_second: int
    p: float


@dataclass(frozen=True)
class EvaluateResult:
    """The result of `evaluate`. A system is named by its method and its input, as in "tree gp2p".

    Attributes:
        before: The score of the unmodified source, after both lexicons are converted to one alphabet.
        scores: Each system's score on the test folds.
        comparisons: A sign test for each pair of systems.
        curves: Each system's errors on the first fold, by the number of training words.
        notes: Warnings.
    """

    before: LexiconScore
    scores: dict[str, LexiconScore]
    comparisons: list[SystemComparison]
    curves: dict[str, dict[int, ErrorCounts]]
    notes: list[str]

    def compute_error_reduction(self, system: str) -> tuple[float | None, float | None]:
        """Return the relative reductions of word errors and phone errors; None where the source has no errors."""
        before, after = self.before.errors, self.scores[system].errors
        pairs = ((before.word_errors, after.word_errors), (before.phone_errors, after.phone_errors))
        words, phones = (1 - remaining / initial if initial else None for initial, remaining in pairs)
        return words, phones


def evaluate_systems(
    source: Lexicon,
    shared: Lexicon,
    test_folds: Sequence[Sequence[str]],
    systems: Mapping[str, ConverterTrainingOptions],
    executor: Executor,
    progress: ProgressCallback,
    *,
    has_curves: bool,
) -> EvaluateResult:
    reference = shared.select_words(word for fold in test_folds for word in fold)
    baseline, baseline_reference, notes = unify_alphabets(source.select_words(reference), reference)
    full_size = len(shared) - len(test_folds[0])
    subsets = _sample_curve_subsets(shared, test_folds[0]) if has_curves else {}
    plans = {(name, full_size): plan_folds(source, shared, test_folds, training) for name, training in systems.items()}
    for (name, training), (size, subset) in product(systems.items(), subsets.items()):
        plans[name, size] = plan_folds(source, subset, test_folds[:1], training, f"{size:,} words: ")
    predictions = cross_validate(plans, PruningOptions(), executor, progress)

    scores = {name: score_lexicon(predictions[name, full_size], reference) for name in systems}
    first_fold = shared.select_words(test_folds[0])
    curves = {
        name: {size: count_top_errors(predictions[name, size], first_fold) for size in (*subsets, full_size)}
        for name in (systems if has_curves else ())
    }
    comparisons = []
    for first, second in combinations(scores, 2):
        first_correct, second_correct = scores[first].correct_words, scores[second].correct_words
        counts = len(first_correct - second_correct), len(second_correct - first_correct)
        comparisons.append(SystemComparison(first, second, *counts, run_sign_test(*counts)))
    notes = [f"the unmodified source was {note}" for note in notes]
    return EvaluateResult(score_lexicon(baseline, baseline_reference), scores, comparisons, curves, notes)


def _sample_curve_subsets(shared: Lexicon, test_words: Sequence[str]) -> dict[int, Lexicon]:
    """Map each training size (1/2, 1/4 and so on of the other words) to that many words plus `test_words`."""
    words = shuffle_words(set(shared).difference(test_words), "curve")
    sizes = sorted(size for shift in range(1, 7) if (size := len(words) >> shift) >= _MIN_CURVE_WORDS)
    return {size: shared.select_words([*words[:size], *test_words]) for size in sizes}
