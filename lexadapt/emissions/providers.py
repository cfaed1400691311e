"""The interface between acoustic models and the search, and its implementation for the built-in model."""

import pickle
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexadapt.acoustic.features import UtteranceFeatures, WaveformFeatures, compute_waveform_inputs
from lexadapt.acoustic.filterbank import FRAME_SECONDS, SAMPLE_RATE
from lexadapt.acoustic.inference import DEFAULT_FILLERS, compute_alignment_emissions, compute_decoding_emissions
from lexadapt.acoustic.model import AcousticModel
from lexadapt.base.errors import LexadaptError
from lexadapt.base.output import translate_write_errors
from lexadapt.base.staging import write_atomically
from lexadapt.base.text import normalize_nfc
from lexadapt.corpus.audio import WaveformInput, load_waveform
from lexadapt.corpus.records import Corpus, Seconds, Utterance
from lexadapt.emissions.job_context import JobContext
from lexadapt.graph.transcript import FillerOptions
from lexadapt.lexicon.regional import get_region_directory_name
from lexadapt.search.decoding_graph import DecodingWeights, HmmFst, build_monophone_hmm_fst
from lexadapt.search.topology import Topology
from lexadapt.search.utterance_alignment import Emissions

type LoadersAndFailures = tuple[list[EmissionLoader], dict[str, str]]

TDNN_WEIGHTS = DecodingWeights(acoustic_scale=0.1, word_penalty=1.0)


class EmissionLoader(NamedTuple):
    """A picklable, deferred computation of one utterance's emissions. `duration` can be approximate."""

    utterance: Utterance
    duration: Seconds
    load: Callable[[], Emissions]


class EmissionProvider(ABC):
    """Supplies emissions with the garbage model's column, and the search settings that suit them.

    With `for_decoding`, emissions are unscaled and indexed by `hmm`. Otherwise they are scaled for alignment and
    indexed by `topology`.
    """

    topology: Topology
    fillers: FillerOptions  # The insertion and deletion costs, on the scale of these emissions.
    weights: DecodingWeights  # The default decoding weights.
    path: Path | None = None  # The directory of a built-in model.

    @cached_property
    def hmm(self) -> HmmFst:
        return build_monophone_hmm_fst(self.topology)

    @abstractmethod
    def create_loaders(self, corpus: Corpus, *, for_decoding: bool = False) -> LoadersAndFailures:
        """Return a loader for each usable utterance, and the error message of each other one."""

    def create_waveform_loader(
        self, utterance: Utterance, waveform: WaveformInput, sample_rate: int, *, for_decoding: bool = False
    ) -> EmissionLoader:
        """Return a loader for `utterance`, whose audio is all of `waveform`."""
        raise LexadaptError("precomputed emissions cannot score a waveform", "Pass a model or an EmissionSource.")


def cache_emissions(loaders: list[EmissionLoader], directory: Path) -> list[EmissionLoader]:
    """Cache emissions in `directory`, private to this run. Spectra are omitted: only boundary refinement uses them."""
    prefix = uuid.uuid4().hex
    return [
        loader._replace(load=partial(_load_cached_emissions, loader, directory / f"{prefix}-{index}"))
        for index, loader in enumerate(loaders)
    ]


def _load_cached_emissions(loader: EmissionLoader, path: Path) -> Emissions:
    if not path.exists():
        emissions = loader.load()
        compact = emissions._replace(scores=emissions.scores.astype(np.float16), spectra=None)
        with translate_write_errors(path), write_atomically(path) as staged:
            staged.write_bytes(pickle.dumps(compact))
    cached: Emissions = pickle.loads(path.read_bytes())
    return cached._replace(scores=cached.scores.astype(np.float32))


def create_waveform_utterance(text: str, region: str | None) -> Utterance:
    for name, value in (("text", text), ("region", region or "")):
        if not isinstance(value, str):
            raise LexadaptError(f"`{name}` has type {type(value).__name__}", "Pass a string.")
    return Utterance("waveform", "waveform", "waveform", text, None, region=normalize_nfc(region or ""))


def create_tdnn_loader(
    model: AcousticModel,
    features: UtteranceFeatures | WaveformFeatures,
    scale: float | None = None,
    *,
    for_decoding: bool = False,
) -> EmissionLoader:
    compute = compute_decoding_emissions if for_decoding else partial(compute_alignment_emissions, scale=scale)
    return EmissionLoader(features.utterance, features.frame_count * FRAME_SECONDS, partial(compute, model, features))


@dataclass
class TdnnEmissionProvider(EmissionProvider):
    """`regional_models` maps the case-folded directory names of regions to models adapted from `model`."""

    model: AcousticModel
    context: JobContext
    scale: float | None = None
    regional_models: Mapping[str, AcousticModel] = field(default_factory=dict)
    fillers, weights = DEFAULT_FILLERS, TDNN_WEIGHTS

    def __post_init__(self) -> None:
        self.topology, self.path = self.model.topology, self.model.path

    @cached_property
    def hmm(self) -> HmmFst:
        return self.model.hmm_fst

    def create_loaders(self, corpus: Corpus, *, for_decoding: bool = False) -> LoadersAndFailures:
        features, failures = self.context.compute_features(corpus, self.model.encoder)
        return [self._create_loader(item, for_decoding) for item in features], failures

    def create_waveform_loader(
        self, utterance: Utterance, waveform: WaveformInput, sample_rate: int, *, for_decoding: bool = False
    ) -> EmissionLoader:
        samples = load_waveform(waveform, sample_rate, SAMPLE_RATE)
        inputs = compute_waveform_inputs(samples, self.model.encoder, self.context.device)
        duration = len(samples) / SAMPLE_RATE
        return self._create_loader(WaveformFeatures(utterance._replace(end=duration), duration, inputs), for_decoding)

    def _create_loader(self, features: UtteranceFeatures | WaveformFeatures, for_decoding: bool) -> EmissionLoader:
        model = self.model
        if self.regional_models:
            model = self.regional_models.get(get_region_directory_name(features.utterance.region).casefold(), model)
        return create_tdnn_loader(model, features, self.scale, for_decoding=for_decoding)
