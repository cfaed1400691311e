"""Cross-entropy training of the network on labeled frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import cross_entropy

from lexadapt.acoustic.batches import BATCH_SIZE, CHUNK_FRAMES, LabeledFeatures, generate_batches
from lexadapt.acoustic.network import NetworkWeights, compute_logits, count_context_frames
from lexadapt.base.arrays import Array
from lexadapt.base.optimizer import MuonOptimizer, create_autocast_context, select_device

_MIN_BATCH_SIZE, _LABEL_SMOOTHING, _WEIGHT_DECAY = 2, 0.02, 0.1
# Intact words are easier to memorize than spliced phones, so they need more dropout.
_SPLICED_DROPOUT, _DROPOUT = 0.1, 0.2


class NetworkTrainer:
    """A network and its optimizer. `kl_weight` interpolates each target with the posterior of the initial weights."""

    def __init__(
        self, weights: NetworkWeights, dilations: Sequence[int], learning_rate: float, kl_weight: float, device: str
    ) -> None:
        self._device, self._dilations, self._kl_weight = select_device(device), dilations, kl_weight
        self._initial = {name: torch.tensor(array, device=self._device) for name, array in sorted(weights.items())}
        self._parameters = {name: tensor.clone().requires_grad_() for name, tensor in self._initial.items()}
        hidden = {name: tensor for name, tensor in self._parameters.items() if tensor.dim() == 2 and name != "output"}
        others = [tensor for name, tensor in self._parameters.items() if name not in hidden]
        self._optimizer = MuonOptimizer([*hidden.values()], others, learning_rate, 0.0 if kl_weight else _WEIGHT_DECAY)

    @property
    def weights(self) -> NetworkWeights:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self._parameters.items()}

    def get_optimizer_state(self) -> dict[str, Array]:
        return {str(i): np.atleast_1d(t.cpu().numpy()) for i, t in enumerate(self._optimizer.get_state_tensors())}

    def load_optimizer_state(self, state: Mapping[str, Array]) -> None:
        for index, tensor in enumerate(self._optimizer.get_state_tensors()):
            tensor.copy_(torch.tensor(state[str(index)]).reshape(tensor.shape))

    def run_steps(
        self,
        data: Sequence[LabeledFeatures],
        rate_factors: Sequence[float],
        rng: np.random.Generator,
        splice_phones: bool,
        batch_size: int = BATCH_SIZE,
    ) -> Iterator[None]:
        """Take one optimizer step per learning-rate factor, and yield after each step."""
        # A batch that covers the data more than twice adds no information.
        size = min(batch_size, _MIN_BATCH_SIZE + 2 * sum(len(states) for _, states in data) // CHUNK_FRAMES)
        context, pdf_count = count_context_frames(self._dilations), len(self._initial["output_bias"])
        batches = generate_batches(data, context, size, pdf_count, rng, splice_phones)
        generator = torch.Generator(self._device).manual_seed(int(rng.integers(2**62)))
        dropout = partial(_apply_dropout, prob=_SPLICED_DROPOUT if splice_phones else _DROPOUT, generator=generator)
        # Idle BLAS threads would busy-wait on the cores that torch needs.
        with threadpool_limits(1, "blas"):
            for rate_factor, batch in zip(rate_factors, islice(batches, len(rate_factors)), strict=True):
                inputs, states = (torch.from_numpy(array).to(self._device) for array in batch)
                torch.autograd.backward(self._compute_loss(inputs, states.flatten(), dropout))
                with create_autocast_context(self._device):
                    self._optimizer.step(rate_factor)
                yield

    def _compute_loss(self, inputs: Tensor, states: Tensor, dropout: Callable[[Tensor], Tensor]) -> Tensor:
        with create_autocast_context(self._device):
            logits = compute_logits(self._parameters, inputs, self._dilations, torch.cat, dropout)
            initial = compute_logits(self._initial, inputs, self._dilations, torch.cat) if self._kl_weight else None
        logits, pdf_count = logits.flatten(0, 1).float(), logits.shape[-1]
        loss = cross_entropy(logits, states, ignore_index=pdf_count, reduction="sum", label_smoothing=_LABEL_SMOOTHING)
        if initial is not None:
            kl_loss = cross_entropy(logits, initial.flatten(0, 1).float().softmax(1), reduction="sum")
            loss = (1 - self._kl_weight) * loss + self._kl_weight * kl_loss
        return loss / len(states)


def _apply_dropout(hidden: Tensor, prob: float, generator: torch.Generator) -> Tensor:
    """Use one mask for all frames of a chunk, because neighboring frames are redundant."""
    mask = torch.rand(len(hidden), 1, hidden.shape[2], generator=generator, device=hidden.device) >= prob
    return hidden * (mask / (1 - prob)).to(hidden.dtype)
