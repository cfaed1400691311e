"""Inference with the built-in model: emissions for the search, and frame labels for further training."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lexadapt.acoustic.features import UtteranceFeatures, WaveformFeatures, compute_loudness
from lexadapt.acoustic.filterbank import FRAME_SECONDS
from lexadapt.acoustic.model import DECODING_SUBSAMPLING, AcousticModel
from lexadapt.base.arrays import Array
from lexadapt.base.executor import Executor, batch_by_size
from lexadapt.base.progress import ProgressCallback
from lexadapt.graph.transcript import FillerOptions, Transcript
from lexadapt.search.utterance_alignment import AlignmentFailure, Emissions, align_segments
from lexadapt.search.viterbi_aligner import ViterbiAligner, add_garbage_scores

DEFAULT_FILLERS = FillerOptions(insertion_cost=4.0, deletion_cost=7.0)
# The scale offsets the correlation between neighboring frames, which an encoder increases.
_ACOUSTIC_SCALE, _ENCODER_ACOUSTIC_SCALE = 0.2, 0.1
_GARBAGE_MARGIN, _FRAMES_PER_TASK = 2.5, 20_000
type _Example = tuple[UtteranceFeatures, Transcript]


def compute_alignment_emissions(
    model: AcousticModel, features: UtteranceFeatures | WaveformFeatures, scale: float | None = None
) -> Emissions:
    inputs, start = features.load_inputs(), features.start_frame * FRAME_SECONDS
    scores = add_garbage_scores(model.compute_log_likelihoods(inputs), model.topology, _GARBAGE_MARGIN)
    scores *= np.float32(scale or (_ENCODER_ACOUSTIC_SCALE if model.encoder else _ACOUSTIC_SCALE))
    spectra = compute_loudness(inputs)
    return Emissions(features.utterance, features.recording_duration, start, FRAME_SECONDS, scores, spectra)


def compute_decoding_emissions(model: AcousticModel, features: UtteranceFeatures | WaveformFeatures) -> Emissions:
    """Return emissions without an acoustic scale. Each row is weighted as `DECODING_SUBSAMPLING` frames."""
    log_likelihoods = model.compute_log_likelihoods(features.load_inputs(), for_decoding=True)
    scores = add_garbage_scores(log_likelihoods, model.topology, _GARBAGE_MARGIN)
    scores *= DECODING_SUBSAMPLING
    start, frame_shift = features.start_frame * FRAME_SECONDS, DECODING_SUBSAMPLING * FRAME_SECONDS
    return Emissions(features.utterance, features.recording_duration, start, frame_shift, scores)


def realign_utterances(
    model: AcousticModel, examples: Sequence[_Example], executor: Executor, progress: ProgressCallback
) -> list[Array | AlignmentFailure]:
    """Return each utterance's frame labels. Frames that the transcript does not explain get the ignored label."""
    labels: list[Array | AlignmentFailure] = []
    batches = batch_by_size(examples, lambda example: example[0].frame_count, _FRAMES_PER_TASK)
    for batch_labels in executor.map_tasks(partial(_realign_batch, model), batches):
        labels += batch_labels
        progress("Realigning", len(labels), len(examples))
    return labels


def _realign_batch(model: AcousticModel, batch: Sequence[_Example]) -> list[Array | AlignmentFailure]:
    aligner, labels = ViterbiAligner(model.topology, DEFAULT_FILLERS), []
    for features, transcript in batch:
        states, failures = np.full(features.frame_count, model.topology.pdf_count, np.int16), []
        results = list(align_segments(transcript, compute_alignment_emissions(model, features), aligner))
        for segment, alignment in results:
            if isinstance(alignment, AlignmentFailure):
                failures.append(alignment)
            else:
                states[segment.start_frame : segment.end_frame] = alignment.pdf_ids
        labels.append(failures[0] if len(failures) == len(results) else states)
    return labels
