"""Comparing lexicons by their word error rates on one corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from lexadapt.base.errors import LexadaptError, format_count, format_list
from lexadapt.base.progress import prefix_progress
from lexadapt.corpus.records import Corpus
from lexadapt.decoding.batch_decoder import BatchDecoder
from lexadapt.decoding.context import DecodingContext
from lexadapt.decoding.region_id import RegionClassification
from lexadapt.decoding.tuning import split_dev_utterances
from lexadapt.lexicon.inputs import LexiconInput
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.metrics.attribution import ErrorAttribution, attribute_errors
from lexadapt.metrics.error_rate import ScoreResult, score_transcripts
from lexadapt.search.decoding_graph import DecodingWeights

_DEV_STRIDE = 4


@dataclass(frozen=True)
class SystemResult:
    """The result of decoding with one lexicon. The first system is the baseline.

    Attributes:
        name: The lexicon's path, without the directories that all lexicons share.
        scored: The word errors. Its `comparison` is against the baseline.
        weights: The acoustic scale and the word penalty.
        variants_per_word: The mean number of pronunciations per word.
        search_seconds: The CPU time of the beam search.
        blame: The errors that each variant corrected and introduced, or None for the baseline.
        region_classification: The regions that were predicted from audio, if any.
        words: The hypothesis for each utterance.
    """

    name: str
    scored: ScoreResult = field(repr=False)
    weights: DecodingWeights
    variants_per_word: float
    search_seconds: float
    blame: ErrorAttribution | None = field(repr=False)
    region_classification: RegionClassification | None = field(repr=False)
    words: dict[str, list[str]] = field(repr=False)


@dataclass(frozen=True)
class CompareResult:
    """The result of `compare`.

    Attributes:
        systems: One result per row of the table, the baseline first.
        tuning: A sentence that names the data on which the weights were tuned.
        failures: The error message of each utterance that failed.
        notes: Warnings.
    """

    systems: list[SystemResult]
    tuning: str
    failures: dict[str, str]
    notes: list[str]


class ComparisonTable:
    """Decodes the context's corpus with each system, and scores it against the first."""

    def __init__(self, context: DecodingContext, baseline: Lexicon) -> None:
        self._context, self._baseline = context, baseline
        self.systems, self.failures = list[SystemResult](), context.failures

    def add_system(self, name: str, decoder: BatchDecoder, weights: DecodingWeights, speakers: set[str]) -> None:
        """The regions of `speakers` are predicted from their audio."""
        context, utterances = self._context, self._context.corpus.utterances
        progress = prefix_progress(context.job.progress, name)
        hypotheses, classification = context.decode_corpus(decoder, weights, speakers, progress)
        predictions = classification.predictions if classification else {}
        words = {utterance_id: hypotheses.words.get(utterance_id, []) for utterance_id in context.references}
        baseline_words, attribution = self.systems[0].words if self.systems else None, None
        if baseline_words is not None:
            attribution = attribute_errors(context.references, baseline_words, hypotheses.variants, self._baseline)
        regions = {predictions.get(utterance.speaker, utterance.region).casefold() for utterance in utterances}
        lexicons = list(map(decoder.vocabulary.build_lexicon, regions))
        size = sum(len(lexicon.list_pronunciations()) / len(lexicon) for lexicon in lexicons) / len(lexicons)
        score = score_transcripts(context.references, words, baseline_words, utterances)
        seconds = hypotheses.search_seconds
        self.systems.append(SystemResult(name, score, weights, size, seconds, attribution, classification, words))
        self.failures |= {key: f"with {name}, {reason}" for key, reason in hypotheses.failures.items()}


def split_test_and_dev(corpus: Corpus, dev: Corpus | None, should_tune: bool) -> tuple[Corpus, Corpus, str]:
    """Return the test set, the development set, and a sentence that describes the split."""
    if not any(utterance.text.strip() for utterance in corpus.utterances):
        raise LexadaptError("the transcripts have no words to score", "Pass a transcribed corpus.", corpus.path)
    if not should_tune:
        return corpus, corpus.having([]), "The weights were not tuned."
    if dev:
        test_segments = {(u.audio or u.id, u.start) for u in corpus.utterances}
        if shared := [u.id for u in dev.utterances if (u.audio or u.id, u.start) in test_segments]:
            message = f"`dev` overlaps with the test corpus: {format_list(shared, 3)}"
            raise LexadaptError(message, "Tune on other speakers.", dev.path)
        return corpus, dev, f"The weights were tuned on {dev.path}."
    if len(corpus.utterances) < 2 * _DEV_STRIDE:
        hint = "Pass `dev`, or both `acoustic_scale` and `word_penalty`."
        raise LexadaptError("the corpus has too few utterances for a development set", hint, corpus.path)
    dev_ids = split_dev_utterances(corpus.utterances, _DEV_STRIDE)
    test, dev = (corpus.having(u for u in corpus.utterances if (u.id in dev_ids) == is_dev) for is_dev in (False, True))
    by_speaker = set(dev.speakers).isdisjoint(test.speakers)
    size = format_count(len(dev.speakers), "speaker") if by_speaker else format_count(len(dev_ids), "utterance")
    return test, dev, f"The weights were tuned on {size} of the corpus, which the scores exclude."


def name_systems(lexicons: Sequence[LexiconInput]) -> list[str]:
    """Name lexicons by their paths, without the directories that all share."""
    paths = [lexicon.path if isinstance(lexicon, Lexicon) else lexicon for lexicon in lexicons]
    parts = [Path(path).parts if path else (f"lexicon {number}",) for number, path in enumerate(paths, 1)]
    directories = zip(*(path_parts[:-1] for path_parts in parts), strict=False)
    shared_count = len(list(takewhile(lambda names: len(set(names)) == 1, directories)))
    return [str(Path(*path_parts[shared_count:])) for path_parts in parts]
