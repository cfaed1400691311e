"""The mean distance of each pair of sites, over the words that both have.

A word's distance is that between two cells. A cell is one site's weighted responses for one word.
"""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from lexadapt.base.arrays import Array, Ragged
from lexadapt.base.jit import compile_helper, compile_kernel, map_index_ranges
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.dialectometry.atlas import Atlas
from lexadapt.dialectometry.metrics import SegmentMetric
from lexadapt.dialectometry.options import CellMethod

CELL_METHODS = get_args(CellMethod.__value__)
_MATCHED, _NET, _NEAREST = map(CELL_METHODS.index, ("matched", "net", "nearest"))
_EPSILON = 1e-9
_MAX_BLOCK_ELEMENTS = 8_000_000


@compile_kernel
def compare_cells(
    costs: Array, sites: Array, forms: Array, weights: Array, site_count: int, method: int, output: Array
) -> None:
    """Write the distance of each pair of sites that have the word to `output`, in `np.triu_indices` order.

    `costs` is the distance matrix of the word's forms, and `method` is an index into `CELL_METHODS`.
    """
    starts, cell_count, max_size = np.empty(len(sites) + 1, np.int64), 0, 0
    for response in range(len(sites)):
        if response == 0 or sites[response] != sites[response - 1]:
            starts[cell_count], cell_count = response, cell_count + 1
        max_size = max(max_size, response + 1 - starts[cell_count - 1])
    starts[cell_count] = len(sites)
    # Many cells are equal, especially in regional lexicons, so only one exemplar of each group is compared.
    cell_groups, exemplars, group_count = np.empty(cell_count, np.int64), np.empty(cell_count, np.int64), 0
    for cell in range(cell_count):
        group = 0
        while group < group_count and not _is_same_cell(forms, weights, starts, cell, exemplars[group]):
            group += 1
        cell_groups[cell], exemplars[group], group_count = group, cell, max(group_count, group + 1)
    distances, within = np.empty((group_count, group_count)), np.empty(group_count)
    flows, nodes = np.empty((max_size, max_size)), np.empty((3, 2 * max_size))
    # The reverse order computes each group's within-cell distance before it is used.
    for first in range(group_count - 1, -1, -1):
        a, rows = starts[exemplars[first]], starts[exemplars[first] + 1] - starts[exemplars[first]]
        for second in range(first, group_count):
            b, columns = starts[exemplars[second]], starts[exemplars[second] + 1] - starts[exemplars[second]]
            distance, min_cost = 0.0, np.inf
            for i in range(a, a + rows):
                for j in range(b, b + columns):
                    distance += weights[i] * weights[j] * costs[forms[i], forms[j]]
                    min_cost = min(min_cost, costs[forms[i], forms[j]])
            if first == second:
                within[first] = distance
            if method == _NET:
                distance -= (within[first] + within[second]) / 2
            elif method == _NEAREST:
                distance = min_cost
            elif method == _MATCHED and rows > 1 and columns > 1:
                distance = _solve_transport(costs, forms, weights, a, rows, b, columns, flows, nodes)
            distances[first, second] = distances[second, first] = distance if distance > _EPSILON else 0.0
    for first in range(cell_count):
        site = sites[starts[first]]
        offset = site * site_count - site * (site + 1) // 2 - site - 1
        for second in range(first + 1, cell_count):
            output[offset + sites[starts[second]]] = distances[cell_groups[first], cell_groups[second]]


@compile_helper
def _is_same_cell(forms: Array, weights: Array, starts: Array, first: int, second: int) -> bool:
    a, b = starts[first], starts[second]
    while a < starts[first + 1] and b < starts[second + 1] and forms[a] == forms[b] and weights[a] == weights[b]:
        a, b = a + 1, b + 1
    return bool(a == starts[first + 1] and b == starts[second + 1])


@compile_helper
def _solve_transport(
    costs: Array, forms: Array, weights: Array, a: int, rows: int, b: int, columns: int, flows: Array, nodes: Array
) -> float:
    """Return the optimal transport cost between the cells at offsets `a` and `b`, by successive shortest paths.

    The nodes are the `rows` responses of the first cell, then the `columns` responses of the second. A path can use
    residual arcs, which cancel earlier flow. `flows` and `nodes` are scratch arrays.
    """
    remaining, dist, parent = 0, 1, 2
    for node in range(rows + columns):
        nodes[remaining, node] = weights[a + node if node < rows else b + node - rows]
    for i in range(rows):
        for j in range(columns):
            flows[i, j] = 0.0
    total_cost = 0.0
    for source in range(rows):
        while nodes[remaining, source] > _EPSILON:
            for node in range(rows + columns):
                nodes[dist, node] = 0.0 if node == source else np.inf
            has_changed = True
            while has_changed:
                has_changed = False
                for i in range(source, -1, -1):
                    for j in range(rows, rows + columns):
                        cost = costs[forms[a + i], forms[b + j - rows]]
                        if nodes[dist, i] + cost < nodes[dist, j] - _EPSILON:
                            nodes[dist, j], nodes[parent, j] = nodes[dist, i] + cost, i
                            has_changed |= i < source
                        elif flows[i, j - rows] > _EPSILON and nodes[dist, j] - cost < nodes[dist, i] - _EPSILON:
                            nodes[dist, i], nodes[parent, i] = nodes[dist, j] - cost, j
                            has_changed = True
            sink = -1
            for j in range(rows, rows + columns):
                if nodes[remaining, j] > _EPSILON and (sink < 0 or nodes[dist, j] < nodes[dist, sink]):
                    sink = j
            if sink < 0:
                break
            amount, node = min(nodes[remaining, source], nodes[remaining, sink]), int(nodes[parent, sink])
            while node != source:
                j = int(nodes[parent, node])
                amount, node = min(amount, flows[node, j - rows]), int(nodes[parent, j])
            node = int(nodes[parent, sink])
            flows[node, sink - rows] += amount
            while node != source:
                j = int(nodes[parent, node])
                flows[node, j - rows] -= amount
                node = int(nodes[parent, j])
                flows[node, j - rows] += amount
            nodes[remaining, source] -= amount
            nodes[remaining, sink] -= amount
            total_cost += amount * nodes[dist, sink]
    return total_cost


