"""Segmentation of an utterance's phone sequence into words."""

from collections.abc import Collection, Sequence

import numpy as np

from lexadapt.base.arrays import Array, Ragged, compute_offsets, encode_sequences
from lexadapt.base.jit import compile_kernel
from lexadapt.edit.levenshtein import PhoneCosts, validate_table_size
from lexadapt.lexicon.lexicon import Phones


def find_word_ends(
    words: Sequence[Sequence[Phones]], phones: Sequence[str], pauses: Collection[int], costs: PhoneCosts
) -> list[int]:
    """Return each word's end index in `phones`, minimizing the edit distance to one of the word's variants.

    Boundaries at the indices in `pauses` are preferred. A word without variants gets what its neighbors do not match.
    """
    validate_table_size(len(phones) * (len(words) + 1) * 4)
    is_pause = np.isin(np.arange(len(phones) + 1), list(pauses))
    word_starts = compute_offsets(np.array(list(map(len, words)), np.int64))
    variants = encode_sequences([variant for word in words for variant in word], costs.ids)
    observed = encode_sequences([phones], costs.ids).values
    return list(_segment_phones(word_starts, variants, observed, is_pause, costs.substitution_costs).tolist())


@compile_kernel
def _segment_phones(words: Array, variants: Ragged, observed: Array, is_pause: Array, substitutions: Array) -> Array:
    size, word_count = len(observed) + 1, len(words) - 1
    backpointers = np.zeros((word_count, size), np.int32)
    costs = np.full(size, np.inf)
    costs[0] = 0
    for word in range(word_count):
        best_costs, has_variants = np.full(size, np.inf), words[word + 1] > words[word]
        # An inserted phone is more likely to end the previous word than to start this one.
        leading_insertion = 1.02 if has_variants else 0.5
        for variant in range(words[word], max(words[word + 1], words[word] + 1)):
            row, starts = costs.copy(), np.arange(size)
            for j in range(1, size):
                if row[j - 1] + leading_insertion < row[j]:
                    row[j], starts[j] = row[j - 1] + leading_insertion, starts[j - 1]
            for i in range(variants.starts[variant], variants.starts[variant + has_variants]):
                # If two adjacent words share one observed phone, the deletion is assigned to the first word.
                deletion = 0.97 if i == variants.starts[variant + 1] - 1 else 1.0
                diagonal_cost, diagonal_start = row[0], starts[0]
                row[0] += deletion
                for j in range(1, size):
                    cost, start = diagonal_cost + substitutions[variants.values[i], observed[j - 1]], diagonal_start
                    diagonal_cost, diagonal_start = row[j], starts[j]
                    if row[j] + deletion < cost:
                        cost, start = row[j] + deletion, starts[j]
                    if row[j - 1] + 1 < cost:
                        cost, start = row[j - 1] + 1, starts[j - 1]
                    row[j], starts[j] = cost, start
            for j in range(size):
                total = row[j] - 0.6 * (is_pause[j] & (starts[j] < j))
                if total < best_costs[j]:
                    best_costs[j], backpointers[word, j] = total, starts[j]
        costs = best_costs
    ends = np.full(word_count, size - 1)
    for word in range(word_count - 1, 0, -1):
        ends[word - 1] = backpointers[word, ends[word]]
    return ends
