"""The decoding graph: the composition of H (pdf IDs to units), the lexicon L and the language model G.

H's input label is a pdf ID plus 1, and its output label a unit plus 1. Once per unit, a path reads that unit's marker
column, a copy of one of its pdf columns that follows the model's own. The input labels thus identify the units.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.base.defaults import SIL_PROB
from lexadapt.graph.fst import Fst, concatenate_arcs, create_arcs
from lexadapt.graph.language_model import LanguageModel
from lexadapt.graph.lexicon_fst import OptionalSilence
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.graph.openfst import compose_decoding_graph
from lexadapt.lang.lang import Lang
from lexadapt.lexicon.lexicon import Lexicon, Phones, Pronunciation, SilenceProbs, merge_variants
from lexadapt.lexicon.multiwords import Multiword
from lexadapt.search.topology import Topology, UnitSequence

# Durations hardly discriminate between words, so transitions get about the same scale as a frame's score.
_TRANSITION_SCALE, _SKIP_COST = 0.15, 0.5
_GARBAGE_FRAME_COST = 0.8  # Without it, the unknown word would replace any word that is spoken with an accent.


class DecodingWeights(NamedTuple):
    """The weight of the emissions relative to the language model and the lexicon, and the word insertion penalty."""

    acoustic_scale: float
    word_penalty: float


class HmmFst(NamedTuple):
    """`marker_pdf_ids` has, for each unit, the pdf ID that its marker column copies."""

    topology: Topology
    fst: Fst
    marker_pdf_ids: Array


def build_monophone_hmm_fst(topology: Topology) -> HmmFst:
    """State 0 is the start state, and each other state is the HMM state that emitted the previous frame."""
    arrays, units = topology.arrays, np.arange(topology.garbage_unit + 1)
    first_states, pdf_ids = arrays.pdf_offsets[:-1] + 1, np.append(-1, arrays.pdf_ids)
    arc_units = np.repeat(units, np.diff(arrays.arc_offsets))
    sources, targets = arrays.arcs.T + first_states[arc_units]
    costs = -_TRANSITION_SCALE * arrays.arc_scores + _GARBAGE_FRAME_COST * (arc_units == topology.garbage_unit)
    parts = [create_arcs(sources, targets, pdf_ids[targets] + 1, 0, costs)]

    exits = np.append(0, arrays.exit_states + np.repeat(first_states, np.diff(arrays.exit_offsets)))
    final_costs = np.full(len(pdf_ids), np.inf, np.float32)
    final_costs[exits] = np.append(0, -_TRANSITION_SCALE * arrays.exit_scores)
    sources, next_units = np.repeat(exits, len(units)), np.tile(units, len(exits))
    if topology.blank is not None:
        parts.append(create_arcs(0, 0, topology.blank + 1))
        is_distinct = pdf_ids[sources] != pdf_ids[first_states[next_units]]  # CTC needs a blank between repeats.
        sources, next_units = sources[is_distinct], next_units[is_distinct]
    costs = final_costs[sources] + _GARBAGE_FRAME_COST * (next_units == topology.garbage_unit)
    markers = topology.pdf_count + 2 + next_units
    parts.append(create_arcs(sources, first_states[next_units], markers, next_units + 1, costs))
    return HmmFst(topology, Fst(concatenate_arcs(parts), final_costs), pdf_ids[first_states])


def build_context_hmm_fst(topology: Topology, tying: Array, self_loop_probs: Array) -> HmmFst:
    """Build H for three-state units whose outer states take their pdf from `tying[state, neighboring_unit]`.

    The last state can be skipped, because frames are subsampled. A unit is output on leaving the middle state of the
    previous unit, which keeps H deterministic. As contexts, utterance boundaries and garbage count as silence.
    """
    garbage_pdf_id, unit_count = int(tying.max()) + 1, topology.garbage_unit + 1
    pdf_ids = np.pad(np.pad(tying, ((0, 0), (0, 1)), "wrap"), ((0, 3), (0, 0)), constant_values=garbage_pdf_id)
    probs, units = np.append(self_loop_probs, [0.5] * 3), np.arange(unit_count)
    garbage_costs = _GARBAGE_FRAME_COST * (np.arange(len(probs)) >= len(tying))
    loop_costs, forward_costs = (-_TRANSITION_SCALE * np.log(prob) + garbage_costs for prob in (probs, 1 - probs))
    left, right = np.repeat(units, unit_count), np.tile(units, unit_count)
    # State 0 is the start state. A unit's first states that share a pdf are equivalent, so they are merged.
    keys, merged = np.unique(right * (garbage_pdf_id + 1) + pdf_ids[3 * right, left], return_inverse=True)
    first_units, first_pdf_ids = np.divmod(keys, garbage_pdf_id + 1)
    middle, final, last = 1 + units, 1 + unit_count + units, 1 + 2 * unit_count + np.arange(unit_count**2)
    first = last[-1] + 1 + np.arange(len(keys))
    last_labels, first_labels = pdf_ids[3 * left + 2, right] + 1, first_pdf_ids[merged] + 1
    parts = [
        create_arcs(0, first[merged[:unit_count]], first_labels[:unit_count], units + 1),
        create_arcs(first, first, first_pdf_ids + 1, 0, loop_costs[3 * first_units]),
        create_arcs(first, middle[first_units], garbage_pdf_id + 2 + first_units, 0, forward_costs[3 * first_units]),
        create_arcs(middle, middle, pdf_ids[1::3, 0] + 1, 0, loop_costs[1::3]),
        create_arcs(middle[left], last, last_labels, right + 1, forward_costs[3 * left + 1]),
        create_arcs(last, last, last_labels, 0, loop_costs[3 * left + 2]),
        create_arcs(last, first[merged], first_labels, 0, forward_costs[3 * left + 2]),
        create_arcs(middle[left], first[merged], first_labels, right + 1, forward_costs[3 * left + 1] + _SKIP_COST),
        create_arcs(middle, final, pdf_ids[2::3, 0] + 1, 0, forward_costs[1::3]),
        create_arcs(final, final, pdf_ids[2::3, 0] + 1, 0, loop_costs[2::3]),
    ]
    final_costs = np.full(first[-1] + 1, np.inf, np.float32)
    final_costs[middle], final_costs[final] = _SKIP_COST, 0
    return HmmFst(topology, Fst(concatenate_arcs(parts), final_costs), pdf_ids[1::3, 0])


@dataclass(frozen=True)
class DecodingGraph:
    """`words` is indexed by output label, and `pronunciations` maps each word's unit sequences to its variants."""

    fst: Fst = field(repr=False)
    words: list[str] = field(repr=False)
    pronunciations: Mapping[str, Mapping[UnitSequence, Phones]] = field(repr=False)

    def apply_word_penalty(self, penalty: float) -> Fst:
        costs = self.fst.arcs.costs + np.float32(penalty) * (self.fst.arcs.olabels > 0)
        return self.fst._replace(arcs=self.fst.arcs._replace(costs=costs))


