"""Network input features: computed once per recording, cached on disk and mean-normalized per speaker."""

import hashlib
import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexadapt.acoustic.encoder import ENCODER_SUBSAMPLING, SpeechEncoder
from lexadapt.acoustic.filterbank import FRAME_SECONDS, MEL_BINS, SAMPLE_RATE, compute_filterbank
from lexadapt.base.arrays import Array, write_npy
from lexadapt.base.errors import LexadaptError
from lexadapt.base.executor import Executor, batch_by_size
from lexadapt.base.output import translate_write_errors
from lexadapt.base.progress import ProgressCallback
from lexadapt.base.staging import write_atomically
from lexadapt.corpus.audio import read_audio_blocks, split_blocks
from lexadapt.corpus.records import Audio, Corpus, Seconds, Utterance

SILENT_AUDIO_MESSAGE = "the audio is silent"
_CACHE_VERSION, _BYTES_PER_TASK = 1, 4_000_000
_MAX_OVERSHOOT_SECONDS = 0.5  # The default of Kaldi's extract-segments.
# In nats of energy: the dynamic range of speech below the loudest frames, and the minimum range of non-silent audio.
_SPEECH_RANGE, _MIN_RANGE = 6.0, 1.0
_MAX_FIXED_MEAN_FRAMES, _MEAN_HOP_FRAMES, _MEAN_RADIUS_FRAMES = 6000, 300, 1000
_FEATURE_SCALE, _ENERGY_FLOOR = 3.0, -12.0
_LOUDNESS_WEIGHTS = 6 * np.exp(-np.linspace(0, 1, MEL_BINS, dtype=np.float32))


class UtteranceFeatures(NamedTuple):
    """A reference to frames `start_frame:end_frame` of the recording that is cached at `path`."""

    utterance: Utterance
    recording_duration: Seconds
    path: Path
    start_frame: int
    end_frame: int
    speaker_mean: Array
    encoder: SpeechEncoder | None = None

    @property
    def frame_count(self) -> int:
        return self.end_frame - self.start_frame

    @property
    def input_dim(self) -> int:
        return MEL_BINS + (self.encoder.width if self.encoder else 0)

    def load_inputs(self) -> Array:
        """Return the network input: the filterbank columns, followed by the encoder columns."""
        if self.encoder is None:
            return self.load_filterbank()
        rows = np.load(_get_encoder_cache_path(self.path, self.encoder), "r")
        return _append_encoder_rows(self.load_filterbank(), rows, self.start_frame)

    def load_filterbank(self) -> Array:
        return _normalize_energies(np.load(self.path, "r")[1:][self.start_frame : self.end_frame], self.speaker_mean)


class WaveformFeatures(NamedTuple):
    """The network input of an utterance that is a complete waveform in memory."""

    utterance: Utterance
    recording_duration: Seconds
    inputs: Array
    start_frame: int = 0

    @property
    def frame_count(self) -> int:
        return len(self.inputs)

    def load_inputs(self) -> Array:
        return self.inputs


class CorpusFeatures(NamedTuple):
    utterances: list[UtteranceFeatures]
    failures: dict[str, str]


def compute_waveform_inputs(samples: Array, encoder: SpeechEncoder | None = None, device: str = "auto") -> Array:
    """Return the network input for mono `samples` at `SAMPLE_RATE`, as for a speaker with this one utterance."""
    blocks = split_blocks(samples, SAMPLE_RATE)
    energies = compute_filterbank(blocks)[0][: round(len(samples) / SAMPLE_RATE / FRAME_SECONDS)]
    features = _normalize_energies(energies, _detect_speech(energies).mean(0))
    return _append_encoder_rows(features, encoder.encode_audio(blocks, device), 0) if encoder else features


