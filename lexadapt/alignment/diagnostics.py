"""Ranking of aligned utterances for manual review."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lexadapt.corpus.alignment import Span, UtteranceAlignment

MAX_REPORTED_UTTERANCES = 50
_MIN_CONFIDENCE = 0.5
_SECONDS_PER_WORD = 0.3
_MAX_EXCERPT_SECONDS, _MAX_EXCERPTS = 8.0, 20


class ScoredSpan(NamedTuple):
    """A word with its confidence, or untranscribed speech if `confidence` is None."""

    span: Span
    confidence: float | None

    @property
    def is_flagged(self) -> bool:
        return self.confidence is None or self.confidence < _MIN_CONFIDENCE


class AlignmentDiagnostics(NamedTuple):
    """Quality indicators of one aligned utterance.

    Attributes:
        review_score: `low_confidence_count`, plus 1 for each 0.3 s of untranscribed speech, plus `mean_score_deficit`.
        excerpts: A few seconds around each flagged span. Only the top-ranked utterances keep them.
    """

    utterance: str
    review_score: float
    word_count: int
    low_confidence_count: int
    untranscribed_seconds: float
    mean_score_deficit: float
    excerpts: tuple[tuple[ScoredSpan, ...], ...]


def diagnose_alignment(alignment: UtteranceAlignment) -> AlignmentDiagnostics:
    words = [ScoredSpan(word.span, word.confidence) for word in alignment.words]
    flagged_count, deficit = _count_flagged(words), alignment.mean_score_deficit
    seconds = sum(span.end - span.start for span in alignment.insertions)
    excerpts: list[list[ScoredSpan]] = []
    for item in sorted([*words, *(ScoredSpan(span, None) for span in alignment.insertions)], key=lambda x: x.span):
        if not excerpts or item.span.end - excerpts[-1][0].span.start > _MAX_EXCERPT_SECONDS:
            excerpts.append([])
        excerpts[-1].append(item)
    worst = sorted(excerpts, key=_count_flagged, reverse=True)[:_MAX_EXCERPTS]
    selected = [excerpt for excerpt in excerpts if excerpt in worst and _count_flagged(excerpt)] or excerpts[:1]
    review_score = flagged_count + seconds / _SECONDS_PER_WORD + deficit
    metrics = round(review_score, 3), len(words), flagged_count, round(seconds, 2), round(deficit, 3)
    return AlignmentDiagnostics(alignment.utterance.id, *metrics, tuple(map(tuple, selected)))


class DiagnosticsRanking:
    """Diagnostics in descending order of `review_score`. Excerpts outside the top ranks are dropped to save memory."""

    def __init__(self) -> None:
        self._top: list[AlignmentDiagnostics] = []
        self._remainder: list[AlignmentDiagnostics] = []

    def add(self, diagnostics: Iterable[AlignmentDiagnostics]) -> None:
        ranked = sorted([*self._top, *diagnostics], key=_get_sort_key)
        self._top = ranked[:MAX_REPORTED_UTTERANCES]
        self._remainder += [item._replace(excerpts=()) for item in ranked[MAX_REPORTED_UTTERANCES:]]

    @property
    def ranked(self) -> list[AlignmentDiagnostics]:
        return self._top + sorted(self._remainder, key=_get_sort_key)

    def to_rows(self) -> Iterator[tuple[object, ...]]:
        yield AlignmentDiagnostics._fields[:-1]
        yield from (item[:-1] for item in self.ranked)


def _count_flagged(spans: Iterable[ScoredSpan]) -> int:
    return sum(span.is_flagged for span in spans)


def _get_sort_key(diagnostics: AlignmentDiagnostics) -> tuple[float, str]:
    return -diagnostics.review_score, diagnostics.utterance
