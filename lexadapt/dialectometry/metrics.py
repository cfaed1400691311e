"""Edit-distance metrics between the forms of a word, with affine gap costs, for many pairs of short forms.

`costs` is symmetric; its last row and column are the indel costs. A run of gaps costs an extra `open_cost` inside a
word, slightly less at its start and nothing at its end, because articles and suffixes are added or dropped as units.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_matrix

from lexadapt.base.arrays import Array, Ragged, assign_ids, encode_sequences
from lexadapt.base.jit import compile_helper, compile_kernel
from lexadapt.dialectometry.atlas import Atlas
from lexadapt.edit.levenshtein import PhoneCosts
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.features import PhoneFeatures, compute_phone_features
from lexadapt.lexicon.phones.segments import strip_diacritics

PAIR, FIRST, SECOND = range(3)  # The columns that `align_form_pairs` returns.
_BEST, _DELETION, _INSERTION = range(3)
_INFINITY, _EPSILON = 1e9, 1e-9
_FORBIDDEN_COST = 1000.0
_PMI_GAP_OPEN_COST = 0.3
_PMI_ITERATIONS = 4
_PMI_SAMPLE_SIZE = 100_000
_PMI_MIN_COST = 0.05


@compile_helper
def _get_open_factor(position: int, length: int) -> float:
    return 0.0 if position == length else 1.0 if position else 0.9


@compile_helper
def _fill_table(
    ids: Array, starts: Array, first: int, second: int, costs: Array, open_cost: float, table: Array
) -> float:
    """Fill Gotoh's table: per pair of prefixes, the minimum cost overall, after a deletion and after an insertion."""
    a, b, gap = starts[first] - 1, starts[second] - 1, len(costs) - 1
    rows, columns = starts[first + 1] - starts[first], starts[second + 1] - starts[second]
    best = 0.0
    for i in range(rows + 1):
        segment = ids[a + i] if i else gap
        insertion, insertion_open_cost = _INFINITY, open_cost * _get_open_factor(i, rows)
        for j in range(columns + 1):
            substitution, deletion = _INFINITY * (i + j > 0), _INFINITY
            if j:
                insertion = min(insertion, best + insertion_open_cost) + costs[gap, ids[b + j]]
            if i:
                new_gap = table[i - 1, j, _BEST] + open_cost * _get_open_factor(j, columns)
                deletion = min(table[i - 1, j, _DELETION], new_gap) + costs[gap, segment]
                if j:
                    substitution = table[i - 1, j - 1, _BEST] + costs[segment, ids[b + j]]
            best = min(substitution, deletion, insertion)
            table[i, j, _BEST], table[i, j, _DELETION], table[i, j, _INSERTION] = best, deletion, insertion
    return best


@compile_kernel
def compute_distance_matrix(ids: Array, starts: Array, costs: Array, open_cost: float, normalize: bool) -> Array:
    """Compare all pairs of forms. With `normalize`, divide each cost by the length of the longer form."""
    lengths = starts[1:] - starts[:-1]
    table = np.empty((lengths.max() + 1, lengths.max() + 1, 3))
    distances = np.zeros((len(lengths), len(lengths)), np.float32)
    for first in range(len(lengths)):
        for second in range(first + 1, len(lengths)):
            cost = _fill_table(ids, starts, first, second, costs, open_cost, table)
            length = max(lengths[first], lengths[second]) if normalize else 1
            distances[first, second] = distances[second, first] = cost / length
    return distances


