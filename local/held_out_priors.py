"""Predict held-out speakers' pronunciations with pooled priors, with per-region counts, and with back-off.

Each predictor reserves probability mass for unlisted variants. One shared phone bigram model distributes that mass.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

import lexadapt
from lexadapt.base.arrays import Array
from lexadapt.base.text import read_text
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.variants.backoff import BackoffEstimator, VariantWeights
from lexadapt.variants.counts import Counts
from lexadapt.variants.lexicon_matching import match_counts_to_lexicon

type Predictor = Callable[[str, str], VariantWeights]
_SUBSAMPLE_TOKEN_COUNT, _FOLD_COUNT = 500, 4


class HeldOutScorer:
    def __init__(self, train_counts: Counts, test_counts: Counts) -> None:
        self._bigrams = Counter(pair for _, phones in train_counts.variants for pair in pairwise(("", *phones, "")))
        self._unigrams = Counter(first for first, _ in self._bigrams.elements())
        self.token_counts: dict[tuple[str, str], Counter[Phones]] = {}
        for (speaker, variant_id), count in zip(
            test_counts.unigrams.tolist(), test_counts.unigram_counts[:, 0].tolist(), strict=True
        ):
            word, phones = test_counts.variants[variant_id]
            if word:
                self.token_counts.setdefault((word, test_counts.speakers[speaker][0]), Counter())[phones] += count

    def compute_totals(self, predictor: Predictor, keys: Iterable[tuple[str, str]]) -> Array:
        """Return the token count, the total cross-entropy in bits, and the number of correctly predicted tokens."""
        token_count = bits = correct_count = 0.0
        for key in keys:
            variant_probs = predictor(*key)
            unseen_mass = 1 - sum(variant_probs.values())
            for phones, count in self.token_counts[key].items():
                token_count += count
                bits -= count * math.log2(
                    variant_probs.get(phones, 0.0) + unseen_mass * self._compute_bigram_prob(phones)
                )
                correct_count += count * (phones == next(iter(variant_probs)))
        return np.array([token_count, bits, correct_count])

    def _compute_bigram_prob(self, phones: Phones) -> float:
        pairs = pairwise(("", *phones, ""))
        return math.prod(
            (self._bigrams[pair] + 0.1) / (self._unigrams[pair[0]] + 0.1 * len(self._unigrams)) for pair in pairs
        )


def build_predictors(counts: Counts, lexicon: Lexicon, expanded_lexicon: Lexicon) -> dict[str, Predictor]:
    estimator = BackoffEstimator(counts, lexicon, expanded_lexicon)
    estimator_without_rules = BackoffEstimator(counts, lexicon, lexicon)

    @cache
    def build_regional_estimator(region: str) -> BackoffEstimator:
        regional_counts = counts.select_speakers(lambda name, _: name == region)
        return BackoffEstimator(
            replace(regional_counts, speakers=[("", speaker) for _, speaker in regional_counts.speakers]),
            lexicon,
            expanded_lexicon,
        )

    return {
        "pooled": lambda word, _: estimator.compute_pooled_probs(word),
        "own region": lambda word, region: build_regional_estimator(region).compute_pooled_probs(word),
        "back-off": estimator.compute_regional_probs,
        "back-off, no rules": estimator_without_rules.compute_regional_probs,
    }


def subsample_regions(counts: Counts, regions: Collection[str]) -> Counts:
    """Keep at most `_SUBSAMPLE_TOKEN_COUNT` random word tokens in each of `regions`."""
    rng, unigram_counts = np.random.default_rng(0), counts.unigram_counts.copy()
    is_word = np.array([bool(word) for word, _ in counts.variants])[counts.unigrams[:, 1]]
    unigram_regions = np.array([region for region, _ in counts.speakers])[counts.unigrams[:, 0]]
    for region in regions:
        rows = np.flatnonzero((unigram_regions == region) & is_word)
        row_counts = unigram_counts[rows, 0].astype(np.int64)
        unigram_counts[rows, 0] = rng.multivariate_hypergeometric(
            row_counts, min(_SUBSAMPLE_TOKEN_COUNT, row_counts.sum())
        )
    return replace(
        counts,
        unigrams=counts.unigrams[unigram_counts[:, 0] > 0],
        unigram_counts=unigram_counts[unigram_counts[:, 0] > 0],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("lexicon", "counts", "held_out_speakers"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    lexicon, test_speakers = lexadapt.read_lexicon(options.lexicon), set(read_text(options.held_out_speakers).split())
    counts = match_counts_to_lexicon(lexadapt.read_counts(options.counts, runs=False), lexicon)[0]
    lexicon = lexicon.select_words(counts.group_by_word())
    train_counts = counts.select_speakers(lambda _, speaker: speaker not in test_speakers)
    train_counts = train_counts.relabel_variants(
        [
            variant if count else None
            for variant, count in zip(train_counts.variants, train_counts.totals[:, 0], strict=True)
        ]
    )
    scorer = HeldOutScorer(train_counts, counts.select_speakers(lambda _, speaker: speaker in test_speakers))

    def expand_with_learned_rules(rule_counts: Counts) -> Lexicon:
        return lexadapt.expand(
            lexicon, model=lexadapt.learn(lexicon, rule_counts, method="rates").converter, max_variants=12
        ).lexicon

    def print_scores(title: str, scores: dict[str, Array]) -> None:
        print(f"{title}: {next(iter(scores.values()))[0]:,.0f} tokens")
        for name, (token_count, bits, correct_count) in ((name, row) for name, row in scores.items() if row[0]):
            print(f"  {name:<20} {bits / token_count:7.3f} bits {correct_count / token_count:7.2%} correct", flush=True)

    predictors = build_predictors(train_counts, lexicon, expand_with_learned_rules(train_counts))
    training_words = train_counts.group_by_word()
    print_scores(
        "All words",
        {name: scorer.compute_totals(predictor, scorer.token_counts) for name, predictor in predictors.items()},
    )
    unseen_keys = [key for key in scorer.token_counts if key[0] not in training_words]
    print_scores(
        "Words unseen in training",
        {name: scorer.compute_totals(predictor, unseen_keys) for name, predictor in predictors.items()},
    )
    totals = dict.fromkeys(predictors, np.zeros(3))
    for fold in range(_FOLD_COUNT):
        subsampled_counts = subsample_regions(train_counts, regions := train_counts.regions[fold::_FOLD_COUNT])
        predictors = build_predictors(subsampled_counts, lexicon, expand_with_learned_rules(subsampled_counts))
        keys = [key for key in scorer.token_counts if key[1] in regions]
        for name, predictor in predictors.items():
            totals[name] = totals[name] + scorer.compute_totals(predictor, keys)
    print_scores(f"With {_SUBSAMPLE_TOKEN_COUNT} words of the speaker's region", totals)


if __name__ == "__main__":
    main()
