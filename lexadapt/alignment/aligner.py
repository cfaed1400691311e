"""Forced alignment of audio in memory, and of lhotse cuts."""

import logging
from dataclasses import replace

lazy import lhotse
lazy from lhotse.cut import Cut, MixedCut
lazy from lhotse.supervision import AlignmentItem, SupervisionSegment

from lexadapt.alignment.batches import create_viterbi_aligner, format_failed_spans
from lexadapt.alignment.options import AlignmentOptions
from lexadapt.base.errors import LexadaptError
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.corpus.alignment import Span, UtteranceAlignment
from lexadapt.corpus.audio import WaveformInput
from lexadapt.emissions.factory import ModelInput, create_provider
from lexadapt.emissions.job_context import JobContext
from lexadapt.emissions.options import EmissionOptions
from lexadapt.emissions.providers import create_waveform_utterance
from lexadapt.lexicon.inputs import LexiconInput
from lexadapt.lexicon.lexicon import Pronunciation
from lexadapt.pronunciation.lexicon_set import read_lexicon_set
from lexadapt.pronunciation.lookup import EMPTY_TRANSCRIPT_MESSAGE, PronunciationLookup
from lexadapt.pronunciation.options import RuleLookupOptions
from lexadapt.search.utterance_alignment import align_utterance

_ERROR_FIELD = "alignment_error"


class Aligner:
    """Aligns transcripts to audio in memory, with a model and a lexicon that are loaded once."""

    @flatten_options(exclude={"tokens", "frame_shift", "topology", "nj", "scheduler"})
    def __init__(
        self,
        model: ModelInput,
        lexicon: LexiconInput,
        *,
        lookup_options: RuleLookupOptions = RuleLookupOptions(),
        alignment_options: AlignmentOptions = AlignmentOptions(),
        emission_options: EmissionOptions = EmissionOptions(),
        inputs: InputOptions = InputOptions(),
        runtime: RuntimeOptions = RuntimeOptions(),
    ) -> None:
        """Load the model, the lexicon and the rules.

        Args:
            model: A built-in acoustic model, its directory, or an `EmissionSource`.
            lexicon: A lexicon, or a directory with one per region.

        Raises:
            LexadaptError: If an input or an option is invalid.
        """
        context = JobContext(inputs, runtime.device)
        self._provider = create_provider(model, emission_options, context, alignment_options.acoustic_scale)
        lexicons = read_lexicon_set(lexicon, lookup_options, context, self._provider.path, all_regions=True)
        self._lookup = PronunciationLookup(lexicons, self._provider.topology)
        self._viterbi_aligner = create_viterbi_aligner(self._provider, alignment_options)

    @property
    def notes(self) -> list[str]:
        """Warnings about the lexicon, the rules and the variants that were skipped so far."""
        return self._lookup.list_notes(None)

    @property
    def oov_words(self) -> dict[str, tuple[Pronunciation, ...]]:
        """The G2P predictions for each out-of-vocabulary word so far. A word with none uses the garbage model."""
        return {word: oov.predictions for word, oov in self._lookup.oov_words.items()}

    def align(
        self, waveform: WaveformInput, text: str, sample_rate: int = 16000, *, region: str | None = None
    ) -> UtteranceAlignment:
        """Align one utterance. The result equals that of the `align` job on a corpus of this one recording.

        Args:
            waveform: A numpy array or torch tensor of float or PCM samples, or the path of an audio file. Channels
                are mixed.
            text: The transcript, with or without punctuation.
            sample_rate: The rate of an array or tensor in Hz. A file has its own.
            region: The speaker's region, which selects its lexicon and rules. By default the pooled ones apply.

        Returns:
            The words and phones with their times in seconds. Parts of long audio that fail are in `failed_spans`.

        Raises:
            LexadaptError: If the audio or the transcript is invalid, or no word can be aligned.
        """
        utterance = create_waveform_utterance(text, region)
        transcript = self._lookup.build_transcript(utterance)
        if not transcript.tokens:
            raise LexadaptError(EMPTY_TRANSCRIPT_MESSAGE, "Pass the spoken words as `text`.")
        loader = self._provider.create_waveform_loader(utterance, waveform, sample_rate)
        alignment = align_utterance(transcript, loader.load(), self._viterbi_aligner)
        if not alignment.words:
            raise LexadaptError(format_failed_spans(alignment), "Check `text` and `sample_rate`.")
        return alignment


