"""The time-delay network. Its forward pass runs on tensors for training, and on arrays for inference without torch."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lexadapt.acoustic.filterbank import MEL_BINS
from lexadapt.base.arrays import Array

type NetworkWeights = dict[str, Array]
_SPLICE_RADIUS, _BLOCK_FRAMES = 3, 1000
SPLICE_WIDTH = 2 * _SPLICE_RADIUS + 1
STRIDE = 3  # Every dilation is a multiple of this many frames, so training can skip the frames in between.


def compute_layer_shapes(dim: int, layer_count: int, pdf_count: int, encoder_dim: int) -> dict[str, tuple[int, int]]:
    hidden = {f"hidden{layer}": (3 * dim, dim) for layer in range(layer_count)}
    return {"input": (SPLICE_WIDTH * MEL_BINS + encoder_dim, dim), **hidden, "output": (dim, pdf_count)}


def initialize_weights(shapes: Mapping[str, tuple[int, int]], rng: np.random.Generator) -> NetworkWeights:
    weights = {}
    for name, (input_dim, output_dim) in shapes.items():
        std = (1.0 if name == "input" else 0.5) * input_dim**-0.5
        weights[name] = rng.normal(0, std, (input_dim, output_dim)).astype(np.float32)
        weights[f"{name}_bias"] = np.zeros(output_dim, np.float32)
    return weights


def count_context_frames(dilations: Sequence[int]) -> int:
    """Return the network's receptive field on each side of a frame."""
    return _SPLICE_RADIUS + STRIDE * sum(dilations)


def splice_frames(inputs: Array, step: int = 1) -> Array:
    """Concatenate each frame with its neighbors along axis -2, which is time. Encoder columns are not spliced."""
    rows = inputs[..., :MEL_BINS].reshape(*inputs.shape[:-2], -1)
    windows = sliding_window_view(rows, SPLICE_WIDTH * MEL_BINS, -1)[..., :: step * MEL_BINS, :]
    return np.concatenate([windows, inputs[..., _SPLICE_RADIUS:-_SPLICE_RADIUS:step, MEL_BINS:]], -1, dtype=np.float32)


def compute_logits(
    weights: Mapping[str, Any],
    inputs: Any,
    dilations: Sequence[int],
    concatenate: Callable[[list[Any], int], Any],
    dropout: Callable[[Any], Any] = lambda hidden: hidden,
    step: int = 1,
) -> Any:
    """Apply residual dilated convolutions of kernel size 3, without padding, and return every `step`th row."""
    hidden = (inputs @ weights["input"] + weights["input_bias"]).clip(0)
    for layer, dilation in enumerate(dilations):
        center = hidden[..., dilation:-dilation, :]
        stacked = concatenate([hidden[..., : -2 * dilation, :], center, hidden[..., 2 * dilation :, :]], -1)
        hidden = center + dropout((stacked @ weights[f"hidden{layer}"] + weights[f"hidden{layer}_bias"]).clip(0))
    return hidden[..., ::step, :] @ weights["output"] + weights["output_bias"]


def compute_log_posteriors(weights: NetworkWeights, dilations: Sequence[int], inputs: Array, step: int = 1) -> Array:
    """Return the log posteriors of every `step`th frame."""
    _prefault_blas_buffer()
    context = count_context_frames(dilations)
    padded = np.pad(inputs, ((context, context), (0, 0)), "edge")
    result = np.empty((-(-len(inputs) // step), len(weights["output_bias"])), np.float32)
    for start in range(0, len(inputs), _BLOCK_FRAMES):
        block = splice_frames(padded[start : start + _BLOCK_FRAMES + 2 * context])
        logits = compute_logits(weights, block, [STRIDE * value for value in dilations], np.concatenate, step=step)
        logits -= logits.max(1, keepdims=True)
        normalizer = np.log(np.exp(np.maximum(logits, -50)).sum(1, keepdims=True))
        result[start // step : (start + _BLOCK_FRAMES) // step] = logits - normalizer
    return result


@cache
def _prefault_blas_buffer() -> None:
    """Map the pages of OpenBLAS's packing buffer that follow the ones the network uses, once per process.

    A product with 256 columns writes only 4 pages of one operand's buffer, but the Haswell kernel prefetches beyond
    them. A prefetch never faults a page in, so it misses the TLB every time, and the product is 3 times slower (AMD
    EPYC, OpenBLAS 0.3.34). Reading those pages is enough to prevent this, but only a wider product can reach them.
    """
    np.ones((32, 768), np.float32) @ np.ones((768, 512), np.float32)
