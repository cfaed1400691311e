"""Variants of word sequences, and their file format: `words TAB weight TAB phones TAB phones...`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.output import write_lines
from lexadapt.base.text import normalize_nfc, read_lines, split_tokens
from lexadapt.lexicon.lexicon import Lexicon, Phones, Pronunciation

MULTIWORDS_NAME = "multiwords.tsv"


class Multiword(NamedTuple):
    """`parts` has the phones of each word. `weight` is relative to the sequence of the words' best variants."""

    words: tuple[str, ...]
    parts: tuple[Phones, ...]
    weight: float


def read_multiwords(lexicon: StrPath | None, words: Iterable[str], encoding: str = "utf-8") -> list[Multiword]:
    """Read the multiword file in the directory `lexicon`, or next to the file `lexicon` if that is a lexiconp*."""
    if lexicon is None or not (Path(lexicon).is_dir() or Path(lexicon).name.startswith("lexiconp")):
        return []
    path = Path(lexicon, MULTIWORDS_NAME) if Path(lexicon).is_dir() else Path(lexicon).with_name(MULTIWORDS_NAME)
    if not path.is_file():
        return []
    multiwords: dict[object, Multiword] = {}
    vocabulary, words_by_nfc = set(words), dict[str, str]()
    for line, text in read_lines(path, encoding):
        fields = [tuple(split_tokens(field)) for field in text.split("\t")]
        phrase, parts = fields[0], fields[2:]
        try:
            weight = float(" ".join(fields[1]).replace(",", "."))
        except ValueError, IndexError:
            weight = math.nan
        if len(phrase) < 2 or len(parts) != len(phrase) or not all(parts) or not 0 < weight <= 1:
            hint = "Write the words, a weight above 0 and at most 1, and each word's phones, separated by tabs."
            raise LexadaptError(f"{text[:60]!r} is not a multiword variant", hint, path, line)
        if not vocabulary.issuperset(phrase):
            words_by_nfc = words_by_nfc or {normalize_nfc(word): word for word in sorted(vocabulary)}
            phrase = tuple(w if w in vocabulary else words_by_nfc.get(normalize_nfc(w), w) for w in phrase)
        if missing := [word for word in phrase if word not in vocabulary]:
            raise LexadaptError(f"the lexicon lacks {missing[0]!r}", "Add the word, or remove the line.", path, line)
        multiwords.setdefault((phrase, *parts), Multiword(phrase, tuple(parts), weight))
    return list(multiwords.values())


def format_multiwords(multiwords: Iterable[Multiword]) -> Iterator[str]:
    for words, parts, weight in multiwords:
        yield "\t".join([" ".join(words), f"{weight:.6g}", *map(" ".join, parts)])


def write_multiwords(multiwords: Sequence[Multiword], directory: Path) -> None:
    if multiwords:
        write_lines(directory / MULTIWORDS_NAME, format_multiwords(multiwords))


def build_parts_lexicon(multiwords: Sequence[Multiword]) -> Lexicon:
    """Return a lexicon with one entry per part, in order, so that the phones can be validated or mapped."""
    variants = {
        f"{' '.join(multiword.words)} ({row}.{column})": (Pronunciation(part),)
        for row, multiword in enumerate(multiwords, 1)
        for column, part in enumerate(multiword.parts, 1)
    }
    return Lexicon(variants, "none", MULTIWORDS_NAME)


def map_multiword_parts(multiwords: Sequence[Multiword], transform: Callable[[Lexicon], Lexicon]) -> list[Multiword]:
    if not multiwords:
        return []
    parts = iter(transform(build_parts_lexicon(multiwords)).list_pronunciations())
    return [multiword._replace(parts=tuple(next(parts) for _ in multiword.parts)) for multiword in multiwords]
