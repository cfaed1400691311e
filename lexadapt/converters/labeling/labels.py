"""Encoding of training examples as one label per source symbol."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, compute_offsets, compute_run_ids, encode_sequences
from lexadapt.converters.examples import Example
from lexadapt.edit.chunk_aligner import ChunkAligner
from lexadapt.lexicon.lexicon import Phones
from lexadapt.rules.forms import EncodedForms, encode_forms
from lexadapt.text.words import normalize_spelling

NO_LABEL = 0
"""The label of a word boundary, and of a multi-phone chunk that is too rare to learn. It is never predicted."""


class LabeledExamples(NamedTuple):
    """`labels` is parallel to `forms.phones.ids` and indexes `chunks`. The weights have one entry per example."""

    forms: EncodedForms
    labels: Array
    chunks: list[Phones]
    weights: Array
    primary_weights: Array

    @property
    def example_indices(self) -> Array:
        """The index of the example at each position."""
        indices: Array = np.cumsum(self.forms.phones.ids == 0).clip(max=len(self.weights)) - 1
        return indices

    def encode_joint_tokens(self, example_mask: Array) -> Array:
        """Return the masked examples as joint (symbol, label) tokens, with a 0 at each word boundary."""
        is_selected = example_mask[self.example_indices]
        is_selected[-1] = True
        tokens: Array = (self.forms.phones.ids * len(self.chunks) + self.labels)[is_selected]
        return tokens


def label_examples(
    examples: Sequence[Example], phone_aligner: ChunkAligner, spelling_aligner: ChunkAligner | None
) -> LabeledExamples:
    sources, targets = [e.source for e in examples], [e.target for e in examples]
    forms = encode_forms(sources, [normalize_spelling(e.word) for e in examples], spelling_aligner)
    symbols = ["", *sorted(set().union(*targets))]
    phones = encode_sequences(targets, assign_ids(symbols)).values
    lengths = phone_aligner.compute_chunk_lengths(sources, targets)[0].values
    starts = compute_offsets(lengths)[:-1]
    chunk_ids = compute_run_ids(phones, starts, lengths)
    occurrences = np.zeros(chunk_ids.max() + 1, np.int64)
    occurrences[chunk_ids] = np.arange(len(chunk_ids))
    has_label = (np.bincount(chunk_ids) > 1) | (lengths[occurrences] <= 1) | (len(examples) < 2000)
    chunks = [tuple(symbols[p] for p in phones[starts[i] : starts[i] + lengths[i]]) for i in occurrences[has_label]]
    labels = np.zeros(len(forms.phones.ids), np.int64)
    labels[forms.phones.ids > 0] = (np.cumsum(has_label) * has_label)[chunk_ids]
    return LabeledExamples(forms, labels, [(), *chunks], *np.array([(e.weight, e.primary_weight) for e in examples]).T)
