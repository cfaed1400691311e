"""Estimation and reading of ARPA language models."""

import itertools

import numpy as np
import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.graph.language_model import read_language_model
from tests.support.arpa import compute_log10_prob, read_arpa_table


@pytest.mark.parametrize("order", [1, 2, 3])
def test_estimated_probabilities_sum_to_one_and_cover_lexicon(tmp_path, write, order):
    lexicon, text = write("lexicon.txt", "A x\nB x y\nC y\nD y y\n"), write("text.txt", "A b.\n\nb, c a\nA a c e\n")
    result = lexadapt.learn_lm(text, tmp_path / "lm", lexicon=lexicon, order=order)
    table = read_arpa_table(tmp_path / "lm")
    assert (result.sentence_count, result.token_count, result.notes) == (3, 9, ["the lexicon lacks 1 word: E"])
    for history in itertools.product(["<s>", *"ABCD"], repeat=order - 1):
        total = sum(10 ** compute_log10_prob(table, history, word) for word in [*"ABCDE", "</s>"])
        assert total == pytest.approx(1, abs=1e-4)
    assert table["D",][0] > -2


@pytest.mark.parametrize(
    ("corrupt_text", "message"),
    [
        (lambda text: text[: -len(text) // 4], "not a complete ARPA"),
        (lambda text: text.replace("\\2-grams:\n-", "\\2-grams:\nx"), "not a complete ARPA"),
        (lambda text: text.replace("</s>", "end"), "no </s>"),
        (lambda text: text.replace("\tb", "\t#0"), "reserved word"),
        (lambda text: "a b c\n", "not a complete ARPA"),
    ],
)
def test_invalid_arpa_file_raises_with_path(tmp_path, write, corrupt_text, message):
    lexadapt.learn_lm(write("text.txt", "a b\nb c a\n"), tmp_path / "lm", order=2)
    with pytest.raises(LexadaptError, match=f"bad.arpa: .*{message}"):
        read_language_model(write("bad.arpa", corrupt_text((tmp_path / "lm").read_text())))


def test_unicode_and_apostrophe_variants_share_one_unigram(tmp_path, write):
    lexadapt.learn_lm(write("text.txt", "Café isn't\nCafe\u0301 isn’t\n"), tmp_path / "lm", order=1)
    assert read_language_model(tmp_path / "lm").unigrams.keys() - {"<s>", "</s>"} == {"Café", "isn't"}


def test_textgrid_input_excludes_markup_from_tokens(tmp_path, write):
    grid = write("a.TextGrid", '"ooTextFile"\n"TextGrid"\n0 1 <exists> 1\n"IntervalTier"\n"ann"\n0 1 1 0 1 "a b"\n')
    grid.with_suffix(".wav").touch()
    assert lexadapt.learn_lm(grid, tmp_path / "lm").token_count == 2


def test_arpa_reader_ignores_encoding_line_endings_and_preamble(tmp_path, write):
    lexadapt.learn_lm(write("text.txt", "é b\nb null é\n"), tmp_path / "lm", order=2)
    text, expected = (tmp_path / "lm").read_text(), read_language_model(tmp_path / "lm")
    content = ("Its form is\n\\1-grams:\np_1 wd_1 bo_wt_1\n" + text).replace("\n", " \r\n").encode("utf-16")
    actual = read_language_model(write("my lm é", content))
    assert actual.unigrams == expected.unigrams
    assert all(map(np.array_equal, actual.fst.arcs, expected.fst.arcs, strict=True))