@dataclass(frozen=True, repr=False)
class SiteDistances:
    """Condensed matrices, with the site pairs in `np.triu_indices` order."""

    means: Array  # 0 for a pair without shared words.
    shared_word_counts: Array
    resampled: Array  # The means for each bootstrap sample of the words.
    alpha: float | None  # Cronbach's alpha, with words as items and site pairs as cases.
    alpha_shared: float | None  # Alpha for the mean number of shared words.
    central_forms: Array  # For each word, the index of its medoid form.


def compute_site_distances(
    atlas: Atlas,
    metric: SegmentMetric,
    method: str,
    resamples: int = 0,
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> SiteDistances:
    """Compare cells by `method`, one block of words at a time, so that memory does not grow with the word count."""
    forms, form_weights, word_count = metric.encode_forms(atlas.forms), atlas.compute_form_weights(), len(atlas.words)
    pair_count = len(atlas.sites) * (len(atlas.sites) - 1) // 2
    central_forms = np.empty(word_count, np.int64)

    def compare_words(start: int, end: int) -> Array:
        block = np.full((end - start, pair_count), np.nan, np.float32)
        for word, row in enumerate(block, start):
            low, high = atlas.form_starts[word : word + 2]
            costs = metric.compute_distances(Ragged(forms.values, forms.starts[low : high + 1]))
            central_forms[word] = low + np.argmin((costs @ form_weights[low:high]).round(4))
            span = slice(*atlas.response_starts[word : word + 2])
            responses = atlas.response_sites[span], atlas.response_forms[span] - low, atlas.response_weights[span]
            compare_cells(costs, *responses, len(atlas.sites), CELL_METHODS.index(method), row)
        return block

    rng = np.random.default_rng(seed)
    samples = rng.multinomial(word_count, np.full(word_count, 1 / word_count), resamples).astype(np.float32)
    sums, accumulator = np.zeros(pair_count), _AlphaAccumulator(pair_count)
    sample_sums, sample_counts = np.zeros((2, resamples, pair_count), np.float32)
    size = min(max(16, _MAX_BLOCK_ELEMENTS // pair_count), word_count // 4 + 1)
    for start, block in zip(range(0, word_count, size), map_index_ranges(compare_words, word_count, size), strict=True):
        progress("Comparing words", start, word_count)
        is_observed = ~np.isnan(block)
        block[~is_observed] = 0
        sums += block.sum(0, np.float64)
        sample_sums += samples[:, start : start + size] @ block
        sample_counts += samples[:, start : start + size] @ is_observed.astype(np.float32)
        accumulator.add(block, is_observed)
    means = sums / accumulator.counts.clip(1)
    # A bootstrap sample may contain none of a pair's shared words.
    resampled = np.where(sample_counts > 0, sample_sums / sample_counts.clip(1), means.astype(np.float32))
    alphas = accumulator.compute_alpha(word_count), accumulator.compute_alpha(accumulator.counts.mean())
    return SiteDistances(means, accumulator.counts, resampled, *alphas, central_forms)


class _AlphaAccumulator:
    """Cronbach's alpha from the mean variance and mean covariance of the words, which tolerate missing cells."""

    def __init__(self, pair_count: int) -> None:
        self.counts = np.zeros(pair_count, np.int64)
        self._sums = np.zeros(pair_count)
        self._square_sum = 0.0

    def add(self, block: Array, is_observed: Array) -> None:
        means = block.sum(1, np.float64) / is_observed.sum(1)
        centered = (block - means[:, None].astype(np.float32)) * is_observed
        self.counts += is_observed.sum(0)
        self._sums += centered.sum(0, np.float64)
        self._square_sum += float(np.square(centered).sum(dtype=np.float64))

    def compute_alpha(self, item_count: float) -> float | None:
        if not (product_count := int((self.counts * (self.counts - 1)).sum())):
            return None
        variance = self._square_sum / self.counts.sum()
        covariance = (self._sums @ self._sums - self._square_sum) / product_count
        total = variance + (item_count - 1) * covariance
        return float(item_count * covariance / total) if total > 1e-6 * variance > 0 else None
