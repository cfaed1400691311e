"""`Decoder`, on synthetic speech."""

import gc
import shutil
import tempfile

import numpy as np
import pytest
import soundfile
import torch

import lexadapt
from lexadapt import Decoder, LexadaptError
from lexadapt.acoustic.model import save_acoustic_model
from tests.support.speech import WORDS, format_lexicon_text, synthesize_speech, write_corpus


@pytest.fixture(scope="module")
def decoder(toy):
    return Decoder(toy / "exp/am", toy / "american.dict", toy / "lm.arpa")


@pytest.fixture
def waveform():
    return synthesize_speech(["L EH1 D", "B AE1 TH"], np.random.default_rng(0))[0]


def test_words_match_decode_job_for_path_array_and_tensor(decoder, toy, tmp_path):
    write_corpus(tmp_path, 3, seed=9, speakers=["a", "b", "c"], rate=22_050)
    expected = lexadapt.decode(tmp_path, toy / "american.dict", toy / "lm.arpa", toy / "exp/am", nj=1).words
    for key, words in expected.items():
        samples, rate = soundfile.read(path := tmp_path / f"{key}.wav")
        assert [decoder.decode(audio, rate).words for audio in (path, samples, torch.tensor(samples))] == [words] * 3


def test_hypothesis_has_text_and_decoded_variants(decoder, waveform):
    hypothesis = decoder.decode(waveform)
    assert (hypothesis.text, hypothesis.is_complete) == ("lead bath", True)
    assert hypothesis.pronunciations == [("L", "EH1", "D"), ("B", "AE1", "TH")]


def test_silent_audio_gives_empty_hypothesis(decoder):
    assert decoder.decode(np.zeros(16_000)).words == []


@pytest.mark.parametrize(("audio", "message"), [(np.full(16_000, np.nan), "NaN"), ("missing.wav", "no such audio")])
def test_invalid_audio_raises(decoder, audio, message):
    with pytest.raises(LexadaptError, match=message):
        decoder.decode(audio)


def test_region_selects_lexicon_and_model(toy, write, tmp_path, waveform):
    write("lexicons/lexicon.txt", format_lexicon_text())
    write("lexicons/North/lexicon.txt", format_lexicon_text({"bath": WORDS["bell"], "bell": WORDS["bath"]}))
    model = lexadapt.load_acoustic_model(toy / "exp/am")
    model.decoding_network.weights["output"] = 0 * model.decoding_network.weights["output"]
    save_acoustic_model(model, tmp_path / "models/South")
    decoder = Decoder(toy / "exp/am", tmp_path / "lexicons", toy / "lm.arpa", region_models=tmp_path / "models")
    texts = [decoder.decode(waveform, region=region).text for region in (None, "north", "east", "south")]
    assert texts[:3] == ["lead bath", "lead bell", "lead bath"]
    assert texts[3] != "lead bath"


def test_inputs_and_graph_are_loaded_once_and_temporary_files_are_removed(toy, tmp_path, waveform, monkeypatch):
    inputs = shutil.copytree(toy, tmp_path / "inputs")
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    decoder = Decoder(inputs / "exp/am", inputs / "american.dict", inputs / "lm.arpa")
    shutil.rmtree(inputs)
    assert decoder.decode(waveform).text == "lead bath"
    graph_files = list(temporary.rglob("*.fst"))
    assert decoder.decode(waveform).text == "lead bath"
    assert list(temporary.rglob("*.fst")) == graph_files != []
    del decoder
    gc.collect()
    assert list(temporary.iterdir()) == []


@pytest.mark.parametrize("options", [{"beam": 0}, {"word_penalty": np.inf}, {"acoustic_scale": -1}, {"unknown": "x"}])
def test_invalid_option_raises_with_its_name(toy, options):
    with pytest.raises(LexadaptError, match=f"`{next(iter(options))}`"):
        Decoder(toy / "exp/am", toy / "american.dict", toy / "lm.arpa", **options)


def test_invalid_type_of_lm_or_max_active_raises_with_parameter_name(toy):
    with pytest.raises(LexadaptError, match="`lm` has type NoneType"):
        Decoder(toy / "exp/am", toy / "american.dict", None)
    with pytest.raises(LexadaptError, match="`max_active`"):
        Decoder(toy / "exp/am", toy / "american.dict", toy / "lm.arpa", max_active=7e3)
