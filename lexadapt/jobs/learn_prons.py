from dataclasses import replace

from lexadapt.alignment.options import AlignmentOptions
from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.emissions.options import CachedCorpusOptions, EmissionOptions
from lexadapt.learning.options import LearningOptions
from lexadapt.pronunciation.options import LookupOptions
lazy from lexadapt.base.failures import write_utterance_failures
lazy from lexadapt.base.output import StagedDirectory
lazy from lexadapt.corpus.inputs import CorpusInput
lazy from lexadapt.emissions.factory import EmissionInput, create_provider
lazy from lexadapt.emissions.job_context import open_job_context
lazy from lexadapt.learning.pipeline import LearnPronsResult, learn_pronunciations
lazy from lexadapt.lexicon.formats.kaldi import validate_kaldi_symbols
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.pronunciation.lexicon_set import read_lexicon_set
lazy from lexadapt.pronunciation.lookup import CorpusLookup
lazy from lexadapt.pronunciation.oov import write_oov_words
lazy from lexadapt.report.learned_variants import write_learning_files


@flatten_options(exclude={"exact", "sil_prob"})
def learn_prons(
    corpus: CorpusInput,
    lexicon: LexiconInput,
    am: EmissionInput,
    out: StrPath | None = None,
    *,
    options: LearningOptions = LearningOptions(),
    corpus_options: CachedCorpusOptions = CachedCorpusOptions(),
    lookup_options: LookupOptions = LookupOptions(),
    alignment_options: AlignmentOptions = AlignmentOptions(),
    emission_options: EmissionOptions = EmissionOptions(),
    inputs: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> LearnPronsResult:
    """Learn pronunciation variants and their probabilities from audio and word transcripts.

    Args:
        corpus: A Kaldi data directory, a directory of audio and transcripts, or lhotse manifests.
        lexicon: The lexicon of canonical forms.
        am: A model from train or, with `tokens` and `frame_shift`, another model's emissions. In Python, also an
            EmissionSource or a mapping of utterance IDs to emissions.
        out: The output directory, for the pooled and regional lexicons, the rules, the counts and report.html.

    Returns:
        The learned lexicons, rules and counts, and the results on the development speakers.

    Raises:
        LexadaptError: If an input is invalid, or fewer than 12 utterances are usable.
    """
    option_paths = corpus_options.regions, lookup_options.inputs, emission_options.tokens_path
    paths = collect_input_paths(corpus, lexicon, am, options.lm, options.model, options.rules, option_paths)
    output = None if out is None else StagedDirectory(out, "the output of learn-prons", paths)
    with open_job_context(out, corpus_options, inputs, runtime, progress) as job:
        provider = create_provider(am, emission_options, job, alignment_options.acoustic_scale)
        corpus = job.read_corpus(corpus)
        lexicons = replace(read_lexicon_set(lexicon, lookup_options, job, provider.path), regional={})
        lookup, canonical = CorpusLookup(corpus, lexicons, provider.topology), lexicons.map_phones(lexicons.pooled)
        canonical = replace(canonical, variants={**canonical.variants, **lookup.build_corpus_lexicon().variants})
        if output:
            validate_kaldi_symbols(canonical)
        result = learn_pronunciations(canonical, lookup, provider, corpus.regions, options, job)
    if output:
        with output.stage() as directory:
            write_learning_files(result, canonical, str(corpus.path), directory)
            result.notes.extend(write_oov_words(lookup.oov_words, directory, output.path))
            result.notes.extend(write_utterance_failures(result.failures, directory, output.path))
        result.notes.extend(output.notes)
    return result
