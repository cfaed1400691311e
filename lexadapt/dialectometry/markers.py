"""The segment correspondences that distinguish a group of sites from the other sites."""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from lexadapt.base.arrays import Array
from lexadapt.dialectometry.atlas import Atlas
from lexadapt.dialectometry.metrics import FIRST, PAIR, SECOND, SegmentMetric
from lexadapt.lexicon.lexicon import Phones

_MAX_MARKERS, _MAX_EXAMPLES = 10, 3


class MarkerExample(NamedTuple):
    word: str
    central: Phones
    observed: Phones


class DialectMarker(NamedTuple):
    """The group has the segment `observed` where the central forms have `central`. Either may be "", the gap."""

    central: str
    observed: str
    inside_rate: float  # Per occurrence of `central` or, for an insertion, per word.
    outside_rate: float
    score: float  # The G statistic of the two rates, for ranking. Responses are too dependent for a p-value.
    examples: list[MarkerExample]

    def __str__(self) -> str:
        is_unchanged = self.central == self.observed
        return f"{self.central} kept" if is_unchanged else f"{self.central or '∅'} → {self.observed or '∅'}"


class Correspondences:
    """The alignment of every form with the central (medoid) form of its word."""

    def __init__(self, atlas: Atlas, metric: SegmentMetric, central_forms: Array) -> None:
        self._atlas, self._segments, self._form_words = atlas, metric.segments, atlas.form_words
        self._central_forms = central_forms[self._form_words]
        forms = metric.encode_forms(atlas.forms)
        rows = metric.align_forms(forms, self._central_forms, np.arange(len(atlas.forms))).astype(np.int64)
        size, self._gap = len(metric.segments), len(metric.segments) - 1
        keys, type_ids = np.unique(rows[:, FIRST] * size + rows[:, SECOND], return_inverse=True)
        self._central, self._observed = np.divmod(keys, size)
        # Repeated insertions of a segment in one form count once, so that no rate exceeds 1.
        is_counted = rows[:, FIRST] != self._gap
        is_counted[np.unique(rows[:, PAIR] * len(keys) + type_ids, return_index=True)[1]] = True
        self._form_ids, self._type_ids = rows[is_counted, PAIR], type_ids[is_counted]

    def list_segment_pairs(self) -> list[tuple[int, int]]:
        """Return the unordered pairs of different segments that are aligned, as indices into the metric."""
        return sorted({(min(a, b), max(a, b)) for a, b in zip(self._central, self._observed, strict=True) if a != b})

    def find_markers(self, site_mask: Array) -> list[DialectMarker]:
        if site_mask.all():
            return []
        # Row 0 of these arrays is for the group, and row 1 for the other sites.
        weights = np.array([self._atlas.compute_form_weights(mask) for mask in (site_mask, ~site_mask)])
        counts = np.array([np.bincount(self._type_ids, row[self._form_ids]) for row in weights])
        trials = np.array([np.bincount(self._central, row)[self._central] for row in counts])
        trials[:, self._central == self._gap] = weights.sum(1, keepdims=True)
        rates = (counts / trials.clip(1e-12)).clip(0, 1)
        pooled = (counts.sum(0) / trials.sum(0)).clip(1e-12, 1 - 1e-12)
        scores = 2 * (trials * (rel_entr(rates, pooled) + rel_entr(1 - rates, 1 - pooled))).sum(0)
        scores[(rates[0] <= rates[1]) | (trials[1] == 0)] = 0
        excess = weights[0] / site_mask.sum() - weights[1] / (~site_mask).sum()
        return [
            DialectMarker(
                self._segments[self._central[index]],
                self._segments[self._observed[index]],
                float(rates[0, index]),
                float(rates[1, index]),
                float(scores[index]),
                self._select_examples(self._form_ids[self._type_ids == index], excess),
            )
            for index in np.argsort(-scores.round(9), kind="stable")[:_MAX_MARKERS]
            if scores[index] > 1e-6
        ]

    def _select_examples(self, form_ids: Array, excess: Array) -> list[MarkerExample]:
        """Select the forms with the highest `excess` frequency in the group, at most one per word."""
        words, forms, form_ids = self._atlas.words, self._atlas.forms, form_ids[excess[form_ids] > 0]
        form_ids = form_ids[np.argsort(-excess[form_ids].round(9), kind="stable")]
        best = form_ids[np.sort(np.unique(self._form_words[form_ids], return_index=True)[1])[:_MAX_EXAMPLES]]
        return [MarkerExample(words[self._form_words[i]], forms[self._central_forms[i]], forms[i]) for i in best]
