"""A forest with one decision tree per source symbol, the features that it tests, and the labeler that evaluates it.

Trees are stored as flat arrays. The features are neighboring phones, letters, and the previous label.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, compute_offsets, concatenate_ranges
from lexadapt.base.jit import compile_kernel
from lexadapt.converters.features import ContextFeature, extract_symbol_ids, get_symbol_table
from lexadapt.converters.labeling.beam_search import StepScorer
from lexadapt.converters.tree.induction import COLUMN, LEAF, TRUE_CHILD, VALUE_END, VALUE_START, TreeArrays
from lexadapt.rules.forms import EncodedForms

MAX_WINDOW = 4
UNKNOWN_VALUE = 0
"""The value of a position beyond the word boundary, and of a symbol that is unseen in training."""
type LabeledTree = tuple[TreeArrays, Array]
"""A tree, and the global label of each of its local labels."""

# A node's distribution is smoothed with its parent's, which counts as this many examples.
_PARENT_WEIGHT = 1.5
_MIN_PROB = 0.002


class FeatureSchema(NamedTuple):
    """One column per feature, then one for the previous label. A symbol's value is its index in `symbols` plus 1."""

    features: list[ContextFeature]
    symbols: list[list[str]]
    vowels: list[str]

    @classmethod
    def from_forms(cls, forms: EncodedForms, vowels: list[str], *, use_letters: bool) -> Self:
        offsets = [sign * distance for distance in range(1, MAX_WINDOW + 1) for sign in (1, -1)]
        features = [ContextFeature("from", (offset,)) for offset in offsets]
        features += [ContextFeature("from", (sign,), skip_consonants=True) for sign in (1, -1)]
        features += [ContextFeature("spelled", (offset,)) for offset in [0, *offsets] if use_letters]
        return cls(features, [get_symbol_table(forms, feature) for feature in features], vowels)

    def build_matrix(self, forms: EncodedForms) -> Array:
        """Return one row per position. The caller fills in the last column."""
        matrix = np.zeros((len(forms.phones.ids), len(self.features) + 1), np.int32)
        for column, (feature, training_symbols) in enumerate(zip(self.features, self.symbols, strict=True)):
            values = map_symbol_values(get_symbol_table(forms, feature), training_symbols)
            matrix[:, column] = values[extract_symbol_ids(forms, feature, self.vowels)]
        return matrix


def map_symbol_values(symbols: Sequence[str], training_symbols: Sequence[str]) -> Array:
    """Return the value of each of `symbols`, with a final entry for `NO_VALUE`."""
    values = assign_ids(training_symbols, 1)
    return np.array([*(values.get(symbol, UNKNOWN_VALUE) for symbol in symbols), UNKNOWN_VALUE])


class Forest(NamedTuple):
    """`roots` has one node per source symbol, and `label_starts` each node's range in `labels` and `scores`.

    The field names are the tensor names of a saved model.
    """

    roots: Array
    nodes: Array
    values: Array
    label_starts: Array
    labels: Array
    scores: Array

    @property
    def leaf_count(self) -> int:
        return int((self.nodes[:, COLUMN] == LEAF).sum())


def prune_tree(tree: TreeArrays, leaf_cost: float, *, use_likelihood: bool = False) -> TreeArrays:
    """Retain the splits that remove more than `leaf_cost` training errors per added leaf.

    `use_likelihood` uses log loss instead, because a split that predicts a minority outcome removes no errors.
    """
    nodes, totals = tree.nodes.copy(), tree.counts.sum(1)
    losses = (totals - tree.counts.max(1) + leaf_cost).tolist()
    if use_likelihood:
        losses = (3 + 3 * leaf_cost - (tree.counts * np.log(tree.counts / totals[:, None] + 1e-12)).sum(1)).tolist()
    children = nodes[:, TRUE_CHILD].tolist()
    for node in np.flatnonzero(nodes[:, COLUMN] != LEAF)[::-1].tolist():
        split_loss = losses[children[node]] + losses[children[node] + 1]
        if split_loss < losses[node] - 1e-6:
            losses[node] = split_loss
        else:
            nodes[node, COLUMN] = LEAF
    is_reachable = np.arange(len(nodes)) == 0
    for node in np.flatnonzero(nodes[:, COLUMN] != LEAF).tolist():
        is_reachable[children[node] : children[node] + 2] = is_reachable[node]
    nodes[:, TRUE_CHILD] = (np.cumsum(is_reachable) - 1)[nodes[:, TRUE_CHILD]]
    return TreeArrays(nodes[is_reachable], tree.counts[is_reachable], tree.values)