def build_decoding_graph(
    lexicon: Lexicon,
    multiwords: Sequence[Multiword],
    boundary_silence: SilenceProbs | None,
    lm: LanguageModel,
    hmm: HmmFst,
    work_directory: Path,
) -> DecodingGraph:
    """`lexicon` must have only words of `lm` and phones of `hmm`.

    `boundary_silence` applies to the start and end of an utterance if `lexicon` has word-dependent silence.
    """
    topology, pronunciations = hmm.topology, dict[str, dict[UnitSequence, Phones]]()
    has_silence = topology.silence_unit is not None

    def encode_phones(word: str, phones: Phones) -> Phones:
        units = tuple([unit for unit in topology.get_units(phones) if unit is not None])
        pronunciations.setdefault(word, {}).setdefault(units, phones)
        return tuple(map(str, units))

    def encode_variant(word: str, variant: Pronunciation) -> Pronunciation:
        silence = variant.silence if has_silence else None
        return variant._replace(phones=encode_phones(word, variant.phones), silence=silence)

    encoded = {
        word: merge_variants([encode_variant(word, variant) for variant in sorted(variants, key=lambda v: -v.prob)])
        for word, variants in lexicon.variants.items()
    }
    multiwords = [m._replace(parts=tuple(map(encode_phones, m.words, m.parts, strict=True))) for m in multiwords]
    table = LexiconTable.from_lexicon(Lexicon(encoded, lexicon.scale))
    probs = boundary_silence if boundary_silence and table.silence is not None else SilenceProbs(SIL_PROB)
    silence = OptionalSilence(str(topology.silence_unit), *probs) if has_silence else OptionalSilence("", 0.0)
    phone_ids = {str(unit): unit + 1 for unit in range(topology.garbage_unit + 1)}
    lang = Lang(table, phone_ids, lm.ids, silence, len(phone_ids) + 1, extra_disambig_count=1, multiwords=multiwords)
    lexicon_fst = lang.build_fst(disambiguate=True)
    fst = compose_decoding_graph(hmm.fst, lexicon_fst, lm.fst, lang.first_disambig, work_directory)
    return DecodingGraph(fst, list(lm.ids), pronunciations)
