"""Word or phone error rates of transcripts, by speaker and region, with confidence intervals and a paired test."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import mul
from typing import NamedTuple, Protocol

import numpy as np

from lexadapt.base.arrays import Array, compute_offsets
from lexadapt.base.errors import format_count, format_list
from lexadapt.base.text import escape_whitespace
from lexadapt.edit.levenshtein import PairAlignments, PhoneCosts, align_pairs, validate_table_size
from lexadapt.lexicon.phones.alphabets import detect_alphabet, normalize_ipa, split_stress
from lexadapt.metrics import error_rate
from lexadapt.metrics.statistics import compute_bootstrap_interval, run_permutation_test

type Transcripts = Mapping[str, Sequence[str]]
type SymbolConfusion = tuple[str, str, int]
"""The reference symbol, the hypothesis symbol and the count. The empty symbol denotes an insertion or deletion."""
_MIN_BOOTSTRAP_SPEAKERS = 5


@dataclass(frozen=True)
class EditCounts:
    """Edit operations of an alignment. `length` is the number of reference symbols."""

    length: int = 0
    insertions: int = 0
    deletions: int = 0
    substitutions: int = 0

    @property
    def errors(self) -> int:
        return self.insertions + self.deletions + self.substitutions

    @property
    def rate(self) -> float:
        """The error rate. An empty reference counts as length 1."""
        return self.errors / max(1, self.length)


def normalize_phones(
    tables: Sequence[Transcripts], phone_map: Mapping[str, Sequence[str]], drop_stress: bool, notes: list[str]
) -> list[Transcripts]:
    """Apply `phone_map`, which has every symbol, unify spelling, and remove stress that only some tables mark."""
    if detect_alphabet({phone.upper() for phone in chain(*phone_map.values())}) == "arpabet":
        phone_map = {symbol: [phone.upper() for phone in phones] for symbol, phones in phone_map.items()}
    if (alphabet := detect_alphabet(set(chain(*phone_map.values())))) == "ipa":
        phone_map = {symbol: [normalize_ipa(p) or p for p in phones] for symbol, phones in phone_map.items()}
    stressed = {symbol for symbol, phones in phone_map.items() if any(split_stress(p, alphabet)[1] for p in phones)}
    if drop_stress or len({stressed.isdisjoint(chain.from_iterable(table.values())) for table in tables}) > 1:
        notes += [] if drop_stress else ["compared without stress, which only one side marks"]
        unstressed = {phone: split_stress(phone, alphabet)[0] for phone in chain(*phone_map.values())}
        phone_map = {symbol: [unstressed[p] for p in phones if unstressed[p]] for symbol, phones in phone_map.items()}
    return [{key: [p for symbol in row for p in phone_map[symbol]] for key, row in table.items()} for table in tables]


def align_hypotheses(
    references: Transcripts, hypotheses: Transcripts, costs: PhoneCosts | None = None
) -> PairAlignments:
    """Align each reference with its hypothesis. A missing hypothesis is empty."""
    sources, targets = list(references.values()), [hypotheses.get(key, ()) for key in references]
    table_sizes = map(mul, map(len, sources), map(len, targets), strict=True)
    size, key = max(zip(table_sizes, references, strict=True), default=(0, ""))
    validate_table_size(size, f"the utterance {key!r}")
    return align_pairs(sources, targets, costs)


def count_utterance_edits(
    references: Transcripts, hypotheses: Transcripts, costs: PhoneCosts | None = None
) -> dict[str, EditCounts]:
    return count_alignment_edits(align_hypotheses(references, hypotheses, costs), references)


def count_alignment_edits(alignments: PairAlignments, utterance_ids: Iterable[str]) -> dict[str, EditCounts]:
    gap_id = len(alignments.symbols) - 1
    inserted, deleted = alignments.reference_ids == gap_id, alignments.hypothesis_ids == gap_id
    masks = ~inserted, inserted, deleted, (alignments.reference_ids != alignments.hypothesis_ids) & ~inserted & ~deleted
    counts = (np.diff(compute_offsets(mask)[alignments.starts]).tolist() for mask in masks)
    return dict(zip(utterance_ids, map(EditCounts, *counts, strict=True), strict=True))


def count_confusions(alignments: PairAlignments) -> list[SymbolConfusion]:
    """Return the confusions by descending count, and then in alphabetical order."""
    symbols, is_error = np.array(alignments.symbols, object), alignments.reference_ids != alignments.hypothesis_ids
    sorted_ids = np.array(sorted(range(len(symbols)), key=alignments.symbols.__getitem__))
    ranks = np.argsort(sorted_ids)
    pair_keys = ranks[alignments.reference_ids[is_error]] * len(ranks) + ranks[alignments.hypothesis_ids[is_error]]
    keys, counts = np.unique(pair_keys, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    references, hypotheses = symbols[sorted_ids[np.stack(np.divmod(keys[order], len(ranks)))]]
    return list(zip(references, hypotheses, counts[order].tolist(), strict=True))


def sum_edits(edits: Iterable[EditCounts]) -> EditCounts:
    return EditCounts(*map(sum, zip(*(vars(counts).values() for counts in edits), strict=True)))


def group_edits(edits: Mapping[str, EditCounts], groups: Mapping[str, str]) -> dict[str, EditCounts]:
    """Sum by speaker or region. Utterances that `groups` does not label are omitted."""
    members: dict[str, list[EditCounts]] = {}
    for utterance_id, counts in edits.items():
        if group := groups.get(utterance_id):
            members.setdefault(group, []).append(counts)
    return {group: sum_edits(members[group]) for group in sorted(members)}


def stack_errors_and_lengths(edits: Iterable[EditCounts]) -> tuple[Array, Array]:
    errors, lengths = np.array([(counts.errors, counts.length) for counts in edits]).T
    return errors, lengths


class _LabeledUtterance(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def speaker(self) -> str: ...
    @property
    def region(self) -> str: ...


class PairedComparison(NamedTuple):
    """The other system's edits, the interval of this system's rate minus the other's, and the two-sided p-value."""

    other: EditCounts
    interval: tuple[float, float]
    p: float


