"""Building and writing a Kaldi lang directory."""

import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from lexadapt.base.arrays import assign_ids
from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.output import write_lines
from lexadapt.base.text import encode_text
from lexadapt.corpus.alignment import strip_position_suffix
from lexadapt.graph import symbols
from lexadapt.graph.lexicon_table import format_ragged_rows
from lexadapt.graph.openfst import read_text_fst, write_fst
from lexadapt.graph.symbols import BACKOFF, EPSILON, Symbols
from lexadapt.lang.kaldi.dict_dir import KaldiDict, Rows, flatten_rows
from lexadapt.lang.kaldi.options import LangOptions
from lexadapt.lang.lang import NONTERMINAL_PHONES, NONTERMINAL_WORDS, POSITION_SUFFIXES, Lang, UnkModel
from lexadapt.lexicon.multiwords import write_multiwords

BOUNDARY_TYPES = dict(zip(POSITION_SUFFIXES, ("begin", "end", "internal", "singleton"), strict=True))
KIND = "a Kaldi lang directory"
# Files that Kaldi's scripts add to a lang directory, mapped to the files that they depend on.
DERIVED_FILES = {
    "G*": ["words.txt"],
    "phones/*": ["phones.txt"],
    "*LG*.fst": ["L_disambig.fst"],
    "L_*.fst": ["L.fst"],
    "tmp/*": ["L_disambig.fst"],
}


@dataclass(frozen=True)
class PhoneSets:
    """The phone lists and topology, which are independent of the lexicon. `options` controls position suffixes."""

    dictionary: KaldiDict
    options: LangOptions

    @property
    def silence(self) -> list[str]:
        return self._add_suffixes(flatten_rows(self.dictionary.silence_phones))

    @property
    def nonsilence(self) -> list[str]:
        return self._add_suffixes(flatten_rows(self.dictionary.nonsilence_phones))

    @property
    def word_boundaries(self) -> Rows | None:
        if not self.options.position_dependent_phones:
            return self.dictionary.word_boundaries
        return [[phone, BOUNDARY_TYPES.get(phone[-2:], "nonword")] for phone in self.silence + self.nonsilence]

    def write(self, directory: Path, ids: Mapping[str, int]) -> None:
        dictionary, is_shared = self.dictionary, self.options.share_silence_phones
        lists = {"silence": self.silence, "nonsilence": self.nonsilence, "context_indep": self.silence}
        for name, phones in {**lists, "optional_silence": [dictionary.silence.phone]}.items():
            _write_symbol_list(directory / "phones" / name, phones, ids)
        silence_rows = [flatten_rows(dictionary.silence_phones)] if is_shared else dictionary.silence_phones
        sets = [self._add_suffixes(row) for row in silence_rows + dictionary.nonsilence_phones]
        flags = ["not-shared not-split" if is_shared and row == 0 else "shared split" for row in range(len(sets))]
        for suffix, encode in (("txt", str), ("int", lambda phone: str(ids[phone]))):
            lines = [" ".join(map(encode, row)) for row in sets]
            write_lines(directory / f"phones/sets.{suffix}", lines)
            write_lines(directory / f"phones/roots.{suffix}", map("{} {}".format, flags, lines, strict=True))
            lines = [" ".join(map(encode, self._add_suffixes(row))) for row in dictionary.extra_questions]
            # In the text file, prepare_lang.sh ends each position question with a space.
            lines += [" ".join(map(encode, row)) + " " * (suffix == "txt") for row in self._build_position_questions()]
            write_lines(directory / f"phones/extra_questions.{suffix}", lines)
            if self.word_boundaries is not None:
                lines = [" ".join([encode(phone), *boundary]) for phone, *boundary in self.word_boundaries]
                write_lines(directory / f"phones/word_boundary.{suffix}", lines)
        write_lines(directory / "topo", self._format_topology(ids))

    def _add_suffixes(self, phones: Iterable[str]) -> list[str]:
        if not self.options.position_dependent_phones:
            return list(phones)
        silence_suffixes = dict.fromkeys(flatten_rows(self.dictionary.silence_phones), ("", *POSITION_SUFFIXES))
        return [phone + suffix for phone in phones for suffix in silence_suffixes.get(phone, POSITION_SUFFIXES)]

    def _build_position_questions(self) -> Rows:
        if not self.options.position_dependent_phones:
            return []
        speech, silence = map(flatten_rows, (self.dictionary.nonsilence_phones, self.dictionary.silence_phones))
        questions = [[phone + suffix for phone in speech] for suffix in POSITION_SUFFIXES]
        return questions + [[phone + suffix for phone in silence] for suffix in ("", *POSITION_SUFFIXES)]

    def _format_topology(self, ids: Mapping[str, int]) -> list[str]:
        speech = [{state: 0.75, state + 1: 0.25} for state in range(self.options.num_nonsil_states)]
        # Silence has skip transitions, and its inner states are fully connected.
        last = self.options.num_sil_states - 1
        silence = [dict.fromkeys(range(1, last + 1) if state else range(last), 1 / last) for state in range(last)]
        lines = ["<Topology>"]
        for phones, states in ((self.nonsilence, speech), (self.silence, [*silence, {last: 0.75, last + 1: 0.25}])):
            lines += ["<TopologyEntry>", "<ForPhones>", " ".join(str(ids[phone]) for phone in phones), "</ForPhones>"]
            for state, probs in enumerate(states):
                transitions = " ".join(f"<Transition> {target} {prob:.15g}" for target, prob in probs.items())
                lines.append(f"<State> {state} <PdfClass> {state} {transitions} </State>")
            lines += [f"<State> {len(states)} </State>", "</TopologyEntry>"]
        return [*lines, "</Topology>"]


