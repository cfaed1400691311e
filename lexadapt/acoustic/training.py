"""Resumable training of the built-in model: a flat start, the alignment network and then the decoding network."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, takewhile
from pathlib import Path

import numpy as np
import safetensors.numpy

from lexadapt.acoustic import phone_set
from lexadapt.acoustic.batches import LabeledFeatures, TrainingSchedule
from lexadapt.acoustic.filterbank import MEL_BINS
from lexadapt.acoustic.flat_start import TrainingUtterance, run_flat_start
from lexadapt.acoustic.inference import realign_utterances
from lexadapt.acoustic.model import AcousticModel
from lexadapt.acoustic.network import compute_layer_shapes, initialize_weights
from lexadapt.acoustic.phone_set import ContextNetwork, PhoneSet
from lexadapt.acoustic.trainer import NetworkTrainer
from lexadapt.base.arrays import Array
from lexadapt.base.checkpoints import compute_cache_key
from lexadapt.base.errors import LexadaptError
from lexadapt.base.executor import Executor
from lexadapt.base.output import translate_write_errors
from lexadapt.base.progress import ProgressCallback
from lexadapt.base.staging import write_atomically
from lexadapt.search.utterance_alignment import AlignmentFailure

type _Checkpoint = dict[str, dict[str, Array]]
_HIDDEN_DIM, _DILATIONS, _LEARNING_RATE = 256, [1, 1, 2, 1], 0.006
_DECODING_EPOCH_FRACTION, _DECODING_RATE_FACTOR = 0.6, 0.67
# A checkpoint precedes each stage. The data is realigned before `_REALIGNMENT_STAGE` and after the last stage.
_ALIGNMENT_STAGES, _REALIGNMENT_STAGE = 10, 3
_MAX_UTTERANCE_FRAMES, _MAX_FLAT_START_FRAMES = 6000, 1_500_000


def train_acoustic_model(
    utterances: Sequence[TrainingUtterance],
    phones: PhoneSet,
    schedule: TrainingSchedule,
    cache: Path,
    executor: Executor,
    progress: ProgressCallback,
    device: str = "auto",
) -> tuple[AcousticModel, dict[str, str]]:
    """Return the model, and a failure message for each utterance that could not be aligned."""
    inputs = ((f.path.name, f.start_frame, f.end_frame, f.utterance.speaker, *texts) for f, *texts in utterances)
    key = compute_cache_key(phones, schedule, _HIDDEN_DIM, _DILATIONS, utterances[0].features.encoder, *inputs)
    path = cache / f"training-{key}.safetensors"
    if checkpoint := _load_checkpoint(path):
        logging.getLogger("lexadapt").info("Resuming training from a checkpoint")
    else:
        encoder_dim = utterances[0].features.input_dim - MEL_BINS
        shapes = compute_layer_shapes(_HIDDEN_DIM, len(_DILATIONS), phones.pdf_count, encoder_dim)
        checkpoint["weights"] = initialize_weights(shapes, np.random.default_rng(schedule.seed))
        checkpoint["labels"] = _compute_initial_labels(utterances, phones, schedule.seed, progress)
    state = _TrainingState(utterances, phones, checkpoint, device)
    frame_count = sum(item.features.frame_count for item in utterances)
    stages = np.array_split(schedule.compute_rate_factors(frame_count), _ALIGNMENT_STAGES)
    if not schedule.align_only:
        factors = _DECODING_RATE_FACTOR * schedule.compute_rate_factors(frame_count, _DECODING_EPOCH_FRACTION)
        stages += np.array_split(factors, _ALIGNMENT_STAGES // 2)
    for stage in range(int(checkpoint["next"]["stage"][0]) if "next" in checkpoint else 0, len(stages)):
        state.save_checkpoint(path, stage)
        if stage == _REALIGNMENT_STAGE:
            state.realign_data(executor, progress)
        if stage == _ALIGNMENT_STAGES:
            state.start_decoding_network(executor, progress)
        rng = np.random.default_rng([schedule.seed, stage])
        steps = state.run_steps(stages[stage].tolist(), schedule.compute_batch_size(frame_count), rng)
        for step, _ in enumerate(steps, 1 + sum(map(len, stages[:stage]))):
            progress("Training the network", step, sum(map(len, stages)))
    path.unlink(missing_ok=True)
    return state.build_model(), {utterances[i].features.utterance.id: state.failures[i] for i in sorted(state.failures)}


class _TrainingState:
    """The state that a checkpoint stores. Labels and failures are keyed by utterance index."""

    def __init__(self, data: Sequence[TrainingUtterance], phones: PhoneSet, saved: _Checkpoint, device: str) -> None:
        self._data, self._phones, self._device = data, phones, device
        self._labels = {int(index): states for index, states in saved["labels"].items()}
        self.failures = {int(index): bytes(text).decode() for index, text in saved.get("failures", {}).items()}
        # The finished alignment network. It is empty until a copy starts to train on context-dependent targets.
        self._frozen = saved.get("frozen", {})
        self._trainer = NetworkTrainer(saved["weights"], _DILATIONS, _LEARNING_RATE, 0.0, device)
        if saved.get("optimizer"):
            self._trainer.load_optimizer_state(saved["optimizer"])

    def save_checkpoint(self, path: Path, next_stage: int) -> None:
        groups = {
            "labels": {str(index): states for index, states in self._labels.items()},
            "failures": {str(index): np.frombuffer(text.encode(), np.uint8) for index, text in self.failures.items()},
            "frozen": self._frozen,
            "weights": self._trainer.weights,
            "optimizer": self._trainer.get_optimizer_state() if next_stage else {},
            "next": {"stage": np.array([next_stage])},
        }
        arrays = {f"{group}/{k}": np.ascontiguousarray(v) for group, items in groups.items() for k, v in items.items()}
        with translate_write_errors(path), write_atomically(path) as staging_path:
            staging_path.write_bytes(safetensors.numpy.save(arrays))

    def realign_data(self, executor: Executor, progress: ProgressCallback) -> None:
        examples = [(item.features, item.transcript) for item in self._data]
        results = realign_utterances(self._build_alignment_model(), examples, executor, progress)
        self.failures = {i: result.reason for i, result in enumerate(results) if isinstance(result, AlignmentFailure)}
        self._labels = {i: result for i, result in enumerate(results) if not isinstance(result, AlignmentFailure)}
        if not self._labels:
            raise LexadaptError(f"no utterance could be aligned: {self.failures[0]}", "Check the transcripts.")

    def start_decoding_network(self, executor: Executor, progress: ProgressCallback) -> None:
        model = self._build_alignment_model()
        self._frozen = {**model.weights, "priors": model.priors, "self_loop_probs": model.self_loop_probs}
        self.realign_data(executor, progress)
        tying, _, priors = self._tied_targets
        weights = phone_set.expand_output_layer(model.weights, tying, priors, model.priors)
        self._trainer = NetworkTrainer(weights, _DILATIONS, _LEARNING_RATE, 0.0, self._device)

    def run_steps(self, rate_factors: Sequence[float], batch_size: int, rng: np.random.Generator) -> Iterator[None]:
        labels = self._tied_targets[1] if self._frozen else self._labels
        data = [LabeledFeatures(self._data[index].features, labels[index]) for index in sorted(labels)]
        return self._trainer.run_steps(data, rate_factors, rng, not self._frozen, batch_size)

    def build_model(self) -> AcousticModel:
        if not self._frozen:
            return self._build_alignment_model()
        tying, _, priors = self._tied_targets
        network = ContextNetwork(self._trainer.weights, priors, tying)
        return replace(self._build_alignment_model(), decoding_network=network)

    def _build_alignment_model(self) -> AcousticModel:
        arrays = dict(self._frozen) or self._trainer.weights | {
            "priors": _estimate_priors(self._labels, self._phones.pdf_count),
            "self_loop_probs": phone_set.estimate_self_loop_probs(self._labels.values(), self._phones.pdf_count),
        }
        priors, self_loop_probs = arrays.pop("priors"), arrays.pop("self_loop_probs")
        return AcousticModel(self._phones, _DILATIONS, arrays, priors, self_loop_probs, self._data[0].features.encoder)

    @cached_property
    def _tied_targets(self) -> tuple[Array, dict[int, Array], Array]:
        """The state tying, the context-dependent labels and their priors."""
        tying = phone_set.build_state_tying(self._labels.values(), self._phones.pdf_count)
        labels = {index: phone_set.apply_state_tying(states, tying) for index, states in self._labels.items()}
        return tying, labels, _estimate_priors(labels, tying.max() + 1)


def _load_checkpoint(path: Path) -> _Checkpoint:
    """Return an empty checkpoint if `path` is missing or corrupt, so that training restarts."""
    checkpoint: _Checkpoint = {}
    with suppress(OSError, safetensors.SafetensorError):
        for key, array in safetensors.numpy.load(path.read_bytes()).items():
            group, name = key.split("/")
            checkpoint.setdefault(group, {})[name] = array
    return checkpoint


def _compute_initial_labels(
    utterances: Sequence[TrainingUtterance], phones: PhoneSet, seed: int, progress: ProgressCallback
) -> dict[str, Array]:
    """Run the flat start on a random sample of the utterances that have at most `_MAX_UTTERANCE_FRAMES` frames."""
    lengths = [item.features.frame_count for item in utterances]
    indices = [i for i in np.random.default_rng(seed).permutation(len(lengths)) if lengths[i] <= _MAX_UTTERANCE_FRAMES]
    if not indices:
        hint = "Segment at least 10 minutes into utterances under 60 s; the long ones are used after the flat start."
        raise LexadaptError("every utterance is over 60 s long, which is too long for a flat start", hint)
    totals = takewhile(lambda total: total <= _MAX_FLAT_START_FRAMES, accumulate(lengths[index] for index in indices))
    sample = sorted(indices[: len(list(totals))])
    results = run_flat_start([utterances[index] for index in sample], phones, seed, progress)
    labels = {str(index): states for index, states in zip(sample, results, strict=True) if states is not None}
    if not labels:
        hint = "Check that the transcripts match the audio."
        raise LexadaptError("in every utterance, the audio is too short for the transcript", hint)
    return labels


def _estimate_priors(labels: Mapping[int, Array], pdf_count: int) -> Array:
    counts = sum((np.bincount(states, minlength=pdf_count + 1) for states in labels.values()), np.array(5))[:-1]
    return np.asarray(counts / counts.sum())
