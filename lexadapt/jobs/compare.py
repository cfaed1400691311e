from collections.abc import Sequence
from dataclasses import replace

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.decoding.options import DecodingOptions
from lexadapt.emissions.options import CachedCorpusOptions, EmissionOptions
from lexadapt.pronunciation.options import LookupOptions
lazy from lexadapt.base.failures import write_utterance_failures
lazy from lexadapt.base.output import StagedDirectory, write_lines, write_text
lazy from lexadapt.corpus.inputs import CorpusInput
lazy from lexadapt.decoding.comparison import CompareResult, ComparisonTable, name_systems, split_test_and_dev
lazy from lexadapt.decoding.context import DecodingContext
lazy from lexadapt.decoding.region_id import select_speakers_to_classify
lazy from lexadapt.decoding.tuning import format_transcripts, tune_weights_jointly
lazy from lexadapt.emissions.factory import EmissionInput, create_provider
lazy from lexadapt.emissions.job_context import open_job_context
lazy from lexadapt.graph.language_model import read_language_model
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.pronunciation.lexicon_set import read_lexicon_set
lazy from lexadapt.report.pages import render_comparison_report


@flatten_options()
def compare(
    corpus: CorpusInput,
    arpa: StrPath,
    am: EmissionInput,
    lexicons: Sequence[LexiconInput],
    out: StrPath | None = None,
    *,
    dev: CorpusInput | None = None,
    dev_lm: StrPath | None = None,
    dev_am: EmissionInput | None = None,
    choose_regions: bool = False,
    corpus_options: CachedCorpusOptions = CachedCorpusOptions(),
    decoding_options: DecodingOptions = DecodingOptions(),
    lookup_options: LookupOptions = LookupOptions(),
    emission_options: EmissionOptions = EmissionOptions(),
    inputs: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> CompareResult:
    """Decode a corpus with each lexicon, and test each word error rate against the first.

    Args:
        corpus: A Kaldi data directory, a directory of audio with transcripts, one audio file, or lhotse manifests.
        arpa: A language model in ARPA format, optionally compressed.
        am: A model from train or, with `tokens` and `frame_shift`, another model's emissions. In Python, also an
            EmissionSource or a mapping of utterance IDs to emissions.
        lexicons: Lexicons, or directories with one per region. The first is the baseline.
        out: The output directory.
        dev: The corpus for tuning the weights. By default a quarter of the speakers, who are then not scored.
        dev_lm: The language model for tuning, if `arpa` was trained on the transcripts of `dev`.
        dev_am: The acoustic model for tuning, if `am` was trained on `dev`.
        choose_regions: For each directory of regional lexicons, add a system with regions predicted from audio.
        acoustic_scale: The weight of the emissions. By default it is tuned for each lexicon.
        word_penalty: The cost of each word. By default it is tuned for each lexicon.

    Returns:
        Each system's word errors, weights and error attribution.

    Raises:
        LexadaptError: If an input is invalid, or `dev` overlaps with `corpus`.
    """
    if isinstance(lexicons, str) or not isinstance(lexicons, Sequence) or not lexicons:
        raise LexadaptError("`lexicons` is not a list of lexicons", "Pass one or more, the baseline first.")
    beam, region_models = decoding_options.create_beam(), decoding_options.region_models
    should_tune, has_dev_models = any(decoding_options.tunable), bool(dev_lm) or dev_am is not None
    if not should_tune and (dev or has_dev_models):
        raise LexadaptError("both weights are set, so nothing is tuned", "Omit `dev`, `dev_lm` and `dev_am`.")
    option_paths = corpus_options.regions, region_models, lookup_options.inputs, emission_options.tokens_path
    paths = collect_input_paths(corpus, arpa, am, lexicons, dev, dev_lm, dev_am, option_paths)
    output = None if out is None else StagedDirectory(out, "the output of compare", paths)
    with open_job_context(out, corpus_options, inputs, runtime, progress) as job:
        corpus = job.read_corpus(corpus)
        test, dev, tuning = split_test_and_dev(corpus, job.read_corpus(dev) if dev else None, should_tune)
        unlabeled, regions = select_speakers_to_classify(test.utterances, False), sorted({*test.regions, *dev.regions})
        provider = create_provider(am, emission_options, job, region_models=region_models, regions=regions)
        all_regions = bool(unlabeled) or choose_regions
        lexicon_sets = [
            read_lexicon_set(lexicon, lookup_options, job, provider.path, regions, all_regions) for lexicon in lexicons
        ]
        context = DecodingContext(test, provider, read_language_model(arpa, inputs.encoding), beam, job)
        dev_provider = provider if dev_am is None else create_provider(dev_am, emission_options, job)
        tuning_lm = read_language_model(dev_lm, inputs.encoding) if dev_lm else context.lm
        dev_context = replace(context, corpus=dev, provider=dev_provider, lm=tuning_lm)
        names, decoders = name_systems(lexicons), list(map(context.create_decoder, lexicon_sets))
        table = ComparisonTable(context, decoders[0].vocabulary.pooled)
        all_weights = [decoding_options.resolve_weights(provider.weights)] * len(decoders)
        if should_tune:
            dev_decoders = list(map(dev_context.create_decoder, lexicon_sets)) if has_dev_models else decoders
            counters = list(map(dev_context.create_error_counter, dev_decoders, names, strict=True))
            all_weights = tune_weights_jointly(counters, all_weights[0], decoding_options.tunable)
        for name, decoder, weights in zip(names, decoders, all_weights, strict=True):
            is_regional = len(decoder.vocabulary.regional) > 1
            table.add_system(name, decoder, weights, unlabeled if is_regional else set())
            if is_regional and choose_regions:
                table.add_system(f"{name}, region from audio", decoder, weights, set(test.speakers))
    notes = list(dict.fromkeys([*corpus.notes, *(note for decoder in decoders for note in decoder.vocabulary.notes)]))
    if output:
        with output.stage() as directory:
            write_lines(directory / "ref.txt", format_transcripts(context.references))
            for number, system in enumerate(table.systems, 1):
                write_lines(directory / f"hyp-{number}.txt", format_transcripts(system.words))
            write_text(directory / "report.html", render_comparison_report(str(corpus.path), tuning, table.systems))
            notes += write_utterance_failures(table.failures, directory, output.path)
        notes += output.notes
    return CompareResult(table.systems, tuning, table.failures, notes)
