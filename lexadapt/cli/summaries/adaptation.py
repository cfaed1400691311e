"""Summaries of the commands that train and evaluate converters."""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path

from lexadapt.base.errors import format_count, format_list
from lexadapt.cli.summaries.lexicons import format_compatibility
from lexadapt.cli.summaries.summary import Summary, format_table
lazy from lexadapt.adaptation.active_learning import Suggestion
lazy from lexadapt.adaptation.cross_validation import EvaluateResult
lazy from lexadapt.adaptation.model_output import LearnResult
lazy from lexadapt.adaptation.outliers import SuspectsResult
lazy from lexadapt.adaptation.pipeline import AdaptResult
lazy from lexadapt.converters.converter import Converter
lazy from lexadapt.metrics.accuracy import ErrorCounts, LexiconScore

_STAGE_TITLES = {
    "before": "before: the unmodified source",
    "phone_map": "context-free phone map",
    "rules": "rules only",
    "after": "after: adapted",
}
_ADAPT_OUTPUTS = {
    "lexiconp.txt": "the lexicon; each word's most probable variant has weight 1",
    "rules.txt": "editable rules, for `expand --rules`",
    "model": "the converter, for `expand --model`",
    "dict": "Kaldi dict directory",
    "lang": "Kaldi lang directory",
    "lang_k2": "icefall lang directory",
    "report.html": "accuracy, rules and confusions",
}


def summarize_adapt(result: AdaptResult, arguments: Namespace) -> Summary:
    stages = {}
    if held_out := result.held_out:
        rules = {} if result.converter.method == "tbl" else {"rules": held_out.curve[max(held_out.curve)]}
        stages = {"before": held_out.before, "phone_map": held_out.curve[0], **rules, "after": held_out.after}
    data = {
        **result.counts,
        "rules": len(result.converter.rules.corrections),
        "failures": len(result.failures),
        "held_out": {name: _serialize_errors(errors) for name, errors in stages.items()},
        "compatible_lang_dirs": result.compatible_lang_dirs,
    }
    return Summary(data, _format_adaptation(result, stages, arguments.out), result.notes)


def _format_adaptation(result: AdaptResult, stages: Mapping[str, ErrorCounts], out: Path) -> Iterator[str]:
    counts = result.counts
    yield _describe_converter(result.converter, counts["trained"])
    yield f"Converted {format_count(counts['converted'], 'word')}, and kept the target's {counts['kept']:,}."
    if strategy := result.g2p_strategy:
        accuracies = "; ".join(f"{name}: {errors.word_accuracy:.1%}" for name, errors in strategy.errors.items())
        suffix = f" Held-out word accuracy: {accuracies}." if accuracies else ""
        yield f"Predicted {format_count(counts['predicted'], 'word')} by {strategy.name}.{suffix}"
    if stages:
        rows = [
            (_STAGE_TITLES[name], f"{errors.word_accuracy:.1%}", f"{errors.phone_accuracy:.1%}")
            for name, errors in stages.items()
        ]
        title = f"\nAccuracy on {stages['after'].word_count:,} held-out words"
        yield from format_table([("", "words", "phones"), *rows], "<>>", title)
    else:
        yield "The lexicons share too few words to hold some out, so accuracy was not measured."
    yield from _format_first_rules(result.converter)
    outputs = [(out / name, description) for name, description in _ADAPT_OUTPUTS.items()]
    yield from [*format_table(outputs, "<<", "\nWrote"), "", *format_compatibility(result.compatible_lang_dirs)]


def summarize_learn(result: LearnResult, arguments: Namespace) -> Summary:
    converter = result.converter
    lines = [_describe_converter(converter, result.word_count), *_format_first_rules(converter)]
    lines.append(f"\nAll rules: {arguments.model / 'rules.txt'}")
    return Summary({"words": result.word_count, "rules": len(converter.rules.corrections)}, lines, result.notes)


def _describe_converter(converter: Converter, word_count: int) -> str:
    model = {"neural": "a network and ", "tree": "decision trees and "}.get(converter.method, "")
    rules = format_count(len(converter.rules.corrections), "rule")
    return f"Learned {model}{rules} from {format_count(word_count, 'word')}."


