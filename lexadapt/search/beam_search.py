"""Beam search for the best word sequence, with kaldi-decoder."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import kaldi_decoder
lazy import kaldifst

from lexadapt.base import defaults
from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError
from lexadapt.lexicon.lexicon import Phones
from lexadapt.search.topology import UnitSequence

_RETRY_BEAM_FACTOR = 2


@dataclass(frozen=True)
class BeamOptions:
    """Pruning limits: the maximum cost above the best path, and the maximum number of active states."""

    width: float
    max_active: int

    def __post_init__(self) -> None:
        if not 0 < self.width < math.inf:
            raise LexadaptError(f"`beam` is {self.width:g}", "Pass a number above 0, such as 12.")
        if not 50 <= self.max_active <= 10**8:
            raise LexadaptError(f"`max_active` is {self.max_active}", "Pass a number from 50 to 100,000,000.")

    def narrow_for_tuning(self) -> BeamOptions:
        """Return faster limits for comparing weights. Narrower ones would favor a low acoustic scale."""
        width, max_active = 0.8 * max(self.width, defaults.BEAM), max(self.max_active, defaults.MAX_ACTIVE) // 3
        return BeamOptions(min(self.width, width), min(self.max_active, max_active))


class BeamSearchResult(NamedTuple):
    """The output labels and units of the best path, which is partial unless `reached_final` is true."""

    labels: list[int]
    units: list[int]
    cost: float
    reached_final: bool


def run_beam_search(graph_path: Path, scores: Array, marker_pdf_ids: Array, beam: BeamOptions) -> BeamSearchResult:
    """Search the graph at `graph_path`, because FSTs cannot be pickled. The file is cached and must not change."""
    extended_scores = np.concatenate([scores, scores[:, marker_pdf_ids]], 1)
    decodable = kaldi_decoder.DecodableCtc(extended_scores)
    for factor in (1, _RETRY_BEAM_FACTOR):
        options = kaldi_decoder.FasterDecoderOptions(beam.width * factor, beam.max_active * factor**2)
        decoder = kaldi_decoder.FasterDecoder(_load_graph(graph_path), options)
        decoder.decode(decodable)
        if decoder.reached_final():
            break
    has_path, path = decoder.get_best_path()
    if not has_path:
        return BeamSearchResult([], [], math.inf, False)
    _, input_labels, output_labels, weight = kaldifst.get_linear_symbol_sequence(path)
    first_marker = scores.shape[1] + 1
    units = [label - first_marker for label in input_labels if label >= first_marker]
    return BeamSearchResult(output_labels, units, weight.value1 + weight.value2, decoder.reached_final())


@lru_cache(1)
def _load_graph(path: Path) -> kaldifst.StdConstFst:
    if (graph := kaldifst.StdVectorFst.read(str(path))) is None:
        raise LexadaptError("a worker cannot read the graph", "Put `cache` on a file system that workers share.", path)
    return kaldifst.StdConstFst(graph)


def recover_pronunciations(
    units: Sequence[int], words: Sequence[Mapping[UnitSequence, Phones]], silence_unit: int | None
) -> list[Phones]:
    """Split a path's `units` into one variant per word. Return [] if no split exists, as for a partial path."""
    backpointers: list[dict[int, tuple[int, Phones]]] = [{0: (0, ())}]
    for variants in words:
        ends: dict[int, tuple[int, Phones]] = {}
        for offset in backpointers[-1]:
            for start in (offset, offset + 1) if list(units[offset : offset + 1]) == [silence_unit] else (offset,):
                for variant_units, phones in variants.items():
                    if tuple(units[start : start + len(variant_units)]) == variant_units:
                        ends.setdefault(start + len(variant_units), (offset, phones))
        backpointers.append(ends)
    position = next((end for end in backpointers[-1] if list(units[end : end + 2]) in ([], [silence_unit])), None)
    if position is None:
        return []
    pronunciations: list[Phones] = []
    for ends in reversed(backpointers[1:]):
        position, phones = ends[position]
        pronunciations.append(phones)
    return pronunciations[::-1]
