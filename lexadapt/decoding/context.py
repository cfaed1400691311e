"""Decoding a corpus. Its emissions and the language model are shared by the decoders of several lexicons."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from lexadapt.acoustic.features import SILENT_AUDIO_MESSAGE
from lexadapt.base import defaults
from lexadapt.base.errors import StrPath
from lexadapt.base.output import write_lines
from lexadapt.base.progress import ProgressCallback, prefix_progress
from lexadapt.corpus.records import Corpus, Utterance
from lexadapt.decoding.batch_decoder import BatchDecoder, DecoderResources, Hypotheses
from lexadapt.decoding.region_id import RegionClassification, classify_speaker_regions, sample_speaker_audio
from lexadapt.decoding.tuning import ErrorCounter, create_error_counter, tokenize_references
from lexadapt.decoding.vocabulary import build_decoding_vocabulary
from lexadapt.emissions.job_context import JobContext, validate_any_succeeded
from lexadapt.emissions.providers import EmissionLoader, EmissionProvider, LoadersAndFailures, cache_emissions
from lexadapt.graph.language_model import LanguageModel, estimate_arpa, read_language_model
from lexadapt.graph.symbols import RESERVED_WORDS
from lexadapt.metrics.error_rate import ScoreResult, score_transcripts
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.pronunciation.lookup import CorpusLookup
from lexadapt.search.beam_search import BeamOptions
from lexadapt.search.decoding_graph import DecodingWeights
from lexadapt.search.viterbi_aligner import ViterbiAligner


@dataclass(frozen=True)
class DecodeResult:
    """The result of `decode`.

    Attributes:
        words: The hypothesis for each utterance. It is empty for silent audio, and for a failure without a path.
        scored: The word errors of the utterances that have a transcript, or None if none has.
        region_classification: The regions that were predicted from audio, if any.
        search_seconds: The CPU time of the beam search.
        failures: The error message of each utterance that failed.
        notes: Warnings.
    """

    words: dict[str, list[str]] = field(repr=False)
    scored: ScoreResult | None
    region_classification: RegionClassification | None
    search_seconds: float
    failures: dict[str, str]
    notes: list[str]


@dataclass
class DecodingContext:
    """With `should_cache`, emissions are computed once and stored in the job's scratch directory."""

    corpus: Corpus
    provider: EmissionProvider
    lm: LanguageModel
    beam: BeamOptions
    job: JobContext
    should_cache: bool = True

    @cached_property
    def _loaders_and_failures(self) -> LoadersAndFailures:
        loaders, failures = self.provider.create_loaders(self.corpus, for_decoding=True)
        if SILENT_AUDIO_MESSAGE not in failures.values():
            validate_any_succeeded(loaders, failures)
        return cache_emissions(loaders, self.job.scratch) if self.should_cache else loaders, failures

    @cached_property
    def _alignment_loaders(self) -> dict[str, EmissionLoader]:
        # Speaker means come from the whole corpus, as in decoding.
        return {loader.utterance.id: loader for loader in self.provider.create_loaders(self.corpus)[0]}

    @cached_property
    def references(self) -> dict[str, list[str]]:
        return tokenize_references(self.corpus.utterances, self.lm)

    @property
    def loaders(self) -> list[EmissionLoader]:
        return self._loaders_and_failures[0]

    @property
    def failures(self) -> dict[str, str]:
        """Silent audio is not a failure: its hypothesis is empty."""
        failures = self._loaders_and_failures[1]
        return self.corpus.failures | {key: text for key, text in failures.items() if text != SILENT_AUDIO_MESSAGE}

    def create_decoder(self, lexicons: LexiconSet) -> BatchDecoder:
        resources = DecoderResources(self.lm, self.provider.hmm, self.beam, self.job.scratch, self.job.executor)
        return BatchDecoder(build_decoding_vocabulary(lexicons, self.lm, self.provider.topology), resources)

    def create_error_counter(self, decoder: BatchDecoder, name: str) -> ErrorCounter:
        progress = prefix_progress(self.job.progress, f"{name}: tuning")
        return create_error_counter(decoder, self.loaders, self.references, progress)

    def decode_corpus(
        self, decoder: BatchDecoder, weights: DecodingWeights, speakers: set[str], progress: ProgressCallback
    ) -> tuple[Hypotheses, RegionClassification | None]:
        """Decode all utterances, after predicting the regions of `speakers` from their audio."""
        if not speakers:
            return decoder.decode_utterances(self.loaders, weights, progress), None
        sample = sample_speaker_audio(self.loaders, speakers)
        words = decoder.decode_utterances(sample, weights, self.job.progress, dict.fromkeys(speakers, "")).words
        aligner = ViterbiAligner(self.provider.topology, self.provider.fillers)
        loaders = [self._alignment_loaders[loader.utterance.id] for loader in sample]
        classification = classify_speaker_regions(loaders, words, decoder.vocabulary, aligner, self.job)
        return decoder.decode_utterances(self.loaders, weights, progress, classification.predictions), classification


def decode_and_score(
    context: DecodingContext, decoder: BatchDecoder, weights: DecodingWeights, speakers: set[str]
) -> tuple[DecodeResult, dict[str, list[str]]]:
    """Return the result and the tokenized references. The regions of `speakers` are predicted from their audio."""
    corpus = context.corpus
    hypotheses, classification = context.decode_corpus(decoder, weights, speakers, context.job.progress)
    failures = context.failures | hypotheses.failures
    validate_any_succeeded([u for u in corpus.utterances if u.id in hypotheses.words or u.id not in failures], failures)
    words = {key: hypotheses.words.get(key, []) for key in (*(u.id for u in corpus.utterances), *corpus.failures)}
    references = tokenize_references((u for u in corpus.utterances if u.text.strip()), context.lm)
    score = score_transcripts(references, words, None, corpus.utterances) if any(references.values()) else None
    notes = [*corpus.notes, *decoder.vocabulary.notes]
    return DecodeResult(words, score, classification, hypotheses.search_seconds, failures, notes), references


def read_or_estimate_lm(
    arpa: StrPath | None, utterances: Iterable[Utterance], lookup: CorpusLookup, encoding: str
) -> LanguageModel:
    """Read `arpa`, or estimate a model from `utterances`, with the corpus's other words as unseen unigrams."""
    if arpa:
        return read_language_model(arpa, encoding)
    words = dict.fromkeys(word for word in lookup.build_corpus_lexicon() if word not in RESERVED_WORDS)
    sentences = ([t.entry for t in lookup.build_transcript(u).tokens if t.entry in words] for u in utterances)
    with TemporaryDirectory() as directory:
        write_lines(path := Path(directory, "lm.arpa"), estimate_arpa(sentences, words, defaults.LM_ORDER))
        return replace(read_language_model(path), path="the transcripts")
