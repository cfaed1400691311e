"""Flat start: initial frame labels from audio and transcripts alone, by Viterbi training of Gaussian monophones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lexadapt.acoustic.features import UtteranceFeatures, compute_loudness
from lexadapt.acoustic.filterbank import MEL_BINS
from lexadapt.acoustic.phone_set import STATES_PER_PHONE, PhoneSet, estimate_self_loop_probs
from lexadapt.base.arrays import Array, compute_offsets
from lexadapt.base.jit import map_index_ranges
from lexadapt.base.progress import ProgressCallback
from lexadapt.graph.transcript import FillerOptions, Transcript
from lexadapt.lexicon.lexicon import get_best_variant
from lexadapt.search.viterbi_aligner import AlignmentGraph, ViterbiAligner, add_garbage_scores

_ACOUSTIC_SCALE, _GARBAGE_MARGIN, _MIN_SUBSET_FRAMES = 0.1, 4.0, 120_000
# Per iteration: the fraction of the frames to align, mostly from short utterances, and the Gaussians per state.
_REGIONAL_ITERATIONS = [(0.3, 1)] * 6 + [(0.5, 2)] * 3 + [(0.5, 4)] * 3
_ITERATIONS = [*_REGIONAL_ITERATIONS, (1.0, 4), (1.0, 8), (1.0, 8)]
_CEPSTRUM_DIM, _VARIANCE_FLOOR, _MAX_STATE_FRAMES = 13, 0.02, 8000
_DCT = np.cos(np.pi / MEL_BINS * np.outer(np.arange(MEL_BINS) + 0.5, np.arange(_CEPSTRUM_DIM))).astype(np.float32)
# The prior count that smooths each component toward its state, and each state toward a standard normal.
_PRIOR_FRAMES = 5.0


class TrainingUtterance(NamedTuple):
    """`transcript` has all variants, and `regional_transcript` only those of the speaker's region."""

    features: UtteranceFeatures
    transcript: Transcript
    regional_transcript: Transcript


def run_flat_start(
    utterances: Sequence[TrainingUtterance], phones: PhoneSet, seed: int, progress: ProgressCallback
) -> list[Array | None]:
    """Return each utterance's frame labels, or None if its audio is too short for its transcript."""
    rng = np.random.default_rng(seed)
    order = np.argsort([item.features.frame_count * rng.lognormal(0, 0.7) for item in utterances], kind="stable")
    utterances = [utterances[index] for index in order]
    ends = np.cumsum([item.features.frame_count for item in utterances])
    cepstra = _compute_normalized_cepstra([item.features for item in utterances])
    spectra = [compute_loudness(item.features.load_filterbank()) for item in utterances]
    aligner = ViterbiAligner(phones.build_initial_topology(), FillerOptions())
    shape = phones.pdf_count, 1, cepstra[0].shape[1]
    mixtures = _GaussianMixtures(np.ones(shape[:2]), np.zeros(shape), np.ones(shape))
    graphs: list[AlignmentGraph] = []

    def select_subset(fraction: float) -> Sequence[TrainingUtterance]:
        return utterances[: 1 + np.searchsorted(ends, max(fraction * ends[-1], _MIN_SUBSET_FRAMES))]

    def realign_range(start: int, end: int) -> list[Array | None]:
        results = []
        for index in range(start, end):
            scores = add_garbage_scores(mixtures.compute_scores(cepstra[index]), aligner.topology, _GARBAGE_MARGIN)
            pdf_ids = aligner.align_pdf_ids(graphs[index], scores * np.float32(_ACOUSTIC_SCALE), spectra[index])
            results.append(None if pdf_ids is None else pdf_ids.astype(np.int16))
        return results

    subset = select_subset(_ITERATIONS[0][0])
    labels: list[Array | None] = [_divide_frames(aligner, item, cepstra[index]) for index, item in enumerate(subset)]
    with threadpool_limits(1, "blas"):
        for iteration, (fraction, component_count) in enumerate(_ITERATIONS):
            progress("Training Gaussians", iteration, len(_ITERATIONS))
            data = [(frames, states) for frames, states in zip(cepstra, labels, strict=False) if states is not None]
            if not data:
                return [None] * len(utterances)
            if component_count > mixtures.weights.shape[1]:
                mixtures = mixtures.split_components(rng).run_em_step(data).run_em_step(data)
            mixtures = mixtures.run_em_step(data)
            if iteration == len(_REGIONAL_ITERATIONS):
                self_loop_probs = estimate_self_loop_probs([states for _, states in data], phones.pdf_count)
                aligner, graphs = ViterbiAligner(phones.build_topology(self_loop_probs), FillerOptions()), []
            for item in select_subset(fraction)[len(graphs) :]:
                transcript = item.regional_transcript if iteration < len(_REGIONAL_ITERATIONS) else item.transcript
                graphs.append(aligner.compile_transcript(transcript))
            labels = [states for batch in map_index_ranges(realign_range, len(graphs), 20) for states in batch]
    return [labels[index] for index in np.argsort(order)]


