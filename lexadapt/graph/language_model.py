"""ARPA models and G, the language model FST: estimation, parsing, compilation, validation and renumbering."""

import math
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from io import StringIO
from itertools import dropwhile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
lazy from kaldingram.train import NgramCounts

from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.output import write_lines
from lexadapt.base.process import pause_gc
from lexadapt.base.text import split_tokens, stream_lines
from lexadapt.graph import symbols
from lexadapt.graph.fst import Arcs, Fst
from lexadapt.graph.openfst import format_text_fst, is_binary_fst, read_fst, read_text_fst, write_fst
from lexadapt.graph.symbols import BACKOFF, EPSILON, SPECIAL_WORDS, Symbols

# kaldilm aborts the interpreter on a malformed file, so it runs in a subprocess.
_COMPILER = "import kaldilm, sys; kaldilm.arpa2fst(*sys.argv[1:3], disambig_symbol='#0', read_symbol_table=sys.argv[3])"
_MODEL_HINT = "Rebuild the model."
_G_HINT = "Rebuild G from this words.txt."
_MISMATCH_HINT = "G was built with another word table. Rebuild it from this words.txt."


def read_unigrams(path: StrPath, encoding: str = "utf-8") -> dict[str, float]:
    """Return each word's unigram probability. Higher-order n-grams are not read."""
    probs: dict[str, float] = {}
    in_unigrams = False
    # The CMU toolkit writes a preamble that contains section headings, so skip to \data\.
    for line, text in dropwhile(lambda row: row[1].strip() != "\\data\\", enumerate(stream_lines(path, encoding), 1)):
        fields = split_tokens(text)
        if fields and fields[0].startswith("\\"):
            if in_unigrams and probs:
                return probs
            in_unigrams = fields[0] == "\\1-grams:"
        elif fields and in_unigrams:
            try:
                if len(fields) not in (2, 3) or not -math.inf <= float(fields[0]) <= 0:
                    raise ValueError
                probs[fields[1]] = 10 ** float(fields[0])
            except ValueError:
                raise LexadaptError(f"{text[:60]!r} is not a unigram", _MODEL_HINT, path, line) from None
    raise LexadaptError("not a complete ARPA model", "Pass a file with \\data\\ and \\1-grams: sections.", path)


@pause_gc()
def estimate_arpa(sentences: Iterable[Sequence[str]], vocabulary: Iterable[str], order: int) -> list[str]:
    """Return the lines of a Kneser-Ney model. Unseen words of `vocabulary` get a count of 1."""
    counts, output = NgramCounts(order), StringIO()
    for sentence in sentences:
        counts.add_raw_counts_from_line(" ".join(sentence))
    unigrams = counts.counts[0][()]
    for word in vocabulary:
        if word not in unigrams.word_to_count:
            counts.add_count((), word, "<s>" if order > 1 else None, 1)
    if order == 1:
        unigrams.total_count -= unigrams.word_to_count["<s>"]
        unigrams.word_to_count["<s>"] = 0
    with redirect_stderr(StringIO()):  # Suppress kaldingram's progress bars.
        counts.cal_discounting_constants()
        # In a small corpus every n-gram may be a singleton, and a discount of 1 would give it zero probability.
        counts.d = [min(discount, 0.95) for discount in counts.d]
        counts.cal_f()
        counts.cal_bow()
        counts.print_as_arpa(output)
    return output.getvalue().split("\n")[:-1]


@dataclass(frozen=True)
class LanguageModel:
    unigrams: dict[str, float] = field(repr=False)  # The probability of each word that the model can predict.
    ids: Symbols = field(repr=False)  # The word table of `fst`.
    fst: Fst = field(repr=False)
    path: StrPath


