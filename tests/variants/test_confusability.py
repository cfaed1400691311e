import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from lexadapt import Lexicon, prune
from lexadapt.variants.pruning import compute_variant_utilities, find_protected_variants

ENTRIES = st.tuples(st.sampled_from("uvwx"), st.text("pqr", min_size=1, max_size=3))
LEXICONS = st.lists(ENTRIES, min_size=1).map(Lexicon.from_phones)


@given(LEXICONS, st.floats(0, 1), st.floats(1, 3))
def test_pruning_keeps_one_variant_per_word_and_meets_budget(lexicon, min_prob, budget):
    pruned = prune(lexicon, min_prob=min_prob, budget=budget, confusability=True).lexicon
    assert list(pruned) == list(lexicon)
    assert all(pruned.values())
    assert len(pruned.list_pronunciations()) <= budget * len(lexicon)


@given(LEXICONS)
def test_utility_equals_accuracy_change_of_simulated_recognizer(lexicon):
    priors = dict(zip(lexicon, np.arange(1, len(lexicon) + 1) / sum(range(len(lexicon) + 1)), strict=True))

    def compute_accuracy(selected):
        accuracy = 0
        for word, variant in lexicon.iter_entries():
            scores = dict.fromkeys(lexicon, 0)
            for candidate, phones in selected:
                if (distance := Levenshtein.distance(variant.phones, phones)) <= 1 or candidate == word:
                    scores[candidate] = max(scores[candidate], priors[candidate] ** 0.7 * 0.1**distance)
            accuracy += priors[word] * variant.prob * scores[word] / (sum(scores.values()) + 0.05 * priors[word] ** 0.7)
        return accuracy

    protected = find_protected_variants(lexicon, None)
    utilities = compute_variant_utilities(lexicon, priors, protected)
    for word, variants in lexicon.items():
        for variant in variants[1:2]:
            expected = compute_accuracy({*protected, (word, variant.phones)}) - compute_accuracy(protected)
            assert utilities[word, variant.phones] == pytest.approx(expected, abs=1e-9)
