"""OpenFst's binary and text formats, and composition with its algorithms.

Files are read and written with numpy, because the bindings' per-arc calls are too slow.
"""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
lazy import kaldifst

from lexadapt.base.arrays import Array, compute_offsets, concatenate_ranges
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.text import RAW_BYTES, read_text
from lexadapt.graph.fst import Fst, create_arcs, create_final_costs

_MAGIC = struct.pack("<i", 2125659606)
_SIGNATURE = _MAGIC + b"\x06\0\0\0vector\x08\0\0\0standard"
_HEADER = struct.Struct("<iiQqqq")
_MUTABLE_FLAGS = 3
_SORTED_FLAGS = {"ilabels": 0x10000000, "olabels": 0x40000000}
# Record sizes in 32-bit words. A state is a final cost and a 64-bit arc count; an arc has four fields.
_STATE_SIZE, _ARC_SIZE = 3, 4
_REBUILD_HINT = "Rebuild the FST."


def write_fst(fst: Fst, path: Path, sort: Literal["ilabels", "olabels"]) -> None:
    fst = fst.sort_arcs(getattr(fst.arcs, sort))
    sources, targets, ilabels, olabels, costs = fst.arcs
    counts = np.bincount(sources, minlength=len(fst.finals))
    state_offsets = compute_offsets(_STATE_SIZE + _ARC_SIZE * counts)
    body = np.zeros(state_offsets[-1], "<i4")
    body[state_offsets[:-1]], body[state_offsets[:-1] + 1] = fst.finals.view(np.int32), counts
    arc_offsets = _ARC_SIZE * np.arange(len(sources)) + _STATE_SIZE * (sources.astype(np.int64) + 1)
    for field, column in enumerate((ilabels, olabels, costs.view(np.int32), targets)):
        body[field:][arc_offsets] = column
    with path.open("wb") as file:
        file.write(_SIGNATURE + _HEADER.pack(2, 0, _MUTABLE_FLAGS | _SORTED_FLAGS[sort], fst.start, len(counts), 0))
        file.write(body.data)


def is_binary_fst(path: StrPath) -> bool:
    return _read_bytes(path, 4) == _MAGIC


def read_fst(path: StrPath) -> Fst:
    """Read a binary FST, preserving its arc order."""
    data = _read_bytes(path)
    if not data.startswith(_SIGNATURE):
        hint = "Convert it with `fstconvert --fst_type=vector`." if data.startswith(_MAGIC) else _REBUILD_HINT
        raise LexadaptError("not a vector FST with standard arcs", hint, path)
    try:
        _, flags, _, start, state_count, _ = _HEADER.unpack_from(data, len(_SIGNATURE))
        offset = len(_SIGNATURE) + _HEADER.size
        for _ in range((flags & 3).bit_count()):
            offset = _skip_symbol_table(data, offset)
        body = np.frombuffer(data[offset:], np.int32)
        state_offsets = np.fromiter(_iterate_state_offsets(body), np.int64)
        counts = body[state_offsets + 1]
        arc_offsets = np.repeat(state_offsets + _STATE_SIZE, counts)
        arc_offsets += _ARC_SIZE * concatenate_ranges(np.zeros(len(counts), np.int64), counts)
        ilabels, olabels, costs, targets = (body[arc_offsets + field] for field in range(_ARC_SIZE))
        if state_count not in (-1, len(counts)) or not np.all((targets >= 0) & (targets < len(counts))):
            raise ValueError
    except struct.error, ValueError, IndexError:
        raise LexadaptError("the FST is truncated or corrupt", _REBUILD_HINT, path) from None
    if not 0 <= start < len(counts):
        raise LexadaptError("the FST is empty", _REBUILD_HINT, path)
    arcs = create_arcs(np.repeat(np.arange(len(counts)), counts), targets, ilabels, olabels, costs.view(np.float32))
    return Fst(arcs, body[state_offsets].view(np.float32), start)


def _read_bytes(path: StrPath, size: int = -1) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise LexadaptError(f"cannot be read ({error.strerror})", "Check the path.", path) from None


def _skip_symbol_table(data: bytes, offset: int) -> int:
    offset += 8 + int(struct.unpack_from("<I", data, offset + 4)[0]) + 16
    for _ in range(struct.unpack_from("<q", data, offset - 8)[0]):
        offset += 4 + int(struct.unpack_from("<I", data, offset)[0]) + 8
    return offset


