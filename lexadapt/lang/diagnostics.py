"""Statistics, errors and warnings for a lexicon or a lang directory."""

from collections import Counter
from dataclasses import dataclass, field

from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.text import normalize_nfc
from lexadapt.lang.decompile import UnknownTopologyError
from lexadapt.lang.icefall.lang_dir import IcefallLangValidator
from lexadapt.lang.kaldi.lang_reader import KaldiLangValidator
from lexadapt.lang.trained import TrainedLang
from lexadapt.lexicon.formats.kaldi import validate_kaldi_symbols
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.phones.features import is_non_speech

_RARE_PHONE_FRACTION = 1e-4  # A phone with a lower relative frequency may be a typo.


@dataclass(frozen=True)
class CheckResult:
    """The result of `check`.

    Attributes:
        kind: The detected type of the input.
        counts: The numbers of words, phones and other items, by name.
        problems: Errors that make the input unusable.
        notes: Warnings.
    """

    kind: str
    counts: dict[str, int]
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_lang(kind: str, validator: KaldiLangValidator | IcefallLangValidator) -> CheckResult:
    result = CheckResult(kind, {"word_symbols": len(validator.words), "phones": len(validator.phones)})
    for check in validator.checks:
        try:
            check()
        except UnknownTopologyError as error:
            result.notes.append(f"{error.path}: the paths were not checked, because {error.problem}")
        except LexadaptError as error:
            result.problems.append(str(error))
    return result


def check_lexicon(kind: str, lexicon: Lexicon, like: StrPath | None, problems: list[str]) -> CheckResult:
    phone_counts, pronunciation_counts = lexicon.count_phones(), Counter(lexicon.list_pronunciations())
    counts = {
        "words": len(lexicon),
        "pronunciations": pronunciation_counts.total(),
        "words_with_variants": sum(len(variants) > 1 for variants in lexicon.variants.values()),
        "pronunciations_shared_by_words": sum(count > 1 for count in pronunciation_counts.values()),
        "phones": len(phone_counts),
    }
    notes, threshold = list(lexicon.notes), min(3, _RARE_PHONE_FRACTION * phone_counts.total())
    if rare := [phone for phone, count in phone_counts.items() if count <= threshold and not is_non_speech([phone])]:
        notes.append(str(lexicon.make_phone_error(rare, "rare phones", "They may be typos.")))
    for noun, symbols in (("word", lexicon), ("phone", phone_counts)):
        if duplicates := [form for form, count in Counter(map(normalize_nfc, symbols)).items() if count > 1]:
            notes.append(f"{format_count(len(duplicates), noun)} in two Unicode spellings: {format_list(duplicates)}")
    try:
        validate_kaldi_symbols(lexicon)
    except LexadaptError as error:
        notes.append(str(error))
    if like is not None:
        model = TrainedLang.read(like)
        try:
            model.match_phones(lexicon)
        except LexadaptError as error:
            problems.append(str(error))
    return CheckResult(kind, counts, problems, notes)