@compile_kernel
def align_form_pairs(ids: Array, starts: Array, firsts: Array, seconds: Array, costs: Array, open_cost: float) -> Array:
    """Return rows of a pair index and two segment IDs, either of which may be the gap. Ties prefer late gaps."""
    gap, max_length, row = len(costs) - 1, 0, 0
    for pair in range(len(firsts)):
        i, j = starts[firsts[pair] + 1] - starts[firsts[pair]], starts[seconds[pair] + 1] - starts[seconds[pair]]
        max_length, row = max(max_length, i, j), row + i + j
    table, output = np.empty((max_length + 1, max_length + 1, 3)), np.empty((row, 3), np.int32)
    for pair in range(len(firsts) - 1, -1, -1):
        first, second = firsts[pair], seconds[pair]
        _fill_table(ids, starts, first, second, costs, open_cost, table)
        rows, columns = starts[first + 1] - starts[first], starts[second + 1] - starts[second]
        i, j, state = rows, columns, _BEST
        while i or j:
            if state == _BEST and table[i, j, _DELETION] < table[i, j, _BEST] + _EPSILON:
                state = _DELETION
            elif state == _BEST and table[i, j, _INSERTION] < table[i, j, _BEST] + _EPSILON:
                state = _INSERTION
            i, j, row = i - (state != _INSERTION), j - (state != _DELETION), row - 1
            output[row, PAIR] = pair
            output[row, FIRST] = gap if state == _INSERTION else ids[starts[first] + i]
            output[row, SECOND] = gap if state == _DELETION else ids[starts[second] + j]
            factor = _get_open_factor(j, columns) if state == _DELETION else _get_open_factor(i, rows)
            if table[i, j, _BEST] + open_cost * factor < table[i, j, state] - _EPSILON:
                state = _BEST
    return output[row:]


@dataclass(frozen=True, repr=False)
class SegmentMetric:
    """The substitution `costs` of `segments`. The last segment is "", the gap."""

    name: str
    segments: list[str]
    costs: Array
    gap_open_cost: float = 0.0
    unknown_segments: Sequence[str] = ()  # The metric needs their phonetic features, and none are known.
    alignment_metric: SegmentMetric | None = None  # Used in place of this metric to align forms.

    def encode_forms(self, forms: Sequence[Phones]) -> Ragged:
        return encode_sequences(forms, assign_ids(self.segments))

    def compute_distances(self, forms: Ragged) -> Array:
        return compute_distance_matrix(*forms, self.costs, self.gap_open_cost, self.name != "plain")

    def align_forms(self, forms: Ragged, firsts: Array, seconds: Array) -> Array:
        metric = self.alignment_metric or self
        return align_form_pairs(*forms, firsts, seconds, metric.costs, metric.gap_open_cost)

    def alignments(self, pairs: Sequence[tuple[Phones, Phones]]) -> list[list[tuple[str, str]]]:
        """Align pairs of forms that consist of the atlas's segments. A gap is ""."""
        forms, firsts = self.encode_forms([form for pair in pairs for form in pair]), 2 * np.arange(len(pairs))
        columns: list[list[tuple[str, str]]] = [[] for _ in pairs]
        for pair, first, second in self.align_forms(forms, firsts, firsts + 1).tolist():
            columns[pair].append((self.segments[first], self.segments[second]))
        return columns


def build_metric(atlas: Atlas, name: str, seed: int = 0) -> SegmentMetric:
    segments = sorted({segment for form in atlas.forms for segment in form})
    costs = np.ones((len(segments) + 1, len(segments) + 1))
    np.fill_diagonal(costs, 0)
    metric = SegmentMetric(name, [*segments, ""], costs)
    if name in ("plain", "normalised"):
        return metric
    features = compute_phone_features(segments)
    if name != "vc":
        costs[:-1, :-1] = PhoneCosts(segments).substitution_costs
    costs[:-1, :-1][_find_forbidden_substitutions(features)] = _FORBIDDEN_COST
    metric = replace(metric, unknown_segments=[segment for segment in segments if not features[segment]])
    if name in ("vc", "features"):
        return metric
    pmi_metric = _learn_pmi_metric(replace(metric, gap_open_cost=_PMI_GAP_OPEN_COST), atlas, seed)
    if name == "pmi":
        return pmi_metric
    # PMI gives the most frequent differences a cost near 0, although they also distinguish dialects.
    blend = costs.copy() if pmi_metric.costs is costs else costs
    for index, row in enumerate(blend):
        row[:] = ((np.arange(len(row)) != index) + row.clip(max=1) + pmi_metric.costs[index].clip(max=1)) / 3
    return replace(metric, costs=blend, alignment_metric=pmi_metric)