def align_cuts(cuts: lhotse.CutSet, aligner: Aligner) -> lhotse.CutSet:
    """Add word and phone alignments to the supervisions of a lhotse CutSet.

    Each supervision is aligned in full, even if its cut truncates it. Its region is its custom field `region`.

    Args:
        cuts: Cuts with recordings and transcribed supervisions. They are not modified.
        aligner: The aligner, with its model, lexicon and options.

    Returns:
        The same cuts in order, whose supervisions have `alignment["word"]` and `alignment["phone"]`. As in lhotse,
        times are from the start of the recording. A word's score is its confidence. A supervision that fails, in full
        or in part, is logged and has the message in its custom field `alignment_error`.

    Raises:
        LexadaptError: If `cuts` is not a CutSet, or `aligner` is not an Aligner.
    """
    if not isinstance(cuts, lhotse.CutSet) or not isinstance(aligner, Aligner):
        message = f"the arguments have types {type(cuts).__name__} and {type(aligner).__name__}"
        raise LexadaptError(message, "Pass a lhotse.CutSet and a lexadapt.Aligner.")
    return lhotse.CutSet.from_cuts(_align_cut(cut, aligner) for cut in cuts)


def _align_cut(cut: Cut, aligner: Aligner) -> Cut:
    if isinstance(cut, MixedCut):
        return replace(cut, tracks=[replace(track, cut=_align_cut(track.cut, aligner)) for track in cut.tracks])
    if not cut.supervisions:
        return cut
    return replace(cut, supervisions=[_annotate_supervision(cut, segment, aligner) for segment in cut.supervisions])


def _annotate_supervision(cut: Cut, supervision: SupervisionSegment, aligner: Aligner) -> SupervisionSegment:
    offset, tiers = max(0.0, cut.start + supervision.start), dict(supervision.alignment or {})
    custom = {key: value for key, value in (supervision.custom or {}).items() if key != _ERROR_FIELD}

    def create_item(span: Span, score: float | None = None) -> AlignmentItem:
        return AlignmentItem(span.label, round(offset + span.start, 6), round(span.end - span.start, 6), score)

    try:
        alignment = _run_aligner(cut, supervision, offset, aligner)
        tiers["word"] = [create_item(word.span, round(word.confidence, 3)) for word in alignment.words]
        tiers["phone"] = list(map(create_item, alignment.phones))
        message = format_failed_spans(alignment, offset)
    except LexadaptError as error:
        message = str(error)
    if message:
        logging.getLogger("lexadapt").warning("Alignment failed for supervision %r: %s", supervision.id, message)
        custom[_ERROR_FIELD] = message
    return replace(supervision, alignment=tiers or None, custom=custom or None)


def _run_aligner(cut: Cut, supervision: SupervisionSegment, offset: float, aligner: Aligner) -> UtteranceAlignment:
    if not cut.has_recording:
        raise LexadaptError("the cut has no recording")
    duration = min(cut.start + supervision.end, cut.recording.duration) - offset
    if duration <= 0:
        raise LexadaptError("the supervision is not within the recording")
    try:
        samples = cut.recording.load_audio(supervision.channel, offset, duration)
    except Exception as error:  # lhotse raises many types, including AssertionError.
        raise LexadaptError(f"the audio cannot be read ({str(error).partition('\n')[0]})") from error
    region = str((supervision.custom or {}).get("region") or "")
    return aligner.align(samples, supervision.text or "", cut.recording.sampling_rate, region=region)
