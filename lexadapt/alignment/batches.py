"""Aligning a corpus in parallel, in batches of whole recordings."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from lexadapt.alignment.options import AlignmentOptions
from lexadapt.base.errors import LexadaptError
from lexadapt.base.executor import Executor, batch_by_size
from lexadapt.base.progress import ProgressCallback
from lexadapt.corpus.alignment import UtteranceAlignment
from lexadapt.emissions.providers import EmissionLoader, EmissionProvider
from lexadapt.graph.transcript import FillerOptions, TokenizedTranscript
from lexadapt.pronunciation.lookup import PronunciationLookup
from lexadapt.search.utterance_alignment import align_utterance
from lexadapt.search.viterbi_aligner import ViterbiAligner

type AlignmentBatch = list[tuple[EmissionLoader, TokenizedTranscript]]

_SECONDS_PER_TASK = 200


def create_viterbi_aligner(provider: EmissionProvider, options: AlignmentOptions) -> ViterbiAligner:
    fillers = FillerOptions() if options.exact else provider.fillers
    return ViterbiAligner(provider.topology, fillers._replace(sil_prob=options.sil_prob))


def map_batches[T](
    loaders: Sequence[EmissionLoader],
    lookup: PronunciationLookup,
    function: Callable[[AlignmentBatch], T],
    executor: Executor,
    stage: str,
    progress: ProgressCallback,
) -> Iterator[T]:
    """Yield `function(batch)` for each batch, in order. A recording's utterances are all in one batch."""
    recordings: dict[str, list[EmissionLoader]] = {}
    for loader in loaders:
        recordings.setdefault(loader.utterance.recording, []).append(loader)
    groups = batch_by_size(recordings.values(), lambda group: sum(item.duration for item in group), _SECONDS_PER_TASK)
    batches = [list(chain.from_iterable(group)) for group in groups]
    tasks = ([(loader, lookup.build_transcript(loader.utterance)) for loader in batch] for batch in batches)
    progress(stage, completed := 0, len(loaders))
    for batch, result in zip(batches, executor.map_tasks(function, tasks), strict=True):
        progress(stage, completed := completed + len(batch), len(loaders))
        yield result


def align_batches[T](
    loaders: Sequence[EmissionLoader],
    lookup: PronunciationLookup,
    aligner: ViterbiAligner,
    summarize: Callable[[list[UtteranceAlignment]], T],
    executor: Executor,
    progress: ProgressCallback,
) -> Iterator[tuple[T, dict[str, str]]]:
    """Yield each batch's `summarize(alignments)`, which the worker computes, with the batch's failures."""
    return map_batches(loaders, lookup, partial(_align_batch, aligner, summarize), executor, "Aligning", progress)


def format_failed_spans(alignment: UtteranceAlignment, offset: float = 0.0) -> str:
    spans = alignment.failed_spans
    return "; ".join(f"from {offset + start:.2f} to {offset + end:.2f} s, {reason}" for start, end, reason in spans)


def _align_batch[T](
    aligner: ViterbiAligner, summarize: Callable[[list[UtteranceAlignment]], T], batch: AlignmentBatch
) -> tuple[T, dict[str, str]]:
    alignments, failures = [], {}
    for loader, transcript in batch:
        try:
            alignment = align_utterance(transcript, loader.load(), aligner)
        except LexadaptError as error:
            failures[loader.utterance.id] = str(error)
            continue
        if alignment.failed_spans:
            failures[loader.utterance.id] = format_failed_spans(alignment)
        if alignment.words:
            alignments.append(alignment)
    return summarize(alignments), failures
