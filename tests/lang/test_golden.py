"""Comparisons with lang directories that Kaldi's and icefall's scripts built."""

import sys
from pathlib import Path

import pytest

from lexadapt import check, prepare_k2, update_lang
from tests.support.dicts import read_tree
from tests.support.graphs import enumerate_paths, is_isomorphic, read_graph, read_printed_fst, read_symbol_table

BUNDLED = Path(__file__).parent / "golden"
COMMON_CASES = (
    "default extra-disambig no-positions no-silence phone-table probs silprobs silprobs-no-positions topology unk-fst"
).split()
CASES = {"bundled": [*COMMON_CASES, "nonterminals"], "external": COMMON_CASES}


@pytest.fixture(params=CASES)
def source(request):
    return request.param


@pytest.fixture
def golden_dir(request, source):
    """The golden files of this repository, or those of the optional reference data."""
    return BUNDLED if source == "bundled" else request.getfixturevalue("golden")


@pytest.fixture(autouse=True)
def high_recursion_limit():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)
    yield
    sys.setrecursionlimit(limit)


def read_text_files(lang_dir):
    return {name: data for name, data in read_tree(lang_dir).items() if not name.endswith((".fst", ".fst.txt"))}


def read_golden_fst(lang_dir, name):
    tables = read_symbol_table(lang_dir / "phones.txt"), read_symbol_table(lang_dir / "words.txt")
    return read_printed_fst(lang_dir / f"{name}.txt", *tables)


def test_case_list_matches_golden_directories(golden_dir, source):
    assert sorted(path.stem for path in golden_dir.glob("kaldi/*.args")) == sorted(CASES[source])


@pytest.mark.parametrize(("source", "case"), [(source, case) for source, cases in CASES.items() for case in cases])
def test_prepare_lang_matches_kaldi_and_round_trips_through_update(cli, golden_dir, tmp_path, write, case):
    lang_dir, expected_dir = tmp_path / "lang", golden_dir / "kaldi" / case
    tokens = (golden_dir / f"kaldi/{case}.args").read_text().split()
    arguments = [golden_dir / token if token.startswith("dicts/") else token for token in tokens]
    assert cli("prepare-lang", *arguments, "<unk>", "tmp", "lang").status == 0
    assert read_text_files(lang_dir) == read_text_files(expected_dir)
    for name in ("L.fst", "L_disambig.fst"):
        assert is_isomorphic(read_graph(lang_dir / name), read_golden_fst(expected_dir, name))
    assert check(lang_dir).problems == check(lang_dir).notes == []

    update_lang(lang_dir, write("existing.txt", "!sil SIL\n"), tmp_path / "updated")
    assert read_text_files(tmp_path / "updated") == read_text_files(lang_dir)
    assert is_isomorphic(read_graph(tmp_path / "updated/L.fst"), read_graph(lang_dir / "L.fst"))


def test_isomorphism_check_detects_different_weights(golden_dir):
    assert not is_isomorphic(*(read_golden_fst(golden_dir / "kaldi" / case, "L.fst") for case in ("probs", "default")))


def test_prepare_k2_matches_icefall(golden_dir, tmp_path):
    lang_dir, expected_dir = tmp_path / "lang", golden_dir / "icefall"
    prepare_k2(expected_dir / "lexicon.txt", lang_dir)
    for name in ("tokens.txt", "words.txt", "lexicon.txt", "lexicon_disambig.txt"):
        assert (lang_dir / name).read_bytes() == (expected_dir / name).read_bytes()
    for name in ("L.pt", "L_disambig.pt"):
        actual, expected = (enumerate_paths(read_graph(directory / name), 2) for directory in (lang_dir, expected_dir))
        assert actual == pytest.approx(expected, rel=1e-5)


def test_check_and_update_accept_icefall_output(golden_dir, source, tmp_path, write):
    assert check(golden_dir / "icefall").problems == []
    variant = write("new.txt", "Noë N OW1\n" if source == "bundled" else "Zoë Z OW1\n")
    assert update_lang(golden_dir / "icefall", variant, tmp_path / "new").added_pronunciation_count == 1
    assert (tmp_path / "new/words.txt").read_bytes() == (golden_dir / "icefall/words.txt").read_bytes()
