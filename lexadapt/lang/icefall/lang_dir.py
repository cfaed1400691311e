"""Building, writing, reading and validating an icefall lang directory, of phones or of BPE pieces.

A `.pt` file has the tensors of `k2.Fsa.from_dict`: scores are negated costs, and label -1 enters the one final state.
H, HL and HLG are the OpenFst files of a CTC model that kaldi-decoder and sherpa-onnx load. Their input label is a
token ID plus 1, because 0 is epsilon in OpenFst and the blank in the model.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
lazy import sentencepiece
lazy import torch

from lexadapt.base.arrays import Ragged, assign_ids, count_occurrences
from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.output import write_text
from lexadapt.graph import symbols
from lexadapt.graph.fst import Fst, concatenate_arcs, create_arcs, create_final_costs
from lexadapt.graph.lexicon_fst import OptionalSilence
from lexadapt.graph.lexicon_table import LexiconTable, format_ragged_rows
from lexadapt.graph.openfst import compose_decoding_graph, write_fst
from lexadapt.graph.symbols import BACKOFF, DISAMBIG_PATTERN, EPSILON, SPECIAL_WORDS, Symbols
from lexadapt.lang.decompile import decompile_lexicon
from lexadapt.lang.lang import Lang
from lexadapt.lang.validation import validate_lexicon_fsts, validate_model_phones
from lexadapt.lexicon.formats.entry import validate_phones, validate_words
from lexadapt.lexicon.formats.kaldi import RESERVED_WORDS
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation, merge_variants
from lexadapt.lexicon.multiwords import MULTIWORDS_NAME, read_multiwords, write_multiwords

# In icefall's words.txt, but not in its BPE lexicons.
_EXCLUDED_WORDS = {EPSILON, *SPECIAL_WORDS, "!SIL", "<SPOKEN_NOISE>"}
KIND = "an icefall lang directory"
# Files that icefall's scripts build and cache, mapped to the files that they depend on.
DERIVED_FILES = {
    **{name: ["L_disambig.pt"] for name in "*LG*.pt HL*.fst LG*.fst L*.fst uniq_lexicon.txt lexiconp.txt".split()},
    **{name: ["tokens.txt"] for name in ("H.fst", "P.*", "transcript_tokens.txt")},
    "G*": ["words.txt"],
}
_RESERVED_TOKENS = re.compile(r"^#\d+$|^<eps>$")


def build_bpe_lexicon(respellings: Lexicon, words: Iterable[str], model: StrPath) -> tuple[Lexicon, Symbols]:
    """Return the lexicon and token table. A word keeps its spelling, with weight 1 unless `respellings` lists it."""
    try:
        processor = sentencepiece.SentencePieceProcessor(model_file=str(model))
    except ImportError:
        raise LexadaptError("`bpe_model` requires SentencePiece", "Run `pip install sentencepiece`.") from None
    except OSError, RuntimeError:
        raise LexadaptError("not a SentencePiece model", "Pass the trained model's bpe.model.", model) from None
    pieces = [processor.id_to_piece(piece_id) for piece_id in range(processor.vocab_size())]

    def encode_spelling(spelling: str) -> tuple[str, ...]:
        return tuple(pieces[piece_id] for piece_id in processor.encode(spelling))

    unk_piece, variants_by_word = pieces[processor.unk_id()], {}
    for word in dict.fromkeys([*(word for word in words if word not in _EXCLUDED_WORDS), *respellings]):
        # No model has this private-use character, so it encodes to the pieces of the OOV word.
        canonical = encode_spelling("\U0010fffd" if word.lower() == "<unk>" else word) or (unk_piece,)
        variants, weights = [], respellings.get_weights(word, "peak") if word in respellings else []
        for variant, weight in zip(respellings.get(word, ()), weights, strict=True):
            spelling = " ".join(variant.phones)
            encoded = canonical if spelling == word else encode_spelling(spelling)
            if spelling != word and (unk_piece in encoded or not encoded):
                hint = "Use the characters and the letter case that the model was trained on."
                raise LexadaptError(f"the model has no pieces for {spelling!r}", hint, respellings.path, variant.line)
            variants.append(Pronunciation(encoded, weight, weight, line=variant.line))
        variants_by_word[word] = merge_variants([*variants, Pronunciation(canonical, 1.0, 1.0)], sum_duplicates=False)
    return Lexicon(variants_by_word, "peak", respellings.path), {piece: index for index, piece in enumerate(pieces)}


def write_k2_fst(fst: Fst, path: Path) -> None:
    """Write an FST whose start state is 0, with its arcs in the order of `k2.arc_sort`."""
    final_states = np.flatnonzero(np.isfinite(fst.finals))
    final_arcs = create_arcs(final_states, len(fst.finals), -1, -1, fst.finals[final_states])
    fst = fst._replace(arcs=concatenate_arcs([fst.arcs, final_arcs]))
    fst = fst.sort_arcs(fst.arcs.targets)
    sources, targets, ilabels, olabels, costs = fst.sort_arcs(fst.arcs.ilabels).arcs
    del fst
    arcs = np.stack([sources, targets, ilabels, (np.float32(0) - costs).view(np.int32)], 1)
    with path.open("wb") as file:  # Given a path, torch would report a full disk as a RuntimeError.
        torch.save({"arcs": torch.from_numpy(arcs), "aux_labels": torch.from_numpy(olabels)}, file)


def read_k2_fst(path: Path) -> Fst:
    if not path.is_file():
        raise LexadaptError("no such file", "Pass a lang directory that contains it.", path)
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
        sources, targets, ilabels, scores = np.ascontiguousarray(tensors["arcs"].numpy().T)
        arcs = create_arcs(sources, targets, ilabels, tensors["aux_labels"].numpy(), -scores.view(np.float32))
        final_arcs = arcs.select_rows(ilabels == -1)
        finals = create_final_costs(targets.max(), dict(zip(final_arcs.sources, final_arcs.costs, strict=True)))
    except Exception:  # torch raises many exception types for a malformed file.
        raise LexadaptError("the file is corrupt or is not a k2 FSA", "Rebuild the lang directory.", path) from None
    return Fst(arcs.select_rows(ilabels != -1), finals)


def write_ctc_graphs(lang: Lang, grammar: Fst | None, directory: Path) -> None:
    """Write H.fst, HL.fst and, if there is a `grammar`, HLG.fst, with all of L's weights."""
    # The state of H is the last token read. Repeated tokens and the blank have no output.
    token_count = max(lang.phones.values()) + 1
    sources, targets = np.divmod(np.arange(token_count**2), token_count)
    olabels = np.where(sources == targets, 0, targets).astype(np.int32)
    topology = Fst(create_arcs(sources, targets, targets + 1, olabels), np.zeros(token_count, np.float32))
    write_fst(topology.replace_arcs(olabels=olabels + (olabels > 0)), directory / "H.fst", "olabels")
    # icefall's L has no disambiguation symbol for optional silence, which a silence word would make ambiguous.
    lexicon = replace(lang, extra_disambig_count=1).build_fst(disambiguate=True)
    no_backoff = lexicon.select_arcs(lexicon.arcs.olabels != lang.words[BACKOFF])
    graph = compose_decoding_graph(topology, no_backoff, None, lang.first_disambig, directory)
    write_fst(graph, directory / "HL.fst", "ilabels")
    if grammar is not None:
        graph = compose_decoding_graph(topology, lexicon, grammar, lang.first_disambig, directory)
        write_fst(graph, directory / "HLG.fst", "ilabels")


