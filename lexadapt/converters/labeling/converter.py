"""A converter that combines a labeler, an optional joint n-gram model and a temperature, and its calibration.

The n-gram model predicts (source symbol, label) pairs, with Kneser-Ney smoothing. It memorizes stems and affixes
exactly, which a small network only approximates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from math import log
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, count_occurrences
from lexadapt.base.defaults import MAX_VARIANTS
from lexadapt.base.errors import LexadaptError
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.base.text import normalize_nfc
from lexadapt.converters.converter import TracedVariant
from lexadapt.converters.labeling.beam_search import Labeler, search_labels
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.rules.beam import Derivation, DerivationStep
from lexadapt.rules.forms import encode_forms
from lexadapt.rules.rewriter import Rewriter, VariantSearchOptions, WeightedPhones, WordForms
from lexadapt.rules.ruleset import WORD_BOUNDARY, Rule, RuleSet
from lexadapt.text.words import normalize_spelling

_ORDER = 7
_DISCOUNT = 0.85
_BASE_PROB = 1e-5
_MIN_BEAM_WIDTH = 4
_NGRAM_WEIGHTS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.75)
_INVERSE_TEMPERATURES = np.geomspace(0.25, 2.5, 21).tolist()
# Both searches are regularized toward values that suit most lexicons, which matters for small development sets.
_DEFAULT_NGRAM_WEIGHT, _DEFAULT_INVERSE_TEMPERATURE, _REGULARIZATION = 0.3, 0.75, 6.0


class JointNgram(NamedTuple):
    """Sorted n-gram hashes with discounted probabilities, and sorted history hashes with back-off weights."""

    ngrams: Array
    probs: Array
    histories: Array
    backoffs: Array

    def score_sequences(self, sequences: Array) -> Array:
        """Return the log probability of each row of positive tokens, including the end-of-word token."""
        tokens = np.pad(sequences, ((0, 0), (1, 1))).astype(np.uint64)
        probs = np.full((len(tokens), tokens.shape[1] - 1), _BASE_PROB)
        history = np.ones(probs.shape, np.uint64)
        for order in range(min(_ORDER, tokens.shape[1])):
            start = max(0, order - 1)
            if order:
                history = _extend_hashes(history[:, 1:] if order > 1 else history, tokens[:, : tokens.shape[1] - order])
            discounted = _look_up_values(self.ngrams, self.probs, _extend_hashes(history, ~tokens[:, start + 1 :]), 0.0)
            backoffs = _look_up_values(self.histories, self.backoffs, history, 1.0)
            probs[:, start:] = discounted + backoffs * probs[:, start:]
        log_probs: Array = np.log(probs).sum(1)
        return log_probs


def train_ngram(tokens: Array) -> JointNgram:
    """Train on concatenated words, with a 0 before, between and after them."""
    tokens, positions = tokens.astype(np.uint64), np.arange(1, len(tokens))
    history, parts = np.ones(len(positions), np.uint64), []
    for order in range(_ORDER):
        hashes = _extend_hashes(history, ~tokens[positions])
        ngrams, first_indices, inverse, counts = np.unique(hashes, True, True, True)
        can_extend = tokens[positions - order] != 0 if order else np.ones(len(positions), np.bool_)
        longer_history = _extend_hashes(history[can_extend], tokens[positions[can_extend] - order - 1])
        if order < _ORDER - 1:
            # Lower orders use continuation counts: the number of distinct tokens that precede the n-gram.
            types = np.unique(_extend_hashes(longer_history, ~tokens[positions[can_extend]]), return_index=True)[1]
            counts = np.bincount(np.append(inverse[can_extend][types], inverse[~can_extend]), minlength=len(ngrams))
        histories, history_ids = np.unique(history[first_indices], return_inverse=True)
        totals = np.bincount(history_ids, counts)
        backoffs = _DISCOUNT * np.bincount(history_ids) / totals
        parts.append((ngrams, (counts - _DISCOUNT) / totals[history_ids], histories, backoffs))
        positions, history = positions[can_extend], longer_history
    ngrams, probs, histories, backoffs = map(np.concatenate, zip(*parts, strict=True))
    ngram_order, history_order = np.argsort(ngrams), np.argsort(histories)
    return JointNgram(ngrams[ngram_order], probs[ngram_order], histories[history_order], backoffs[history_order])


def _extend_hashes(hashes: Array, tokens: Array) -> Array:
    mixed = (hashes * np.uint64(0x2545F4914F6CDD1D) + tokens) * np.uint64(0x9E3779B97F4A7C15)
    extended: Array = mixed ^ mixed >> np.uint64(29)
    return extended


def _look_up_values(keys: Array, values: Array, queries: Array, default: float) -> Array:
    # Sorted queries access the table sequentially, which is several times faster.
    order = np.argsort(queries, None)
    indices: Array = np.empty(queries.shape, np.int64)
    indices.ravel()[order] = np.searchsorted(keys, queries.ravel()[order]).clip(max=len(keys) - 1)
    return np.where(keys[indices] == queries, values[indices], default)


class ScoredCandidates(NamedTuple):
    """One row per candidate: the index of its base form, its phones, and its labeler and n-gram scores."""

    bases: Array
    phones: list[Phones]
    scores: Array
    ngram_scores: Array


@dataclass(frozen=True)
class LabelingConverter:
    """A neural or tree converter."""

    method: str
    rules: RuleSet  # A readable approximation of the model. It also holds the training phones and the spelling aligner.
    labeler: Labeler
    chunks: list[Phones]  # The target phones of each label.
    symbols: list[str]
    # The training words. A token is `symbol_id * len(chunks) + label`, with symbol IDs from 1.
    ngram_tokens: Array | None = None
    ngram_weight: float = 0.0  # The weight of the n-gram score, relative to the labeler score.
    inverse_temperature: float = 1.0  # The exponent that calibrates the probabilities.
    rule_weight: float = 0.0  # The interpolation weight of the probabilities from `rules`.
    input: str = "gp2p"

    def prepare_conversion(self, words: Sequence[WordForms]) -> LabelingConversion:
        return LabelingConversion(self, words)


class LabelingConversion:
    """A labeling converter that is bound to one list of words."""

    def __init__(self, converter: LabelingConverter, words: Sequence[WordForms]) -> None:
        if any(WORD_BOUNDARY in phones for _, bases in words for phones, _ in bases):
            raise LexadaptError(f"a {converter.method} model converts single words only", "Remove the phrase.")
        self._converter, self._words = converter, words
        self._bases = [(index, *base) for index, (_, bases) in enumerate(words) for base in bases]

    def search_candidates(self, beam_width: int, progress: ProgressCallback = ignore_progress) -> ScoredCandidates:
        converter, sources = self._converter, [phones for _, phones, _ in self._bases]
        spellings = [normalize_spelling(self._words[index][0]) for index, _, _ in self._bases]
        forms = encode_forms(sources, spellings, converter.rules.spellings)
        training_ids = assign_ids(map(normalize_nfc, converter.symbols), 1)
        symbols = np.array([training_ids.get(normalize_nfc(s), 0) for s in forms.phones.symbols])[forms.phones.ids]
        # An unseen phone that was not replaced gets an extra label, which maps it to itself.
        chunks, label_count = [*converter.chunks, *((s,) for s in forms.phones.symbols)], len(converter.chunks)
        parts, phones, completed_count = [], [], 0
        batches = search_labels(converter.labeler, forms, max(_MIN_BEAM_WIDTH, beam_width))
        for bases, positions, labels, scores in batches:
            ngram_scores, is_ambiguous = np.zeros(len(bases)), count_occurrences(bases)[1] > 1
            if self._ngram and is_ambiguous.any():
                tokens = symbols[positions] * label_count + labels
                ngram_scores[is_ambiguous] = self._ngram.score_sequences(tokens[is_ambiguous])
            labels = np.where(symbols[positions], labels, label_count + forms.phones.ids[positions])
            phones += [tuple(chain.from_iterable(map(chunks.__getitem__, row))) for row in labels.tolist()]
            parts.append((bases, scores, ngram_scores))
            progress("Converting", completed_count := completed_count + len(set(bases.tolist())), len(sources))
        bases, scores, ngram_scores = map(np.concatenate, zip(*parts, strict=True))
        return ScoredCandidates(bases, phones, scores, ngram_scores)

    def rank_candidates(
        self, candidates: ScoredCandidates, ngram_weight: float, inverse_temperature: float
    ) -> list[list[WeightedPhones]]:
        """Normalize the scores to probabilities per word, summing the candidates that have the same phones."""
        bases, scores = candidates.bases, candidates.scores + ngram_weight * candidates.ngram_scores
        max_scores = np.full(len(self._bases), -np.inf)
        np.maximum.at(max_scores, bases, scores)
        posteriors = np.exp(scores - max_scores[bases])
        posteriors /= np.bincount(bases, posteriors)[bases]
        word_probs: list[dict[Phones, float]] = [{} for _ in self._words]
        for base, phones, posterior in zip(bases.tolist(), candidates.phones, posteriors.tolist(), strict=True):
            word_index, _, base_prob = self._bases[base]
            if phones:
                word_probs[word_index][phones] = word_probs[word_index].get(phones, 0.0) + base_prob * posterior
        # A word with only empty candidates falls back to the rules, which never delete its last phone.
        fallback = VariantSearchOptions(1, _MIN_BEAM_WIDTH)
        return [
            apply_temperature(probs, inverse_temperature) if probs else self._apply_rules([word], fallback)[0]
            for word, probs in zip(self._words, word_probs, strict=True)
        ]

    def generate_variants(
        self, options: VariantSearchOptions, progress: ProgressCallback = ignore_progress
    ) -> list[list[WeightedPhones]]:
        # A base form has few plausible label sequences, so the beam can be narrower than for rules.
        candidates = self.search_candidates(min(options.max_variants + 1, options.beam_width), progress)
        ranked = self.rank_candidates(candidates, self._converter.ngram_weight, self._converter.inverse_temperature)
        if weight := self._converter.rule_weight:
            rule_options = VariantSearchOptions(options.max_variants, options.beam_width, 0.01)
            pairs = zip(ranked, self._apply_rules(self._words, rule_options), strict=True)
            ranked = [_interpolate_variants(*pair, weight) for pair in pairs]
        return [variants[: options.max_variants] for variants in ranked]

    def trace_derivations(self, word_index: int, options: VariantSearchOptions, limit: int) -> list[TracedVariant]:
        word, bases = self._words[word_index]
        rule = Rule((), (), f"the {self._converter.method} model", "", 0)
        conversion = LabelingConversion(self._converter, [(word, bases), *((word, [base]) for base in bases)])
        variants, *base_variants = conversion.generate_variants(options)
        results = []
        for phones, prob in variants:
            joint = [(base, base[1] * dict(v).get(phones, 0)) for base, v in zip(bases, base_variants, strict=True)]
            joint = [(base, weight) for base, weight in joint if weight] or [(bases[0], 1.0)]
            total = sum(weight for _, weight in joint)
            joint = sorted(((base, prob * weight / total) for base, weight in joint), key=lambda item: -item[1])[:limit]
            paths = [Derivation(*base, (DerivationStep(rule, -1, p / base[1], True, phones),), p) for base, p in joint]
            results.append(((phones, prob), paths))
        return results

    def get_warnings(self) -> list[str]:
        return []

    @cached_property
    def _ngram(self) -> JointNgram | None:
        return None if self._converter.ngram_tokens is None else train_ngram(self._converter.ngram_tokens)

    def _apply_rules(self, words: Sequence[WordForms], options: VariantSearchOptions) -> list[list[WeightedPhones]]:
        return Rewriter(self._converter.rules, words, self._converter.rules.spellings).generate_variants(options)


def apply_temperature(probs: dict[Phones, float], inverse_temperature: float) -> list[WeightedPhones]:
    """Raise `probs` to the power `inverse_temperature`, normalize them and sort them in descending order."""
    if len(probs) == 1:
        return [(next(iter(probs)), 1.0)]
    weights = sorted(((phones, p**inverse_temperature + 1e-30) for phones, p in probs.items()), key=lambda v: -v[1])
    total = sum([weight for _, weight in weights])
    return [(phones, weight / total) for phones, weight in weights]


def _interpolate_variants(
    model_variants: list[WeightedPhones], rule_variants: list[WeightedPhones], rule_weight: float
) -> list[WeightedPhones]:
    probs = {phones: (1 - rule_weight) * prob for phones, prob in model_variants}
    for phones, prob in rule_variants:
        probs[phones] = probs.get(phones, 0.0) + rule_weight * prob
    return sorted(probs.items(), key=lambda variant: -variant[1])


def calibrate_converter(converter: LabelingConverter, source: Lexicon, dev: Lexicon) -> LabelingConverter:
    """Tune the n-gram weight for accuracy, then the temperature for the Brier score of the top variant."""
    if not dev:
        return replace(converter, ngram_weight=_DEFAULT_NGRAM_WEIGHT, inverse_temperature=_DEFAULT_INVERSE_TEMPERATURE)
    conversion = converter.prepare_conversion([(word, [(v.phones, v.prob) for v in source[word]]) for word in dev])
    candidates = conversion.search_candidates(MAX_VARIANTS + 1)
    references = [{variant.phones for variant in dev[word]} for word in dev]

    def compute_expected_errors(weight: float) -> float:
        pairs = zip(conversion.rank_candidates(candidates, weight, 2 / (1 + weight)), references, strict=True)
        errors = sum(prob for variants, reference in pairs for phones, prob in variants if phones not in reference)
        return errors + 2 * _REGULARIZATION * (weight - _DEFAULT_NGRAM_WEIGHT) ** 2

    weight = 0.0 if converter.ngram_tokens is None else min(_NGRAM_WEIGHTS, key=compute_expected_errors)
    # For a word with several references, a correct top variant gives no information about its probability.
    pairs = zip(conversion.rank_candidates(candidates, weight, 1.0), references, strict=True)
    samples = [(dict(top[:MAX_VARIANTS]), reference) for top, reference in pairs if len(reference) == 1 < len(top)]

    def compute_brier_score(exponent: float) -> float:
        top_variants = [(apply_temperature(probs, exponent)[0], reference) for probs, reference in samples]
        score = sum((prob - (phones in reference)) ** 2 for (phones, prob), reference in top_variants)
        return score + _REGULARIZATION / 4 * log(exponent / _DEFAULT_INVERSE_TEMPERATURE) ** 2

    inverse_temperature = round(min(_INVERSE_TEMPERATURES, key=compute_brier_score), 3)
    return replace(converter, ngram_weight=weight, inverse_temperature=inverse_temperature)
