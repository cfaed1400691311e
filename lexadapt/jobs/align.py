from lexadapt.alignment.options import AlignmentOptions
from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.emissions.options import CachedCorpusOptions, EmissionOptions
from lexadapt.pronunciation.options import RuleLookupOptions
lazy from lexadapt.alignment.pipeline import AlignResult, align_corpus
lazy from lexadapt.alignment.writers import ALIGNMENT_KIND
lazy from lexadapt.base.failures import write_utterance_failures
lazy from lexadapt.base.output import StagedDirectory, write_text
lazy from lexadapt.base.process import pause_gc
lazy from lexadapt.base.spreadsheets import write_csv
lazy from lexadapt.corpus.inputs import CorpusInput
lazy from lexadapt.emissions.factory import EmissionInput, create_provider
lazy from lexadapt.emissions.job_context import open_job_context
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.pronunciation.lexicon_set import read_lexicon_set
lazy from lexadapt.pronunciation.lookup import CorpusLookup
lazy from lexadapt.pronunciation.oov import write_oov_words
lazy from lexadapt.report.pages import render_review_report


@flatten_options()
def align(
    corpus: CorpusInput,
    lexicon: LexiconInput,
    am: EmissionInput,
    out: StrPath | None = None,
    *,
    corpus_options: CachedCorpusOptions = CachedCorpusOptions(),
    lookup_options: RuleLookupOptions = RuleLookupOptions(),
    alignment_options: AlignmentOptions = AlignmentOptions(),
    emission_options: EmissionOptions = EmissionOptions(),
    inputs: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> AlignResult:
    """Find the start and end of each word and phone, and which variant was spoken.

    Args:
        corpus: A Kaldi data directory, a directory of audio with transcripts, one audio file, or lhotse manifests.
        lexicon: A lexicon, or a directory with one per region.
        am: A model from train or, with `tokens` and `frame_shift`, another model's emissions. In Python, also an
            EmissionSource or a mapping of utterance IDs to emissions.
        out: The output directory, for TextGrids, CTMs, counts and a report.

    Returns:
        The diagnostics, the failures and, without `out`, the alignments.

    Raises:
        LexadaptError: If an input is invalid, or no utterance can be aligned.
    """
    paths = corpus, lexicon, am, corpus_options.regions, lookup_options.inputs, emission_options.tokens_path
    output = None if out is None else StagedDirectory(out, ALIGNMENT_KIND, collect_input_paths(*paths))
    with pause_gc(), open_job_context(out, corpus_options, inputs, runtime, progress) as context:
        provider = create_provider(am, emission_options, context, alignment_options.acoustic_scale)
        corpus = context.read_corpus(corpus)
        lexicons = read_lexicon_set(lexicon, lookup_options, context, provider.path, corpus.regions)
        lookup = CorpusLookup(corpus, lexicons, provider.topology)
        if output is None:
            return align_corpus(lookup, provider, alignment_options, context, None)[0]
        with output.stage() as directory:
            result, ranking = align_corpus(lookup, provider, alignment_options, context, directory)
            result.notes.extend(write_oov_words(result.oov_words, directory, output.path))
            result.notes.extend(write_utterance_failures(result.failures, directory, output.path))
            write_csv(directory / "review.tsv", ranking.to_rows(), "\t")
            counts = {word: oov.token_count for word, oov in result.oov_words.items()}
            report = render_review_report(str(corpus.path), ranking, result.failures, counts)
            write_text(directory / "report.html", report)
    result.notes.extend(output.notes)
    return result
