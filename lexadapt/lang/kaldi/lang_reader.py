"""Reading and validating a Kaldi lang directory."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexadapt.base.arrays import assign_ids
from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.text import read_text
from lexadapt.corpus.alignment import strip_position_suffix
from lexadapt.graph import symbols
from lexadapt.graph.fst import Fst
from lexadapt.graph.language_model import read_grammar
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.graph.openfst import read_fst
from lexadapt.graph.symbols import BACKOFF, DISAMBIG_PATTERN, EPSILON, Symbols
from lexadapt.lang.decompile import decompile_lexicon
from lexadapt.lang.kaldi.dict_dir import KaldiDict, Rows, flatten_rows
from lexadapt.lang.kaldi.lang_writer import BOUNDARY_TYPES
from lexadapt.lang.lang import POSITION_SUFFIXES, Lang
from lexadapt.lang.validation import REBUILD_HINT, validate_lexicon_fsts
from lexadapt.lexicon.multiwords import read_multiwords

_PHONE_LISTS = ("silence", "nonsilence", "optional_silence", "context_indep", "disambig")
_ROOT_FLAGS = ("shared", "not-shared", "split", "not-split")
_BOUNDARY_NAMES = (*BOUNDARY_TYPES.values(), "nonword")


def read_phone_rows(directory: Path, name: str) -> Rows:
    """Read `phones/name`. A missing file has no rows."""
    path = directory / "phones" / name
    return [row for _, row in symbols.read_rows(path)] if path.exists() else []


def read_kaldi_lang(directory: Path) -> Lang:
    """Read a lang directory from Kaldi or lexadapt. Writing the result reproduces its graphs."""
    table, words = symbols.read_symbols(directory / "phones.txt"), symbols.read_word_symbols(directory / "words.txt")
    for ids, name in ((table, "phones.txt"), (words, "words.txt")):
        if BACKOFF not in ids:
            raise LexadaptError(f"the table has no {BACKOFF}", REBUILD_HINT, directory / name)
    entries, silence, unk_model = decompile_lexicon(read_fst(directory / "L.fst"), table, words, directory / "L.fst")
    phones = {name: phone_id for name, phone_id in table.items() if not name.startswith("#")}
    optional_path = directory / "phones/optional_silence.txt"
    optional = flatten_rows(row for _, row in symbols.read_rows(optional_path))
    if len(optional) != 1 or optional[0] not in phones:
        raise LexadaptError("expected one phone of phones.txt", REBUILD_HINT, optional_path)
    # Only the word with a phone-level model has `#k` as phones, and its pronunciation is never used.
    base_phones = [optional[0] if name.startswith("#") else strip_position_suffix(name) for name in entries.phone_names]
    base_ids = assign_ids(base_phones)
    values = np.array([base_ids[name] for name in base_phones], np.int32)[entries.phones.values]
    return Lang(
        replace(entries, phone_names=list(base_ids), phones=entries.phones._replace(values=values)),
        phones,
        words,
        silence._replace(phone=optional[0]),
        max(table[BACKOFF], max(phones.values()) + 1),
        position_dependent=any(name.endswith(POSITION_SUFFIXES) for name in phones),
        extra_disambig_count=1,
        min_last_disambig=max(int(name[1:]) for name in table if DISAMBIG_PATTERN.fullmatch(name)),
        word_disambig=tuple(dict.fromkeys([BACKOFF, *flatten_rows(read_phone_rows(directory, "wdisambig.txt"))])),
        nonterminals=tuple(flatten_rows(read_phone_rows(directory, "nonterminals.txt"))),
        left_contexts=tuple(flatten_rows(read_phone_rows(directory, "left_context_phones.txt"))),
        unk_model=unk_model,
        multiwords=read_multiwords(directory, entries.words),
    )


def reconstruct_dict(lang: Lang, directory: Path) -> KaldiDict:
    """Reconstruct the phone lists of the dict directory from which `directory` was built, with `lang`'s entries."""

    def read_base_phones(name: str) -> Rows:
        return [list(dict.fromkeys(map(strip_position_suffix, row))) for row in read_phone_rows(directory, name)]

    silence_phones, sets = set(flatten_rows(read_base_phones("silence.txt"))), read_base_phones("sets.txt")
    # Omit the position questions, in which each phone has a single suffix.
    pairs = zip(read_base_phones("extra_questions.txt"), read_phone_rows(directory, "extra_questions.txt"), strict=True)
    questions = [base for base, suffixed in pairs if len(base) < len(suffixed) or not lang.position_dependent]
    silence, speech = ([row for row in sets if (row[0] in silence_phones) == flag] for flag in (True, False))
    return KaldiDict(lang.entries, silence, speech, lang.silence, questions, lang.nonterminals, None, lang.multiwords)


