import shutil

from lexadapt.base import defaults
from lexadapt.base.errors import StrPath, validate_seed
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.emissions.options import CachedCorpusOptions
from lexadapt.pronunciation.options import RuleLookupOptions
lazy from lexadapt.alignment import training
lazy from lexadapt.alignment.training import ACOUSTIC_MODEL_KIND, TrainResult
lazy from lexadapt.base.output import StagedDirectory
lazy from lexadapt.corpus.inputs import CorpusInput
lazy from lexadapt.emissions.factory import AcousticModelInput, resolve_acoustic_model
lazy from lexadapt.emissions.job_context import open_job_context
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.pronunciation.lexicon_set import read_lexicon_set
lazy from lexadapt.pronunciation.lookup import CorpusLookup
lazy from lexadapt.pronunciation.oov import G2P_DIRECTORY


@flatten_options()
def adapt_model(
    corpus: CorpusInput,
    lexicon: LexiconInput,
    am: AcousticModelInput,
    out: StrPath | None = None,
    *,
    region: str | None = None,
    speaker: str | None = None,
    seed: int = defaults.SEED,
    corpus_options: CachedCorpusOptions = CachedCorpusOptions(),
    lookup_options: RuleLookupOptions = RuleLookupOptions(),
    inputs: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> TrainResult:
    """Adapt an acoustic model to a corpus, or to one of its regions or speakers.

    Args:
        corpus: A Kaldi data directory, a directory of audio with transcripts, one audio file, or lhotse manifests.
        lexicon: A lexicon, or a directory with one per region.
        am: A model from train or adapt-model.
        out: The output directory of the adapted model.
        region: Use only this region's utterances.
        speaker: Use only this speaker's utterances.
        seed: The random seed.

    Returns:
        The adapted model, or the input model if the held-out loss did not decrease.

    Raises:
        LexadaptError: If an input is invalid, or no utterance is usable.
    """
    validate_seed(seed)
    paths = collect_input_paths(corpus, lexicon, am, corpus_options.regions, lookup_options.inputs)
    output = None if out is None else StagedDirectory(out, ACOUSTIC_MODEL_KIND, paths)
    with open_job_context(out, corpus_options, inputs, runtime, progress) as context:
        model = resolve_acoustic_model(am)
        corpus = training.select_adaptation_data(context.read_corpus(corpus), region, speaker)
        lexicons = read_lexicon_set(lexicon, lookup_options, context, model.path, corpus.regions)
        result = training.adapt_to_corpus(model, CorpusLookup(corpus, lexicons, model.topology), seed, context)
    if output:
        with output.stage() as directory:
            training.write_train_result(result, directory, output.path)
            if model.path and (model.path / G2P_DIRECTORY).is_dir():
                shutil.copytree(model.path / G2P_DIRECTORY, directory / G2P_DIRECTORY, copy_function=shutil.copyfile)
        result.notes.extend(output.notes)
    return result
