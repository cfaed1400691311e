from functools import cache

import numpy as np
import pytest

from lexadapt.edit import levenshtein
from lexadapt.edit.levenshtein import PhoneCosts, align_pairs

PHONES = ["AA1", "AA0", "IY1", "T", "D", "S"]


def align_recursively(reference, hypothesis, costs):
    """Return the cost and the columns. Ties for the last operation prefer insertion, then deletion."""

    @cache
    def align_prefixes(i, j):
        steps = []
        if j:
            steps.append((align_prefixes(i, j - 1), 1, ("", hypothesis[j - 1])))
        if i:
            steps.append((align_prefixes(i - 1, j), 1, (reference[i - 1], "")))
        if i and j:
            a, b = reference[i - 1], hypothesis[j - 1]
            substitution_cost = float(costs.substitution_costs[costs.ids[a], costs.ids[b]] if costs else a != b)
            steps.append((align_prefixes(i - 1, j - 1), substitution_cost, (a, b)))
        candidates = [(cost + step_cost, [*columns, column]) for (cost, columns), step_cost, column in steps]
        return min(candidates, key=lambda candidate: candidate[0], default=(0, []))

    return align_prefixes(len(reference), len(hypothesis))


@pytest.mark.parametrize("costs", [None, PhoneCosts(PHONES)], ids=["unit", "features"])
@pytest.mark.parametrize("max_batch_cells", [1, 16_000_000])
def test_batched_alignment_matches_recursive_reference(costs, max_batch_cells, monkeypatch):
    monkeypatch.setattr(levenshtein, "_MAX_BATCH_CELLS", max_batch_cells)
    rng = np.random.default_rng(0)
    references, hypotheses = ([rng.choice(PHONES, rng.integers(14)).tolist() for _ in range(400)] for _ in range(2))
    alignments = align_pairs(references, hypotheses, costs)
    expected = [align_recursively(*pair, costs) for pair in zip(references, hypotheses, strict=True)]
    assert list(zip(alignments.costs, alignments.iter_symbol_pairs(), strict=True)) == expected


def test_align_pairs_accepts_empty_input_and_empty_sequences():
    assert list(align_pairs([], []).iter_symbol_pairs()) == []
    assert list(align_pairs([[]], [[]]).iter_symbol_pairs()) == [[]]
