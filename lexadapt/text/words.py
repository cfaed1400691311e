"""Matching of words across files, case conventions, and the spelling that rules see."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import blake2s

from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.text import encode_text, normalize_nfc
from lexadapt.lexicon.lexicon import Lexicon

# Special tokens such as <unk> and !SIL do not follow the lexicon's case convention.
_SPECIAL_PREFIXES = ("<", "!", "[")
_SPECIAL_TOKEN_PATTERN = re.compile(r"<.+>|\[.+\]|!(?:[A-Z]+|sil)|#\d+|#nonterm.+")
_HANGUL_PATTERN = re.compile("[가-힣]+")


def match_words(words: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Map `words` to `others`: exactly, then by NFC, then by case if exactly one candidate remains.

    The mapping is one-to-one, so `US` is not mapped to an `us` that `us` has matched.
    """
    words, unmatched = list(words), dict.fromkeys(others)
    matches: dict[str, str] = {}
    turkish_keys = [_lowercase_turkish] if _has_turkish_i(" ".join([*words, *unmatched])) else []
    for key in (str, normalize_nfc, *turkish_keys, lambda word: normalize_nfc(word.casefold())):
        candidates = _index_unique_words(key, unmatched)
        for form, word in _index_unique_words(key, (word for word in words if word not in matches)).items():
            if form in candidates:
                matches[word] = candidates[form]
                del unmatched[candidates[form]]
    return {word: matches[word] for word in words if word in matches}


def match_spelling(lexicon: Lexicon, reference: Lexicon) -> Lexicon:
    """Return the shared words, with the spelling of `reference` and the variants of `lexicon`."""
    if not (matches := match_words(reference, lexicon)):
        examples = f"it has {format_list(lexicon, 3)}, and the other has {format_list(reference, 3)}"
        message = f"shares no word with {reference.path or 'the other lexicon'}: {examples}"
        raise LexadaptError(message, "Pass two lexicons that have words in common.", lexicon.path)
    return Lexicon({word: lexicon[other] for word, other in matches.items()}, lexicon.scale, lexicon.path)


def infer_case_normalizer(words: Iterable[str]) -> Callable[[str], str]:
    """Return a function that applies the case convention of `words`: lowercase, uppercase or unchanged."""
    text = " ".join(word for word in words if not word.startswith(_SPECIAL_PREFIXES))
    lower, upper = (_lowercase_turkish, _uppercase_turkish) if _has_turkish_i(text) else (str.lower, str.upper)
    return partial(_normalize_case, lower if text.islower() else upper if text.isupper() else str)


def _normalize_case(convert_case: Callable[[str], str], word: str) -> str:
    return word if word.startswith(_SPECIAL_PREFIXES) else convert_case(word)


def is_special_token(word: str) -> bool:
    """Return whether `word` denotes silence, noise or a graph symbol, and so has no pronounceable spelling."""
    return bool(_SPECIAL_TOKEN_PATTERN.fullmatch(word))


def shuffle_words(words: Iterable[str], salt: str) -> list[str]:
    """Sort `words` by a salted hash, which is independent of their input order and case."""
    return sorted(words, key=lambda w: (blake2s(encode_text(f"{salt} {normalize_nfc(w.lower())}")).digest(), w))


def normalize_spelling(word: str) -> str:
    """Return the graphemes that rules see: lowercase NFC, with Hangul syllables decomposed."""
    if word.isascii():
        return word.lower().replace(" ", "_")
    spelling = re.sub(r"\s", "_", normalize_nfc(word.lower()))
    return _HANGUL_PATTERN.sub(lambda match: unicodedata.normalize("NFD", match[0]), spelling)


def _has_turkish_i(text: str) -> bool:
    """Return whether ı and İ are frequent enough to be letters of the language, not only of a few names."""
    return 20 * (text.count("ı") + text.count("İ")) > text.count("i") + text.count("I")


def _lowercase_turkish(word: str) -> str:
    return normalize_nfc(word).replace("I", "ı").replace("İ", "i").lower()


def _uppercase_turkish(word: str) -> str:
    return word.replace("i", "İ").upper()


def _index_unique_words(key: Callable[[str], str], words: Iterable[str]) -> dict[str, str]:
    """Map each key that exactly one word has to that word."""
    index: dict[str, str] = {}
    duplicates = {form for word in words if index.setdefault(form := key(word), word) != word}
    return {form: word for form, word in index.items() if form not in duplicates} if duplicates else index