def _format_first_rules(converter: Converter) -> list[str]:
    rules = converter.rules.corrections[:5]
    rows = [(rule.text, ", ".join(rule.statistics.examples) if rule.statistics else "") for rule in rules]
    return format_table(rows, "<<", "\nThe first rules") if rows else []


def summarize_evaluate(result: EvaluateResult, arguments: Namespace) -> Summary:
    systems, curves = {}, {}
    for name, score in result.scores.items():
        words, phones = result.compute_error_reduction(name)
        systems[name] = _serialize_score(score) | {"word_error_reduction": words, "phone_error_reduction": phones}
    for name, curve in result.curves.items():
        curves[name] = {size: errors.word_accuracy for size, errors in curve.items()}
    before = _serialize_score(result.before)
    data = {"before": before, "systems": systems, "comparisons": result.comparisons, "curves": curves}
    return Summary(data, _format_evaluation(result), result.notes)


def _format_evaluation(result: EvaluateResult) -> Iterator[str]:
    scores = result.scores
    rows: list[tuple[object, ...]] = [("", "words", "phones", *result.before.class_accuracy)]
    for name, score in {"unmodified source": result.before, **scores}.items():
        words = _format_accuracy(score.errors.word_accuracy, *score.word_interval)
        phones = _format_accuracy(score.errors.phone_accuracy, *score.phone_interval)
        rows.append((name, words, phones, *score.class_accuracy.values()))
    title = f"Accuracy on {result.before.errors.word_count:,} words, with 95% intervals"
    yield from format_table(rows, "<>>>>>", title)
    rows = [("", "words", "phones", "reference recall", "reference probability", "calibration error")]
    for name, score in scores.items():
        reductions = ["-" if value is None else f"{value:.1%}" for value in result.compute_error_reduction(name)]
        probability, calibration = f"{score.reference_prob:.1%}", f"{score.calibration_error:.3f}"
        rows.append((name, *reductions, score.reference_recall, probability, calibration))
    yield from format_table(rows, "<>>>>>", "\nRelative error reduction, and the top three variants")
    if result.comparisons:
        rows = [(c.first, c.only_first, c.second, c.only_second, f"p = {c.p:.2g}") for c in result.comparisons]
        yield from format_table(rows, "<><><", "\nWords that are correct in only one of two systems")
    error_types = dict.fromkeys(name for score in scores.values() for name in score.error_types)
    rows = [(name, *(score.error_types.get(name, 0) for score in scores.values())) for name in error_types]
    yield from format_table([("", *scores), *rows], "<" + ">" * len(scores), "\nRemaining phone errors")
    if curves := list(result.curves.values()):
        rows = [(f"{size:,}", *(f"{curve[size].word_accuracy:.1%}" for curve in curves)) for size in curves[0]]
        title = "\nWord accuracy on the first fold, by the number of training words"
        yield from format_table([("", *result.curves), *rows], ">" * (1 + len(curves)), title)


def _format_accuracy(accuracy: float, low: float, high: float) -> str:
    return f"{accuracy:.2%} ({100 * low:.1f}-{100 * high:.1f})"


def _serialize_errors(errors: ErrorCounts) -> dict[str, object]:
    return {**vars(errors), "word_accuracy": errors.word_accuracy, "phone_accuracy": errors.phone_accuracy}


def _serialize_score(score: LexiconScore) -> dict[str, object]:
    metrics = {name: value for name, value in vars(score).items() if name not in ("errors", "correct_words")}
    return _serialize_errors(score.errors) | metrics


def summarize_suspects(result: SuspectsResult, arguments: Namespace) -> Summary:
    rows = [
        (entry.line, entry.word, " ".join(entry.phones), " ".join(entry.expected), f"{entry.suspicion:.1f}")
        for entry in result.entries
    ]
    notes = []
    if words := result.unscored_words:
        count = format_count(len(words), "word")
        notes.append(f"could not score {count} with a character that no other fold has: {format_list(words, 10)}")
    lines = format_table([("line", "word", "actual", "expected", "suspicion"), *rows], "><<<>")
    return Summary(result.entries, lines, notes)


def summarize_suggest(suggestions: list[Suggestion], arguments: Namespace) -> Summary:
    return Summary(suggestions, [f"{item.word}\t{' '.join(item.prediction)}" for item in suggestions])


summarize_learn_g2p = summarize_learn
