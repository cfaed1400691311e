"""Tables with arbitrary column names: locating the header and data, and writing CSV that is safe to open."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.tables import NumberedRows, detect_delimiter, pad_row, read_rows
from lexadapt.base.text import RAW_BYTES, normalize_nfc, read_text

_SAMPLE_LINE_COUNT = 50
# A spreadsheet evaluates a cell with this prefix as a formula. Matching apostrophes makes the escaping reversible.
_FORMULA_PATTERN = re.compile(r"'*\s*[=+\-@]")


@dataclass(frozen=True)
class Spreadsheet:
    """Every row has as many cells as `header`. `commented_rows` are the comments that have the shape of a row."""

    path: StrPath
    header_line: int
    header: list[str]
    rows: NumberedRows
    commented_rows: NumberedRows

    def get_column(self, index: int) -> list[str]:
        return [cells[index] for _, cells in self.rows]


def read_spreadsheet(path: StrPath, encoding: str = "utf-8") -> Spreadsheet:
    """Read a table delimited by tabs, semicolons or commas. Comments, titles and empty rows are skipped."""
    lines = normalize_nfc(read_text(path, encoding)).split("\n")
    sample = [text for text in lines if text.strip() and not text.startswith("#")][:_SAMPLE_LINE_COUNT]
    delimiter = detect_delimiter(sample, len(sample) // 2 + 1)
    rows: NumberedRows = []
    comments: NumberedRows = []
    for (line, cells), (_, next_cells) in pairwise([*_parse_rows(lines, delimiter, path), (0, [""])]):
        # A column of row numbers often has the name `#`.
        has_row_numbers = cells[0] == "#" and len(cells) > 2 and next_cells[0].isdecimal()
        is_header = has_row_numbers and not (rows and any(rows[-1][1][1:]))
        (comments if lines[line - 1].lstrip(" ").startswith("#") and not is_header else rows).append((line, cells))
    header_index = next((index for index, (_, cells) in enumerate(rows) if any(cells[1:])), len(rows))
    if len(rows) - header_index < 2:
        hint = "Provide a header and a row for each site, delimited by tabs, commas or semicolons."
        raise LexadaptError("this is not a table" if rows else "the file is empty", hint, path)
    (header_line, header), *rows = rows[header_index:]
    # R omits the header cell of the row names.
    has_extra_column = all(len(cells) == len(header) + 1 for _, cells in rows) and any(cells[-1] for _, cells in rows)
    if header[0] and header[-1] and has_extra_column:
        header = ["", *header]
    rows = [(line, pad_row(cells, len(header), header_line, delimiter, path, line)) for line, cells in rows]
    rows = [row for row in rows if row[1] != header]  # Concatenated files repeat their header.
    start = next(index for index, name in enumerate(header) if name or any(cells[index] for _, cells in rows))
    comments = [(line, cells) for line, cells in comments if len(cells) == len(header) and any(cells[1:])]
    return Spreadsheet(path, header_line, header[start:], [(line, cells[start:]) for line, cells in rows], comments)


def _parse_rows(lines: list[str], delimiter: str, path: StrPath) -> NumberedRows:
    try:
        return list(read_rows(enumerate(lines, 1), delimiter, path, strict=True))
    except LexadaptError:
        if delimiter != "\t":
            raise
        # In X-SAMPA, a quotation mark denotes stress.
        return [(line, list(map(str.strip, cells))) for line, cells in read_rows(enumerate(lines, 1), "\t", path)]


def write_csv(path: Path, rows: Iterable[Iterable[object]], delimiter: str = ",") -> None:
    """Write UTF-8 rows. Floats get six significant digits, None is empty, and `=sum` is escaped as `'=sum`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", errors=RAW_BYTES, newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(_format_cell, row) for row in rows)


def unescape_formula(cell: str) -> str:
    """Invert the formula escaping of `write_csv`."""
    return cell[1:] if cell.startswith("'") and _FORMULA_PATTERN.match(cell) else cell


def _format_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"
    return f"'{value}" if isinstance(value, str) and _FORMULA_PATTERN.match(value) else value
