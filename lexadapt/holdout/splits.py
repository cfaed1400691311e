"""The splits of speakers into roles and of test speech into enrollment and test data, and the training sets."""

import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from lexadapt.acoustic.features import UtteranceFeatures
from lexadapt.acoustic.filterbank import FRAME_SECONDS
from lexadapt.acoustic.inference import DEFAULT_FILLERS, compute_alignment_emissions
from lexadapt.acoustic.model import AcousticModel
from lexadapt.base.errors import LexadaptError, format_count, format_list
from lexadapt.corpus.records import Corpus
from lexadapt.pronunciation.lookup import PronunciationLookup
from lexadapt.search.utterance_alignment import align_utterance
from lexadapt.search.viterbi_aligner import ViterbiAligner
from lexadapt.text.words import match_words, shuffle_words

TRAIN, ADAPT, TEST = "train", "adapt", "test"
_MIN_SPEAKERS = 3
_TEST_FRACTION, _ADAPT_FRACTION = 1 / 3, 1 / 4
_ENROLLMENT_STRIDE = 3  # Every third utterance of a test speaker is used for speaker adaptation.
# A speaker's only utterance is split at its longest pause between these fractions of its words.
_MIN_SPLIT_FRACTION, _MAX_SPLIT_FRACTION = 0.25, 0.45


@dataclass(frozen=True)
class SpeakerSplit:
    """Each speaker's region and role. Within a region, `roles` is in a deterministic pseudorandom order."""

    regions: dict[str, str]
    roles: dict[str, str]

    def select_speakers(self, role: str, regions: Collection[str] | None = None) -> list[str]:
        speakers = (speaker for speaker in self.roles if self.roles[speaker] == role)
        return [speaker for speaker in speakers if regions is None or self.regions[speaker] in regions]


def split_speakers(corpus: Corpus) -> SpeakerSplit:
    """Assign a role to each speaker. Every utterance must have a region."""
    regions: dict[str, str] = {}
    for utterance in corpus.utterances:
        if regions.setdefault(utterance.speaker, utterance.region) != utterance.region:
            message = f"the speaker {utterance.speaker} is in both {regions[utterance.speaker]} and {utterance.region}"
            raise LexadaptError(message, "Assign each speaker to one region.", corpus.path)
    shuffled = shuffle_words(regions, "roles")
    members = {region: [speaker for speaker in shuffled if regions[speaker] == region] for region in corpus.regions}
    if len(members) < 2:
        message = f"the corpus has speakers of {format_count(len(members), 'region')}; at least 2 are required"
        raise LexadaptError(message, "Label the speakers with `regions` or a spk2region file.", corpus.path)
    if too_small := [f"{region} has {len(group)}" for region, group in members.items() if len(group) < _MIN_SPEAKERS]:
        message = f"a region needs {_MIN_SPEAKERS} usable speakers, to train, adapt and test: {format_list(too_small)}"
        raise LexadaptError(message, "Merge it with another region in the `regions` file, or remove it.", corpus.path)
    roles: dict[str, str] = {}
    for group in members.values():
        test_count, adapt_count = (max(1, int(f * len(group) + 0.5)) for f in (_TEST_FRACTION, _ADAPT_FRACTION))
        roles.update(zip(group, chain([TEST] * test_count, [ADAPT] * adapt_count, [TRAIN] * len(group)), strict=False))
    return SpeakerSplit(regions, roles)


def parse_holdout_groups(requested: Sequence[str] | None, regions: Sequence[str]) -> dict[str, list[str]]:
    """Parse items such as `north` and `north+east`. By default each region is a group."""
    groups = {}
    for item in [requested] if isinstance(requested, str) else requested or regions:
        names = [item] if match_words([item], regions) else [name.strip() for name in item.split("+")]
        matches = match_words(names, regions)
        if unknown := [name for name in names if name not in matches]:
            raise LexadaptError(f"no speaker has the region {unknown[0]!r}", f"Choose from {format_list(regions, 20)}.")
        members = sorted(set(matches.values()))
        if len(members) == len(regions):
            raise LexadaptError(f"holding out {item} leaves no training speech", "Pass fewer regions in `hold_out`.")
        groups["+".join(members)] = members
    return groups


