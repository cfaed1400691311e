from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.decoding.options import DecodingOptions
from lexadapt.emissions.options import CachedCorpusOptions, EmissionOptions
from lexadapt.pronunciation.options import LookupOptions
lazy from lexadapt.base.failures import write_utterance_failures
lazy from lexadapt.base.output import StagedDirectory, write_lines
lazy from lexadapt.base.text import escape_whitespace
lazy from lexadapt.corpus.inputs import CorpusInput
lazy from lexadapt.decoding.context import DecodeResult, DecodingContext, decode_and_score
lazy from lexadapt.decoding.region_id import select_speakers_to_classify
lazy from lexadapt.decoding.tuning import format_transcripts
lazy from lexadapt.emissions.factory import EmissionInput, create_provider
lazy from lexadapt.emissions.job_context import open_job_context
lazy from lexadapt.graph.language_model import read_language_model
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths
lazy from lexadapt.pronunciation.lexicon_set import read_lexicon_set
lazy from lexadapt.pronunciation.oov import write_oov_words


@flatten_options()
def decode(
    corpus: CorpusInput,
    lexicon: LexiconInput,
    arpa: StrPath,
    am: EmissionInput,
    out: StrPath | None = None,
    *,
    choose_regions: bool = False,
    corpus_options: CachedCorpusOptions = CachedCorpusOptions(),
    decoding_options: DecodingOptions = DecodingOptions(),
    lookup_options: LookupOptions = LookupOptions(),
    emission_options: EmissionOptions = EmissionOptions(),
    inputs: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> DecodeResult:
    """Recognize speech, each speaker with their region's lexicon. Transcripts are optional, and are used for scoring.

    Args:
        corpus: A Kaldi data directory, a directory of audio, one audio file, or lhotse manifests.
        lexicon: A lexicon, or a directory with one per region. An unlabeled speaker's region is predicted from audio.
        arpa: A language model in ARPA format, optionally compressed.
        am: A model from train or, with `tokens` and `frame_shift`, another model's emissions. In Python, also an
            EmissionSource or a mapping of utterance IDs to emissions.
        out: The output directory.
        choose_regions: Predict the region of labeled speakers too, and count the correct predictions.

    Returns:
        The hypotheses and, if there are transcripts, their word errors.

    Raises:
        LexadaptError: If an input is invalid, or no utterance can be decoded.
    """
    beam, region_models = decoding_options.create_beam(), decoding_options.region_models
    option_paths = corpus_options.regions, region_models, lookup_options.inputs, emission_options.tokens_path
    paths = collect_input_paths(corpus, lexicon, arpa, am, option_paths)
    output = None if out is None else StagedDirectory(out, "the output of decode", paths)
    with open_job_context(out, corpus_options, inputs, runtime, progress) as job:
        corpus = job.read_corpus(corpus, transcribed=False)
        provider = create_provider(am, emission_options, job, region_models=region_models, regions=corpus.regions)
        speakers = select_speakers_to_classify(corpus.utterances, choose_regions)
        lexicons = read_lexicon_set(lexicon, lookup_options, job, provider.path, corpus.regions, bool(speakers))
        is_regional = len(lexicons.regional) > 1
        if choose_regions and not is_regional:
            raise LexadaptError("`choose_regions` needs a lexicon for each region", "Pass the directory that has them.")
        lm, weights = read_language_model(arpa, inputs.encoding), decoding_options.resolve_weights(provider.weights)
        context = DecodingContext(corpus, provider, lm, beam, job, should_cache=False)
        decoder = context.create_decoder(lexicons)
        result, references = decode_and_score(context, decoder, weights, speakers if is_regional else set())
    if output:
        with output.stage() as directory:
            write_lines(directory / "hyp.txt", format_transcripts(result.words))
            if result.scored:
                write_lines(directory / "ref.txt", format_transcripts(references))
            if result.region_classification:
                predictions = result.region_classification.predictions.items()
                write_lines(directory / "spk2region", [f"{escape_whitespace(s)} {r}" for s, r in predictions if r])
            result.notes.extend(write_oov_words(decoder.vocabulary.oov_words, directory, output.path))
            result.notes.extend(write_utterance_failures(result.failures, directory, output.path))
        result.notes.extend(output.notes)
    return result
