import re
from itertools import combinations
from math import log

import numpy as np
import pytest

from lexadapt import expand, learn, parse_rules
from lexadapt.converters.tree.induction import COLUMN, VALUE_END, VALUE_START, grow_tree
from tests.support.dialects import apply_dialect_rules, make_dialect_pair


def compute_entropy(labels):
    return -sum(count * log(count / len(labels)) for count in np.bincount(labels) if count)


@pytest.mark.parametrize("seed", range(10))
def test_root_split_matches_exhaustive_search_over_value_sets(seed):
    rng = np.random.default_rng(seed)
    features = rng.integers(1, 6, (4000, 3)).astype(np.int32)
    labels = (rng.random(4000) < rng.random((6, 6))[features[:, 0], features[:, 1]]).astype(np.int64)
    tree = grow_tree(features, np.arange(3), labels, np.ones(4000), np.arange(4000))

    def compute_split_cost(column, values):
        is_match, penalty = np.isin(features[:, column], values), 0.5 * len(values) * log(2.7 * 5 / len(values))
        return compute_entropy(labels[is_match]) + compute_entropy(labels[~is_match]) + penalty

    value_sets = [values for size in (1, 2) for values in combinations(range(1, 6), size)]
    expected = min(compute_split_cost(column, values) for column in range(3) for values in value_sets)
    root_values = tree.values[tree.nodes[0, VALUE_START] : tree.nodes[0, VALUE_END]]
    assert compute_split_cost(tree.nodes[0, COLUMN], root_values) == pytest.approx(expected, abs=0.5)


def test_production_rules_are_accurate_and_report_correct_statistics():
    source, target = make_dialect_pair()
    rules = learn(source, target, method="tree").converter.rules
    converted = expand(source, rules=parse_rules(rules.text)).lexicon
    assert sum(converted[word][0].phones == apply_dialect_rules(word) for word in source) >= 0.98 * len(source)
    assert len(rules.corrections) <= 6
    header, aligner_text = rules.text.split("first match:")[0], rules.text.split("spellings:")[1]
    for rule in rules.corrections:
        correct_count, incorrect_count, _, confidence, lift = rule.statistics
        marker_rule = re.sub(r"-> .*?(?= /| from| spelled)", "-> X", rule.text)
        single_rule = parse_rules(f"{header}{marker_rule}\nspellings:{aligner_text}")
        marked = expand(source.select_words(target), rules=single_rule).lexicon
        assert marked.count_phones()["X"] == correct_count + incorrect_count
        assert confidence == pytest.approx((correct_count + 1) / (correct_count + incorrect_count + 2), abs=1e-3)
        assert lift >= confidence
