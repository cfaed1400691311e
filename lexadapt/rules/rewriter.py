"""Rule application: the most probable variants of each word, and their derivations."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import compute_offsets
from lexadapt.base.errors import LexadaptError, format_location
from lexadapt.base.jit import map_index_ranges
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.edit.chunk_aligner import ChunkAligner
from lexadapt.lexicon.lexicon import Phones
from lexadapt.rules import search
from lexadapt.rules.beam import Derivation, FormBeam, create_beam, trace_derivations
from lexadapt.rules.forms import encode_forms
from lexadapt.rules.match import PHONE_MASK, TierArrays
from lexadapt.rules.program import END_OUTCOME, FIRST_OUTCOME, CompiledRules
from lexadapt.rules.ruleset import WORD_BOUNDARY, RuleSet
from lexadapt.rules.search import MAX_GROWTH, SLACK, TOO_LONG, BaseForms, BeamLimits, FormBuffers, SearchState
from lexadapt.text.words import normalize_spelling

type WeightedPhones = tuple[Phones, float]
type WordForms = tuple[str, Sequence[WeightedPhones]]
"""A word and its base forms. In a phrase, `WORD_BOUNDARY` separates the words' phones and a space their letters."""
_MAX_BEAM_CELLS = 2**27


class VariantSearchOptions(NamedTuple):
    """Limits of the search for one word's variants. `min_relative_prob` is relative to the best hypothesis."""

    max_variants: int
    beam_width: int
    min_relative_prob: float = 0.0


