"""Aligning a whole corpus, and the results of the jobs that produce alignments."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lexadapt.alignment.batches import align_batches, create_viterbi_aligner
from lexadapt.alignment.diagnostics import AlignmentDiagnostics, DiagnosticsRanking, diagnose_alignment
from lexadapt.alignment.options import AlignmentOptions
from lexadapt.alignment.writers import AlignmentWriter, FormattedBatch, format_batch
from lexadapt.corpus.alignment import UtteranceAlignment
from lexadapt.emissions.job_context import JobContext, validate_any_succeeded
from lexadapt.emissions.providers import EmissionProvider
from lexadapt.pronunciation.lookup import CorpusLookup
from lexadapt.pronunciation.oov import OovWord


@dataclass(frozen=True)
class AlignResult:
    """The result of `align`. An utterance is in `diagnostics` or `failures`, and in both if only a part of it failed.

    Attributes:
        diagnostics: The quality indicators of each aligned utterance, the least reliable first.
        failures: The error message of each utterance that failed.
        oov_words: The count and the G2P predictions of each out-of-vocabulary word.
        notes: Warnings.
        timelines: The alignment of each utterance. Empty if they were written to a directory.
    """

    diagnostics: list[AlignmentDiagnostics] = field(repr=False)
    failures: dict[str, str]
    oov_words: dict[str, OovWord]
    notes: list[str]
    timelines: dict[str, UtteranceAlignment] = field(repr=False)


def align_corpus(
    lookup: CorpusLookup,
    provider: EmissionProvider,
    options: AlignmentOptions,
    context: JobContext,
    directory: Path | None,
) -> tuple[AlignResult, DiagnosticsRanking]:
    """Align `lookup.corpus`. Alignments are written to `directory`, or kept in the result if it is None."""
    loaders, failures = provider.create_loaders(lookup.corpus)
    failures = lookup.corpus.failures | failures
    writer, ranking = AlignmentWriter(directory) if directory else None, DiagnosticsRanking()
    alignments: dict[str, UtteranceAlignment] = {}
    aligner, summarize = create_viterbi_aligner(provider, options), partial(_summarize_batch, bool(writer))
    batches = align_batches(loaders, lookup, aligner, summarize, context.executor, context.progress)
    for (diagnostics, formatted, batch_alignments), batch_failures in batches:
        ranking.add(diagnostics)
        failures |= batch_failures
        alignments |= {alignment.utterance.id: alignment for alignment in batch_alignments}
        if writer and formatted:
            writer.write_batch(formatted)
    validate_any_succeeded(ranking.ranked, failures)
    if writer:
        writer.write_counts()
    notes = [*lookup.corpus.notes, *lookup.notes]
    return AlignResult(ranking.ranked, failures, lookup.oov_words, notes, alignments), ranking


def _summarize_batch(
    should_format: bool, alignments: list[UtteranceAlignment]
) -> tuple[list[AlignmentDiagnostics], FormattedBatch | None, list[UtteranceAlignment]]:
    diagnostics = list(map(diagnose_alignment, alignments))
    return (diagnostics, format_batch(alignments), []) if should_format else (diagnostics, None, alignments)
