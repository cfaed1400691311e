"""Passes over a corpus's emissions: forced alignment to count variants, and phone recognition to propose them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

from lexadapt.acoustic.features import UtteranceFeatures
from lexadapt.acoustic.inference import DEFAULT_FILLERS
from lexadapt.acoustic.model import AcousticModel
from lexadapt.alignment.batches import AlignmentBatch, align_batches, map_batches
from lexadapt.alignment.writers import count_variants
from lexadapt.base.errors import LexadaptError
from lexadapt.base.executor import Executor
from lexadapt.base.progress import ProgressCallback
from lexadapt.corpus.alignment import UtteranceAlignment
from lexadapt.corpus.records import Corpus
from lexadapt.decoding.tuning import split_dev_utterances
from lexadapt.emissions.providers import EmissionLoader, create_tdnn_loader
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.pronunciation.lookup import CorpusLookup
from lexadapt.search.phone_recognition import recognize_phones
from lexadapt.search.utterance_alignment import AlignmentFailure, align_segments
from lexadapt.search.viterbi_aligner import ViterbiAligner
from lexadapt.variants.counts import CountAccumulator, Counts

_DEV_STRIDE = 6


class AlignmentPass(NamedTuple):
    counts: Counts
    scores: dict[str, float]  # The log likelihood of each fully aligned utterance, summed over its variants.
    failures: dict[str, str]


@dataclass(frozen=True)
class EmissionDataset:
    loaders: Sequence[EmissionLoader]
    aligner: ViterbiAligner
    executor: Executor

    @classmethod
    def from_features(cls, model: AcousticModel, features: Iterable[UtteranceFeatures], executor: Executor) -> Self:
        loaders = [create_tdnn_loader(model, item) for item in features]
        return cls(loaders, ViterbiAligner(model.topology, DEFAULT_FILLERS), executor)

    def split_train_dev(self) -> tuple[Self, Self]:
        dev_ids = split_dev_utterances([loader.utterance for loader in self.loaders], _DEV_STRIDE)
        train = replace(self, loaders=[loader for loader in self.loaders if loader.utterance.id not in dev_ids])
        return train, replace(self, loaders=[loader for loader in self.loaders if loader.utterance.id in dev_ids])

    def align_utterances(
        self, lexicon: Lexicon, progress: ProgressCallback, regional: dict[str, Lexicon] | None = None
    ) -> AlignmentPass:
        accumulator, scores, failures = CountAccumulator(), dict[str, float](), dict[str, str]()
        lookup = self._create_lookup(LexiconSet(lexicon, regional or {}))
        batches = align_batches(self.loaders, lookup, self.aligner, _summarize_batch, self.executor, progress)
        for (counts, batch_scores), batch_failures in batches:
            accumulator.add_counts(counts)
            scores |= batch_scores
            failures |= batch_failures
        return AlignmentPass(accumulator.to_counts(), scores, failures)

    def decode_phones(self, lexicon: Lexicon, progress: ProgressCallback, phones: Counter[str] | None = None) -> Counts:
        """Count the forms that are recognized when edits of `lexicon`'s forms are allowed, with the given `phones`."""
        topology, phone_counts = self.aligner.topology, phones or lexicon.count_phones()
        # If phones share a unit, such as the stress levels of a vowel, the most frequent phone names the unit.
        units = {topology.get_units((phone,))[0]: phone for phone, _ in phone_counts.most_common()[::-1]}
        fillers = topology.silence_unit, topology.garbage_unit
        unit_names = {unit: phone for unit, phone in units.items() if unit is not None and unit not in fillers}
        accumulator, lookup = CountAccumulator(), self._create_lookup(LexiconSet(lexicon))
        decode_batch = partial(_decode_batch, self.aligner, unit_names)
        for counts in map_batches(self.loaders, lookup, decode_batch, self.executor, "Decoding phones", progress):
            accumulator.add_counts(counts)
        return accumulator.to_counts()

    def _create_lookup(self, lexicons: LexiconSet) -> CorpusLookup:
        return CorpusLookup(Corpus(Path(), [item.utterance for item in self.loaders]), lexicons, self.aligner.topology)


def _summarize_batch(alignments: list[UtteranceAlignment]) -> tuple[Counts, dict[str, float]]:
    return count_variants(alignments), {a.utterance.id: a.total_score for a in alignments if not a.failed_spans}


def _decode_batch(aligner: ViterbiAligner, unit_names: dict[int, str], batch: AlignmentBatch) -> Counts:
    accumulator = CountAccumulator()
    for loader, text in batch:
        try:
            emissions = loader.load()
        except LexadaptError:  # The alignment pass reports this failure.
            continue
        region, speaker = loader.utterance.region, loader.utterance.speaker
        for segment, alignment in align_segments(text.transcript, emissions, aligner):
            if not isinstance(alignment, AlignmentFailure):
                scores = emissions.scores[segment.start_frame : segment.end_frame]
                forms = recognize_phones(alignment, scores, aligner, unit_names)
                words = [(text.tokens[segment.start_word + index].entry, form) for index, form in forms.items()]
                accumulator.add_utterance(region, speaker, [*words], [0.0] * (len(words) + 1))
    return accumulator.to_counts()
