"""The resources, settings and steps that the speech jobs share."""

from collections.abc import Iterator, Mapping, Sized
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from lexadapt.base.defaults import CACHE_DIRECTORY
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.executor import Executor, open_executor
from lexadapt.base.options import InputOptions, RuntimeOptions
from lexadapt.base.process import validate_device
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.base.staging import create_scratch_directory
from lexadapt.corpus.inputs import CorpusInput, resolve_corpus
from lexadapt.corpus.records import Corpus
from lexadapt.emissions.options import CachedCorpusOptions
lazy from lexadapt.acoustic.encoder import SpeechEncoder
lazy from lexadapt.acoustic.features import CorpusFeatures, UtteranceFeatures, compute_corpus_features


@dataclass
class JobContext:
    """Directories are created on first use. `cleanup.close()` removes the temporary ones."""

    inputs: InputOptions = field(default_factory=InputOptions)
    device: str = "auto"
    progress: ProgressCallback = ignore_progress
    executor: Executor = field(default_factory=lambda: Executor(nj=1))
    corpus_options: CachedCorpusOptions = field(default_factory=CachedCorpusOptions)
    cache_path: Path | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)

    def __post_init__(self) -> None:
        validate_device(self.device)

    @cached_property
    def cache(self) -> Path:
        """The feature cache: `cache_path`, or a temporary directory."""
        return self.cache_path or Path(self.cleanup.enter_context(TemporaryDirectory()))

    @cached_property
    def scratch(self) -> Path:
        """A private directory. It is in the cache, so that a cluster's workers can read it."""
        return self.cleanup.enter_context(create_scratch_directory(self.cache))

    def read_corpus(self, corpus: CorpusInput, *, transcribed: bool = True) -> Corpus:
        regions, allow_pipes = self.corpus_options.regions, self.corpus_options.allow_pipes
        return resolve_corpus(corpus, regions, allow_pipes, self.inputs.encoding, transcribed=transcribed)

    def compute_features(self, corpus: Corpus, encoder: SpeechEncoder | None) -> CorpusFeatures:
        return compute_corpus_features(corpus, self.cache, self.executor, self.progress, encoder, self.device)


@contextmanager
def open_job_context(
    out: StrPath | None,
    corpus_options: CachedCorpusOptions,
    inputs: InputOptions,
    runtime: RuntimeOptions,
    progress: ProgressCallback,
) -> Iterator[JobContext]:
    """By default the cache is a sibling of `out`, where the other stages of a recipe find it too."""
    default_cache = None if out is None else Path(out).resolve().parent / CACHE_DIRECTORY
    cache = default_cache if corpus_options.cache is None else Path(corpus_options.cache).absolute()
    with open_executor(runtime.nj, runtime.scheduler) as executor, ExitStack() as cleanup:
        yield JobContext(inputs, runtime.device, progress, executor, corpus_options, cache, cleanup)


def compute_training_features(
    corpus: Corpus, context: JobContext, encoder: SpeechEncoder | None = None
) -> tuple[list[UtteranceFeatures], dict[str, str]]:
    """Return the features and all failures. Raise LexadaptError if no utterance is usable."""
    features, failures = context.compute_features(corpus, encoder)
    validate_any_succeeded(features, failures := corpus.failures | failures)
    return features, failures


def validate_any_succeeded(successes: Sized, failures: Mapping[str, str]) -> None:
    """Raise LexadaptError if `successes` is empty. `failures` maps utterance IDs to error messages."""
    if not successes:
        utterance_id, reason = next(iter(failures.items()))
        raise LexadaptError(f"no utterance is usable; first failure: {utterance_id!r}: {reason.rstrip('.')}")
