"""Identifying a speaker's region from audio alone.

The audio is decoded with the pooled lexicon, and the hypothesis is aligned with the variants of all regions. A region's
score is the log likelihood ratio between its lexicon and the mixture of all lexicons.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.base.executor import batch_by_size
from lexadapt.corpus.records import Utterance
from lexadapt.decoding.vocabulary import DecodingVocabulary
from lexadapt.emissions.job_context import JobContext
from lexadapt.emissions.providers import EmissionLoader
from lexadapt.graph.transcript import Transcript
from lexadapt.lexicon.lexicon import Phones, Pronunciation, merge_variants
from lexadapt.search.utterance_alignment import AlignmentFailure, align_segments
from lexadapt.search.viterbi_aligner import ViterbiAligner

type _WordPosteriors = list[tuple[str, dict[Phones, float]]]

_MAX_SECONDS_PER_SPEAKER, _SECONDS_PER_TASK = 180, 200
# Interpolation with the mixture keeps one misrecognized word from excluding a region.
_MIXTURE_WEIGHT = 0.1


@dataclass(frozen=True)
class RegionClassification:
    """Speakers' regions, as predicted from their audio.

    Attributes:
        predictions: Each speaker's case-folded region, or "" if all regions tie.
        labels: The corpus's region for each of those speakers that has one.
    """

    predictions: dict[str, str]
    labels: dict[str, str]

    @property
    def correct_count(self) -> int:
        """The number of labeled speakers whose prediction equals the label."""
        return sum(self.predictions[speaker] == label.casefold() for speaker, label in self.labels.items())


def select_speakers_to_classify(utterances: Sequence[Utterance], include_labeled: bool) -> set[str]:
    excluded = set() if include_labeled else {utterance.speaker for utterance in utterances if utterance.region}
    return {utterance.speaker for utterance in utterances} - excluded


def sample_speaker_audio(loaders: Sequence[EmissionLoader], speakers: set[str]) -> list[EmissionLoader]:
    """Return the first minutes of each speaker in `speakers`."""
    seconds, sample = dict.fromkeys(speakers, 0.0), []
    for loader in loaders:
        if (speaker := loader.utterance.speaker) in speakers and seconds[speaker] < _MAX_SECONDS_PER_SPEAKER:
            seconds[speaker] += loader.duration
            sample.append(loader)
    return sample


def classify_speaker_regions(
    loaders: Sequence[EmissionLoader],
    hypotheses: Mapping[str, Sequence[str]],
    vocabulary: DecodingVocabulary,
    aligner: ViterbiAligner,
    context: JobContext,
) -> RegionClassification:
    """`loaders` supply emissions for alignment, and `hypotheses` has the decoded words of each utterance."""
    regions, mixtures, ratios = list(vocabulary.regional), {}, {}
    for word in set().union(*hypotheses.values()):
        by_region = [vocabulary.regional[region].get(word) or vocabulary.pooled[word] for region in regions]
        mixtures[word] = merge_variants([variant for variants in by_region for variant in variants])
        ratios[word] = _compute_ratios(by_region, mixtures[word])
    items = [
        (loader, words, [mixtures[word] for word in words])
        for loader in loaders
        if (words := hypotheses.get(loader.utterance.id))
    ]
    scores, completed = {loader.utterance.speaker: np.zeros(len(regions)) for loader in loaders}, 0
    batches = batch_by_size(items, lambda item: item[0].duration, _SECONDS_PER_TASK)
    for batch in context.executor.map_tasks(partial(_compute_word_posteriors, aligner), batches):
        for speaker, tokens in batch:
            for word, posteriors in tokens:
                scores[speaker] += np.log(sum(prob * ratios[word][phones] for phones, prob in posteriors.items()))
        context.progress("Classifying regions", completed := completed + len(batch), len(items))
    predictions = {s: regions[int(row.argmax())] if np.ptp(row) > 1e-6 else "" for s, row in sorted(scores.items())}
    utterances = (loader.utterance for loader in loaders)
    return RegionClassification(predictions, {u.speaker: u.region for u in utterances if u.region})


def _compute_ratios(
    by_region: Sequence[Sequence[Pronunciation]], mixture: Sequence[Pronunciation]
) -> dict[Phones, Array]:
    """For each variant, return its smoothed probability in each region over its probability in `mixture`."""
    tables = [{variant.phones: variant.prob for variant in variants} for variants in by_region]
    return {
        v.phones: _MIXTURE_WEIGHT + (1 - _MIXTURE_WEIGHT) * np.array([t.get(v.phones, 0.0) for t in tables]) / v.prob
        for v in mixture
    }


def _compute_word_posteriors(
    aligner: ViterbiAligner, batch: Sequence[tuple[EmissionLoader, Sequence[str], list[tuple[Pronunciation, ...]]]]
) -> list[tuple[str, _WordPosteriors]]:
    results = []
    for loader, words, variants in batch:
        tokens: _WordPosteriors = []
        for segment, alignment in align_segments(Transcript(variants, {}, []), loader.load(), aligner):
            if not isinstance(alignment, AlignmentFailure):
                pairs = zip(words[segment.start_word :], alignment.variants, strict=False)
                tokens += [(word, posteriors) for word, posteriors in pairs if sum(posteriors.values()) > 0.5]
        results.append((loader.utterance.speaker, tokens))
    return results
