"""Spatial analyses of a distance matrix: multidimensional scaling, and the correlation with geography."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from lexadapt.base.arrays import Array
from lexadapt.metrics.statistics import compute_correlation

_DIMENSIONS = 3
_EARTH_RADIUS_KM = 6371.0088


class MdsEmbedding(NamedTuple):
    points: Array  # The first three coordinates of each site.
    to_centre: Array  # Each site's distance from the centroid, in all dimensions.
    fit: float | None  # The correlation of the distances between `points` with the input distances.


def compute_classical_mds(matrix: Array) -> MdsEmbedding:
    """Embed a square distance matrix by Torgerson's method."""
    squares = matrix**2
    values, vectors = np.linalg.eigh((squares.mean(0) + squares.mean(1)[:, None] - squares - squares.mean()) / 2)
    points = (vectors * np.sqrt(np.where(values > 1e-12 * values.max(), values, 0)))[:, ::-1]
    # The sign of an eigenvector is arbitrary. Make its largest coordinate positive, for reproducible colors.
    points = points * np.sign(points[abs(points).round(9).argmax(0), np.arange(len(points))])
    projection = np.pad(points, ((0, 0), (0, _DIMENSIONS)))[:, :_DIMENSIONS]
    fit = compute_correlation(pdist(projection), squareform(matrix))
    return MdsEmbedding(projection, np.linalg.norm(points, axis=1), fit.r if fit else None)


def compute_region_distances(matrix: Array, site_regions: Sequence[str], regions: Sequence[str]) -> Array:
    """Average the site distances for each pair of regions. The diagonal is 0."""
    is_member = np.array(regions, object)[:, None] == np.array(site_regions, object)
    weights = is_member / is_member.sum(1, keepdims=True)
    means = np.triu(weights @ matrix @ weights.T, 1)
    return np.asarray(means + means.T)


class GeographicCorrelation(NamedTuple):
    """Pearson's r of dialect distance with kilometers and with their logarithm, and the Mantel p-value of `r`."""

    r: float
    r_log: float | None
    p: float | None
    site_count: int


def compute_great_circle_km(coordinates: Array) -> Array:
    """Return the condensed distance matrix of rows of latitude and longitude."""
    latitude, longitude = np.radians(coordinates).T
    axes = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)
    return np.asarray(2 * _EARTH_RADIUS_KM * np.arcsin((pdist(np.column_stack(axes)) / 2).clip(max=1)))


def correlate_with_geography(
    matrix: Array, points: Array, permutations: int, seed: int
) -> GeographicCorrelation | None:
    distances, kilometers = squareform(matrix), compute_great_circle_km(points)
    if not (linear := compute_correlation(distances, kilometers)):
        return None
    logarithmic = compute_correlation(distances, np.log1p(kilometers))
    p = run_mantel_test(matrix, squareform(kilometers), permutations, seed) if permutations else None
    return GeographicCorrelation(linear.r, logarithmic.r if logarithmic else None, p, len(matrix))


def run_mantel_test(first: Array, second: Array, permutations: int, seed: int) -> float:
    """Return the one-sided p-value of the correlation of two square matrices, by permuting the sites of `first`."""
    rng = np.random.default_rng(seed)
    # Permutation preserves means and variances, so the dot product is monotonic in r.
    threshold = np.vdot(first, second) * (1 - 1e-12)
    orders = (rng.permutation(len(first)) for _ in range(permutations))
    extreme_count = sum(np.vdot(first.take(order, 0).take(order, 1), second) >= threshold for order in orders)
    return float((extreme_count + 1) / (permutations + 1))
