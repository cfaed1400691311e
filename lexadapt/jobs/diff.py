from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, flatten_options
from lexadapt.base.process import pause_gc
lazy from lexadapt.adaptation.difference import DiffResult, measure_lexicon_overlap
lazy from lexadapt.lexicon.inputs import LexiconInput, apply_phone_options, resolve_lexicon
lazy from lexadapt.lexicon.phones.maps import unify_alphabets
lazy from lexadapt.text.words import match_spelling


@pause_gc()
@flatten_options(exclude={"from_format"})
def diff(
    first: LexiconInput,
    second: LexiconInput,
    *,
    phone_map: StrPath | None = None,
    drop_stress: bool = False,
    first_format: str | None = None,
    second_format: str | None = None,
    input_options: InputOptions = InputOptions(),
) -> DiffResult:
    """Measure the agreement between two lexicons, and list their phone confusions.

    Args:
        first: A lexicon.
        second: The lexicon to compare it with.
        phone_map: A file of `old new` lines that replace phones in `first`.
        drop_stress: Remove stress marks from both lexicons.
        first_format: The format of `first`. By default it is detected.
        second_format: The format of `second`. By default it is detected.

    Returns:
        The word counts, and the agreement over the shared words.

    Raises:
        LexadaptError: An input is invalid, or the lexicons share no word.
    """
    encoding = input_options.encoding
    first, second = resolve_lexicon(first, first_format, encoding), resolve_lexicon(second, second_format, encoding)
    second_shared = match_spelling(second, first)
    first_shared = apply_phone_options(first.select_words(second_shared), phone_map, False, encoding)
    *unified, notes = unify_alphabets(first_shared, second_shared)
    first_shared, second_shared = (apply_phone_options(lexicon, None, drop_stress, encoding) for lexicon in unified)
    overlap = measure_lexicon_overlap(first_shared, second_shared)
    return DiffResult(len(first), len(second), overlap, [*first_shared.notes, *second.notes, *notes])
