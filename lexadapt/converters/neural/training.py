"""Resumable network training, with early stopping on development words and a fixed compute budget."""

import json
import math
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from lexadapt.base.arrays import Array
from lexadapt.base.checkpoints import compute_cache_key, log_resumption, should_checkpoint
from lexadapt.base.optimizer import MuonOptimizer, select_device
from lexadapt.base.progress import ProgressCallback
from lexadapt.base.staging import write_atomically
from lexadapt.converters.labeling.beam_search import iter_equal_length_batches
from lexadapt.converters.labeling.converter import LabelingConverter
from lexadapt.converters.labeling.labels import NO_LABEL, LabeledExamples
from lexadapt.converters.neural.network import LabelingNetwork, NeuralLabeler, build_vocabulary, extract_feature_ids
from lexadapt.lexicon.lexicon import Phones

_WIDTH, _DEPTH = 96, 2
_LEARNING_RATE, _WEIGHT_DECAY = 0.012, 0.15
_DROPOUT, _LABEL_SMOOTHING = 0.2, 0.03
_MAX_STEP_SYMBOLS = 1200
_EVALUATION_COUNT, _MAX_EVALUATIONS_WITHOUT_IMPROVEMENT = 20, 4
_WARMUP_STEPS, _DECAY_FRACTION = 20, 0.6
_FINE_TUNING_FRACTION = 0.25


@dataclass
class TrainingState:
    """The learning rate decays from step `decay_start` to `step_count`. `batch_count` counts the consumed batches."""

    step_count: int
    decay_start: int
    step: int = 0
    batch_count: int = 0
    dev_losses: list[float] = field(default_factory=list)


def save_training_state(path: Path, state: TrainingState, tensors: Sequence[torch.Tensor]) -> None:
    """The checkpoint is optional, so a full or read-only disk is not an error."""
    contents = {str(index): tensor.detach().cpu().clone().reshape(-1) for index, tensor in enumerate(tensors)}
    contents["state"] = torch.tensor(list(json.dumps(asdict(state)).encode()), dtype=torch.uint8)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as staging_path:
            staging_path.write_bytes(safetensors.torch.save(contents | {"rng": torch.get_rng_state()}))


@torch.no_grad()
def restore_training_state(path: Path, tensors: Sequence[torch.Tensor]) -> TrainingState | None:
    """Restore `tensors` in place, and torch's random state. Return None if `path` is not a readable checkpoint."""
    try:
        contents = safetensors.torch.load(path.read_bytes())
        state = TrainingState(**json.loads(bytes(contents["state"].tolist())))
    except OSError, SafetensorError, KeyError:
        return None
    log_resumption(path.parent)
    for index, tensor in enumerate(tensors):
        tensor.copy_(contents[str(index)].reshape(tensor.shape))
    torch.set_rng_state(contents["rng"].clone())
    return state


def compute_symbol_budget(epoch_symbols: float) -> float:
    """Return the total number of symbols to train on. A time limit would make the result irreproducible."""
    return min(50 * epoch_symbols, 3600 * math.sqrt(epoch_symbols))


def train_network(
    data: LabeledExamples,
    is_dev: Array,
    is_synthetic: Array,
    seed: int,
    checkpoint_directory: Path | None,
    initial_model: LabelingConverter | None,
    device: str,
    progress: ProgressCallback,
) -> NeuralLabeler:
    """Train on the examples that `is_dev` does not mask. With `initial_model`, fine-tune on a reduced budget."""
    vocabulary = build_vocabulary(data.forms)
    features = np.column_stack([extract_feature_ids(data.forms, vocabulary), is_synthetic[data.example_indices]])
    # A word's best-matching variant is oversampled, because top-1 accuracy matters most.
    sampling_probs = np.where(is_dev, 0, (data.weights + data.primary_weights) / 2) * np.where(is_synthetic, 0.5, 1)
    arrays = (array.tobytes() for array in (features, data.labels, data.weights, sampling_probs, is_dev))
    settings = seed, bool(initial_model), len(vocabulary), len(data.chunks)
    checkpoint_path = checkpoint_directory and checkpoint_directory / compute_cache_key(*settings, *arrays)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = LabelingNetwork(len(vocabulary), len(data.chunks), _WIDTH, _DEPTH, _DROPOUT).to(select_device(device))
        if initial_model:
            _copy_weights(network, vocabulary, data.chunks, initial_model)
        loop = _TrainingLoop(network, data, features, sampling_probs, np.random.default_rng(seed))
        loop.run(np.flatnonzero(is_dev), _FINE_TUNING_FRACTION if initial_model else 1, checkpoint_path, progress)
    return NeuralLabeler(network.eval(), list(vocabulary))


