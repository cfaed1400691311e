"""The training and decoding tasks of the study. Each output is cached under a hash of all inputs of its task."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lexadapt.acoustic.batches import LabeledFeatures, TrainingSchedule
from lexadapt.acoustic.features import UtteranceFeatures
from lexadapt.acoustic.flat_start import TrainingUtterance
from lexadapt.acoustic.inference import realign_utterances
from lexadapt.acoustic.model import AcousticModel, load_acoustic_model, save_acoustic_model
from lexadapt.acoustic.phone_set import PhoneSet
from lexadapt.base.checkpoints import compute_cache_key
from lexadapt.base.executor import Executor
from lexadapt.base.output import StagedDirectory, write_text
from lexadapt.base.progress import ignore_progress
from lexadapt.base.staging import create_scratch_directory
from lexadapt.decoding.batch_decoder import BatchDecoder, DecoderResources
from lexadapt.decoding.tuning import create_error_counter, tokenize_references, tune_weights
from lexadapt.decoding.vocabulary import DecodingVocabulary
from lexadapt.emissions.job_context import JobContext
from lexadapt.emissions.providers import EmissionLoader, cache_emissions, create_tdnn_loader
from lexadapt.graph.language_model import LanguageModel
from lexadapt.learning.dataset import EmissionDataset
from lexadapt.learning.em import PronunciationLearner, finalize_variants
from lexadapt.learning.options import WIDE_PRUNING
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.pronunciation.lookup import validate_topology_phones
from lexadapt.search.beam_search import BeamOptions
from lexadapt.search.decoding_graph import DecodingWeights
from lexadapt.search.utterance_alignment import AlignmentFailure
lazy from lexadapt.acoustic.adaptation import adapt_acoustic_model
lazy from lexadapt.acoustic.training import train_acoustic_model
lazy from lexadapt.base.optimizer import limit_to_one_thread

type Utterances = Sequence[TrainingUtterance]
type _Adapter = Callable[[AcousticModel, Utterances], AcousticModel]
_RESULT_FILENAME = "result.json"


class CachedTask(NamedTuple):
    """`write_output` fills a staging directory, which is then renamed to `path`."""

    path: Path
    write_output: Callable[[Path], None]

    def read_hypotheses(self) -> dict[str, list[str]]:
        return dict(json.loads((self.path / _RESULT_FILENAME).read_bytes()))


@dataclass(frozen=True)
class DecodingSetup:
    """The inputs that all decoding tasks share."""

    vocabulary: DecodingVocabulary
    lm: LanguageModel
    weights: DecodingWeights
    beam: BeamOptions

    def compute_key(self) -> str:
        arrays = (array.tobytes() for array in (*self.lm.fst.arcs, self.lm.fst.finals))
        lexicon = self.vocabulary.pooled.variants, self.vocabulary.multiwords, self.vocabulary.boundary_silence
        return compute_cache_key(*arrays, self.lm.ids, *lexicon, self.weights, self.beam)

    def create_decoder(self, model: AcousticModel, scratch: Path) -> BatchDecoder:
        validate_topology_phones(self.vocabulary.pooled, model.topology)
        resources = DecoderResources(self.lm, model.hmm_fst, self.beam, scratch, Executor(nj=1))
        return BatchDecoder(self.vocabulary, resources)

    def write_hypotheses(self, model: AcousticModel, loaders: Sequence[EmissionLoader], directory: Path) -> None:
        hypotheses = self.create_decoder(model, directory).decode_utterances(loaders, self.weights, ignore_progress)
        write_text(directory / _RESULT_FILENAME, json.dumps(hypotheses.words))


class TaskRunner:
    """Plans tasks, and runs those whose output is not in the cache."""

    def __init__(self, setup: DecodingSetup, schedule: TrainingSchedule, context: JobContext) -> None:
        self.setup, self._setup_key, self._schedule, self._context = setup, setup.compute_key(), schedule, context
        self._directory = context.cache / "regions"
        self._adapt_model = partial(_adapt_model, seed=schedule.seed, device=context.device)
        self.run_count = self.cached_count = 0
        self._seen: set[Path] = set()

    def plan_training(self, train: Utterances, inventory: Sequence[str]) -> CachedTask:
        function = partial(_train_model, train, inventory, self._schedule, self._context.device, self._directory)
        return self._create_task("model", function, _describe_inputs(train), inventory, self._schedule)

    def plan_adaptation(self, model: CachedTask, train: Utterances) -> CachedTask:
        function = partial(_write_adapted_model, model.path, train, self._adapt_model)
        return self._create_task("adapted", function, model.path.name, _describe_inputs(train))

    def plan_decoding(self, model: CachedTask, test: Utterances, enrollment: Utterances = ()) -> CachedTask:
        """The model is first adapted to each speaker that has utterances in `enrollment`."""
        function = partial(_adapt_and_decode, model.path, self.setup, test, enrollment, self._adapt_model)
        inputs = model.path.name, self._setup_key, _describe_inputs(test, enrollment)
        return self._create_task("decode", function, *inputs)

    def plan_lexicon(self, model: CachedTask, test: Utterances, train: Utterances, lexicon: Lexicon) -> CachedTask:
        """Decode `test` with variants that are learned from `train`. `lexicon` must have all words of `train`."""
        function = partial(_learn_and_decode, model.path, self.setup, test, train, lexicon)
        inputs = model.path.name, self._setup_key, _describe_inputs(test, train), lexicon.variants
        return self._create_task("lexicon", function, *inputs)

    def tune_weights(self, model: CachedTask, dev: Utterances, is_tunable: tuple[bool, bool]) -> None:
        """Tune `setup.weights`, for all decoding tasks that are planned later."""
        function = partial(_write_tuned_weights, model.path, self.setup, dev, is_tunable)
        inputs = model.path.name, self._setup_key, _describe_inputs(dev), is_tunable
        task = self._create_task("weights", function, *inputs)
        self.run_tasks("Tuning the weights", [task])
        weights = DecodingWeights(*json.loads((task.path / _RESULT_FILENAME).read_bytes()))
        self.setup = replace(self.setup, weights=weights)
        self._setup_key = self.setup.compute_key()

    def run_tasks(self, stage: str, tasks: Iterable[CachedTask]) -> None:
        new_tasks = {task.path: task for task in tasks if task.path not in self._seen}
        self._seen.update(new_tasks)
        pending = [task for path, task in new_tasks.items() if not path.is_dir()]
        self.run_count += len(pending)
        self.cached_count += len(new_tasks) - len(pending)
        if pending:
            self._context.progress(stage, 0, len(pending))
        for completed, _ in enumerate(self._context.executor.map_tasks(_run_task, pending), 1):
            self._context.progress(stage, completed, len(pending))

    def _create_task(self, kind: str, function: Callable[[Path], None], *inputs: object) -> CachedTask:
        return CachedTask(self._directory / f"{kind}-{compute_cache_key(*inputs)}", function)


def _describe_inputs(*groups: Utterances) -> list[list[object]]:
    """List the values of each utterance that a cache key depends on."""
    return [[(*_describe_features(item.features), item.transcript) for item in group] for group in groups]


def _describe_features(item: UtteranceFeatures) -> tuple[object, ...]:
    frames = item.path.name, item.start_frame, item.end_frame
    return item.utterance.id, item.utterance.speaker, *frames, item.speaker_mean.tolist()


def _run_task(task: CachedTask) -> None:
    with StagedDirectory(task.path, "a job of regions").stage() as directory, limit_to_one_thread():
        task.write_output(directory)


def _train_model(
    train: Utterances, inventory: Sequence[str], schedule: TrainingSchedule, device: str, cache: Path, directory: Path
) -> None:
    """The phone set also depends only on `train`, so that no held-out speech affects the model."""
    variants = (variant for item in train for word in item.transcript.words for variant in word)
    counts = Counter(phone for variant in variants for phone in variant.phones)
    phones = PhoneSet.from_inventory({*inventory, *counts}, counts)
    model = train_acoustic_model(train, phones, schedule, cache, Executor(nj=1), ignore_progress, device)[0]
    save_acoustic_model(model, directory)


def _write_tuned_weights(
    model_path: Path, setup: DecodingSetup, dev: Utterances, is_tunable: tuple[bool, bool], directory: Path
) -> None:
    model = load_acoustic_model(model_path)
    loaders = [create_tdnn_loader(model, item.features, for_decoding=True) for item in dev]
    references = tokenize_references((loader.utterance for loader in loaders), setup.lm)
    with create_scratch_directory(directory) as scratch:
        decoder = setup.create_decoder(model, scratch)
        count_errors = create_error_counter(decoder, cache_emissions(loaders, scratch), references, ignore_progress)
        weights = tune_weights(count_errors, setup.weights, is_tunable)
    write_text(directory / _RESULT_FILENAME, json.dumps(weights))


def _write_adapted_model(model_path: Path, train: Utterances, adapt_model: _Adapter, directory: Path) -> None:
    save_acoustic_model(adapt_model(load_acoustic_model(model_path), train), directory)


def _adapt_model(model: AcousticModel, train: Utterances, seed: int, device: str) -> AcousticModel:
    labels = realign_utterances(model, [item[:2] for item in train], Executor(nj=1), ignore_progress)
    pairs = zip(train, labels, strict=True)
    labeled = [LabeledFeatures(item.features, row) for item, row in pairs if not isinstance(row, AlignmentFailure)]
    return adapt_acoustic_model(model, labeled, seed, ignore_progress, device)[0] if labeled else model


def _adapt_and_decode(
    model_path: Path, setup: DecodingSetup, test: Utterances, enrollment: Utterances, adapt: _Adapter, directory: Path
) -> None:
    model, by_speaker = load_acoustic_model(model_path), dict[str, list[TrainingUtterance]]()
    for item in enrollment:
        by_speaker.setdefault(item.features.utterance.speaker, []).append(item)
    models = {speaker: adapt(model, items) for speaker, items in by_speaker.items()}
    loaders = [create_tdnn_loader(models.get(f.utterance.speaker, model), f, for_decoding=True) for f, *_ in test]
    setup.write_hypotheses(model, loaders, directory)


def _learn_and_decode(
    model_path: Path, setup: DecodingSetup, test: Utterances, train: Utterances, lexicon: Lexicon, directory: Path
) -> None:
    model, canonical = load_acoustic_model(model_path), setup.vocabulary.pooled
    dataset = EmissionDataset.from_features(model, [item.features for item in train], Executor(nj=1))
    full_lexicon = replace(canonical, variants={**canonical.variants, **lexicon.variants})
    learner = PronunciationLearner(full_lexicon, lexicon, lexicon, WIDE_PRUNING)
    learned = learner.build_lexicons(learner.run_iteration(dataset, lexicon, ignore_progress)[1], canonical)[0]
    vocabulary = replace(setup.vocabulary, pooled=finalize_variants(learned, learned, canonical, setup.lm.unigrams))
    loaders = [create_tdnn_loader(model, item.features, for_decoding=True) for item in test]
    replace(setup, vocabulary=vocabulary).write_hypotheses(model, loaders, directory)