def _find_forbidden_substitutions(features: Mapping[str, PhoneFeatures]) -> Array:
    """Vowels align only with vowels, glides and, if central, liquids. Tones and boundaries align with no phone."""

    def has_feature(name: str) -> Array:
        return np.array([name in segment_features for segment_features in features.values()])

    is_phone = has_feature("vowel") | has_feature("consonant")
    is_suprasegmental = ~is_phone & np.array([not strip_diacritics(segment) for segment in features])
    is_forbidden = np.outer(has_feature("consonant") & ~has_feature("glide"), has_feature("vowel"))
    is_forbidden &= ~np.outer(has_feature("liquid") | has_feature("rhotic"), has_feature("central"))
    is_forbidden |= np.outer(is_suprasegmental, is_phone)
    return np.asarray(is_forbidden | is_forbidden.T)


def _learn_pmi_metric(metric: SegmentMetric, atlas: Atlas, seed: int) -> SegmentMetric:
    """Alternate between aligning forms and lowering the cost of segments that co-occur more often than by chance."""
    forms, size, feature_costs = metric.encode_forms(atlas.forms), len(metric.segments), metric.costs
    firsts, seconds, weights = _sample_form_pairs(atlas, seed)
    for _ in range(_PMI_ITERATIONS if len(weights) else 0):
        rows = metric.align_forms(forms, firsts, seconds)
        counts = csr_matrix((weights[rows[:, PAIR]], (rows[:, FIRST], rows[:, SECOND])), (size, size))
        metric = replace(metric, costs=_compute_pmi_costs(counts + counts.T, feature_costs))
    return metric


def _compute_pmi_costs(counts: csr_matrix, feature_costs: Array) -> Array:
    """Return the mean pointwise mutual information of two segments with themselves, minus that with each other.

    `feature_costs` is the prior, which dominates for pairs with a low expected count. Narrow transcriptions have
    thousands of segments, so all steps update one matrix in place.
    """
    totals = counts @ np.ones(len(feature_costs)) + 1e-3
    marginals, entries = totals / totals.sum(), counts.tocoo()
    table: Array = np.minimum(feature_costs, 2)
    table *= -3
    np.exp(table, out=table)
    table /= np.einsum("i,ij,j", marginals, table, marginals)
    table[entries.row, entries.col] += entries.data
    for row, total in zip(table, totals, strict=True):
        row[:] = np.log(row / (total * marginals + 1))
    half_diagonal = np.diag(table) / 2
    half_diagonal[-1] = 1  # The gap never aligns with itself, so it gets a constant.
    for row, half in zip(table, half_diagonal, strict=True):
        row[:] = (half + half_diagonal - row).clip(_PMI_MIN_COST)
    table /= np.average(table[-1, :-1], weights=totals[:-1])
    np.fill_diagonal(table, 0)
    table[feature_costs == _FORBIDDEN_COST] = _FORBIDDEN_COST
    return table


def _sample_form_pairs(atlas: Atlas, seed: int) -> tuple[Array, Array, Array]:
    """Sample pairs of different forms of a word, by frequency. Return each distinct pair once, with its weight."""
    rng, form_words = np.random.default_rng(seed), atlas.form_words
    # Words with a single form yield no pairs, and can make up most of a lexicon.
    weights = atlas.compute_form_weights() * (np.diff(atlas.form_starts) > 1)[form_words]
    cumulative = np.append(0, np.cumsum(weights))
    quantiles = (np.arange(_PMI_SAMPLE_SIZE) + 0.5) / _PMI_SAMPLE_SIZE
    firsts = np.searchsorted(cumulative[1:-1], quantiles * cumulative[-1], "right")
    low, high = (cumulative[atlas.form_starts[form_words[firsts] + offset]] for offset in (0, 1))
    seconds = np.searchsorted(cumulative[1:-1], rng.uniform(low, high), "right")
    keys = np.minimum(firsts, seconds) * len(weights) + np.maximum(firsts, seconds)
    keys, counts = np.unique(keys[firsts != seconds], return_counts=True)
    # Rescale the counts, so that the sample has no more total weight than the responses.
    return keys // len(weights), keys % len(weights), counts * cumulative[-1] / _PMI_SAMPLE_SIZE
