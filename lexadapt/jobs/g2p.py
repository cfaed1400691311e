from itertools import filterfalse
from os import PathLike

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.variants.options import PruningOptions
lazy from lexadapt.converters.converter import Converter, build_grapheme_lexicon
lazy from lexadapt.converters.store import load_model
lazy from lexadapt.lexicon.inputs import collect_input_paths
lazy from lexadapt.lexicon.io import resolve_output_format
lazy from lexadapt.lexicon.word_lists import WordsInput, resolve_words
lazy from lexadapt.text.words import is_special_token
lazy from lexadapt.variants.expansion import ExpandResult, expand_lexicon, write_expansion


@flatten_options(exclude={"beam", "from_format", "nj", "scheduler"})
def g2p(
    model: Converter | StrPath,
    words: WordsInput,
    out: StrPath | None = None,
    *,
    pruning: PruningOptions = PruningOptions(),
    to_format: str | None = None,
    input_options: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
    progress: ProgressCallback = ignore_progress,
) -> ExpandResult:
    """Predict weighted pronunciations of words from their spelling.

    Args:
        model: A model from `learn_g2p`.
        words: The word list. A file has one word per line.
        out: The lexicon to write. Words that cannot be predicted are listed in a sibling `.failures.tsv` file.
        to_format: The output format. By default it is inferred from the file name.

    Returns:
        The predicted lexicon, the failed words and warnings.

    Raises:
        LexadaptError: An input or an option is invalid, `model` is not a G2P model, or every word fails.
    """
    to_format = to_format if out is None else resolve_output_format(out, to_format)
    converter = load_model(model, device=runtime.device) if isinstance(model, str | PathLike) else model
    if converter.input != "g2p":
        hint = "Apply it with `expand`, or train a G2P model with `learn_g2p`."
        raise LexadaptError("this model converts pronunciations, not spellings", hint, converter.rules.path)
    word_list = resolve_words(words, input_options.encoding)
    spellings = build_grapheme_lexicon(filterfalse(is_special_token, word_list))
    result = expand_lexicon(spellings, [converter], pruning, progress)
    result.failures.update(dict.fromkeys(filter(is_special_token, word_list), "a special token has no spelling"))
    return write_expansion(result, out, to_format, collect_input_paths(words, converter.rules))