def read_language_model(path: StrPath, encoding: str = "utf-8") -> LanguageModel:
    unigrams = read_unigrams(path, encoding)
    if reserved := unigrams.keys() & {EPSILON, BACKOFF}:
        raise LexadaptError(f"the model has the reserved word {min(reserved)}", "Rename the word.", path)
    if "</s>" not in unigrams:
        raise LexadaptError("the model has no </s>, so no sentence can end", _MODEL_HINT, path)
    unigrams = {word: prob for word, prob in unigrams.items() if word not in SPECIAL_WORDS}
    ids = symbols.build_word_table(unigrams)
    with TemporaryDirectory() as directory:
        arpa_path, fst_path, words_path = (Path(directory, name) for name in ("lm.arpa", "G.fst", "words.txt"))
        write_lines(arpa_path, (line.strip(" \t") for line in stream_lines(path, encoding)))
        symbols.write_symbols(words_path, ids)
        command = [sys.executable, "-c", _COMPILER, *map(str, (arpa_path, fst_path, words_path))]
        process = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", cwd=directory)
        if process.returncode:
            reason = (process.stderr.strip().splitlines() or ["kaldilm failed"])[-1].removeprefix("[E]").strip()
            raise LexadaptError(f"not a complete ARPA model: {reason[:200]}", _MODEL_HINT, path)
        grammar = read_fst(fst_path)
    if np.isnan(grammar.arcs.costs).any() or np.isneginf(grammar.arcs.costs).any():
        raise LexadaptError("the model has a weight that is not a number", _MODEL_HINT, path)
    return LanguageModel(unigrams, ids, grammar.select_arcs(np.isfinite(grammar.arcs.costs)), path)


def read_grammar(path: StrPath, words: Mapping[str, int], disambig: Collection[str] = (BACKOFF,)) -> Fst:
    """Read a binary or text G and validate it against `words`. `disambig` symbols may occur on the input side only."""
    grammar = read_fst(path) if is_binary_fst(path) else read_text_fst(path)
    names = symbols.invert_symbols(words)
    _, _, ilabels, olabels, _ = grammar.arcs
    labels = np.union1d(ilabels, olabels).tolist()
    if unknown_ids := [label for label in labels if not (0 <= label < len(names) and names[label])]:
        raise LexadaptError(f"G has word IDs that are not in words.txt: {format_list(unknown_ids)}", _G_HINT, path)
    if boundaries := [names[label] for label in labels if names[label] in ("<s>", "</s>")]:
        raise LexadaptError(f"G has arcs for {' and '.join(boundaries)}", _MISMATCH_HINT, path)
    input_only = [names[label] for label in np.unique(ilabels[(ilabels != olabels) & (ilabels > 0)])]
    if invalid := [name for name in input_only if name not in disambig and not name.startswith("#nonterm")]:
        raise LexadaptError(f"G backs off on the word {format_list(invalid)}", _MISMATCH_HINT, path)
    is_disambig = np.isin(ilabels, [words[name] for name in disambig])
    if olabels[is_disambig].any():
        raise LexadaptError(f"G outputs a word on {format_list(disambig)}", _MISMATCH_HINT, path)
    if _has_cycle(grammar.arcs.select_rows(is_disambig | (ilabels == 0))):
        raise LexadaptError("G has a cycle that reads no word, so it cannot be determinized", _G_HINT, path)
    return grammar


def renumber_grammar(path: StrPath, old_ids: Mapping[str, int], new_ids: Mapping[str, int], output_path: Path) -> None:
    """Copy G in its own format, binary or text, with word IDs mapped from `old_ids` to `new_ids`."""
    grammar = read_grammar(path, old_ids)
    id_map = np.array([new_ids.get(name, 0) for name in symbols.invert_symbols(old_ids)], np.int32)
    grammar = grammar.replace_arcs(ilabels=id_map[grammar.arcs.ilabels], olabels=id_map[grammar.arcs.olabels])
    if is_binary_fst(path):
        write_fst(grammar, output_path, "ilabels")
    else:
        write_lines(output_path, format_text_fst(grammar))


def _has_cycle(arcs: Arcs) -> bool:
    """Repeatedly remove arcs that have no predecessor. Any remainder contains a cycle."""
    while not (has_predecessor := np.isin(arcs.sources, arcs.targets)).all():
        arcs = arcs.select_rows(has_predecessor)
    return len(arcs.sources) > 0
