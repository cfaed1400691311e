"""Confidence intervals, paired tests, correlation and calibration.

Importing scipy.stats takes longer than a whole `score` command, so only the sign test, which follows several
training runs, uses it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.stats import binomtest

from lexadapt.base.arrays import Array

_RESAMPLE_COUNT, _CALIBRATION_BINS = 1000, 10
_Z_95 = 1.959964


class Correlation(NamedTuple):
    """Pearson's r of `n` pairs, and its 95% confidence interval."""

    r: float
    interval: tuple[float, float]
    n: int


def compute_bootstrap_interval(numerators: Array, denominators: Array) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of `sum(numerators) / sum(denominators)`."""
    pairs, counts = np.unique(np.column_stack([numerators, denominators]), axis=0, return_counts=True)
    sums = np.random.default_rng(0).multinomial(len(numerators), counts / len(numerators), _RESAMPLE_COUNT) @ pairs
    low, high = np.percentile(sums[:, 0] / sums[:, 1].clip(1), [2.5, 97.5])
    return float(low), float(high)


def run_permutation_test(differences: Array) -> float:
    """Return the two-sided p-value of a sign-flip permutation test on the sum of paired `differences`."""
    magnitudes, counts = np.unique(np.abs(differences), return_counts=True)
    positive_counts = np.random.default_rng(0).binomial(counts, 0.5, (10 * _RESAMPLE_COUNT, len(counts)))
    sums = (2 * positive_counts - counts) @ magnitudes
    return float((np.sum(np.abs(sums) >= abs(differences.sum()) - 1e-9) + 1) / (len(sums) + 1))


def run_sign_test(only_first: int, only_second: int) -> float:
    """Return the two-sided p-value of McNemar's exact test, given how often only one of two systems was correct."""
    return float(binomtest(only_first, only_first + only_second).pvalue) if only_first != only_second else 1.0


def compute_calibration_error(probs: Array, is_correct: Array) -> float:
    """Return the expected calibration error: the mean distance between a bin's accuracy and its probability."""
    bins = (probs * _CALIBRATION_BINS).astype(int).clip(max=_CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, probs - is_correct)).sum() / max(1, len(probs)))


def compute_correlation(first: Sequence[float] | Array, second: Sequence[float] | Array) -> Correlation | None:
    """Return Pearson's r with Fisher's interval, or None for under three pairs, or a constant or non-finite input."""
    pairs = np.column_stack([first, second]).astype(float)
    if len(pairs) < 3 or not np.isfinite(pairs).all() or (np.ptp(pairs, axis=0) <= 1e-9 * abs(pairs).max(0)).any():
        return None
    r = float(np.corrcoef(pairs.T)[0, 1])
    if len(pairs) == 3:
        return Correlation(r, (-1.0, 1.0), 3)
    z, margin = math.atanh(r) if abs(r) < 1 else r * math.inf, _Z_95 / math.sqrt(len(pairs) - 3)
    return Correlation(r, (math.tanh(z - margin), math.tanh(z + margin)), len(pairs))
