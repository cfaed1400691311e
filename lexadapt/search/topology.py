"""HMM and CTC topologies, which expand phones into states. A state's pdf ID is its column of the emission matrix."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, log
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, compute_offsets, concatenate_ranges
from lexadapt.base.text import normalize_nfc
from lexadapt.lang.lang import POSITION_SUFFIXES
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.alphabets import NON_SPEECH

type UnitSequence = tuple[int, ...]
EXIT_STATE = -1


class HmmUnit(NamedTuple):
    """A phone's states, entered at state 0. A transition is (source, target or `EXIT_STATE`, log probability)."""

    pdf_ids: tuple[int, ...]
    transitions: tuple[tuple[int, int, float], ...]


def create_hmm_unit(pdf_ids: Sequence[int], self_loop_probs: Sequence[float] | None = None) -> HmmUnit:
    """Create a left-to-right HMM. Without `self_loop_probs`, every transition has score 0."""
    transitions, probs = [], self_loop_probs
    for state in range(len(pdf_ids)):
        loop, forward = (0.0, 0.0) if probs is None else (log(probs[state]), log(1 - probs[state]))
        transitions += [(state, state, loop), (state, state + 1 if state + 1 < len(pdf_ids) else EXIT_STATE, forward)]
    return HmmUnit(tuple(pdf_ids), tuple(transitions))


def create_ctc_unit(pdf_id: int, blank: int) -> HmmUnit:
    """Create a token state that is followed by an optional blank state."""
    return HmmUnit((pdf_id, blank), ((0, 0, 0.0), (0, 1, 0.0), (1, 1, 0.0), (0, EXIT_STATE, 0.0), (1, EXIT_STATE, 0.0)))


class UnitArrays(NamedTuple):
    """The states, internal arcs and exits of all units as flat arrays. Each `*_offsets` array is indexed by unit."""

    pdf_ids: Array
    pdf_offsets: Array
    arcs: Array
    arc_scores: Array
    arc_offsets: Array
    exit_states: Array
    exit_scores: Array
    exit_offsets: Array


@dataclass(frozen=True)
class Topology:
    """The units of a model. An implicit last unit, the garbage model, has the pdf ID `pdf_count`."""

    units: Sequence[HmmUnit]
    # Each phone's index in `units`. A phone may be listed with Kaldi's position suffixes instead.
    unit_ids: Mapping[str, int]
    pdf_count: int
    blank: int | None = None  # The pdf ID of the CTC blank, or None for an HMM.
    # Returns the key to look up for a phone that is not in `unit_ids`.
    normalize_phone: Callable[[str], str] = normalize_nfc
    garbage_loop_score: float = 0.0  # The garbage model's self-loop score, which should match a typical transition's.

    @property
    def garbage_unit(self) -> int:
        return len(self.units)

    @cached_property
    def silence_unit(self) -> int | None:
        return next((unit for name, unit in self.unit_ids.items() if name.lower() == "sil"), None)

    def get_units(self, phones: Phones) -> list[int | None]:
        """Return each phone's unit, or None for a phone that the model lacks."""
        begin, end, internal, singleton = POSITION_SUFFIXES
        suffixes = [singleton] if len(phones) == 1 else [begin, *[internal] * (len(phones) - 2), end]
        return [self._get_unit(phone, suffix) for phone, suffix in zip(phones, suffixes, strict=True)]

    def _get_unit(self, phone: str, suffix: str) -> int | None:
        if phone.lower() in NON_SPEECH:
            return self.silence_unit if phone.lower() == "sil" and self.silence_unit is not None else self.garbage_unit
        names = phone + suffix, phone, self.normalize_phone(phone)
        return next((self.unit_ids[name] for name in names if name in self.unit_ids), None)

    @cached_property
    def arrays(self) -> UnitArrays:
        units = [*self.units, HmmUnit((self.pdf_count,), ((0, 0, self.garbage_loop_score), (0, EXIT_STATE, 0.0)))]
        arcs = [[arc for arc in unit.transitions if arc[1] != EXIT_STATE] for unit in units]
        exits = [[arc for arc in unit.transitions if arc[1] == EXIT_STATE] for unit in units]
        return UnitArrays(
            np.array([pdf_id for unit in units for pdf_id in unit.pdf_ids], np.int32),
            compute_offsets(np.array([len(unit.pdf_ids) for unit in units])),
            np.array([arc[:2] for row in arcs for arc in row], np.int32),
            np.array([arc[2] for row in arcs for arc in row], np.float32),
            compute_offsets(np.array(list(map(len, arcs)))),
            np.array([arc[0] for row in exits for arc in row], np.int32),
            np.array([arc[2] for row in exits for arc in row], np.float32),
            compute_offsets(np.array(list(map(len, exits)))),
        )


