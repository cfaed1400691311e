"""Tree training after Loots et al.: the window, the direction and the pruning cost are tuned on development words."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, compute_dense_ids, sort_unique
from lexadapt.base.jit import map_index_ranges
from lexadapt.base.progress import ProgressCallback
from lexadapt.converters.labeling.labels import LabeledExamples
from lexadapt.converters.tree import forest
from lexadapt.converters.tree.forest import MAX_WINDOW, FeatureSchema, LabeledTree, TreeLabeler
from lexadapt.converters.tree.induction import grow_tree

_SEARCH_SPACE = {"direction": (0, -1, 1), "window": (2, MAX_WINDOW), "leaf_cost": (0.0, 0.6, 1.1, 2.1)}


class TreeHyperparameters(NamedTuple):
    """`direction` is 1 (left to right) or -1 (right to left) to use the previous label as a feature, or else 0."""

    window: int = 3
    direction: int = 0
    leaf_cost: float = 0.6


class TreeTrainer:
    def __init__(self, data: LabeledExamples, schema: FeatureSchema, *, use_likelihood: bool = False) -> None:
        self.data, self.schema, self._use_likelihood = data, schema, use_likelihood
        self.features = schema.build_matrix(data.forms)
        self._weights = data.primary_weights[data.example_indices]

    def group_rows_by_phone(self, example_mask: Array) -> list[Array]:
        """List each source symbol's positions in the masked examples, or in all examples if those have none."""
        phones = self.data.forms.phones.ids
        order = np.argsort(phones, kind="stable")
        usable, selected = (self._weights > 0) & (self.data.labels > 0), example_mask[self.data.example_indices]
        groups = np.split(order, np.flatnonzero(np.diff(phones[order])) + 1)[1:]
        return [next(rows for rows in (g[usable[g] & selected[g]], g[usable[g]], g) if len(rows)) for g in groups]

    def grow_trees(self, example_mask: Array, window: int, direction: int) -> list[LabeledTree]:
        """Grow one unpruned tree per source symbol."""
        columns = [column for column, feature in enumerate(self.schema.features) if abs(feature.offsets[0]) <= window]
        columns += [self.features.shape[1] - 1] if direction else []
        self.features[:, -1] = np.roll(self.data.labels, direction)
        groups, local_labels = self.group_rows_by_phone(example_mask), np.zeros(len(self._weights), np.int64)
        labels, weights = self.data.labels.clip(1), self._weights.clip(1e-3)

        def grow_phone_tree(phone_index: int, _: int) -> LabeledTree:
            rows = groups[phone_index]
            local_labels[rows] = compute_dense_ids(labels[rows])
            return grow_tree(self.features, np.array(columns), local_labels, weights, rows), sort_unique(labels[rows])

        return list(map_index_ranges(grow_phone_tree, len(groups), 1))

    def build_labeler(self, trees: list[LabeledTree], parameters: TreeHyperparameters) -> TreeLabeler:
        cost, phones = parameters.leaf_cost, self.data.forms.phones.symbols[1:]
        pruned = [
            (forest.prune_tree(tree, cost, use_likelihood=self._use_likelihood), labels) for tree, labels in trees
        ]
        return TreeLabeler(forest.build_forest(pruned), self.schema, phones, parameters.direction < 0)

    def tune_hyperparameters(
        self, train_mask: Array, compute_loss: Callable[[TreeLabeler], float], progress: ProgressCallback
    ) -> tuple[TreeHyperparameters, TreeLabeler]:
        """Minimize `compute_loss` by coordinate descent, one hyperparameter at a time."""
        grow_cached = cache(lambda window, direction: self.grow_trees(train_mask, window, direction))
        trials: dict[TreeHyperparameters, tuple[float, TreeLabeler]] = {}
        best = TreeHyperparameters()
        for name, values in _SEARCH_SPACE.items():
            for candidate in [best._replace(**{name: value}) for value in values]:  # type: ignore[arg-type]
                progress("Growing trees", len(trials), 8)
                if candidate not in trials:
                    labeler = self.build_labeler(grow_cached(candidate.window, candidate.direction), candidate)
                    trials[candidate] = compute_loss(labeler), labeler
            best = min(trials, key=lambda parameters: trials[parameters][0])
        return best, trials[best][1]
