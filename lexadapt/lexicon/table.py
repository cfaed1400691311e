"""A parsed lexicon file in columnar form. It is validated in bulk, and records are built only on lookup."""

import math
import re
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from functools import cached_property, lru_cache
from itertools import batched, chain, compress, count
from operator import itemgetter
from sys import intern
from typing import Any

from lexadapt.base.errors import LexadaptError
from lexadapt.base.process import pause_gc
from lexadapt.base.text import split_tokens
from lexadapt.lexicon.lexicon import Pronunciation, SilenceProbs, merge_variants

type EntryRow = tuple[int, str, str, str]
"""The line number, the word, the text of the numbers ("" if there are none), and the text of the phones."""
type _Variants = tuple[Pronunciation, ...]

# A decimal is never a phone. Integers are phones in X-SAMPA, and `nan` is one in pinyin.
DECIMAL_PATTERN = re.compile(r"[-+]?(?:(?:\d+[.,]\d+|\.\d+)(?:e[-+]?\d+)?|\d+e[-+]\d+)", re.ASCII | re.IGNORECASE)
NUMBER_PATTERN = re.compile(rf"{DECIMAL_PATTERN.pattern}|[-+]?(?:\d+|nan|inf)", re.ASCII | re.IGNORECASE)


class EntryTable:
    """One list per field of `EntryRow`. The constructor raises LexadaptError on a missing or invalid field.

    Attributes:
        values: Maps each distinct text in `numbers` to the fields `prob`, `weight` and `silence` of `Pronunciation`.
        comments: CMUdict comments, by line number.
        outputs: HTK output symbols, by line number.
    """

    def __init__(
        self, rows: Iterable[EntryRow], comments: dict[int, str] | None = None, outputs: dict[int, str] | None = None
    ) -> None:
        rows = list(rows)
        self.lines: list[int] = list(map(itemgetter(0), rows))
        self.words, self.numbers, self.phones = (list[str](map(itemgetter(column), rows)) for column in (1, 2, 3))
        self.comments, self.outputs = comments or {}, outputs or {}
        if "  " in self.phone_text or "\t" in self.phone_text:
            self.phones = [" ".join(split_tokens(text)) for text in self.phones]
            del self.phone_text
        if not all(self.words):
            line = self.lines[self.words.index("")]
            raise LexadaptError("the line has no word", "Add the word or remove the line.", line=line)
        if not all(self.phones):
            line, word, *_ = rows[self.phones.index("")]
            space = re.search(r"[^\S ]", word)
            hint = f"Replace U+{ord(space[0]):04X} with plain spaces." if space else "Add them or remove the line."
            raise LexadaptError(f"{word!r} has no phones", hint, line=line)
        self.values: dict[str, tuple[float, float | None, SilenceProbs | None]] = {"": (1.0, None, None)}
        for line, word, text, _ in compress(rows, self.numbers):
            if text not in self.values:
                self.values[text] = parse_numbers(split_tokens(text), word, line)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def phone_text(self) -> str:
        """All phones, each between spaces. Searching it is much faster than computing `inventory`."""
        return " ".join(["", *self.phones, ""])

    @cached_property
    def inventory(self) -> set[str]:
        batches = batched(self.phones, 1000, strict=False)
        return set(chain.from_iterable(" ".join(batch).split(" ") for batch in batches))

    def find_phone(self, *phones: str) -> int:
        """Return the index of the first entry that contains one of `phones`."""
        return next(index for index, text in enumerate(self.phones) if not {*phones}.isdisjoint(text.split(" ")))

    def build_records(self, indices: Iterable[int]) -> list[Pronunciation]:
        records, get_comment, get_output = [], self.comments.get, self.outputs.get
        for index in indices:
            # A lexicon has millions of phone tokens but few types, so interning saves memory.
            phones, line = tuple(map(intern, self.phones[index].split(" "))), self.lines[index]
            prob, weight, silence = self.values[self.numbers[index]]
            records.append(Pronunciation(phones, prob, weight, silence, get_comment(line, ""), get_output(line), line))
        return records


class LazyVariants(Mapping[str, _Variants]):
    """Maps words to their variants, and builds a word's records from `table` on its first lookup.

    Attributes:
        groups: The table indices of the distinct variants of each word that has several entries.
        duplicates: The table indices of the entries that repeat an earlier pronunciation of their word.
    """

    def __init__(self, table: EntryTable) -> None:
        self._table: EntryTable | None = table
        # A value is the index of the word's last entry until the word's records replace it.
        self._values: dict[str, Any] = dict(zip(table.words, range(len(table)), strict=True))
        self.groups: dict[str, list[int]] = {}
        self.duplicates: list[int] = []
        has_successor = bytearray(b"\1") * len(table)
        for index in self._values.values():
            has_successor[index] = False
        for index in compress(count(), has_successor):
            self.groups.setdefault(table.words[index], []).append(index)
        for word, indices in self.groups.items():
            indices.append(self._values[word])
            if len(first_indices := {table.phones[index]: index for index in indices[::-1]}) < len(indices):
                self.duplicates += set(indices).difference(first_indices.values())
                indices[:] = sorted(first_indices.values())

    @property
    def inventory(self) -> set[str] | None:
        return table.inventory if (table := self._table) else None

    def __getitem__(self, word: str) -> _Variants:
        table, value = self._table, self._values[word]
        if table is not None and isinstance(value, int):
            value = self._values[word] = merge_variants(table.build_records(self.groups.get(word) or (value,)))
        variants: _Variants = value
        return variants

    def __contains__(self, word: object) -> bool:
        return word in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._build_all())

    def keys(self) -> KeysView[str]:
        """Build all records in bulk, because `dict(self)` and `{**self}` look up every key next."""
        return self._build_all().keys()

    def items(self) -> ItemsView[str, _Variants]:
        return self._build_all().items()

    def values(self) -> ValuesView[_Variants]:
        return self._build_all().values()

    def _build_all(self) -> dict[str, _Variants]:
        if table := self._table:
            with pause_gc():
                records = table.build_records(range(len(table)))
                for word, value in self._values.items():
                    if isinstance(value, int):
                        group = self.groups.get(word)
                        self._values[word] = merge_variants([records[i] for i in group] if group else [records[value]])
            self._table = None
        return self._values


def parse_numbers(tokens: list[str], word: str, line: int) -> tuple[float, float, SilenceProbs | None]:
    if len(tokens) not in (1, 4):
        hint = "Give one probability, optionally followed by three silence values."
        raise LexadaptError(f"{word!r} has {len(tokens)} numbers ({' '.join(tokens)})", hint, line=line)
    prob, *silence = map(parse_number, tokens)
    if not 0 < prob <= 1:
        hint = "Use a number above 0 and at most 1, or remove the line. If it is a phone, pass `from_format=kaldi`."
        raise LexadaptError(f"the probability of {word!r} is {tokens[0]!r}", hint, line=line)
    if silence and not (0 <= silence[0] <= 1 and 0 <= silence[1] < math.inf and 0 <= silence[2] < math.inf):
        hint = "Give a probability and two non-negative factors."
        raise LexadaptError(f"the silence values of {word!r} are {' '.join(tokens[1:])!r}", hint, line=line)
    return prob, prob, SilenceProbs(*silence) if silence else None


@lru_cache(maxsize=4096)
def parse_number(token: str) -> float:
    """Parse a number with a decimal point or comma. Return NaN if `token` is not a number."""
    return float(token.replace(",", ".")) if NUMBER_PATTERN.fullmatch(token) else math.nan
