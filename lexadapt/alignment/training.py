"""Training and adapting the built-in model on a transcribed corpus."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from lexadapt.acoustic.adaptation import AdaptationLoss, adapt_acoustic_model
from lexadapt.acoustic.batches import LabeledFeatures, TrainingSchedule
from lexadapt.acoustic.encoder import SpeechEncoder
from lexadapt.acoustic.filterbank import FRAME_SECONDS
from lexadapt.acoustic.flat_start import TrainingUtterance
from lexadapt.acoustic.inference import realign_utterances
from lexadapt.acoustic.model import AcousticModel, save_acoustic_model
from lexadapt.acoustic.phone_set import PhoneSet
from lexadapt.acoustic.training import train_acoustic_model
from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.failures import write_utterance_failures
from lexadapt.base.text import normalize_nfc
from lexadapt.corpus.records import Corpus
from lexadapt.emissions.job_context import JobContext, compute_training_features, validate_any_succeeded
from lexadapt.graph.transcript import Transcript
from lexadapt.lexicon.lexicon import Pronunciation, merge_variants
from lexadapt.pronunciation.lookup import CorpusLookup
from lexadapt.pronunciation.oov import OovWord, write_oov_words
from lexadapt.search.utterance_alignment import AlignmentFailure
from lexadapt.text.words import match_words

ACOUSTIC_MODEL_KIND = "an acoustic model"


@dataclass(frozen=True)
class TrainResult:
    """The result of `train` or `adapt_model`.

    Attributes:
        model: The trained or adapted model.
        utterance_count: The number of utterances that were used.
        duration: Their total duration in seconds.
        failures: The error message of each utterance that was not used.
        oov_words: The count and the G2P predictions of each out-of-vocabulary word.
        notes: Warnings.
        gain: The held-out cross-entropy before and after adaptation, or None for `train`.
    """

    model: AcousticModel
    utterance_count: int
    duration: float
    failures: dict[str, str]
    oov_words: dict[str, OovWord]
    notes: list[str]
    gain: AdaptationLoss | None = None


class _PhoneSplits:
    """Phones that a lexicon splits by region. The flat start restricts each region's speakers to its own phones."""

    def __init__(self, splits: Sequence[str], regions: Collection[str], phones: Collection[str]) -> None:
        """Parse `splits`, whose items have the form `REGION=PHONE`."""
        self._phones_by_region: dict[str, set[str]] = {}
        spellings = {normalize_nfc(phone): phone for phone in phones}
        for split in splits:
            region, _, phone = normalize_nfc(split).partition("=")
            if not region or not phone:
                raise LexadaptError(f"`split` is {split!r}", "Write REGION=PHONE, such as south=ɣ.")
            if region.casefold() not in map(str.casefold, regions):
                hint = f"Choose from {format_list(regions, 20)}." if regions else "Label speakers with `regions`."
                raise LexadaptError(f"no speaker is from the region {region!r}", hint)
            if phone not in spellings:
                raise LexadaptError(f"no word of the transcripts has the phone {phone!r}", "Check `split`.")
            self._phones_by_region.setdefault(region.casefold(), set()).add(spellings[phone])

    def restrict_variants(self, transcript: Transcript, region: str) -> Transcript:
        """Keep the variants of each word that have the fewest phones of other regions."""
        if region.casefold() not in self._phones_by_region:
            return transcript
        other_phones = set().union(*self._phones_by_region.values()) - self._phones_by_region[region.casefold()]

        def select_variants(variants: Sequence[Pronunciation]) -> Sequence[Pronunciation]:
            counts = [sum(phone in other_phones for phone in variant.phones) for variant in variants]
            return merge_variants([v for v, count in zip(variants, counts, strict=True) if count == min(counts)])

        return transcript._replace(words=list(map(select_variants, transcript.words)))


