"""The evaluation of learned variants by decoding the development speakers."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lexadapt.base.progress import ProgressCallback, prefix_progress
from lexadapt.decoding.batch_decoder import BatchDecoder, Hypotheses
from lexadapt.decoding.context import DecodingContext
from lexadapt.decoding.tuning import create_error_counter, sample_loaders, tokenize_references, tune_weights_jointly
from lexadapt.emissions.providers import EmissionLoader
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.metrics.attribution import WordVariant, attribute_errors
from lexadapt.metrics.error_rate import EditCounts, count_utterance_edits, stack_errors_and_lengths, sum_edits
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.search.decoding_graph import DecodingWeights
from lexadapt.variants.options import PruningOptions
from lexadapt.variants.pruning import filter_variants

_MAX_DEV_SECONDS = 7200
# A variant is harmful if it introduces this many more errors than it corrects. A single error can be random.
_MIN_NET_ERRORS = 2


@dataclass(frozen=True)
class DevEvaluation:
    """The word errors of the development speakers."""

    before: EditCounts  # With the input lexicon.
    after: EditCounts  # With the learned lexicon, without `harmful_variants`.
    pruning: PruningOptions  # The selected setting.
    harmful_variants: set[WordVariant]
    is_improvement: bool  # There are fewer errors, or equally many and no variant introduced one.


def evaluate_variants(
    context: DecodingContext,
    loaders: Sequence[EmissionLoader],
    canonical: Lexicon,
    build_lexicons: Callable[[PruningOptions], LexiconSet],
    prunings: Sequence[PruningOptions],
    progress: ProgressCallback,
) -> DevEvaluation:
    """`prunings` go from narrow to wide. A wider one is selected if it reduces errors by over one standard error."""
    loaders = sample_loaders(loaders, _MAX_DEV_SECONDS)
    references = tokenize_references((loader.utterance for loader in loaders), context.lm)

    def decode_dev(decoder: BatchDecoder, weights: DecodingWeights, title: str) -> tuple[Hypotheses, list[EditCounts]]:
        hypotheses = decoder.decode_utterances(loaders, weights, prefix_progress(progress, title))
        return hypotheses, list(count_utterance_edits(references, hypotheses.words).values())

    pruning, lexicons = prunings[0], build_lexicons(prunings[0])
    baseline_decoder, decoder = context.create_decoder(LexiconSet(canonical)), context.create_decoder(lexicons)
    tuning_progress = prefix_progress(progress, "Tuning")
    counters = [create_error_counter(d, loaders, references, tuning_progress) for d in (baseline_decoder, decoder)]
    baseline_weights, weights = tune_weights_jointly(counters, context.provider.weights, (True, True))
    baseline, before = decode_dev(baseline_decoder, baseline_weights, "Input lexicon")
    hypotheses, after = decode_dev(decoder, weights, "Learned variants")
    for wider_pruning in prunings[1:]:
        wider_lexicons = build_lexicons(wider_pruning)
        wider_hypotheses, edits = decode_dev(context.create_decoder(wider_lexicons), weights, "More variants")
        corrected = stack_errors_and_lengths(after)[0] - stack_errors_and_lengths(edits)[0]
        if corrected.sum() > math.sqrt(np.square(corrected).sum()):
            pruning, lexicons, hypotheses, after = wider_pruning, wider_lexicons, wider_hypotheses, edits
    attribution = attribute_errors(references, baseline.words, hypotheses.variants, baseline_decoder.vocabulary.pooled)
    harmful = {
        (baseline_decoder.vocabulary.entries[word], phones)
        for word, phones in attribution.substituted_words
        if attribution.count_introduced((word, phones)) - attribution.corrected[word, phones] >= _MIN_NET_ERRORS
    }
    if harmful:
        decoder = context.create_decoder(remove_variants(lexicons, harmful))
        after = decode_dev(decoder, weights, "Without harmful variants")[1]
    old, new = sum_edits(before), sum_edits(after)
    is_improvement = new.errors < old.errors or (new.errors == old.errors and not attribution.total_introduced)
    return DevEvaluation(old, new, pruning, harmful, is_improvement)


def remove_variants(lexicons: LexiconSet, variants: Collection[WordVariant]) -> LexiconSet:
    def filter_lexicon(lexicon: Lexicon) -> Lexicon:
        return filter_variants(lexicon, {(word, v.phones) for word, v in lexicon.iter_entries()}.difference(variants))

    regional = {region: filter_lexicon(lexicon) for region, lexicon in lexicons.regional.items()}
    return replace(lexicons, pooled=filter_lexicon(lexicons.pooled), regional=regional)
