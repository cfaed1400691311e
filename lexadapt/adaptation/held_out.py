"""A converter's accuracy on shared words that are held out from training."""

from typing import NamedTuple

import numpy as np

from lexadapt.adaptation.difference import measure_lexicon_overlap
from lexadapt.base.progress import ProgressCallback
from lexadapt.converters.converter import Converter, RuleConverter
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.phones.maps import unify_alphabets
from lexadapt.metrics.accuracy import ErrorCounts, Overlap, count_pronunciation_errors, get_best_pronunciations
from lexadapt.text.words import shuffle_words
from lexadapt.variants.expansion import expand_lexicon
from lexadapt.variants.options import PruningOptions

_MIN_SHARED_WORDS = 50
_MAX_HELD_OUT_WORDS = 1000
_CURVE_POINT_COUNT = 12


class HeldOutEvaluation(NamedTuple):
    """Errors on the held-out words.

    Attributes:
        before: The errors of the unmodified source, after both lexicons are converted to one alphabet.
        after: The errors of the converter.
        curve: The errors by the number of rules applied. With 0 rules, only the context-free phone map applies.
        remaining: The differences between the converter's predictions and the target.
    """

    before: ErrorCounts
    after: ErrorCounts
    curve: dict[int, ErrorCounts]
    remaining: Overlap


def count_top_errors(predictions: Lexicon, reference: Lexicon) -> ErrorCounts:
    """Count the errors of each word's most probable prediction."""
    return count_pronunciation_errors(get_best_pronunciations(predictions), reference)


def select_held_out_words(shared: Lexicon) -> Lexicon:
    """Select a tenth of the shared words, or none if there are too few."""
    word_count = min(len(shared) // 10, _MAX_HELD_OUT_WORDS) if len(shared) >= _MIN_SHARED_WORDS else 0
    return shared.select_words(sorted(shuffle_words(shared, "test")[:word_count]))


def evaluate_held_out(
    source: Lexicon, reference: Lexicon, converter: Converter, progress: ProgressCallback
) -> HeldOutEvaluation:
    inputs, total = source.select_words(reference), len(converter.rules.corrections)
    points = np.geomspace(1, total + 1, _CURVE_POINT_COUNT).round().astype(int).clip(max=total)
    rule_counts = sorted({0, *points.tolist()})
    curve: dict[int, ErrorCounts] = {}
    for rule_count in rule_counts:
        progress("Testing on held-out words", len(curve), len(rule_counts))
        truncated = RuleConverter(converter.rules.limit_corrections(rule_count), input=converter.input)
        curve[rule_count] = count_top_errors(expand_lexicon(inputs, [truncated], PruningOptions()).lexicon, reference)
    predictions = expand_lexicon(inputs, [converter], PruningOptions()).lexicon
    before = count_top_errors(*unify_alphabets(inputs, reference)[:2])
    remaining = measure_lexicon_overlap(predictions or inputs, reference)
    return HeldOutEvaluation(before, count_top_errors(predictions, reference), curve, remaining)
