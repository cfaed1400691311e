"""Word lists and word frequency lists."""

import math
import re
from collections.abc import Iterable
from os import PathLike

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.tables import COUNT_ALIASES, COUNT_PATTERN, WORD_ALIASES, parse_counts, read_columns, unquote_cell
from lexadapt.base.text import split_tokens
from lexadapt.lexicon.lexicon import MAX_PHONES_PER_WORD

type WordsInput = StrPath | Iterable[str]

_MAX_WORD_LENGTH = MAX_PHONES_PER_WORD // 4
_TRAILING_COUNT = re.compile(r"(?<! ) +\d+$")
_COLUMNS = {"word": WORD_ALIASES, "count": COUNT_ALIASES}


def resolve_words(words: WordsInput, encoding: str) -> list[str]:
    if isinstance(words, str | PathLike):
        return read_word_list(words, encoding)
    return list(dict.fromkeys(filter(None, words)))


def read_word_list(path: StrPath, encoding: str = "utf-8") -> list[str]:
    """Return the distinct words in file order. A count column and any later columns are ignored."""
    if not (rows := read_columns(path, encoding, _COLUMNS)):
        raise LexadaptError("the word list is empty", "Write one word on each line.", path)
    starts_with_count = all(len(cells) == 2 and cells[0].isdigit() for _, cells in rows[1:] or rows)
    column = -1 if starts_with_count and not all(cells[-1].isdigit() for _, cells in rows) else 0
    words = {line: _TRAILING_COUNT.sub("", text) if " " in (text := cells[column]) else text for line, cells in rows}
    if 2 * len(phrase_lines := [line for line, text in words.items() if " " in text]) > len(words) > 1:
        message = f"most lines have several words, as in {words[phrase_lines[0]][:40]!r}"
        raise LexadaptError(message, "Write one word on each line, and a tab before other data.", path, phrase_lines[0])
    line, longest = max(words.items(), key=lambda item: len(item[1]))
    if len(longest) > _MAX_WORD_LENGTH:
        message = f"{longest[:40]!r} has {len(longest):,} letters; the limit is {_MAX_WORD_LENGTH}"
        raise LexadaptError(message, "Write one word on each line.", path, line)
    all_quoted = all(text[0] == text[-1] == '"' for text in words.values())
    return list(dict.fromkeys(unquote_cell(text, all_quoted) if all_quoted else text for text in words.values()))


def read_frequencies(path: StrPath, encoding: str = "utf-8") -> dict[str, float]:
    """Read lines of a word and its count, in either order, as spreadsheets and `uniq -c` write them."""
    rows = read_columns(path, encoding, _COLUMNS)
    rows = [(line, cells if len(cells) > 1 else split_tokens(cells[0])) for line, cells in rows]
    if len(rows) > 1 and re.fullmatch(r"[^\W\d]+", "".join(rows[0][1]).replace(" ", "")):
        del rows[0]  # A header with unknown column names.
    for column in (1, 0):
        if rows and all(len(cells) == 2 and COUNT_PATTERN.fullmatch(cells[column]) for _, cells in rows):
            counts = parse_counts([(line, cells[column]) for line, cells in rows], path)
            words = [cells[1 - column] for _, cells in rows]
            if words[-1].lower() in ("total", "sum") and math.isclose(counts[-1], sum(counts[:-1])):
                del words[-1], counts[-1]
            frequencies: dict[str, float] = {}
            for word, count in zip(words, counts, strict=True):
                frequencies[word] = frequencies.get(word, 0.0) + count
            return frequencies
    invalid_lines = (line for line, cells in rows if len(cells) != 2 or not any(map(COUNT_PATTERN.fullmatch, cells)))
    hint = "Write a word and a number on each line, without thousands separators."
    raise LexadaptError("this is not a word and its count", hint, path, next(invalid_lines, 0))
