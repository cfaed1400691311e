"""Variant selection by the criteria that Beringer et al. (1998) compared, by probability mass and by utility.

A variant's utility is its gain for its own word minus the loss for confusable words.
A simulated recognizer receives a pronunciation, and chooses each word in proportion to its frequency times the score
of its best variant, which decays by a fixed factor per phone edit. The utility is the change that it causes
in that recognizer's accuracy, on speech that is distributed according to the lexicon's probabilities.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from lexadapt.base.arrays import Array, assign_ids, concatenate_ranges, count_occurrences, encode_sequences, sort_unique
from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.output import TextFile
from lexadapt.base.text import read_text
from lexadapt.lexicon.lexicon import Lexicon, Phones, Pronunciation, get_best_variant, merge_variants
from lexadapt.lexicon.multiwords import MULTIWORDS_NAME
from lexadapt.text.words import match_spelling
from lexadapt.variants.counts import WordPronunciation

_DECAY_PER_EDIT = 0.1
# Context disambiguates words, so frequency matters less than it would for isolated words.
_FREQUENCY_EXPONENT = 0.7
# The total score of word sequences and of more distant words, relative to an exact match of the correct word.
_BACKGROUND_SCORE = 0.05
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)
type VariantCounts = Mapping[str, Mapping[Phones, float]]
# Soft counts are nonzero for every candidate. Half a token is equivalent to being on the best path once.
_MIN_CONFIRMED_COUNT = 0.5


def select_by_utility(
    lexicon: Lexicon,
    frequencies: Mapping[str, float],
    protected: Collection[WordPronunciation],
    positive_only: bool = True,
    budget: float | None = None,
) -> set[WordPronunciation]:
    """Return `protected` and the variants of highest utility, up to a mean of `budget` variants per word."""
    utilities = compute_variant_utilities(lexicon, frequencies, protected)
    ranked = sorted((key for key in utilities if utilities[key] > 0 or not positive_only), key=lambda k: -utilities[k])
    limit = None if budget is None else max(0, int(budget * len(lexicon) + 1e-9) - len(protected))
    return {*protected, *ranked[:limit]}


def compute_variant_utilities(
    lexicon: Lexicon, frequencies: Mapping[str, float], protected: Collection[WordPronunciation]
) -> dict[WordPronunciation, float]:
    """Return each unprotected variant's utility, given `protected` and higher-ranked variants of positive utility."""
    keys = [(word, variant.phones) for word, variant in lexicon.iter_entries()]
    word_ids = np.repeat(np.arange(len(lexicon)), [len(variants) for variants in lexicon.variants.values()])
    probs = np.array([variant.prob for _, variant in lexicon.iter_entries()])
    priors = np.array([frequencies.get(word, 0.0) for word in lexicon])
    priors = np.maximum(priors, priors[priors > 0].min() / 2) if priors.any() else priors + 1
    priors /= priors.sum()
    max_probs = np.maximum.reduceat(probs, np.searchsorted(word_ids, np.arange(len(lexicon))))
    joint_probs, word_scores = priors[word_ids] * probs, priors[word_ids] ** _FREQUENCY_EXPONENT

    inputs, candidates, distances = _find_neighbors([phones for _, phones in keys], word_ids)
    order = np.lexsort((word_ids[candidates], inputs))
    inputs, candidates = inputs[order], candidates[order]
    scores = (word_scores * probs / max_probs[word_ids])[candidates] * _DECAY_PER_EDIT ** distances[order]
    # A group is one input pronunciation and one candidate word, whose score is that of its best selected variant.
    starts = np.flatnonzero(np.diff(inputs * len(lexicon) + word_ids[candidates], prepend=-1))
    groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(inputs)))
    is_correct = word_ids[inputs] == word_ids[candidates]

    is_selected = np.array([key in protected for key in keys])
    unprotected = np.flatnonzero(~is_selected)
    unprotected = unprotected[np.lexsort((-probs[unprotected], word_ids[unprotected]))]
    ranks, utilities = count_occurrences(word_ids[unprotected])[0], np.zeros(len(keys))
    for rank in range(int(ranks.max(initial=-1)) + 1):
        group_scores = np.maximum.reduceat(scores * is_selected[candidates], starts)
        total = np.bincount(inputs[starts], group_scores, len(keys)) + _BACKGROUND_SCORE * word_scores
        correct = np.bincount(inputs[starts], group_scores * is_correct[starts], len(keys))
        trial_ids = unprotected[ranks == rank]
        rows = np.flatnonzero(np.isin(candidates, trial_ids))
        ids, increase = inputs[rows], (scores[rows] - group_scores[groups[rows]]).clip(0)
        delta = (correct[ids] + increase * is_correct[rows]) / (total[ids] + increase) - correct[ids] / total[ids]
        utilities += np.bincount(candidates[rows], joint_probs[ids] * delta, len(keys))
        is_selected[trial_ids] = utilities[trial_ids] > 0
    return {keys[index]: float(utilities[index]) for index in unprotected.tolist()}


