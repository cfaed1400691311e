from collections.abc import Sequence

from lexadapt.base import defaults
from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.emissions.options import CachedCorpusOptions
from lexadapt.pronunciation.options import RuleLookupOptions
lazy from lexadapt.acoustic.batches import TrainingSchedule
lazy from lexadapt.acoustic.encoder import SpeechEncoder
lazy from lexadapt.alignment.training import ACOUSTIC_MODEL_KIND, TrainResult, train_on_corpus, write_train_result
lazy from lexadapt.base.output import StagedDirectory
lazy from lexadapt.converters.store import save_model
lazy from lexadapt.corpus.inputs import CorpusInput
lazy from lexadapt.emissions.job_context import open_job_context
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.pronunciation.lexicon_set import read_lexicon_set
lazy from lexadapt.pronunciation.lookup import CorpusLookup
lazy from lexadapt.pronunciation.oov import G2P_DIRECTORY


@flatten_options()
def train(
    corpus: CorpusInput,
    lexicon: LexiconInput,
    am: StrPath | None = None,
    *,
    split: Sequence[str] | None = None,
    encoder: str | None = None,
    epochs: float | None = None,
    align_only: bool = False,
    seed: int = defaults.SEED,
    corpus_options: CachedCorpusOptions = CachedCorpusOptions(),
    lookup_options: RuleLookupOptions = RuleLookupOptions(),
    inputs: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> TrainResult:
    """Train the built-in acoustic model on audio and transcripts. An interrupted run resumes from its checkpoint.

    Args:
        corpus: A Kaldi data directory, a directory of audio with transcripts, one audio file, or lhotse manifests.
        lexicon: A lexicon, or a directory with one per region.
        am: The output directory of the model.
        split: A region's form of a phone that the lexicon splits by region, as REGION=PHONE.
        encoder: The name or directory of a Hugging Face speech encoder, whose frozen output is added to the features.
        epochs: The number of epochs per network. By default 4 to 50, depending on the corpus size.
        align_only: Skip the decoding network. This saves a third of the time, but raises the word error rate.
        seed: The random seed.

    Returns:
        The model, with the amount of training data and the failures.

    Raises:
        LexadaptError: If an input is invalid, or no utterance is usable.
    """
    schedule = TrainingSchedule(epochs, seed, align_only)
    speech_encoder = SpeechEncoder.from_pretrained(encoder) if encoder else None
    paths = collect_input_paths(corpus, lexicon, corpus_options.regions, lookup_options.inputs)
    output = None if am is None else StagedDirectory(am, ACOUSTIC_MODEL_KIND, paths)
    with open_job_context(am, corpus_options, inputs, runtime, progress) as context:
        corpus = context.read_corpus(corpus)
        lexicons = read_lexicon_set(lexicon, lookup_options, context, None, corpus.regions)
        result = train_on_corpus(CorpusLookup(corpus, lexicons), split or (), schedule, speech_encoder, context)
    if output:
        g2p_model = lexicons.oov_resolver.g2p_model if lookup_options.unknown == "guess" else None
        with output.stage() as directory:
            write_train_result(result, directory, output.path)
            if g2p_model:
                save_model(g2p_model, directory / G2P_DIRECTORY)
        result.notes.extend(output.notes)
    return result
