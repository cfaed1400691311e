"""Probabilistic rules, learned from the observed counts of each word's variants.

Transformation rules predict only the most probable outcome. This learner builds a decision list for each phone by
maximum likelihood, so it also finds a change that applies in a minority of cases.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, assign_ids
from lexadapt.base.progress import ProgressCallback
from lexadapt.converters.examples import Example
from lexadapt.converters.features import classify_phones
from lexadapt.converters.rule_files import format_identity_rules, format_rule, format_rule_file, sample_words
from lexadapt.edit.chunk_aligner import ChunkAligner
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.rules.forms import PackedSequences
from lexadapt.rules.ruleset import WORD_BOUNDARY, RuleStatistics
from lexadapt.rules.tokens import format_rule_probability, format_sequence, quote_symbol

_OFFSETS = (-2, -1, 1, 2)
_MAX_OUTCOMES, _MAX_RULES, _MAX_PREDICATES = 8, 40, 160
_PRIOR_WEIGHT = 3.0
_MIN_PROB, _MIN_WORDS = 0.02, 2
# The log-likelihood gain, in nats, that a context needs for each predicate, in addition to the threshold.
_PREDICATE_COST = 1.0


class _Predicate(NamedTuple):
    """A test of the symbol at `offset`. `mask` is indexed by symbol ID, and `text` is the test in rule syntax."""

    offset: int
    text: str
    mask: Array


def learn_rate_rules(
    examples: list[Example], aligner: ChunkAligner, source: Lexicon, threshold: float, progress: ProgressCallback
) -> str:
    """Return the text of a rule file. The phone classes cover all of `source`, including uncounted words."""
    sources, pronunciations = [example.source for example in examples], source.list_pronunciations()
    packed = PackedSequences.from_sequences(sources)
    chunks = [chunk for row in aligner.align_chunks(sources, [e.target for e in examples]) for chunk in row]
    chunk_ids = assign_ids(chunks)
    positions, outcomes = np.flatnonzero(packed.ids), np.array([chunk_ids[chunk] for chunk in chunks])
    example_indices = np.repeat(np.arange(len(examples)), list(map(len, sources)))
    classes = _list_class_members(pronunciations)
    predicates = _build_predicates(packed.symbols, classes)
    padded = np.pad(packed.ids, 2)
    contexts = np.column_stack([padded[positions + 2 + offset] for offset in _OFFSETS])
    # A position beyond the word boundary gets an ID that no predicate matches.
    contexts[contexts[:, 1] == 0, 0] = contexts[contexts[:, 2] == 0, 3] = len(packed.symbols)
    lines: list[str] = []
    for phone_id, phone in enumerate(packed.symbols[1:], 1):
        progress("Learning rules", phone_id, len(packed.symbols) - 1)
        rows = packed.ids[positions] == phone_id
        phone_data = outcomes[rows], contexts[rows], example_indices[rows]
        lines += _DecisionListLearner(phone, list(chunk_ids), examples, *phone_data).learn_rules(predicates, threshold)
    unseen = sorted(set().union(*pronunciations).difference(packed.symbols if lines else ()))
    heading = "# The first rule that fits a phone applies. Its counts are of the words that it changes, and leaves."
    classes = {name: members for name, members in classes.items() if any(f"[{name}]" in line for line in lines)}
    return format_rule_file(examples, classes, [heading, "first match:", *lines, *format_identity_rules(unseen)], None)


def _list_class_members(pronunciations: Sequence[Phones]) -> dict[str, list[str]]:
    classes: dict[str, set[str]] = {}
    for grouping in classify_phones(pronunciations).values():
        for phone, name in grouping.items():
            classes.setdefault(name, set()).add(phone)
    return {name: sorted(members) for name, members in classes.items()}


def _build_predicates(symbols: Sequence[str], classes: Mapping[str, Sequence[str]]) -> list[_Predicate]:
    """General predicates come first, so that they win ties. At distance 2, only the broadest are used."""
    symbol_sets = {"#": {WORD_BOUNDARY}, "[any]": set(symbols[1:])}
    symbol_sets |= {f"[{name}]": set(members) for name, members in classes.items()}
    symbol_sets |= {quote_symbol(symbol): {symbol} for symbol in symbols[1:]}
    return [
        _Predicate(offset, text, np.array([*(symbol in members for symbol in symbols), False]))
        for text, members in symbol_sets.items()
        for offset in _OFFSETS
        if abs(offset) == 1 or text in ("#", "[vowel]", "[consonant]")
    ]


class _DecisionListLearner:
    """Learns from the occurrences of one source phone. Outcome 0 is "no change", and includes all rare outcomes."""

    def __init__(
        self, phone: str, chunks: list[Phones], examples: list[Example], outcomes: Array, contexts: Array, rows: Array
    ) -> None:
        """`outcomes`, `contexts` and `rows` have one entry per occurrence. `rows` indexes `examples`."""
        self._phone, self._examples, self._example_indices = phone, examples, rows
        weights = np.array([examples[row].weight for row in rows.tolist()])
        totals = np.bincount(outcomes, weights)
        ranked = [int(c) for c in np.argsort(-totals, kind="stable") if totals[c] >= 1 and chunks[c] != (phone,)]
        self._chunks = [(phone,), *(chunks[c] for c in ranked[:_MAX_OUTCOMES])]
        outcome_ids = np.zeros(len(totals), np.int64)
        outcome_ids[ranked[:_MAX_OUTCOMES]] = np.arange(1, len(self._chunks))
        self._outcomes = outcome_ids[outcomes]
        self._contexts, self._context_ids = np.unique(contexts, axis=0, return_inverse=True)
        self._counts = np.zeros((len(self._contexts), len(self._chunks)))
        np.add.at(self._counts, (self._context_ids, self._outcomes), weights)

    def learn_rules(self, predicates: Sequence[_Predicate], threshold: float) -> list[str]:
        """Return the lines of the decision list. A rule's context is one predicate or a conjunction of two."""
        matches = np.array([mask[self._contexts[:, _OFFSETS.index(offset)]] for offset, _, mask in predicates])
        support = matches @ self._counts.sum(1)
        selected = np.sort(np.argsort(-support, kind="stable")[: min(_MAX_PREDICATES, int((support >= 1).sum()))])
        predicates, matches = [predicates[index] for index in selected], matches[selected]
        if len(self._chunks) == 1 or not predicates:
            return []
        offsets = np.array([predicate.offset for predicate in predicates])
        first, second = np.nonzero((offsets[:, None] < offsets) | np.diag(np.abs(offsets) == 1))
        order = np.argsort(first != second, kind="stable")
        first, second = first[order], second[order]
        costs = threshold + _PREDICATE_COST * (1 + (first != second))

        def count_outcomes(rows: Array) -> Array:
            matrix = matches[:, rows].astype(np.float64)
            return np.stack([((matrix * column) @ matrix.T)[first, second] for column in self._counts[rows].T], 1)

        uncovered = np.ones(len(self._counts), np.bool_)
        matched, prior = count_outcomes(uncovered), self._counts.sum(0) / self._counts.sum()
        rules: list[tuple[str, bool]] = []
        while len(rules) < _MAX_RULES:
            remaining, sizes = self._counts[uncovered].sum(0), matched.sum(1)
            split_scores = _score_counts(matched, prior) + _score_counts((remaining - matched).clip(0), prior)
            gains = split_scores - _score_counts(remaining[None], prior) - costs
            # The smaller side of a split becomes the rule, so that the larger side can be split further.
            gains[(sizes < 1) | (sizes > 0.7 * remaining.sum())] = 0
            if not len(gains) or gains[best := int(gains.round(6).argmax())] <= 0:
                break
            covered = uncovered & matches[first[best]] & matches[second[best]]
            rules.append(self._build_rule(covered, [predicates[first[best]], predicates[second[best]]], prior))
            matched, uncovered = (matched - count_outcomes(covered)).clip(0), uncovered & ~covered
        rules.append(self._build_rule(uncovered, [], prior))
        while rules and not rules[-1][1]:
            rules.pop()
        return [line for line, _ in rules]

    def _build_rule(self, covered: Array, predicates: Sequence[_Predicate], prior: Array) -> tuple[str, bool]:
        """Return a rule's line, and whether it changes the phone. An outcome seen in only one word is omitted."""
        counts, rows = self._counts[covered].sum(0), covered[self._context_ids]
        probs = np.floor(100 * (counts + prior) / (counts.sum() + 1) + 1e-9) / 100
        changes = [
            outcome
            for outcome in np.argsort(-probs, kind="stable").tolist()
            if outcome and probs[outcome] >= _MIN_PROB and counts[outcome] >= 1
            if len({self._examples[i].word for i in self._example_indices[rows & (self._outcomes == outcome)]})
            >= _MIN_WORDS
        ]
        alternatives = (f"{format_sequence(self._chunks[o])} {format_rule_probability(probs[o])}" for o in changes)
        outcomes = " | ".join(alternatives) or quote_symbol(self._phone)
        texts = {predicate.offset: predicate.text for predicate in predicates}
        sides = [[texts.get(2 * sign), texts.get(sign, "[any]" if 2 * sign in texts else None)] for sign in (-1, 1)]
        context = f"/ {' '.join(filter(None, [*sides[0], '_', *sides[1][::-1]]))}" if predicates else ""
        words = sample_words(self._examples, self._example_indices[rows & np.isin(self._outcomes, changes or [0])])
        statistics = RuleStatistics(counts[changes].sum(), counts.sum() - counts[changes].sum(), words)
        return format_rule(self._phone, outcomes, context, statistics), bool(changes)


def _score_counts(counts: Array, prior: Array) -> Array:
    """Return the log-likelihood of each row of outcome counts under its own rates, smoothed toward `prior`."""
    probs = (counts + _PRIOR_WEIGHT * prior + 1e-9) / (counts.sum(1, keepdims=True) + _PRIOR_WEIGHT)
    scores: Array = (counts * np.log(probs)).sum(1)
    return scores
