"""Log mel energies as Kaldi defines them, with `snip_edges=false`. This is twice as fast as kaldi-native-fbank."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lexadapt.base.arrays import Array

SAMPLE_RATE, SHIFT_SAMPLES, WINDOW_SAMPLES, MEL_BINS = 16_000, 160, 320, 40
FRAME_SECONDS = SHIFT_SAMPLES / SAMPLE_RATE
_FFT_SIZE, _PREEMPHASIS, _POWER_FLOOR = 512, np.float32(0.97), np.finfo(np.float32).eps
# The Povey window, scaled to bring samples to the range of 16-bit integers.
_WINDOW = (32768 * np.hanning(WINDOW_SAMPLES) ** 0.85).astype(np.float32)
_FFT_MELS = np.log1p(np.arange(_FFT_SIZE // 2 + 1) * SAMPLE_RATE / _FFT_SIZE / 700)
_MEL_EDGES, _MEL_STEP = np.linspace(np.log1p(20 / 700), _FFT_MELS[-1], MEL_BINS + 2, retstep=True)
_MEL_FILTERS = np.maximum(0, 1 - np.abs(_FFT_MELS[:, None] - _MEL_EDGES[1:-1]) / _MEL_STEP).astype(np.float32)


def compute_filterbank(blocks: Iterable[Array]) -> tuple[Array, int]:
    """Return the float16 frames of a stream of samples, and the sample count."""
    padding = (WINDOW_SAMPLES - SHIFT_SAMPLES) // 2
    parts, sample_count, buffer = [np.zeros((0, MEL_BINS), np.float16)], 0, np.zeros(0, np.float32)
    for block in filter(len, blocks):
        buffer = np.concatenate([buffer, block]) if sample_count else np.pad(block, (padding, 0), "symmetric")
        sample_count += len(block)
        if len(buffer) >= WINDOW_SAMPLES:
            parts.append(_compute_energies(buffer))
            buffer = buffer[len(parts[-1]) * SHIFT_SAMPLES :]
    if sample_count:
        parts.append(_compute_energies(np.pad(buffer, (0, WINDOW_SAMPLES), "symmetric")))
    return np.concatenate(parts)[: (sample_count + SHIFT_SAMPLES // 2) // SHIFT_SAMPLES], sample_count


def _compute_energies(samples: Array) -> Array:
    dc_offsets = sliding_window_view(samples, WINDOW_SAMPLES)[::SHIFT_SAMPLES].mean(1, keepdims=True)
    emphasized = np.append(samples[:1] * (1 - _PREEMPHASIS), samples[1:] - _PREEMPHASIS * samples[:-1])
    frames = sliding_window_view(emphasized, WINDOW_SAMPLES)[::SHIFT_SAMPLES] - dc_offsets * (1 - _PREEMPHASIS)
    spectra = np.fft.rfft(frames * _WINDOW, _FFT_SIZE)
    power = (spectra.real**2 + spectra.imag**2).astype(np.float32, copy=False)
    return np.asarray(np.log(np.maximum(power @ _MEL_FILTERS, _POWER_FLOOR)), np.float16)
