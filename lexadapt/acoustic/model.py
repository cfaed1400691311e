"""The built-in acoustic model and its directory: `model.json`, `arrays.safetensors` and `recognition.safetensors`."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy

from lexadapt.acoustic.encoder import SpeechEncoder
from lexadapt.acoustic.network import NetworkWeights, compute_layer_shapes, compute_log_posteriors
from lexadapt.acoustic.phone_set import ContextNetwork, PhoneSet, build_monophone_tying
from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.output import write_lines
from lexadapt.base.text import read_text
from lexadapt.search.decoding_graph import HmmFst, build_context_hmm_fst
from lexadapt.search.topology import Topology

FORMAT, VERSION = "lexadapt acoustic model", 1
_ALIGNMENT_FILE, _DECODING_FILE = "arrays.safetensors", "recognition.safetensors"
DECODING_SUBSAMPLING = 2  # Decoding every second frame is as accurate and twice as fast.
_PATH_HINT, _CORRUPTION_HINT = "Pass a directory that `train` wrote.", "Copy or train the model again."


@dataclass(frozen=True)
class AcousticModel:
    """A time-delay network over the states of phone HMMs, as returned by `train` and `load_acoustic_model`.

    Attributes:
        phones: The phones that have HMMs, and the fallbacks for rare phones.
        dilations: The dilation of each hidden layer, in strides of 3 frames.
        weights: The parameters of the alignment network.
        priors: The fraction of the training frames in each state.
        self_loop_probs: The self-loop probability of each state.
        encoder: The frozen speech encoder whose output extends the features, if any.
        path: The directory that the model was loaded from, if any.
        decoding_network: The context-dependent network. Without it, the alignment network decodes, less accurately.
    """

    phones: PhoneSet
    dilations: list[int]
    weights: NetworkWeights = field(repr=False)
    priors: Array = field(repr=False)
    self_loop_probs: Array = field(repr=False)
    encoder: SpeechEncoder | None = None
    path: Path | None = None
    decoding_network: ContextNetwork | None = None

    @cached_property
    def topology(self) -> Topology:
        return self.phones.build_topology(self.self_loop_probs)

    @cached_property
    def hmm_fst(self) -> HmmFst:
        network = self.decoding_network
        tying = network.state_tying if network else build_monophone_tying(self.phones.pdf_count)
        return build_context_hmm_fst(self.topology, tying, self.self_loop_probs)

    def compute_log_likelihoods(self, inputs: Array, *, for_decoding: bool = False) -> Array:
        """Return the log posterior minus the log prior, for each frame and pdf."""
        network, step = (self.decoding_network or self, DECODING_SUBSAMPLING) if for_decoding else (self, 1)
        scores = compute_log_posteriors(network.weights, self.dilations, inputs, step)
        return np.subtract(scores, np.log(network.priors, dtype=np.float32), out=scores)


def save_acoustic_model(model: AcousticModel, directory: Path) -> None:
    """Write format 1, whose JSON keys and tensor names differ from the attribute names."""
    phones, network = model.phones, model.decoding_network
    header = {"format": FORMAT, "version": VERSION, "phones": phones.phones, "stand_ins": phones.fallback_phones}
    header |= {"alphabet": phones.alphabet, "reaches": model.dilations}
    header |= {"encoder": asdict(model.encoder) if model.encoder else None, "recognition": network is not None}
    write_lines(directory / "model.json", [json.dumps(header, ensure_ascii=False)])
    files = {_ALIGNMENT_FILE: {**model.weights, "priors": model.priors, "stay_probs": model.self_loop_probs}}
    if network:
        files[_DECODING_FILE] = {**network.weights, "priors": network.priors, "ties": network.state_tying}
    for name, arrays in files.items():
        (directory / name).write_bytes(safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in arrays.items()}))


def load_acoustic_model(folder: StrPath) -> AcousticModel:
    """Load an acoustic model. No code from the model's files is executed.

    Args:
        folder: A directory that `train` or `adapt-model` wrote.

    Returns:
        The model, which every function accepts instead of its path.

    Raises:
        LexadaptError: A file is missing or corrupt, or has an unsupported format version.
    """
    directory, path = Path(folder), Path(folder, "model.json")
    if not path.is_file():
        hint = f"{_PATH_HINT} For precomputed emissions, pass `tokens`."
        raise LexadaptError("this is not an acoustic model: model.json is missing", hint, directory)
    try:
        header = json.loads(read_text(path))
        if header["format"] != FORMAT:
            raise LexadaptError(f"this is a {header['format']}", _PATH_HINT, directory)
        if header["version"] != VERSION:
            message = f"this is {FORMAT} version {header['version']}, and this lexadapt reads version {VERSION}"
            raise LexadaptError(message, "Upgrade lexadapt.", path)
        phones = PhoneSet(list(header["phones"]), dict(header["stand_ins"]), header["alphabet"])
        dilations, has_decoding_network = list(map(int, header["reaches"])), header["recognition"]
        encoder = SpeechEncoder(**header["encoder"]) if header["encoder"] else None
    except ValueError, KeyError, TypeError:
        raise LexadaptError("the file is corrupt", _CORRUPTION_HINT, path) from None

    def load_network(name: str, table_key: str, *table_shape: int) -> tuple[NetworkWeights, Array, Array]:
        try:
            arrays = safetensors.numpy.load((directory / name).read_bytes())
            priors, table = arrays.pop("priors"), arrays.pop(table_key)
            pdf_count = table.max() + 1 if table_key == "ties" else phones.pdf_count
            encoder_dim = encoder.width if encoder else 0
            shapes = compute_layer_shapes(len(arrays["input_bias"]), len(dilations), pdf_count, encoder_dim)
            if table.shape != table_shape or any(arrays[layer].shape != shape for layer, shape in shapes.items()):
                raise KeyError
        except OSError, safetensors.SafetensorError, KeyError:
            message = "the file is missing, truncated or from another model"
            raise LexadaptError(message, _CORRUPTION_HINT, directory / name) from None
        return arrays, priors, table

    alignment_arrays, network = load_network(_ALIGNMENT_FILE, "stay_probs", phones.pdf_count), None
    if has_decoding_network:
        network = ContextNetwork(*load_network(_DECODING_FILE, "ties", phones.pdf_count, len(phones.phones)))
    return AcousticModel(phones, dilations, *alignment_arrays, encoder, directory, network)
