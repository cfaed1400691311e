"""Parsers for lines of `word [numbers] phones`, the layout of Kaldi, MFA and TSV lexicons.

If the format is not declared, a probability must be distinguished from a phone that is a digit. Tabs, a decimal
point, or a number on every line resolve the ambiguity.
"""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from lexadapt.base.errors import LexadaptError
from lexadapt.base.tables import QUOTED_PATTERN, NumberedLines, unquote_cell
from lexadapt.base.text import split_tokens
from lexadapt.lexicon.table import DECIMAL_PATTERN, NUMBER_PATTERN, EntryRow, EntryTable


def parse_fixed_columns(lines: NumberedLines, number_count: int) -> EntryTable:
    """Parse lines that all have `number_count` numbers. Spaces and tabs are equivalent."""
    rows = []
    for line, text in lines:
        word, _, rest = text.replace("\t", " ").lstrip(" ").partition(" ")
        rows.append((line, word, *_split_numbers(rest, number_count)))
    return EntryTable(rows)


def _split_numbers(text: str, count: int) -> tuple[str, str]:
    """Split space-separated `text` after `count` tokens."""
    rest = text = text.lstrip(" ")
    for _ in range(count):
        rest = rest.partition(" ")[2].lstrip(" ")
    return text.removesuffix(rest).rstrip(" "), rest


def parse_mixed_columns(lines: NumberedLines) -> EntryTable:
    """Parse lines that may each have zero, one or four numbers."""
    rows, space_delimited = _split_rows(lines)
    first_tokens = {phones.partition(" ")[0] for _, _, numbers, phones in rows if not numbers}
    numeric = set(filter(NUMBER_PATTERN.fullmatch, first_tokens))
    return EntryTable(_extract_numbers(rows, numeric, space_delimited) if numeric else rows)


def _split_rows(lines: NumberedLines) -> tuple[list[EntryRow], set[int]]:
    """Return rows with only the numbers that tabs delimit, and the lines in which no tab delimits the phones."""
    heads = [text.partition("\t")[0] for _, text in lines if "\t" in text]
    spaced_heads = [head for head in heads if " " in head]
    # Kaldi's scripts write `word 1<TAB>phones`, but `formula 1` may also be a word.
    heads_have_numbers = 2 * sum(head.endswith(" 1") for head in spaced_heads) > len(heads) or any(
        DECIMAL_PATTERN.fullmatch(head.rpartition(" ")[2]) for head in spaced_heads
    )
    all_quoted = all(map(QUOTED_PATTERN.fullmatch, heads))
    is_number = cache(NUMBER_PATTERN.fullmatch)
    is_numeric = cache(lambda text: all(map(is_number, split_tokens(text))))
    rows, space_delimited = list[EntryRow](), set[int]()
    for line, text in lines:
        if "\t" not in text:
            word, _, phones = text.lstrip(" ").partition(" ")
            rows.append((line, word, "", phones.lstrip(" ")))
            space_delimited.add(line)
            continue
        if '"' in text:
            text = "\t".join(unquote_cell(cell, all_quoted) for cell in text.split("\t"))
        word, _, rest = text.partition("\t")
        if " " in word and " " in (word := word.strip(" ")):
            first, _, suffix = word.partition(" ")
            if 2 * len(heads) < len(lines) or (heads_have_numbers and is_numeric(suffix)):
                word, rest = first, f"{suffix}\t{rest}"
        numbers, _, phones = rest.rstrip(" \t").rpartition("\t")
        if numbers and not is_numeric(numbers):
            numbers, phones = "", _join_phone_columns(line, word, rest)
            space_delimited.add(line)
        rows.append((line, word, numbers.strip(" \t"), phones.lstrip(" ")))
    return rows, space_delimited


def _join_phone_columns(line: int, word: str, text: str) -> str:
    """Return the phones of a line that has one phone per tab-delimited column."""
    if any(" " in cell.strip(" ") for cell in text.split("\t")):
        column = " ".join(split_tokens(text.rpartition("\t")[0]))
        hint = "Keep the word, an optional probability and the phones, in that order."
        raise LexadaptError(f"{word!r} has a column that is neither a number nor phones: {column!r}", hint, line=line)
    return " ".join(split_tokens(text))


def _extract_numbers(rows: list[EntryRow], numeric: set[str], space_delimited: set[int]) -> Iterator[EntryRow]:
    """Move leading `numeric` tokens from the phones to the numbers, if they are probabilities."""
    min_count = int(_has_number_on_every_line(rows, numeric))
    has_digit_phones = _has_digit_phones(rows)
    for line, word, numbers, phones in rows:
        if not numbers and (first := phones.partition(" ")[0]) in numeric:
            count = max(min_count, _count_leading_numbers(phones))
            if not count and line in space_delimited and not has_digit_phones and first in ("0", "1") and " " in phones:
                hint = "Separate the columns with tabs, or pass `from_format=kaldi` (phone) or kaldip (probability)."
                raise LexadaptError(f"{first!r} after {word!r} could be a probability or a phone", hint, line=line)
            numbers, phones = _split_numbers(phones, count)
        yield line, word, numbers, phones


def _count_leading_numbers(text: str) -> int:
    """Count the leading tokens that are known to be numbers because there is a decimal among them."""
    count = 0
    for position, token in enumerate(takewhile(NUMBER_PATTERN.fullmatch, split_tokens(text)[:4]), 1):
        if DECIMAL_PATTERN.fullmatch(token) or (position == 4 and count > 1):
            count = position
    return count


def _has_number_on_every_line(rows: list[EntryRow], numeric: set[str]) -> bool:
    unresolved = [phones for _, _, numbers, phones in rows if not numbers]
    if not all(text.partition(" ")[0] in numeric for text in unresolved):
        return False
    if any(map(DECIMAL_PATTERN.fullmatch, numeric)) or 2 * len(unresolved) < len(rows):
        return True
    is_binary = all(token in ("0", "1") or not token.isdigit() for token in numeric)
    return is_binary and len(rows) > 1 and all(" " in text for text in unresolved)


def _has_digit_phones(rows: list[EntryRow]) -> bool:
    """Return whether the file has no probability, and has digits in positions where a probability cannot occur."""
    first_tokens = {phones.partition(" ")[0] for *_, phones in rows}
    if any(numbers for _, _, numbers, _ in rows) or any(map(DECIMAL_PATTERN.fullmatch, first_tokens)):
        return False
    other_tokens = {token for *_, phones in rows for token in (phones.partition(" ")[2] or phones).split(" ")}
    return any(map(str.isdigit, (first_tokens - {"0", "1"}) | other_tokens))
