from dataclasses import replace
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, flatten_options
from lexadapt.base.process import pause_gc
lazy from lexadapt.graph.language_model import read_unigrams
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
lazy from lexadapt.lexicon.io import resolve_output_format, write_lexicon_with_sidecars
lazy from lexadapt.lexicon.word_lists import read_frequencies, read_word_list
lazy from lexadapt.variants.lexicon_matching import load_variant_counts, match_frequencies_to_lexicon
lazy from lexadapt.variants.options import CountsInput
lazy from lexadapt.variants.pruning import PruneResult, SelectionCriteria, prune_lexicon, read_sidecar_files


@pause_gc()
@flatten_options()
def prune(
    lexicon: LexiconInput,
    out: StrPath | None = None,
    *,
    canonical: LexiconInput | None = None,
    lm: StrPath | None = None,
    frequencies: StrPath | None = None,
    counts: CountsInput | None = None,
    region: str | None = None,
    keep_all: bool = False,
    min_count: float | None = None,
    min_prob: float | None = None,
    function_words: StrPath | None = None,
    confirmed: CountsInput | None = None,
    mass: float | None = None,
    budget: float | None = None,
    confusability: bool | None = None,
    to_format: str | None = None,
    input_options: InputOptions = InputOptions(),
) -> PruneResult:
    """Remove the variants that are rare or would confuse a recognizer.

    Args:
        lexicon: A weighted lexicon.
        out: The lexicon to write.
        canonical: A lexicon whose variants are always kept. A word that has none keeps its most probable variant.
        lm: An ARPA language model that supplies word frequencies.
        frequencies: A table of words and their frequencies.
        counts: A counts file, or an output directory of `align`. It also supplies the default word frequencies.
        region: Use only the counts of this region.
        keep_all: Remove nothing.
        min_count: Keep variants with at least this count, in `confirmed` if that is given and otherwise in `counts`.
        min_prob: Keep variants with at least this probability given their word.
        function_words: A word list. Only these words keep additional variants.
        confirmed: Counts from forced alignment. Keep the variants that the alignment chose.
        mass: Keep each word's most probable variants until their probabilities sum to this value.
        budget: The maximum mean number of variants per word. Those of highest utility are kept.
        confusability: Keep variants whose gain for their own word exceeds the loss for other words. It is the
            default if no other criterion is given.
        to_format: The output format. By default it is inferred from the file name.

    Returns:
        The pruned lexicon, the removed variants and warnings.

    Raises:
        LexadaptError: An input or an option is invalid, or options conflict.
    """
    to_format, encoding = to_format if out is None else resolve_output_format(out, to_format), input_options.encoding
    has_criteria = any(value is not None for value in (min_count, min_prob, function_words, confirmed, mass, budget))
    confusability = not (has_criteria or keep_all) if confusability is None else confusability
    if keep_all and (has_criteria or confusability):
        raise LexadaptError("`keep_all` conflicts with the other selection criteria", "Give one or the other.")
    if region is not None and counts is None and confirmed is None:
        raise LexadaptError("`region` needs counts", "Pass `counts` or `confirmed`.")
    if lm and frequencies:
        raise LexadaptError("`lm` and `frequencies` both give word frequencies", "Pass one of them.")
    if (lm or frequencies) and not confusability and budget is None:
        raise LexadaptError("only `confusability` and `budget` use word frequencies", "Pass one of them.")
    inputs = collect_input_paths(lexicon, canonical, lm, frequencies, counts, function_words, confirmed)
    lexicon = resolve_lexicon(lexicon, input_options.from_format, encoding)
    notes, words, word_frequencies = list(lexicon.notes), None, None
    observed, aligned = (load_variant_counts(source, lexicon, region, notes) for source in (counts, confirmed))
    if function_words is not None:
        word_list = read_word_list(function_words, encoding)
        words = match_frequencies_to_lexicon(dict.fromkeys(word_list, 1.0), lexicon, function_words)
    criteria = SelectionCriteria(observed or {}, min_count, min_prob, words, aligned, mass, budget, confusability)
    canonical = None if canonical is None else resolve_lexicon(canonical, None, encoding)
    if path := lm or frequencies:
        values = read_unigrams(path, encoding) if lm else read_frequencies(path, encoding)
        word_frequencies = match_frequencies_to_lexicon(values, lexicon, path)
    result = prune_lexicon(lexicon, criteria, canonical, word_frequencies)
    notes += result.notes
    if out is not None:
        sidecar_files = read_sidecar_files(lexicon, Path(out), encoding)
        notes += write_lexicon_with_sidecars(sidecar_files, result.lexicon, out, to_format, inputs)
    return replace(result, notes=notes)
