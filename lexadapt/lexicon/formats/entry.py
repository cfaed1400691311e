"""The description of a lexicon file format, and validation of the symbols that a format reserves."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from lexadapt.base.errors import LexadaptError
from lexadapt.base.tables import NumberedLines
from lexadapt.lexicon.lexicon import Lexicon, WeightScale
from lexadapt.lexicon.table import EntryTable

WHITESPACE_PATTERN = re.compile(r"\s")


@dataclass(frozen=True)
class LexiconFormat:
    """`render` is None for a read-only format. `optional_fields` are the fields of `Pronunciation` that it stores."""

    parse: Callable[[NumberedLines], EntryTable]
    render: Callable[[Lexicon], Iterable[str]] | None = None
    scale: WeightScale = "none"
    optional_fields: Collection[Literal["silence", "comment", "output"]] = ()


def format_number(value: float) -> str:
    return f"{value:.15g}"


def validate_words(lexicon: Lexicon, reserved: re.Pattern[str], format_name: str) -> None:
    """Raise LexadaptError on the first word that contains whitespace or fully matches `reserved`."""
    if not WHITESPACE_PATTERN.search("".join(lexicon)) and not any(map(reserved.fullmatch, lexicon)):
        return
    word = next(word for word in lexicon if WHITESPACE_PATTERN.search(word) or reserved.fullmatch(word))
    message, hint = f"{format_name} reserves the word {word!r}", "Rename it or remove it."
    if space := WHITESPACE_PATTERN.search(word):
        message = f"{format_name} cannot store {word!r}, which contains whitespace (U+{ord(space[0]):04X})"
        hint = f"Spell it {WHITESPACE_PATTERN.sub('_', word)!r}."
    raise LexadaptError(message, hint, lexicon.path, lexicon[word][0].line)


def validate_phones(lexicon: Lexicon, reserved: re.Pattern[str], format_name: str) -> None:
    """Raise LexadaptError, with a suggested phone map, if `reserved` matches part of a phone."""
    if phones := [phone for phone in lexicon.list_phones() if reserved.search(phone)]:
        replacements = str.maketrans({"#": "hash", "_": "-", "<": "", ">": ""})
        map_lines = ", ".join(f"`{phone} {phone.translate(replacements)}`" for phone in phones)
        hint = f"Rename them with a `phone_map` file, which could contain {map_lines}."
        raise lexicon.make_phone_error(phones, f"phones that {format_name} reserves", hint)
