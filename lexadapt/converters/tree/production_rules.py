"""Extraction of a short list of production rules from a tree, as in C5.0, and their formatting in rule syntax.

Each path becomes a rule, and drops the conditions that do not improve its accuracy. Starting from the phone's most
frequent label, the rule that corrects the most errors is repeatedly prepended. Row sets are bitsets (Python integers).
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.converters.examples import Example
from lexadapt.converters.rule_files import format_outcomes, format_rule, format_tiers, sample_words
from lexadapt.converters.tree.forest import UNKNOWN_VALUE, FeatureSchema, prune_tree
from lexadapt.converters.tree.induction import COLUMN, LEAF, TRUE_CHILD, VALUE_END, VALUE_START, TreeArrays
from lexadapt.converters.tree.training import TreeTrainer
from lexadapt.rules.ruleset import WORD_BOUNDARY, ContextTier, RuleStatistics
from lexadapt.rules.tokens import format_sequence, quote_symbol

type _Conditions = tuple[FeatureCondition, ...]


class FeatureCondition(NamedTuple):
    """True if a column has one of `values` or, if `negated`, any other. It is always false for `UNKNOWN_VALUE`."""

    column: int
    values: frozenset[int]
    negated: bool


class ProductionRule(NamedTuple):
    """`covered` masks the rows that satisfy the conditions, and `applied` those that no earlier rule also covers."""

    conditions: tuple[FeatureCondition, ...]
    label: int
    covered: Array
    applied: Array


def extract_production_rules(
    tree: TreeArrays, global_labels: Array, features: Array, labels: Array, threshold: float
) -> list[ProductionRule]:
    """Return the rules for one source symbol's rows in application order. The last rule has no conditions."""
    all_rows = (1 << len(labels)) - 1
    label_rows = {label: _pack_bitset(labels == label) for label in global_labels.tolist()}
    condition_rows: dict[FeatureCondition, int] = {}
    candidates: dict[tuple[int, int], _Conditions] = {}
    for path, node in _iter_paths(tree):
        label = int(global_labels[tree.counts[node].argmax()])
        for condition in path:
            if condition not in condition_rows:
                column = features[:, condition.column]
                is_match = np.isin(column, list(condition.values)) != condition.negated
                condition_rows[condition] = _pack_bitset(is_match & (column != UNKNOWN_VALUE))
        for conditions, rows in _generalize_rule(path, condition_rows, label_rows[label], all_rows):
            if (rows, label) not in candidates or len(conditions) < len(candidates[rows, label]):
                candidates[rows, label] = conditions

    default_label = int(global_labels[tree.counts[0].argmax()])
    selected, correct = [(all_rows, default_label)], label_rows[default_label]
    while candidates:
        gains = {key: (key[0] & label_rows[key[1]]).bit_count() - (key[0] & correct).bit_count() for key in candidates}
        rows, label = max(gains, key=lambda key: (gains[key], -len(candidates[key])))
        if gains[rows, label] < threshold:
            break
        selected.insert(0, (rows, label))
        correct = correct & ~rows | rows & label_rows[label]

    rules, uncovered = [], all_rows
    for index, (rows, label) in enumerate(selected):
        conditions = () if index == len(selected) - 1 else candidates[rows, label]
        covered, applied = _unpack_bitset(rows, len(labels)), _unpack_bitset(rows & uncovered, len(labels))
        rules.append(ProductionRule(conditions, label, covered, applied))
        uncovered &= ~rows
    return [rule for rule in rules if rule.applied.any() or not rule.conditions]


def _iter_paths(tree: TreeArrays) -> Iterator[tuple[_Conditions, int]]:
    """Yield each node except the root, with the conditions on its path merged into one per column."""
    stack: list[tuple[int, dict[int, FeatureCondition]]] = [(0, {})]
    while stack:
        node, path = stack.pop()
        column, true_child = int(tree.nodes[node, COLUMN]), int(tree.nodes[node, TRUE_CHILD])
        if path:
            yield tuple(path.values()), node
        if column != LEAF:
            split = frozenset(tree.values[tree.nodes[node, VALUE_START] : tree.nodes[node, VALUE_END]].tolist())
            _, values, negated = path.get(column, FeatureCondition(column, frozenset(), True))
            if_true = FeatureCondition(column, split - values if negated else split & values, False)
            if_false = FeatureCondition(column, values | split if negated else values - split, negated)
            stack += [(true_child, path | {column: if_true}), (true_child + 1, path | {column: if_false})]


def _generalize_rule(
    conditions: _Conditions, condition_rows: dict[FeatureCondition, int], label_rows: int, all_rows: int
) -> Iterator[tuple[_Conditions, int]]:
    """Drop conditions while the Laplace accuracy does not decrease. Yield the result, and the next shorter rule."""

    def estimate_accuracy(rows: int) -> float:
        return ((rows & label_rows).bit_count() + 1) / (rows.bit_count() + 2)

    while conditions:
        prefix_rows, suffix_rows = [all_rows], [all_rows]
        for from_start, from_end in zip(conditions, reversed(conditions), strict=True):
            prefix_rows.append(prefix_rows[-1] & condition_rows[from_start])
            suffix_rows.append(suffix_rows[-1] & condition_rows[from_end])
        relaxed_rows = [prefix_rows[i] & suffix_rows[len(conditions) - 1 - i] for i in range(len(conditions))]
        index = max(range(len(conditions)), key=lambda i: estimate_accuracy(relaxed_rows[i]))
        shorter = conditions[:index] + conditions[index + 1 :]
        if estimate_accuracy(relaxed_rows[index]) < estimate_accuracy(prefix_rows[-1]):
            yield conditions, prefix_rows[-1]
            yield from [(shorter, relaxed_rows[index])] if shorter else []
            return
        conditions = shorter


