"""Training examples: (word, source, target) triples, built from two lexicons or from counts."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lexadapt.base import arrays
from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError
from lexadapt.edit.chunk_aligner import ChunkAligner, train_phone_aligner
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.lexicon.phones.maps import remove_non_speech
from lexadapt.rules.forms import PackedSequences
from lexadapt.text.words import match_spelling, match_words

type VariantCounts = Mapping[str, Mapping[Phones, float]]

_BACKOFF_WEIGHT = 3


class Example(NamedTuple):
    """One target pronunciation of a source pronunciation."""

    word: str
    source: Phones
    target: Phones
    weight: float = 1.0  # The example's weight. The examples of one lexicon word sum to 1.
    # The weight for learners that need one target per source: the source's total weight if this is its best-matching
    # target, and 0 otherwise.
    primary_weight: float = 1.0


def select_shared_words(source: Lexicon, target: Lexicon) -> Lexicon:
    """Return the speech entries of `target` whose words are in `source`, with the spelling of `source`."""
    shared = remove_non_speech(match_spelling(target, source))
    if not (speech_words := remove_non_speech(source.select_words(shared))):
        message = f"shares only silence and noise words with {source.path or 'the source'}"
        raise LexadaptError(message, "Pass two lexicons that have words in common.", target.path)
    return shared.select_words(speech_words)


def select_target_only_words(source: Lexicon, target: Lexicon) -> Lexicon:
    """Return the speech entries of `target` whose words are not in `source`."""
    matched = set(match_words(source, target).values())
    return remove_non_speech(target.select_words(word for word in target if word not in matched))


def pair_lexicon_variants(source: Lexicon, target: Lexicon) -> tuple[list[Example], ChunkAligner]:
    """Pair each variant of the words in `target` with its best match in the other lexicon, and train an aligner."""
    pairs = [(a.phones, b.phones) for word in target for a in source[word] for b in target[word]]
    sources, targets = [a for a, _ in pairs], [b for _, b in pairs]
    aligner = train_phone_aligner(sources, targets)
    if len(pairs) == len(target):
        return [Example(word, *pair) for word, pair in zip(target, pairs, strict=True)], aligner

    pair_probs = np.array([a.prob * b.prob for word in target for a in source[word] for b in target[word]])
    examples = _match_variants(source, target, _score_pairs(sources, targets, pair_probs, aligner))
    # The first aligner was trained on mismatched pairs too, so retrain it on the best matches.
    primary = [example for example in examples if example.primary_weight]
    return examples, train_phone_aligner([e.source for e in primary], [e.target for e in primary])


def pair_counted_variants(source: Lexicon, counts: VariantCounts) -> tuple[list[Example], ChunkAligner]:
    """Pair each observed variant with the nearest source variant, weighted by its count, and train an aligner.

    A word's total weight is logarithmic in its count, because frequent words have idiosyncratic variants.
    """
    examples = []
    for word, variant_counts in counts.items():
        total = sum(variant_counts.values())
        scale = (1 + math.log(total)) / total if total > 1 else 1.0
        for phones, count in variant_counts.items():
            nearest = min(source[word], key=lambda variant: Levenshtein.distance(variant.phones, phones))
            # The network uses a weight as a sampling probability, so a weight above 1 is split among copies.
            copy_count = math.ceil(scale * count)
            examples += [Example(word, nearest.phones, phones, *[scale * count / copy_count] * 2)] * copy_count
    return examples, train_phone_aligner([e.source for e in examples], [e.target for e in examples])


def _score_pairs(sources: list[Phones], targets: list[Phones], pair_probs: Array, aligner: ChunkAligner) -> list[float]:
    """Return each pair's log probability under a model of the chunk given the source phone and its successor.

    If the target lists free variants, this selects the same type of variant in every word. Edit distance would
    select inconsistently, which adds label noise.
    """
    lengths = aligner.compute_chunk_lengths(sources, targets)[0]
    target_ids = arrays.encode_sequences(targets, arrays.assign_ids(sorted(set().union(*targets)), 1)).values
    chunks = arrays.compute_run_ids(target_ids, arrays.compute_offsets(lengths.values)[:-1], lengths.values)
    packed = PackedSequences.from_sequences(sources)
    positions = np.flatnonzero(packed.ids)
    phones, weights = packed.ids[positions].astype(np.int64), pair_probs[lengths.row_indices]
    probs: Array = np.zeros(len(positions))
    for keys in (phones, phones * len(packed.symbols) + packed.ids[positions + 1]):
        contexts = arrays.compute_dense_ids(keys)
        events = arrays.compute_dense_ids(contexts * (int(chunks.max()) + 1) + chunks)
        probs = np.bincount(events, weights)[events] + _BACKOFF_WEIGHT * probs
        probs /= np.bincount(contexts, weights)[contexts] + _BACKOFF_WEIGHT
    return list(np.bincount(lengths.row_indices, np.log(probs + 1e-300)).tolist())


def _match_variants(source: Lexicon, target: Lexicon, scores: Sequence[float]) -> list[Example]:
    """Match each source variant to its best target variant, then each unmatched target variant to its best source."""
    examples, end = [], 0
    for word, targets in target.variants.items():
        sources = source[word]
        if len(sources) == len(targets) == 1:
            examples.append(Example(word, sources[0].phones, targets[0].phones))
            end += 1
            continue
        rows = [scores[end : (end := end + len(targets))] for _ in sources]
        matches = [[row.index(max(row))] for row in rows]
        for column in sorted(set(range(len(targets))).difference(*matches)):
            matches[max(range(len(rows)), key=lambda row: rows[row][column])].append(column)
        for base, columns in zip(sources, matches, strict=True):
            total = sum(targets[column].prob for column in columns)
            for column in columns:
                weight = base.prob * targets[column].prob / total
                primary_weight = base.prob if column == columns[0] else 0.0
                examples.append(Example(word, base.phones, targets[column].phones, weight, primary_weight))
    return examples
