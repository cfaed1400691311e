import math

import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.graph.openfst import read_fst
from lexadapt.lang.icefall.lang_dir import read_k2_fst
from tests.support.speech import write_utterance

WORDS = {"<unk>": "SPN", "going": "G OW IH N", "to": "T UW", "gun": "G AH N", "a": "AH", "i": "AY"}
MULTIWORDS = "going to\t0.5\tG AH N\tAH\ni going to\t0.25\tAY\tG\tT UW\n"
# G has no bigram "going to", so it must back off between the two words.
GRAMMAR = "0 1 going going\n1 0 #0 <eps> 1\n1 0 a a\n0 0 to to\n0 0 i i\n0 0 gun gun 5\n0 0 a a\n0\n"


@pytest.fixture(params=[False, True], ids=["plain", "word-silence"])
def lexicon_path(request, write, tmp_path):
    parameters = "1 0.5 1 1" if request.param else "1"
    lines = "".join(f"{word} {parameters} {phones}\n" for word, phones in WORDS.items())
    write(f"dict/lexiconp{'_silprob' * request.param}.txt", lines)
    files = {
        "silence_phones": "SIL\nSPN\n",
        "optional_silence": "SIL\n",
        "nonsilence_phones": "G\nOW\nIH\nN\nT\nUW\nAH\nAY\n",
    }
    for name, text in (files | {"silprob": "<s> 0.5\n</s>_s 1\n</s>_n 1\noverall 0.5\n"}).items():
        write(f"dict/{name}.txt", text)
    write("dict/multiwords.tsv", MULTIWORDS)
    return next(tmp_path.glob("dict/lexiconp*"))


def format_linear_fst(symbols):
    return "".join(f"{k} {k + 1} {s} {s}\n" for k, s in enumerate(symbols.split())) + f"{len(symbols.split())}\n"


@pytest.mark.parametrize("positions", [True, False])
def test_multiword_outputs_separate_words_across_backoff(kaldi, lexicon_path, write, tmp_path, positions):
    lexadapt.prepare_lang(lexicon_path.parent, "<unk>", None, tmp_path / "lang", position_dependent_phones=positions)
    write("G.txt", GRAMMAR)
    write("input.txt", format_linear_fst("G_B AH_I N_E AH_S" if positions else "G AH N AH"))
    best_path = kaldi(
        "fstcompile --isymbols=lang/words.txt --osymbols=lang/words.txt G.txt | fstarcsort >G.fst;"
        "fsttablecompose lang/L_disambig.fst G.fst | fstdeterminizestar | fstrmsymbols lang/phones/disambig.int |"
        "fstarcsort >LG.fst; fstcompile --isymbols=lang/phones.txt --osymbols=lang/phones.txt input.txt |"
        "fstcompose - LG.fst | fstshortestpath | fsttopsort | fstprint --osymbols=lang/words.txt",
        tmp_path,
    )
    rows = [line.split() for line in best_path.splitlines()]
    assert [row[3] for row in rows if len(row) > 3 and row[3] != "<eps>"] == ["going", "to"]
    cost = sum(float(row[-1]) for row in rows if len(row) in (2, 5))
    assert cost == pytest.approx(1 - math.log(0.5 * 0.5**3), abs=0.01)


def test_kaldi_word_alignment_splits_multiword_frames(kaldi, lexicon_path, write, tmp_path):
    lexadapt.prepare_lang(lexicon_path.parent, "<unk>", None, tmp_path / "lang")
    ids = {
        name: dict(map(str.split, (tmp_path / "lang" / name).read_text().splitlines()))
        for name in ("phones.txt", "words.txt")
    }
    write("words", "u " + " ".join(ids["words.txt"][word] for word in ("i", "going", "to")) + "\n")
    write("feats", "u [\n" + "0\n" * 12 + "]\n")
    kaldi(
        "gmm-init-mono lang/topo 1 mdl tree;"
        "compile-train-graphs --read-disambig-syms=lang/phones/disambig.int tree mdl "
        "lang/L_disambig.fst ark:words ark:- | gmm-align-compiled --beam=999 mdl ark:- ark:feats ark:ali",
        tmp_path,
    )
    for aligner in (
        "lattice-align-words lang/phones/word_boundary.int",
        "lattice-align-words-lexicon lang/phones/align_lexicon.int",
    ):
        ctm = kaldi(
            f"linear-to-nbest ark:ali ark:words '' '' ark:- | {aligner} mdl ark:- ark:- | nbest-to-ctm ark:- -",
            tmp_path,
        )
        assert [float(line.split()[3]) for line in ctm.splitlines()] == [0.03, 0.03, 0.06]


def test_update_lang_preserves_multiwords(lexicon_path, write, tmp_path):
    lexadapt.prepare_lang(lexicon_path.parent, "<unk>", None, tmp_path / "lang")
    lexadapt.prepare_k2(lexicon_path, tmp_path / "k2")
    for name, fst_name, read_graph in (("lang", "L.fst", read_fst), ("k2", "L.pt", read_k2_fst)):
        lexadapt.update_lang(tmp_path / name, write("same.txt", "a AH\n"), tmp_path / f"{name}2")
        old, new = (read_graph(tmp_path / directory / fst_name) for directory in (name, f"{name}2"))
        assert sorted(new.arcs.costs) == pytest.approx(sorted(old.arcs.costs), abs=1e-5)
        assert len(set(old.arcs.sources[(old.arcs.olabels > 0) & (old.finals[old.arcs.sources] == math.inf)])) == 3
        assert (tmp_path / f"{name}2/multiwords.tsv").read_text() == MULTIWORDS


def test_alignment_uses_multiword_parts_only_together(toy, write, tmp_path):
    lexicon = write("lexicon/lexiconp.txt", "want 1 W AA1 N T\nto 1 T UW1\nban 1 B AE1 N\n")
    write("lexicon/multiwords.tsv", "want to\t0.5\tW AA1 N\tER0\n")
    write_utterance(tmp_path / "corpus/a", ["want", "to", "ban", "to"], ["W AA1 N", "ER0", "B AE1 N", "ER0"], pauses=0)
    words = lexadapt.align(tmp_path / "corpus", lexicon, toy / "exp/am", exact=True).timelines["a"].words
    assert [" ".join(phone.label for phone in word.phones) for word in words] == ["W AA1 N", "ER0", "B AE1 N", "T UW1"]
    write("lexicon/multiwords.tsv", "want it\t0.5\tW\tT\n")
    with pytest.raises(LexadaptError, match=r"multiwords\.tsv:1: the lexicon lacks 'it'"):
        lexadapt.align(tmp_path / "corpus", lexicon, toy / "exp/am")
