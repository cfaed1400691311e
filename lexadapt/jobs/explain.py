from collections.abc import Sequence

from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options
from lexadapt.variants.options import ConverterOptions, PruningOptions
lazy from lexadapt.base.process import validate_device
lazy from lexadapt.lexicon.inputs import LexiconInput, resolve_lexicon
lazy from lexadapt.variants.expansion import ConverterChain
lazy from lexadapt.variants.explanation import Explanation, explain_words


@flatten_options(exclude={"nj", "scheduler"})
def explain(
    words: str | Sequence[str],
    lexicon: LexiconInput,
    *,
    converters: ConverterOptions = ConverterOptions(),
    pruning: PruningOptions = PruningOptions(),
    input_options: InputOptions = InputOptions(),
    runtime: RuntimeOptions = RuntimeOptions(),
) -> list[Explanation]:
    """Show how `expand` derives each variant of some words.

    Args:
        words: Words, or space-separated phrases, to which cross-word rules also apply.
        lexicon: The lexicon of base forms.

    Returns:
        One explanation per word or phrase.

    Raises:
        LexadaptError: An input or an option is invalid, or a word is not in the lexicon or cannot be converted.
    """
    validate_device(runtime.device)
    lexicon = resolve_lexicon(lexicon, input_options.from_format, input_options.encoding)
    chain = ConverterChain(lexicon, converters.model, converters.rules, input_options.encoding, runtime.device)
    queries = [words] if isinstance(words, str) else words
    return explain_words(lexicon, queries, chain.select_converters(converters.region), pruning)
