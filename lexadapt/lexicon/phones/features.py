"""Phonetic features from the IPA chart, and unsupervised vowel detection for symbols that the chart lacks."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache

lazy import numpy as np

from lexadapt.lexicon.phones import alphabets
from lexadapt.lexicon.phones.alphabets import NON_SPEECH, PRIMARY, SECONDARY, SYLLABIC, VOWELS
lazy from lexadapt.base.arrays import assign_ids, encode_sequences

type PhoneFeatures = frozenset[str]

_LETTERS_BY_FEATURE = {
    "stop": "pbtdʈɖcɟkɡqɢʔʡɓɗʄɠʛʘǀǃǂǁ",
    "fricative": "ɸβfvθðszʃʒʂʐɕʑçʝxɣχʁħʕhɦɧʜʢɬɮ",
    "nasal": "mɱnɳɲŋɴ",
    "liquid": "lɫɭʎʟɺrɾɽɹɻʀʙⱱ",
    "glide": "jwɥʋɰʍ",
    "lateral": "lɫɭʎʟɺɬɮ",
    "rhotic": "rɾɽɹɻʀʁɚɝ",
    "sibilant": "szʃʒʂʐɕʑ",
    "labial": "pbɓʘɸβfvmɱʙⱱwʍʋɥ",
    "coronal": "tdʈɖɗǀǃǂǁθðszʃʒʂʐɕʑɬɮnɳlɫɭɺrɾɽɹɻ",
    "dorsal": "cɟkɡqɢʄɠʛçʝxɣχʁɧɲŋɴʎʟʀjɰ",
    "guttural": "ʔʡħʕhɦʜʢ",
    "palatal": "cɟʄçʝɲʎjɥɕʑ",
    "velar": "kɡɠxɣŋʟɰ",
    "voiceless": "ptʈckqʔʡʘǀǃǂǁɸfθsʃʂɕçxχħhɧʜɬʍ",
    "vowel": VOWELS,
    "high": "iyɨʉɯuɪʏʊᵻᵿ",
    "mid": "eøɘɵɤoəɚɛœɜɝɞʌɔ",
    "low": "æɐaɶɑɒ",
    "front": "iyɪʏeøɛœæaɶ",
    "central": "ɨʉᵻᵿɘɵəɚɜɝɞɐ",
    "back": "ɯuʊɤoʌɔɑɒ",
    "rounded": "yʉuʏʊᵿøɵoœɞɔɶɒ",
}
_DIACRITICS_BY_FEATURE = {"long": "ː", "aspirated": "ʰʱ", "nasalised": "\u0303", "syllabic": SYLLABIC, "rhotic": "˞"}
_DERIVED = "consonant affricate obstruent sonorant voiced diphthong short stressed unstressed primary secondary"
FEATURE_NAMES = frozenset({*_LETTERS_BY_FEATURE, *_DIACRITICS_BY_FEATURE, *_DERIVED.split()})
# Older atlases use letters that the IPA has withdrawn.
_WITHDRAWN_LETTERS = str.maketrans("ɷɩɼʚ", "ʊɪrɞ")
_DIACRITIC_PATTERN = re.compile(r"[\u02b0-\u036f\u1d2c-\u1d6a\u1d9b-\u1dffⁿ]")


def compute_phone_features(inventory: Collection[str], alphabet: str | None = None) -> dict[str, PhoneFeatures]:
    """Map each phone to its features. A phone that `alphabet` lacks has the empty set."""
    to_ipa = alphabets.get_alphabet(alphabet or alphabets.detect_alphabet(inventory)).to_ipa
    return {phone: _compute_ipa_features("" if is_non_speech([phone]) else to_ipa(phone) or "") for phone in inventory}


@cache
def _compute_ipa_features(ipa: str) -> PhoneFeatures:
    ipa = alphabets.decompose_ipa(ipa)
    letters = _DIACRITIC_PATTERN.sub("", ipa).translate(_WITHDRAWN_LETTERS)
    parts = [{name for name, members in _LETTERS_BY_FEATURE.items() if letter in members} for letter in letters]
    if not parts or not all(parts):
        return frozenset()
    features = parts[0] | {name for name, marks in _DIACRITICS_BY_FEATURE.items() if any(mark in ipa for mark in marks)}
    if "vowel" in features:
        if not all(part & {"vowel", "glide", "rhotic"} for part in parts):
            return frozenset()
        features |= {"sonorant", "voiced", "syllabic"}
        features |= {"diphthong"} if len(parts) > 1 else set() if "long" in features else {"short"}
        stress = {"primary"} if PRIMARY in ipa else {"secondary"} if SECONDARY in ipa else set()
        return frozenset(features | stress | {"stressed" if stress else "unstressed"})
    if any("vowel" in part for part in parts):
        return frozenset()
    if "stop" in features and "fricative" in parts[-1]:
        features = (features - {"stop"}) | {"affricate"} | (parts[-1] & {"sibilant"})
    features.add("obstruent" if features & {"stop", "fricative", "affricate"} else "sonorant")
    features.add("voiceless" if "voiceless" in features or re.search("[\u0325\u030a]", ipa) else "voiced")
    return frozenset(features | {"consonant"})


def infer_vowels(sequences: Sequence[Sequence[str]], known: Mapping[str, bool]) -> set[str]:
    """Infer which symbols (phones or letters) are vowels, from their alternation with consonants.

    The graph of adjacent symbols is nearly bipartite, so the eigenvector with the lowest eigenvalue of its normalized
    adjacency matrix partitions it. Symbols in `known` keep their value and identify the vowel partition. If `known`
    is empty, the vowels are the partition with which fewer words begin.
    """
    symbols = sorted({symbol for sequence in sequences for symbol in sequence})
    vowels = {symbol for symbol in symbols if known.get(symbol)}
    # A script with thousands of characters has no vowel letters.
    if all(symbol in known for symbol in symbols) or len(symbols) > 1000:
        return vowels
    encoded = encode_sequences(sequences, assign_ids(symbols))
    is_same_word, size = np.diff(encoded.row_indices) == 0, len(symbols)
    bigrams = encoded.values[:-1][is_same_word] * size + encoded.values[1:][is_same_word]
    bigram_counts = np.bincount(bigrams, minlength=size * size).reshape(size, size)
    adjacency = bigram_counts + bigram_counts.T
    np.fill_diagonal(adjacency, 0)
    # Regularization prevents two rare symbols that occur only next to each other from determining the partition.
    scale = (adjacency.sum(1) + adjacency.sum() / size / 10 + 1) ** -0.5
    eigenvector = np.linalg.eigh(adjacency * scale * scale[:, None])[1][:, 0].round(9)
    votes = sum(eigenvector[i] * (1 if known[symbol] else -1) for i, symbol in enumerate(symbols) if symbol in known)
    sign = np.sign(votes) or -np.sign(np.sign(eigenvector[encoded.values[encoded.starts[:-1]]]).sum()) or 1
    return vowels | {symbol for i, symbol in enumerate(symbols) if symbol not in known and eigenvector[i] * sign > 0}


def find_nearest_phone(features: PhoneFeatures, candidates: Mapping[str, PhoneFeatures]) -> str | None:
    """Return the first candidate of the same major class that has the fewest differing features."""
    major_class = features & {"vowel", "consonant"}
    same_class = [phone for phone, other in candidates.items() if major_class & other]
    return min(same_class, key=lambda phone: len(features ^ candidates[phone]), default=None)


def is_non_speech(phones: Iterable[str]) -> bool:
    return all(phone.lower() in NON_SPEECH for phone in phones)
