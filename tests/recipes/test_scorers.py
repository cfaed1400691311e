"""The recipes' splitter and scorers, and their agreement with the tools of the reference data."""

import json
import random
import subprocess
import sys

import pytest
from praatio import textgrid

from lexadapt.corpus.formats.timit import read_timit_labels
from local import lexicon_pairs, timit_sample


def run_reference_tool(reference_data, name, *arguments):
    return subprocess.check_output([sys.executable, reference_data / "tools" / name, *arguments], text=True)


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def write_textgrid(path, words, phones):
    grid = textgrid.Textgrid()
    for name, spans in (("words", words), ("phones", phones)):
        grid.addTier(textgrid.IntervalTier(name, spans, 0, 60))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


@pytest.mark.parametrize("pair", lexicon_pairs.PAIRS)
def test_split_matches_reference_tool(reference_data, lexicons, tmp_path, pair):
    fold = "9" if pair == "nl-af" else "0"
    run_reference_tool(reference_data, "pairs.py", "split", pair, tmp_path / "expected", fold)
    lexicon_pairs.main(["split", pair, str(lexicons), str(tmp_path), fold])
    expected, actual = read_files(tmp_path / "expected"), read_files(tmp_path / fold)
    assert actual.keys() == expected.keys()
    assert [name for name in expected if actual[name] != expected[name]] == []


def test_pronunciation_score_matches_reference_tool(reference_data, lexicons, capsys):
    paths = [str(lexicons / f"wikipron/por_latn_{variety}_broad.tsv") for variety in ("po", "bz")]
    lexicon_pairs.main(["score", *paths])
    assert capsys.readouterr().out == run_reference_tool(reference_data, "pairs.py", "score", *paths)


def test_pronunciation_score_uses_first_hypothesis_and_nearest_reference(write, capsys):
    reference = write("reference.tsv", "a\tx y\na\tx z\nb\tp q\nc\tr\n")
    hypotheses = write("hypotheses.tsv", "A\t0.9\tx z\nb\t0.1\tp\nb\t0.9\tp q\n")
    lexicon_pairs.main(["score", str(reference), str(hypotheses)])
    assert json.loads(capsys.readouterr().out) == {"words": 3, "word_error": 66.67, "phone_error": 40.0}


def test_timit_score_merges_closures_and_counts_deleted_phone_as_miss(write, tmp_path):
    write("timit/dr1-abc/sx1.wrd", "1600 8000 cat\n")
    write("timit/dr1-abc/sx1.phn", "0 1600 h#\n1600 2400 kcl\n2400 3200 k\n3200 6400 ae\n6400 8000 t\n")
    write_textgrid(tmp_path / "dr1abc-sx1.TextGrid", [(0.1, 0.4, "cat")], [(0.1, 0.21, "K"), (0.21, 0.4, "AE1")])
    assert timit_sample.score_textgrids(tmp_path / "timit", tmp_path) == {
        "failed": 0,
        "per": 33.33,
        "word_mean_ms": 50.0,
        "word_within_20ms": 50.0,
        "phone_mean_ms": 5.0,
        "phone_within_20ms": 66.7,
    }


def test_timit_corpus_matches_reference_tool(reference_data, tmp_path):
    timit_directory = reference_data / "data/speech/timit-sample"
    run_reference_tool(reference_data, "timit_score.py", "corpus", timit_directory, tmp_path / "expected")
    timit_sample.write_corpus(timit_directory, tmp_path / "actual")
    assert read_files(tmp_path / "actual") == read_files(tmp_path / "expected")


def test_timit_score_matches_reference_tool(reference_data, tmp_path):
    """The hypotheses are the labels with random time offsets and edits. Some are missing or have other words."""
    timit_directory, rng = reference_data / "data/speech/timit-sample", random.Random(0)
    for index, (_, utterance_id, word_path) in enumerate(timit_sample.iter_utterances(timit_directory)):
        offset, tiers = rng.uniform(0, 0.04), []
        for path in (word_path, word_path.with_suffix(".phn")):
            spans, previous_end = [], 0
            for start, end, label in read_timit_labels(path, "utf-8"):
                start = max(start + offset, previous_end)  # TIMIT's words can overlap.
                previous_end = max(end + offset, start + 0.001)
                if path.suffix == ".phn":
                    label = rng.choices([label, "sil", "AH0_B", "el"], [14, 2, 1, 1])[0]
                spans.append((start, previous_end, label))
            tiers.append(spans)
        if index % 20:
            write_textgrid(tmp_path / f"{utterance_id}.TextGrid", tiers[0][index % 20 == 1 :], tiers[1])
    for regions in ("1-4", "1-8"):
        expected = run_reference_tool(reference_data, "timit_score.py", "score", timit_directory, tmp_path, regions)
        assert timit_sample.score_textgrids(timit_directory, tmp_path, regions) == json.loads(expected)
