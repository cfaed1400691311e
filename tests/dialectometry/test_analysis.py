from functools import cache, partial
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from lexadapt.dialectometry.clustering import build_dendrogram
from lexadapt.dialectometry.distances import CELL_METHODS, compute_site_distances
from lexadapt.dialectometry.metrics import build_metric
from lexadapt.dialectometry.spatial import (
    compute_classical_mds,
    compute_great_circle_km,
    compute_region_distances,
    run_mantel_test,
)
from tests.support.reference_distances import build_atlas, compute_cell_distance, compute_form_distance


def generate_cells(seed, max_responses, missing_prob):
    rng = np.random.default_rng(seed)

    def generate_response():
        return "".join(rng.choice(list("aeitsk"), rng.integers(1, 4))), int(rng.integers(1, 5))

    return {
        (f"site{site}", f"word{word}"): [generate_response() for _ in range(rng.integers(1, max_responses + 1))]
        for site in range(5)
        for word in range(6)
        if word == 0 or rng.random() >= missing_prob
    }


def compute_word_distances(cells, atlas, metric, method):
    """Return a matrix with one row per word and one column per site pair."""
    distance = cache(partial(compute_form_distance, metric=metric))
    return np.array(
        [
            [
                compute_cell_distance(cells[a, word], cells[b, word], method, distance)
                if (a, word) in cells and (b, word) in cells
                else np.nan
                for a, b in combinations(atlas.sites, 2)
            ]
            for word in atlas.words
        ]
    )


@pytest.mark.parametrize("method", CELL_METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_site_distances_match_reference_with_multiple_responses_and_missing_cells(method, seed):
    cells = generate_cells(seed, 7, 0.25)
    cells["site3", "word0"] = cells["site1", "word0"]
    atlas = build_atlas(cells, method == "first")
    metric = build_metric(atlas, "features")
    result, expected = (
        compute_site_distances(atlas, metric, method),
        compute_word_distances(cells, atlas, metric, method),
    )
    assert result.means == pytest.approx(np.nanmean(expected, 0), abs=1e-6)
    assert result.shared_word_counts.tolist() == np.isfinite(expected).sum(0).tolist()


def test_alpha_matches_formula_and_bootstrap_resamples_words():
    cells = generate_cells(0, 1, 0)
    atlas = build_atlas(cells)
    metric = build_metric(atlas, "plain")
    result, items = (
        compute_site_distances(atlas, metric, "mean", 2000),
        compute_word_distances(cells, atlas, metric, "mean"),
    )
    assert (
        result.alpha
        == result.alpha_shared
        == pytest.approx(6 / 5 * (1 - items.var(1).sum() / items.sum(0).var()), 1e-5)
    )
    assert np.cov(result.resampled.T) == pytest.approx(np.cov(items.T, bias=True) / 6, abs=0.015)


def test_support_counts_trees_with_identical_site_set():
    base_distances, other_distances, flat = pdist([[0], [1], [10], [12]]), pdist([[0], [9], [10], [30]]), np.zeros(6)
    tree = build_dendrogram(
        ["a", "b's", "c", "d"],
        base_distances,
        np.array([base_distances, base_distances, other_distances, flat]),
        "average",
    )
    assert tree.to_newick() == "(('a':1,'b''s':1)50:9.5,('c':2,'d':2)50:8.5)100;"
    assert tree.assign_clusters(3).tolist() == [1, 1, 2, 3]
    assert tree.get_support(np.array([0, 0, 1, 1])) == 0.5


def test_mds_recovers_pairwise_and_centroid_distances():
    points = np.random.default_rng(0).normal(size=(12, 5))
    assert compute_classical_mds(squareform(pdist(points))).to_centre == pytest.approx(
        np.linalg.norm(points - points.mean(0), axis=1)
    )
    flat = compute_classical_mds(squareform(pdist(points[:, :3])))
    assert (pdist(flat.points), flat.fit) == (pytest.approx(pdist(points[:, :3])), pytest.approx(1))


def test_region_distance_is_mean_of_site_distances():
    matrix = squareform(pdist([[0], [2], [10], [99]]))
    assert compute_region_distances(matrix, ["a", "a", "b", ""], ["a", "b"]).tolist() == [[0, 9], [9, 0]]


def test_great_circle_distance_across_antimeridian_and_to_pole():
    assert compute_great_circle_km(np.array([[0, 179.5], [0, -179.5], [90, 0]])) == pytest.approx(
        [111.2, 10007.6, 10007.6], abs=0.1
    )


def test_mantel_p_value_approximates_exact_permutation_test():
    first, second = np.random.default_rng(1).random((2, 6, 2))
    correlations = np.array(
        [np.corrcoef(pdist(first[list(order)]), pdist(second))[0, 1] for order in permutations(range(6))]
    )
    p = run_mantel_test(squareform(pdist(first)), squareform(pdist(second)), 4999, 0)
    assert p == pytest.approx((correlations >= correlations[0]).mean(), abs=0.02)
