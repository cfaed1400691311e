"""The records of an aligned utterance, and their construction from another aligner's word and phone spans."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from lexadapt.corpus.records import Seconds, Utterance
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.features import is_non_speech

SILENCE_LABELS = frozenset({"", "sil", "sp", "<eps>", "<sil>", "<s>", "</s>", "h#", "pau"})
_MIN_PAUSE_SECONDS = 0.025


class Span(NamedTuple):
    """A labeled time interval, such as an aligned phone.

    Attributes:
        start: The start time, in seconds from the start of the recording.
        end: The end time.
        label: The phone, the word or, for a failed span, the error message.
    """

    start: Seconds
    end: Seconds
    label: str


class WordAlignment(NamedTuple):
    """An aligned word.

    Attributes:
        label: The word as the transcript spells it.
        entry: The word as the lexicon spells it.
        phones: The phones of the best variant, with their times.
        confidence: The mean posterior of the word over its frames; 0 if the word is absent from the audio.
        variants: The posterior of each variant; empty if the word is absent or has no pronunciation.
        pause_before: The probability of silence before the word.
        pause_after: The probability of silence after the word.
    """

    label: str
    entry: str
    phones: tuple[Span, ...]
    confidence: float
    variants: Mapping[Phones, float]
    pause_before: float
    pause_after: float

    @property
    def start(self) -> Seconds:
        """The start time, in seconds from the start of the recording."""
        return self.phones[0].start

    @property
    def end(self) -> Seconds:
        """The end time, in seconds from the start of the recording."""
        return self.phones[-1].end

    @property
    def span(self) -> Span:
        """The word's times and label."""
        return Span(self.start, self.end, self.label)


class UtteranceAlignment(NamedTuple):
    """The word and phone alignment of an utterance.

    Attributes:
        utterance: The utterance, with its `end` set.
        recording_duration: The duration of the entire recording, in seconds.
        words: The aligned words, in order.
        insertions: Speech that corresponds to no word of the transcript.
        failed_spans: The intervals that could not be aligned, each labeled with its error message.
        mean_score_deficit: The mean distance of the path's score from the frame's best score, over speech frames.
        total_score: The log likelihood, summed over all variants and boundaries.
    """

    utterance: Utterance
    recording_duration: Seconds
    words: list[WordAlignment]
    insertions: tuple[Span, ...] = ()
    failed_spans: tuple[Span, ...] = ()
    mean_score_deficit: float = 0.0
    total_score: float = 0.0

    @property
    def phones(self) -> list[Span]:
        """The phones of all words and the insertions, in time order."""
        return sorted([*(phone for word in self.words for phone in word.phones), *self.insertions])


def strip_position_suffix(phone: str) -> str:
    return phone[:-2] if len(phone) > 2 and phone.endswith(("_B", "_I", "_E", "_S")) else phone


def assign_phones_to_words(
    words: Sequence[Span], phones: Sequence[Span], start: float, end: float
) -> list[WordAlignment]:
    """Assign each phone to the last word that contains its midpoint. Words without phones are omitted."""
    silences = (span for span in phones if span.label.lower() in SILENCE_LABELS)
    pause_times = [(span.start + span.end) / 2 for span in silences if span.end - span.start >= _MIN_PAUSE_SECONDS]
    phones = [span._replace(label=strip_position_suffix(span.label)) for span in phones]
    phones = [span for span in phones if span.label.lower() not in SILENCE_LABELS]
    midpoints, aligned = [(span.start + span.end) / 2 for span in phones], []
    for word, next_start in zip(words, [*(span.start for span in words[1:]), inf], strict=False):
        first, last = bisect_left(midpoints, word.start), bisect_left(midpoints, min(word.end, next_start))
        if first < last:
            aligned.append((word.label, tuple(phones[first:last])))
    ends, starts = [start, *(spans[-1].end for _, spans in aligned)], [*(spans[0].start for _, spans in aligned), end]
    # If silences are labeled, an unlabeled gap is not a pause: it may be a glottal stop that the phones omit.
    pauses = [
        float(bisect_left(pause_times, b) > bisect_left(pause_times, a) if pause_times else b - a >= _MIN_PAUSE_SECONDS)
        for a, b in zip(ends, starts, strict=True)
    ]
    alignments = []
    for index, (label, spans) in enumerate(aligned):
        variant = tuple(span.label for span in spans)
        variants = {} if is_non_speech(variant) else {variant: 1.0}
        alignments.append(WordAlignment(label, label, spans, 1.0, variants, *pauses[index : index + 2]))
    return alignments
