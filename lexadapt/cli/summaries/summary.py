"""The printable form of a result."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from numbers import Integral, Real
from typing import NamedTuple
lazy import json


class Summary(NamedTuple):
    """Stdout gets `data` with --json and `lines` without it. `notes` and `errors` are logged."""

    data: object
    lines: Iterable[str]
    notes: Iterable[str] = ()
    errors: Sequence[str] = ()


def format_table(rows: Sequence[Sequence[object]], alignments: str, title: str = "") -> list[str]:
    """Return indented lines of aligned columns. `alignments` has `<` or `>` for each column."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = [title] if title else []
    for row in rows:
        cells = [f"{cell!s:{side}{width}}" for cell, side, width in zip(row, alignments, widths, strict=True)]
        lines.append(f"  {'  '.join(cells)}".rstrip())
    return lines


def format_json(data: object) -> str:
    return json.dumps(_to_json_value(data), ensure_ascii=False, indent=2)


def _to_json_value(value: object) -> object:
    """Records become objects. NaN and infinity become null, because JSON has no such numbers."""
    match value:
        case None | bool() | str():
            return value
        case Integral():
            return int(value)
        case Real():
            return float(value) if math.isfinite(value) else None
        case Mapping():
            return {str(key): _to_json_value(item) for key, item in value.items()}
        case tuple() if hasattr(value, "_asdict"):
            return _to_json_value(value._asdict())
        case list() | tuple():
            return [_to_json_value(item) for item in value]
    return _to_json_value(vars(value)) if is_dataclass(value) else str(value)