class StateGraph(NamedTuple):
    """A graph of emitting states. The incoming arcs of state `s` are rows `offsets[s] : offsets[s + 1]`."""

    pdf_ids: Array
    offsets: Array
    sources: Array
    scores: Array
    initial: Array
    final: Array


class ExpandedGraph(NamedTuple):
    """A state graph, with each state's phone (-1 for the initial CTC blank) and each phone's first state."""

    graph: StateGraph
    phone_of_state: Array
    first_states: Array


def expand_phones(topology: Topology, units: Array, sources: Array, targets: Array, scores: Array) -> ExpandedGraph:
    """Replace each phone of a graph with its states. A negative source is the start, and a negative target the end."""
    arrays, is_ctc = topology.arrays, topology.blank is not None

    def gather_rows(offsets: Array, selected_units: Array) -> tuple[Array, Array]:
        counts = offsets[selected_units + 1] - offsets[selected_units]
        return concatenate_ranges(offsets[selected_units], counts), np.repeat(np.arange(len(counts)), counts)

    rows, phone_of_state = gather_rows(arrays.pdf_offsets, units)
    pdf_ids = np.concatenate([np.array([topology.blank] * is_ctc, np.int32), arrays.pdf_ids[rows]])
    first_states = int(is_ctc) + np.searchsorted(phone_of_state, np.arange(len(units)))
    rows, phones = gather_rows(arrays.arc_offsets, units)
    parts = [(*(arrays.arcs[rows].T + first_states[phones]), arrays.arc_scores[rows])]

    initial, final = np.full((2, len(pdf_ids)), -inf, np.float32)
    is_initial = (sources < 0) & (targets >= 0)
    initial[first_states[targets[is_initial]]] = scores[is_initial]
    if is_ctc:
        initial[0] = 0
        entries = np.append(0, first_states[targets[is_initial]])
        parts.append((np.zeros_like(entries), entries, np.append(0, scores[is_initial])))
    sources, targets, scores = (column[sources >= 0] for column in (sources, targets, scores))
    rows, arcs = gather_rows(arrays.exit_offsets, units[sources])
    exits, scores = first_states[sources[arcs]] + arrays.exit_states[rows], scores[arcs] + arrays.exit_scores[rows]
    is_final, entries = targets[arcs] < 0, first_states[targets[arcs].clip(0)]
    final[exits[is_final]] = scores[is_final]
    # CTC needs a blank between repeated tokens.
    mask = ~is_final & ((pdf_ids[exits] != pdf_ids[entries]) | (pdf_ids[entries] == topology.pdf_count) | (not is_ctc))
    parts.append((exits[mask], entries[mask], scores[mask]))

    sources, targets, scores = map(np.concatenate, zip(*parts, strict=True))
    order, offsets = np.argsort(targets, kind="stable"), compute_offsets(np.bincount(targets, minlength=len(pdf_ids)))
    sources, scores = sources[order].astype(np.int32), scores[order].astype(np.float32)
    graph = StateGraph(pdf_ids, offsets, sources, scores, initial, final)
    return ExpandedGraph(graph, np.concatenate([np.full(int(is_ctc), -1), phone_of_state]), first_states)
