"""The network: a bidirectional LSTM encoder, and an autoregressive LSTM decoder that labels from right to left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from lexadapt.base.arrays import Array, assign_ids
from lexadapt.base.optimizer import select_device
from lexadapt.converters.labeling.beam_search import StepScorer
from lexadapt.lexicon.phones.alphabets import decompose_ipa
from lexadapt.rules.forms import EncodedForms

type _LstmState = tuple[Tensor, Tensor]

_SYNTHETIC_FEATURE = "guessed"  # Marks a training word whose source pronunciation is a G2P prediction.
_MAX_CHUNK_LETTERS = 4


class LabelingNetwork(nn.Module):
    """The names of the submodules are the tensor names of a saved model."""

    def __init__(self, feature_count: int, label_count: int, width: int, depth: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.features = nn.Embedding(feature_count, width, padding_idx=0)
        self.encoders = nn.ModuleList(nn.LSTM(width * (2 if i else 1), width, bidirectional=True) for i in range(depth))
        self.bridge = nn.Linear(2 * width, width)
        self.labels = nn.Embedding(label_count, width)
        self.decoder = nn.LSTM(width, width)
        self.output = nn.Linear(width, label_count)
        self.dropout = dropout
        with torch.no_grad():
            self.features.weight *= 0.4
            self.labels.weight *= 0.3

    def encode_features(self, features: Tensor) -> Tensor:
        """Map feature IDs of shape (steps, words, features) to vectors of shape (steps, words, width)."""
        hidden = embedded = self.features(features).sum(2)
        for encoder in self.encoders:
            hidden = encoder(self._apply_dropout(hidden))[0]
        encoded: Tensor = self.bridge(self._apply_dropout(hidden)) + 0.5 * embedded
        return encoded

    def compute_logits(
        self, encoded: Tensor, last_labels: Tensor, state: _LstmState | None = None
    ) -> tuple[Tensor, _LstmState]:
        decoded, next_state = self.decoder(encoded + self._apply_dropout(self.labels(last_labels)), state)
        return self.output(self._apply_dropout(decoded + encoded)), next_state

    def _apply_dropout(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        # All steps of a word share one mask, because random number generation is expensive on a CPU.
        return values * ((torch.rand_like(values[0]) >= self.dropout) / (1 - self.dropout))


def build_vocabulary(forms: EncodedForms) -> dict[str, int]:
    """ID 0 is padding and ID 1 marks synthetic examples. A whole letter chunk needs 3 occurrences to get an ID."""
    names = [name for phone in forms.phones.symbols for name in _list_phone_features(phone)]
    names += [name for chunk in forms.chunks for name in _list_spelling_features(chunk)[1:]]
    names += [_list_spelling_features(forms.chunks[i])[0] for i in np.flatnonzero(np.bincount(forms.chunk_ids) > 2)]
    return assign_ids(["", _SYNTHETIC_FEATURE, *names])


def extract_feature_ids(forms: EncodedForms, vocabulary: Mapping[str, int]) -> Array:
    """Return one row of feature IDs per position. An unseen feature gets ID 0, whose embedding is zero."""

    def build_table(symbols: Sequence[str], list_features: Callable[[str], list[str]]) -> Array:
        return np.array([[vocabulary.get(name, 0) for name in list_features(symbol)] for symbol in symbols], np.int32)

    phones = build_table(forms.phones.symbols, _list_phone_features)[forms.phones.ids]
    return np.concatenate([phones, build_table(forms.chunks, _list_spelling_features)[forms.chunk_ids]], 1)


def _list_phone_features(phone: str) -> list[str]:
    """The second feature omits stress, length and diacritics, so that related phones share it."""
    base_letters = "".join(c for c in decompose_ipa(phone) if c.isalpha() and not "ʰ" <= c <= "˿")
    return [f"phone {phone}", f"like {base_letters}"]


def _list_spelling_features(chunk: str) -> list[str]:
    return [f"spelled {chunk}", *(f"letter{i} {chunk[i : i + 1]}" for i in range(_MAX_CHUNK_LETTERS))]


@dataclass(frozen=True)
class NeuralLabeler:
    network: LabelingNetwork
    vocabulary: list[str]
    backward: bool = True

    @classmethod
    def from_state(cls, config: Mapping[str, Any], arrays: Mapping[str, Array], device: str) -> Self:
        label_count, width = arrays["labels.weight"].shape
        network = LabelingNetwork(len(config["vocabulary"]), label_count, width, config["layers"])
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        return cls(network.to(select_device(device)).eval(), config["vocabulary"])

    def to_state(self) -> tuple[dict[str, object], dict[str, Array]]:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        return {"vocabulary": self.vocabulary, "layers": len(self.network.encoders)}, arrays

    def bind_forms(self, forms: EncodedForms) -> Callable[[Array], StepScorer]:
        network, features = self.network, extract_feature_ids(forms, assign_ids(self.vocabulary))
        device = network.output.weight.device

        @torch.no_grad()
        def start_batch(positions: Array) -> StepScorer:
            encoded = network.encode_features(torch.tensor(features[positions.T], device=device))
            state = (torch.zeros_like(encoded[:1]), torch.zeros_like(encoded[:1]))

            @torch.no_grad()
            def score_step(step: int, words: Array, parents: Array, last_labels: Array) -> Array:
                nonlocal state
                rows, parent_rows, labels = (torch.tensor(a, device=device) for a in (words, parents, last_labels))
                parent_state = state[0][:, parent_rows], state[1][:, parent_rows]
                logits, state = network.compute_logits(encoded[step, rows][None], labels[None], parent_state)
                return logits[0].log_softmax(1).cpu().numpy()

            return score_step

        return start_batch
