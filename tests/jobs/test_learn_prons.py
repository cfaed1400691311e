"""`learn-prons` on synthetic speech whose variants have known probabilities."""

from dataclasses import replace

import numpy as np
import pytest

import lexadapt
from lexadapt.learning import pipeline
from lexadapt.learning.validation import evaluate_variants
from tests.support.speech import PHONES, WORDS, format_lexicon_text, write_corpus


def get_probs(lexicon, word):
    return {" ".join(variant.phones): variant.prob for variant in lexicon[word]}


@pytest.mark.slow
def test_regional_variant_probabilities_are_recovered_and_generalized(write, tmp_path):
    rng = np.random.default_rng(0)
    others = {f"w{index}": [" ".join(rng.choice(PHONES, 3, replace=False))] for index in range(200)}
    write_corpus(tmp_path / "other", 100, words=others)
    model = lexadapt.train(tmp_path / "other", write("others.tsv", format_lexicon_text(others)), unknown="fail").model
    north = WORDS | {"want": ["W AA1 N T", "W AA1 N"], "tot": ["T AA1 T", "T AA1"], "bath": ["B AA1 TH"]}
    south = north | {"bath": WORDS["bath"]}
    for region, words in (("north", north), ("south", south)):
        seed = len(words["bath"][0]) + (region == "north")
        write_corpus(tmp_path / "corpus", 70, seed=seed, speakers=[region], words=words)
    write("corpus/spk2region", "north north\nsouth south\n")
    lexicon = write("lexicon.tsv", format_lexicon_text(WORDS | {"bat": ["B AE1 T"]}))
    result = lexadapt.learn_prons(tmp_path / "corpus", lexicon, model, tmp_path / "out", nj=1)
    pooled, northern, southern = (
        lexadapt.read_lexicon(tmp_path / "out" / region / "lexiconp.txt") for region in ("", "north", "south")
    )
    assert get_probs(pooled, "want") == pytest.approx({"W AA1 N T": 0.5, "W AA1 N": 0.5}, abs=0.2)
    assert get_probs(pooled, "bath")["B AA1 TH"] > 0.3
    assert get_probs(northern, "bath")["B AA1 TH"] > 0.85
    assert get_probs(southern, "bath")["B AE1 TH"] > 0.85
    assert 0.2 < get_probs(pooled, "bat")["B AE1"] < 0.7
    assert all(get_probs(pooled, word).keys() == set(WORDS[word]) for word in ("need", "bell", "do", "learn", "lead"))
    assert result.iterations[0].gain > 0
    assert "T -> ∅" in (tmp_path / "out/rules.txt").read_text()
    assert "B AA1 TH" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("am", ["exp/am", "scores.npz"])
def test_canonical_speech_yields_no_new_variants(toy, am):
    options = {"tokens": toy / "tokens.txt", "frame_shift": 0.04} if am == "scores.npz" else {}
    pooled = lexadapt.learn_prons(toy / "corpus", toy / "american.dict", toy / am, **options).pooled
    assert {word: set(get_probs(pooled, word)) for word in pooled} == {word: set(WORDS[word]) for word in WORDS}


def test_incorrect_entry_is_corrected_from_precomputed_emissions(toy, write):
    lexicon = write("lexicon.tsv", format_lexicon_text(WORDS | {"bell": ["B IY1 L"]}))
    options = {"tokens": toy / "tokens.txt", "frame_shift": 0.04}
    result = lexadapt.learn_prons(toy / "corpus", lexicon, toy / "scores.npz", **options)
    assert get_probs(result.pooled, "bell")["B EH1 L"] > 0.8


def test_input_lexicon_is_kept_without_wer_improvement_unless_fallback_is_disabled(toy, write, monkeypatch):
    lexicon = write("lexicon.tsv", format_lexicon_text(WORDS | {"bell": ["B IY1 L"]}))
    monkeypatch.setattr(pipeline, "evaluate_variants", lambda *a: replace(evaluate_variants(*a), is_improvement=False))
    options = {"tokens": toy / "tokens.txt", "frame_shift": 0.04, "rounds": 1}
    result = lexadapt.learn_prons(toy / "corpus", lexicon, toy / "scores.npz", **options)
    assert get_probs(result.pooled, "bell") == {"B IY1 L": 1}
    assert "did not lower the development speakers' WER, so the lexicon is unchanged" in result.notes[-1]
    result = lexadapt.learn_prons(toy / "corpus", lexicon, toy / "scores.npz", fallback=False, **options)
    assert "B EH1 L" in get_probs(result.pooled, "bell")
