"""Variant probabilities that back off from regional counts to pooled counts, then to converters and the lexicon.

P(v | w, r) = (c(v, w, r) + a P(v | w)) / (c(w, r) + a), and P(v | w) backs off to the converters in the same way.
The parameters are fitted by leave-one-speaker-out likelihood.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, compute_dense_ids
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.variants.counts import Counts, sum_duplicate_rows
from lexadapt.variants.expansion import build_variants
from lexadapt.variants.options import PruningOptions

_CONCENTRATIONS = (2.0 ** np.arange(-3, 8.5, 0.5)).tolist()
_FRACTIONS = [0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]
# A converter that was trained on the same counts overfits them, so the pooled concentration is capped.
_POOLED_GRID = {
    "pooled_concentration": [value for value in _CONCENTRATIONS if value <= 16],
    "canonical_weight": _FRACTIONS,
    "unseen_mass": _FRACTIONS,
}
_MAX_ROWS, _MIN_TOKENS = 150_000, 100
_UNSEEN_PROB = 1e-3  # The assumed probability of any one unseen variant. The fit is insensitive to it.
type VariantWeights = dict[Phones, float]


class SmoothingParameters(NamedTuple):
    """The parameters of the back-off."""

    regional_concentration: float = 4.0  # The pseudocount of the pooled distribution in a region's distribution.
    pooled_concentration: float = 2.0  # The pseudocount of the converters' distribution in the pooled distribution.
    # The weight of the lexicon's own variants in their interpolation with the converters'.
    canonical_weight: float = 0.1
    unseen_mass: float = 0.1  # The probability reserved for variants that are in neither.


class SmoothingData(NamedTuple):
    """One row per speaker and variant: four IDs, the count, and the variant's probabilities without counts."""

    speakers: Array
    regions: Array
    words: Array
    variants: Array
    counts: Array
    converter_probs: Array
    lexicon_probs: Array


def fit_smoothing(data: SmoothingData) -> SmoothingParameters:
    if data.counts.sum() < _MIN_TOKENS:
        return SmoothingParameters()
    step = 1 + len(data.counts) // _MAX_ROWS
    counts, converter_probs, lexicon_probs = (column[::step] for column in data[-3:])

    def sum_groups(ids: Array, subgroup_ids: Array | None = None) -> Array:
        keys = ids if subgroup_ids is None else compute_dense_ids(ids * (subgroup_ids.max() + 1) + subgroup_ids)
        totals: Array = np.bincount(keys, data.counts)[keys][::step]
        return totals

    speaker_totals, speaker_word_totals = sum_groups(data.speakers), sum_groups(data.speakers, data.words)

    def count_held_out(groups: Array, peer_groups: Array) -> tuple[Array, Array]:
        """Count each variant and word in its group, without the speaker, or without one token if it has no peers."""
        max_removed = np.where(speaker_totals == sum_groups(peer_groups), 1, np.inf)
        variant_counts = sum_groups(groups, data.variants) - np.minimum(counts, max_removed)
        word_counts = sum_groups(groups, data.words) - np.minimum(speaker_word_totals, max_removed)
        return variant_counts.clip(0), word_counts.clip(0)

    def compute_pooled_probs(trial: SmoothingParameters, held_out: tuple[Array, Array]) -> Array:
        mixture = (1 - trial.canonical_weight) * converter_probs + trial.canonical_weight * lexicon_probs
        prior = (1 - trial.unseen_mass) * mixture + trial.unseen_mass * _UNSEEN_PROB
        return _smooth_arrays(*held_out, prior, trial.pooled_concentration)

    def compute_likelihood(probs: Array, weights: Array = counts) -> float:
        return round(float(weights @ np.log(probs)), 6)

    # The pooled lexicon serves speakers of unknown region, so its parameters are fitted first and independently.
    best, single_group = SmoothingParameters(), np.zeros_like(data.regions)
    held_out = count_held_out(single_group, single_group)
    for name, values in [*_POOLED_GRID.items()] * 2:
        trials = [best, *(best._replace(**{name: value}) for value in values)]
        best = max(trials, key=lambda trial: compute_likelihood(compute_pooled_probs(trial, held_out)))
    prior = compute_pooled_probs(best, count_held_out(single_group, data.regions))
    held_out, weights = count_held_out(data.regions, data.regions), counts * (data.regions[::step] > 0)
    values = [best.regional_concentration, *_CONCENTRATIONS]
    concentration = max(values, key=lambda value: compute_likelihood(_smooth_arrays(*held_out, prior, value), weights))
    return best._replace(regional_concentration=concentration)


def _smooth_arrays(variant_counts: Array, word_counts: Array, prior: Array, concentration: float) -> Array:
    probs: Array = (variant_counts + concentration * prior) / (word_counts + concentration)
    return probs


