"""Iterative variant learning: propose, align, count, generalize, prune, and evaluate on development speech."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lexadapt.base.progress import ProgressCallback, ignore_progress, prefix_progress
from lexadapt.converters.converter import Converter
from lexadapt.converters.training import ConverterTrainingOptions, train_from_counts
from lexadapt.learning.dataset import EmissionDataset
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation, get_best_variant, merge_variants
from lexadapt.search.viterbi_aligner import ViterbiAligner
from lexadapt.variants.backoff import BackoffEstimator
from lexadapt.variants.counts import Counts
from lexadapt.variants.expansion import expand_lexicon
from lexadapt.variants.lexicon_matching import PhoneNormalizer
from lexadapt.variants.options import PruningOptions
from lexadapt.variants.pruning import filter_variants, find_protected_variants, select_by_utility

_CANDIDATE_PRUNING = PruningOptions(6, 0.02)
# The probability of an unobserved canonical form, which other speakers may still use.
_UNSEEN_CANONICAL_PROB = 0.02
# Forms that phone recognition outputs only once are mostly noise.
_MIN_DECODED_COUNT = 2
# Automatic transcriptions need a higher rule score threshold than manual ones.
_RULE_THRESHOLD = 3.0


class IterationStats(NamedTuple):
    """The development-set statistics of one iteration."""

    gain: float  # The mean log likelihood per utterance, relative to the input lexicon.
    standard_error: float  # Of the gain over the previous iteration.
    variants_per_word: float
    is_accepted: bool  # The gain over the previous iteration exceeds its standard error.


class VariantModel(NamedTuple):
    """Pronunciation counts, and the rules that generalize them."""

    counts: Counts
    rules: Converter


class PronunciationLearner:
    """Learns the variants of one corpus.

    Args:
        canonical: The canonical forms of all words.
        corpus_lexicon: The subset of `canonical` that occurs in the corpus.
        proposals: The corpus's words, with the variants from the user's rules and converter.
    """

    def __init__(
        self, canonical: Lexicon, corpus_lexicon: Lexicon, proposals: Lexicon, pruning: PruningOptions
    ) -> None:
        self._canonical, self._corpus_lexicon = canonical, corpus_lexicon
        self._proposals, self._pruning = proposals, pruning
        self._normalizer, self._phone_counts = PhoneNormalizer(canonical), canonical.count_phones()

    def run_iterations(
        self, train: EmissionDataset, dev: EmissionDataset, max_iterations: int, progress: ProgressCallback
    ) -> tuple[Lexicon, VariantModel, list[IterationStats]]:
        """Return the candidates and the model of the last accepted iteration, or else of the first."""
        current, history = self._corpus_lexicon, list[IterationStats]()
        baseline = previous = dev.align_utterances(current, prefix_progress(progress, "Input lexicon")).scores
        for iteration in range(1, max_iterations + 1):
            iteration_progress = prefix_progress(progress, f"Round {iteration}")
            candidates, model = self.run_iteration(train, current, iteration_progress)
            pooled, regional = self.build_lexicons(model, self._corpus_lexicon)
            scores = dev.align_utterances(pooled, iteration_progress, regional).scores
            deltas = np.array([scores[key] - previous[key] for key in scores if key in previous] or [0.0])
            error = float(deltas.std() / math.sqrt(max(1, len(deltas) - 1)))
            gain = float(np.mean([scores[key] - baseline[key] for key in scores if key in baseline] or [0.0]))
            is_accepted = bool(deltas.mean() > error + 1e-3)
            history.append(IterationStats(gain, error, len(pooled.list_pronunciations()) / len(pooled), is_accepted))
            if is_accepted or iteration == 1:
                best = candidates, model
            if not is_accepted:
                break
            current, previous = pooled, scores
        return *best, history

    def run_iteration(
        self, train: EmissionDataset, current: Lexicon, progress: ProgressCallback
    ) -> tuple[Lexicon, VariantModel]:
        """Return the candidate variants for the next alignment, and the model that they come from."""
        candidates = self._propose_variants(train, current, progress)
        # The first alignment uses the weights of the proposals, and the second uses estimated weights.
        for _ in range(2):
            model = self.fit_model(train.align_utterances(candidates, progress).counts)
            prior = _apply_rules(self._corpus_lexicon, model.rules)
            candidates = BackoffEstimator(model.counts, self._corpus_lexicon, prior).build_lexicon(_CANDIDATE_PRUNING)
        return candidates, model

    def fit_model(self, counts: Counts) -> VariantModel:
        options = ConverterTrainingOptions("rates", threshold=_RULE_THRESHOLD)
        return VariantModel(counts, train_from_counts(self._canonical, counts.group_by_word(), options))

    def build_lexicons(
        self, model: VariantModel, lexicon: Lexicon, pruning: PruningOptions | None = None
    ) -> tuple[Lexicon, dict[str, Lexicon]]:
        """Return the pooled lexicon, and for each region a lexicon of the words that it has counts of."""
        pruning, counts = pruning or self._pruning, model.counts
        counts = counts.relabel_variants([key if not key[0] or key[0] in lexicon else None for key in counts.variants])
        estimator = BackoffEstimator(counts, lexicon, _apply_rules(lexicon, model.rules, pruning.max_variants))
        regional = {
            region.casefold(): estimator.build_lexicon(pruning, region, estimator.get_regional_counts(region))
            for region in counts.regions
        }
        return estimator.build_lexicon(pruning), regional

    def _propose_variants(self, train: EmissionDataset, current: Lexicon, progress: ProgressCallback) -> Lexicon:
        counts = self._normalizer.replace_stress(train.decode_phones(current, progress, self._phone_counts))
        sources = [current, self._proposals]
        if counts.token_count:
            decoded = {
                word: merge_variants(forms)
                for word, form_counts in counts.group_by_word().items()
                if (forms := [Pronunciation(form, n) for form, n in form_counts.items() if n >= _MIN_DECODED_COUNT])
            }
            sources += [Lexicon(decoded), _apply_rules(self._corpus_lexicon, self.fit_model(counts).rules)]
        variants = {word: self._merge_proposals(word, sources, train.aligner) for word in current}
        return replace(current, variants=variants, scale="sum")

    def _merge_proposals(
        self, word: str, sources: Sequence[Lexicon], aligner: ViterbiAligner
    ) -> tuple[Pronunciation, ...]:
        """Drop proposals with unknown phones. Those with equal units are merged, into a canonical form if possible."""
        canonical = [variant.phones for variant in self._corpus_lexicon[word]]
        forms_by_units = {tuple(aligner.get_units(phones)): phones for phones in reversed(canonical)}
        proposals = [
            v if v.phones in canonical else v._replace(phones=forms_by_units.setdefault(units, v.phones))
            for source in sources
            for v in source.get(word, ())
            if None not in (units := tuple(aligner.get_units(v.phones)))
        ]
        ranked = sorted(merge_variants(proposals), key=lambda variant: -variant.prob)
        return merge_variants(ranked[: 2 * _CANDIDATE_PRUNING.max_variants])


def _apply_rules(lexicon: Lexicon, rules: Converter, max_variants: int = 0) -> Lexicon:
    pruning = PruningOptions(max(max_variants, _CANDIDATE_PRUNING.max_variants), 0.005)
    return expand_lexicon(lexicon, [rules], pruning, ignore_progress).lexicon


def finalize_variants(
    pooled: Lexicon, lexicon: Lexicon, canonical: Lexicon, frequencies: Mapping[str, float] | None
) -> Lexicon:
    """Restore a canonical form where `lexicon` has none. With word `frequencies`, also prune confusable variants."""
    restored = dict(lexicon.variants)
    for word, variants in lexicon.variants.items():
        if not any(variant.phones == base.phones for variant in variants for base in canonical[word]):
            default = get_best_variant(canonical[word])._replace(prob=_UNSEEN_CANONICAL_PROB, weight=None)
            restored[word] = merge_variants([*variants, default])
    lexicon = replace(lexicon, variants=restored)
    if frequencies is None or not lexicon:
        return lexicon
    # A word that the language model never predicts cannot cause a confusion.
    competitors = Lexicon({w: lexicon.get(w) or pooled[w] for w in pooled if w in frequencies or w in lexicon})
    protected = find_protected_variants(competitors, canonical)
    return filter_variants(lexicon, select_by_utility(competitors, frequencies, protected))