def build_token_table(phones: Iterable[str]) -> Symbols:
    return assign_ids([symbols.EPSILON, *sorted(set(phones))])


def list_phone_tokens(tokens: Symbols) -> list[str]:
    """List the tokens other than the blank and the disambiguation symbols."""
    return [name for name, token_id in tokens.items() if token_id and not DISAMBIG_PATTERN.fullmatch(name)]


def build_icefall_entries(lexicon: Lexicon, tokens: Symbols | None, words: Symbols | None) -> LexiconTable:
    """Validate `lexicon` against icefall's reserved symbols and the given tables. Return its rows in file order."""
    validate_words(lexicon, RESERVED_WORDS, "icefall")
    entries = LexiconTable.from_lexicon(lexicon)
    if any(map(_RESERVED_TOKENS.search, entries.phone_names)):
        validate_phones(lexicon, _RESERVED_TOKENS, "icefall")
    if tokens is not None:
        inventory = list_phone_tokens(tokens)
        validate_model_phones(lexicon, sorted(set(entries.phone_names).difference(inventory)), inventory)
    if words is not None and (missing := [word for word in lexicon if word not in words]):
        message = f"`words` lacks {format_count(len(missing), 'word')}: {format_list(missing)}"
        hint = "Remove them from the lexicon, or add them afterwards with `lexadapt update-lang`."
        raise LexadaptError(message, hint, lexicon.path, lexicon[missing[0]][0].line)
    # icefall numbers homophones in file order, even if a word's variants are not adjacent.
    is_ordered = not entries.lines.all() or (np.diff(entries.lines) >= 0).all()
    return entries if is_ordered else entries.select_rows(np.argsort(entries.lines, kind="stable"))


def build_icefall_lang(
    entries: LexiconTable, silence: OptionalSilence, tokens: Symbols | None = None, words: Symbols | None = None
) -> Lang:
    """Assign token and word IDs as icefall does, or keep those of `tokens` and `words`."""
    has_silence = silence.prob > 0 or entries.silence is not None
    if tokens is None:
        tokens = build_token_table(entries.list_used_phones() + ([silence.phone] if has_silence else []))
    phones = {name: token_id for name, token_id in tokens.items() if not DISAMBIG_PATTERN.fullmatch(name)}
    if has_silence and silence.phone not in phones:
        raise LexadaptError(f"the model has no token {silence.phone}", "Set `sil_token`, or set `sil_prob` to 0.")
    if words is None:
        words = symbols.build_word_table(entries.words)
    else:
        words = symbols.append_symbols(words, symbols.SPECIAL_WORDS)
    first_disambig = max(tokens.get(BACKOFF, 0), max(phones.values()) + 1)
    last_disambig = max((int(name[1:]) for name in tokens if name not in phones), default=0)
    return Lang(entries, phones, words, silence, first_disambig, min_last_disambig=last_disambig)


