"""The input files of the examples in the manual and in the commands' help."""

import numpy as np

import lexadapt
from tests.support.dicts import write_dict_dir
from tests.support.speech import format_lexicon_text, write_corpus


def write_example_files(directory):
    write_corpus(directory / "corpus", 40)
    write_corpus(directory / "survey", 18, speakers=["york/a", "york/b", "york/c", "leeds/d", "leeds/e", "leeds/f"])
    files = {
        "survey/spk2region": "york york\nleeds leeds\n",
        "variants.dict": format_lexicon_text() + "water\tW AO1 D ER0\n",
        "american.dict": format_lexicon_text().replace("\t", " "),
        "british.csv": "WATER, w ˈɔː t ə\nWANT, w ˈɒ n t\nTO, t ˈuː\n",
        "words.txt": "wart\n",
        "new-words.txt": "tea T IY\n",
        "heard.tsv": "speaker\tword\tphones\nann\twater\tW AO1 D ER0\nbob\twater\tW AO1 T ER0\n",
        "reference.txt": "ann/u0-0 T UW D UW\n",
        "atlas.tsv": "\twater\tbath\nYork\twatə\tbaθ\nLeeds\twɔːʔə / wɔːtə\tbaθ\nKent\twɔːtə\tbɑːθ\n",
        "corpus/spk2region": "ann york\nbob leeds\n",
    }
    for name, text in files.items():
        (directory / name).write_text(text)
    lexadapt.learn_g2p(directory / "american.dict", directory / "exp/g2p", method="tbl")
    lexadapt.prepare_lang(write_dict_dir(directory / "data/local/dict"), "<unk>", None, directory / "data/lang")
    lexicon = lexadapt.read_lexicon(directory / "american.dict")
    lexadapt.learn_lm(directory / "corpus", directory / "lm.arpa", order=2)
    lexadapt.train(directory / "corpus", lexicon, directory / "exp/am")
    lexadapt.align(directory / "corpus", lexicon, directory / "exp/am", directory / "exp/first")
    for name in ("words.ctm", "phones.ctm"):
        (directory / name).write_bytes((directory / "exp/first" / name).read_bytes())
    _write_ctc_emissions(directory, lexicon)


def _write_ctc_emissions(directory, lexicon):
    tokens = ["<blk>", *lexicon.list_phones()]
    (directory / "tokens.txt").write_text("".join(f"{token} {index}\n" for index, token in enumerate(tokens)))
    matrices = {}
    for name, alignment in lexadapt.align(directory / "corpus", lexicon, directory / "exp/am").timelines.items():
        token_ids = np.zeros(round(alignment.recording_duration / 0.04), int)
        for phone in alignment.phones:
            token_ids[int((phone.start + phone.end) / 0.08)] = tokens.index(phone.label)
        matrices[name] = np.where(np.eye(len(tokens))[token_ids], 0.0, -9.0)
    np.savez(directory / "scores.npz", **matrices)