class Rewriter:
    """A rule set compiled for a list of words."""

    def __init__(self, rules: RuleSet, words: Sequence[WordForms], spelling_aligner: ChunkAligner | None) -> None:
        self._rules, self._words = rules, words
        pronunciations: list[Phones] = []
        spellings: list[str] = []
        first_indices = []
        for word, bases in words:
            spelling = normalize_spelling(word)
            for phones, _ in bases:
                first_indices.append(len(pronunciations))
                if WORD_BOUNDARY in phones:
                    pronunciations += _split_phrase(phones)
                    spellings += map(normalize_spelling, word.split(" "))
                else:
                    pronunciations.append(phones)
                    spellings.append(spelling)
        forms = encode_forms(pronunciations, spellings, spelling_aligner)
        self._tiers = TierArrays.from_forms(forms)
        self._compiled = CompiledRules(rules, forms)
        if len(self._compiled.phones) > PHONE_MASK:
            raise LexadaptError(f"there are over {PHONE_MASK:,} distinct phones", "Put spaces between phones.")
        boundaries = forms.phones.boundaries[[*first_indices, len(pronunciations)]]
        probs = np.array([prob for _, bases in words for _, prob in bases], np.float64)
        offsets = compute_offsets(np.array([len(bases) for _, bases in words]))
        self._bases = BaseForms(offsets, boundaries[:-1], boundaries[1:], probs)
        self._is_matched = np.zeros(len(self._compiled.program.cases), np.bool_)
        self._hash_mask = -1 if rules.has_context_tier("from") or rules.has_context_tier("spelled") else PHONE_MASK

    def generate_variants(
        self, options: VariantSearchOptions, progress: ProgressCallback = ignore_progress
    ) -> list[list[WeightedPhones]]:
        """Return each word's variants by descending probability. After pruning they sum to less than 1."""

        def search_batch(start: int, end: int) -> list[FormBuffers]:
            outputs = []
            while start < end:
                outputs.append(self._search_words(start, end, options, 0)[0])
                start += len(outputs[-1].form_counts)
            return outputs

        variants: list[list[WeightedPhones]] = []
        for outputs in map_index_ranges(search_batch, len(self._words), 2000):
            for output in outputs:
                variants += self._decode_forms(output)
            progress("Applying rules", len(variants), len(self._words))
        return variants

    def trace_derivations(
        self, word_index: int, options: VariantSearchOptions, max_derivations: int
    ) -> list[tuple[WeightedPhones, list[Derivation]]]:
        """Return the variants of one word, each with its most probable derivations."""
        history_size = int(self._search_words(word_index, word_index + 1, options, 0)[1].history_size[0])
        output, beam = self._search_words(word_index, word_index + 1, options, history_size)
        bases = dict(enumerate(self._words[word_index][1], self._bases.offsets[word_index]))
        traces = trace_derivations(beam.history, output.nodes.tolist(), bases, self._compiled.choices, max_derivations)
        return list(zip(self._decode_forms(output)[0], traces, strict=True))

    def get_warnings(self) -> list[str]:
        """List the cross-word rules, and the written rules that have matched no word so far."""
        matched_lines = {self._compiled.case_rules[case].line for case in np.flatnonzero(self._is_matched)}
        warnings = []
        for rule in self._rules.rules:
            if rule.crosses_words:
                message = f"a lexicon cannot represent this cross-word rule: {rule.text}"
            elif rule.line not in matched_lines and rule.statistics is None:
                message = f"this rule matched no word: {rule.text}"
            else:
                continue
            warnings.append(format_location(message, self._rules.path, rule.line))
        return warnings

    def _search_words(
        self, start: int, end: int, options: VariantSearchOptions, history_capacity: int
    ) -> tuple[FormBuffers, FormBeam]:
        """Search the words from index `start` up to `end`, or as many of them as the output buffers hold."""
        program, bases, path = self._compiled.program, self._bases, self._rules.path
        max_length = int((bases.ends - bases.starts)[bases.offsets[start] : bases.offsets[end]].max())
        capacity = MAX_GROWTH * max_length + SLACK
        max_outcomes = int((program.cases[:, END_OUTCOME] - program.cases[:, FIRST_OUTCOME]).max(initial=1))
        row_count = options.beam_width * (max_outcomes + 4)
        if row_count * capacity > _MAX_BEAM_CELLS:
            message = f"a beam of {options.beam_width:,} for a word of {max_length - 1:,} phones needs too much memory"
            raise LexadaptError(message, "Lower `max_variants` or `beam`.", path)
        beam = create_beam(row_count, capacity, history_capacity)
        lengths, nodes = np.empty((2, (end - start) * options.max_variants), np.int64)
        phones = np.empty(max(options.max_variants * capacity, 200_000), np.int32)
        output = FormBuffers(np.empty(end - start, np.int64), lengths, np.empty(len(lengths)), nodes, phones)
        limits = BeamLimits(options.max_variants, options.beam_width, float(options.min_relative_prob), self._hash_mask)
        active_cases, matches = np.empty(len(program.cases), np.int64), np.empty(2 * capacity, np.int64)
        state = SearchState(program, self._tiers, bases, limits, beam, active_cases, matches, self._is_matched)
        next_word, count, size = search.search_words(state, start, end, output)
        if count == TOO_LONG:
            message = f"the rules make {self._words[next_word][0]!r} over {MAX_GROWTH} times as long as its base form"
            hint = "Narrow the contexts of the rules that insert phones."
            raise LexadaptError(message, hint, path, self._compiled.case_rules[size].line)
        form_counts = output.form_counts[: next_word - start]
        return FormBuffers(form_counts, lengths[:count], output.probs[:count], nodes[:count], phones[:size]), beam

    def _decode_forms(self, output: FormBuffers) -> list[list[WeightedPhones]]:
        phones = tuple(np.array(self._compiled.phones, object)[output.phones].tolist())
        spans = pairwise(compute_offsets(output.lengths).tolist())
        forms = list(zip([phones[start:end] for start, end in spans], output.probs.tolist(), strict=True))
        return [forms[start:end] for start, end in pairwise(compute_offsets(output.form_counts).tolist())]


def _split_phrase(phones: Phones) -> list[Phones]:
    boundaries = [-1, *(index for index, phone in enumerate(phones) if phone == WORD_BOUNDARY), len(phones)]
    return [phones[left + 1 : right] for left, right in pairwise(boundaries)]