def _write_symbol_list(stem: Path, names: Sequence[str], ids: Mapping[str, int], *, csl: bool = True) -> None:
    """Write symbols as `.txt`, their IDs as `.int` and, if `csl` is true, as a colon-separated `.csl`."""
    id_strings = [str(ids[name]) for name in names]
    write_lines(stem.with_suffix(".txt"), names)
    write_lines(stem.with_suffix(".int"), id_strings)
    if csl:
        write_lines(stem.with_suffix(".csl"), [":".join(id_strings)])


def build_kaldi_lang(dictionary: KaldiDict, oov: str, options: LangOptions) -> Lang:
    """Assign phone and word IDs as prepare_lang.sh does."""
    entries, sets = dictionary.entries, PhoneSets(dictionary, options)
    phones = assign_ids([EPSILON, *sets.silence, *sets.nonsilence])
    first_disambig = len(phones)
    if options.phone_symbol_table:
        phones, first_disambig = _read_phone_ids(options.phone_symbol_table, phones, options.position_dependent_phones)
    disambig = _read_extra_disambig(options.extra_word_disambig_syms) if options.extra_word_disambig_syms else []
    special_words = [*disambig, *NONTERMINAL_WORDS, *dictionary.nonterminals] if dictionary.nonterminals else disambig
    words = symbols.build_word_table(entries.words)
    if conflicts := [name for name in special_words if name in words]:
        line = int(entries.lines[entries.words.index(conflicts[0])])
        raise LexadaptError(f"{conflicts[0]!r} is both a word and a special symbol", "Rename one.", entries.path, line)
    if oov not in entries.words:
        matches = [word for word in words if word.lower() == oov.lower()]
        hint = f"Did you mean {matches[0]}?" if matches else f"Add a line such as `{oov} SPN`."
        raise LexadaptError(f"the OOV word {oov!r} is not in the lexicon", hint, entries.path)
    final_phones = [phone for phone, *boundary in sets.word_boundaries or () if boundary in (["end"], ["singleton"])]
    contexts = [*final_phones, dictionary.silence.phone] if sets.word_boundaries else sets.silence + sets.nonsilence
    lang = Lang(
        entries,
        phones,
        symbols.append_symbols(words, special_words) if special_words else words,
        dictionary.silence._replace(prob=options.sil_prob) if entries.silence is None else dictionary.silence,
        first_disambig,
        position_dependent=options.position_dependent_phones,
        extra_disambig_count=options.num_extra_phone_disambig_syms,
        word_disambig=(BACKOFF, *disambig),
        nonterminals=dictionary.nonterminals,
        left_contexts=(*contexts, NONTERMINAL_PHONES[0]),
        multiwords=dictionary.multiwords,
    )
    if not options.unk_fst:
        return lang
    if entries.words.count(oov) > 1:
        raise LexadaptError(f"{oov!r} has several pronunciations", "Keep one for `unk_fst` to replace.", entries.path)
    labels = {**phones, BACKOFF: first_disambig, "#1": first_disambig + 1}  # Kaldi's own OOV models back off on #1.
    return replace(lang, unk_model=UnkModel(oov, read_text_fst(options.unk_fst, labels.__getitem__, lambda _: 0)))