class BackoffEstimator:
    """A word's probabilities sum to slightly less than 1; the remainder is the mass of unseen variants.

    `counts` comes from `match_counts_to_lexicon`, and `expanded_lexicon` is `lexicon` after any converters.
    """

    def __init__(
        self, counts: Counts, lexicon: Lexicon, expanded_lexicon: Lexicon, smoothing: SmoothingParameters | None = None
    ) -> None:
        self._counts, self._lexicon, self._expanded = counts, lexicon, expanded_lexicon
        self._pooled_counts, self._pooled_probs = counts.group_by_word(), dict[str, VariantWeights]()
        self._region_ids = assign_ids(["", *(region.casefold() for region in counts.regions)])
        speaker_regions = np.array([self._region_ids[region.casefold()] for region, _ in counts.speakers], np.int64)
        self._unigram_regions = speaker_regions[counts.unigrams[:, 0]]
        self.smoothing = smoothing or fit_smoothing(self._build_smoothing_data())

    def compute_pooled_probs(self, word: str) -> VariantWeights:
        """Return the variants of `word` over all regions, by descending probability."""
        if word not in self._pooled_probs:
            _, concentration, canonical_weight, unseen_mass = self.smoothing
            prior: VariantWeights = {}
            for lexicon, weight in ((self._lexicon, canonical_weight), (self._expanded, 1 - canonical_weight)):
                for variant in lexicon.get(word) or self._lexicon[word]:
                    prior[variant.phones] = prior.get(variant.phones, 0.0) + (1 - unseen_mass) * weight * variant.prob
            self._pooled_probs[word] = _smooth_counts(self._pooled_counts.get(word, {}), prior, concentration)
        return self._pooled_probs[word]

    def compute_regional_probs(self, word: str, region: str, max_variants: int | None = None) -> VariantWeights:
        """Return the variants in `region`, most probable first. Any after the first `max_variants` may be absent."""
        counts, pooled = self.get_regional_counts(region).get(word), self.compute_pooled_probs(word)
        if not counts:
            return pooled
        prior = dict(islice(pooled.items(), max_variants)) | {phones: pooled.get(phones, 0.0) for phones in counts}
        return _smooth_counts(counts, prior, self.smoothing.regional_concentration)

    def get_regional_counts(self, region: str) -> dict[str, VariantWeights]:
        return self._regional_counts.get(region.casefold(), {})

    def build_lexicon(self, pruning: PruningOptions, region: str = "", words: Iterable[str] | None = None) -> Lexicon:
        """Return the most probable variants of each word, normalized to sum to 1."""
        variants, limit = {}, pruning.max_variants
        for word in self._lexicon if words is None else words:
            ranked = list(islice(self.compute_regional_probs(word, region, limit).items(), limit))
            variants[word] = build_variants(pruning.prune_variants(ranked), self._lexicon[word][0])
        return replace(self._lexicon, variants=variants, scale="sum", notes=())

    @cached_property
    def _regional_counts(self) -> dict[str, dict[str, VariantWeights]]:
        rows = np.column_stack([self._unigram_regions, self._counts.unigrams[:, 1]])
        rows, totals = sum_duplicate_rows(rows, self._counts.unigram_counts[:, :1])
        tables: list[dict[str, VariantWeights]] = [{} for _ in self._region_ids]
        for (region_id, variant_id), total in zip(rows.tolist(), totals[:, 0].tolist(), strict=True):
            word, phones = self._counts.variants[variant_id]
            if region_id and word:
                tables[region_id].setdefault(word, {})[phones] = total
        return dict(zip(self._region_ids, tables, strict=True))

    def _build_smoothing_data(self) -> SmoothingData:
        counts = self._counts
        vocabulary = assign_ids(["", *(word for word, _ in counts.variants)])
        word_ids = np.array([vocabulary[word] for word, _ in counts.variants], np.int64)
        mask = (word_ids[counts.unigrams[:, 1]] > 0) & (counts.unigram_counts[:, 0] > 0)
        speakers, variants = counts.unigrams[mask].T
        priors = []
        for lexicon in (self._expanded, self._lexicon):
            probs = {(w, v.phones): v.prob for w in self._pooled_counts for v in lexicon.get(w) or self._lexicon[w]}
            priors.append(np.array([probs.get(variant, 0.0) for variant in counts.variants])[variants])
        keys = speakers, self._unigram_regions[mask], word_ids[variants], variants
        return SmoothingData(*keys, counts.unigram_counts[mask, 0], *priors)


def _smooth_counts(counts: VariantWeights, prior: VariantWeights, concentration: float) -> VariantWeights:
    total = sum(counts.values()) + concentration
    probs = {phones: concentration * prob / total for phones, prob in prior.items()}
    for phones, count in counts.items():
        probs[phones] = probs.get(phones, 0.0) + count / total
    return dict(sorted(probs.items(), key=itemgetter(1), reverse=True))
