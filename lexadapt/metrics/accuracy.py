"""Word accuracy, phone accuracy, phone correspondences and other metrics of pronunciations against a reference."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lexadapt.lexicon.lexicon import Lexicon, Phones, get_best_variant
from lexadapt.lexicon.phones.alphabets import detect_alphabet, split_stress
from lexadapt.lexicon.phones.features import compute_phone_features, infer_vowels
from lexadapt.metrics.statistics import compute_bootstrap_interval, compute_calibration_error
lazy from lexadapt.edit.chunk_aligner import train_phone_aligner

PHONE_CLASSES = ("consonants", "vowels", "diphthongs")


class Proportion(NamedTuple):
    matches: int
    total: int

    def __str__(self) -> str:
        return f"{self.matches / self.total:.2%}" if self.total else "-"


class PhoneConfusion(NamedTuple):
    """A phone of the first lexicon, and the phones that the second lexicon has in its position."""

    phone: str
    replacement: Phones
    frequency: int
    fraction_of_phone: float
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Overlap:
    """`phones` has a proportion of the first lexicon's phones for "all" and for each of `PHONE_CLASSES`."""

    words: Proportion
    phones: dict[str, Proportion]
    confusions: list[PhoneConfusion]


def measure_overlap(words: Sequence[str], firsts: Sequence[Phones], seconds: Sequence[Phones]) -> Overlap:
    """Compare `firsts[i]` with `seconds[i]`, the two pronunciations of `words[i]`."""
    counts: Counter[tuple[str, Phones]] = Counter()
    examples: dict[tuple[str, Phones], list[str]] = {}
    alignments = train_phone_aligner(firsts, seconds).align_chunks(firsts, seconds)
    for word, first, second, chunks in zip(words, firsts, seconds, alignments, strict=True):
        pairs = list(zip(first, [(phone,) for phone in first] if first == second else chunks, strict=True))
        counts.update(pairs)
        for pair in dict.fromkeys(pairs) if first != second else ():
            examples.setdefault(pair, []).append(word)
    totals, classes = Counter(phone for first in firsts for phone in first), classify_phones(firsts)
    phones = {}
    for name in ("all", *PHONE_CLASSES):
        members = [phone for phone in totals if name in ("all", classes[phone])]
        phones[name] = Proportion(sum(counts[phone, (phone,)] for phone in members), sum(totals[p] for p in members))
    confusions = [
        PhoneConfusion(phone, replacement, count, count / totals[phone], _sample_words(examples[phone, replacement]))
        for (phone, replacement), count in counts.most_common()
        if replacement != (phone,)
    ]
    match_count = sum(first == second for first, second in zip(firsts, seconds, strict=True))
    return Overlap(Proportion(match_count, len(words)), phones, confusions)


def classify_phones(pronunciations: Sequence[Phones]) -> dict[str, str]:
    features = compute_phone_features(set().union(*pronunciations))
    vowels = infer_vowels(pronunciations, {phone: "vowel" in names for phone, names in features.items() if names})
    return {phone: PHONE_CLASSES[(phone in vowels) + ("diphthong" in names)] for phone, names in features.items()}


