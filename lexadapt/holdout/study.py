"""The stages of the region-held-out study: splitting, training, tuning and evaluation."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import NamedTuple

from lexadapt.acoustic.batches import TrainingSchedule
from lexadapt.acoustic.features import UtteranceFeatures
from lexadapt.acoustic.filterbank import FRAME_SECONDS
from lexadapt.acoustic.flat_start import TrainingUtterance
from lexadapt.acoustic.model import load_acoustic_model
from lexadapt.acoustic.phone_set import PhoneSet
from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.process import pause_gc
from lexadapt.base.progress import ignore_progress
from lexadapt.corpus.records import Corpus
from lexadapt.decoding.context import read_or_estimate_lm
from lexadapt.decoding.options import DecodingOptions
from lexadapt.decoding.tuning import tokenize_references
from lexadapt.decoding.vocabulary import build_decoding_vocabulary
from lexadapt.dialectometry.analysis import analyze_atlas
from lexadapt.dialectometry.options import AtlasReadOptions, DistanceOptions
from lexadapt.dialectometry.readers.sites import read_centre_distances
from lexadapt.dialectometry.readers.sources import read_atlas_source
from lexadapt.emissions.job_context import JobContext, compute_training_features
from lexadapt.emissions.providers import TDNN_WEIGHTS
from lexadapt.holdout import results, splits
from lexadapt.holdout.options import HoldoutOptions
from lexadapt.holdout.results import AdaptationRow, ErrorsBySpeaker, HoldoutResults, RegionGroup, RegionsResult
from lexadapt.holdout.splits import ADAPT, TEST, SpeakerSplit
from lexadapt.holdout.tasks import CachedTask, DecodingSetup, TaskRunner, Utterances
from lexadapt.learning.dataset import EmissionDataset
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.metrics.error_rate import Transcripts, count_utterance_edits, group_edits
from lexadapt.pronunciation.lookup import CorpusLookup
from lexadapt.text.words import match_words
from lexadapt.variants.counts import Counts

BALANCED = "balanced"
# Adapting every model to every speaker would take several times as long as the rest of the study.
_MAX_OUTSIDE_SPEAKERS, _SPEAKERS_PER_TASK = 20, 10


class _RowPlan(NamedTuple):
    """The tasks of one `AdaptationRow`."""

    model_name: str
    speakers_name: str
    speakers: list[str]
    dialect_model: CachedTask
    decodes: dict[str, list[CachedTask]]


@dataclass(frozen=True)
class HoldoutEvaluator:
    """`adaptation` is the speech of the adaptation speakers. `enrollment` and `test` are that of the test speakers."""

    split: SpeakerSplit
    runner: TaskRunner
    balanced_model: CachedTask
    adaptation: Utterances
    enrollment: Utterances
    test: Utterances
    references: Transcripts
    corpus_lexicon: Lexicon

    def evaluate_models(
        self, models: list[CachedTask], groups: dict[str, list[str]], phonological: dict[str, float], should_adapt: bool
    ) -> HoldoutResults:
        """`models` has the held-out model of each of the `groups`, in the same order."""
        baselines = {m: self.runner.plan_decoding(m, self.test) for m in (self.balanced_model, *models)}
        self.runner.run_tasks("Decoding", baselines.values())
        test_speakers = self.split.select_speakers(TEST)
        errors = {model: self._count_errors([task], test_speakers) for model, task in baselines.items()}
        region_groups, plans = [], list[_RowPlan]()
        for (name, regions), held_out in zip(groups.items(), models, strict=True):
            inside = self.split.select_speakers(TEST, regions)
            outside = [speaker for speaker in test_speakers if speaker not in inside]
            pair = errors[held_out], errors[self.balanced_model]
            cells = (results.select_speaker_errors(row, speakers) for row in pair for speakers in (inside, outside))
            region_groups.append(RegionGroup(name, phonological.get(regions[0]) if len(regions) == 1 else None, *cells))
            if should_adapt:
                plans += self._plan_rows(name, regions, held_out, baselines)
        self.runner.run_tasks("Adapting to dialects", (plan.dialect_model for plan in plans))
        decodes = (task for plan in plans for tasks in plan.decodes.values() for task in tasks)
        self.runner.run_tasks("Adapting to speakers and decoding", decodes)
        return HoldoutResults(region_groups, list(map(self._score_row, plans)))

    def _plan_rows(
        self, name: str, regions: Collection[str], held_out: CachedTask, baselines: Mapping[CachedTask, CachedTask]
    ) -> Iterator[_RowPlan]:
        inside, outside = self.split.select_speakers(TEST, regions), self._sample_outside_speakers(regions)
        adaptation = _select_utterances(self.adaptation, self.split.select_speakers(ADAPT, regions))
        for model, speakers in ((self.balanced_model, inside), (held_out, inside), (held_out, outside)):
            dialect_model = self.runner.plan_adaptation(model, adaptation)
            test = _select_utterances(self.test, speakers)
            decodes = {
                results.UNADAPTED: [baselines[model]],
                results.DIALECT: [self.runner.plan_decoding(dialect_model, test)],
                results.SPEAKER: self._plan_speaker_decodes(model, speakers),
            }
            if speakers is inside:
                decodes[results.BOTH] = self._plan_speaker_decodes(dialect_model, speakers)
            if speakers is inside and model is held_out:
                decodes[results.LEXICON] = [self.runner.plan_lexicon(model, test, adaptation, self.corpus_lexicon)]
            model_name = f"without {name}" if model is held_out else BALANCED
            yield _RowPlan(model_name, name if speakers is inside else "outside", speakers, dialect_model, decodes)

    def _sample_outside_speakers(self, regions: Collection[str]) -> list[str]:
        """Select test speakers from the other regions in round-robin order."""
        others = set(self.split.regions.values()).difference(regions)
        ranked = sorted(item for region in others for item in enumerate(self.split.select_speakers(TEST, [region])))
        return [speaker for _, speaker in ranked[:_MAX_OUTSIDE_SPEAKERS]]

    def _plan_speaker_decodes(self, model: CachedTask, speakers: Sequence[str]) -> list[CachedTask]:
        tasks = []
        for batch in batched(speakers, _SPEAKERS_PER_TASK, strict=False):
            test, enrollment = _select_utterances(self.test, batch), _select_utterances(self.enrollment, batch)
            tasks.append(self.runner.plan_decoding(model, test, enrollment))
        return tasks

    def _score_row(self, plan: _RowPlan) -> AdaptationRow:
        errors = {condition: self._count_errors(tasks, plan.speakers) for condition, tasks in plan.decodes.items()}
        return AdaptationRow(plan.model_name, plan.speakers_name, errors)

    def _count_errors(self, tasks: Sequence[CachedTask], speakers: Sequence[str]) -> ErrorsBySpeaker:
        hypotheses = dict(item for task in tasks for item in task.read_hypotheses().items())
        edits = count_utterance_edits({key: self.references[key] for key in hypotheses}, hypotheses)
        errors = group_edits(edits, {features.utterance.id: features.utterance.speaker for features, *_ in self.test})
        return results.select_speaker_errors(errors, speakers)


def _select_utterances(utterances: Utterances, speakers: Collection[str]) -> Utterances:
    speakers = set(speakers)
    return [item for item in utterances if item.features.utterance.speaker in speakers]


class HoldoutStudy:
    """The constructor validates the design, so that an invalid one is rejected before any audio is read."""

    def __init__(self, corpus: Corpus, options: HoldoutOptions, decoding: DecodingOptions, job: JobContext) -> None:
        self._options, self._decoding, self._job = options, decoding, job
        self._schedule = TrainingSchedule(options.epochs, options.seed, align_only=True)
        self._beam = decoding.create_beam()
        failures = corpus.failures | {u.id: "the speaker has no region" for u in corpus.utterances if not u.region}
        self.corpus = replace(corpus.having(u for u in corpus.utterances if u.region), failures=failures)
        splits.split_speakers(self.corpus)
        self._groups = splits.parse_holdout_groups(options.hold_out, regions := self.corpus.regions)
        path = options.phonological
        self._distances = _read_region_distances(path, regions, job.inputs.encoding) if path else None

    def run(self, lookup: CorpusLookup) -> RegionsResult:
        def attach_transcripts(items: Sequence[UtteranceFeatures]) -> list[TrainingUtterance]:
            transcripts = [lookup.build_transcript(item.utterance).transcript for item in items]
            return list(map(TrainingUtterance, items, transcripts, transcripts, strict=True))

        options, groups, job = self._options, self._groups, self._job
        features, failures = compute_training_features(lookup.corpus, job)
        split = splits.split_speakers(self.corpus.having(item.utterance for item in features))
        train, adapt, evaluation = (
            [item for item in features if split.roles[item.utterance.speaker] == role]
            for role in (splits.TRAIN, splits.ADAPT, splits.TEST)
        )
        frames = None if options.minutes is None else math.ceil(60 * options.minutes / FRAME_SECONDS)
        training_sets = splits.select_training_sets(train, split, [[], *groups.values()], frames)
        lm = read_or_estimate_lm(options.lm, [item.utterance for item in train], lookup, job.inputs.encoding)
        inventory = lookup.lexicons.map_phones(lookup.lexicons.pooled).list_phones()
        # Each model selects its own phone set. The shared vocabulary is built for a topology with every phone.
        topology = PhoneSet.from_inventory(inventory, dict.fromkeys(inventory, math.inf)).build_initial_topology()
        vocabulary = build_decoding_vocabulary(lookup.lexicons, lm, topology)
        notes = [*self.corpus.notes, *dict.fromkeys([*lookup.notes, *vocabulary.notes])]

        setup = DecodingSetup(vocabulary, lm, self._decoding.resolve_weights(TDNN_WEIGHTS), self._beam)
        runner, adaptation = TaskRunner(setup, self._schedule, job), attach_transcripts(adapt)
        balanced, *held_out = (runner.plan_training(attach_transcripts(items), inventory) for items in training_sets)
        runner.run_tasks("Training models", [balanced, *held_out])
        if any(self._decoding.tunable):
            runner.tune_weights(balanced, adaptation, self._decoding.tunable)

        model, lexicon, distances = load_acoustic_model(balanced.path), lookup.build_corpus_lexicon(), self._distances
        enrollment, test = splits.split_enrollment(evaluation, model, lookup)
        references = tokenize_references((item.utterance for item in test), lm)
        if not distances:  # Use phone recognition on the speakers that the model was not trained on.
            dataset = EmissionDataset.from_features(model, [*adapt, *evaluation], job.executor)
            distances = _compute_region_distances(dataset.decode_phones(lexicon, job.progress), notes)
        test_parts = attach_transcripts(enrollment), attach_transcripts(test)
        evaluator = HoldoutEvaluator(split, runner, balanced, adaptation, *test_parts, references, lexicon)
        findings = evaluator.evaluate_models(held_out, groups, distances, options.adaptation)
        unenrolled = sorted({item.utterance.speaker for item in test} - {item.utterance.speaker for item in enrollment})
        if options.adaptation and unenrolled:
            count = format_count(len(unenrolled), "speaker")
            notes.append(f"{count} had too little speech for speaker adaptation: {format_list(unenrolled, 3)}")
        minutes = {
            name: sum(item.frame_count for item in items) * FRAME_SECONDS / 60
            for name, items in zip([BALANCED, *(f"without {name}" for name in groups)], training_sets, strict=True)
        }
        task_counts, weights = (runner.run_count, runner.cached_count), runner.setup.weights
        return RegionsResult(findings, split, minutes, weights, not self._distances, task_counts, failures, notes)


def _read_region_distances(path: StrPath, regions: Sequence[str], encoding: str) -> dict[str, float]:
    distances = read_centre_distances(path, encoding)
    matches = match_words(regions, distances)
    if missing := [region for region in regions if region not in matches]:
        raise LexadaptError(f"no distance for {format_list(missing)}", "Use the corpus's region names.", path)
    return {region: distances[key] for region, key in matches.items()}


@pause_gc()
def _compute_region_distances(counts: Counts, notes: list[str]) -> dict[str, float]:
    try:
        source = read_atlas_source(counts, AtlasReadOptions(), ignore_progress)
        return analyze_atlas(source, AtlasReadOptions(), DistanceOptions(resamples=0), ignore_progress).to_centre
    except LexadaptError as error:
        notes.append(f"there are no phonological distances, because {error.problem}")
        return {}