def compute_corpus_features(
    corpus: Corpus,
    cache: Path,
    executor: Executor,
    progress: ProgressCallback,
    encoder: SpeechEncoder | None = None,
    device: str = "auto",
) -> CorpusFeatures:
    """Fill `cache`. Each utterance of `corpus` gets either features or a failure message."""
    by_audio: dict[Audio, list[Utterance]] = {}
    for utterance in corpus.utterances:
        if utterance.audio is None:
            raise LexadaptError("the corpus has no wav.scp", "Add one that lists the audio files.", corpus.path)
        by_audio.setdefault(utterance.audio, []).append(utterance)
    recordings = [(audio, *_locate_cache_entry(audio, cache), utterances) for audio, utterances in by_audio.items()]
    results, failures = dict[str, tuple[UtteranceFeatures, int]](), dict[str, str]()
    with translate_write_errors(cache):
        (cache / "features").mkdir(parents=True, exist_ok=True)
        batches = batch_by_size(recordings, lambda recording: recording[2], _BYTES_PER_TASK)
        for batch_results, batch_failures in executor.map_tasks(_process_recordings, batches):
            results |= batch_results
            failures |= batch_failures
            progress("Computing features", len(results) + len(failures), len(corpus.utterances))
    weighted = [results[utterance.id] for utterance in corpus.utterances if utterance.id in results]
    sums: dict[str, Array] = {}
    for item, weight in weighted:
        sums[item.utterance.speaker] = sums.get(item.utterance.speaker, 0) + weight * np.append(item.speaker_mean, 1)
    means = {speaker: (total[:-1] / total[-1]).astype(np.float32) for speaker, total in sums.items()}
    features = [item._replace(speaker_mean=means[item.utterance.speaker], encoder=encoder) for item, _ in weighted]
    if encoder:  # This runs in the main process, because torch itself uses all cores or the GPU.
        paths = {_get_encoder_cache_path(item.path, encoder): item.utterance.audio for item in features}
        missing = {path: audio for path, audio in paths.items() if audio and _load_array(path) is None}
        for index, (path, audio) in enumerate(missing.items()):
            progress("Running the encoder", index, len(missing))
            rows = encoder.encode_audio(read_audio_blocks(audio, SAMPLE_RATE), device)
            with translate_write_errors(path.parent), write_atomically(path) as staging_path:
                write_npy(staging_path, rows)
    return CorpusFeatures(features, failures)


def compute_loudness(features: Array) -> Array:
    """Return compressed spectra, weighted toward the low bins, whose distances approximate perceptual ones."""
    compressed = np.exp(np.float32(0.15 * _FEATURE_SCALE) * features[:, :MEL_BINS].clip(max=3))
    return np.asarray(compressed * _LOUDNESS_WEIGHTS)


def _append_encoder_rows(features: Array, rows: Array, start_frame: int) -> Array:
    indices = (start_frame + np.arange(len(features))) // ENCODER_SUBSAMPLING
    return np.concatenate([features, rows[indices.clip(max=len(rows) - 1)]], 1)


def _normalize_energies(energies: Array, speaker_mean: Array) -> Array:
    energies = np.asarray(energies, np.float32)
    mean = speaker_mean if len(energies) <= _MAX_FIXED_MEAN_FRAMES else _compute_running_mean(energies, speaker_mean)
    # The floor raises digital silence to the level of room noise.
    return np.asarray(np.maximum(energies - mean, _ENERGY_FLOOR) / np.float32(_FEATURE_SCALE))


def _compute_running_mean(frames: Array, default: Array) -> Array:
    """Track the speakers and microphones of a long recording. A window without speech gets the `default` mean."""
    centers = np.arange(0, len(frames) + _MEAN_HOP_FRAMES, _MEAN_HOP_FRAMES)
    windows = (frames[max(0, center - _MEAN_RADIUS_FRAMES) : center + _MEAN_RADIUS_FRAMES] for center in centers)
    means = np.array([_select_speech(w).mean(0) if np.ptp(w.mean(1)) > _SPEECH_RANGE else default for w in windows])
    indices, offsets = np.divmod(np.arange(len(frames)), _MEAN_HOP_FRAMES)
    fractions = (offsets / _MEAN_HOP_FRAMES).astype(np.float32)[:, None]
    return np.asarray(means[indices] + np.diff(means, axis=0)[indices] * fractions)