def train_on_corpus(
    lookup: CorpusLookup,
    splits: Sequence[str],
    schedule: TrainingSchedule,
    encoder: SpeechEncoder | None,
    context: JobContext,
) -> TrainResult:
    counts, lexicons = lookup.count_phones(), lookup.lexicons
    phone_splits = _PhoneSplits(splits, lookup.corpus.regions, counts)
    phones = PhoneSet.from_inventory({*lexicons.map_phones(lexicons.pooled).list_phones(), *counts}, counts)
    if len(phones.phones) < 2:
        message = f"the lexicon has none of the transcripts' words, such as {format_list(lookup.word_counts, 3)}"
        raise LexadaptError(message, "Pass a lexicon of the corpus's language.", lexicons.pooled.path)
    features, failures = compute_training_features(lookup.corpus, context, encoder)
    transcripts = [lookup.build_transcript(item.utterance).transcript for item in features]
    utterances = [
        TrainingUtterance(item, transcript, phone_splits.restrict_variants(transcript, item.utterance.region))
        for item, transcript in zip(features, transcripts, strict=True)
    ]
    model, unaligned = train_acoustic_model(
        utterances, phones, schedule, context.cache, context.executor, context.progress, context.device
    )
    notes = [*lookup.corpus.notes, *lookup.notes]
    if phones.fallback_phones:
        pairs = (f"{phone} as {fallback}" for phone, fallback in phones.fallback_phones.items())
        notes.append(f"some phones are too rare to train, and use the nearest phone's model: {format_list(pairs, 10)}")
    frame_counts = [item.frame_count for item in features if item.utterance.id not in unaligned]
    duration = sum(frame_counts) * FRAME_SECONDS
    return TrainResult(model, len(frame_counts), duration, failures | unaligned, lookup.oov_words, notes)


def select_adaptation_data(corpus: Corpus, region: str | None, speaker: str | None) -> Corpus:
    """Keep the utterances of `region` and of `speaker`. None matches all."""
    for field, requested, names in (("region", region, corpus.regions), ("speaker", speaker, corpus.speakers)):
        if requested is not None:
            name = requested if requested in names else match_words([requested], names).get(requested)
            utterances = [utterance for utterance in corpus.utterances if getattr(utterance, field) == name]
            if not utterances:
                hint = f"Choose from {format_list(names, 12)}." if names else "Label speakers with `regions`."
                raise LexadaptError(f"the corpus has no utterance of the {field} {requested!r}", hint, corpus.path)
            corpus = Corpus(corpus.path, utterances, {}, corpus.notes)
    return corpus


def adapt_to_corpus(model: AcousticModel, lookup: CorpusLookup, seed: int, context: JobContext) -> TrainResult:
    features, failures = compute_training_features(lookup.corpus, context, model.encoder)
    pairs = [(item, lookup.build_transcript(item.utterance).transcript) for item in features]
    labeled, all_labels = [], realign_utterances(model, pairs, context.executor, context.progress)
    for item, labels in zip(features, all_labels, strict=True):
        if isinstance(labels, AlignmentFailure):
            failures[item.utterance.id] = labels.reason
        else:
            labeled.append(LabeledFeatures(item, labels))
    validate_any_succeeded(labeled, failures)
    adapted_model, loss = adapt_acoustic_model(model, labeled, seed, context.progress, context.device)
    notes = [*lookup.corpus.notes, *lookup.notes]
    if adapted_model is model:
        notes.append("adaptation did not reduce the held-out loss, so the model is unchanged")
    duration = sum(item.features.frame_count for item in labeled) * FRAME_SECONDS
    return TrainResult(adapted_model, len(labeled), duration, failures, lookup.oov_words, notes, loss)


def write_train_result(result: TrainResult, directory: Path, display_path: Path) -> None:
    """Write the model, the OOV words and the failures, and add notes about the last two to `result`."""
    save_acoustic_model(result.model, directory)
    result.notes.extend(write_oov_words(result.oov_words, directory, display_path))
    result.notes.extend(write_utterance_failures(result.failures, directory, display_path))