@dataclass(frozen=True)
class ScoreResult:
    """Word or phone errors. Each `EditCounts` has `length`, `errors`, `rate` and a count per edit operation.

    Attributes:
        total: The edits of all utterances.
        interval: The 95% bootstrap confidence interval of `total.rate`.
        unit: The resampling unit: "speakers" if there are five or more, otherwise "utterances".
        utterances: The edits by utterance ID.
        speakers: The edits by speaker.
        regions: The edits by region.
        confusions: (reference, hypothesis, count) tuples by descending count. "" denotes an insertion or deletion.
        comparison: The paired test against a second system, or None.
        missing_count: The number of reference utterances without a hypothesis.
        notes: Warnings about the input.
    """

    total: EditCounts
    interval: tuple[float, float]
    unit: str
    utterances: dict[str, EditCounts]
    speakers: dict[str, EditCounts]
    regions: dict[str, EditCounts]
    confusions: list[SymbolConfusion]
    comparison: PairedComparison | None
    missing_count: int = 0
    notes: list[str] = field(default_factory=list)


def score_transcripts(
    references: Transcripts,
    hypotheses: Transcripts,
    other_hypotheses: Transcripts | None,
    utterances: Sequence[_LabeledUtterance],
    costs: PhoneCosts | None = None,
) -> ScoreResult:
    """Score `hypotheses`. `utterances` provides the speakers and regions."""
    alignments = error_rate.align_hypotheses(references, hypotheses, costs)
    edits = error_rate.count_alignment_edits(alignments, references)
    # An ID that was read from a file has its whitespace escaped.
    by_id = {key: utterance for utterance in utterances for key in (escape_whitespace(utterance.id), utterance.id)}
    speakers = {key: utterance.speaker for key, utterance in by_id.items()}
    by_speaker = group_edits(edits, speakers)
    by_region = group_edits(edits, {key: utterance.region for key, utterance in by_id.items()})
    use_speakers = len(by_speaker) >= _MIN_BOOTSTRAP_SPEAKERS and speakers.keys() >= edits.keys()
    errors, lengths = error_rate.stack_errors_and_lengths((by_speaker if use_speakers else edits).values())
    comparison = None
    if other_hypotheses is not None:
        other = error_rate.count_utterance_edits(references, other_hypotheses, costs)
        other = group_edits(other, speakers) if use_speakers else other
        differences = errors - error_rate.stack_errors_and_lengths(other.values())[0]
        interval = compute_bootstrap_interval(differences, lengths)
        comparison = PairedComparison(sum_edits(other.values()), interval, run_permutation_test(differences))
    interval, unit = compute_bootstrap_interval(errors, lengths), "speakers" if use_speakers else "utterances"
    confusions = error_rate.count_confusions(alignments)
    return ScoreResult(sum_edits(edits.values()), interval, unit, edits, by_speaker, by_region, confusions, comparison)


def describe_typographic_errors(confusions: Sequence[SymbolConfusion]) -> list[str]:
    """Return notes on errors that are only typographic. Words are compared exactly, as in Kaldi."""
    typographic = [row for row in confusions if len({word.casefold().replace("’", "'") for word in row[:2]}) == 1]
    notes = []
    if typographic:
        summary = format_count(sum(count for *_, count in typographic), "error")
        examples = format_list((f"{reference} / {hypothesis}" for reference, hypothesis, _ in typographic), 3)
        notes.append(f"{summary} only in letter case or the kind of apostrophe: {examples}")
    if space := re.search(r"[^\S ]", " ".join(word for row in confusions for word in row[:2])):
        notes.append(f"some incorrect words contain U+{ord(space[0]):04X}, which is not a word separator")
    return notes
