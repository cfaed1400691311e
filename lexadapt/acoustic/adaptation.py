"""Adaptation of the built-in model to a region or a speaker, from a small amount of speech."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from lexadapt.acoustic import network
from lexadapt.acoustic.batches import BATCH_SIZE, CHUNK_FRAMES, LabeledFeatures
from lexadapt.acoustic.filterbank import MEL_BINS
from lexadapt.acoustic.model import AcousticModel
from lexadapt.acoustic.network import SPLICE_WIDTH, STRIDE, NetworkWeights
from lexadapt.acoustic.phone_set import apply_state_tying
from lexadapt.acoustic.trainer import NetworkTrainer
from lexadapt.base.optimizer import AdamOptimizer
from lexadapt.base.progress import ProgressCallback

_LEARNING_RATE, _KL_WEIGHT, _CHECKPOINT_COUNT = 0.0015, 0.3, 5
_DEV_INTERVAL, _MAX_DEV_BLOCK_FRAMES = 8, 300
# Fine-tuning overfits 10 s of speech but lowers WER with 60 s, so smaller inputs get a feature transform instead.
_MIN_FINE_TUNING_FRAMES = 2500
_TRANSFORM_STEPS, _TRANSFORM_LEARNING_RATE = 15, 0.008
_TRANSFORM_BANDWIDTH = 2  # A banded matrix is enough to shift a formant.


class AdaptationLoss(NamedTuple):
    """The cross-entropy on held-out frames, in nats per frame, before and after adaptation."""

    before: float
    after: float


def adapt_acoustic_model(
    model: AcousticModel, data: Sequence[LabeledFeatures], seed: int, progress: ProgressCallback, device: str = "auto"
) -> tuple[AcousticModel, AdaptationLoss]:
    """Adapt both networks and report the alignment network's loss. If neither improves, return `model` itself."""

    def adapt_network(
        weights: NetworkWeights, examples: Sequence[LabeledFeatures], is_aligner: bool
    ) -> tuple[NetworkWeights, AdaptationLoss]:
        train, dev = _split_dev_frames(examples, len(weights["output_bias"]))
        if sum(len(states) for _, states in train) < _MIN_FINE_TUNING_FRAMES:
            candidates = iter([_fit_feature_transform(weights, model.dilations, train)])
        else:
            trainer = NetworkTrainer(weights, model.dilations, _LEARNING_RATE, _KL_WEIGHT, device)
            candidates = _fine_tune_network(trainer, train, is_aligner, seed, progress)
        trials = [(_compute_dev_loss(trial, model.dilations, dev), trial) for trial in chain([weights], candidates)]
        best_loss, best_weights = min(trials, key=lambda trial: trial[0])
        return best_weights, AdaptationLoss(trials[0][0], best_loss)

    weights, loss = adapt_network(model.weights, data, is_aligner=True)
    decoder, losses = model.decoding_network, [loss]
    if decoder:
        tied = [LabeledFeatures(features, apply_state_tying(states, decoder.state_tying)) for features, states in data]
        decoding_weights, decoding_loss = adapt_network(decoder.weights, tied, is_aligner=False)
        decoder, losses = replace(decoder, weights=decoding_weights), [loss, decoding_loss]
    if all(after >= before for before, after in losses):
        return model, loss
    return replace(model, weights=weights, decoding_network=decoder, path=None), loss


def _fine_tune_network(
    trainer: NetworkTrainer, data: Sequence[LabeledFeatures], is_aligner: bool, seed: int, progress: ProgressCallback
) -> Iterator[NetworkWeights]:
    """Yield the weights at `_CHECKPOINT_COUNT` evenly spaced steps."""
    frame_count = sum(len(states) for _, states in data)
    total_frames = min(20 * frame_count, 2500 * math.sqrt(frame_count))
    interval = math.ceil(total_frames / (BATCH_SIZE * CHUNK_FRAMES * _CHECKPOINT_COUNT) + 2)
    step_count = _CHECKPOINT_COUNT * interval
    rate_factors = [min(1, (step + 1) / 3, 2 * (step_count - step) / step_count) for step in range(step_count)]
    for step, _ in enumerate(trainer.run_steps(data, rate_factors, np.random.default_rng(seed), is_aligner), 1):
        progress(f"Adapting the {'alignment' if is_aligner else 'decoding'} network", step, step_count)
        if step % interval == 0:
            yield trainer.weights


