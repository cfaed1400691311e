import numpy as np
import pytest
from scipy.stats import pearsonr

from lexadapt import read_lexicon
from lexadapt.metrics.accuracy import score_lexicon
from lexadapt.metrics.statistics import (
    compute_bootstrap_interval,
    compute_calibration_error,
    compute_correlation,
    run_permutation_test,
    run_sign_test,
)
from tests.support.dialects import parse_lexicon


def test_sign_test_matches_exact_binomial_probabilities():
    assert run_sign_test(1, 9) == run_sign_test(9, 1) == pytest.approx(2 * 11 / 1024)
    assert run_sign_test(0, 0) == run_sign_test(7, 7) == 1
    assert run_sign_test(4000, 5000) < 1e-20


def test_bootstrap_interval_matches_normal_approximation():
    margin = 1.96 * (0.8 * 0.2 / 2000) ** 0.5
    assert compute_bootstrap_interval(np.arange(2000) < 1600, np.ones(2000)) == pytest.approx(
        (0.8 - margin, 0.8 + margin), abs=0.002
    )


def test_calibration_error_matches_expected_value():
    assert compute_calibration_error(np.array([1, 0.9, 0.55, 0.55]), np.array([1, 0, 1, 0])) == pytest.approx(
        (0.9 + 0.1) / 4
    )


def test_lexicon_score_matches_expected_metrics(write):
    predictions = read_lexicon(write("a.tsv", "a\t0.7\tAH1 T\na\t0.3\tAH0 T\nb\t1\tB IY1 Z\nc\t1\tK IY1\n"))
    score = score_lexicon(predictions, parse_lexicon("a AH0 T; b B IY1; c K IY1; c S IY1; d D"))
    assert score.correct_words == {"c"}
    assert score.error_types == {"wrong stress": 1, "consonant added": 1, "consonant missing": 1}
    assert score.class_accuracy == {"consonants": (3, 4), "vowels": (2, 3), "diphthongs": (0, 0)}
    assert (score.reference_recall, score.reference_prob) == ((2, 5), pytest.approx(1.3 / 4))


def test_correlation_matches_published_value_and_scipy_interval():
    phonological = [3.5, 4.0, 3.2, 2.7, 2.7, 2.5, 2.5, 2.9, 3.3, 4.2, 4.6]
    acoustic = [5, 7, 6, 4, 6, 7, 7, 4, 6, 10, 11]
    correlation = compute_correlation(phonological, acoustic)
    assert (round(correlation.r, 2), correlation.n) == (0.70, 11)
    assert correlation.interval == pytest.approx(tuple(pearsonr(phonological, acoustic).confidence_interval()))


def test_correlation_of_degenerate_input_is_never_nan():
    assert (
        compute_correlation([], [])
        is compute_correlation([1, 2], [2, 1])
        is compute_correlation([1, 2, np.nan], [1, 2, 3])
        is None
    )
    assert compute_correlation([0.3, 0.1 + 0.2, 0.3], [1, 2, 3]) is compute_correlation([1, 2, 3], [0, 0, 0]) is None
    assert compute_correlation([1, 2, 3], [1, 2, 4]).interval == (-1, 1)
    assert compute_correlation([1, 2, 3, 4], [8, 6, 4, 2]).interval == pytest.approx((-1, -1))


def test_permutation_test_has_nominal_false_positive_rate():
    rng = np.random.default_rng(0)
    assert 0.01 < np.mean([run_permutation_test(rng.integers(-9, 10, 20)) < 0.05 for _ in range(200)]) < 0.09
