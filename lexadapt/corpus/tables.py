"""Files with a key and a value on each line, such as Kaldi's `text` and `spk2region`."""

import math
from contextlib import suppress
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.tables import REGION_ALIASES, SPEAKER_ALIASES, normalize_column_name, read_columns
from lexadapt.base.text import MAX_TRANSCRIPT_CHARS, enumerate_lines, normalize_nfc, read_text, strip_compression_suffix

_UTTERANCE_ALIASES = "utterance utt utterance_id utt_id"
_TEXT_ALIASES = "text transcript transcription sentence words phones reference ref hypothesis hyp"
_LABEL_COLUMNS = {"name": f"{SPEAKER_ALIASES} {_UTTERANCE_ALIASES}", "label": REGION_ALIASES}
_TRANSCRIPT_COLUMNS = {"name": f"id {_UTTERANCE_ALIASES}", "text": _TEXT_ALIASES}


class KeyedRow(NamedTuple):
    line: int
    value: str


def read_keyed_table(path: StrPath, encoding: str = "utf-8") -> dict[str, KeyedRow]:
    """Split each line at its first run of spaces or tabs."""
    rows = []
    for line, text in enumerate_lines(read_text(path, encoding), path, MAX_TRANSCRIPT_CHARS):
        text = text.lstrip(" \t")
        key = text.partition(" ")[0].partition("\t")[0]
        rows.append((key, KeyedRow(line, text[len(key) :].lstrip(" \t"))))
    return _index_rows(rows, path)


def read_transcripts(path: StrPath, encoding: str = "utf-8") -> dict[str, KeyedRow]:
    """Read Kaldi's `text`, or a CSV file of utterance IDs and transcripts."""
    if strip_compression_suffix(path).suffix.lower() == ".csv":
        rows = read_columns(path, encoding, _TRANSCRIPT_COLUMNS)
        return _index_rows([(cells[0], KeyedRow(line, " ".join(cells[1:]))) for line, cells in rows], path)
    table = read_keyed_table(path, encoding)
    key = next(iter(table), "")
    id_aliases, text_aliases = map(str.split, _TRANSCRIPT_COLUMNS.values())
    if normalize_column_name(key) in id_aliases and normalize_column_name(table[key].value) in text_aliases:
        del table[key]  # The first line is a header.
    return table


def read_labels(path: StrPath, encoding: str = "utf-8") -> dict[str, KeyedRow]:
    """Read a delimited table of two columns, such as speakers and their regions."""
    rows = []
    for line, cells in read_columns(path, encoding, _LABEL_COLUMNS):
        fields = cells if len(cells) > 1 else cells[0].split(maxsplit=1)
        if len(fields) != 2:
            hint = "Write a key and its label, or name the columns in a header row."
            raise LexadaptError(f"{' '.join(cells)[:60]!r} is not two columns", hint, path, line)
        rows.append((fields[0], KeyedRow(line, normalize_nfc(" ".join(fields[1].split())))))
    return _index_rows(rows, path)


def _index_rows(rows: list[tuple[str, KeyedRow]], path: StrPath) -> dict[str, KeyedRow]:
    table: dict[str, KeyedRow] = {}
    for key, row in rows:
        if (first := table.setdefault(normalize_nfc(key), row)).value != row.value:
            message = f"{key!r} is {row.value[:40]!r} here and {first.value[:40]!r} on line {first.line}"
            raise LexadaptError(message, "Remove one of the lines.", path, row.line)
    return table


def parse_seconds(text: str, path: StrPath, line: int) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    raise LexadaptError(f"{text!r} is not a time", "Write a number of seconds.", path, line)
