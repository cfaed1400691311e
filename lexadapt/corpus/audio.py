"""Audio input from files, commands and arrays, as validated mono samples at a requested rate."""

import io
import subprocess
from collections.abc import Iterable, Iterator
from itertools import count, takewhile
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike

from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.corpus.records import Audio

type WaveformInput = ArrayLike | StrPath
MAX_HOURS, _BLOCK_SECONDS, _MAX_CHANNELS = 10, 20, 32


def load_waveform(waveform: WaveformInput, sample_rate: int, target_rate: int) -> Array:
    """Return mono float32 samples at `target_rate`, from an array or a tensor at `sample_rate`, or from a file."""
    if isinstance(waveform, str | PathLike):
        blocks = read_audio_blocks(Audio(str(Path(waveform))), target_rate)
    elif not (isinstance(sample_rate, Real) and 1000 <= sample_rate <= 1_000_000):
        raise LexadaptError(f"`sample_rate` is {sample_rate!r}", "Pass a rate in Hz from 1,000 to 1,000,000.")
    else:
        blocks = _convert_blocks(split_blocks(_convert_to_pcm(waveform), sample_rate), sample_rate, target_rate, None)
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def split_blocks(samples: Array, rate: int) -> list[Array]:
    """Split `samples` into the blocks in which a file is read, so that floating-point results are the same."""
    size = int(_BLOCK_SECONDS * rate)
    return np.split(samples, range(size, len(samples), size))


def read_audio_blocks(audio: Audio, rate: int) -> Iterator[Array]:
    """Yield blocks of mono samples in [-1, 1], resampled to `rate`."""
    path = None if audio.is_command else audio.source
    try:
        with soundfile.SoundFile(_open_source(audio)) as file:
            # A file that was written to a pipe declares the maximum length.
            _validate_duration(file.frames / file.samplerate if file.frames < 2**62 else 0)
            blocks = (file.read(_BLOCK_SECONDS * file.samplerate, "float32", always_2d=True) for _ in count())
            yield from _convert_blocks(takewhile(len, blocks), file.samplerate, rate, audio.channel)
    except soundfile.LibsndfileError as error:
        hint = "Use WAV, FLAC, Ogg, MP3 or uncompressed SPHERE."
        raise LexadaptError(f"the audio cannot be read ({error.error_string.rstrip('.')})", hint, path) from None
    except UnicodeEncodeError:
        raise LexadaptError("the path has bytes that are not UTF-8", "Rename the file or directory.", path) from None
    except LexadaptError as error:
        raise error.with_location(path) from None


def read_audio_duration(audio: Audio | None) -> float | None:
    """Return the duration in seconds from a file's header, or None if it is unreadable. No command is run."""
    try:
        return None if audio is None or audio.is_command else float(soundfile.info(audio.source).duration)
    except soundfile.LibsndfileError, UnicodeEncodeError:
        return None


def _validate_duration(seconds: float) -> None:
    if seconds > 3600 * MAX_HOURS:
        raise LexadaptError(f"the recording is over {MAX_HOURS} hours long", "Split it into shorter recordings.")


def _open_source(audio: Audio) -> str | io.BytesIO:
    if not audio.is_command:
        if not Path(audio.source).is_file():
            raise LexadaptError("there is no such audio file", "Check the path.")
        return audio.source
    process = subprocess.run(audio.source, shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    if process.returncode:
        stderr = " ".join(process.stderr.decode(errors="replace").split())[-200:]
        raise LexadaptError(f"{audio.source!r} exited with status {process.returncode} ({stderr})", "Fix the command.")
    return io.BytesIO(process.stdout)


def _convert_to_pcm(waveform: Any) -> Array:
    """Return float32 (samples, channels), with integers scaled to [-1, 1]. The shorter axis is the channel axis."""
    if hasattr(waveform, "detach"):  # A torch tensor. numpy has no bfloat16.
        waveform = (waveform.float() if waveform.is_floating_point() else waveform).numpy(force=True)
    dtype = waveform.dtype if isinstance(waveform, np.ndarray) else np.dtype(object)
    if dtype.kind != "f" and dtype.name not in ("uint8", "int8", "int16", "int32"):
        actual = f"has dtype {dtype}" if isinstance(waveform, np.ndarray) else f"is a {type(waveform).__name__}"
        raise LexadaptError(f"`waveform` {actual}", "Pass a path, or an array or tensor of floats or 8- to 32-bit PCM.")
    samples = waveform[:, None] if waveform.ndim == 1 else waveform
    if samples.ndim != 2 or not 0 < min(samples.shape) <= _MAX_CHANNELS:
        hint = f"Pass (samples,), (channels, samples) or (samples, channels), with 1 to {_MAX_CHANNELS} channels."
        raise LexadaptError(f"`waveform` has shape {waveform.shape}", hint)
    pcm = np.ascontiguousarray(samples.T if len(samples) < samples.shape[1] else samples, np.float32)
    return pcm if dtype.kind == "f" else pcm / 2 ** (8 * dtype.itemsize - 1) - (dtype.kind == "u")


def _convert_blocks(blocks: Iterable[Array], rate: int, target_rate: int, channel: int | None) -> Iterator[Array]:
    """Select `channel` (or mix all channels), validate and resample blocks of shape (samples, channels)."""
    resampler, seconds = soxr.ResampleStream(rate, target_rate, 1), 0.0
    for block in blocks:
        index = 0 if block.shape[1] == 1 else channel  # A command may already have selected the channel.
        if index is not None and index >= block.shape[1]:
            raise LexadaptError(f"the audio has no channel {channel}", "Channel indices start at 0.")
        samples = block.mean(1) if index is None else np.ascontiguousarray(block[:, index])
        if not np.isfinite(samples).all():
            raise LexadaptError("the audio has NaN or infinite samples", "Export it again.")
        _validate_duration(seconds := seconds + len(block) / rate)
        yield samples if rate == target_rate else resampler.resample_chunk(samples)
    if rate != target_rate:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
