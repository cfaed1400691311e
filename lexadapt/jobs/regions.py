from dataclasses import replace

from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.decoding.options import DecodingOptions
from lexadapt.emissions.options import CachedCorpusOptions
from lexadapt.holdout.options import HoldoutOptions
from lexadapt.pronunciation.options import LookupOptions
lazy from lexadapt.base.failures import write_utterance_failures
lazy from lexadapt.base.output import StagedDirectory
lazy from lexadapt.corpus.inputs import CorpusInput
lazy from lexadapt.emissions.job_context import open_job_context
lazy from lexadapt.holdout.results import RegionsResult
lazy from lexadapt.holdout.study import HoldoutStudy
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.pronunciation.lexicon_set import read_lexicon_set
lazy from lexadapt.pronunciation.lookup import CorpusLookup
lazy from lexadapt.pronunciation.oov import write_oov_words
lazy from lexadapt.report.holdout import write_holdout_files


@flatten_options(exclude={"region_models"})
def regions(
    corpus: CorpusInput,
    lexicon: LexiconInput,
    out: StrPath | None = None,
    *,
    options: HoldoutOptions = HoldoutOptions(),
    corpus_options: CachedCorpusOptions = CachedCorpusOptions(),
    decoding_options: DecodingOptions = DecodingOptions(),
    lookup_options: LookupOptions = LookupOptions(),
    inputs: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> RegionsResult:
    """Measure dialect distance by the word errors of acoustic models that are trained without each region.

    Models and hypotheses are cached, so a second run executes only the tasks whose inputs have changed.

    Args:
        corpus: A transcribed corpus with a region for each speaker, and at least three speakers per region.
        lexicon: The lexicon for all regions.
        out: The output directory.
        acoustic_scale: The weight of the emissions. By default it is tuned on the adaptation speakers.
        word_penalty: The cost of each word. By default it is tuned on the adaptation speakers.

    Returns:
        The ASR distance of each region, and the WER after each kind of adaptation.

    Raises:
        LexadaptError: If an input is invalid, or the corpus has too few regions or speakers.
    """
    option_paths = options.lm, options.phonological, corpus_options.regions, lookup_options.inputs
    paths = collect_input_paths(corpus, lexicon, option_paths)
    output = None if out is None else StagedDirectory(out, "the output of regions", paths)
    with open_job_context(out, corpus_options, inputs, runtime, progress) as job:
        study = HoldoutStudy(job.read_corpus(corpus), options, decoding_options, job)
        lookup = CorpusLookup(study.corpus, replace(read_lexicon_set(lexicon, lookup_options, job), regional={}))
        result = study.run(lookup)
    if output:
        with output.stage() as directory:
            write_holdout_files(result, str(study.corpus.path), directory)
            result.notes.extend(write_oov_words(lookup.oov_words, directory, output.path))
            result.notes.extend(write_utterance_failures(result.failures, directory, output.path))
        result.notes.extend(output.notes)
    return result
