"""The atlas: for each site and word, a probability distribution over the observed forms."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass
from itertools import count

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, compute_offsets
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.lexicon.lexicon import Phones

# Matching the responses of two cells takes time cubic in their number.
_MAX_SEGMENTS, _MAX_CELL_RESPONSES = 300, 1000


@dataclass(frozen=True, repr=False)
class Atlas:
    """Responses, sorted by word and then by site. Words and forms are sorted, so input order affects no result.

    Attributes:
        forms: The distinct forms of each word, starting at index `form_starts[word]`.
        response_starts: For each word, the index of its first response in the three `response_` arrays.
        response_weights: They sum to 1 in each cell, which is one site's responses for one word.
    """

    sites: list[str]
    words: list[str]
    forms: list[Phones]
    form_starts: Array
    response_starts: Array
    response_sites: Array
    response_forms: Array
    response_weights: Array

    @property
    def form_words(self) -> Array:
        """The word index of each form."""
        return np.repeat(np.arange(len(self.words)), np.diff(self.form_starts))

    @property
    def words_per_site(self) -> Array:
        return np.bincount(self.response_sites, self.response_weights, len(self.sites)).round().astype(int)

    def compute_form_weights(self, site_mask: Array | None = None) -> Array:
        """Sum each form's response weights over the sites in `site_mask`, or over all sites."""
        weights = self.response_weights * (1 if site_mask is None else site_mask[self.response_sites])
        return np.bincount(self.response_forms, weights, len(self.forms))


class AtlasBuilder:
    """Accumulates unsegmented responses. `form_ids` is keyed by (word, form)."""

    def __init__(self, path: StrPath | None = None) -> None:
        self.path = path
        self.site_ids: dict[str, int] = defaultdict(count().__next__)
        self.form_ids: dict[tuple[str, Phones], int] = defaultdict(count().__next__)
        self._rows = array("d")

    def add(self, site: str, word: str, form: Phones, weight: float = 1.0) -> None:
        self._rows.extend((self.site_ids[site], self.form_ids[word, form], weight))

    def build(
        self, segmenter: Callable[[Phones], Phones] = tuple, excluded: Container[str] = (), first_only: bool = False
    ) -> Atlas:
        """Build an atlas of the words that at least two sites have, and of the sites that have a response.

        With `first_only`, each cell keeps only its response of highest weight; ties go to the first.
        """
        segmented = [(word, segmenter(form)) for word, form in self.form_ids]
        for word, segments in segmented:
            if len(segments) > _MAX_SEGMENTS:
                message = f"a response for {word!r} has {len(segments):,} segments; the limit is {_MAX_SEGMENTS}"
                raise LexadaptError(message, "Put one word or phrase in each cell.", self.path)
        form_ids = assign_ids(sorted(set(segmented)))
        entries, word_ids = list(form_ids), assign_ids(word for word, _ in form_ids)
        form_words = np.array([word_ids[word] for word, _ in entries], np.int64)
        rows = np.frombuffer(self._rows).reshape(-1, 3)
        sites, weights = rows[:, 0].astype(np.int64), rows[:, 2]
        forms = np.array([form_ids[key] if key[1] else -1 for key in segmented], np.int64)[rows[:, 1].astype(np.int64)]
        is_included = np.array([name not in excluded for name in self.site_ids], bool)
        valid = np.flatnonzero((forms >= 0) & (weights > 0) & is_included[sites])
        used_sites, sites = np.unique(sites[valid], return_inverse=True)
        forms, weights, site_names = forms[valid], weights[valid], np.array(list(self.site_ids), object)[used_sites]

        cells = form_words[forms] * len(used_sites) + sites
        order = np.lexsort((-weights, cells))
        is_cell_start = np.diff(cells[order], prepend=-1) != 0
        is_shared = np.bincount(form_words[forms[order[is_cell_start]]], minlength=len(word_ids)) >= 2
        order = order[is_shared[form_words[forms[order]]] & (is_cell_start | (not first_only))]
        cell_ids = np.cumsum(np.diff(cells[order], prepend=-1) != 0) - 1
        used_forms, response_forms = np.unique(forms[order], return_inverse=True)
        if (cell_sizes := np.bincount(cell_ids)).max(initial=0) > _MAX_CELL_RESPONSES:
            row = order[np.searchsorted(cell_ids, cell_sizes.argmax())]
            message = f"{site_names[sites[row]]!r} has {cell_sizes.max():,} responses for {entries[forms[row]][0]!r}"
            hint = f"Keep at most {_MAX_CELL_RESPONSES:,}, or set `answers` to first."
            raise LexadaptError(message, hint, self.path)
        return Atlas(
            site_names.tolist(),
            [word for word, index in word_ids.items() if is_shared[index]],
            [entries[index][1] for index in used_forms.tolist()],
            compute_offsets(np.bincount(form_words[used_forms], minlength=len(word_ids))[is_shared]),
            compute_offsets(np.bincount(form_words[forms[order]], minlength=len(word_ids))[is_shared]),
            sites[order],
            response_forms,
            weights[order] / np.bincount(cell_ids, weights[order])[cell_ids],
        )
