"""The options of Kaldi's prepare_lang.sh, and its configuration file syntax."""

import re
import shlex
from dataclasses import dataclass, fields

from lexadapt.base.defaults import SIL_PROB
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.options import Options
from lexadapt.base.text import read_lines


@dataclass(frozen=True, kw_only=True)
class LangOptions(Options):
    """The options of prepare_lang.sh, with its names and defaults.

    Attributes:
        num_sil_states: The number of HMM states of a silence phone: 1, or 3 to 100.
        num_nonsil_states: The number of HMM states of a non-silence phone.
        position_dependent_phones: Add the word-position suffixes _B, _E, _I and _S to phones.
        share_silence_phones: Use the same PDFs for all silence phones.
        sil_prob: The probability of optional silence between words.
        unk_fst: A text FST with a phone-level language model for the OOV word.
        phone_symbol_table: A trained model's phones.txt, whose IDs are preserved.
        extra_word_disambig_syms: A file of additional disambiguation symbols that pass from G through L.
        num_extra_phone_disambig_syms: The number of disambiguation symbols beyond those that the lexicon needs.
    """

    num_sil_states: int = 5
    num_nonsil_states: int = 3
    position_dependent_phones: bool = True
    share_silence_phones: bool = False
    sil_prob: float = SIL_PROB
    unk_fst: StrPath | None = None
    phone_symbol_table: StrPath | None = None
    extra_word_disambig_syms: StrPath | None = None
    num_extra_phone_disambig_syms: int = 1

    def __post_init__(self) -> None:
        for name, is_valid, valid_range in (
            ("num_sil_states", self.num_sil_states == 1 or 3 <= self.num_sil_states <= 100, "1, or 3 to 100"),
            ("num_nonsil_states", 1 <= self.num_nonsil_states <= 100, "1 to 100"),
            ("num_extra_phone_disambig_syms", 1 <= self.num_extra_phone_disambig_syms <= 10_000, "1 to 10,000"),
        ):
            if not is_valid:
                raise LexadaptError(f"`{name}` is {getattr(self, name)}", f"Pass {valid_range}.")
        validate_sil_prob(self.sil_prob)


def validate_sil_prob(prob: float) -> None:
    if not 0 <= prob < 1:
        raise LexadaptError(f"`sil_prob` is {prob}", "Pass a value that is at least 0 and less than 1.")


def read_kaldi_config(path: StrPath) -> dict[str, str]:
    """Parse `name=value` lines. Kaldi sources the file as a shell script; this function executes nothing."""
    names, values = [field.name for field in fields(LangOptions)], {}
    for line, text in read_lines(path):
        try:
            tokens = [token.rstrip(";") for token in shlex.split(text, comments=True) if token != "export"]
        except ValueError:
            tokens = [text]
        for token in tokens:
            if (match := re.fullmatch(r"(?:--)?([\w-]+)=([^$`]*)", token)) is None:
                hint = "Write `name=value`, with no spaces, variables or commands."
                raise LexadaptError(f"{token!r} is not a literal assignment", hint, path, line)
            if (name := match[1].replace("-", "_")) not in names:
                raise LexadaptError(f"{name!r} is not an option", f"Choose from {', '.join(names)}.", path, line)
            values[name] = match[2]
    return values