def _iterate_state_offsets(body: Array) -> Iterator[int]:
    view, offset = body.view(np.uint32).data, 0
    while offset < len(body):
        yield offset
        offset += _STATE_SIZE + _ARC_SIZE * view[offset + 1]
    if offset > len(body):
        raise ValueError


def read_text_fst(path: StrPath, ilabel: Callable[[str], int] = int, olabel: Callable[[str], int] = int) -> Fst:
    """Read `fstprint` output. `ilabel` and `olabel` map a label to its ID, or raise KeyError or ValueError."""
    states: dict[str, int] = {}
    rows: list[tuple[int, int, int, int]] = []
    costs, finals = [], {}
    for line, text in enumerate(read_text(path, errors=RAW_BYTES).split("\n"), 1):
        fields = text.split()
        try:
            cost = float(fields.pop()) if len(fields) in (2, 5) else 0.0
            if len(fields) not in (0, 1, 4) or not cost > -np.inf or not all(map(str.isdigit, fields[:2])):
                raise ValueError
            state_ids = [states.setdefault(state, len(states)) for state in fields[:2]]
            if len(fields) == 4:
                rows.append((state_ids[0], state_ids[1], ilabel(fields[2]), olabel(fields[3])))
                costs.append(cost)
            elif fields:
                finals[state_ids[0]] = cost
        except KeyError as error:
            raise LexadaptError(f"unknown symbol {error}", "Use the lang directory's symbols.", path, line) from None
        except ValueError:
            hint = "Write `source target input output [cost]`, or `state [cost]` for a final state."
            raise LexadaptError(f"{text[:60]!r} is not an arc or a final state", hint, path, line) from None
    if not rows or not finals:
        raise LexadaptError("the FST has no arc or no final state", _REBUILD_HINT, path)
    table = np.array(rows)
    if not -(2**31) <= table.min() <= table.max() < 2**31:
        raise LexadaptError("a label does not fit in 32 bits", _REBUILD_HINT, path)
    sources, targets, ilabels, olabels = table.T
    return Fst(create_arcs(sources, targets, ilabels, olabels, costs), create_final_costs(len(states), finals))


def format_text_fst(fst: Fst) -> Iterator[str]:
    """Yield the text format, with the start state first and the final states last, as k2 requires."""
    arcs = fst.arcs.select_rows(np.lexsort((fst.arcs.sources, fst.arcs.sources != fst.start)))
    for source, target, ilabel, olabel, cost in zip(*(column.tolist() for column in arcs), strict=True):
        yield f"{source}\t{target}\t{ilabel}\t{olabel}\t{cost:.9g}"
    yield from (f"{state}\t{fst.finals[state]:.9g}" for state in np.flatnonzero(np.isfinite(fst.finals)))


def compose_decoding_graph(topology: Fst, lexicon: Fst, grammar: Fst | None, first_disambig: int, scratch: Path) -> Fst:
    """Return H ∘ min(det(L ∘ G)), without labels from `first_disambig` up. Temporary files go in `scratch`."""
    with TemporaryDirectory(dir=scratch) as directory:
        path = Path(directory, "graph.fst")  # Conversion through a file is much faster than arc by arc.
        graph = _to_kaldifst(lexicon, path, "olabels")
        if grammar is not None:
            graph = kaldifst.compose(graph, _to_kaldifst(grammar, path, "ilabels"))
            if graph.num_states == 0:
                raise LexadaptError("G accepts no sentence of the lexicon's words", "Build G from this words.txt.")
        kaldifst.determinize_star(graph)
        kaldifst.minimize_encoded(graph, delta=1e-6)
        lg = _from_kaldifst(graph, path)
        lg = lg.replace_arcs(ilabels=np.where(lg.arcs.ilabels >= first_disambig, 0, lg.arcs.ilabels).astype(np.int32))
        # H has one path per input sequence, so the result needs no second determinization.
        graph = kaldifst.compose(_to_kaldifst(topology, path, "olabels"), _to_kaldifst(lg, path, "ilabels"))
        return _from_kaldifst(graph, path)


def _to_kaldifst(fst: Fst, path: Path, sort: Literal["ilabels", "olabels"]) -> kaldifst.StdVectorFst:
    write_fst(fst, path, sort)
    return kaldifst.StdVectorFst.read(str(path))


def _from_kaldifst(fst: kaldifst.StdVectorFst, path: Path) -> Fst:
    if not fst.write(str(path)):
        raise OSError(0, "OpenFst could not write a graph")
    return read_fst(path)
