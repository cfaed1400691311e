"""The training schedule, and minibatches of labeled chunks, augmented to simulate other speakers and microphones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from lexadapt.acoustic.features import UtteranceFeatures
from lexadapt.acoustic.filterbank import MEL_BINS
from lexadapt.acoustic.network import STRIDE, splice_frames
from lexadapt.acoustic.phone_set import STATES_PER_PHONE
from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError, validate_seed
from lexadapt.base.executor import batch_by_size

BATCH_SIZE, _LABELS_PER_CHUNK = 48, 64
CHUNK_FRAMES = _LABELS_PER_CHUNK * STRIDE
_MAX_POOL_VALUES = 300_000_000
_MAX_LOG_TEMPO, _MAX_LOG_WARP, _TILT_STD, _GAIN_STD = 0.15, 0.14, 0.12, 0.25
_MAX_MASKED_BINS, _MAX_SPLICES, _MAX_SPLICE_PHONES = 6, 12, 40
_WARMUP_STEPS, _DECAY_FRACTION, _MIN_STEPS, _MIN_BATCH_SIZE = 20, 0.7, 60, 8


class LabeledFeatures(NamedTuple):
    """An utterance with one state per frame. The loss ignores states beyond the network's last output."""

    features: UtteranceFeatures
    states: Array


@dataclass(frozen=True)
class TrainingSchedule:
    """Step count, learning rate and batch size. `epochs=None` means from 50 for a small corpus to 4 for a large one."""

    epochs: float | None
    seed: int
    align_only: bool = False

    def __post_init__(self) -> None:
        if self.epochs is not None and not 0 < self.epochs <= 10_000:
            raise LexadaptError(f"`epochs` is {self.epochs:g}", "Pass a number above 0 and at most 10,000, such as 20.")
        validate_seed(self.seed)

    def compute_rate_factors(self, frame_count: int, epoch_fraction: float = 1.0) -> Array:
        """Return the learning-rate factor of each step: linear warmup, a plateau at 1, and linear decay."""
        epochs = self.epochs or min(50, max(4, 18_000 / math.sqrt(frame_count)))
        step_count = round(epoch_fraction * max(_MIN_STEPS, round(epochs * frame_count / (BATCH_SIZE * CHUNK_FRAMES))))
        steps = np.arange(step_count)
        warmup = (steps + 1) / min(_WARMUP_STEPS, step_count / 6)
        return np.asarray(np.minimum(warmup, (step_count - steps) / (_DECAY_FRACTION * step_count)).clip(max=1))

    def compute_batch_size(self, frame_count: int) -> int:
        """Shrink the batch if `epochs` over a small corpus would otherwise take fewer than `_MIN_STEPS` steps."""
        if self.epochs is None:
            return BATCH_SIZE
        return min(BATCH_SIZE, max(_MIN_BATCH_SIZE, round(self.epochs * frame_count / (_MIN_STEPS * CHUNK_FRAMES))))


def generate_batches(
    data: Sequence[LabeledFeatures], context: int, size: int, ignore_index: int, rng: Generator, splice_phones: bool
) -> Iterator[tuple[Array, Array]]:
    """Yield an infinite stream of network inputs for `size` chunks, with the state of every `STRIDE`th frame."""
    length = STRIDE * (_LABELS_PER_CHUNK - 1) + 1 + 2 * context
    shuffled = (data[index] for index in rng.permutation(len(data)))
    pools = list(batch_by_size(shuffled, lambda item: len(item.states) * item.features.input_dim, _MAX_POOL_VALUES))
    inputs = states = None
    while True:
        for pool in pools:
            if inputs is None or states is None or len(pools) > 1:
                inputs, states = _concatenate_utterances(pool, context // 2, ignore_index)
                boundaries = np.flatnonzero(np.diff(states // STATES_PER_PHONE, prepend=-1))
            for _ in range(1 + len(states) // (size * CHUNK_FRAMES)):
                tempos = np.exp(rng.uniform(-_MAX_LOG_TEMPO, _MAX_LOG_TEMPO, (size, 1)))
                frames = (rng.integers(len(states), size=(size, 1)) + np.arange(length) * tempos).astype(np.int64)
                frames = (_splice_phones(frames, boundaries, rng) if splice_phones else frames) % len(states)
                chunks = inputs[frames]
                chunks[..., :MEL_BINS] = _augment_features(chunks[..., :MEL_BINS].astype(np.float32), rng)
                yield splice_frames(chunks, STRIDE), states[frames[:, context:-context:STRIDE]]


def _concatenate_utterances(pool: Sequence[LabeledFeatures], padding: int, ignore_index: int) -> tuple[Array, Array]:
    """Pad each utterance by repeating its first and last frames, as inference does, and concatenate them."""
    pad_width = (padding, padding), (0, 0)
    inputs = [np.pad(features.load_inputs().astype(np.float16), pad_width, "edge") for features, _ in pool]
    states = [np.pad(states, padding, constant_values=ignore_index) for _, states in pool]
    return np.concatenate(inputs), np.concatenate(states).astype(np.int64)


def _splice_phones(frames: Array, boundaries: Array, rng: Generator) -> Array:
    """Jump from random phone boundaries to nearby ones, so that the network cannot memorize canonical forms."""
    size, length = frames.shape
    rows, splice_probs = np.arange(size), rng.random(size)
    for position in np.linspace(0, length - 1, _MAX_SPLICES, dtype=np.int64):
        source = np.searchsorted(boundaries, frames[rows, position], "right").clip(max=len(boundaries) - 1)
        target = (source + rng.integers(-_MAX_SPLICE_PHONES, _MAX_SPLICE_PHONES + 1, size)) % len(boundaries)
        jumps = (boundaries[target] - boundaries[source]) * (rng.random(size) < splice_probs)
        frames = frames + jumps[:, None] * ((frames >= boundaries[source, None]) & (np.arange(length) > position))
    return frames


def _augment_features(chunks: Array, rng: Generator) -> Array:
    """Apply frequency warping, frequency masking and a smooth random channel response."""
    size, bins = len(chunks), np.arange(MEL_BINS)
    # Vocal tract length scales all frequencies, which moves the high mel bins the most.
    max_mel, warp_factors = np.log1p(8000 / 700), np.exp(rng.uniform(-_MAX_LOG_WARP, _MAX_LOG_WARP, (size, 1)))
    frequencies = np.expm1((bins + 1) / (MEL_BINS + 1) * max_mel) * warp_factors
    warped_bins = (np.log1p(frequencies) / max_mel * (MEL_BINS + 1) - 1).clip(0, MEL_BINS - 1)
    warps = np.maximum(0, 1 - np.abs(bins[:, None] - warped_bins[:, None, :]))
    starts, widths = rng.integers(MEL_BINS, size=(size, 1)), rng.integers(_MAX_MASKED_BINS + 1, size=(size, 1))
    # 10% of the chunks lose the bins that telephone or 8 kHz audio lacks.
    is_out_of_band = (rng.random((size, 1)) < 0.1) & (bins >= 0.75 * MEL_BINS)
    warps *= ~(((bins >= starts) & (bins < starts + widths)) | is_out_of_band)[:, None, :]
    cosines = np.cos(np.pi / MEL_BINS * np.outer(np.arange(6), bins + 0.5))
    responses = (rng.standard_normal((size, 6)) * [_GAIN_STD, *[_TILT_STD] * 5]) @ cosines
    return np.asarray(chunks @ warps.astype(np.float32) + responses[:, None, :].astype(np.float32))
