"""The agreement between two lexicons."""

from dataclasses import dataclass

from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.metrics.accuracy import Overlap, find_nearest_variant, measure_overlap


@dataclass(frozen=True)
class DiffResult:
    """The result of `diff`.

    Attributes:
        first_words: The number of words in the first lexicon.
        second_words: The number of words in the second lexicon.
        overlap: The agreement and the confusions over the shared words, using each word's closest pair of variants.
        notes: Warnings.
    """

    first_words: int
    second_words: int
    overlap: Overlap
    notes: list[str]


def measure_lexicon_overlap(first: Lexicon, second: Lexicon) -> Overlap:
    """Compare two lexicons of the same words, using each word's closest pair of variants."""

    def find_closest_pair(word: str) -> tuple[Phones, Phones]:
        pairs = [(variant.phones, find_nearest_variant(variant.phones, second, word)) for variant in first[word]]
        first_phones, (_, second_phones) = min(pairs, key=lambda pair: pair[1][0])
        return first_phones, second_phones

    first_forms, second_forms = zip(*map(find_closest_pair, first), strict=True)
    return measure_overlap(list(first), first_forms, second_forms)
