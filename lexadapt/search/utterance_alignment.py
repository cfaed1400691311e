"""Alignment of an utterance of any length to an imperfect transcript, with times in seconds.

Long audio is split at anchors into segments that are aligned independently.
The output of phone recognition is matched to the transcript's phones by edit distance. Each run of matching phones is
an anchor, which locates its words in the audio even if the transcript has gaps elsewhere.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lexadapt.base.arrays import Array, compute_offsets
from lexadapt.corpus.alignment import Span, UtteranceAlignment, WordAlignment
from lexadapt.corpus.records import Seconds, Utterance
from lexadapt.graph.transcript import NodeKind, TokenizedTranscript, Transcript
from lexadapt.lexicon.lexicon import get_best_variant
from lexadapt.lexicon.phones.features import is_non_speech
from lexadapt.search.topology import Topology, expand_phones
from lexadapt.search.trellis import find_best_path
from lexadapt.search.viterbi_aligner import FrameAlignment, ViterbiAligner

# In frames times phones: the largest utterance that is not split, and the largest segment that is aligned.
MAX_UNSEGMENTED_SIZE, MAX_TRELLIS_SIZE = 1_500_000, 20_000_000
_MIN_ANCHOR_PHONES, _MIN_SEGMENT_PHONES, _BLOCK_FRAMES = 6, 100, 20_000
# A transcript mismatches the audio if more than this fraction of its phones is deleted (all, if it has few words).
_MAX_DELETED_FRACTION, _MIN_WORDS_FOR_FRACTION = 0.5, 3


class AudioSegment(NamedTuple):
    start_frame: int
    end_frame: int
    start_word: int
    end_word: int


def estimate_trellis_size(transcript: Transcript, frame_count: int) -> int:
    return frame_count * sum(1 + sum(len(variant.phones) for variant in variants) for variants in transcript.words)


def segment_utterance(transcript: Transcript, scores: Array, aligner: ViterbiAligner) -> list[AudioSegment]:
    splits = [(0, 0), (len(scores), len(transcript.words))]
    if estimate_trellis_size(transcript, len(scores)) > MAX_UNSEGMENTED_SIZE:
        splits[1:1] = _find_split_points(transcript, scores, aligner)
    return [AudioSegment(start[0], end[0], start[1], end[1]) for start, end in pairwise(splits)]


def _find_split_points(transcript: Transcript, scores: Array, aligner: ViterbiAligner) -> list[tuple[int, int]]:
    """Return (frame, word index) pairs for word starts inside anchors, preferably in pauses."""
    rows = [aligner.get_units(get_best_variant(variants).phones) for variants in transcript.words]
    reference = np.array([unit for row in rows for unit in row])
    word_starts = compute_offsets(np.array(list(map(len, rows))))
    hypothesis, starts, ends = _decode_phone_loop(reference, word_starts, scores, aligner.topology)
    candidates = []
    for match in Levenshtein.opcodes(reference.tolist(), hypothesis.tolist()).as_matching_blocks():
        if match.size < _MIN_ANCHOR_PHONES:
            continue
        for word in range(*np.searchsorted(word_starts, [match.a + 2, match.a + match.size - 1])):
            index = match.b + word_starts[word] - match.a
            pause_frames = starts[index] - ends[index - 1]
            confidence = min(match.size, 12) + min(index - match.b, match.b + match.size - index, 4)
            candidates.append((confidence + min(pause_frames, 20), int(ends[index - 1] + pause_frames // 2), word))
    splits: list[tuple[int, int]] = []
    while candidates:
        min_offset = word_starts[splits[-1][1] if splits else 0] + _MIN_SEGMENT_PHONES
        if candidates := [candidate for candidate in candidates if word_starts[candidate[2]] >= min_offset]:
            max_offset = word_starts[candidates[0][2]] + 2 * _MIN_SEGMENT_PHONES
            splits.append(max(candidate for candidate in candidates if word_starts[candidate[2]] <= max_offset)[1:])
    return splits


def _decode_phone_loop(reference: Array, word_starts: Array, scores: Array, topology: Topology) -> tuple[Array, ...]:
    """Decode with a bigram of the `reference` units. Return the non-silence units and their start and end frames."""
    pairs = [np.column_stack([reference[:-1], reference[1:]])]
    if topology.silence_unit is not None:
        with_silence = np.insert(reference, word_starts, topology.silence_unit)
        pairs.append(np.column_stack([with_silence[:-1], with_silence[1:]]))
    bigrams, counts = np.unique(np.concatenate(pairs), axis=0, return_counts=True)
    is_modeled = (bigrams != topology.garbage_unit).all(1)
    if not is_modeled.any():
        return (reference[:0],) * 3
    units, indices = np.unique(bigrams[is_modeled], return_inverse=True)
    sources, targets = indices.reshape(-1, 2).T
    weights = np.log(counts[is_modeled] / np.bincount(sources, counts[is_modeled])[sources]) * 0.3
    phones, terminals = np.arange(len(units)), np.full(len(units), -1)
    sources, targets = np.concatenate([sources, terminals, phones]), np.concatenate([targets, phones, terminals])
    loop = expand_phones(topology, units, sources, targets, np.append(weights, np.zeros(2 * len(units))))
    blocks = np.array_split(scores, 1 + len(scores) // _BLOCK_FRAMES)
    states = np.concatenate([find_best_path(loop.graph, block).states for block in blocks])
    changes = np.flatnonzero(np.diff(states, prepend=-1))
    starts = changes[np.isin(states[changes], loop.first_states)]
    hypothesis, ends = units[loop.phone_of_state[states[starts]]], np.append(starts[1:], len(states))[: len(starts)]
    if topology.blank is not None:
        ends = np.append(changes, len(states))[np.searchsorted(changes, starts) + 1]
    is_speech = hypothesis != topology.silence_unit
    return hypothesis[is_speech], starts[is_speech], ends[is_speech]


class Emissions(NamedTuple):
    """An utterance's scaled scores, with the garbage column. Frame 0 begins at `start` in the recording."""

    utterance: Utterance
    recording_duration: Seconds
    start: Seconds
    frame_shift: Seconds
    scores: Array
    spectra: Array | None = None

    def to_seconds(self, frame: float) -> Seconds:
        assert self.utterance.end is not None
        return min(max(round(self.start + frame * self.frame_shift, 4), self.utterance.start), self.utterance.end)


