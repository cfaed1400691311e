"""Detection of lexicon errors: entries that are improbable under a model of the other entries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import log10
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from lexadapt.adaptation.cross_validation import cross_validate, plan_folds, split_folds
from lexadapt.base.executor import Executor
from lexadapt.base.progress import ProgressCallback
from lexadapt.converters.examples import select_shared_words
from lexadapt.converters.training import ConverterTrainingOptions
from lexadapt.lexicon.lexicon import Lexicon, Phones, Pronunciation
from lexadapt.text.words import match_words
from lexadapt.variants.options import PruningOptions

_TYPO_PROB = 1e-3
_RARE_PHONE_COUNT = 20
_PRUNING = PruningOptions(max_variants=10)


class LexiconOutlier(NamedTuple):
    """An entry that differs from the model's prediction.

    Attributes:
        word: The entry's word.
        phones: The entry's pronunciation.
        expected: The model's most probable pronunciation.
        suspicion: The base-10 logarithm of the probability ratio of `expected` to `phones`.
        line: The entry's line number in the lexicon file.
    """

    word: str
    phones: Phones
    expected: Phones
    suspicion: float
    line: int


class SuspectsResult(NamedTuple):
    """The result of `suspects`.

    Attributes:
        entries: The outliers, by descending `suspicion`.
        unscored_words: The words that have a character that no other fold has.
    """

    entries: list[LexiconOutlier]
    unscored_words: list[str]


def find_outliers(
    lexicon: Lexicon,
    source: Lexicon | None,
    fold_count: int,
    training: ConverterTrainingOptions,
    executor: Executor,
    progress: ProgressCallback,
) -> SuspectsResult:
    """Predict each word from its pronunciation in `source` if it has one, and otherwise from its spelling."""
    predictions: dict[str, tuple[Pronunciation, ...]] = {}
    if source is not None:
        shared, spellings = select_shared_words(source, lexicon), match_words(source, lexicon)
        plan = plan_folds(source, shared, split_folds(shared, fold_count), training)
        converted = cross_validate({0: plan}, _PRUNING, executor, progress)[0]
        predictions = {spellings[word]: variants for word, variants in converted.variants.items()}
    if len(predictions) < len(lexicon):
        folds = [[word for word in fold if word not in predictions] for fold in split_folds(lexicon, fold_count)]
        plan = plan_folds(lexicon, lexicon, list(filter(None, folds)), replace(training, input="g2p"))
        predictions |= cross_validate({0: plan}, _PRUNING, executor, progress)[0].variants
    phone_counts, outliers = lexicon.count_phones(), []
    for word, variants in predictions.items():
        best, probs = variants[0], {variant.phones: variant.prob for variant in variants}
        for entry in lexicon[word]:
            if entry.phones != best.phones:
                prob = probs.get(entry.phones) or _estimate_typo_prob(entry.phones, variants, phone_counts)
                outliers.append(LexiconOutlier(word, entry.phones, best.phones, log10(best.prob / prob), entry.line))
    outliers.sort(key=lambda outlier: (-outlier.suspicion, outlier.word))
    return SuspectsResult(outliers, [word for word in lexicon if word not in predictions])


def _estimate_typo_prob(phones: Phones, variants: Sequence[Pronunciation], phone_counts: Counter[str]) -> float:
    """Treat `phones` as a typing error in one of `variants`. A rare phone lowers the probability.

    More edits raise it: an entry that is far from all predictions is more often a loanword than an error.
    """
    weighted_distance = max(variant.prob * Levenshtein.distance(phones, variant.phones) for variant in variants)
    return _TYPO_PROB * weighted_distance * min(1, min(phone_counts[phone] for phone in phones) / _RARE_PHONE_COUNT)