def _read_phone_ids(path: StrPath, phones: Symbols, position_dependent: bool) -> tuple[Symbols, int]:
    """Return the IDs that a trained model's phones.txt gives to `phones` and to `#0`."""
    table = symbols.read_symbols(path)
    if position_dependent != any(name.endswith(POSITION_SUFFIXES) for name in table):
        message = f"the model's phones have {'no ' if position_dependent else ''}position suffixes"
        raise LexadaptError(message, f"Set `position_dependent_phones` to {str(not position_dependent).lower()}.", path)
    if missing := dict.fromkeys(strip_position_suffix(name) for name in phones if name not in table):
        hint = "Map them with `lexadapt convert --phone-map`, and remove them from the phone lists."
        raise LexadaptError(f"the model lacks the phones {format_list(missing, 30)}", hint, path)
    next_id = max(phone_id for name, phone_id in table.items() if not name.startswith("#")) + 1
    return {name: phone_id for name, phone_id in table.items() if name in phones}, max(table.get(BACKOFF, 0), next_id)


def _read_extra_disambig(path: StrPath) -> list[str]:
    names: list[str] = []
    for line, row in symbols.read_rows(path):
        if len(row) > 1 or not re.fullmatch(r"#(?!\d+$|-1$).+", row[0]) or row[0] in names:
            hint = "Write each symbol once on its own line, as # followed by a non-numeric name."
            raise LexadaptError(f"{' '.join(row)!r} is not a valid symbol", hint, path, line)
        names += row
    if not names:
        raise LexadaptError("the file lists no symbol", "Add one, or omit `extra_word_disambig_syms`.", path)
    return names


def write_lang(lang: Lang, sets: PhoneSets, oov: str, directory: Path) -> None:
    sets.write(directory, lang.phones)
    _write_symbol_list(directory / "oov", [oov], lang.words, csl=False)
    write_lexicon_files(lang, directory)


def write_lexicon_files(lang: Lang, directory: Path) -> None:
    """Write the files that depend on the lexicon."""

    def write_graphs() -> None:
        write_fst(lang.build_fst(disambiguate=False), directory / "L.fst", "olabels")
        write_fst(lang.build_fst(disambiguate=True), directory / "L_disambig.fst", "olabels")

    symbols.write_symbols(directory / "phones.txt", phones := lang.phone_table)
    write_multiwords(lang.multiwords, directory)
    # numpy releases the GIL while it builds the graphs, so the text files are written concurrently.
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(write_graphs)
        symbols.write_symbols(directory / "words.txt", lang.words)
        _write_align_lexicon(lang, directory / "phones")
        future.result()
    _write_symbol_list(directory / "phones/disambig", lang.disambig_symbols, phones)
    write_lines(directory / "phones/wdisambig.txt", lang.word_disambig)
    for name, ids in (("phones", phones), ("words", lang.words)):
        write_lines(directory / f"phones/wdisambig_{name}.int", [str(ids[symbol]) for symbol in lang.word_disambig])
    if lang.nonterminals:
        _write_symbol_list(directory / "phones/nonterminals", lang.nonterminals, phones, csl=False)
        _write_symbol_list(directory / "phones/nonterm_phones_offset", NONTERMINAL_PHONES[:1], phones, csl=False)
        _write_symbol_list(directory / "phones/left_context_phones", lang.left_contexts, phones, csl=False)


def _write_align_lexicon(lang: Lang, directory: Path) -> None:
    names, silence = symbols.invert_symbols(lang.phone_table), lang.silence.phone
    id_strings = list(map(str, range(len(names))))
    text = format_ragged_rows([f"{word} {word}" for word in lang.rows.words], lang.labels, names)
    id_text = format_ragged_rows([f"{word} {word}" for word in lang.word_ids.tolist()], lang.labels, id_strings)
    text_lines = encode_text(f"{text}{EPSILON} {EPSILON} {silence}").split(b"\n")
    id_lines = f"{id_text}0 0 {lang.phone_table[silence]}".encode().split(b"\n")
    order = sorted(range(len(text_lines)), key=text_lines.__getitem__)
    if lang.multiwords:
        order = list({text_lines[row]: row for row in order}.values())
    extras = [*NONTERMINAL_WORDS, *lang.nonterminals] if lang.nonterminals else []
    directory.mkdir(exist_ok=True)
    for suffix, lines, words in (("txt", text_lines, extras), ("int", id_lines, [lang.words[word] for word in extras])):
        sorted_lines = [*map(lines.__getitem__, order), *(encode_text(f"{word} {word}") for word in words), b""]
        (directory / f"align_lexicon.{suffix}").write_bytes(b"\n".join(sorted_lines))
