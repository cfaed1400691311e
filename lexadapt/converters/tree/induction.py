"""Induction of a binary decision tree by information gain. Each split tests whether a feature is in a set of values."""

from math import log
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.base.jit import compile_helper, compile_kernel

COLUMN, TRUE_CHILD, ROW_START, ROW_END, VALUE_START, VALUE_END = range(6)
LEAF = -1
# The weight of a split's description length, which grows with its value count. It prevents overfitting small nodes.
_DESCRIPTION_LENGTH_WEIGHT = 0.5


class TreeArrays(NamedTuple):
    """A tree with its nodes in creation order. A node's false child directly follows its true child."""

    nodes: Array  # Rows of (feature column or `LEAF`, true child, range of training rows, range in `values`).
    counts: Array  # The weight of each label at each node.
    values: Array


class _Workspace(NamedTuple):
    joint_counts: Array
    value_counts: Array
    values: Array
    label_rates: Array
    left_counts: Array
    best_values: Array


def grow_tree(features: Array, columns: Array, labels: Array, weights: Array, rows: Array) -> TreeArrays:
    """Split `rows`, whose labels are numbered from 0, on `columns` until no split has a positive net gain."""
    label_count, value_count = int(labels[rows].max()) + 1, int(features[rows].max()) + 1
    capacity = min(2 * len(rows), 20_000_000 // label_count) + 1
    nodes, counts = np.zeros((capacity, 6), np.int32), np.zeros((capacity, label_count), np.float32)
    tree = TreeArrays(nodes, counts, np.zeros(4 * capacity + value_count, np.int32))
    (totals, rates), (values, best) = np.zeros((2, value_count)), np.zeros((2, value_count), np.int64)
    workspace = _Workspace(np.zeros((value_count, label_count)), totals, values, rates, np.zeros(label_count), best)
    node_count, value_end = _split_nodes(features, columns, labels, weights, rows.copy(), tree, workspace)
    return TreeArrays(nodes[:node_count].copy(), counts[:node_count].copy(), tree.values[:value_end].copy())


@compile_kernel
def _split_nodes(
    features: Array, columns: Array, labels: Array, weights: Array, rows: Array, tree: TreeArrays, workspace: _Workspace
) -> tuple[int, int]:
    """Grow `tree` breadth-first. Return the number of entries used in `tree.nodes` and in `tree.values`."""
    nodes, counts, is_selected = tree.nodes, tree.counts, workspace.value_counts
    nodes[0, ROW_END] = len(rows)
    node, node_count, value_end = 0, 1, 0
    while node < node_count:
        node_rows = rows[nodes[node, ROW_START] : nodes[node, ROW_END]]
        for row in node_rows:
            counts[node, labels[row]] += weights[row]
        column, size = _find_best_split(features, columns, labels, weights, node_rows, counts[node], workspace)
        if size == 0 or node_count + 2 > len(nodes) or value_end + size > len(tree.values):
            column = LEAF
        nodes[node, COLUMN] = column
        if column != LEAF:
            for index in range(size):
                tree.values[value_end + index] = workspace.best_values[index]
                is_selected[workspace.best_values[index]] = 1.0
            true_count, child = 0, node_count
            for index in range(len(node_rows)):
                if is_selected[features[node_rows[index], column]]:
                    node_rows[index], node_rows[true_count] = node_rows[true_count], node_rows[index]
                    true_count += 1
            for index in range(size):
                is_selected[workspace.best_values[index]] = 0.0
            nodes[node, TRUE_CHILD] = child
            nodes[node, VALUE_START], nodes[node, VALUE_END] = value_end, value_end + size
            nodes[child, ROW_START], nodes[child + 1, ROW_END] = nodes[node, ROW_START], nodes[node, ROW_END]
            nodes[child, ROW_END] = nodes[child + 1, ROW_START] = nodes[node, ROW_START] + true_count
            node_count, value_end = node_count + 2, value_end + size
        node += 1
    return node_count, value_end


@compile_helper
def _compute_xlogx(x: float) -> float:
    return x * log(x) if x > 1e-4 else 0.0


@compile_helper
def _find_best_split(
    features: Array, columns: Array, labels: Array, weights: Array, rows: Array, counts: Array, workspace: _Workspace
) -> tuple[int, int]:
    """Return the split's column and its number of values in `workspace.best_values`, or 0 values if none gains."""
    joint_counts, value_counts, values = workspace.joint_counts, workspace.value_counts, workspace.values
    total, top_label, second_label = 0.0, 0, -1
    for label in range(len(counts)):
        total += counts[label]
        if counts[label] > counts[top_label]:
            top_label, second_label = label, top_label
        elif label != top_label and (second_label < 0 or counts[label] > counts[second_label]):
            second_label = label
    best_gain, best_column, best_size = 0.0, LEAF, 0
    for column in columns[: len(columns) if total - counts[top_label] > 1e-3 * (1 + 1e-3 * total) else 0]:
        size = 0
        for row in rows:
            value = features[row, column]
            if value_counts[value] == 0:
                values[size] = value
                size += 1
            value_counts[value] += weights[row]
            joint_counts[value, labels[row]] += weights[row]
        # With two labels, the optimal set is a prefix of the values sorted by the rate of one label.
        for label in (top_label, second_label):
            _sort_by_label_rate(workspace, size, label, counts[label] / total)
            gain, cut, uses_prefix = _find_best_cut(workspace, size, counts, total)
            if gain > best_gain + 1e-9:
                best_gain, best_column, best_size = gain, column, cut if uses_prefix else size - cut
                for index in range(best_size):
                    workspace.best_values[index] = values[index if uses_prefix else cut + index]
        for value in values[:size]:
            value_counts[value] = 0.0
            for label in range(len(counts)):
                joint_counts[value, label] = 0.0
    return best_column, best_size


@compile_helper
def _sort_by_label_rate(workspace: _Workspace, size: int, label: int, prior: float) -> None:
    values, rates = workspace.values, workspace.label_rates
    for index in range(size):
        value = values[index]
        rate = (workspace.joint_counts[value, label] + prior) / (workspace.value_counts[value] + 1)
        while index and rates[index - 1] > rate:
            rates[index], values[index] = rates[index - 1], values[index - 1]
            index -= 1
        rates[index], values[index] = rate, value


@compile_helper
def _find_best_cut(workspace: _Workspace, size: int, counts: Array, total: float) -> tuple[float, int, bool]:
    """Return the best gain, its cut index in the sorted values, and whether the split lists the values before it."""
    left = workspace.left_counts
    for label in range(len(counts)):
        left[label] = 0.0
    best_gain, best_cut, uses_prefix, weight, purity = 0.0, 0, True, 0.0, 0.0
    for cut in range(1, size):
        value = workspace.values[cut - 1]
        weight += workspace.value_counts[value]
        for label in range(len(counts)):
            if workspace.joint_counts[value, label]:
                purity -= _compute_xlogx(left[label]) + _compute_xlogx(counts[label] - left[label])
                left[label] += workspace.joint_counts[value, label]
                purity += _compute_xlogx(left[label]) + _compute_xlogx(counts[label] - left[label])
        gain = _compute_xlogx(total) - _compute_xlogx(weight) - _compute_xlogx(total - weight) + purity
        listed_count = min(cut, size - cut)
        gain -= _DESCRIPTION_LENGTH_WEIGHT * listed_count * log(2.7 * size / listed_count)
        if gain > best_gain:
            best_gain, best_cut, uses_prefix = gain, cut, cut < size - cut or (2 * cut == size and 2 * weight < total)
    return best_gain, best_cut, uses_prefix