def _pack_bitset(mask: Array) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def _unpack_bitset(bitset: int, size: int) -> Array:
    packed = np.frombuffer(bitset.to_bytes((size + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").astype(np.bool_)


def format_production_rules(trainer: TreeTrainer, examples: list[Example], window: int, threshold: float) -> list[str]:
    """Return the lines of a first-match block. Rules cannot test the previous label, so their trees do not use it."""
    data, all_examples = trainer.data, np.ones(len(examples), np.bool_)
    example_indices, chunks = data.example_indices, data.chunks
    groups = list(zip(data.forms.phones.symbols[1:], trainer.group_rows_by_phone(all_examples), strict=True))
    # For the lift, "no change" is one class (0) for all phones.
    classes = {phone: np.array([0 if c == (phone,) else i for i, c in enumerate(chunks, 1)]) for phone, _ in groups}
    row_classes = np.concatenate([classes[phone][data.labels[rows]] for phone, rows in groups])
    priors = np.bincount(row_classes, minlength=len(chunks) + 1) / len(row_classes)
    lines = []
    for (phone, rows), (tree, global_labels) in zip(groups, trainer.grow_trees(all_examples, window, 0), strict=True):
        labels, features = data.labels[rows].clip(1), trainer.features[rows]
        for rule in extract_production_rules(prune_tree(tree, 0.6), global_labels, features, labels, threshold):
            is_correct, covered_count = rule.covered & (labels == rule.label), int(rule.covered.sum())
            correct_count, words = int(is_correct.sum()), sample_words(examples, example_indices[rows[is_correct]])
            confidence = (correct_count + 1) / (covered_count + 2)
            lift = confidence / max(priors[classes[phone][rule.label]], 1e-9)
            statistics = RuleStatistics(correct_count, covered_count - correct_count, words, confidence, lift)
            counts = np.bincount(labels[rule.applied], minlength=len(chunks))
            top_counts = {format_sequence(chunks[i]): float(counts[i]) for i in np.argsort(-counts)[:5] if counts[i]}
            outcomes = format_outcomes(format_sequence(chunks[rule.label]), top_counts)
            lines.append(format_rule(phone, outcomes, _format_context(trainer.schema, rule, features), statistics))
    return lines


def _format_context(schema: FeatureSchema, rule: ProductionRule, features: Array) -> str:
    tier_conditions: dict[ContextTier, dict[int, FeatureCondition]] = {}
    for condition in rule.conditions:
        feature = schema.features[condition.column]
        # In a first-match block both phone tiers hold the source, so `from` is reserved for the nearest vowels.
        tier = "phones" if feature.tier == "from" and not feature.skip_consonants else feature.tier
        tier_conditions.setdefault(tier, {})[feature.offsets[0]] = condition
    tier_items: dict[ContextTier, dict[int, str]] = {tier: {} for tier in tier_conditions}
    for tier, conditions in tier_conditions.items():
        for offset, condition in conditions.items():
            is_inner = offset != 0 and min(0, *conditions) < offset < max(0, *conditions)
            item = _format_item(schema, condition, features[rule.covered, condition.column], is_inner=is_inner)
            if tier == "from":
                item = f"[-vowel]* {item}" if offset > 0 else f"{item} [-vowel]*"
            tier_items[tier][offset] = item if offset else f"<{item}>"
    return format_tiers(tier_items)


def _format_item(schema: FeatureSchema, condition: FeatureCondition, covered_values: Array, *, is_inner: bool) -> str:
    """Format a condition as its accepted symbols or as the negation of its rejected symbols, whichever is shorter."""
    feature, symbols = schema.features[condition.column], schema.symbols[condition.column]
    accepted = [symbols[value - 1] for value in np.unique(covered_values).tolist()]
    rejected = [symbols[value - 1] for value in sorted(condition.values - {UNKNOWN_VALUE})]
    is_chunk = feature.offsets == (0,)

    def join_symbols(names: Sequence[str]) -> str:
        return " ".join("∅" if is_chunk and name == WORD_BOUNDARY else quote_symbol(name) for name in names)

    if not condition.negated or len(accepted) <= max(2, len(rejected)):
        return join_symbols(accepted) if len(accepted) == 1 else f"{{{join_symbols(accepted)}}}"
    if feature.skip_consonants:
        return f"{{not [-vowel] {join_symbols(rejected)}}}"
    rejected += [WORD_BOUNDARY] if is_inner and WORD_BOUNDARY not in rejected else []
    return f"{{not {join_symbols(rejected)}}}" if rejected else "{[any] ∅}" if is_chunk else "{[any] #}"
