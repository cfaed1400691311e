"""Learning a rule file from examples: an initial-state rule for each source phone, followed by corrections."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, encode_sequences
from lexadapt.base.errors import LexadaptError
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.converters import rule_files
from lexadapt.converters.examples import Example
from lexadapt.converters.features import TierClasses, classify_phones, classify_source_symbols
from lexadapt.converters.tbl import contexts
from lexadapt.converters.tbl.contexts import PHONE_BITS, PHONE_MASK, PHONE_SHIFT, ContextEncoder, Template
from lexadapt.converters.tbl.tokens import NO_CHUNK
from lexadapt.converters.tbl.trainer import RuleApplication, TransformationTrainer
from lexadapt.edit.chunk_aligner import ChunkAligner
from lexadapt.rules.forms import encode_forms
from lexadapt.rules.ruleset import WORD_BOUNDARY, RuleStatistics
from lexadapt.rules.tokens import format_sequence
from lexadapt.text.words import normalize_spelling

_MAX_RULES = 20_000
# Weights are scaled to integers, so that sums are exact. This scale divides evenly among up to six variants.
_WEIGHT_SCALE = 60


def learn_transformation_rules(
    examples: Sequence[Example],
    phone_aligner: ChunkAligner,
    spelling_aligner: ChunkAligner | None,
    templates: list[Template],
    threshold: float,
    identity_phones: Sequence[str] = (),
    progress: ProgressCallback = ignore_progress,
) -> str:
    """Learn rules until none reduces the phone errors by `threshold`, and return the text of the rule file.

    `identity_phones` are source phones that occur in no example and map to themselves.
    """
    sources, targets = [e.source for e in examples], [e.target for e in examples]
    phones = [WORD_BOUNDARY, *sorted(set().union(*targets))]
    if len(phones) > PHONE_MASK:
        message = f"the target has {len(phones) - 1:,} distinct phones; the limit is {PHONE_MASK - 1:,}"
        raise LexadaptError(message, "Separate the phones with spaces, or write tones as separate phones.")
    forms = encode_forms(sources, [normalize_spelling(e.word) for e in examples], spelling_aligner)
    classes: TierClasses = {"phones": classify_phones(targets), **classify_source_symbols(forms, sources)}
    encoder = ContextEncoder(templates, forms, phones, classes)
    weights = np.array([e.primary_weight for e in examples])
    scale = min(_WEIGHT_SCALE, 2**30 / float(weights @ np.diff(forms.phones.boundaries)))
    trainer = TransformationTrainer(
        forms.phones,
        encode_sequences(targets, assign_ids(phones)),
        phone_aligner.compute_chunk_lengths(sources, targets)[0].values,
        encoder.tables,
        np.ceil(weights * scale - 1e-6).astype(np.int64),
        np.array([contexts.get_template_weight(template) for template in templates]),
    )
    tokens = np.flatnonzero(forms.phones.ids)
    source_ids, token_weights = forms.phones.ids[tokens], np.repeat(weights, [len(source) for source in sources])
    initial_chunks = _select_initial_chunks(source_ids, trainer.get_target_chunks(tokens), token_weights)
    applications = [trainer.apply_initial_state(initial_chunks)]
    for application in islice(trainer.apply_best_rules(max(1, round(threshold * scale))), _MAX_RULES):
        progress("Learning rules", len(applications), 0)
        applications.append(application)

    formatter = _RuleFormatter(examples, phones, applications)
    body = [
        "# Each source phone first becomes what it most often is in the target.",
        "first match:",
        *(
            formatter.format_initial_rule(phone, int(initial_chunks[phone_id]), source_ids == phone_id)
            for phone_id, phone in enumerate(forms.phones.symbols[1:], 1)
        ),
        *rule_files.format_identity_rules(identity_phones),
        "",
        "# Then each rule corrects what the rules above it have left.",
        "ordered:",
        *(formatter.format_correction(i, encoder.format_context(a.key)) for i, a in enumerate(applications[1:], 1)),
    ]
    return rule_files.format_rule_file(examples, encoder.used_classes, body, spelling_aligner)


def _select_initial_chunks(phones: Array, targets: Array, weights: Array) -> Array:
    """Select each phone's most frequent chunk. Deletion needs 4 times its weight, as it leaves no token to correct."""
    chunks = np.zeros(phones.max() + 1, np.int64)
    for phone in range(1, len(chunks)):
        rows = (phones == phone) & (targets != NO_CHUNK)
        totals = _sum_chunk_weights(targets[rows], weights[rows])
        deletion_weight = totals.pop(0, 0.0)
        chunks[phone] = next((chunk for chunk, weight in totals.items() if 4 * weight >= deletion_weight), 0)
    return chunks


def _sum_chunk_weights(chunks: Array, weights: Array) -> dict[int, float]:
    """Return the total weight of each chunk, in descending order."""
    unique_chunks, inverse = np.unique(chunks, return_inverse=True)
    totals = zip(unique_chunks.tolist(), np.bincount(inverse, weights).tolist(), strict=True)
    return dict(sorted(totals, key=lambda item: -item[1]))


class _RuleFormatter:
    """Formats rules with their statistics and outcome probabilities.

    The probabilities are estimated from the tokens that no later rule rewrites. Later rules correct the other
    errors, so including those would count them twice.
    """

    def __init__(self, examples: Sequence[Example], phones: list[str], applications: list[RuleApplication]) -> None:
        self._examples, self._phones, self._applications = examples, phones, applications
        self._primary_weights = np.array([e.primary_weight for e in examples])
        self._weights = np.array([e.weight for e in examples])
        self._last_rule = np.zeros(1 + max(max(a.tokens.max(), a.result_tokens.max()) for a in applications), np.int32)
        for rule_index, application in enumerate(applications):
            self._last_rule[application.tokens] = rule_index

    def format_initial_rule(self, phone: str, chunk: int, token_mask: Array) -> str:
        application = RuleApplication(0, chunk, *(array[token_mask] for array in self._applications[0][2:]))
        statistics = self._compute_statistics(application, application.targets != chunk)
        return rule_files.format_rule(phone, self._format_outcomes(0, application, None), "", statistics)

    def format_correction(self, rule_index: int, context: str) -> str:
        application = self._applications[rule_index]
        phone_id = application.key >> PHONE_SHIFT & PHONE_MASK
        outcomes = self._format_outcomes(rule_index, application, self._format_chunk(phone_id))
        statistics = self._compute_statistics(application, application.targets == phone_id)
        return rule_files.format_rule(self._phones[phone_id], outcomes, context, statistics)

    def _format_outcomes(self, rule_index: int, application: RuleApplication, identity: str | None) -> str:
        is_final = (self._last_rule[application.result_tokens] <= rule_index) & (application.targets != NO_CHUNK)
        totals = _sum_chunk_weights(application.targets[is_final], self._weights[application.words[is_final]])
        counts = {self._format_chunk(chunk): weight for chunk, weight in totals.items()}
        return rule_files.format_outcomes(self._format_chunk(application.chunk), counts, identity)

    def _compute_statistics(self, application: RuleApplication, is_incorrect: Array) -> RuleStatistics:
        correct, weights = application.words[application.targets == application.chunk], self._primary_weights
        words = rule_files.sample_words(self._examples, correct[weights[correct] > 0])
        return RuleStatistics(weights[correct].sum(), weights[application.words[is_incorrect]].sum(), words)

    def _format_chunk(self, chunk: int) -> str:
        shifts = range(0, chunk.bit_length(), PHONE_BITS)
        return format_sequence(self._phones[chunk >> shift & PHONE_MASK] for shift in shifts)
