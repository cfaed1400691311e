"""Tuning the decoding weights on development speakers."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate

from lexadapt.base.progress import ProgressCallback
from lexadapt.base.text import escape_whitespace
from lexadapt.corpus.records import Utterance
from lexadapt.decoding.batch_decoder import BatchDecoder
from lexadapt.emissions.providers import EmissionLoader
from lexadapt.graph.language_model import LanguageModel
from lexadapt.metrics.error_rate import Transcripts, align_hypotheses
from lexadapt.search.decoding_graph import DecodingWeights
from lexadapt.text.tokenizer import TranscriptTokenizer
from lexadapt.text.words import shuffle_words

type ErrorCounter = Callable[[DecodingWeights], int]

_MAX_TUNING_SECONDS = 1200
_SCALE_STEP, _PENALTY_STEP, _MAX_STEPS = 1.3, 1.5, 8
_MIN_SPEAKERS = 12


def tokenize_references(utterances: Iterable[Utterance], lm: LanguageModel) -> dict[str, list[str]]:
    """Return each transcript in the language model's spelling, without punctuation."""
    tokenizer = TranscriptTokenizer(lm.unigrams)
    return {utterance.id: [token.entry for token in tokenizer.tokenize(utterance.text)] for utterance in utterances}


def split_dev_utterances(utterances: Sequence[Utterance], stride: int) -> set[str]:
    """Return the utterance IDs of one in `stride` speakers, stratified by region.

    With few speakers, return one in `stride` utterances, stratified by speaker.
    """
    speakers = {utterance.speaker: utterance.region for utterance in utterances}
    by_speaker = len(speakers) >= _MIN_SPEAKERS
    strata = speakers if by_speaker else {utterance.id: utterance.speaker for utterance in utterances}
    dev_keys = set(sorted(shuffle_words(strata, "held out"), key=strata.__getitem__)[1::stride])
    return {u.id for u in utterances if (u.speaker if by_speaker else u.id) in dev_keys}


def sample_loaders(loaders: Sequence[EmissionLoader], max_seconds: float = _MAX_TUNING_SECONDS) -> list[EmissionLoader]:
    durations = {loader.utterance.id: loader.duration for loader in loaders}
    shuffled_ids = shuffle_words(durations, "tuning")
    offsets = accumulate(map(durations.__getitem__, shuffled_ids), initial=0.0)
    sampled_ids = {key for key, offset in zip(shuffled_ids, offsets, strict=False) if offset < max_seconds}
    return [loader for loader in loaders if loader.utterance.id in sampled_ids]


def create_error_counter(
    decoder: BatchDecoder, loaders: Sequence[EmissionLoader], references: Transcripts, progress: ProgressCallback
) -> ErrorCounter:
    """Return a memoized function that counts the word errors on a sample of `loaders`."""
    sample = sample_loaders(loaders)
    sample_references = {loader.utterance.id: references[loader.utterance.id] for loader in sample}

    @cache
    def count_errors(weights: DecodingWeights) -> int:
        hypotheses = decoder.decode_utterances(sample, weights, progress, use_narrow_beam=True)
        return int(align_hypotheses(sample_references, hypotheses.words).costs.sum())

    return count_errors


def tune_weights(count_errors: ErrorCounter, start: DecodingWeights, tunable: tuple[bool, bool]) -> DecodingWeights:
    """Minimize the errors by coordinate descent. `tunable` selects the acoustic scale and the word penalty."""

    def compute_weights(scale_steps: int, penalty_steps: int) -> DecodingWeights:
        scale = float(f"{start.acoustic_scale * _SCALE_STEP**scale_steps:.3g}") if scale_steps else start.acoustic_scale
        return DecodingWeights(scale, start.word_penalty + _PENALTY_STEP * penalty_steps)

    def is_better(point: tuple[int, int], other: tuple[int, int]) -> bool:
        is_in_range = max(map(abs, point)) <= _MAX_STEPS
        return is_in_range and count_errors(compute_weights(*point)) < count_errors(compute_weights(*other))

    directions = ([(-1, 0), (1, 0)] if tunable[0] else []) + ([(0, -1), (0, 1)] if tunable[1] else [])
    best, previous = (0, 0), None
    while best != previous:
        previous = best
        for scale_step, penalty_step in directions:
            while is_better(point := (best[0] + scale_step, best[1] + penalty_step), best):
                best = point
    return compute_weights(*best)


def tune_weights_jointly(
    counters: Sequence[ErrorCounter], start: DecodingWeights, tunable: tuple[bool, bool]
) -> list[DecodingWeights]:
    """Tune several systems. Each also tries the others' results, so that a local optimum does not favor one."""
    optima = list(accumulate(counters, lambda last, counter: tune_weights(counter, last, tunable), initial=start))[1:]
    return [min([optimum, *optima], key=counter) for optimum, counter in zip(optima, counters, strict=True)]


def format_transcripts(transcripts: Transcripts) -> list[str]:
    return [" ".join([escape_whitespace(utterance_id), *words]) for utterance_id, words in transcripts.items()]
