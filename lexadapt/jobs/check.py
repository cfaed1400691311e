from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import InputOptions, flatten_options
from lexadapt.base.process import pause_gc
from lexadapt.lang.diagnostics import CheckResult, check_lang, check_lexicon
from lexadapt.lang.icefall.lang_dir import IcefallLangValidator
from lexadapt.lang.kaldi.dict_reader import find_format_errors, read_dict
from lexadapt.lang.kaldi.lang_reader import KaldiLangValidator
from lexadapt.lang.trained import is_icefall_lang, is_kaldi_lang
from lexadapt.lexicon.inputs import LexiconInput, resolve_lexicon
from lexadapt.lexicon.lexicon import Lexicon


@pause_gc()
@flatten_options()
def check(lexicon: LexiconInput, *, like: StrPath | None = None, options: InputOptions = InputOptions()) -> CheckResult:
    """Validate a lexicon, a Kaldi dict directory, or a Kaldi or icefall lang directory.

    Args:
        lexicon: The lexicon, dict directory or lang directory.
        like: A trained model's lang directory, which must have all of the lexicon's phones.

    Returns:
        The input's statistics, errors and warnings.

    Raises:
        LexadaptError: If the input cannot be read.
    """
    if isinstance(lexicon, Lexicon) or not (directory := Path(lexicon)).is_dir():
        return check_lexicon("lexicon", resolve_lexicon(lexicon, options.from_format, options.encoding), like, [])
    if is_kaldi_lang(directory) and not (directory / "nonsilence_phones.txt").exists():
        return check_lang("Kaldi lang directory", KaldiLangValidator(directory))
    if is_icefall_lang(directory):
        return check_lang("icefall lang directory", IcefallLangValidator(directory))
    if not any(directory.glob("*silence*.txt")):
        hint = "Pass a lexicon file, or a directory that has nonsilence_phones.txt, L.fst or L.pt."
        raise LexadaptError("this is neither a dict directory nor a lang directory", hint, directory)
    lexicon = read_dict(directory).entries.to_lexicon()
    return check_lexicon("Kaldi dict directory", lexicon, like, find_format_errors(directory))
