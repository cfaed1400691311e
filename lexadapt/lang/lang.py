"""The in-memory form of a Kaldi or icefall lang directory, from which L and L_disambig are built."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexadapt.base.arrays import Array, Ragged, assign_ids, compute_offsets
from lexadapt.graph import lexicon_fst
from lexadapt.graph.fst import Fst, add_self_loops, splice_fst
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.graph.symbols import BACKOFF, Symbols, append_symbols
from lexadapt.lexicon.multiwords import Multiword

POSITION_SUFFIXES = ("_B", "_E", "_I", "_S")
NONTERMINAL_WORDS = ("#nonterm_begin", "#nonterm_end")
NONTERMINAL_PHONES = ("#nonterm_bos", *NONTERMINAL_WORDS, "#nonterm_reenter")
_UNK_DISAMBIG_COUNT = 3  # A word with an `UnkModel` is pronounced `#1 #2 #3`, and the model replaces `#2`.


class UnkModel(NamedTuple):
    """A phone-level language model that replaces the pronunciation of the OOV word."""

    word: str
    fst: Fst


@dataclass(frozen=True)
class Lang:
    """A lexicon with the phone IDs of an acoustic model and the word IDs of a grammar."""

    entries: LexiconTable
    phones: Symbols  # Epsilon and the phones, with suffixes if `position_dependent`. No disambiguation symbols.
    words: Symbols
    silence: lexicon_fst.OptionalSilence
    first_disambig: int  # The phone ID of `#0`.
    position_dependent: bool = False
    extra_disambig_count: int = 0  # Symbols beyond those that words need. Optional silence uses the last.
    min_last_disambig: int = 0  # A lower bound on the last symbol's number, so that tables can be shared.
    word_disambig: tuple[str, ...] = (BACKOFF,)  # The symbols that pass from G through L.
    nonterminals: tuple[str, ...] = ()
    left_contexts: tuple[str, ...] = ()  # The phones that can end a word, for grammar decoding.
    unk_model: UnkModel | None = None
    multiwords: Sequence[Multiword] = ()

    def find_missing_phones(self, phones: Iterable[str]) -> list[str]:
        return [phone for phone in phones if not all(self.phones.get(phone + suffix) for suffix in self._suffixes)]

    @cached_property
    def rows(self) -> LexiconTable:
        """The entries, followed by the multiword parts, which are disambiguated like entries."""
        return lexicon_fst.append_multiword_parts(self.entries, self.multiwords)

    @cached_property
    def labels(self) -> Ragged:
        """Each row's phone IDs."""
        (phones, starts), names = self.rows.phones, self.rows.phone_names
        ids = np.array([[self.phones.get(name + suffix, 0) for suffix in self._suffixes] for name in names], np.int32)
        positions, lengths = np.zeros(len(phones), np.int8), np.diff(starts)
        if self.position_dependent:
            begin, end, internal, singleton = range(len(POSITION_SUFFIXES))
            positions[:] = internal
            positions[starts[:-1]], positions[starts[1:] - 1] = begin, end
            positions[starts[:-1][lengths == 1]] = singleton
        labels = ids[phones, positions]
        if self.unk_model:
            row = self.rows.words.index(self.unk_model.word)
            unk_labels = np.arange(1, _UNK_DISAMBIG_COUNT + 1, dtype=np.int32) + self.first_disambig
            labels = np.concatenate([labels[: starts[row]], unk_labels, labels[starts[row + 1] :]])
            lengths[row] = _UNK_DISAMBIG_COUNT
        return Ragged(labels, compute_offsets(lengths))

    @cached_property
    def word_ids(self) -> Array:
        return np.fromiter(map(self.words.__getitem__, self.rows.words), np.int32, len(self.rows))

    @cached_property
    def disambiguated_labels(self) -> Ragged:
        """Each row's phone IDs, followed by its `#k` if it needs one."""
        numbers = self._disambig_numbers
        return lexicon_fst.append_labels(self.labels, np.where(numbers, numbers + self.first_disambig, 0))

    @property
    def last_disambig(self) -> int:
        required = max(int(self._disambig_numbers.max()), _UNK_DISAMBIG_COUNT if self.unk_model else 0)
        return max(required + self.extra_disambig_count, self.min_last_disambig)

    @property
    def disambig_symbols(self) -> list[str]:
        return [*(f"#{number}" for number in range(self.last_disambig + 1)), *self.word_disambig[1:]]

    @cached_property
    def phone_table(self) -> Symbols:
        table = {**self.phones, **assign_ids(self.disambig_symbols, self.first_disambig)}
        return append_symbols(table, [*NONTERMINAL_PHONES, *self.nonterminals]) if self.nonterminals else table

    def build_fst(self, *, disambiguate: bool) -> Fst:
        """Build L, or L_disambig if `disambiguate` is true."""
        table, sil_label = self.phone_table, self.phone_table.get(self.silence.phone, 0)
        labels = self.disambiguated_labels if disambiguate else self.labels
        sil_disambig = self.first_disambig + self.last_disambig if disambiguate and self.extra_disambig_count else 0
        paths = lexicon_fst.PronunciationPaths(labels, self.word_ids, self.rows.weights, self.rows.silence)
        paths = lexicon_fst.merge_multiword_paths(paths, self.multiwords, self.silence.prob)
        fst = lexicon_fst.build_lexicon_fst(paths, self.silence, sil_label, sil_disambig)
        if self.nonterminals:
            contexts = np.array([table[phone] for phone in self.left_contexts])
            phone_ids, word_ids = self._get_label_pairs([*NONTERMINAL_WORDS, *self.nonterminals])
            fst = lexicon_fst.add_nonterminals(fst, phone_ids, word_ids, contexts, sil_label)
        if disambiguate:
            fst = add_self_loops(fst, *self._get_label_pairs(self.word_disambig))
        return splice_fst(fst, table["#2"], self.unk_model.fst) if self.unk_model else fst

    def _get_label_pairs(self, symbols: Sequence[str]) -> tuple[list[int], list[int]]:
        return [self.phone_table[symbol] for symbol in symbols], [self.words[symbol] for symbol in symbols]

    @property
    def _suffixes(self) -> tuple[str, ...]:
        return POSITION_SUFFIXES if self.position_dependent else ("",)

    @cached_property
    def _disambig_numbers(self) -> Array:
        # With position suffixes a word's last phone is distinct, so no pronunciation is a prefix of another.
        numbers = lexicon_fst.assign_disambig_numbers(self.labels, prefixes=not self.position_dependent)
        return np.where(numbers, numbers + _UNK_DISAMBIG_COUNT, 0) if self.unk_model else numbers


@dataclass(frozen=True)
class PrepareLangResult:
    """A summary of a compiled lang directory.

    Attributes:
        directory: The lang directory.
        word_count: The number of words that have a pronunciation.
        pronunciation_count: The number of pronunciations.
        notes: Warnings.
    """

    directory: Path
    word_count: int
    pronunciation_count: int
    notes: list[str]