def _find_neighbors(forms: list[Phones], word_ids: Array) -> tuple[Array, Array, Array]:
    """Return index pairs and edit distances: all pairs within a word, and pairs within one edit across words."""
    encoded = encode_sequences(forms, assign_ids((phone for form in forms for phone in form), 1))
    rows, offsets = encoded.row_indices, encoded.starts
    positions = np.arange(len(encoded.values)) - np.repeat(offsets[:-1], encoded.lengths)
    # The hash is polynomial, so the hash of a form with one phone deleted follows by arithmetic.
    terms = encoded.values.astype(np.uint64) * np.cumprod(np.full(encoded.lengths.max(), _HASH_BASE))[positions]
    sums = np.append(np.uint64(0), np.cumsum(terms, dtype=np.uint64))
    hashes, prefixes = sums[offsets[1:]] - sums[offsets[:-1]], sums[:-1] - sums[offsets[rows]]
    deletion_hashes = prefixes + (hashes[rows] - prefixes - terms) * np.uint64(pow(int(_HASH_BASE), -1, 2**64))
    wildcard_hashes = deletion_hashes * _HASH_BASE + positions.astype(np.uint64)
    substitutions, (longer, shorter) = _join_keys(wildcard_hashes, wildcard_hashes), _join_keys(deletion_hashes, hashes)
    left = np.concatenate([rows[substitutions[0]], rows[longer], shorter])
    right = np.concatenate([rows[substitutions[1]], shorter, rows[longer]])
    pair_ids = sort_unique((left.astype(np.int64) * len(forms) + right)[word_ids[left] != word_ids[right]])
    left, right = np.divmod(pair_ids, len(forms))
    same_word = _join_keys(word_ids, word_ids)
    same_word_pairs = zip(same_word[0].tolist(), same_word[1].tolist(), strict=True)
    same_word_distances = [Levenshtein.distance(forms[i], forms[j]) if i != j else 0 for i, j in same_word_pairs]
    distances = np.concatenate([hashes[left] != hashes[right], same_word_distances])
    return np.concatenate([left, same_word[0]]), np.concatenate([right, same_word[1]]), distances


def _join_keys(left: Array, right: Array) -> tuple[Array, Array]:
    """Return the indices (i, j) of all pairs for which `left[i] == right[j]`."""
    order = np.argsort(right, kind="stable")
    low, high = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    return np.repeat(np.arange(len(left)), high - low), order[concatenate_ranges(low, high - low)]


@dataclass(frozen=True)
class PruneResult:
    """A pruned lexicon.

    Attributes:
        lexicon: The words with their remaining variants.
        removed: The (word, phones) pairs that were removed.
        notes: Warnings.
    """

    lexicon: Lexicon
    removed: list[WordPronunciation]
    notes: list[str]


@dataclass(frozen=True)
class SelectionCriteria:
    """The conditions that a variant must all meet. `prune` documents them; None disables one."""

    counts: VariantCounts
    min_count: float | None = None
    min_prob: float | None = None
    function_words: Collection[str] | None = None
    confirmed: VariantCounts | None = None
    mass: float | None = None
    budget: float | None = None
    confusability: bool = False

    def __post_init__(self) -> None:
        for name, value in (("min_prob", self.min_prob), ("mass", self.mass)):
            if value is not None and not 0 <= value <= 1:
                raise LexadaptError(f"`{name}` is {value:g}", "Give a number from 0 to 1.")
        if self.budget is not None and not 1 <= self.budget < math.inf:
            raise LexadaptError(f"`budget` is {self.budget:g}", "Give 1 or more variants per word, such as 1.2.")
        if self.min_count is not None and not self.min_count >= 0:
            raise LexadaptError(f"`min_count` is {self.min_count:g}", "Give 0 or more.")
        if self.min_count is not None and not (self.counts or self.confirmed):
            raise LexadaptError("`min_count` needs counts", "Pass `counts` or `confirmed`.")

    def select_variants(self, word: str, variants: Sequence[Pronunciation]) -> list[Phones]:
        if self.function_words is not None and word not in self.function_words:
            return []
        ranked = sorted(variants, key=lambda variant: -variant.prob)
        counts, default = (self.counts, 0.0) if self.confirmed is None else (self.confirmed, _MIN_CONFIRMED_COUNT)
        word_counts, min_count = counts.get(word, {}), default if self.min_count is None else self.min_count
        return [
            variant.phones
            for variant, preceding_mass in zip(ranked, accumulate((v.prob for v in ranked), initial=0.0), strict=False)
            if word_counts.get(variant.phones, 0) >= min_count
            and variant.prob >= (self.min_prob or 0) - 1e-9
            and (self.mass is None or preceding_mass < self.mass - 1e-9)
        ]


