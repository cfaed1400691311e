"""Decoding utterances in parallel, each with the lexicon of its speaker's region."""

import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError
from lexadapt.base.executor import Executor, batch_by_size
from lexadapt.base.progress import ProgressCallback
from lexadapt.decoding.vocabulary import DecodingVocabulary
from lexadapt.emissions.providers import EmissionLoader
from lexadapt.graph.language_model import LanguageModel
from lexadapt.graph.openfst import write_fst
from lexadapt.lexicon.lexicon import Phones
from lexadapt.metrics.attribution import WordVariant
from lexadapt.search.beam_search import BeamOptions, BeamSearchResult, recover_pronunciations, run_beam_search
from lexadapt.search.decoding_graph import DecodingGraph, DecodingWeights, HmmFst, build_decoding_graph

_SECONDS_PER_TASK = 100
_PARTIAL_PATH_MESSAGE = "no path reached a final state; the words are those of the best partial path"


@dataclass
class Hypotheses:
    """The decoder's output by utterance ID. `search_seconds` is the CPU time of the beam search alone."""

    words: dict[str, list[str]] = field(default_factory=dict)
    pronunciations: dict[str, list[Phones]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    search_seconds: float = 0.0

    @property
    def variants(self) -> dict[str, list[WordVariant]]:
        pairs = self.pronunciations.items()
        return {key: list(zip(self.words[key], phones, strict=True)) for key, phones in pairs if phones}


class DecoderResources(NamedTuple):
    """The inputs that are the same for every lexicon. All workers must be able to read `scratch`."""

    lm: LanguageModel
    hmm: HmmFst
    beam: BeamOptions
    scratch: Path
    executor: Executor


class BatchDecoder:
    """Builds each region's graph once. With `keep_graph_files`, the file that the search reads is reused too."""

    def __init__(
        self, vocabulary: DecodingVocabulary, resources: DecoderResources, *, keep_graph_files: bool = False
    ) -> None:
        self.vocabulary, self.resources, self._keep_graph_files = vocabulary, resources, keep_graph_files
        self._graphs: dict[str, DecodingGraph] = {}
        self._graph_files: dict[tuple[str, float], Path] = {}

    def decode_utterances(
        self,
        loaders: Sequence[EmissionLoader],
        weights: DecodingWeights,
        progress: ProgressCallback,
        speaker_regions: Mapping[str, str] | None = None,
        *,
        use_narrow_beam: bool = False,
    ) -> Hypotheses:
        """`speaker_regions` overrides the utterances' labels. A region without a lexicon uses the pooled one."""
        groups: dict[str, list[EmissionLoader]] = {}
        for loader in loaders:
            region = (speaker_regions or {}).get(loader.utterance.speaker, loader.utterance.region).casefold()
            groups.setdefault(region if self.vocabulary.regional.get(region) else "", []).append(loader)
        _, hmm, beam, _, executor = self.resources
        hypotheses, completed, beam = Hypotheses(), 0, beam.narrow_for_tuning() if use_narrow_beam else beam
        for region, group in groups.items():
            path, graph = self._prepare_graph(region, weights.word_penalty, progress), self._graphs[region]
            search = partial(_search_batch, path, hmm.marker_pdf_ids, weights.acoustic_scale, beam)
            batches = batch_by_size(group, lambda loader: loader.duration, _SECONDS_PER_TASK)
            for results, failures, seconds in executor.map_tasks(search, batches):
                hypotheses.search_seconds += seconds
                hypotheses.failures |= failures
                for key, result in results.items():
                    hypotheses.words[key] = words = [graph.words[label] for label in result.labels]
                    variants, silence = [graph.pronunciations[word] for word in words], hmm.topology.silence_unit
                    hypotheses.pronunciations[key] = recover_pronunciations(result.units, variants, silence)
                progress("Decoding", completed := completed + len(results | failures), len(loaders))
            if not self._keep_graph_files:
                self._graph_files.pop((region, weights.word_penalty)).unlink()
        return hypotheses

    def _prepare_graph(self, region: str, word_penalty: float, progress: ProgressCallback) -> Path:
        """Return the path of the graph for `region`, or of the pooled graph for "". Build and write it if needed."""
        vocabulary, (lm, hmm, _, scratch, _) = self.vocabulary, self.resources
        if region not in self._graphs:
            progress("Building the decoding graph", 0, 0)
            lexicon, silence = vocabulary.build_lexicon(region), vocabulary.boundary_silence
            self._graphs[region] = build_decoding_graph(lexicon, vocabulary.multiwords, silence, lm, hmm, scratch)
        if (region, word_penalty) not in self._graph_files:
            path = scratch / f"{uuid.uuid4().hex}.fst"
            write_fst(self._graphs[region].apply_word_penalty(word_penalty), path, "ilabels")
            self._graph_files[region, word_penalty] = path
        return self._graph_files[region, word_penalty]


def _search_batch(
    graph_path: Path, marker_pdf_ids: Array, scale: float, beam: BeamOptions, batch: Sequence[EmissionLoader]
) -> tuple[dict[str, BeamSearchResult], dict[str, str], float]:
    """Return the best paths, the failures and the CPU time. An utterance with a partial path is in both."""
    results, failures, seconds = {}, {}, 0.0
    for loader in batch:
        try:
            # Round to the precision of cached emissions, so that `decode` and `compare` give the same words.
            scores = loader.load().scores.astype(np.float16).astype(np.float32)
        except LexadaptError as error:
            failures[loader.utterance.id] = str(error)
            continue
        start = time.thread_time()
        result = run_beam_search(graph_path, scores * np.float32(scale), marker_pdf_ids, beam)
        results[loader.utterance.id] = result
        seconds += time.thread_time() - start
        if not result.reached_final:
            failures[loader.utterance.id] = _PARTIAL_PATH_MESSAGE
    return results, failures, seconds
