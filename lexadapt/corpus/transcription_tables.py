"""Streaming readers of phonetic transcriptions: delimited tables, and the vertical format of corpus linguistics."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, groupby, islice, starmap
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from lexadapt.base import tables
from lexadapt.base.errors import LexadaptError, format_list, format_location
from lexadapt.base.text import stream_lines

_COLUMNS = {
    "region": tables.REGION_ALIASES,
    "speaker": tables.SPEAKER_ALIASES,
    "utterance": "utterance utt utterance_id utt_id",
    "count": tables.COUNT_ALIASES,
    "word": "word words text transcript orthography",
    "phones": "phones phone pronunciation transcription phonetic",
}
_REQUIRED_COLUMNS = ("word", "phones")
_TAG_PATTERN = re.compile(r"</?[\w:]+(?:\s+[\w:-]+\s*=\s*(?:\"[^\"]*\"|'[^']*'))*\s*/?>\s*")
_ATTRIBUTE_PATTERN = re.compile(r"([\w:-]+)\s*=\s*([\"'])(.*?)\2")
_COLUMNS_HINT = "List the columns in order in `columns`, such as speaker,word,phones; use - to skip a column."


class TranscriptionRecord(NamedTuple):
    """Consecutive (words, phones) rows. `utterance_id` is empty unless the rows form an utterance."""

    region: str
    speaker: str
    rows: list[tuple[str, str]]
    utterance_id: str = ""
    weight: float = 1.0


def read_transcription_table(
    path: Path, columns: str | None, encoding: str, notes: list[str]
) -> Iterator[TranscriptionRecord]:
    """Read a delimited or vertical file. A note on ignored columns is appended to `notes`."""
    lines = dropwhile(lambda line: not line[1].strip(',;\t" '), enumerate(stream_lines(path, encoding), 1))
    if not (head := list(islice(lines, tables.MAX_HEADER_LINES))):
        raise LexadaptError("the file is empty", "Add transcriptions.", path)
    first, names = head[0][1], columns.split(",") if columns else None
    if first.startswith(("<?xml", "<!--")) or (_TAG_PATTERN.fullmatch(first) and "\t" not in first):
        if names is None:
            raise LexadaptError("a vertical file does not name its columns", _COLUMNS_HINT, path)
        return _parse_vertical(chain(head, lines), _locate_columns(names, path), path)
    if not names and (header := tables.find_header(head, _COLUMNS, _REQUIRED_COLUMNS, path)):
        head = head[header.line_count - 1 :]
    delimiter = tables.detect_delimiter([head[0][1]], 1)
    # In X-SAMPA a quotation mark denotes stress, so between tabs only a fully quoted cell is unquoted.
    rows = tables.read_rows(chain(head, lines), delimiter, path, strict=delimiter != "\t", all_quoted=True)
    return _parse_table(rows, names, path, notes)


def _locate_columns(names: Sequence[str], path: Path) -> dict[str, int]:
    matches = [tables.match_column(name, _COLUMNS) for name in names]
    for column in _COLUMNS:
        if matches.count(column) > 1 or (column in _REQUIRED_COLUMNS and column not in matches):
            message = f"the columns {', '.join(names)[:80]} do not have exactly one for the {column}"
            raise LexadaptError(message, _COLUMNS_HINT, path)
    return {column: index for index, column in enumerate(matches) if column}


def _parse_vertical(
    lines: Iterable[tuple[int, str]], indices: dict[str, int], path: Path
) -> Iterator[TranscriptionRecord]:
    """Any tag ends an utterance. Nested elements inherit the attributes `speaker` (or `who`) and `region`."""
    word_index, phones_index, line = indices["word"], indices["phones"], 0
    scopes: list[dict[str, str]] = [{"region": "", "speaker": ""}]
    rows: list[tuple[str, str]] = []
    for line, text in lines:
        fields = (html.unescape(text) if "&" in text and ";" in text else text).split("\t")
        if len(fields) > word_index and len(fields) > phones_index:
            rows.append((fields[word_index], fields[phones_index]))
        elif text.startswith("<") and text.rstrip().endswith(">"):
            if text.rstrip().endswith(("/>", "?>", "-->")):
                continue
            if rows:
                yield TranscriptionRecord(scopes[-1]["region"], scopes[-1]["speaker"], rows, f"line {line}")
                rows = []
            if text.startswith("</"):
                del scopes[max(1, len(scopes) - 1) :]
            else:
                scopes.append(scopes[-1].copy())
                for name, _, value in _ATTRIBUTE_PATTERN.findall(text):
                    scopes[-1]["speaker" if name == "who" else name] = html.unescape(value)
        elif text.strip():
            raise LexadaptError(f"{text[:60]!r} lacks a column", "Separate the columns with tabs.", path, line)
    if rows:
        yield TranscriptionRecord(scopes[-1]["region"], scopes[-1]["speaker"], rows, f"line {line + 1}")


def _parse_table(
    rows: Iterator[tuple[int, list[str]]], names: Sequence[str] | None, path: Path, notes: list[str]
) -> Iterator[TranscriptionRecord]:
    first_line, first_cells = next(rows, (0, [""]))
    indices = _locate_columns(names or first_cells, path)
    has_header = not names or sum(bool(tables.match_column(cell, _COLUMNS)) for cell in first_cells) >= 2
    unknown_names = [name for name in names or first_cells if not tables.match_column(name, _COLUMNS)]
    if ignored := [name for name in unknown_names if name not in ("", "-")]:
        notes.append(format_location(f"ignored the columns {format_list(ignored, 8)}; see `columns`", path))
    body = (row for row in rows if row[1] != first_cells) if has_header else chain([(first_line, first_cells)], rows)
    width, min_index = max(len(first_cells), max(indices.values()) + 1), min(indices["word"], indices["phones"])
    # A column that the table lacks is read from an empty last cell.
    select_fields = itemgetter(*(indices.get(column, -1) for column in _COLUMNS))
    counts: dict[str, float] = {}

    def parse_row(line: int, cells: list[str]) -> tuple[str, ...]:
        if any(cells[width:]) or len(cells) <= min_index:
            message = f"the row has {len(cells)} columns, but the first row has {len(first_cells)}"
            raise LexadaptError(message, "Add or remove delimiters.", path, line)
        fields = select_fields(cells + [""] * max(1, width + 1 - len(cells)))
        count, phones = fields[3], fields[5]
        if phones in tables.FORMULA_ERRORS:
            raise tables.make_formula_error("the transcription", phones, path, line)
        if "count" in indices and count not in counts:
            counts[count] = tables.parse_counts([(line, count)], path)[0]
        return tuple(field.replace("\n", " ") for field in fields) if "\n" in "".join(fields) else fields

    for (region, speaker, utterance_id, count), group in groupby(starmap(parse_row, body), itemgetter(slice(4))):
        pairs = ((fields[4], fields[5]) for fields in group)
        for record_rows in [list(pairs)] if utterance_id else ([pair] for pair in pairs):
            yield TranscriptionRecord(region, speaker, record_rows, utterance_id, counts.get(count, 1.0))