def _compute_normalized_cepstra(features: Sequence[UtteranceFeatures]) -> list[Array]:
    """Return each utterance's cepstra, scaled to unit variance per speaker."""
    cepstra = [_compute_cepstra(item.load_filterbank()) for item in features]
    by_speaker: dict[str, list[Array]] = {}
    for item, frames in zip(features, cepstra, strict=True):
        by_speaker.setdefault(item.utterance.speaker, []).append(frames)
    for speaker_cepstra in by_speaker.values():
        std = np.concatenate(speaker_cepstra).std(0) + np.float32(1e-3)
        for frames in speaker_cepstra:
            frames /= std
    return cepstra


def _divide_frames(aligner: ViterbiAligner, utterance: TrainingUtterance, cepstra: Array) -> Array:
    """Label runs of low-energy frames as silence, and divide the other frames equally among the states."""
    low, high = np.percentile(cepstra[:, 0], [3, 90])
    is_speech = np.convolve(cepstra[:, 0] > low + 0.35 * (high - low), np.ones(9))[4:-4] > 1
    is_speech |= not is_speech.any()
    variants = map(get_best_variant, utterance.regional_transcript.words)
    units = np.concatenate([aligner.get_units(variant.phones) for variant in variants])[:, None]
    states = (units * STATES_PER_PHONE + np.arange(STATES_PER_PHONE)).ravel().clip(max=aligner.topology.pdf_count)
    labels = np.arange(len(cepstra)) % STATES_PER_PHONE
    labels[is_speech] = states[np.arange(is_speech.sum()) * len(states) // is_speech.sum()]
    return labels.astype(np.int16)


def _compute_cepstra(features: Array) -> Array:
    """Return cepstra with deltas and delta-deltas over 3 frames; the usual 5 would blur phone boundaries."""
    orders = [features @ _DCT]
    for _ in range(2):
        padded = np.concatenate([orders[-1][:1], orders[-1], orders[-1][-1:]])
        orders.append(padded[2:] - padded[:-2])
    return np.concatenate(orders, 1)


@dataclass(frozen=True)
class _GaussianMixtures:
    """Diagonal-covariance mixtures. The array axes are state, component and dimension."""

    weights: Array
    means: Array
    variances: Array

    @cached_property
    def _projection(self) -> Array:
        """The linear map from `[x, x**2, 1]` to log likelihoods. Its axes are moment, component and state."""
        constants = np.log(self.weights) - (np.log(self.variances) + self.means**2 / self.variances).sum(2) / 2
        parts = [self.means / self.variances, -0.5 / self.variances, constants[..., None]]
        return np.ascontiguousarray(np.concatenate(parts, 2).T, np.float32)

    def compute_scores(self, frames: Array) -> Array:
        """Score each state by its best component, which aligns as accurately as the sum and needs no exponentials."""
        scores = _compute_moments(frames) @ self._projection.reshape(len(self._projection), -1)
        return np.asarray(scores.reshape(-1, *self._projection.shape[1:]).max(1))

    def split_components(self, rng: np.random.Generator) -> _GaussianMixtures:
        perturbation = 0.2 * np.sqrt(self.variances) * rng.standard_normal(self.means.shape)
        means = np.concatenate([self.means + perturbation, self.means - perturbation], 1)
        return _GaussianMixtures(np.tile(self.weights / 2, 2), means, np.tile(self.variances, (1, 2, 1)))

    def run_em_step(self, data: Sequence[tuple[Array, Array]]) -> _GaussianMixtures:
        """Re-estimate each state from (frames, states) pairs. States beyond the last one are ignored."""
        frames, states = map(np.concatenate, zip(*data, strict=True))
        order, dim = np.argsort(states, kind="stable"), frames.shape[1]
        offsets = compute_offsets(np.bincount(states, minlength=len(self.weights)))

        def accumulate_stats(state: int, _: int) -> Array:
            rows = order[offsets[state] : offsets[state + 1]]
            moments = _compute_moments(frames[rows[:: 1 + len(rows) // _MAX_STATE_FRAMES]])
            scores = moments @ self._projection[:, :, state]
            likelihoods = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -30))
            return np.asarray((likelihoods / likelihoods.sum(1, keepdims=True)).T @ moments)

        stats = np.array(list(map_index_ranges(accumulate_stats, len(self.weights), 1)), np.float64)
        state_stats = stats.sum(1, keepdims=True) + _PRIOR_FRAMES * np.append(np.zeros(dim), np.ones(dim + 1))
        stats += _PRIOR_FRAMES * state_stats / state_stats[..., -1:]
        counts = stats[..., -1:]
        means = stats[..., :dim] / counts
        variances = np.maximum(stats[..., dim:-1] / counts - means**2, _VARIANCE_FLOOR)
        return _GaussianMixtures(counts[..., 0] / counts.sum(1), means, variances)


def _compute_moments(frames: Array) -> Array:
    return np.concatenate([frames, frames * frames, np.ones((len(frames), 1), np.float32)], 1)