def prune_lexicon(
    lexicon: Lexicon, criteria: SelectionCriteria, canonical: Lexicon | None, frequencies: Mapping[str, float] | None
) -> PruneResult:
    """Keep the protected variants and those that meet `criteria`. `frequencies` defaults to the criteria's counts."""
    protected, notes = find_protected_variants(lexicon, canonical and _match_canonical(canonical, lexicon)), []
    entries = lexicon.variants.items()
    selected = protected | {(w, phones) for w, variants in entries for phones in criteria.select_variants(w, variants)}
    if criteria.confusability or criteria.budget is not None:
        counts = criteria.counts or criteria.confirmed or {}
        frequencies = frequencies or {word: sum(word_counts.values()) for word, word_counts in counts.items()}
        if not frequencies:
            notes.append("assumed that all words are equally common; pass `lm`, `frequencies` or `counts` instead")
        candidates = filter_variants(lexicon, selected)
        selected = select_by_utility(candidates, frequencies, protected, criteria.confusability, criteria.budget)
    removed = [(word, v.phones) for word, v in lexicon.iter_entries() if (word, v.phones) not in selected]
    return PruneResult(filter_variants(lexicon, selected), removed, notes)


def find_protected_variants(lexicon: Lexicon, canonical: Lexicon | None) -> set[WordPronunciation]:
    """Return each word's canonical variants or, if it has none, its most probable variant."""
    protected: set[WordPronunciation] = set()
    for word, variants in lexicon.variants.items():
        canonical_forms = {variant.phones for variant in canonical.get(word, ())} if canonical else set()
        matches = [variant for variant in variants if variant.phones in canonical_forms]
        protected.update((word, variant.phones) for variant in matches or [get_best_variant(variants)])
    return protected


def filter_variants(lexicon: Lexicon, selected: Collection[WordPronunciation]) -> Lexicon:
    """Keep only the `selected` variants. A word that loses none keeps its weights unchanged."""
    entries = dict(lexicon.variants)
    for word, variants in lexicon.variants.items():
        if len(remaining := [variant for variant in variants if (word, variant.phones) in selected]) < len(variants):
            entries[word] = merge_variants([variant._replace(weight=None) for variant in remaining])
    return replace(lexicon, variants=entries)


def read_sidecar_files(lexicon: Lexicon, out: Path, encoding: str) -> list[TextFile]:
    """Return copies of a Kaldi lexicon's multiwords and boundary silence files, if `out` is in another directory."""
    source = Path(lexicon.path or "")
    return [
        TextFile(out.with_name(name), read_text(path, encoding).splitlines(), keep_backup=True)
        for name in ((MULTIWORDS_NAME, "silprob.txt") if source.name.startswith("lexiconp") else ())
        if (path := source.with_name(name)).is_file() and path.resolve() != out.with_name(name).resolve()
    ]


def _match_canonical(canonical: Lexicon, lexicon: Lexicon) -> Lexicon:
    canonical = match_spelling(canonical, lexicon)
    if unknown := set(canonical.list_phones()).difference(lexicon.list_phones()):
        unusable_count = sum(all(unknown & {*v.phones} for v in variants) for variants in canonical.variants.values())
        if 2 * unusable_count > len(canonical):
            message = f"most canonical forms have phones that the lexicon lacks: {format_list(sorted(unknown), 8)}"
            raise LexadaptError(message, "Map them to the lexicon's phones with `lexadapt convert`.", canonical.path)
    return canonical