def insert_words(words: Symbols, new_words: Iterable[str]) -> Symbols:
    """Insert `new_words` before `#0` and shift its ID, because icefall removes all labels from that ID up."""
    unshifted = {word: word_id for word, word_id in words.items() if word_id < words[BACKOFF]}
    return symbols.append_symbols(unshifted, [*new_words, *words])


def find_sibling_grammars(directory: Path) -> list[Path]:
    """List the G files in ../lm, where icefall's recipes store them."""
    return sorted((directory.resolve().parent / "lm").glob("G*.fst.txt"))


def validate_word_ids(lang: Lang, path: StrPath | None) -> None:
    if len(rows := np.flatnonzero(lang.word_ids[: len(lang.entries)] >= lang.words[BACKOFF])):
        words = format_list(dict.fromkeys(lang.entries.words[row] for row in rows))
        raise LexadaptError(f"icefall would drop the words after {BACKOFF}: {words}", "Move them before it.", path)


def write_icefall_lang(lang: Lang, directory: Path, input_names: Collection[str] = ()) -> None:
    """Write the tables, the graphs and the lexicon files, except lexicon files that are among `input_names`."""
    symbols.write_symbols(directory / "tokens.txt", lang.phone_table)
    symbols.write_symbols(directory / "words.txt", lang.words)
    sorted_entries = lang.entries.sort_by_weight()  # icefall keeps only a word's first variant.
    for name, number_count in (("lexicon.txt", 0), ("lexiconp.txt", 1)):
        if name not in input_names and (number_count == 0 or (sorted_entries.weights != 1).any()):
            write_text(directory / name, sorted_entries.to_text(number_count))
    del sorted_entries
    (labels, starts), count = lang.disambiguated_labels, len(lang.entries)
    rows, names = Ragged(labels[: starts[count]], starts[: count + 1]), symbols.invert_symbols(lang.phone_table)
    write_text(directory / "lexicon_disambig.txt", format_ragged_rows(lang.entries.words, rows, names))
    if MULTIWORDS_NAME not in input_names:
        write_multiwords(lang.multiwords, directory)
    write_k2_fst(fst := lang.build_fst(disambiguate=False), directory / "L.pt")
    write_k2_fst(fst.invert_labels(), directory / "Linv.pt")  # icefall prefers this cache, so it must never be stale.
    del fst
    write_k2_fst(lang.build_fst(disambiguate=True), directory / "L_disambig.pt")


def write_unique_lexicon(entries: LexiconTable, directory: Path) -> int:
    """Write each word's most probable variant to uniq_lexicon.txt. Return the number of omitted variants."""
    entries = entries.sort_by_weight()
    best_variants = entries.select_rows(count_occurrences(entries.compute_word_indexes())[0] == 0)
    write_text(directory / "uniq_lexicon.txt", best_variants.to_text())
    return len(entries) - len(best_variants)


def read_icefall_lang(directory: Path) -> Lang:
    """Read a lang directory from icefall or lexadapt. Writing the result reproduces its graphs."""
    tokens, words = symbols.read_symbols(directory / "tokens.txt"), symbols.read_word_symbols(directory / "words.txt")
    entries, silence, _ = decompile_lexicon(read_k2_fst(directory / "L.pt"), tokens, words, directory / "L.pt")
    lang = build_icefall_lang(entries, silence, tokens, words)
    return replace(lang, multiwords=read_multiwords(directory, entries.words))


class IcefallLangValidator:
    """Each function in `checks` raises LexadaptError on the first error in its part of the directory."""

    def __init__(self, directory: Path) -> None:
        self._directory, self._tokens = directory, symbols.read_symbols(directory / "tokens.txt")
        self.words, self.phones = symbols.read_word_symbols(directory / "words.txt"), list_phone_tokens(self._tokens)
        self.checks = [self._validate_graphs, self._validate_inverse]

    def _validate_graphs(self) -> None:
        fsts = {self._directory / name: read_k2_fst(self._directory / name) for name in ("L.pt", "L_disambig.pt")}
        entries = validate_lexicon_fsts(fsts, self._tokens, self.words)
        lang = build_icefall_lang(entries, OptionalSilence(self.phones[0], 0.0), self._tokens, self.words)
        validate_word_ids(lang, self._directory / "words.txt")

    def _validate_inverse(self) -> None:
        if (path := self._directory / "Linv.pt").exists():
            fsts = read_k2_fst(path).invert_labels(), read_k2_fst(self._directory / "L.pt")
            actual, expected = (fst.arcs.select_rows(np.lexsort(fst.arcs)) for fst in fsts)
            if not all(map(np.array_equal, actual, expected, strict=True)):
                raise LexadaptError("the file was built from another L.pt, and icefall prefers it", "Delete it.", path)