def _sample_words(words: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words[len(words) * sixth // 6] for sixth in (1, 3, 5)))


@dataclass(frozen=True)
class ErrorCounts:
    """`phone_count` is the total length of the nearest reference variants."""

    word_count: int = 0
    word_errors: int = 0
    phone_count: int = 0
    phone_errors: int = 0

    @property
    def word_accuracy(self) -> float:
        return 1 - self.word_errors / self.word_count

    @property
    def phone_accuracy(self) -> float:
        return 1 - self.phone_errors / self.phone_count


@dataclass(frozen=True)
class LexiconScore:
    """A word without a prediction is incorrect, and all its phones count as deletions. Intervals are 95%.

    Attributes:
        correct_words: The words whose most probable variant is a reference variant.
        class_accuracy: The correct proportion of the reference phones of each class.
        error_types: The phone errors by type. `confusions` counts them by (reference, hypothesis).
        reference_recall: The proportion of reference variants that are among the top three predictions.
        reference_prob: The mean probability that a word's top three predictions assign to its reference variants.
        calibration_error: The expected calibration error of the top prediction, on words with one reference variant.
    """

    errors: ErrorCounts
    word_interval: tuple[float, float]
    phone_interval: tuple[float, float]
    correct_words: frozenset[str]
    class_accuracy: dict[str, Proportion]
    error_types: dict[str, int]
    confusions: list[tuple[str, str, int]]
    reference_recall: Proportion
    reference_prob: float
    calibration_error: float


def find_nearest_variant(phones: Phones, reference: Lexicon, word: str) -> tuple[int, Phones]:
    """Return the minimum edit distance to the variants of `word`, and the shortest variant at that distance."""
    distances = ((Levenshtein.distance(phones, variant.phones), variant.phones) for variant in reference[word])
    return min(distances, key=lambda pair: (pair[0], len(pair[1])))


def count_pronunciation_errors(hypotheses: Mapping[str, Phones], reference: Lexicon) -> ErrorCounts:
    """Score one hypothesis per word of `reference`. A hypothesis is correct if it equals any variant."""
    nearest = [find_nearest_variant(hypotheses.get(word, ()), reference, word) for word in reference]
    distances, phone_count = [distance for distance, _ in nearest], sum(len(phones) for _, phones in nearest)
    return ErrorCounts(len(nearest), sum(map(bool, distances)), phone_count, sum(distances))


def get_best_pronunciations(lexicon: Lexicon) -> dict[str, Phones]:
    return {word: get_best_variant(variants).phones for word, variants in lexicon.variants.items()}


def score_lexicon(predictions: Lexicon, reference: Lexicon) -> LexiconScore:
    best = get_best_pronunciations(predictions)
    nearest = {word: find_nearest_variant(best.get(word, ()), reference, word) for word in reference}
    distances, lengths = np.array([(distance, len(phones)) for distance, phones in nearest.values()]).T
    correct_words = frozenset(word for word, (distance, _) in nearest.items() if distance == 0)
    edits = Counter(pair for word, (_, phones) in nearest.items() for pair in _list_edits(phones, best.get(word, ())))

    classes = classify_phones([*reference.list_pronunciations(), *best.values()])
    totals = Counter(classes[phone] for _, phones in nearest.values() for phone in phones)
    class_errors, error_types = Counter[str](), Counter[str]()
    alphabet = detect_alphabet(reference.list_phones())
    for (expected, actual), count in edits.items():
        class_errors[classes.get(expected, "")] += count
        error_types[_classify_error(expected, actual, classes, alphabet)] += count

    top = {word: sorted(predictions.get(word, ()), key=lambda variant: -variant.prob)[:3] for word in reference}
    recalled_probs = [v.prob for word in top for v in top[word] if any(v.phones == r.phones for r in reference[word])]
    unambiguous_words = [word for word, variants in top.items() if variants and len(reference[word]) == 1]
    top_probs = np.array([top[word][0].prob for word in unambiguous_words])
    return LexiconScore(
        count_pronunciation_errors(best, reference),
        compute_bootstrap_interval(distances == 0, np.ones_like(lengths)),
        compute_bootstrap_interval(lengths - distances, lengths),
        correct_words,
        {name: Proportion(totals[name] - class_errors[name], totals[name]) for name in PHONE_CLASSES},
        dict(error_types.most_common()),
        [(expected or "∅", actual or "∅", count) for (expected, actual), count in edits.most_common()],
        Proportion(len(recalled_probs), len(reference.list_pronunciations())),
        sum(recalled_probs) / len(reference),
        compute_calibration_error(top_probs, np.array([word in correct_words for word in unambiguous_words])),
    )


def _list_edits(expected: Phones, actual: Phones) -> list[tuple[str, str]]:
    return [
        ("" if edit.tag == "insert" else expected[edit.src_pos], "" if edit.tag == "delete" else actual[edit.dest_pos])
        for edit in Levenshtein.editops(expected, actual)
    ]


def _classify_error(expected: str, actual: str, classes: dict[str, str], alphabet: str) -> str:
    source, target = ("consonant" if classes.get(phone) == "consonants" else "vowel" for phone in (expected, actual))
    if not expected or not actual:
        return f"{source} missing" if expected else f"{target} added"
    if split_stress(expected, alphabet)[0] == split_stress(actual, alphabet)[0]:
        return "wrong stress"
    return f"wrong {source}" if source == target else f"{target} for {source}"
