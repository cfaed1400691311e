"""The results of a region-held-out study, computed from each speaker's word errors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lexadapt.base.arrays import Array
from lexadapt.holdout.splits import SpeakerSplit
from lexadapt.metrics.error_rate import EditCounts, stack_errors_and_lengths, sum_edits
from lexadapt.metrics.statistics import Correlation, compute_bootstrap_interval, compute_correlation
from lexadapt.search.decoding_graph import DecodingWeights

type ErrorsBySpeaker = Mapping[str, EditCounts]
UNADAPTED, DIALECT, SPEAKER, BOTH, LEXICON = "unadapted", "dialect", "speaker", "dialect+speaker", "lexicon"
CONDITIONS = (UNADAPTED, DIALECT, SPEAKER, BOTH, LEXICON)


class IntervalEstimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # The 95% confidence interval over speakers; None for fewer than two.


class AdaptationRow(NamedTuple):
    """The errors of one model on one set of test speakers, under each adaptation condition that was run."""

    model: str
    speakers: str
    errors: dict[str, ErrorsBySpeaker]

    @property
    def rates(self) -> dict[str, float]:
        return {condition: compute_pooled_wer(errors) for condition, errors in self.errors.items()}


class RegionGroup(NamedTuple):
    """Regions that are held out together, with the unadapted errors of the held-out and the balanced model."""

    name: str
    phonological: float | None
    inside: ErrorsBySpeaker
    outside: ErrorsBySpeaker
    balanced_inside: ErrorsBySpeaker
    balanced_outside: ErrorsBySpeaker

    @property
    def distance(self) -> IntervalEstimate:
        """The ASR distance: the held-out model's WER inside the group minus its WER outside."""
        return estimate_wer_difference(self.inside, self.outside)

    @property
    def rates(self) -> list[float]:
        return list(map(compute_pooled_wer, (self.inside, self.outside, self.balanced_inside, self.balanced_outside)))


@dataclass(frozen=True)
class HoldoutResults:
    """`groups` has the unadapted results of each held-out group, and `rows` has the results of adaptation."""

    groups: list[RegionGroup]
    rows: list[AdaptationRow]

    @property
    def inside_rows(self) -> list[AdaptationRow]:
        """The rows of each held-out model on its held-out regions."""
        return [row for row in self.rows if LEXICON in row.errors]

    @property
    def correlation(self) -> Correlation | None:
        """The correlation of the phonological distances with the ASR distances."""
        pairs = [(group.phonological, group.distance.value) for group in self.groups if group.phonological is not None]
        return compute_correlation(*zip(*pairs, strict=True)) if pairs else None

    @property
    def dialect_gain_fraction(self) -> IntervalEstimate | None:
        """The gain of dialect adaptation divided by that of speaker adaptation, if the latter is significant."""
        speaker_gain = self.estimate_gain(SPEAKER)
        if not speaker_gain or not speaker_gain.interval or speaker_gain.interval[0] <= 0:
            return None
        dialect, speaker = self._count_corrected_errors(DIALECT)[0], self._count_corrected_errors(SPEAKER)[0]
        return IntervalEstimate(dialect.sum() / speaker.sum(), compute_bootstrap_interval(dialect, speaker))

    def pool_errors(self, condition: str) -> ErrorsBySpeaker:
        """Return the errors of all held-out speakers. For a speaker in several groups, the first group is used."""
        return dict(item for row in reversed(self.inside_rows) for item in row.errors.get(condition, {}).items())

    def estimate_gain(self, condition: str) -> IntervalEstimate | None:
        """Estimate the WER reduction of the held-out speakers under `condition`."""
        if not self.pool_errors(condition):
            return None
        corrected, lengths = self._count_corrected_errors(condition)
        interval = compute_bootstrap_interval(corrected, lengths) if len(corrected) > 1 else None
        return IntervalEstimate(corrected.sum() / max(1, lengths.sum()), interval)

    def _count_corrected_errors(self, condition: str) -> tuple[Array, Array]:
        before, after = self.pool_errors(UNADAPTED), self.pool_errors(condition)
        errors, lengths = stack_errors_and_lengths(before.values())
        return errors - stack_errors_and_lengths(after[speaker] for speaker in before)[0], lengths


@dataclass(frozen=True)
class RegionsResult:
    """The result of `regions`.

    Attributes:
        findings: The `groups` with their ASR `distance`, the `rows` of the adaptation table, and the `correlation`
            of ASR distance with phonological distance.
        split: Each speaker's region and role.
        minutes: The duration of each model's training set.
        weights: The acoustic scale and word penalty that all decoding tasks used.
        is_from_audio: Whether the phonological distances come from automatic transcriptions of the same corpus.
        task_counts: The number of tasks that were run, and the number that were found in the cache.
        failures: The error message of each utterance that could not be used.
        notes: Warnings.
    """

    findings: HoldoutResults = field(repr=False)
    split: SpeakerSplit = field(repr=False)
    minutes: dict[str, float]
    weights: DecodingWeights
    is_from_audio: bool
    task_counts: tuple[int, int]
    failures: dict[str, str]
    notes: list[str]


def compute_pooled_wer(errors: ErrorsBySpeaker) -> float:
    return sum_edits(errors.values()).rate


def select_speaker_errors(errors: ErrorsBySpeaker, speakers: Iterable[str]) -> ErrorsBySpeaker:
    return {speaker: errors[speaker] for speaker in speakers}


def estimate_wer_difference(first: ErrorsBySpeaker, second: ErrorsBySpeaker) -> IntervalEstimate:
    """Subtract two pooled WERs. The interval is Welch's, because a bootstrap interval of few speakers is too narrow."""
    difference, sizes = compute_pooled_wer(first) - compute_pooled_wer(second), np.array([len(first), len(second)])
    if sizes.min() < 2:
        return IntervalEstimate(difference, None)
    variances = np.array([_estimate_wer_variance(first), _estimate_wer_variance(second)])
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.any() else 1
    margin = float(stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variances.sum()))
    return IntervalEstimate(difference, (difference - margin, difference + margin))


def _estimate_wer_variance(speaker_errors: ErrorsBySpeaker) -> float:
    """Estimate the variance of the pooled WER, which is a ratio estimator."""
    errors, lengths = stack_errors_and_lengths(speaker_errors.values())
    residuals = errors - lengths * errors.sum() / max(1, lengths.sum())
    return float(residuals.var(ddof=1) * len(errors) / max(1, lengths.sum()) ** 2)