class AlignmentFailure(NamedTuple):
    reason: str


def align_segments(
    transcript: Transcript, emissions: Emissions, aligner: ViterbiAligner
) -> Iterator[tuple[AudioSegment, FrameAlignment | AlignmentFailure]]:
    for segment in segment_utterance(transcript, emissions.scores, aligner):
        part = transcript.slice_words(segment.start_word, segment.end_word)
        frames = slice(segment.start_frame, segment.end_frame)
        scores, spectra = emissions.scores[frames], None if emissions.spectra is None else emissions.spectra[frames]
        if estimate_trellis_size(part, len(scores)) > MAX_TRELLIS_SIZE:
            yield segment, AlignmentFailure("too little of the transcript was found in the audio to segment it")
        elif (alignment := aligner.align_frames(aligner.compile_transcript(part), scores, spectra)) is None:
            yield segment, AlignmentFailure(f"the audio is too short for its {len(part.words):,} words")
        elif _is_mismatched(part, alignment):
            yield segment, AlignmentFailure("most of the transcript's words are not in the audio")
        else:
            yield segment, alignment


def _is_mismatched(transcript: Transcript, alignment: FrameAlignment) -> bool:
    lengths = [len(variants[0].phones) for variants in transcript.words]
    deleted = sum(lengths[node.word_index] for node, _, _ in alignment.segments if node.kind == NodeKind.DELETED)
    total = sum(lengths)
    return deleted > _MAX_DELETED_FRACTION * total and (len(lengths) >= _MIN_WORDS_FOR_FRACTION or deleted == total)


def align_utterance(text: TokenizedTranscript, emissions: Emissions, aligner: ViterbiAligner) -> UtteranceAlignment:
    """A segment that cannot be aligned is listed in `failed_spans`, and its words are omitted."""
    words, insertions, failures = [], list[Span](), []
    deficit, frame_count, total_score = 0.0, 0, 0.0
    for (start_frame, end_frame, start_word, _), alignment in align_segments(text.transcript, emissions, aligner):
        if isinstance(alignment, AlignmentFailure):
            failures.append(Span(emissions.to_seconds(start_frame), emissions.to_seconds(end_frame), alignment.reason))
            continue
        total_score += alignment.total_score
        scores = emissions.scores[start_frame:end_frame]
        deficits = scores.max(1) - scores[np.arange(len(scores)), alignment.pdf_ids]
        for (kind, index, variant), boundaries, confidence in alignment.segments:
            if kind == NodeKind.SILENCE:
                continue
            deficit += float(deficits[int(boundaries[0]) : int(boundaries[-1])].sum())
            frame_count += int(boundaries[-1]) - int(boundaries[0])
            times = [emissions.to_seconds(start_frame + boundary) for boundary in boundaries]
            phones = tuple(map(Span, times, times[1:], variant, strict=False))
            if kind == NodeKind.INSERTED:
                insertions += phones
                continue
            posteriors = alignment.variants[index] if kind == NodeKind.WORD and not is_non_speech(variant) else {}
            total = sum(posteriors.values())
            variants = {form: prob / total for form, prob in posteriors.items() if total}
            token, silence_probs = text.tokens[start_word + index], alignment.silence_probs[index : index + 2]
            words.append(WordAlignment(token.text, token.entry, phones, float(confidence), variants, *silence_probs))
    utterance, duration, mean_deficit = emissions.utterance, emissions.recording_duration, deficit / max(1, frame_count)
    return UtteranceAlignment(utterance, duration, words, tuple(insertions), tuple(failures), mean_deficit, total_score)