def _fit_feature_transform(
    weights: NetworkWeights, dilations: Sequence[int], data: Sequence[LabeledFeatures]
) -> NetworkWeights:
    """Fit an affine transform of the filterbank, and return `weights` with it folded into the input layer."""
    initial, examples = {name: torch.tensor(array) for name, array in weights.items()}, []
    padding = (network.count_context_frames(dilations),) * 2, (0, 0)
    for features, states in data:
        inputs = torch.from_numpy(network.splice_frames(np.pad(features.load_inputs(), padding, "edge"), STRIDE))
        posteriors = network.compute_logits(initial, inputs, dilations, torch.cat).softmax(1)
        one_hot = torch.from_numpy(states[::STRIDE].astype(np.int64))[:, None] == torch.arange(posteriors.shape[1])
        interpolated = _KL_WEIGHT * posteriors + (1 - _KL_WEIGHT) * one_hot
        # The target of an unlabeled frame is the initial network's posterior.
        examples.append((inputs, torch.where(one_hot.any(1, keepdim=True), interpolated, posteriors)))
    delta, offset = torch.zeros(MEL_BINS, MEL_BINS, requires_grad=True), torch.zeros(MEL_BINS, requires_grad=True)
    band_mask = (torch.arange(MEL_BINS)[:, None] - torch.arange(MEL_BINS)).abs() <= _TRANSFORM_BANDWIDTH
    mel_weights, encoder_weights = initial["input"].tensor_split([SPLICE_WIDTH * MEL_BINS])
    mel_weights = mel_weights.reshape(SPLICE_WIDTH, MEL_BINS, -1)

    def fold_transform() -> dict[str, torch.Tensor]:
        matrix = torch.cat([(mel_weights + (delta * band_mask) @ mel_weights).flatten(0, 1), encoder_weights])
        return initial | {"input": matrix, "input_bias": initial["input_bias"] + (offset @ mel_weights).sum(0)}

    optimizer = AdamOptimizer([delta, offset], 0.999, 0.0)
    for _ in range(_TRANSFORM_STEPS):
        for inputs, targets in examples:
            logits = network.compute_logits(fold_transform(), inputs, dilations, torch.cat)
            torch.autograd.backward(torch.nn.functional.cross_entropy(logits, targets, reduction="sum"))
        optimizer.step(_TRANSFORM_LEARNING_RATE)
    return {name: tensor.detach().numpy() for name, tensor in fold_transform().items()}


def _split_dev_frames(
    data: Sequence[LabeledFeatures], ignore_index: int
) -> tuple[list[LabeledFeatures], list[LabeledFeatures]]:
    """Hold out every `_DEV_INTERVAL`th block of frames, which suits both one long recording and many short ones."""
    train, dev, offset = [], [], 0
    block_frames = min(_MAX_DEV_BLOCK_FRAMES, 1 + sum(len(states) for _, states in data) // (2 * _DEV_INTERVAL))
    for features, states in data:
        is_dev = np.arange(offset, offset := offset + len(states)) // block_frames % _DEV_INTERVAL == _DEV_INTERVAL // 2
        train.append(LabeledFeatures(features, np.where(is_dev, ignore_index, states)))
        if is_dev.any():
            dev.append(LabeledFeatures(features, np.where(is_dev, states, ignore_index)))
    return train, dev[:: 1 + len(dev) // 200]


def _compute_dev_loss(weights: NetworkWeights, dilations: Sequence[int], dev: Sequence[LabeledFeatures]) -> float:
    total, frame_count = 0.0, 0
    for features, states in dev:
        frames = np.flatnonzero(states < len(weights["output_bias"]))
        log_posteriors = network.compute_log_posteriors(weights, dilations, features.load_inputs())
        total -= float(log_posteriors[frames, states[frames]].sum())
        frame_count += len(frames)
    return total / max(1, frame_count)
