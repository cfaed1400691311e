"""Kaldi's lexicon.txt, lexiconp.txt and lexiconp_silprob.txt, and the Montreal Forced Aligner's dictionaries."""

import re
from collections.abc import Iterator
from functools import partial
lazy from decimal import Decimal

from lexadapt.base.defaults import SIL_PROB
from lexadapt.lexicon.formats.columns import parse_fixed_columns, parse_mixed_columns
from lexadapt.lexicon.formats.entry import LexiconFormat, format_number, validate_phones, validate_words
from lexadapt.lexicon.lexicon import Lexicon, SilenceProbs

RESERVED_WORDS = re.compile(r"<s>|</s>|<eps>|#0")
RESERVED_PHONES = re.compile(r"^#|_[BEIS]$|^<eps>$")
# MFA ignores tabs, and reads up to four tokens with such a prefix as numbers.
_MFA_NUMBER_PREFIX = re.compile(r"\d+\.\d|1\b")


def validate_kaldi_symbols(lexicon: Lexicon) -> None:
    validate_words(lexicon, RESERVED_WORDS, "Kaldi")
    validate_phones(lexicon, RESERVED_PHONES, "Kaldi")


def _render_kaldi(number_count: int, lexicon: Lexicon) -> Iterator[str]:
    validate_kaldi_symbols(lexicon)
    for word, variants in lexicon.variants.items():
        if number_count == 0:
            for variant in sorted(variants, key=lambda variant: -variant.prob):
                yield f"{word}\t{' '.join(variant.phones)}"
            continue
        for variant, weight in zip(variants, lexicon.get_weights(word, "peak"), strict=True):
            numbers = format_number(weight)
            if number_count == 4:
                silence = (variant.silence or SilenceProbs(SIL_PROB)).clamp()
                numbers = "\t".join([numbers, *map(format_number, silence)])
            yield f"{word}\t{numbers}\t{' '.join(variant.phones)}"


def _render_mfa(lexicon: Lexicon) -> Iterator[str]:
    validate_words(lexicon, re.compile("<eps>"), "MFA")
    for word, variants in lexicon.variants.items():
        for variant, weight in zip(variants, lexicon.get_weights(word, "peak"), strict=True):
            numbers = [] if lexicon.scale == "none" else [weight]
            if variant.silence or _MFA_NUMBER_PREFIX.match(variant.phones[0]):
                numbers = [weight, *(variant.silence or SilenceProbs(SIL_PROB))]
            # MFA would read `1e-05` as a phone.
            yield "\t".join([word, *(f"{Decimal(repr(number)):f}" for number in numbers), " ".join(variant.phones)])


LEXICON = LexiconFormat(partial(parse_fixed_columns, number_count=0), partial(_render_kaldi, 0))
LEXICONP = LexiconFormat(partial(parse_fixed_columns, number_count=1), partial(_render_kaldi, 1), "peak")
SILPROB = LexiconFormat(partial(parse_fixed_columns, number_count=4), partial(_render_kaldi, 4), "peak", {"silence"})
MFA = LexiconFormat(parse_mixed_columns, _render_mfa, "peak", {"silence"})
