"""Attribution of corrected and newly introduced recognition errors to pronunciation variants."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.metrics.error_rate import Transcripts, align_hypotheses

type WordVariant = tuple[str, Phones]


@dataclass(frozen=True)
class ErrorAttribution:
    """Counts for each (word, phones) variant that the baseline lexicon lacks."""

    decoded: Counter[WordVariant]  # How often the variant occurs in the hypotheses.
    corrected: Counter[WordVariant]  # How often it was correct where the baseline had an error.
    # The reference word of each error that it introduced, or "" for an insertion.
    substituted_words: dict[WordVariant, Counter[str]]

    @property
    def total_introduced(self) -> int:
        return sum(map(self.count_introduced, self.substituted_words))

    def count_introduced(self, variant: WordVariant) -> int:
        return self.substituted_words[variant].total() if variant in self.substituted_words else 0


def attribute_errors(
    references: Transcripts, before: Transcripts, after: Mapping[str, Sequence[WordVariant]], baseline: Lexicon
) -> ErrorAttribution:
    """Compare the hypotheses of `baseline` (`before`) with those of a new lexicon (`after`), word by word."""
    result = ErrorAttribution(Counter(), Counter(), {})
    references = {key: references[key] for key in after}
    new_words = {key: [word for word, _ in variants] for key, variants in after.items()}
    old_pairs, new_pairs = (align_hypotheses(references, words).iter_symbol_pairs() for words in (before, new_words))
    for variants in after.values():
        was_correct, old_insertions = list[bool](), Counter[int]()
        for reference, hypothesis in next(old_pairs):
            if reference:
                was_correct.append(reference == hypothesis)
            else:
                old_insertions[len(was_correct)] += 1
        index, remaining_variants = 0, iter(variants)
        for reference, hypothesis in next(new_pairs):
            variant = next(remaining_variants) if hypothesis else None
            old_insertions[index] -= not reference
            if variant and all(variant[1] != old.phones for old in baseline.get(hypothesis, ())):
                result.decoded[variant] += 1
                if reference == hypothesis and not was_correct[index]:
                    result.corrected[variant] += 1
                elif reference != hypothesis and (was_correct[index] if reference else old_insertions[index] < 0):
                    result.substituted_words.setdefault(variant, Counter())[reference] += 1
            index += bool(reference)
    return result