@torch.no_grad()
def _copy_weights(
    network: LabelingNetwork, vocabulary: Iterable[str], chunks: Sequence[Phones], initial_model: LabelingConverter
) -> None:
    """Features and labels are matched by name. Those that `initial_model` lacks keep their random weights."""
    labeler = initial_model.labeler
    assert isinstance(labeler, NeuralLabeler)
    weights, label_rows = labeler.network.state_dict(), _match_rows(chunks, initial_model.chunks)
    rows = {"features": _match_rows(vocabulary, labeler.vocabulary), "labels": label_rows, "output": label_rows}
    for name, tensor in network.state_dict().items():
        new_rows, old_rows = rows.get(name.partition(".")[0], (..., ...))
        tensor[new_rows] = weights[name][old_rows]


def _match_rows(new_names: Iterable[Hashable], old_names: Iterable[Hashable]) -> tuple[list[int], list[int]]:
    old_rows = {name: row for row, name in enumerate(old_names)}
    matches = {row: old_rows[name] for row, name in enumerate(new_names) if name in old_rows}
    return list(matches), list(matches.values())


def _create_optimizer(network: LabelingNetwork) -> MuonOptimizer:
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in network.named_parameters():
        is_hidden_matrix = parameter.dim() == 2 and name.startswith(("encoders", "decoder", "bridge"))
        (matrices if is_hidden_matrix else others).append(parameter)
    return MuonOptimizer(matrices, others, _LEARNING_RATE, _WEIGHT_DECAY)


class _TrainingLoop:
    def __init__(
        self, network: LabelingNetwork, data: LabeledExamples, features: Array, probs: Array, rng: np.random.Generator
    ) -> None:
        self._network, self._data, self._features, self._rng = network, data, features, rng
        self._sampling_probs, self._boundaries = probs, data.forms.phones.boundaries

    def run(self, dev: Array, budget_fraction: float, checkpoint_path: Path | None, progress: ProgressCallback) -> None:
        """Hold the learning rate while the loss on the `dev` examples improves, then decay it linearly to 0."""
        epoch_symbols = float(self._sampling_probs @ (np.diff(self._boundaries) - 1))
        step_symbols = int(np.clip(epoch_symbols / 8, min(epoch_symbols / 2, 400) + 2, _MAX_STEP_SYMBOLS))
        optimizer, batches = _create_optimizer(self._network), self._sample_batches(step_symbols // 2)
        steps = int(budget_fraction * compute_symbol_budget(epoch_symbols) / step_symbols) + _EVALUATION_COUNT
        state, interval = TrainingState(steps, int(steps * (1 - _DECAY_FRACTION))), steps // _EVALUATION_COUNT
        tensors = [*self._network.parameters(), *optimizer.get_state_tensors()]
        if checkpoint_path and (restored := restore_training_state(checkpoint_path, tensors)):
            state, batches = restored, islice(batches, restored.batch_count, None)
        checkpoint_time = time.monotonic()
        while state.step < state.step_count:
            self._network.train()
            symbol_count = 0
            while symbol_count < 0.8 * step_symbols:
                positions = next(batches)
                torch.autograd.backward(self._compute_losses(positions, _LABEL_SMOOTHING).sum() / step_symbols)
                symbol_count += positions.size
                state.batch_count += 1
            decay = (state.step_count - state.step) / (state.step_count - state.decay_start)
            state.step += 1
            optimizer.step(min(1, state.step / _WARMUP_STEPS, decay))
            if len(dev) and state.step < state.decay_start and state.step % interval == 0:
                state.dev_losses.append(self._compute_dev_loss(dev))
                if len(state.dev_losses) - 1 - np.argmin(state.dev_losses) >= _MAX_EVALUATIONS_WITHOUT_IMPROVEMENT:
                    state.decay_start, state.step_count = state.step, min(state.step_count, 2 * state.step)
            if checkpoint_path and state.step % interval == 0 and should_checkpoint(checkpoint_time):
                save_training_state(checkpoint_path, state, tensors)
                checkpoint_time = time.monotonic()
            progress("Training the network", state.step, state.step_count)

    def _sample_batches(self, batch_symbols: int) -> Iterator[Array]:
        while True:
            sample = np.flatnonzero(self._rng.random(len(self._sampling_probs)) < self._sampling_probs)
            batches = list(iter_equal_length_batches(self._boundaries, self._rng.permutation(sample), batch_symbols))
            yield from (batches[index][1] for index in self._rng.permutation(len(batches)))

    def _compute_losses(self, positions: Array, smoothing: float) -> Tensor:
        """Return each word's loss. Decoding runs from right to left, and starts with the word boundary's label."""
        steps, device = positions[:, ::-1].T, self._network.output.weight.device
        arrays = self._features[steps], self._data.labels[steps + 1], self._data.labels[steps]
        features, last_labels, labels = (torch.tensor(array, device=device) for array in arrays)
        logits = self._network.compute_logits(self._network.encode_features(features), last_labels)[0]
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), ignore_index=NO_LABEL, reduction="none", label_smoothing=smoothing
        )
        return losses.view(labels.shape).sum(0)

    @torch.no_grad()
    def _compute_dev_loss(self, dev: Array) -> float:
        self._network.eval()
        return sum(
            float(self._compute_losses(positions, 0).cpu().numpy() @ self._data.weights[batch])
            for batch, positions in iter_equal_length_batches(self._boundaries, dev, 8000)
        )
