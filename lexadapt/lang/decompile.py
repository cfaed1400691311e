"""Recovery of the lexicon from L, the only file of a lang directory that always has the weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, Ragged, assign_ids, compute_offsets
from lexadapt.base.errors import LexadaptError
from lexadapt.graph.fst import Arcs, Fst, create_arcs, create_final_costs
from lexadapt.graph.lexicon_fst import OptionalSilence, remove_multiword_paths
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.graph.symbols import DISAMBIG_PATTERN, invert_symbols
from lexadapt.lang.lang import UnkModel
from lexadapt.lexicon.lexicon import MAX_PHONES_PER_WORD


class UnknownTopologyError(LexadaptError):
    """L may be valid, but it does not have one linear path per pronunciation."""


class DecompiledLexicon(NamedTuple):
    entries: LexiconTable  # The phones are L's input symbols, including position suffixes and `#k`.
    silence: OptionalSilence
    unk_model: UnkModel | None


def decompile_lexicon(fst: Fst, phones: Mapping[str, int], words: Mapping[str, int], path: Path) -> DecompiledLexicon:
    """Recover the entries and the silence model from L or L_disambig. Errors name `path`.

    With word-specific silence, L has only the products of each weight and its two factors. They are factorized so that
    each word's maximum weight is 1, which rebuilds the same L. Multiwords are omitted; multiwords.tsv lists them.
    """
    phone_names, word_names = invert_symbols(phones), invert_symbols(words)
    for column, names, table in ((fst.arcs.ilabels, phone_names, "phone"), (fst.arcs.olabels, word_names, "word")):
        used_ids = np.flatnonzero(np.bincount(column.clip(-1, len(names)) + 1)) - 1
        if unknown := [label for label in used_ids.tolist() if not (0 <= label < len(names) and names[label])]:
            raise LexadaptError(f"{table} ID {unknown[0]} is not in the table", "Rebuild L from these tables.", path)
    # Backoff symbols and nonterminals are in both tables, and pass through L unchanged.
    passthrough_ids = [words[name] for name in phones if name.startswith("#") and name in words]
    is_passthrough = np.isin(fst.arcs.olabels, passthrough_ids)
    for word_id in np.unique(fst.arcs.olabels[is_passthrough]):
        is_passthrough &= (fst.arcs.olabels != word_id) | (fst.arcs.ilabels == phones[word_names[word_id]])
    fst = remove_multiword_paths(fst.select_arcs(~is_passthrough))
    tracer = _PathTracer(fst.sort_arcs(fst.arcs.olabels), phone_names, path)
    first_arcs, silence = tracer.find_first_arcs()

    unk_model = None
    if len((unk_arcs := first_arcs.select_rows(first_arcs.ilabels == phones.get("#1", -1))).targets):
        unk_model = UnkModel(word_names[unk_arcs.olabels[0]], tracer.extract_unk_fst(unk_arcs.targets[0], phones["#3"]))
    labels, costs, last_costs = tracer.trace_paths(first_arcs)
    if tracer.after_silence is None:
        weights, silence_rows = np.exp(-costs) / (1 - silence.prob), None
    else:
        weights, maxima = np.exp(-first_arcs.costs.astype(np.float64)), np.zeros(len(word_names))
        np.maximum.at(maxima, first_arcs.olabels, weights)
        maxima = maxima[first_arcs.olabels]
        weights /= maxima
        silence_rows = np.stack([-np.expm1(-last_costs), tracer.compute_silence_ratios(first_arcs) * maxima, maxima], 1)
        labels = Ragged(np.delete(labels.values, labels.starts[1:] - 1), compute_offsets(labels.lengths - 1))
    weights[abs(weights - 1) < 1e-6] = 1  # Undo float32 rounding.
    entry_words = np.array(word_names, object)[first_arcs.olabels].tolist()
    entries = LexiconTable(entry_words, phone_names, labels, weights, silence_rows, np.zeros(len(costs), int))
    return DecompiledLexicon(entries, silence, unk_model)


class _PathTracer:
    """Follows the pronunciation paths of an L whose arcs are sorted by source state."""

    def __init__(self, fst: Fst, phone_names: list[str], path: Path) -> None:
        self._fst, self._phone_names, self._path = fst, phone_names, path
        self._arc_offsets = np.searchsorted(fst.arcs.sources, np.arange(len(fst.finals) + 1))
        self._is_phone = np.array([not DISAMBIG_PATTERN.fullmatch(name) for name in phone_names])
        self._is_phone[0] = False  # Epsilon.
        self._word_arcs, self._start_arcs = fst.arcs.select_rows(fst.arcs.olabels > 0), self._get_arcs(fst.start)
        loop_states = np.unique(self._word_arcs.sources).tolist()
        self._require_topology(len(loop_states) in (1, 2) and np.isfinite(fst.finals[loop_states]).all())
        self.loop, self.after_silence = loop_states[0], None
        if len(loop_states) == 2:
            is_silence = self._is_phone[self._start_arcs.ilabels]
            self._require_topology(sorted(self._start_arcs.targets) == loop_states and is_silence.sum() == 1)
            self.loop, self.after_silence = self._start_arcs.targets[np.argsort(is_silence)]
        # The arc that continues each state's path: its arc to the loop state if it has one, otherwise its first.
        self._next_arcs, self._out_degrees = self._arc_offsets[:-1].copy(), np.diff(self._arc_offsets)
        last_arcs = np.flatnonzero(fst.arcs.targets == self.loop)
        self._next_arcs[fst.arcs.sources[last_arcs]] = last_arcs
        self._out_degrees[fst.arcs.sources[last_arcs]] -= fst.start != self.loop

    def find_first_arcs(self) -> tuple[Arcs, OptionalSilence]:
        """Return each pronunciation's first arc, and the silence model."""
        word_arcs, start_arcs = self._word_arcs, self._start_arcs
        if self._fst.start == self.loop:
            return word_arcs, OptionalSilence("", 0.0)
        skips_silence = (start_arcs.targets == self.loop) & ~self._is_phone[start_arcs.ilabels]
        self._require_topology(skips_silence.sum() == 1 and len(skips_silence) == 2)
        prob = float(f"{-np.expm1(-float(start_arcs.costs[skips_silence][0])):.7g}")
        silence_arcs = start_arcs.select_rows(~skips_silence)
        silence_arcs = silence_arcs if silence_arcs.ilabels[0] else self._get_arcs(silence_arcs.targets[0])
        self._require_topology(len(silence_arcs.ilabels) == 1 and 0 < prob < 1)
        phone = self._phone_names[silence_arcs.ilabels[0]]
        if self.after_silence is None:
            # A one-phone word has a second arc, to the state before silence, whose in-degree is above 1.
            in_degrees = np.bincount(self._fst.arcs.targets)
            is_duplicate = (word_arcs.targets != self.loop) & (in_degrees[word_arcs.targets] > 1)
            return word_arcs.select_rows(~is_duplicate), OptionalSilence(phone, prob)
        end_factors = np.exp(-self._fst.finals[[self.after_silence, self.loop]]).tolist()
        return word_arcs.select_rows(word_arcs.sources == self.loop), OptionalSilence(phone, prob, *end_factors)

    def compute_silence_ratios(self, first_arcs: Arcs) -> Array:
        """Return each pronunciation's weight after silence divided by its weight after speech."""
        silence_arcs = self._word_arcs.select_rows(self._word_arcs.sources == self.after_silence)
        self._require_topology(np.array_equal(np.sort(silence_arcs.targets), np.sort(first_arcs.targets)))
        costs = np.zeros(len(self._fst.finals))
        costs[silence_arcs.targets] = silence_arcs.costs
        return np.asarray(np.exp(first_arcs.costs - costs[first_arcs.targets]))

    def trace_paths(self, arcs: Arcs) -> tuple[Ragged, Array, Array]:
        """Follow the paths that start with `arcs` in parallel. Return their labels, costs and last arcs' costs."""
        rows = np.arange(len(arcs.targets))
        costs, last_costs = np.zeros((2, len(rows)))
        steps: list[tuple[Array, Array]] = []
        while len(rows):
            steps.append((rows, arcs.ilabels))
            costs[rows] += arcs.costs
            last_costs[rows] = arcs.costs
            rows, states = rows[arcs.targets != self.loop], arcs.targets[arcs.targets != self.loop]
            self._require_topology(len(steps) <= 2 * MAX_PHONES_PER_WORD + 1 and (self._out_degrees[states] == 1).all())
            arcs = self._fst.arcs.select_rows(self._next_arcs[states])
            self._require_topology(not arcs.olabels.any())
        rows, labels = map(np.concatenate, zip(*steps, strict=True))
        return Ragged(labels[np.argsort(rows, kind="stable")], compute_offsets(np.bincount(rows))), costs, last_costs

    def extract_unk_fst(self, state: int, exit_label: int) -> Fst:
        """Return the FST that was spliced in between `state` and `exit_label`, and make `trace_paths` skip it."""
        arcs, states = self._fst.arcs, self._get_arcs(state).targets.tolist()
        exit_states = arcs.sources[arcs.ilabels == exit_label]
        self._require_topology(len(states) == 1 and len(exit_states))
        visited = {exit_state := exit_states[0], *states}
        for inner_state in states:
            states += sorted(unvisited := set(self._get_arcs(inner_state).targets.tolist()) - visited)
            visited |= unvisited
        self._require_topology(self.loop not in visited)
        self._next_arcs[state], self._out_degrees[state] = self._next_arcs[exit_state], self._out_degrees[exit_state]
        ids, arcs = assign_ids([*states, exit_state]), arcs.select_rows(np.isin(arcs.sources, states))
        sources, targets = (np.array([ids[old_id] for old_id in column.tolist()]) for column in arcs[:2])
        is_exit = arcs.targets == exit_state
        finals = create_final_costs(len(states), dict(zip(sources[is_exit], arcs.costs[is_exit], strict=True)))
        return Fst(create_arcs(sources, targets, arcs.ilabels, 0, arcs.costs).select_rows(~is_exit), finals)

    def _get_arcs(self, state: int) -> Arcs:
        return self._fst.arcs.select_rows(np.arange(self._arc_offsets[state], self._arc_offsets[state + 1]))

    def _require_topology(self, condition: object) -> None:
        if not condition:
            message = "L does not have the topology that prepare_lang.sh and icefall build"
            raise UnknownTopologyError(message, "Rebuild the directory from its lexicon.", self._path)