class KaldiLangValidator:
    """Each function in `checks` raises LexadaptError on the first error in its part of the directory."""

    def __init__(self, directory: Path, words: Symbols | None = None) -> None:
        self._directory, self._phone_ids = directory, symbols.read_symbols(directory / "phones.txt")
        self.words = words or symbols.read_word_symbols(directory / "words.txt")
        self.phones = [name for name in self._phone_ids if name != EPSILON and not name.startswith("#")]
        self._copy_checks = [self._validate_lists, self._validate_sets, self._validate_topo, self._validate_words]
        self.checks = [*self._copy_checks, self._validate_align_lexicon, self._validate_graphs, self._validate_grammar]

    def validate_copied_files(self) -> None:
        """Validate the small files that an update copies to the new directory. Missing files are ignored."""
        for check in self._copy_checks:
            try:
                check()
            except LexadaptError as error:
                if error.path and Path(error.path).exists():
                    raise

    def _make_error(self, name: str, message: str, line: int = 0) -> LexadaptError:
        return LexadaptError(message, REBUILD_HINT, self._directory / name, line)

    def _read_rows(self, stem: str, encode: Callable[[list[str]], list[str]], int_name: str = "") -> Rows:
        """Read `stem`.txt, and validate that its .int file has the result of `encode` for each row."""
        int_name = int_name or f"{stem}.int"
        text_rows, int_rows = (
            symbols.read_rows(self._directory / f"{stem}.txt"),
            symbols.read_rows(self._directory / int_name),
        )
        for index, (line, row) in enumerate(text_rows):
            try:
                expected = encode(row)
            except KeyError as error:
                raise self._make_error(f"{stem}.txt", f"{error} is not in the symbol table", line) from None
            if index >= len(int_rows) or int_rows[index][1] != expected:
                raise self._make_error(int_name, f"expected the IDs of {' '.join(row)[:80]!r}", line)
        if len(int_rows) > len(text_rows):
            raise self._make_error(int_name, f"the file has more lines than {stem}.txt")
        return [row for _, row in text_rows]

    def _encode_phones(self, phones: list[str]) -> list[str]:
        return [str(self._phone_ids[phone]) for phone in phones]

    def _encode_words(self, words: list[str]) -> list[str]:
        return [str(self.words[word]) for word in words]

    def _validate_coverage(self, name: str, phones: Iterable[str]) -> None:
        """Validate that `phones` has each phone of phones.txt exactly once."""
        counts, known = Counter(phones), set(self.phones)
        for description, invalid in (
            ("missing", [phone for phone in self.phones if phone not in counts]),
            ("duplicate", [phone for phone, count in counts.items() if count > 1]),
            ("unexpected", [phone for phone in counts if phone not in known]),
        ):
            if invalid:
                raise self._make_error(name, f"{description} phones: {format_list(invalid)}")

    def _validate_lists(self) -> None:
        lists = {name: flatten_rows(self._read_rows(f"phones/{name}", self._encode_phones)) for name in _PHONE_LISTS}
        for name, phones in lists.items():
            if read_text(self._directory / f"phones/{name}.csl").strip() != ":".join(self._encode_phones(phones)):
                raise self._make_error(f"phones/{name}.csl", f"expected the IDs of {name}.txt")
            if not phones and name != "context_indep":
                raise self._make_error(f"phones/{name}.txt", "the file is empty")
        self._validate_coverage("phones/nonsilence.txt", lists["silence"] + lists["nonsilence"])
        if len(lists["optional_silence"]) != 1 or lists["optional_silence"][0] not in lists["silence"]:
            raise self._make_error("phones/optional_silence.txt", "expected one phone of silence.txt")
        disambig = {name for name in self._phone_ids if name.startswith("#") and not name.startswith("#nonterm")}
        if unmatched := sorted(disambig.symmetric_difference(lists["disambig"])):
            raise self._make_error("phones/disambig.txt", f"mismatch with phones.txt: {format_list(unmatched)}")

    def _validate_sets(self) -> None:
        self._validate_coverage("phones/sets.txt", flatten_rows(self._read_rows("phones/sets", self._encode_phones)))
        roots = self._read_rows("phones/roots", lambda row: row[:2] + self._encode_phones(row[2:]))
        self._validate_coverage("phones/roots.txt", flatten_rows(row[2:] for row in roots))
        if invalid := [flag for row in roots for flag in row[:2] if flag not in _ROOT_FLAGS]:
            raise self._make_error("phones/roots.txt", f"{invalid[0]!r} is not one of {', '.join(_ROOT_FLAGS)}")
        self._read_rows("phones/extra_questions", self._encode_phones)
        if read_phone_rows(self._directory, "word_boundary.txt"):
            boundaries = self._read_rows("phones/word_boundary", lambda row: self._encode_phones(row[:1]) + row[1:])
            self._validate_coverage("phones/word_boundary.txt", [row[0] for row in boundaries])
            if invalid := [" ".join(row) for row in boundaries if len(row) != 2 or row[1] not in _BOUNDARY_NAMES]:
                message = f"{invalid[0]!r} is not a phone and one of {', '.join(_BOUNDARY_NAMES)}"
                raise self._make_error("phones/word_boundary.txt", message)

    def _validate_topo(self) -> None:
        names = {str(phone_id): name for name, phone_id in self._phone_ids.items()}
        if "</Topology>" not in (text := read_text(self._directory / "topo")):
            raise self._make_error("topo", "the file is truncated")
        phone_ids = " ".join(re.findall(r"<ForPhones>(.*?)</ForPhones>", text, re.DOTALL)).split()
        self._validate_coverage("topo", [names.get(phone_id, f"ID {phone_id}") for phone_id in phone_ids])

    def _validate_words(self) -> None:
        if len(flatten_rows(self._read_rows("oov", self._encode_words))) != 1:
            raise self._make_error("oov.txt", "expected one word")
        if (self._directory / "phones/wdisambig.txt").exists():
            self._read_rows("phones/wdisambig", self._encode_phones, "phones/wdisambig_phones.int")
            self._read_rows("phones/wdisambig", self._encode_words, "phones/wdisambig_words.int")

    def _validate_align_lexicon(self) -> None:
        if (self._directory / "phones/align_lexicon.txt").exists():
            self._read_rows("phones/align_lexicon", lambda r: self._encode_words(r[:2]) + self._encode_phones(r[2:]))

    def _validate_graphs(self) -> None:
        paths = self._directory / "L.fst", self._directory / "L_disambig.fst"
        fsts = {path: _require_sorted(read_fst(path), "olabel", path) for path in paths}
        entries = validate_lexicon_fsts(fsts, self._phone_ids, self.words)
        self._validate_word_boundaries(entries)
        align_entries = {" ".join(row[1:]) for row in read_phone_rows(self._directory, "align_lexicon.txt")}
        missing = [repr(line) for line in entries.to_text().split("\n")[:-1] if line not in align_entries]
        if align_entries and missing:
            raise self._make_error("phones/align_lexicon.txt", f"missing entries of L.fst: {format_list(missing)}")

    def _validate_word_boundaries(self, entries: LexiconTable) -> None:
        types = {row[0]: row[-1] for row in read_phone_rows(self._directory, "word_boundary.txt")}
        actual = np.array([types.get(name, "") for name in entries.phone_names])[entries.phones.values]
        starts, expected = entries.phones.starts, np.full(len(actual), "internal", "U9")
        expected[starts[:-1]], expected[starts[1:] - 1] = "begin", "end"
        expected[starts[:-1][entries.phones.lengths == 1]] = "singleton"
        if types and len(rows := np.unique(entries.phones.row_indices[actual != expected])):
            examples = format_list(repr(entries.format_row(row)) for row in rows)
            raise self._make_error("L.fst", f"word_boundary.txt does not match {examples}")

    def _validate_grammar(self) -> None:
        if (path := self._directory / "G.fst").exists():
            disambig = flatten_rows(read_phone_rows(self._directory, "wdisambig.txt")) or [BACKOFF]
            _require_sorted(read_grammar(path, self.words, [s for s in disambig if s in self.words]), "ilabel", path)


def _require_sorted(fst: Fst, sort_type: str, path: Path) -> Fst:
    labels = fst.arcs.olabels if sort_type == "olabel" else fst.arcs.ilabels
    if ((np.diff(labels) < 0) & (np.diff(fst.arcs.sources) == 0)).any():
        raise LexadaptError(f"the FST is not sorted by {sort_type}", f"Run `fstarcsort --sort_type={sort_type}`.", path)
    return fst
