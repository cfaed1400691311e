"""Segmentation of IPA transcriptions into phones, and of narrow transcriptions for dialect comparison."""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cache
from itertools import chain

from lexadapt.base.text import normalize_nfc
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones import alphabets
from lexadapt.lexicon.phones.alphabets import PRIMARY, STRESS_MARKS, SYLLABIC, TIES, VOWELS

_DIACRITIC = r"[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dffːˑ:ʰʱʲʷˠˤⁿˡʼ˞]"
_SEGMENT_PATTERN = re.compile(rf"[ˈˌ]|[˥˦˧˨˩]+|.(?:[{TIES}][^ˈˌ]?|{_DIACRITIC})*")
_BOUNDARIES = str.maketrans({"'": PRIMARY, ".": None, "‿": None, " ": None})
_XSAMPA_ONLY = re.compile(r"[@{}\\]|[a-z][A-Z]")
_TONES = "˥˦˧˨˩"


def segment_ipa(transcription: str) -> Phones:
    """Split `'paː.rɪŋ` into `p ˈaː r ɪ ŋ`.

    Diacritics and length marks attach to the preceding letter, and a tie bar joins two letters. Stress moves to the
    next vowel, as in ARPAbet and Britfone. Syllable and word boundaries are dropped.
    """
    phones, stress = [], ""
    for segment in _SEGMENT_PATTERN.findall(transcription.translate(_BOUNDARIES)):
        if segment in STRESS_MARKS:
            stress = segment
        elif stress and _is_nucleus(segment):
            phones.append(stress + segment)
            stress = ""
        else:
            phones.append(segment)
    return tuple(phones)


def _is_nucleus(segment: str) -> bool:
    if segment[0] in VOWELS:
        return True
    return unicodedata.normalize("NFD", segment)[0] in VOWELS or any(mark in segment for mark in SYLLABIC)


def create_segmenter(
    forms: Collection[Phones], is_presegmented: bool, alphabet: str | None, keep_diacritics: bool
) -> Callable[[Phones], Phones]:
    """Return a function that segments a form (a transcription split at spaces), without stress marks and boundaries.

    With `is_presegmented`, the tokens are the phones of a lexicon, and are never split or dropped.
    """
    tokens = set(chain.from_iterable(forms))
    is_spaced = is_presegmented or _is_space_separated(forms)
    if is_spaced:
        alphabet_name = alphabet or alphabets.detect_alphabet(tokens)
    else:
        marker_count = len(list(filter(_XSAMPA_ONLY.search, tokens)))
        is_xsampa = all(map(str.isascii, tokens)) and 10 * marker_count > len(tokens)
        alphabet_name = alphabet or ("xsampa" if is_xsampa else "ipa")
    to_ipa = alphabets.get_alphabet(alphabet_name).to_ipa

    @cache
    def segment_token(token: str) -> Phones:
        if alphabet_name == "arpabet" or (is_presegmented and keep_diacritics and not alphabet):
            return tuple(filter(None, [normalize_nfc(alphabets.split_stress(token, alphabet_name)[0])]))
        ipa = to_ipa(token) or token
        if not keep_diacritics:
            letters = strip_diacritics(ipa)
            return (letters or token,) if is_presegmented else tuple(letters)
        return tuple(filter(None, map(_normalize_segment, [ipa] if is_spaced else _split_narrow_ipa(ipa))))

    return lambda form: tuple(chain.from_iterable(map(segment_token, form)))


def strip_diacritics(ipa: str) -> str:
    """Keep the letters, without diacritics, length, tone or punctuation."""
    return "".join(c for c in alphabets.decompose_ipa(ipa) if unicodedata.category(c) in ("Ll", "Lu", "Lo"))


@cache
def _normalize_segment(segment: str) -> str:
    """Return the canonical spelling, with diacritics. A boundary or an isolated mark gives "", but a tone is kept."""
    if not strip_diacritics(segment) and not segment.startswith(tuple(_TONES)):
        return ""
    return alphabets.normalize_ipa("".join(mark for mark in segment if mark not in STRESS_MARKS + "'[]()"))


def _split_narrow_ipa(ipa: str) -> list[str]:
    """Like `segment_ipa`, but also attach the rarer modifiers of narrow transcription to the preceding letter."""
    segments = [""]
    for token in segment_ipa(ipa):
        if unicodedata.category(token[0]) in ("Lm", "Sk") and not strip_diacritics(token) and token[0] not in _TONES:
            segments[-1] += token
        else:
            segments.append(token)
    return segments


def _is_space_separated(forms: Collection[Phones]) -> bool:
    """Return whether spaces separate segments rather than words."""
    sample = list(forms)[:: len(forms) // 1000 + 1]
    tokens = list(chain.from_iterable(sample))
    has_short_tokens = len(strip_diacritics("".join(tokens))) < 2 * len(tokens)
    return has_short_tokens and 2 * sum(len(form) > 1 for form in sample) > len(sample)
