"""A frozen Hugging Face speech encoder, one hidden layer of which is appended to the filterbank features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
lazy import torch
lazy import transformers

from lexadapt.acoustic.filterbank import SAMPLE_RATE, SHIFT_SAMPLES
from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError
lazy from lexadapt.base.optimizer import create_autocast_context, select_device

# Models of the wav2vec 2.0 family have a hop of 320 samples and a receptive field of 400.
ENCODER_SUBSAMPLING, _HOP_SAMPLES, _FIELD_SAMPLES = 2, 320, 400
_WINDOW_SAMPLES, _OVERLAP_SAMPLES = 15 * SAMPLE_RATE, SAMPLE_RATE


@dataclass(frozen=True)
class SpeechEncoder:
    """`name` is a hub ID or a directory, and `revision` pins the hub's weights. The fields are keys of model.json."""

    name: str
    layer: int
    width: int
    revision: str | None = None

    @classmethod
    def from_pretrained(cls, name: str) -> Self:
        """Select the middle layer, which carries the most phonetic information."""
        is_local = Path(name).is_dir()
        name = str(Path(name).resolve()) if is_local else name
        config = _load_pretrained("AutoConfig", name, None)
        if np.prod(getattr(config, "conv_stride", 0)) != ENCODER_SUBSAMPLING * SHIFT_SAMPLES:
            hint = "Pass a wav2vec 2.0, HuBERT, WavLM or XLS-R model."
            raise LexadaptError(f"the encoder {name} does not convert 16 kHz samples to 20 ms frames", hint)
        # The hub's cache stores files in a directory that is named after the commit.
        revision = None if is_local else Path(transformers.utils.cached_file(name, "config.json")).parent.name
        return cls(name, config.num_hidden_layers // 2, config.hidden_size, revision)

    def encode_audio(self, blocks: Iterable[Array], device: str = "auto") -> Array:
        """Return one layer-normalized row per `ENCODER_SUBSAMPLING` filterbank frames."""
        network, parts = _load_network(self, device), [np.zeros((0, self.width), np.float16)]
        padding = (_FIELD_SAMPLES - _HOP_SAMPLES) // 2, _FIELD_SAMPLES
        for samples, start, end in _iterate_windows(blocks):
            batch = torch.from_numpy(np.pad((samples - samples.mean()) / (samples.std() + 1e-7), padding)[None])
            with torch.inference_mode(), create_autocast_context(network.device):
                hidden = network(batch.to(network.device), output_hidden_states=True).hidden_states
            rows = torch.nn.functional.layer_norm(hidden[self.layer][0].float(), (self.width,)).cpu().numpy()
            parts.append(rows[start // _HOP_SAMPLES : -(-end // _HOP_SAMPLES)].astype(np.float16))
        return np.concatenate(parts)


def _iterate_windows(blocks: Iterable[Array]) -> Iterator[tuple[Array, int, int]]:
    """Yield overlapping windows, each with the start and end offsets of the samples to keep."""
    buffer, start = np.zeros(0, np.float32), 0
    for block in blocks:
        buffer = np.concatenate([buffer, block])
        while len(buffer) > (end := start + _WINDOW_SAMPLES) + 2 * _OVERLAP_SAMPLES:
            yield buffer[: end + _OVERLAP_SAMPLES], start, end
            buffer, start = buffer[end - _OVERLAP_SAMPLES :], _OVERLAP_SAMPLES
    if len(buffer):
        yield buffer, start, len(buffer)


@cache
def _load_network(encoder: SpeechEncoder, device: str) -> Any:
    network = _load_pretrained("AutoModel", encoder.name, encoder.revision)
    # A model that normalizes the output of its last layer keeps one extra layer.
    layer_count = encoder.layer + bool(getattr(network.config, "do_stable_layer_norm", False))
    network.encoder.layers = network.encoder.layers[: max(1, layer_count)]
    return network.to(select_device(device)).eval()


def _load_pretrained(class_name: str, name: str, revision: str | None) -> Any:
    try:
        transformers.logging.set_verbosity_error()
    except ImportError:
        raise LexadaptError("a speech encoder requires transformers", "Install lexadapt[encoder].") from None
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, class_name).from_pretrained(name, revision=revision, trust_remote_code=False)
    except (OSError, ValueError) as error:
        reason, hint = str(error).partition("\n")[0].rstrip("."), "Check the name and the network connection."
        raise LexadaptError(f"the encoder {name} cannot be loaded ({reason})", hint) from None
