"""Symbol tables, such as words.txt, and other files of whitespace-separated tokens."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from lexadapt.base.arrays import assign_ids
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.output import write_lines
from lexadapt.base.text import RAW_BYTES, enumerate_lines, read_text, sort_bytewise, split_tokens

EPSILON, BACKOFF = "<eps>", "#0"
SPECIAL_WORDS = (BACKOFF, "<s>", "</s>")
RESERVED_WORDS = frozenset({EPSILON, *SPECIAL_WORDS})
DISAMBIG_PATTERN = re.compile(r"#\d+")
_MAX_UNUSED_IDS = 1_000_000
type Symbols = dict[str, int]


def read_rows(path: StrPath) -> list[tuple[int, list[str]]]:
    """Return the line number and tokens of each non-blank line. Invalid UTF-8 bytes are preserved."""
    return [(line, split_tokens(text)) for line, text in enumerate_lines(read_text(path, errors=RAW_BYTES), path)]


def read_symbols(path: StrPath) -> Symbols:
    """Read a symbol table, sorted by ID."""
    ids: Symbols = {}
    names: dict[int, str] = {}
    for line, row in read_rows(path):
        if len(row) != 2 or not (row[1].isascii() and row[1].isdigit() and len(row[1]) < 9):
            raise LexadaptError(f"{' '.join(row)!r} is not a symbol and an ID", "Write `symbol 12`.", path, line)
        name, symbol_id = row[0], int(row[1])
        if name in ids or symbol_id in names:
            message = f"{name!r} is listed twice" if name in ids else f"{name!r} has the ID of {names[symbol_id]!r}"
            raise LexadaptError(message, "Give each symbol one unique ID.", path, line)
        ids[name], names[symbol_id] = symbol_id, name
    if 0 not in names:
        raise LexadaptError("no symbol has ID 0", f"Start the table with `{EPSILON} 0`.", path)
    if (max_id := max(names)) > len(names) + _MAX_UNUSED_IDS:
        message = f"{names[max_id]!r} has ID {max_id:,}, which leaves over {_MAX_UNUSED_IDS:,} IDs unused"
        raise LexadaptError(message, "Number the symbols consecutively from 0.", path)
    return {names[symbol_id]: symbol_id for symbol_id in sorted(names)}


def read_word_symbols(path: StrPath) -> Symbols:
    """Read words.txt. No graph uses its last symbol, `</s>`, so only this check detects the loss of that line."""
    ids = read_symbols(path)
    if list(ids)[-1] == "<s>" and "</s>" not in ids:
        raise LexadaptError("the table is truncated: it ends in <s> and has no </s>", "Copy the file again.", path)
    return ids


def write_symbols(path: Path, ids: Mapping[str, int]) -> None:
    write_lines(path, [f"{name} {symbol_id}" for name, symbol_id in ids.items()])


def build_word_table(words: Iterable[str]) -> Symbols:
    return assign_ids([EPSILON, *sort_bytewise(dict.fromkeys(words)), *SPECIAL_WORDS])


def append_symbols(ids: Mapping[str, int], names: Iterable[str]) -> Symbols:
    """Return a copy of `ids` with the missing `names` numbered after its highest ID."""
    return {**ids, **assign_ids((name for name in names if name not in ids), max(ids.values()) + 1)}


def invert_symbols(ids: Mapping[str, int]) -> list[str]:
    """Return the names indexed by ID. An unused ID maps to the empty string."""
    names = [""] * (max(ids.values()) + 1)
    for name, symbol_id in ids.items():
        names[symbol_id] = name
    return names


def format_renumbering_notes(path: Path, new_ids: Symbols, dependents: str, option: str) -> list[str]:
    """Return a warning if the table at `path`, which is about to be replaced, has IDs other than `new_ids`."""
    try:
        is_compatible = all(new_ids.get(name, old_id) == old_id for name, old_id in read_symbols(path).items())
    except LexadaptError:
        return []
    return [] if is_compatible else [f"{path}: IDs have changed, which invalidates {dependents}; {option} keeps them"]
