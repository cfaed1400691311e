"""Estimation of weighted lexicons, word-specific silence and multiwords from counts, pooled or per region.

A multiword is a word sequence whose joint pronunciation is not predicted by the words' own variants.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import log, prod
from pathlib import Path

import numpy as np

from lexadapt.base.arrays import Array, assign_ids, compute_dense_ids
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.failures import FAILURES_NAME, format_failure_notes, write_failures_file
from lexadapt.base.output import StagedDirectory
from lexadapt.base.process import pause_gc
from lexadapt.base.progress import ProgressCallback
from lexadapt.base.text import sort_bytewise
from lexadapt.converters.converter import Converter
from lexadapt.lexicon.lexicon import Lexicon, SilenceProbs, get_best_variant
from lexadapt.lexicon.multiwords import MULTIWORDS_NAME, Multiword, format_multiwords
from lexadapt.lexicon.regional import write_regional_lexicons
from lexadapt.variants.backoff import BackoffEstimator
from lexadapt.variants.counts import UTTERANCE_BOUNDARY, Counts, WordPronunciation, resolve_count_region
from lexadapt.variants.expansion import ConverterChain, ExpandResult, copy_silence_probs, expand_lexicon
from lexadapt.variants.lexicon_matching import match_counts_to_lexicon
from lexadapt.variants.options import EstimatorOptions, PruningOptions

_MIN_COUNT, _MIN_FRACTION, _MIN_LIFT = 4, 0.1, 2.0
_MIN_LOG_LIKELIHOOD_RATIO = 7.0  # A significance level of about 1e-4.
_PRIOR_COUNT = 2
_MIN_CANDIDATES = 12


def find_multiwords(counts: Counts, lexicon: Lexicon) -> list[Multiword]:
    """List the joint variants that are significantly more frequent than independence predicts, most frequent first."""
    vocabulary = assign_ids(word for word, _ in counts.variants)
    word_ids = np.array([*(vocabulary[word] for word, _ in counts.variants), len(vocabulary)], np.int64)
    phrases, base = word_ids[counts.ngrams], len(vocabulary) + 1
    phrase_ids = compute_dense_ids(compute_dense_ids(phrases[:, 0] * base + phrases[:, 1]) * base + phrases[:, 2])
    ngram_counts = counts.ngram_counts[:, 1]
    phrase_counts = np.bincount(phrase_ids, ngram_counts)[phrase_ids]
    variant_counts, word_counts = counts.totals[:, 0], np.bincount(word_ids[:-1], counts.totals[:, 0])
    rows = np.flatnonzero((ngram_counts >= _MIN_COUNT) & (ngram_counts >= _MIN_FRACTION * phrase_counts))
    multiwords: list[tuple[float, Multiword]] = []
    bigram_probs: dict[tuple[int, ...], float] = {}
    for row in rows[np.lexsort((-ngram_counts[rows], counts.ngrams[rows, 2] >= 0))].tolist():
        ids, count, total = [i for i in counts.ngrams[row].tolist() if i >= 0], ngram_counts[row], phrase_counts[row]
        variants = [counts.variants[i] for i in ids]
        words, parts = zip(*variants, strict=True)
        if not all(word in lexicon for word in words):
            continue
        best_variants = [get_best_variant(lexicon[word]) for word in words]
        if parts == tuple(variant.phones for variant in best_variants):
            continue
        priors = [next((v.prob for v in lexicon[word] if v.phones == phones), 0.0) for word, phones in variants]
        # The smoothed probability of each variant outside this phrase.
        marginals = [
            (max(0.0, variant_counts[i] - count) + 2 * prior + 0.01)
            / (max(0.0, word_counts[word_ids[i]] - total) + 2.02)
            for i, prior in zip(ids, priors, strict=True)
        ]
        prob, expected = count / total, prod(marginals)
        if len(ids) == 3:  # A trigram is redundant if one of its bigrams explains it.
            first_bigram, second_bigram = (bigram_probs.get(bigram, 0.0) for bigram in pairwise(ids))
            expected = max(expected, first_bigram * marginals[2], marginals[0] * second_bigram)
        if prob >= _MIN_LIFT * max(expected, prod(priors)) or (prob > expected and not all(priors)):
            log_ratio = count * log(prob / expected) + (total - count) * log(max(1 - prob, 1e-9) / (1 - expected))
            if log_ratio >= _MIN_LOG_LIKELIHOOD_RATIO and prob >= _MIN_LIFT * expected:
                bigram_probs[tuple(ids)] = prob
                weight = count / (total + 1) / prod(variant.prob for variant in best_variants)
                multiwords.append((count, Multiword(words, parts, float(min(1.0, weight)))))
    return [multiword for _, multiword in sorted(multiwords, key=lambda pair: -pair[0])]


class SilenceModel:
    """The estimates of Chen et al. (2015), but with each word's variants pooled, because their counts are sparse.

    With `emulate_kaldi`, as in Kaldi's script, variants are not pooled, values are rounded to two decimals, and the
    expected count of utterance-initial silence is 0.
    """

    def __init__(self, counts: Counts, *, emulate_kaldi: bool = False) -> None:
        def round_values(values: Array) -> Array:
            return np.array([float(f"{value:.2f}" if emulate_kaldi else f"{value:.4g}") for value in values.tolist()])

        self._emulate_kaldi = emulate_kaldi
        ids = assign_ids(map(self._get_key, [UTTERANCE_BOUNDARY, *counts.variants]))
        groups = np.array([ids[self._get_key(variant)] for variant in counts.variants], np.int64)
        totals, before, after = (np.bincount(groups, column, len(ids)) for column in counts.totals.T)
        is_bigram = counts.ngrams[:, 2] < 0
        if not before.any() or not is_bigram.any():
            raise LexadaptError("the counts have no silence statistics", "Count speech with pause labels.", counts.path)
        overall_prob = float(round_values(np.array([before.sum() / totals.sum()]))[0])
        probs = round_values((after + _PRIOR_COUNT * overall_prob) / (totals + _PRIOR_COUNT)).clip(0.01, 0.99)
        (first, second), bigram_counts = groups[counts.ngrams[is_bigram, :2]].T, counts.ngram_counts[is_bigram, 0]
        expected = np.where((first == 0) & emulate_kaldi, 0, probs[first])
        silence, nonsilence = (np.bincount(second, bigram_counts * p, len(ids)) for p in (expected, 1 - expected))
        if not emulate_kaldi:
            # A token whose predecessor could not be counted is in no bigram.
            unpaired = (totals - silence - nonsilence).clip(0)
            silence, nonsilence = silence + unpaired * overall_prob, nonsilence + unpaired * (1 - overall_prob)
        factors = [(before + 2) / (silence + 2), (totals - before + 2) / (nonsilence + 2)]
        rows = np.column_stack([probs, *(round_values(factor).clip(0.01) for factor in factors)]).tolist()
        self._table = {key: SilenceProbs(*row) for key, row in zip(ids, rows, strict=True)}
        self._default = SilenceProbs(min(max(overall_prob, 0.01), 0.99))
        self._silprobs = {"<s>": probs[0], "</s>_s": factors[0][0], "</s>_n": factors[1][0], "overall": overall_prob}

    def annotate_lexicon(self, lexicon: Lexicon) -> Lexicon:
        entries = {}
        for word, variants in lexicon.variants.items():
            entries[word] = tuple([v._replace(silence=self._get_probs((word, v.phones))) for v in variants])
        return replace(lexicon, variants=entries)

    def format_silprob_file(self) -> list[str]:
        return [f"{key} {value:.15g}" for key, value in self._silprobs.items()]

    def _get_probs(self, variant: WordPronunciation) -> SilenceProbs:
        return self._table.get(self._get_key(variant), self._default)

    def _get_key(self, variant: WordPronunciation) -> Hashable:
        return variant if self._emulate_kaldi else variant[0]


class _Estimate:
    """The model of one lexicon, converter sequence and set of counts. `pooled` is the result over all regions."""

    def __init__(self, estimator: RegionalEstimator, converters: Sequence[Converter]) -> None:
        lexicon, pruning, options = estimator.lexicon, estimator.pruning, estimator.options
        self._pruning, progress, is_kaldi = pruning, estimator.progress, options.estimator == "kaldi"
        limits = pruning if is_kaldi else PruningOptions(max_variants=max(_MIN_CANDIDATES, pruning.max_variants))
        result = expand_lexicon(lexicon, converters, limits, progress) if converters else ExpandResult(lexicon, {}, [])
        self._expanded = expanded = result.lexicon
        # If the converters map to a different phone set, the lexicon's own variants are not a valid back-off.
        phones = set(lexicon.list_phones())
        has_same_phones = 10 * len(phones.intersection(expanded.list_phones())) >= 9 * len(phones)
        canonical = lexicon.select_words(expanded) if has_same_phones else expanded
        self._counts, notes = match_counts_to_lexicon(estimator.counts, expanded, canonical.list_phones())
        progress("Fitting the smoothing", 0, 0)
        self._backoff = None if is_kaldi else BackoffEstimator(self._counts, canonical, expanded)
        self._has_input_silences = any(variant.silence for _, variant in lexicon.iter_entries())
        self._silences = SilenceModel(self._counts, emulate_kaldi=is_kaldi) if options.silence else None
        self.pooled = result._replace(lexicon=self.build_lexicon(""), notes=[*result.notes, *notes])
        self._multiwords = find_multiwords(self._counts, self.pooled.lexicon) if options.multiwords else None

    def build_lexicon(self, region: str, *, observed_only: bool = False) -> Lexicon:
        """With `observed_only`, words without counts in `region`, which equal the pooled entries, may be omitted."""
        if self._backoff:
            words = self._backoff.get_regional_counts(region) if observed_only else None
            lexicon = self._backoff.build_lexicon(self._pruning, region, words)
        else:
            lexicon = _estimate_add_one(self._counts.select_region(region) if region else self._counts, self._expanded)
        if self._silences:
            return self._silences.annotate_lexicon(lexicon)
        if self._has_input_silences:
            return replace(lexicon, variants={w: copy_silence_probs(self._expanded[w], lexicon[w]) for w in lexicon})
        return lexicon

    def format_sidecar_files(self, to_format: str | None) -> dict[str, list[str]]:
        files = {} if self._multiwords is None else {MULTIWORDS_NAME: list(format_multiwords(self._multiwords))}
        if self._silences and to_format == "kaldi-silprob":
            files["silprob.txt"] = self._silences.format_silprob_file()
        return files


@dataclass
class RegionalEstimator:
    """Estimates lexicons from counts. Regions share one model, except that each region with rules has its own."""

    lexicon: Lexicon
    chain: ConverterChain
    counts: Counts
    pruning: PruningOptions
    options: EstimatorOptions
    progress: ProgressCallback
    _estimates: dict[str | None, _Estimate] = field(default_factory=dict)

    @property
    def regions(self) -> list[str]:
        return list({name.casefold(): name for name in (*self.chain.regions, *self.counts.regions)}.values())

    @pause_gc()
    def estimate_region(self, region: str | None, to_format: str | None) -> tuple[ExpandResult, dict[str, list[str]]]:
        """Return the lexicon of `region`, or the pooled one if it is None, and the lines of each sidecar file."""
        region = region and resolve_count_region(region, self.regions)
        estimate = self._get_estimate(region)
        lexicon = estimate.build_lexicon(region) if region else estimate.pooled.lexicon
        notes = [*self.chain.format_region_notes(region), *estimate.pooled.notes]
        return ExpandResult(lexicon, estimate.pooled.failures, notes), estimate.format_sidecar_files(to_format)

    @pause_gc()
    def write_regions(self, out: StrPath, to_format: str, inputs: list[StrPath]) -> ExpandResult:
        if not (regions := self.regions):
            raise LexadaptError("the counts have no regions", "Count again with `regions`.")
        output, pooled = StagedDirectory(out, "a folder of regional lexicons", inputs), self._get_estimate(None)

        def iter_lexicons() -> Iterator[tuple[str, Lexicon]]:
            for index, region in enumerate(regions):
                self.progress("Writing regions", index, len(regions))
                estimate = self._get_estimate(region)
                yield region, estimate.build_lexicon(region, observed_only=estimate is pooled)

        lexicon, failures, notes = pooled.pooled
        with output.stage() as directory:
            sidecar_files = pooled.format_sidecar_files(to_format)
            write_regional_lexicons(lexicon, iter_lexicons(), sidecar_files, to_format, directory)
            write_failures_file(failures, directory)
        notes = [*notes, *format_failure_notes(failures, Path(out, FAILURES_NAME)), *output.notes]
        return ExpandResult(lexicon, failures, notes)

    def _get_estimate(self, region: str | None) -> _Estimate:
        if (key := region if region and self.chain.has_region(region) else None) not in self._estimates:
            self._estimates[key] = _Estimate(self, self.chain.select_converters(key))
        return self._estimates[key]


def _estimate_add_one(counts: Counts, lexicon: Lexicon) -> Lexicon:
    """Weight the lexicon's variants as Kaldi's utils/dict_dir_add_pronprobs.sh does: add-one, with no back-off.

    As in Kaldi's output, words are sorted and the most probable variant is last.
    """
    word_counts, entries = counts.group_by_word(), {}
    for word, observed in word_counts.items():
        if unknown := observed.keys() - {variant.phones for variant in lexicon[word]}:
            message = f"the counted variant '{word} {' '.join(min(unknown))}' is not in the lexicon"
            raise LexadaptError(message, "Add it, or set `estimator` to backoff.", counts.path)
    for word in sort_bytewise(lexicon):
        smoothed = [word_counts.get(word, {}).get(variant.phones, 0.0) + 1 for variant in lexicon[word]]
        # Kaldi's script passes the probabilities through a text file, with six significant digits.
        probs = (float(f"{count / sum(smoothed):.6g}") for count in smoothed)
        variants = [v._replace(prob=prob, weight=None) for v, prob in zip(lexicon[word], probs, strict=True)]
        entries[word] = tuple(sorted(variants, key=lambda variant: (variant.prob, variant.phones)))
    return replace(lexicon, variants=entries, scale="sum")
