"""CTM files: `recording channel start duration token [confidence]`, and their matching to a corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf

from lexadapt.base.errors import LexadaptError, StrPath, format_list, format_location
from lexadapt.base.text import escape_whitespace, normalize_nfc, read_lines, split_tokens
from lexadapt.corpus.alignment import Span, UtteranceAlignment, assign_phones_to_words
from lexadapt.corpus.records import Utterance
from lexadapt.corpus.tables import parse_seconds
lazy from lexadapt.corpus.audio import read_audio_duration
lazy from lexadapt.text.tokenizer import TranscriptTokenizer
lazy from lexadapt.text.words import is_special_token


def get_ctm_key(utterance: Utterance) -> tuple[str, str]:
    channel = utterance.audio.channel if utterance.audio else None
    return utterance.ctm_key or (escape_whitespace(utterance.recording), str(1 + (channel or 0)))


def format_word_ctm(alignment: UtteranceAlignment) -> Iterator[str]:
    key = " ".join(get_ctm_key(alignment.utterance))
    return (f"{key} {_format_span(word.span)} {word.confidence:.2f}" for word in alignment.words)


def format_phone_ctm(alignment: UtteranceAlignment) -> Iterator[str]:
    key = " ".join(get_ctm_key(alignment.utterance))
    return (f"{key} {_format_span(phone)}" for phone in alignment.phones)


def _format_span(span: Span) -> str:
    return f"{span.start:.3f} {span.end - span.start:.3f} {span.label}"


def read_ctm(path: StrPath, encoding: str = "utf-8") -> dict[tuple[str, str], list[Span]]:
    """Return the spans of each (ID, channel) pair, in time order."""
    spans: dict[tuple[str, str], list[Span]] = {}
    for line, text in read_lines(path, encoding):
        fields = split_tokens(text)
        if fields[0].startswith(";;"):
            continue
        if len(fields) < 5:
            raise LexadaptError("this is not a CTM line", "Write 'id channel start duration token'.", path, line)
        start, duration = (parse_seconds(field, path, line) for field in fields[2:4])
        if start < 0 or duration < 0:
            raise LexadaptError("the start or duration is negative", "Write times of 0 or more.", path, line)
        key = normalize_nfc(fields[0]), fields[1]
        spans.setdefault(key, []).append(Span(start, round(start + duration, 6), fields[4]))
    return {key: sorted(key_spans) for key, key_spans in spans.items()}


class _CtmIndex:
    def __init__(self, path: StrPath, utterances: Sequence[Utterance], encoding: str) -> None:
        self.spans: dict[str, dict[str, list[Span]]] = {}
        for (name, channel), spans in read_ctm(path, encoding).items():
            self.spans.setdefault(name, {})[channel] = spans
        self._channel_counts = Counter(name for name, _ in set(map(get_ctm_key, utterances)))
        self._stem_counts = Counter(name.rpartition("/")[2] for name in self._channel_counts)
        self.unused_ids = set(self.spans)

    def find_spans(self, utterance: Utterance) -> list[Span]:
        """Times that are keyed by utterance ID, as Kaldi writes them, are relative to the utterance's start."""
        start, name = utterance.start, escape_whitespace(utterance.id)
        if utterance.id != utterance.recording and len(self.spans.get(name, ())) == 1:
            self.unused_ids.discard(name)
            (spans,) = self.spans[name].values()
            return [Span(round(span.start + start, 6), round(span.end + start, 6), span.label) for span in spans]
        recording, channel = get_ctm_key(utterance)
        stem = recording.rpartition("/")[2]
        name = stem if recording not in self.spans and self._stem_counts[stem] == 1 else recording
        channels = self.spans.get(name, {})
        self.unused_ids.discard(name)
        if channel not in channels and len(channels) == self._channel_counts[recording] == 1:
            channel = next(iter(channels))
        elif channel not in channels and utterance.audio and utterance.audio.channel is not None:
            channel = chr(ord("A") + utterance.audio.channel)
        return [s for s in channels.get(channel, ()) if start <= (s.start + s.end) / 2 < (utterance.end or inf)]


def read_ctm_alignments(
    utterances: Sequence[Utterance], words_path: StrPath, phones_path: StrPath, encoding: str
) -> tuple[dict[str, UtteranceAlignment], list[str]]:
    """Return the alignments of the utterances that are in both CTMs, and a warning about any unmatched IDs."""
    word_ctm, phone_ctm = (_CtmIndex(path, utterances, encoding) for path in (words_path, phones_path))
    alignments = {}
    for utterance in utterances:
        word_spans, phone_spans = word_ctm.find_spans(utterance), phone_ctm.find_spans(utterance)
        if word_spans and phone_spans:
            duration = read_audio_duration(utterance.audio) or 0.0
            end = max(utterance.end or duration, phone_spans[-1].end)
            if words := assign_phones_to_words(word_spans, phone_spans, utterance.start, end):
                alignments[utterance.id] = UtteranceAlignment(utterance._replace(end=end), max(duration, end), words)
    if not alignments:
        message = f"the CTM's IDs, such as {format_list(word_ctm.spans, 3)}, and times match no utterance of the corpus"
        raise LexadaptError(message, "Pass the corpus that was aligned, and both of its CTMs.", words_path)
    _validate_words(list(alignments.values()), words_path)
    note = f"skipped the IDs that are not in the corpus: {format_list(sorted(word_ctm.unused_ids))}"
    return alignments, [format_location(note, words_path)] if word_ctm.unused_ids else []


def _validate_words(alignments: Sequence[UtteranceAlignment], path: StrPath) -> None:
    """Require half of the CTM's words to be in the transcripts or, without transcripts, one to be non-numeric."""
    words = [word.label for alignment in alignments for word in alignment.words if not is_special_token(word.label)]
    tokenizer = TranscriptTokenizer(set(words))
    entries = {token.entry for alignment in alignments for token in tokenizer.tokenize(alignment.utterance.text)}
    match_count = sum(word in entries for word in words)
    if words and (2 * match_count < len(words) if entries else all(map(str.isdecimal, words))):
        hint = "Pass the word CTM before the phone CTM, with symbols instead of integer IDs (utils/int2sym.pl)."
        raise LexadaptError(f"the CTM's words, such as {format_list(words, 3)}, are not the transcripts'", hint, path)