def select_training_sets(
    features: Iterable[UtteranceFeatures], split: SpeakerSplit, held_out: Sequence[Collection[str]], frames: int | None
) -> list[list[UtteranceFeatures]]:
    """For each group in `held_out`, select `frames` frames, balanced over the other regions and their speakers.

    By default `frames` is the largest size at which every training set has equal amounts from all its regions.
    """
    by_speaker: dict[str, list[UtteranceFeatures]] = {speaker: [] for speaker in split.select_speakers(TRAIN)}
    for item in features:
        by_speaker.get(item.utterance.speaker, []).append(item)
    queues: dict[str, list[UtteranceFeatures]] = {}
    for item in filter(None, chain.from_iterable(zip_longest(*by_speaker.values()))):
        queues.setdefault(item.utterance.region, []).append(item)
    sizes = {region: sum(item.frame_count for item in queue) for region, queue in queues.items()}
    available = [[size for region, size in sizes.items() if region not in group] for group in held_out]
    if frames and frames > (max_frames := min(map(sum, available))):
        message = f"`minutes` is {frames / 6000:g}, more than is available for some model"
        raise LexadaptError(message, f"Pass {max_frames // 600 / 10} or less.")
    frames = frames or min(len(region_sizes) * min(region_sizes) for region_sizes in available)
    return [_sample_evenly({r: queue for r, queue in queues.items() if r not in group}, frames) for group in held_out]


def _sample_evenly(queues: Mapping[str, Sequence[UtteranceFeatures]], target_frames: int) -> list[UtteranceFeatures]:
    """Take the next utterance from the region with the fewest frames, while the total approaches `target_frames`."""
    heap, selected, total_frames = sorted((0, region, 0) for region in queues), list[UtteranceFeatures](), 0
    while heap:
        region_frames, region, index = heapq.heappop(heap)
        item = queues[region][index]
        if selected and total_frames + item.frame_count / 2 > target_frames:
            break
        selected.append(item)
        total_frames += item.frame_count
        if index + 1 < len(queues[region]):
            heapq.heappush(heap, (region_frames + item.frame_count, region, index + 1))
    return selected


def split_enrollment(
    features: Iterable[UtteranceFeatures], model: AcousticModel, lookup: PronunciationLookup
) -> tuple[list[UtteranceFeatures], list[UtteranceFeatures]]:
    """Return the enrollment and test utterances. A speaker's only utterance is test data if it cannot be split."""
    enrollment, test, by_speaker = [], [], dict[str, list[UtteranceFeatures]]()
    for item in features:
        by_speaker.setdefault(item.utterance.speaker, []).append(item)
    for items in by_speaker.values():
        if len(items) == 1:
            parts = _split_at_pause(items[0], model, lookup)
            enrollment += parts[:-1]
            test += parts[-1:]
        else:
            ids = set(shuffle_words((item.utterance.id for item in items), "own speech")[1::_ENROLLMENT_STRIDE])
            enrollment += [item for item in items if item.utterance.id in ids]
            test += [item for item in items if item.utterance.id not in ids]
    return enrollment, test


def _split_at_pause(
    item: UtteranceFeatures, model: AcousticModel, lookup: PronunciationLookup
) -> list[UtteranceFeatures]:
    transcript, aligner = lookup.build_transcript(item.utterance), ViterbiAligner(model.topology, DEFAULT_FILLERS)
    words = align_utterance(transcript, compute_alignment_emissions(model, item), aligner).words
    indices = range(max(1, int(_MIN_SPLIT_FRACTION * len(words))), 1 + int(_MAX_SPLIT_FRACTION * len(words)))
    if len(words) != len(transcript.tokens) or not indices:
        return [item]
    pauses = {index: (words[index - 1].phones[-1].end, words[index].phones[0].start) for index in indices}
    index = max(pauses, key=lambda index: pauses[index][1] - pauses[index][0])
    frame = round(sum(pauses[index]) / 2 / FRAME_SECONDS)
    texts, time = [token.text for token in transcript.tokens], frame * FRAME_SECONDS
    return [
        item._replace(utterance=item.utterance._replace(text=" ".join(texts[:index]), end=time), end_frame=frame),
        item._replace(utterance=item.utterance._replace(text=" ".join(texts[index:]), start=time), start_frame=frame),
    ]
