"""The lexicon: for each word, a probability distribution over pronunciations."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from numbers import Real
from operator import attrgetter
from typing import Literal, NamedTuple

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.text import split_tokens

type Phones = tuple[str, ...]
type PhonesPair = tuple[Phones, Phones]
type CrossWordVariants = Mapping[PhonesPair, Mapping[PhonesPair, float]]
"""Maps the variants of two adjacent words to their realizations without a pause. Absent pairs are unchanged."""
type WeightScale = Literal["none", "sum", "peak"]
"""How a word's probabilities are stored: not at all, normalized to sum to 1, or normalized to a maximum of 1."""
type _PhonesInput = str | Sequence[str]
type _VariantsInput = str | Mapping[_PhonesInput, float] | Iterable[_PhonesInput | tuple[_PhonesInput, float]]

MAX_PHONES_PER_WORD = 1000
MAX_VARIANTS_PER_WORD = 1000


class SilenceProbs(NamedTuple):
    """The probability of silence after a word, and correction factors for silence or speech before it."""

    prob_after: float
    factor_after_silence: float = 1.0
    factor_after_speech: float = 1.0

    def clamp(self) -> SilenceProbs:
        """Return values whose logarithms are finite. MFA writes a factor of 0 for "no correction"."""
        prob = self.prob_after if 0 < self.prob_after < 1 else min(max(self.prob_after, 0.01), 0.99)
        return SilenceProbs(prob, self.factor_after_silence or 1.0, self.factor_after_speech or 1.0)


class Pronunciation(NamedTuple):
    """One pronunciation variant of a word.

    Attributes:
        phones: The phone sequence, as a tuple of strings.
        prob: The probability of this variant. It sums to 1 over the word's variants.
        weight: The unnormalized value in the source file, or None. Writers reuse it, so a round trip is exact.
        silence: The silence probability and correction factors of a Kaldi or MFA lexicon, or None.
        comment: The trailing comment in CMUdict.
        output: The output symbol in an HTK dictionary, or None.
        line: The line number in the source file, or 0.
    """

    phones: Phones
    prob: float = 1.0
    weight: float | None = None
    silence: SilenceProbs | None = None
    comment: str = ""
    output: str | None = None
    line: int = 0


@dataclass(frozen=True, eq=False)
class Lexicon(Mapping[str, tuple[Pronunciation, ...]]):
    """An immutable mapping from each word, in file order, to a tuple of `Pronunciation` records.

    Create one with `read_lexicon`, `Lexicon.from_dict` or `Lexicon.from_phones`.

    Attributes:
        variants: The underlying mapping.
        scale: The normalization of `Pronunciation.weight`: "sum" (to 1), "peak" (a maximum of 1) or "none".
        path: The source file, or None.
        notes: Warnings about what the reader skipped, merged or found suspicious.
    """

    variants: Mapping[str, tuple[Pronunciation, ...]] = field(repr=False)
    scale: WeightScale = "sum"
    path: StrPath | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_phones(cls, entries: Iterable[tuple[str, Sequence[str]]]) -> Lexicon:
        """Build an unweighted lexicon.

        Args:
            entries: Pairs of a word and the phones of one of its variants.

        Returns:
            A lexicon in which each word's distinct variants are equally probable.
        """
        grouped: dict[str, list[Pronunciation]] = {}
        for word, phones in entries:
            grouped.setdefault(word, []).append(Pronunciation(tuple(phones)))
        return cls({word: merge_variants(group, sum_duplicates=False) for word, group in grouped.items()}, "none")

    @classmethod
    def from_dict(cls, entries: Mapping[str, _VariantsInput]) -> Lexicon:
        """Build and validate a lexicon, such as `{"water": {"W AO T ER": 0.7, "W AO DX ER": 0.3}}`.

        Args:
            entries: Maps each word to a dict from pronunciation to weight, a list of (pronunciation, weight) pairs,
                a list of equally probable pronunciations, or one string. A pronunciation is a string of
                space-separated phones or a sequence of phones. Weights are positive probabilities or counts.

        Returns:
            A lexicon in which duplicate variants are merged and each word's probabilities sum to 1.

        Raises:
            LexadaptError: If a word, a phone or a weight is invalid, or a word has no variants.
        """
        if not isinstance(entries, Mapping) or not entries:
            raise LexadaptError("`entries` is not a non-empty dict", "Map each word to its pronunciations.")
        parsed = {word: _parse_variants(word, variants) for word, variants in entries.items()}
        scale: WeightScale = "sum" if any(is_weighted for _, is_weighted in parsed.values()) else "none"
        lexicon = cls({word: variants for word, (variants, _) in parsed.items()}, scale)
        if scale == "none" and max(map(len, lexicon.list_pronunciations())) == 1:
            for word, items in entries.items():
                if isinstance(items, Sequence) and len(lexicon[word]) > 2 and isinstance(items[0], str):
                    hint = "Join the phones of a pronunciation with spaces, or put each pronunciation in a list."
                    raise LexadaptError(f"{items!r} of {word!r} could be one pronunciation or several", hint)
        return lexicon

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        return self.variants[word]

    def __contains__(self, word: object) -> bool:
        return word in self.variants

    def __iter__(self) -> Iterator[str]:
        return iter(self.variants)

    def __len__(self) -> int:
        return len(self.variants)

    def iter_entries(self) -> Iterator[tuple[str, Pronunciation]]:
        return ((word, variant) for word, variants in self.variants.items() for variant in variants)

    def list_pronunciations(self) -> list[Phones]:
        return [variant.phones for variants in self.variants.values() for variant in variants]

    def count_phones(self) -> Counter[str]:
        return Counter(chain.from_iterable(self.list_pronunciations()))

    def list_phones(self) -> list[str]:
        """Return the sorted phone inventory. `LazyVariants` provides it without building any record."""
        return sorted(getattr(self.variants, "inventory", None) or set(chain.from_iterable(self.list_pronunciations())))

    def select_words(self, words: Iterable[str]) -> Lexicon:
        return replace(self, variants={word: self.variants[word] for word in words})

    def get_weights(self, word: str, scale: WeightScale) -> list[float]:
        """Return the probabilities of `word` on `scale`. Values that were read on that scale are unchanged."""
        variants = self.variants[word]
        if scale == self.scale and variants[0].weight is not None:
            return [variant.weight or 1.0 for variant in variants]
        if len(variants) == 1:
            return [1.0]
        divisor = max(variant.prob for variant in variants) if scale == "peak" else 1.0
        return [float(f"{variant.prob / divisor:.6g}") for variant in variants]

    def make_phone_error(self, phones: Iterable[str], message: str, hint: str) -> LexadaptError:
        """Build an error that lists `phones` with the words that contain them, located at the first such word."""
        word_lines: dict[str, dict[str, int]] = {phone: {} for phone in sorted(phones)}
        for word, variant in self.iter_entries():
            for phone in word_lines.keys() & variant.phones:
                word_lines[phone].setdefault(word, variant.line)
        ranked = sorted(word_lines.items(), key=lambda item: -len(item[1]))
        details = ", ".join(f"{phone} (in {len(words):,}, such as {next(iter(words))})" for phone, words in ranked)
        line = min(min(lines.values()) for lines in word_lines.values())
        return LexadaptError(f"{message}, with the words affected: {details}", hint, self.path, line)


