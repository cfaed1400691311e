"""Providers for other models: precomputed matrices, and a user's `EmissionSource`."""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError
from lexadapt.corpus.audio import WaveformInput, load_waveform, read_audio_blocks, read_audio_duration
from lexadapt.corpus.records import Audio, Corpus, Seconds, Utterance
from lexadapt.emissions.job_context import JobContext
from lexadapt.emissions.matrices import MatrixReader, match_matrices, store_matrix, to_log_probs, to_matrix
from lexadapt.emissions.options import TopologyKind, Units
from lexadapt.emissions.providers import EmissionLoader, EmissionProvider, LoadersAndFailures
from lexadapt.graph.transcript import FillerOptions
from lexadapt.search.decoding_graph import DecodingWeights
from lexadapt.search.topology import Topology
from lexadapt.search.utterance_alignment import Emissions
from lexadapt.search.viterbi_aligner import add_garbage_scores

_GARBAGE_MARGIN = 3.0
_CHARACTERS_PER_SECOND = 15


class EmissionSource(Protocol):
    """An acoustic model that `Aligner`, `Decoder` and the speech jobs accept in place of the built-in one.

    Any object with these members works: it needs no base class, and is called only in the process that owns it.
    It receives audio at 16,000 Hz, or at the rate in its optional `sample_rate` attribute.

    Attributes:
        units: The phone of each column, as a list or as a mapping of phones to columns. With the hmm topology, a
            phone has one column per state, in order.
        topology: Either ctc or hmm.
        frame_shift: The time between frames, in seconds.
    """

    @property
    def units(self) -> Units: ...

    @property
    def topology(self) -> TopologyKind: ...

    @property
    def frame_shift(self) -> float: ...

    def compute_emissions(self, waveform: Array) -> ArrayLike:
        """Compute the emissions of one utterance.

        Args:
            waveform: Mono float32 samples from -1 to 1.

        Returns:
            Unscaled log probabilities, as an array or a tensor of shape (frames, columns).
        """


@dataclass
class _MatrixProvider(EmissionProvider):
    """The search settings for another model's emission matrices."""

    topology: Topology
    frame_shift: Seconds
    scale: float
    fillers = FillerOptions(insertion_cost=8.0, deletion_cost=12.0)

    def __post_init__(self) -> None:
        self.weights = DecodingWeights(acoustic_scale=0.1 if self.topology.blank is None else 1.0, word_penalty=0.0)

    def _create_loader(
        self, utterance: Utterance, recording_duration: Seconds | None, reader: MatrixReader, for_decoding: bool
    ) -> EmissionLoader:
        end = utterance.end or recording_duration or utterance.start + len(utterance.text) / _CHARACTERS_PER_SECOND
        settings = self.topology, self.frame_shift, 1.0 if for_decoding else self.scale
        load = partial(_load_emissions, utterance, recording_duration, reader, *settings)
        return EmissionLoader(utterance, end - utterance.start, load)


@dataclass
class PrecomputedEmissionProvider(_MatrixProvider):
    readers: dict[str, MatrixReader]

    def create_loaders(self, corpus: Corpus, *, for_decoding: bool = False) -> LoadersAndFailures:
        readers = match_matrices(self.readers, [utterance.id for utterance in corpus.utterances])
        # The audio is optional, but its duration reveals an incorrect frame shift.
        loaders = [
            self._create_loader(utterance, read_audio_duration(utterance.audio), readers[utterance.id], for_decoding)
            for utterance in corpus.utterances
            if utterance.id in readers
        ]
        missing = [utterance.id for utterance in corpus.utterances if utterance.id not in readers]
        return loaders, dict.fromkeys(missing, "there is no emission matrix for this ID")


@dataclass
class SourceEmissionProvider(_MatrixProvider):
    """Runs `source` in this process, since it need not be picklable. Workers read its matrices from disk."""

    source: EmissionSource
    sample_rate: int
    context: JobContext
    _stored: dict[tuple[Audio, Seconds, Seconds | None], tuple[Seconds, MatrixReader]] = field(default_factory=dict)

    def create_loaders(self, corpus: Corpus, *, for_decoding: bool = False) -> LoadersAndFailures:
        loaders, failures = [], {}
        read_samples = lru_cache(1)(self._read_samples)  # Consecutive utterances often share a recording.
        for index, utterance in enumerate(corpus.utterances, 1):
            if utterance.audio is None:
                raise LexadaptError("the corpus has no wav.scp", "Add one that lists the audio files.", corpus.path)
            try:
                if (key := (utterance.audio, utterance.start, utterance.end)) not in self._stored:
                    samples = read_samples(utterance.audio)
                    matrix = self._compute_matrix(samples, utterance.start, utterance.end)
                    self._stored[key] = len(samples) / self.sample_rate, store_matrix(matrix, self.context.scratch)
                loaders.append(self._create_loader(utterance, *self._stored[key], for_decoding))
            except LexadaptError as error:
                failures[utterance.id] = str(error)
            self.context.progress("Computing emissions", index, len(corpus.utterances))
        return loaders, failures

    def create_waveform_loader(
        self, utterance: Utterance, waveform: WaveformInput, sample_rate: int, *, for_decoding: bool = False
    ) -> EmissionLoader:
        samples = load_waveform(waveform, sample_rate, self.sample_rate)
        reader = partial(to_matrix, self._compute_matrix(samples, 0.0, None))
        return self._create_loader(utterance, len(samples) / self.sample_rate, reader, for_decoding)

    def _read_samples(self, audio: Audio) -> Array:
        return np.concatenate([np.zeros(0, np.float32), *read_audio_blocks(audio, self.sample_rate)])

    def _compute_matrix(self, samples: Array, start: Seconds, end: Seconds | None) -> Array:
        segment = samples[round(start * self.sample_rate) : None if end is None else round(end * self.sample_rate)]
        if start < 0 or len(segment) < self.frame_shift * self.sample_rate:
            duration = len(samples) / self.sample_rate
            raise LexadaptError(f"the audio is {duration:g} s long, and has no complete frame from {start:g} s")
        # The source gets a copy, because other utterances can share `samples`.
        return to_matrix(self.source.compute_emissions(segment.copy()))


def _load_emissions(
    utterance: Utterance,
    recording_duration: Seconds | None,
    reader: MatrixReader,
    topology: Topology,
    frame_shift: Seconds,
    scale: float,
) -> Emissions:
    log_probs = to_log_probs(reader(), topology.pdf_count)
    scores = add_garbage_scores(log_probs, topology, _GARBAGE_MARGIN) * np.float32(scale)
    start, duration = utterance.start, len(scores) * frame_shift
    end = utterance.end or recording_duration or start + duration
    if abs(end - start - duration) > 0.2 * duration + 6 * frame_shift:
        message = f"the {len(scores):,} emission frames last {duration:.2f} s, and the audio {end - start:.2f} s"
        raise LexadaptError(message, "Check `frame_shift`, and that the shape is (frames, tokens).")
    # If the last frame starts after the audio ends, shorten all frames, so that the last phone has a duration.
    if start + duration - frame_shift >= end - 1e-3:
        frame_shift = min(frame_shift, (end - start) / len(scores))
    return Emissions(utterance._replace(end=end), max(recording_duration or 0, end), start, frame_shift, scores)
