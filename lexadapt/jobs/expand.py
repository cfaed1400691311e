from dataclasses import replace

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.variants.options import ConverterOptions, CountsInput, EstimatorOptions, PruningOptions
lazy from lexadapt.base.process import validate_device
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
lazy from lexadapt.lexicon.io import resolve_output_format
lazy from lexadapt.variants.counts_file import resolve_counts
lazy from lexadapt.variants.estimator import RegionalEstimator
lazy from lexadapt.variants.expansion import ConverterChain, ExpandResult, expand_lexicon, write_expansion


@flatten_options(exclude={"nj", "scheduler"})
def expand(
    lexicon: LexiconInput,
    out: StrPath | None = None,
    *,
    converters: ConverterOptions = ConverterOptions(),
    counts: CountsInput | None = None,
    all_regions: bool = False,
    estimation: EstimatorOptions = EstimatorOptions(),
    pruning: PruningOptions = PruningOptions(),
    to_format: str | None = None,
    input_options: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> ExpandResult:
    """Generate weighted variants of each word from a model, rules and counts.

    Args:
        lexicon: The lexicon of base forms.
        out: The lexicon to write. Words that cannot be converted are listed in a sibling `.failures.tsv` file.
        counts: A counts file, or an output directory of `align`.
        all_regions: Write a directory with a pooled lexicon and one lexicon per region of the counts.
        to_format: The output format. By default it is inferred from the file name.

    Returns:
        The expanded lexicon, the failed words and warnings.

    Raises:
        LexadaptError: An input or an option is invalid, or no word can be converted.
    """
    if all_regions:
        to_format = to_format or ("kaldi-silprob" if estimation.silence else "kaldip")
        if out is None or converters.region is not None or to_format not in ("kaldip", "kaldi-silprob"):
            hint = "Name the output directory, and omit `region` and `to_format`."
            raise LexadaptError("`all_regions` writes a directory of Kaldi lexicons", hint)
    to_format = to_format if out is None else resolve_output_format(out, to_format)
    if counts is None and (all_regions or estimation != EstimatorOptions()):
        raise LexadaptError("`all_regions`, `estimator`, `silence` and `multiwords` need counts", "Pass `counts`.")
    validate_device(runtime.device)
    lexicon = resolve_lexicon(lexicon, input_options.from_format, input_options.encoding)
    chain = ConverterChain(lexicon, converters.model, converters.rules, input_options.encoding, runtime.device)
    inputs, notes = collect_input_paths(lexicon, chain.paths, counts), [*lexicon.notes, *chain.notes]
    sidecar_files = None
    if counts is None:
        result = expand_lexicon(lexicon, chain.select_converters(converters.region), pruning, progress)
        notes += chain.format_region_notes(converters.region)
    else:
        estimation = replace(estimation, silence=estimation.silence or to_format == "kaldi-silprob")
        counts = resolve_counts(counts, include_ngrams=estimation.silence or estimation.multiwords)
        estimator = RegionalEstimator(lexicon, chain, counts, pruning, estimation, progress)
        if all_regions and out is not None and to_format:
            result = estimator.write_regions(out, to_format, inputs)
            return result._replace(notes=notes + result.notes)
        result, sidecar_files = estimator.estimate_region(converters.region, to_format)
    return write_expansion(result._replace(notes=notes + result.notes), out, to_format, inputs, sidecar_files)
