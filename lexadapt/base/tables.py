"""The reader of delimited text, and detection of delimiters, title lines, header rows and number formats."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.text import normalize_nfc, read_lines, split_tokens

type NumberedLines = Sequence[tuple[int, str]]
type NumberedRows = list[tuple[int, list[str]]]
type ColumnAliases = Mapping[str, str]
"""Maps each requested column, in order, to the space-separated names that it may have in a header."""

MAX_HEADER_LINES = 10
WORD_ALIASES = "word words headword orthography spelling grapheme graphemes"
COUNT_ALIASES = "count times frequency freq"
SPEAKER_ALIASES = "speaker spk speaker_id speakerid"
REGION_ALIASES = "region dialect dialect_region"
# The values that a spreadsheet saves after it evaluates a cell such as `-ing` or `@b` as a formula.
FORMULA_ERRORS = frozenset({"#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#ERROR!"})
COUNT_PATTERN = re.compile(r"\d{1,18}([.,]\d*)?([eE][-+]?\d\d?)?", re.ASCII)
QUOTED_PATTERN = re.compile(r'"((?:[^"]|"")*)"')
_THOUSANDS_PATTERN = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA_LINE = re.compile(r"[^,]* \d+,\d+| *\d+,\d+ [^,]*")


def read_rows(
    lines: Iterable[tuple[int, str]], delimiter: str, path: StrPath, *, strict: bool = False, all_quoted: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and stripped cells of each non-empty row.

    `strict` requires CSV quoting, and allows multiline cells. Otherwise each line is a row; see `split_cells`.
    """
    if not strict:
        yield from ((line, cells) for line, text in lines if any(cells := split_cells(text, delimiter, all_quoted)))
        return
    row_lines: list[int] = []

    def track_lines() -> Iterator[str]:
        for line, text in lines:
            row_lines.append(line)
            yield text.rstrip(" ") + "\n"

    try:
        for cells in csv.reader(track_lines(), delimiter=delimiter, skipinitialspace=True, strict=True):
            if any(cells := [cell.strip() for cell in cells]):
                yield row_lines[0], cells
            row_lines.clear()
    except csv.Error as error:
        hint = "Balance the quotation marks, or save the file again as CSV."
        raise LexadaptError(f"the row's quoting is not valid CSV ({error})", hint, path, row_lines[0]) from None


def split_cells(text: str, delimiter: str, all_quoted: bool = False) -> list[str]:
    """Split one line. An unbalanced quotation mark, which is a stress mark in X-SAMPA, is kept as data."""
    cells = text.split(delimiter)
    if '"' in text and delimiter == "\t":
        cells = [unquote_cell(cell.strip(" "), all_quoted) for cell in cells]
    elif '"' in text:
        with suppress(csv.Error):
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True))
    return [cell.strip(" \t") for cell in cells]


def unquote_cell(cell: str, all_quoted: bool) -> str:
    """Remove CSV quoting. Unless `all_quoted`, a word such as `"quoted"` keeps its quotation marks."""
    match = QUOTED_PATTERN.fullmatch(cell)
    return match[1].replace('""', '"') if match and (all_quoted or '"' in match[1]) else cell


class TableHeader(NamedTuple):
    """`line_count` includes the title lines. `indices` maps each requested column to its index in `names`."""

    line_count: int
    delimiter: str
    names: list[str]
    indices: dict[str, int]

    @property
    def unused_names(self) -> list[str]:
        return [name for index, name in enumerate(self.names) if name and index not in self.indices.values()]

    def get_body(self, lines: NumberedLines) -> list[tuple[int, str]]:
        """Return the lines after the header, without the copies of it that concatenated files contain."""
        header_text = lines[self.line_count - 1][1]
        return [line for line in lines[self.line_count :] if line[1] != header_text]

    def select_columns(self, lines: NumberedLines, path: StrPath) -> Iterator[tuple[int, list[str]]]:
        for line, cells in _split_lines(self.get_body(lines), self.delimiter, path):
            row = pad_row(cells, len(self.names), lines[self.line_count - 1][0], self.delimiter, path, line)
            yield line, [row[index] for index in self.indices.values()]


