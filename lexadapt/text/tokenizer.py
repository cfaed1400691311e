"""Tokenization of punctuated, mixed-case transcripts into the words of a lexicon."""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

from lexadapt.base.text import normalize_nfc
from lexadapt.text.words import infer_case_normalizer, is_special_token

_APOSTROPHE_TABLE = str.maketrans("’‘ʼ`´", "'''''")
# This table also deletes invisible formatting characters.
_CLEANUP_TABLE = _APOSTROPHE_TABLE | str.maketrans("", "", "\u00ad\u200b\u200e\u200f\ufeff")
_SENTENCE_BOUNDARIES = ("<s>", "</s>")
_PRONOUNCED_PUNCTUATION = "%&@§"
_MAX_ELISION_LENGTH = 100


class TranscriptToken(NamedTuple):
    """`text` is the input without surrounding punctuation. An OOV word's `entry` follows the lexicon's case."""

    text: str
    entry: str


class TranscriptTokenizer:
    def __init__(self, words: Collection[str]) -> None:
        self._words = words
        self._cache: dict[str, list[TranscriptToken]] = {}

    def tokenize(self, transcript: str) -> list[TranscriptToken]:
        tokens = []
        for chunk in transcript.split():
            if chunk not in self._cache:
                self._cache[chunk] = [] if chunk in _SENTENCE_BOUNDARIES else self._tokenize_chunk(chunk)
            tokens += self._cache[chunk]
        return tokens

    def match_single_word(self, text: str) -> str | None:
        """Like `find_entry`, but `text` may have surrounding punctuation."""
        if (entry := self.find_entry(text)) is None and len(tokens := self.tokenize(text)) == 1:
            return tokens[0].entry if tokens[0].entry in self._words else None
        return entry

    def _tokenize_chunk(self, chunk: str) -> list[TranscriptToken]:
        """Strip the least punctuation that leaves a known word, or else split at internal punctuation."""
        letter_indices = [index for index, character in enumerate(chunk) if not _is_punctuation(character)]
        if not letter_indices:
            return [TranscriptToken(chunk, chunk)] if chunk in self._words and chunk not in ".,;:!?-'" else []
        first, last = letter_indices[0], letter_indices[-1] + 1
        spans = list(product(range(max(0, first - 2), first + 1), range(last, min(len(chunk), last + 2) + 1)))
        # A lexicon word may have more punctuation, such as `...ellipsis` in CMUdict.
        if self.find_entry(chunk) is not None:
            spans.append((0, len(chunk)))
        spans.sort(key=lambda span: (_is_unlikely_span(chunk, span, first, last), span[0] - span[1]))
        for start, end in spans:
            text = chunk[start:end]
            if (entry := self.find_entry(text)) is not None or is_special_token(text):
                return [TranscriptToken(text, entry or text)]
        core = chunk[first:last]
        return self._split_compound(core) or [TranscriptToken(core, self._case_normalizer(_normalize_text(core)))]

    def _split_compound(self, core: str) -> list[TranscriptToken]:
        boundaries = [
            index
            for index, character in enumerate(core)
            if _is_punctuation(character)
            and character.translate(_CLEANUP_TABLE) not in ("'", "")
            and not re.fullmatch(r"\d[.,:]\d", core[index - 1 : index + 2])
        ]
        if boundaries:
            parts = [core[start + 1 : end] for start, end in pairwise([-1, *boundaries, len(core)])]
            return [token for part in parts for token in self._tokenize_chunk(part)]
        # Split off an elided article, as in French l'homme.
        index = core.translate(_APOSTROPHE_TABLE).find("'") + 1
        if 0 < index < len(core) - 2 < _MAX_ELISION_LENGTH and (entry := self.find_entry(core[:index])):
            return [TranscriptToken(core[:index], entry), *self._tokenize_chunk(core[index:])]
        return []

    def find_entry(self, text: str) -> str | None:
        """Return the lexicon's spelling of the word `text`, or None if it is out of vocabulary."""
        if text in self._words:
            return text
        text = _normalize_text(text)
        for form in (text, text.lower(), text.upper()):
            if form in self._words:
                return form
        if entry := self._casefold_index.get(text.casefold()):
            return entry
        return form if (form := self._case_normalizer(text)) in self._words else None

    @cached_property
    def _casefold_index(self) -> dict[str, str]:
        irregular = (word for word in self._words if not word.isascii() or not (word.islower() or word.isupper()))
        return {_normalize_text(word).casefold(): word for word in sorted(irregular, reverse=True)}

    @cached_property
    def _case_normalizer(self) -> Callable[[str], str]:
        return infer_case_normalizer(self._words)


def _normalize_text(text: str) -> str:
    return normalize_nfc(text).translate(_CLEANUP_TABLE)


def _is_unlikely_span(chunk: str, span: tuple[int, int], first: int, last: int) -> bool:
    """A final period or enclosing quotes are rarely part of a word, although CMUdict has both `in` and `in.`."""
    has_final_period = chunk[last : span[1]].endswith(".") and "." not in chunk[first:last]
    normalized = chunk.translate(_CLEANUP_TABLE)
    is_quoted = "'" in normalized[:first] and "'" in normalized[last:]
    return has_final_period or (is_quoted and span != (first, last))


def _is_punctuation(character: str) -> bool:
    category = unicodedata.category(character)
    is_symbol = category[0] == "P" or category == "Cf" or character in "<>`´|~^"
    return is_symbol and character not in _PRONOUNCED_PUNCTUATION
