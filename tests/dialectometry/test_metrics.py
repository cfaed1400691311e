from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from lexadapt.dialectometry.metrics import build_metric
from lexadapt.dialectometry.options import MetricName
from tests.support.reference_distances import build_atlas, compute_alignment_cost, compute_form_distance

FORMS = st.lists(st.text("aeətsnj", min_size=1, max_size=4).map(tuple), min_size=2, max_size=3)


def build_metric_from_words(name, *words):
    cells = {(f"site{n}", f"word{w}"): [(form, 1)] for w, forms in enumerate(words) for n, form in enumerate(forms)}
    return build_metric(build_atlas(cells), name)


@pytest.mark.parametrize("name", get_args(MetricName.__value__))
def test_distances_and_alignments_match_exhaustive_search(name):
    metric = build_metric_from_words(name, ["tanə", "sen", "ten", "tjan"], ["ets", "atsə", "es", "jet"])

    @given(FORMS)
    def check_forms(forms):
        (a, b, *_), alignment_metric = forms, metric.alignment_metric or metric
        matrix, (columns,) = metric.compute_distances(metric.encode_forms(forms)), metric.alignments([(a, b)])
        assert matrix[0, 1] == matrix[1, 0] == pytest.approx(compute_form_distance(a, b, metric), rel=1e-6)
        assert [tuple(filter(None, row)) for row in zip(*columns, strict=True)] == [a, b]
        length = 1 if name == "plain" else max(len(a), len(b))
        assert compute_alignment_cost(columns, alignment_metric) / length == pytest.approx(
            compute_form_distance(a, b, alignment_metric)
        )

    check_forms()


@given(st.text("abc", min_size=1, max_size=40), st.text("abc", min_size=1, max_size=40))
def test_unweighted_metrics_equal_levenshtein_distance(a, b):
    for name, expected in (("plain", Levenshtein.distance), ("normalised", Levenshtein.normalized_distance)):
        metric = build_metric_from_words(name, [a, b])
        assert metric.compute_distances(metric.encode_forms([a, b]))[0, 1] == pytest.approx(expected(a, b))


def test_vc_metric_substitutes_vowel_with_glide_but_not_stop():
    metric = build_metric_from_words("vc", ["ai", "aj", "at"])
    assert metric.compute_distances(metric.encode_forms(["ai", "aj", "at"]))[0].tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(("common", "rare"), ["sk", "ks"])
def test_pmi_lowers_cost_of_frequent_correspondences(common, rare):
    words = [["ta", "ta", f"{common}a", f"{common}a"]] * 30 + [[f"{rare}a"] * 3 + [f"{rare}e"]] * 30
    metric = build_metric_from_words("pmi", *words)
    _, common_cost, rare_cost = metric.compute_distances(metric.encode_forms(["t", common, rare]))[0]
    assert 2 * common_cost < rare_cost