def _select_speech(frames: Array) -> Array:
    ranked = np.sort(levels := frames.mean(1))
    peak = ranked[-1 - len(levels) // 30]
    return np.asarray(frames[levels >= max(peak - _SPEECH_RANGE, (peak + ranked[len(levels) // 20]) / 2)])


def _detect_speech(energies: Array) -> Array:
    """Return the speech frames of an utterance. Raise LexadaptError if it is too short or silent."""
    if len(energies) < 3:
        raise LexadaptError(f"the audio is only {len(energies) * FRAME_SECONDS:.2f} s long")
    frames = np.asarray(energies, np.float32)
    ranked = np.sort(frames.mean(1))
    if ranked[-3] - ranked[min(2, len(ranked) - 3)] < _MIN_RANGE:
        raise LexadaptError(SILENT_AUDIO_MESSAGE)
    return _select_speech(frames)


def _get_encoder_cache_path(path: Path, encoder: SpeechEncoder) -> Path:
    key = repr(encoder).removeprefix("Speech")  # Existing caches are keyed by "Encoder(name=...)".
    return path.with_suffix(f".{hashlib.sha256(key.encode()).hexdigest()[:12]}.npy")


def _load_array(path: Path) -> Array | None:
    try:
        return np.asarray(np.load(path, "r"))
    except OSError, ValueError, EOFError:
        return None


def _locate_cache_entry(audio: Audio, cache: Path) -> tuple[Path, int]:
    """Return a cache path that is keyed by all the inputs of `audio`, and the estimated work in bytes."""
    names = re.split(r"""[\s'"<|]+""", audio.source) if audio.is_command else [audio.source]
    stats = [path.stat() for path in map(Path, names) if path.is_file()]
    key: tuple[object, ...] = (_CACHE_VERSION, audio, [(s.st_size, s.st_mtime_ns, s.st_ino) for s in stats])
    if audio.is_command and not stats:
        key += (uuid.uuid4(),)
    path = cache / "features" / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npy"
    size = sum(stat.st_size for stat in stats) or 100_000
    return path, size // 30 if path.exists() else size


def _load_or_compute_energies(audio: Audio, path: Path) -> tuple[Array, Seconds]:
    """Return a recording's filterbank and duration. The first row of the cache file stores the sample count."""
    if (rows := _load_array(path)) is not None:
        return rows[1:], int(np.array(rows[0]).view(np.int64)[0]) / SAMPLE_RATE
    energies, sample_count = compute_filterbank(read_audio_blocks(audio, SAMPLE_RATE))
    header = np.full((1, MEL_BINS // 4), sample_count, np.int64).view(np.float16)
    with write_atomically(path) as staging_path:
        write_npy(staging_path, np.concatenate([header, energies]))
    return energies, sample_count / SAMPLE_RATE


def _process_recordings(
    recordings: Sequence[tuple[Audio, Path, int, list[Utterance]]],
) -> tuple[dict[str, tuple[UtteranceFeatures, int]], dict[str, str]]:
    """Return each utterance's features, with its own mean, and its speech frame count; and the failures."""
    results, failures = dict[str, tuple[UtteranceFeatures, int]](), dict[str, str]()
    for audio, path, _, utterances in recordings:
        try:
            energies, duration = _load_or_compute_energies(audio, path)
        except LexadaptError as error:
            failures |= {utterance.id: str(error) for utterance in utterances}
            continue
        for utterance in utterances:
            try:
                results[utterance.id] = _extract_utterance(utterance, path, energies, duration)
            except LexadaptError as error:
                failures[utterance.id] = error.problem
    return results, failures


def _extract_utterance(
    utterance: Utterance, path: Path, energies: Array, duration: Seconds
) -> tuple[UtteranceFeatures, int]:
    start, end = utterance.start, duration if utterance.end is None else utterance.end
    if start < 0 or end > duration + _MAX_OVERSHOOT_SECONDS or (utterance.end is not None and end <= start):
        raise LexadaptError(f"the segment {start:g} to {end:g} s is not within the recording's {duration:g} s")
    end = min(end, duration)
    frames = round(start / FRAME_SECONDS), min(len(energies), round(end / FRAME_SECONDS))
    speech = _detect_speech(energies[slice(*frames)])
    return UtteranceFeatures(utterance._replace(end=end), duration, path, *frames, speech.mean(0)), len(speech)
