"""The phone set of the built-in model, its HMMs, and their context-dependent states.

A phone's first state depends on the previous phone, and its last on the next one.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from lexadapt.acoustic.network import NetworkWeights
from lexadapt.base.arrays import Array
from lexadapt.base.text import normalize_nfc
from lexadapt.lexicon.phones.alphabets import NON_SPEECH, detect_alphabet, split_stress
from lexadapt.lexicon.phones.features import compute_phone_features, find_nearest_phone
from lexadapt.search.topology import Topology, create_hmm_unit

STATES_PER_PHONE, _MIN_PHONE_COUNT = 3, 5
_MIN_OCCURRENCES, _MAX_CONTEXT_PDFS = 10, 2000


@dataclass(frozen=True)
class PhoneSet:
    """`phones` have HMMs, silence first, and no stress. `fallback_phones` maps rare phones to the nearest of them."""

    phones: list[str]
    fallback_phones: dict[str, str]
    alphabet: str

    @classmethod
    def from_inventory(cls, inventory: Collection[str], counts: Mapping[str, float]) -> Self:
        """Select phones from a lexicon's `inventory`, given their `counts` in the training transcripts."""
        alphabet, totals = detect_alphabet(inventory), dict[str, float]()
        for phone in sorted(inventory):  # The order breaks ties between fallbacks, and set order varies by process.
            if phone.lower() not in NON_SPEECH:
                base_phone = _strip_stress(phone, alphabet)
                totals[base_phone] = totals.get(base_phone, 0) + counts.get(phone, 0)
        features, ranked = compute_phone_features(totals, alphabet), sorted(totals, key=lambda phone: -totals[phone])
        common = {phone: features[phone] for phone in ranked if totals[phone] >= _MIN_PHONE_COUNT}
        nearest = {phone: find_nearest_phone(features[phone], common) for phone in sorted(totals.keys() - common)}
        fallbacks = {phone: fallback for phone, fallback in nearest.items() if fallback}
        return cls(["sil", *sorted(p for p in totals if totals[p] and p not in fallbacks)], fallbacks, alphabet)

    @property
    def pdf_count(self) -> int:
        return STATES_PER_PHONE * len(self.phones)

    def build_initial_topology(self) -> Topology:
        return self.build_topology(np.full(self.pdf_count, 0.7))

    def build_topology(self, self_loop_probs: Array) -> Topology:
        unit_ids = {phone: unit for unit, phone in enumerate(self.phones)}
        unit_ids |= {phone: unit_ids[fallback] for phone, fallback in self.fallback_phones.items()}
        pdf_ids = np.arange(self.pdf_count).reshape(-1, STATES_PER_PHONE)
        units = [create_hmm_unit(row.tolist(), self_loop_probs[row].tolist()) for row in pdf_ids]
        normalize_phone = partial(_strip_stress, alphabet=self.alphabet)
        return Topology(units, unit_ids, self.pdf_count, normalize_phone=normalize_phone, garbage_loop_score=-0.6)


def _strip_stress(phone: str, alphabet: str) -> str:
    return normalize_nfc(split_stress(phone, alphabet)[0] or phone)


def estimate_self_loop_probs(labels: Collection[Array], state_count: int) -> Array:
    """Estimate smoothed self-loop probabilities from frame labels. The label `state_count` is ignored."""
    frame_counts, entry_counts = np.full(state_count + 1, 4.0), np.full(state_count + 1, 2.0)
    for states in labels:
        frame_counts += np.bincount(states, minlength=state_count + 1)
        entry_counts += np.bincount(states[np.diff(states, prepend=-1) != 0], minlength=state_count + 1)
    return np.asarray(1 - entry_counts / frame_counts)[:state_count].clip(0.05, 0.98)


@dataclass(frozen=True)
class ContextNetwork:
    """The decoding network. Unlike the alignment network, it is allowed to memorize the training words.

    `state_tying[state, neighboring_phone]` is a pdf ID. Rare pairs share the context-independent pdf of the state.
    """

    weights: NetworkWeights = field(repr=False)
    priors: Array = field(repr=False)
    state_tying: Array = field(repr=False)


def build_monophone_tying(state_count: int) -> Array:
    return np.repeat(np.arange(state_count), state_count // STATES_PER_PHONE).reshape(state_count, -1)


def build_state_tying(labels: Iterable[Array], state_count: int) -> Array:
    """Assign a pdf to each frequent (state, neighbor) pair. Silence and middle states are context-independent."""
    tying = build_monophone_tying(state_count)
    counts = np.zeros((state_count + 1, tying.shape[1]))
    for states in labels:
        is_entry = np.diff(states, prepend=-1) != 0
        np.add.at(counts, (states[is_entry], _find_neighbors(states, state_count)[is_entry]), 1)
    counts[:STATES_PER_PHONE] = counts[1::STATES_PER_PHONE] = 0
    ranked = np.argsort(-counts[:state_count].ravel(), kind="stable")[:_MAX_CONTEXT_PDFS]
    selected = np.sort(ranked[counts.ravel()[ranked] >= _MIN_OCCURRENCES])
    tying.flat[selected] = state_count + np.arange(len(selected))
    return tying


def apply_state_tying(states: Array, tying: Array) -> Array:
    """Map monophone states to pdf IDs. An ignored state, beyond the last one, maps to an ID beyond the last pdf."""
    padded = np.pad(tying, ((0, 1), (0, 0)), constant_values=tying.max() + 1)
    return np.asarray(padded[states, _find_neighbors(states, len(tying))], np.int16)


def expand_output_layer(weights: NetworkWeights, tying: Array, priors: Array, state_priors: Array) -> NetworkWeights:
    """Initialize each context-dependent output to the log likelihood of its monophone state."""
    states = np.arange(tying.max() + 1)
    states[tying] = build_monophone_tying(len(tying))
    bias = weights["output_bias"][states] + np.log(priors / state_priors[states], dtype=np.float32)
    return {**weights, "output": weights["output"].take(states, 1), "output_bias": bias}


def _find_neighbors(states: Array, state_count: int) -> Array:
    """Return the previous phone for frames in a first state, and otherwise the next. Garbage counts as silence."""
    phones = states // STATES_PER_PHONE
    is_start = (np.diff(phones, prepend=-1) != 0) | (np.diff(states, prepend=0) < 0)
    sequence = np.pad(np.where(states < state_count, phones, 0)[is_start], 1)
    return np.asarray(sequence[np.cumsum(is_start) + np.where(states % STATES_PER_PHONE == 0, -1, 1)])