def read_columns(
    path: StrPath, encoding: str, columns: ColumnAliases, *, strict_delimiter: bool = False
) -> NumberedRows:
    """Return the non-empty cells of each row, restricted to `columns` if there is a header. A space is no delimiter.

    With `strict_delimiter`, a comma or semicolon is the delimiter only if every line has one.
    """
    lines = strip_delimiter_hint(read_lines(path, encoding))
    header = find_header(lines, columns, list(columns), path)
    if header and header.delimiter != " ":
        rows = header.select_columns(lines, path)
    else:
        lines = header.get_body(lines) if header else lines
        texts = [text for _, text in lines if "\t" not in text and not _DECIMAL_COMMA_LINE.fullmatch(text)]
        min_lines = len(lines) if strict_delimiter else len(lines) // 2 + 1
        rows = _split_lines(lines, detect_delimiter(texts, min_lines), path)
    return [(line, list(filter(None, cells))) for line, cells in rows if any(cells)]


def _split_lines(lines: NumberedLines, delimiter: str, path: StrPath) -> Iterator[tuple[int, list[str]]]:
    return read_rows(lines, delimiter, path, all_quoted=all(text[0] == text[-1] == '"' for _, text in lines))


def strip_delimiter_hint(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop the first line if it is Excel's `sep=` directive."""
    return lines[1:] if lines and lines[0][1] in ("sep=;", "sep=,") else lines


def detect_delimiter(texts: Sequence[str], min_lines: int) -> str:
    """Return the first of tab, semicolon and comma that occurs in `min_lines` lines. The default is a tab."""
    return next((delimiter for delimiter in "\t;," if sum(delimiter in text for text in texts) >= min_lines), "\t")


def pad_row(cells: list[str], width: int, header_line: int, delimiter: str, path: StrPath, line: int) -> list[str]:
    """Return exactly `width` cells. Raise LexadaptError if a surplus cell is not empty."""
    if any(cells[width:]):
        message = f"the row has {len(cells)} columns, but the header on line {header_line} has {width}"
        raise LexadaptError(message, f"Quote the cells that contain {delimiter!r}.", path, line)
    return cells[:width] + [""] * (width - len(cells))


def normalize_column_name(name: str) -> str:
    """Convert a name such as `Speaker ID` to `speaker_id`."""
    return "_".join(re.findall(r"[^\W_]+", normalize_nfc(name).casefold()))


def match_column(name: str, columns: ColumnAliases) -> str | None:
    normalized = normalize_column_name(name)
    return next((column for column, aliases in columns.items() if normalized in aliases.split()), None)


def find_header(
    lines: NumberedLines, columns: ColumnAliases, required: Sequence[str], path: StrPath
) -> TableHeader | None:
    """Find the first line that names each `required` column exactly once. The lines above it are a title."""
    for line_count, (line, text) in enumerate(lines[:MAX_HEADER_LINES], 1):
        for delimiter in (delimiter for delimiter in "\t;, " if delimiter in text and len(text) < 2000):
            names = re.findall(r"\w+", text) if delimiter == " " else split_cells(text, delimiter, all_quoted=True)
            matches = [match_column(name, columns) for name in names]
            indices = {column: matches.index(column) for column in columns if column in matches}
            # Spaces also separate phones and words, so a space-delimited header cannot add or reorder columns.
            if any(matches.count(column) != 1 for column in required) or (delimiter == " " and matches != [*indices]):
                continue
            required_indices = [indices[column] for column in required]
            if any(_is_data_row(title, delimiter, required_indices) for _, title in lines[: line_count - 1]):
                hint = "Remove the lines above the header, or move it to the first line."
                raise LexadaptError("this header row is below what may be data", hint, path, line)
            return TableHeader(line_count, delimiter, names, indices)
    return None


def _is_data_row(text: str, delimiter: str, indices: Sequence[int]) -> bool:
    cells = split_tokens(text) if delimiter == " " else split_cells(text, delimiter)
    return not text.startswith("# ") and max(indices) < len(cells) and all(cells[index] for index in indices)


def parse_counts(cells: NumberedLines, path: StrPath) -> list[float]:
    """Parse counts with a decimal point or comma. `1.200` is rejected unless another cell disambiguates the `.`."""
    for line, text in cells:
        if not COUNT_PATTERN.fullmatch(text):
            raise LexadaptError(f"{text[:40]!r} is not a valid count", "Write it as 1200 or 1.5.", path, line)
    for separator in ".,":
        matching = [cell for cell in cells if separator in cell[1]]
        if matching and all(_THOUSANDS_PATTERN.fullmatch(text) for _, text in matching):
            line, text = matching[0]
            raise LexadaptError(f"{text} may be thousands or a fraction", "Remove thousands separators.", path, line)
    return [float(text.replace(",", ".")) for _, text in cells]


def make_formula_error(field_name: str, cell: str, path: StrPath | None, line: int = 0) -> LexadaptError:
    message = f"{field_name} is {cell}, so a spreadsheet evaluated it as a formula"
    return LexadaptError(message, "Format the cells as text, and enter the value again.", path, line)
