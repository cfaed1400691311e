"""k2 training graphs in which a transcript allows every weighted variant of its words.

This file needs only k2, torch 1.13 or later and Python 3.10. An icefall environment that cannot install lexadapt
can copy it and use it on the lang directories that lexadapt writes.
"""

from __future__ import annotations

# Python 3.15 defers these imports, so the module loads without k2. Older versions ignore this list.
__lazy_modules__ = ["k2", "torch"]

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol

import k2
import torch

try:
    from lexadapt.base.errors import LexadaptError
except ImportError:  # This file was copied out of the package.
    LexadaptError = ValueError  # type: ignore[assignment, misc]


class IcefallLexicon(Protocol):
    """The attributes of `icefall.lexicon.Lexicon` that the compiler reads."""

    token_table: k2.SymbolTable
    word_table: k2.SymbolTable
    L_inv: k2.Fsa


def lexicon_fsa(lang_dir: str | PathLike[str], *, disambiguate: bool = False, sum_to_one: bool = False) -> k2.Fsa:
    """Load the lexicon transducer L of an icefall lang directory.

    Args:
        lang_dir: An icefall lang directory.
        disambiguate: Load L_disambig instead of L.
        sum_to_one: Scale each word's variant weights to sum to 1, for training. For decoding, the maximum is 1.

    Returns:
        An arc-sorted FSA whose labels are token IDs and whose `aux_labels` are word IDs.

    Raises:
        LexadaptError: If the graph is missing or corrupt.
    """
    path = _require_file(Path(lang_dir, "L_disambig.pt" if disambiguate else "L.pt"))
    try:
        fsa = k2.Fsa.from_dict(torch.load(path, map_location="cpu", weights_only=True))
    except ImportError:
        raise
    except Exception as error:  # torch and k2 raise many exception types for a malformed file.
        raise LexadaptError("the file is corrupt or is not a k2 FSA", "Rebuild the lang directory.", path) from error
    if sum_to_one:
        fsa.scores = normalize_scores(fsa.arcs.values(), fsa.aux_labels)
    return k2.arc_sort(fsa)


