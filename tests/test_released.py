"""The released manual's examples still run, and the files that the release stored give the same results."""

import json
import runpy
import shlex
import shutil

import pytest

import lexadapt

RELEASED_PAGES = [
    "README.md",
    "adapting.md",
    "aligning.md",
    "counts.md",
    "distance.md",
    "evaluating.md",
    "held-out.md",
    "icefall.md",
    "kaldi.md",
    "learning-from-audio.md",
    "lexicons.md",
    "methods.md",
    "recognising.md",
    "rules.md",
]


@pytest.fixture(scope="module")
def released(reference_data):
    return reference_data / "released"


@pytest.fixture(scope="module")
def commands_by_page(released):
    return json.loads((released / "commands.json").read_bytes())


@pytest.fixture
def released_inputs(released, tmp_path, monkeypatch, short_training):
    shutil.copytree(released / "files", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_page_list_covers_all_released_commands(commands_by_page):
    assert list(commands_by_page) == RELEASED_PAGES


@pytest.mark.slow
@pytest.mark.parametrize("page", RELEASED_PAGES)
def test_released_commands_succeed(cli, commands_by_page, page, released_inputs):
    for command in commands_by_page[page]:
        result = cli(*shlex.split(command, comments=True)[1:])
        assert result.status == 0, f"{command}\n{result.err}"


def test_released_python_example_prints_weighted_variants(released, released_inputs, tmp_path, capsys):
    runpy.run_path(str(released / "python_example.py"))
    assert "0.8 ('W', 'AO1', 'DX', 'ER0')" in capsys.readouterr().out
    assert "water 0.25 W AO1 T ER0" in " ".join((tmp_path / "lexiconp.txt").read_text().split())


@pytest.mark.parametrize(
    ("expected_name", "source_name", "keyword", "stored_name"),
    [
        ("tbl.tsv", "source.tsv", "model", "tbl"),
        ("tree.tsv", "source.tsv", "model", "tree"),
        ("neural.tsv", "source.tsv", "model", "neural"),
        ("rules.tsv", "source.tsv", "rules", "tbl/rules.txt"),
        ("counted.tsv", "../files/american.dict", "counts", "counts.tsv"),
    ],
)
def test_stored_file_expands_to_released_lexicon(released, tmp_path, expected_name, source_name, keyword, stored_name):
    stored = released / "stored"
    lexadapt.expand(stored / source_name, tmp_path / "out.tsv", **{keyword: stored / stored_name})
    assert_lexicon_files_match(tmp_path / "out.tsv", stored / expected_name)


def test_stored_g2p_model_predicts_released_lexicon(released, tmp_path):
    stored = released / "stored"
    lexadapt.g2p(stored / "g2p", stored / "words.txt", tmp_path / "g2p.tsv")
    assert_lexicon_files_match(tmp_path / "g2p.tsv", stored / "g2p.tsv")
    failed_words, expected_words = (
        [row[0] for row in read_rows(directory / "g2p.tsv.failures.tsv")] for directory in (tmp_path, stored)
    )
    assert failed_words == expected_words


def test_stored_acoustic_model_decodes_released_hypotheses(released, released_inputs, tmp_path):
    lexadapt.decode("corpus", "american.dict", "lm.arpa", "exp/am", "decoded")
    assert (tmp_path / "decoded/hyp.txt").read_text() == (released / "stored/hyp.txt").read_text()


def read_rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def assert_lexicon_files_match(actual_path, expected_path):
    """Probabilities get a tolerance, because float32 inference differs between CPU models."""
    actual, expected = read_rows(actual_path), read_rows(expected_path)
    assert [(word, phones) for word, _, phones in actual] == [(word, phones) for word, _, phones in expected]
    assert [float(row[1]) for row in actual] == pytest.approx([float(row[1]) for row in expected], abs=1e-5)
