"""Active learning: the words whose transcriptions would reduce a converter's uncertainty most."""

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from lexadapt.lexicon.lexicon import Lexicon, Phones, Pronunciation


class Suggestion(NamedTuple):
    """A word to transcribe.

    Attributes:
        word: A word of the source that the target lacks.
        prediction: The converter's most probable pronunciation.
        prob: The probability of `prediction`.
    """

    word: str
    prediction: Phones
    prob: float


def select_informative_words(source: Lexicon, predictions: Lexicon, word_count: int) -> list[Suggestion]:
    """Select words greedily, by their uncertainty in each phone context times that context's weight.

    A context's weight starts as its total uncertainty over all words. Selecting a word halves the weights of its
    contexts, which diversifies the selection.
    """
    uncertainty = {word: _compute_uncertainty(forms, source[word]) for word, forms in predictions.variants.items()}
    weights: dict[Phones, float] = {}
    for contexts in uncertainty.values():
        for context, value in contexts.items():
            weights[context] = weights.get(context, 0) + value

    def compute_utility(word: str) -> float:
        return sum(value * weights[context] for context, value in uncertainty[word].items())

    queue = [(-compute_utility(word), word) for word in uncertainty]
    heapify(queue)
    suggestions: list[Suggestion] = []
    while queue and len(suggestions) < word_count:
        priority, word = heappop(queue)
        if (utility := compute_utility(word)) < -priority:  # The weights changed after the word was queued.
            heappush(queue, (-utility, word))
            continue
        suggestions.append(Suggestion(word, predictions[word][0].phones, predictions[word][0].prob))
        weights |= {context: weights[context] / 2 for context in uncertainty[word]}
    return suggestions


def _compute_uncertainty(variants: Sequence[Pronunciation], bases: Sequence[Pronunciation]) -> dict[Phones, float]:
    """Map each triphone of the best variant where another variant differs to that variant's probability."""
    if len(bases) > 1:  # Several base forms produce several variants even if the converter is certain.
        return {}
    padded = ("", *variants[0].phones, "")
    return {
        padded[edit.src_pos : edit.src_pos + 3]: competitor.prob
        for competitor in variants[1:]
        for edit in Levenshtein.editops(variants[0].phones, competitor.phones)
    }