class CtcTrainingGraphCompiler:
    """A replacement for icefall's class of this name, in whose graphs each word's variant weights sum to 1.

    Args:
        lexicon: An icefall lang directory, or icefall's `Lexicon` object for one.
        device: The torch device of the graphs.
        oov: The word that replaces words without a pronunciation. By default `<UNK>` or `<unk>`.
        need_repeat_flag: Flag repeated tokens in `_is_repeat_token_`, for icefall's delay penalty.

    Raises:
        LexadaptError: If a file of the lang directory is missing or corrupt, or `oov` has no pronunciation.
    """

    def __init__(
        self,
        lexicon: str | PathLike[str] | IcefallLexicon,
        device: torch.device | str = "cpu",
        oov: str | None = None,
        need_repeat_flag: bool = False,
    ) -> None:
        if isinstance(lexicon, str | PathLike):
            paths = [_require_file(Path(lexicon, name)) for name in ("tokens.txt", "words.txt")]
            tokens, self.word_table = map(k2.SymbolTable.from_file, paths)
            fsa = lexicon_fsa(lexicon)
        else:
            tokens, self.word_table, fsa = lexicon.token_table, lexicon.word_table, lexicon.L_inv.to("cpu").invert()
        fsa.scores = normalize_scores(fsa.arcs.values(), fsa.aux_labels)
        used_ids = set(fsa.aux_labels.tolist()) - {0, -1}
        if unknown_ids := used_ids.difference(self.word_table.ids):
            raise LexadaptError(f"L has the word ID {min(unknown_ids)}, which is not in words.txt", "Rebuild L.")
        # A word of words.txt without a pronunciation would give an empty graph and an infinite loss.
        self._word_ids = {self.word_table[word_id]: word_id for word_id in used_ids}
        oov_candidates = [oov] if oov else ["<UNK>", "<unk>"]
        self.oov_id = next((self._word_ids[word] for word in oov_candidates if word in self._word_ids), 0)
        if oov and not self.oov_id:
            raise LexadaptError(f"the OOV word {oov!r} has no pronunciation", "Pass a word of the lexicon.")
        self.device = torch.device(device)
        self.L_inv = k2.arc_sort(fsa.invert()).to(self.device)
        max_token_id = max(tokens[token] for token in tokens.symbols if not re.fullmatch(r"#\d+", token))
        self.ctc_topo = k2.ctc_topo(max_token_id, modified=False, device=self.device)
        if need_repeat_flag:
            self.ctc_topo._is_repeat_token_ = self.ctc_topo.labels != self.ctc_topo.aux_labels

    def texts_to_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the word IDs of each text. A word without a pronunciation gets `oov_id`."""
        sentences = [text.split() for text in texts]
        if not self.oov_id and (oovs := [word for words in sentences for word in words if word not in self._word_ids]):
            raise LexadaptError(f"{oovs[0]!r} is not in the lexicon, which has no OOV word", "Add it or <UNK>.")
        return [[self._word_ids.get(word, self.oov_id) for word in words] for words in sentences]

    def convert_transcript_to_fsa(self, texts: Sequence[str]) -> k2.Fsa:
        """Return an FsaVec of each text's token sequences, with word IDs as `aux_labels`."""
        sentences = k2.add_epsilon_self_loops(k2.linear_fsa(self.texts_to_ids(texts), self.device))
        return k2.arc_sort(k2.intersect(self.L_inv, sentences, treat_epsilons_specially=False).invert())

    def compile(self, texts: Sequence[str]) -> k2.Fsa:
        """Build the CTC training graphs of a batch.

        Args:
            texts: One transcript per utterance, with space-separated words.

        Returns:
            An FsaVec with one graph per transcript, for `k2.ctc_loss`.
        """
        tokens = k2.arc_sort(k2.remove_epsilon_and_add_self_loops(self.convert_transcript_to_fsa(texts)))
        return k2.compose(self.ctc_topo, tokens, treat_epsilons_specially=False)


def normalize_scores(arcs: torch.Tensor, word_ids: torch.Tensor) -> torch.Tensor:
    """Return L's arc scores, shifted so that each word's variant weights sum to 1.

    Args:
        arcs: k2's int32 rows of source state, target state, label and score bits.
        word_ids: Each arc's output label.
    """
    sources, targets, labels = arcs[:, :3].long().unbind(1)
    scores, word_ids = arcs[:, 3].contiguous().view(torch.float32), word_ids.long().clamp(min=0)
    loop_states = sources[labels == -1].sort().values
    is_inner_arc = ~torch.isin(sources, loop_states)
    # Multiword paths output a word from an inner state. They do not count as variants of their first word.
    in_multiword = torch.zeros(int(targets.max()) + 1, dtype=torch.bool)
    frontier = sources[is_inner_arc & (word_ids > 0)]
    while len(frontier):
        in_multiword[frontier] = True
        frontier = sources[is_inner_arc & in_multiword[targets] & ~in_multiword[sources]]
    is_variant = (sources == loop_states[0]) & (word_ids > 0) & ~in_multiword[targets]
    variant_words, weights = word_ids[is_variant], scores[is_variant].double().exp()
    zeros = torch.zeros(int(word_ids.max()) + 1, dtype=torch.float64)
    totals = zeros.index_add(0, variant_words, weights)
    if len(loop_states) == 2:  # Word-specific silence: a word's maximum is its correction factor, and is preserved.
        totals /= zeros.scatter_reduce(0, variant_words, weights, "amax")
    totals[0] = 1
    if len(loop_states) > 2 or not (totals[word_ids] > 0).all():
        raise LexadaptError("L does not have one linear path per pronunciation", "Rebuild it from its lexicon.")
    return (scores - totals[word_ids].log()).float()


def _require_file(path: Path) -> Path:
    if not path.is_file():
        raise LexadaptError("no such file", "Pass an icefall lang directory.", path)
    return path
