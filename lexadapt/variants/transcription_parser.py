"""Parsing of (word, phonetic transcription) rows into variants and pauses."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from enum import Enum

from lexadapt.base.errors import LexadaptError
from lexadapt.base.text import normalize_nfc, split_tokens
from lexadapt.corpus.alignment import SILENCE_LABELS, strip_position_suffix
from lexadapt.edit.levenshtein import PhoneCosts
from lexadapt.edit.word_boundaries import find_word_ends
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.lexicon.phones.features import is_non_speech
from lexadapt.lexicon.phones.maps import PhoneMap
from lexadapt.lexicon.phones.segments import segment_ipa
from lexadapt.text.tokenizer import TranscriptTokenizer
from lexadapt.variants.counts import WordPronunciation
from lexadapt.variants.lexicon_matching import PhoneNormalizer

_MISSING_VALUES = ("-", "–", "NA", "N/A", "n/a", "#N/A")
_BOUNDARY_SYMBOLS = ("|", "‖", ".", "#")
_RowType = Enum("_RowType", "PAUSE UNCOUNTABLE")


class TranscriptionParser:
    """`uncounted` has the words whose phones were missing, or could not be separated from an adjacent word's.

    With `as_letters`, each letter with its diacritics is a phone. `pauses` has additional silence labels.
    """

    def __init__(self, lexicon: Lexicon | None, as_letters: bool, pauses: frozenset[str], phone_map: PhoneMap) -> None:
        self._lexicon, self.as_letters, self.pauses, self._phone_map = lexicon, as_letters, pauses, phone_map
        self.normalizer = PhoneNormalizer(lexicon) if lexicon else None
        self.uncounted: Counter[str] = Counter()
        self._tokenizer = TranscriptTokenizer(lexicon.variants if lexicon else ())
        inventory = self.normalizer.inventory if self.normalizer else ()
        self._ignored_symbols = set(_BOUNDARY_SYMBOLS).difference(pauses, phone_map, inventory)
        self._costs: PhoneCosts | None = None
        self._cache: dict[tuple[str, str], WordPronunciation | _RowType] = {}

    def parse_rows(self, rows: Sequence[tuple[str, str]]) -> tuple[list[WordPronunciation | None], list[float]]:
        """Return the variants, and a pause indicator before each variant and after the last."""
        variants: list[WordPronunciation | None] = []
        pauses = [0.0]
        for row in rows:
            if (parsed := self._cache.get(row)) is None:
                if " " in row[0].strip():
                    self._add_phrase(*row, variants, pauses)
                    continue
                parsed = self._cache[row] = self._parse_row(row[0].strip(), row[1])
            if isinstance(parsed, tuple):
                variants.append(parsed)
            elif parsed is _RowType.PAUSE:
                pauses[-1] = 1.0
                continue
            else:
                self.uncounted[row[0]] += 1
                variants.append(None)
            pauses.append(0.0)
        return variants, pauses

    def make_variant(self, word: str, phones: Phones) -> WordPronunciation | None:
        if not word or is_non_speech(phones):
            return None
        entry = self._tokenizer.match_single_word(word) if self._lexicon else None
        return entry or word, phones

    def map_phones(self, phones: Sequence[str]) -> Phones:
        return tuple([mapped for phone in phones for mapped in self._phone_map.get(normalize_nfc(phone), (phone,))])

    def _parse_row(self, word: str, transcription: str) -> WordPronunciation | _RowType:
        if word and self._is_pause(word) and (not word.isalpha() or self._is_pause(transcription.strip())):
            return _RowType.PAUSE
        phones = tuple(phone for phone in self._parse_phones(transcription) if not self._is_pause(phone))
        return self.make_variant(word, phones) or _RowType.UNCOUNTABLE

    def _add_phrase(
        self, text: str, transcription: str, variants: list[WordPronunciation | None], pauses: list[float]
    ) -> None:
        """Split a transcription without word boundaries by aligning it to the lexicon's pronunciations."""
        if self._lexicon is None or self.normalizer is None:
            raise LexadaptError(f"{text[:40]!r} is several words, whose phones must be separated", "Pass `lexicon`.")
        phones: list[str] = []
        pause_positions = set()
        for phone in self._parse_phones(transcription):
            if self._is_pause(phone):
                pause_positions.add(len(phones))
            else:
                phones.append(self.normalizer.normalize_phone(phone))
        if self._costs is None or not self._costs.ids.keys() >= set(phones):
            self._costs = PhoneCosts({*(self._costs.ids if self._costs else self.normalizer.inventory), *phones})
        words = [token.entry for token in self._tokenizer.tokenize(text)]
        forms = [[variant.phones for variant in self._lexicon.get(word, ())] for word in words]
        ends = find_word_ends(forms, phones, pause_positions, self._costs)
        pauses[-1] = max(pauses[-1], 0 in pause_positions)
        for index, (word, start, end) in enumerate(zip(words, [0, *ends], ends, strict=False)):
            is_ambiguous = not forms[index] and forms[max(0, index - 1) : index + 2].count([]) > 1
            variants.append(None if is_ambiguous else self.make_variant(word, tuple(phones[start:end])))
            pauses.append(float(end in pause_positions))
            if variants[-1] is None:
                self.uncounted[word] += 1

    def _is_pause(self, token: str) -> bool:
        return token in self.pauses or token.lower() in SILENCE_LABELS

    def _parse_phones(self, transcription: str) -> Phones:
        if (text := transcription.strip()) in _MISSING_VALUES:
            return ()
        text = text[1:-1] if len(text) > 2 and text[0] + text[-1] in ("//", "[]") else text
        if not self.as_letters:
            phones: Sequence[str] = list(map(strip_position_suffix, split_tokens(text)))
        elif any(unicodedata.category(character) in ("Mn", "Lm") for character in normalize_nfc(text)):
            phones = segment_ipa(normalize_nfc(text))
        else:
            phones = "".join(normalize_nfc(text).split())
        return self.map_phones([phone for phone in phones if phone not in self._ignored_symbols])