def merge_variants(variants: Sequence[Pronunciation], *, sum_duplicates: bool = True) -> tuple[Pronunciation, ...]:
    """Merge variants that have equal phones, and normalize. Without `sum_duplicates`, duplicates are dropped."""
    if len(variants) == 1 and variants[0].prob == 1:
        return (variants[0],)
    unique: dict[Phones, Pronunciation] = {}
    for variant in variants:
        if (first := unique.get(variant.phones)) is None:
            unique[variant.phones] = variant
        elif sum_duplicates:
            unique[variant.phones] = first._replace(prob=first.prob + variant.prob)
    total = sum(variant.prob for variant in unique.values())
    has_stale_weights = sum_duplicates and len(unique) < len(variants)
    return tuple(
        Pronunciation(variant.phones, variant.prob / total, None if has_stale_weights else variant.weight, *variant[3:])
        for variant in unique.values()
    )


def get_best_variant(variants: Iterable[Pronunciation]) -> Pronunciation:
    """Return the most probable variant; ties go to the first."""
    return max(variants, key=attrgetter("prob"))


def _parse_variants(word: object, items: object) -> tuple[tuple[Pronunciation, ...], bool]:
    """Validate one entry of `Lexicon.from_dict`. Return its normalized variants, and whether they had weights."""
    if not isinstance(word, str) or word.strip().splitlines() != [word] or "\t" in word:
        raise LexadaptError(f"the word {word!r} is invalid", "Use a non-empty line without tabs or outer spaces.")
    is_mapping = isinstance(items, Mapping)
    items = [items] if isinstance(items, str) else items.items() if isinstance(items, Mapping) else items
    variants, weighted_count = [], 0
    for item in items if isinstance(items, Iterable) else ():
        is_weighted = is_mapping or (isinstance(item, tuple | list) and len(item) > 1 and isinstance(item[1], Real))
        phones, weight = item[:2] if is_weighted else (item, 1.0)
        phones = split_tokens(phones) if isinstance(phones, str) else phones
        if not isinstance(phones, Sequence) or not 0 < len(phones) <= MAX_PHONES_PER_WORD:
            hint = f"Pass a string or a sequence of 1 to {MAX_PHONES_PER_WORD:,} phones."
            raise LexadaptError(f"the variant {item!r:.60} of {word!r} is invalid", hint)
        if invalid := [phone for phone in phones if not isinstance(phone, str) or phone.split() != [phone]]:
            raise LexadaptError(f"the phone {invalid[0]!r} of {word!r} is invalid", "Use a string without whitespace.")
        if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
            raise LexadaptError(f"a weight of {word!r} is {weight!r}", "Use a finite number above 0.")
        variants.append(Pronunciation(tuple(phones), float(weight)))
        weighted_count += is_weighted
    if not 0 < len(variants) <= MAX_VARIANTS_PER_WORD:
        raise LexadaptError(f"{word!r} has {len(variants):,} variants", f"Pass 1 to {MAX_VARIANTS_PER_WORD:,}.")
    if 0 < weighted_count < len(variants):
        raise LexadaptError(f"only some variants of {word!r} have a weight", "Give a weight to all or to none.")
    return merge_variants(variants, sum_duplicates=weighted_count > 0), weighted_count > 0
