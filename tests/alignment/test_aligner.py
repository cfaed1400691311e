"""`Aligner`, on synthetic speech."""

import pickle
import shutil

import numpy as np
import pytest
import soundfile
import torch
from praatio import textgrid

import lexadapt
from lexadapt import Aligner, LexadaptError, Lexicon
from tests.support.speech import synthesize_speech, write_utterance

PRONUNCIATIONS = ["W AO1 D ER0", "T AA1 D", "B AE1 N"]


@pytest.fixture(scope="module")
def aligner(toy):
    return Aligner(toy / "exp/am", toy / "american.dict")


@pytest.fixture
def waveform():
    return synthesize_speech(PRONUNCIATIONS, np.random.default_rng(0), pauses=0)[0]


def list_pronunciations(alignment):
    return [" ".join(phone.label for phone in word.phones) for word in alignment.words]


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_times_match_command_for_path_array_and_tensor(aligner, cli, toy, tmp_path, rate):
    write_utterance(tmp_path / "a", ["Lead,", "bath", "water!"], ["L EH1 D", "B AE1 TH", "W AO1 T ER0"], rate=rate)
    assert cli("align", "a.wav", toy / "american.dict", toy / "exp/am", "out").status == 0
    grid = textgrid.openTextgrid(str(tmp_path / "out/a.TextGrid"), False)
    samples, pcm = (soundfile.read(tmp_path / "a.wav", dtype=dtype)[0] for dtype in ("float32", "int16"))
    for audio in (tmp_path / "a.wav", samples, pcm, torch.tensor(samples)[None]):
        alignment = aligner.align(audio, "Lead, bath water!", sample_rate=rate)
        assert [(w.start, w.end, w.label) for w in alignment.words] == list(map(tuple, grid.getTier("words").entries))
        assert alignment.phones == list(map(tuple, grid.getTier("phones").entries))
        assert min(word.confidence for word in alignment.words) > 0.7


def test_options_have_same_effect_as_in_job(toy, tmp_path):
    write_utterance(tmp_path / "a", ["water", "tad", "ban"], PRONUNCIATIONS, pauses=0)
    rules = lexadapt.parse_rules("T -> D 50% / [vowel] _ [vowel]")
    options = {"rules": rules, "g2p": toy / "exp/g2p", "exact": True, "sil_prob": 0.2, "acoustic_scale": 0.5}
    result = lexadapt.align(tmp_path / "a.wav", toy / "american.dict", toy / "exp/am", **options)
    aligner = Aligner(toy / "exp/am", toy / "american.dict", **options)
    assert aligner.align(tmp_path / "a.wav", "water tad ban").words == result.timelines["a"].words
    assert aligner.oov_words == {"tad": result.oov_words["tad"].predictions}


def test_region_selects_rules_and_lexicon(toy, write, tmp_path, waveform):
    write("lexicons/lexicon.txt", (toy / "american.dict").read_text())
    write("lexicons/South/lexicon.txt", "water W AO1 D ER0\n")
    rules = write("rules", "T -> DX 10%\nregion north:\nT -> D 50% / _ # B\n")
    aligner = Aligner(toy / "exp/am", tmp_path / "lexicons", rules=rules, exact=True)
    expected = {None: ["W AO1 T ER0", "T AA1 T"], "south": ["W AO1 D ER0", "T AA1 T"]}
    expected |= {"North": ["W AO1 T ER0", "T AA1 D"], "east": expected[None]}
    for region, pronunciations in expected.items():
        assert list_pronunciations(aligner.align(waveform, "water tot ban", region=region))[:2] == pronunciations
    assert ["(DX)" in note for note in aligner.notes] == [True]


def test_inputs_are_read_only_by_constructor(toy, write, tmp_path, waveform):
    model = shutil.copytree(toy / "exp/am", tmp_path / "inputs/am")
    lexicon = Lexicon.from_dict({"water": "W AO1 T ER0", "tot": "T AA1 D", "ban": "B æ N"})
    options = {"phone_map": write("inputs/map", "æ AE1\n"), "rules": write("inputs/rules", "T -> D 50%\n")}
    aligner = Aligner(model, lexicon, **options)
    shutil.rmtree(tmp_path / "inputs")
    assert list_pronunciations(aligner.align(waveform, "water tot ban")) == PRONUNCIATIONS


def test_pickled_aligner_gives_same_alignment(aligner, waveform):
    expected = aligner.align(waveform, "water tot ban")
    assert pickle.loads(pickle.dumps(aligner)).align(waveform, "water tot ban") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": "..."}, "no words"),
        ({"text": ["water"]}, "`text` has type list"),
        ({"text": "need learn need learn"}, "not in the audio"),
        ({"region": 1}, "`region` has type int"),
        ({"sample_rate": 0}, "`sample_rate`"),
        ({"waveform": np.zeros(16_000)}, "silent"),
        ({"waveform": np.zeros(10)}, "s long"),
        ({"waveform": np.zeros((2, 2, 16_000))}, "shape"),
        ({"waveform": None}, "`waveform`"),
    ],
)
def test_invalid_argument_raises(aligner, waveform, arguments, message):
    with pytest.raises(LexadaptError, match=message):
        aligner.align(**{"waveform": waveform, "text": "water tot ban"} | arguments)


def test_invalid_constructor_argument_raises(toy):
    with pytest.raises(LexadaptError, match=r"Lexicon\.from_dict"):
        Aligner(toy / "exp/am", {"do": "D UW1"})
    with pytest.raises(LexadaptError, match="mapping of emissions"):
        Aligner({"u": np.zeros((9, 9))}, toy / "american.dict")
    with pytest.raises(TypeError, match="nj"):
        Aligner(toy / "exp/am", toy / "american.dict", nj=2)


@pytest.mark.parametrize("name", ["extra_lexicon", "g2p", "phone_map"])
def test_dict_as_path_option_raises_with_option_name(toy, name):
    with pytest.raises(LexadaptError, match=f"`{name}` has type dict"):
        Aligner(toy / "exp/am", toy / "american.dict", **{name: {"a": "AH"}})
