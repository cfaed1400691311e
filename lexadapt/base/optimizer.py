"""Shared torch utilities: device selection, autocast, thread limits, and the Muon and AdamW optimizers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.optim.adamw import adamw

from lexadapt.base.process import validate_device

_MOMENTUM = 0.9

# With `foreach` unset, torch would select other kernels on a GPU than on a CPU.
_run_adamw = partial(adamw, foreach=False, amsgrad=False, beta1=_MOMENTUM, eps=1e-8, maximize=False)


def select_device(device: str) -> torch.device:
    """Return the torch device named by `device`; `auto` selects CUDA if it is available."""
    validate_device(device)
    if device != "auto":
        return torch.device(device)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def create_autocast_context(device: torch.device) -> torch.autocast:
    """Run matrix multiplications in bfloat16 if `device` supports it natively."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.get_device_capability(device)[0] >= 8)
    return torch.autocast("cpu", torch.bfloat16, torch.cpu.get_capabilities().get("avx512_bf16", False))


@contextmanager
def limit_to_one_thread() -> Iterator[None]:
    """Floating-point sums depend on the thread count, so work that can run in any process uses one thread."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(thread_count)


class AdamOptimizer:
    """The functional form of `torch.optim.AdamW`. The class imports `torch._dynamo`, which slows down start-up."""

    def __init__(self, parameters: Sequence[Tensor], beta2: float, weight_decay: float) -> None:
        self._parameters, self._beta2, self._weight_decay = list(parameters), beta2, weight_decay
        self.state = [(torch.zeros(()), torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update the parameters and clear their gradients."""
        steps, first_moments, second_moments = map(list, zip(*self.state, strict=True))
        tensors = self._parameters, list(map(_pop_gradient, self._parameters)), first_moments, second_moments
        _run_adamw(*tensors, [], steps, lr=learning_rate, beta2=self._beta2, weight_decay=self._weight_decay)


class MuonOptimizer:
    """Muon, which orthogonalizes each update, for the hidden `matrices`, and AdamW for the `others`.

    `torch.optim.Muon` always orthogonalizes in bfloat16, which changes the weights and is slow on most CPUs.
    """

    def __init__(
        self, matrices: Sequence[Tensor], others: Sequence[Tensor], learning_rate: float, weight_decay: float
    ) -> None:
        self._parameters, self._learning_rate, self._weight_decay = [*matrices, *others], learning_rate, weight_decay
        self._matrices = [(matrix, torch.zeros_like(matrix)) for matrix in matrices]
        self._adam = AdamOptimizer(others, 0.98, 0.01)

    @torch.no_grad()
    def step(self, learning_rate_scale: float) -> None:
        """Clip the gradients, update the parameters and clear the gradients."""
        rate = self._learning_rate * learning_rate_scale
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        for matrix, momentum in self._matrices:
            gradient = _pop_gradient(matrix)
            update = _orthogonalize_matrix(gradient.add(momentum.mul_(_MOMENTUM).add_(gradient), alpha=_MOMENTUM))
            # This factor matches the RMS of an AdamW update, so that both can share one learning rate.
            matrix.mul_(1 - rate * self._weight_decay).sub_(update, alpha=rate * 0.2 * max(matrix.shape) ** 0.5)
        self._adam.step(rate)

    def get_state_tensors(self) -> list[Tensor]:
        """Return the state tensors themselves, so that a checkpoint can be restored by copying into them."""
        return [*(momentum for _, momentum in self._matrices), *chain.from_iterable(self._adam.state)]


def _pop_gradient(parameter: Tensor) -> Tensor:
    gradient, parameter.grad = parameter.grad, None
    assert gradient is not None
    return gradient


def _orthogonalize_matrix(update: Tensor) -> Tensor:
    """Multiply by the inverse square root of the smaller Gram matrix, using Newton-Schulz iterations."""
    is_tall = update.shape[0] > update.shape[1]
    wide: Tensor = (update.T if is_tall else update) / (update.norm() + 1e-12)
    for _ in range(4):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.T if is_tall else wide