def build_forest(trees: Sequence[LabeledTree]) -> Forest:
    roots = compute_offsets(np.array([len(tree.nodes) for tree, _ in trees]))[:-1]
    parts = []
    for (tree, global_labels), root in zip(trees, roots, strict=True):
        nodes, totals = tree.nodes.copy(), tree.counts.sum(1, keepdims=True)
        probs, level, is_leaf = tree.counts / totals, np.array([0]), nodes[:, COLUMN] == LEAF
        while len(level := level[~is_leaf[level]]):
            parents, level = np.repeat(level, 2), (nodes[level, TRUE_CHILD, None] + [0, 1]).ravel()
            probs[level] = (tree.counts[level] + _PARENT_WEIGHT * probs[parents]) / (totals[level] + _PARENT_WEIGHT)
        # Pruning assumed that a leaf predicts its majority label, so smoothing must not override it.
        probs[np.arange(len(probs)), tree.counts.argmax(1)] = probs.max(1) * 1.001
        is_stored = (probs >= np.minimum(_MIN_PROB, probs.max(1, keepdims=True))) & is_leaf[:, None]
        lengths = np.where(is_leaf, 0, nodes[:, VALUE_END] - nodes[:, VALUE_START])
        values = tree.values[concatenate_ranges(nodes[:, VALUE_START], lengths)]
        nodes[:, TRUE_CHILD], nodes[:, VALUE_END] = nodes[:, TRUE_CHILD] + root, lengths
        labels = global_labels[np.nonzero(is_stored)[1]]
        parts.append((nodes, values, is_stored.sum(1), labels, np.log(probs[is_stored])))
    nodes, values, label_counts, labels, scores = map(np.concatenate, zip(*parts, strict=True))
    starts = compute_offsets(nodes[:, VALUE_END])
    nodes[:, VALUE_START], nodes[:, VALUE_END] = starts[:-1], starts[1:]
    return Forest(roots, nodes, values, compute_offsets(label_counts), labels, scores)


@compile_kernel
def _fill_scores(forest: Forest, trees: Array, features: Array, rows: Array, last_labels: Array, scores: Array) -> None:
    nodes = forest.nodes
    for index in range(len(rows)):
        node = forest.roots[trees[rows[index]]]
        while nodes[node, COLUMN] != LEAF:
            column = nodes[node, COLUMN]
            value = last_labels[index] if column == features.shape[1] - 1 else features[rows[index], column]
            child = nodes[node, TRUE_CHILD] + 1
            for value_index in range(nodes[node, VALUE_START], nodes[node, VALUE_END]):
                child -= forest.values[value_index] == value
            node = child
        for label_index in range(forest.label_starts[node], forest.label_starts[node + 1]):
            scores[index, forest.labels[label_index]] = forest.scores[label_index]


@dataclass(frozen=True)
class TreeLabeler:
    """`phones` lists the source symbol of each tree."""

    forest: Forest
    schema: FeatureSchema
    phones: list[str]
    backward: bool

    @classmethod
    def from_state(cls, config: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        features = [ContextFeature(tier, tuple(offsets), *rest) for tier, offsets, *rest in config["conditions"]]
        schema = FeatureSchema(features, config["symbols"], config["vowels"])
        return cls(Forest(*(arrays[name] for name in Forest._fields)), schema, config["phones"], config["backward"])

    def to_state(self) -> tuple[dict[str, object], dict[str, Array]]:
        schema = dict(zip(("conditions", "symbols", "vowels"), self.schema, strict=True))
        return {**schema, "phones": self.phones, "backward": self.backward}, self.forest._asdict()

    def bind_forms(self, forms: EncodedForms) -> Callable[[Array], StepScorer]:
        trees = (map_symbol_values(forms.phones.symbols, self.phones) - 1).clip(0)[forms.phones.ids]
        features, label_count = self.schema.build_matrix(forms), int(self.forest.labels.max()) + 1

        def start_batch(positions: Array) -> StepScorer:
            def score_step(step: int, words: Array, parents: Array, last_labels: Array) -> Array:
                scores = np.full((len(words), label_count), -np.inf, np.float32)
                _fill_scores(self.forest, trees, features, positions[words, step], last_labels.copy(), scores)
                return scores

            return score_step

        return start_batch
