"""Symbol classes, such as vowels, and context features, for the transformation-based learner and the trees."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.features import compute_phone_features, infer_vowels
from lexadapt.rules.forms import EncodedForms, PackedSequences
from lexadapt.rules.ruleset import WORD_BOUNDARY, ContextTier

type Grouping = Literal["", "kind", "vowel", "manner", "voice"]
"""A partition of symbols: none, vowel or consonant, vowel or anything else, by manner, or by voicing and backness."""

type SymbolClasses = dict[Grouping, dict[str, str]]
"""For each grouping, the class name of each symbol."""
type TierClasses = dict[ContextTier, SymbolClasses]

_MANNERS = ("stop", "affricate", "fricative", "nasal", "liquid", "glide")
_VOICE_CLASSES = {"voiceless": "voiceless", "sonorant": "sonorant", "obstruent": "voiced-obstruent"}
NO_VALUE = -1
"""The value of a position beyond the word boundary, or of a symbol without a class."""


def classify_phones(pronunciations: Sequence[Phones]) -> SymbolClasses:
    """Classify phones by their features. In an unknown alphabet, vowels are inferred from `pronunciations`."""
    inventory = sorted(set().union(*pronunciations))
    features = compute_phone_features(inventory)
    vowels = infer_vowels(pronunciations, {phone: "vowel" in names for phone, names in features.items() if names})
    manners, voices = {}, {}
    for phone, names in features.items():
        if phone in vowels:
            manners[phone] = "stressed-vowel" if "stressed" in names else "plain-vowel"
            voices[phone] = next((f"{name}-vowel" for name in ("front", "back") if name in names), "central-vowel")
        elif names:
            manners[phone] = next(manner for manner in _MANNERS if manner in names)
            voices[phone] = next(voice for feature, voice in _VOICE_CLASSES.items() if feature in names)
    return {**_partition_by_vowels(inventory, vowels), "manner": manners, "voice": voices}


def classify_source_symbols(forms: EncodedForms, pronunciations: Sequence[Phones]) -> TierClasses:
    """Classify the source phones and the letters. A letter is a vowel if it mostly spells vowel phones."""
    phone_classes, letters = classify_phones(pronunciations), forms.letters.symbols
    is_vowel = np.array([phone_classes["kind"].get(phone) == "vowel" for phone in forms.phones.symbols])
    # Each letter, and each word boundary, is aligned to one phone position.
    aligned_phones = np.repeat(forms.phones.ids, np.diff(forms.letter_after, prepend=0))
    margins = np.bincount(forms.letters.ids, np.where(is_vowel[aligned_phones], 1, -1))
    vowel_letters = {letter for letter, margin in zip(letters, margins, strict=True) if margin > 0}
    return {"from": phone_classes, "spelled": _partition_by_vowels(letters[1:], vowel_letters)}


def list_vowels(classes: SymbolClasses) -> list[str]:
    return [symbol for symbol, kind in classes["kind"].items() if kind == "vowel"]


def _partition_by_vowels(symbols: Sequence[str], vowels: set[str]) -> SymbolClasses:
    kinds = {symbol: "vowel" if symbol in vowels else "consonant" for symbol in symbols}
    return {"kind": kinds, "vowel": kinds}


class ContextFeature(NamedTuple):
    """The symbol, or its class, at any of `offsets`. With `skip_consonants`, only vowels and boundaries count."""

    tier: ContextTier
    offsets: tuple[int, ...]
    grouping: Grouping = ""
    skip_consonants: bool = False


def get_symbol_table(forms: EncodedForms, feature: ContextFeature) -> list[str]:
    """Return the symbols that the result of `extract_symbol_ids` indexes."""
    if feature.tier == "spelled":
        return forms.letters.symbols if feature.offsets[0] else forms.chunks
    return forms.phones.symbols


def extract_symbol_ids(forms: EncodedForms, feature: ContextFeature, vowels: Collection[str]) -> Array:
    """Return, for each position, the ID of the source phone or the letters at the first offset of `feature`."""
    offset, phones = feature.offsets[0], forms.phones
    direction, positions = int(np.sign(offset)), np.arange(len(phones.ids))
    if feature.tier == "spelled":
        starts = forms.letter_after if direction > 0 else forms.letter_before
        return _get_ids_at_offset(forms.letters, starts, offset - direction) if offset else forms.chunk_ids
    if not feature.skip_consonants:
        return _get_ids_at_offset(phones, positions + direction, offset - direction)
    unskipped = np.flatnonzero(np.array([s == WORD_BOUNDARY or s in vowels for s in phones.symbols])[phones.ids])
    indices = np.searchsorted(unskipped, positions, "right" if direction > 0 else "left")
    return _get_ids_at_offset(phones, unskipped.take(indices - (direction < 0), mode="clip"), 0)


def _get_ids_at_offset(sequences: PackedSequences, starts: Array, offset: int) -> Array:
    """Return the IDs at `starts + offset`, or `NO_VALUE` where that crosses a word boundary."""
    ids: Array = sequences.ids.take(starts, mode="clip")
    for distance in range(1, abs(offset) + 1):
        ids = np.where(ids > 0, sequences.ids.take(starts + distance * np.sign(offset), mode="clip"), NO_VALUE)
    return ids
