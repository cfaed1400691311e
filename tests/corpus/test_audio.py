import numpy as np
import pytest
import soundfile
lazy import torch

from lexadapt import LexadaptError
from lexadapt.corpus.audio import load_waveform

STEREO = np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 2))


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
@pytest.mark.parametrize(("subtype", "dtype"), [("PCM_16", "int16"), ("PCM_24", "int32"), ("FLOAT", "float64")])
def test_array_and_tensor_samples_equal_file_samples(tmp_path, rate, subtype, dtype):
    soundfile.write(tmp_path / "a.wav", STEREO, rate, subtype)
    expected, array = (
        load_waveform(tmp_path / "a.wav", 16_000, 16_000),
        soundfile.read(tmp_path / "a.wav", dtype=dtype)[0],
    )
    assert len(expected) == round(len(STEREO) * 16_000 / rate)
    for waveform in (array, array.T, torch.from_numpy(array.T)):
        actual = load_waveform(waveform, rate, 16_000)
        assert actual.dtype == np.float32
        assert np.array_equal(actual, expected)


def test_uint8_and_bfloat16_samples_are_converted():
    tensor = torch.tensor([-1, 0, 0.5], dtype=torch.bfloat16, requires_grad=True)
    for waveform in (np.array([0, 128, 192], np.uint8), tensor):
        assert load_waveform(waveform, 16_000, 16_000).tolist() == [-1, 0, 0.5]


@pytest.mark.parametrize(
    ("waveform", "sample_rate", "message"),
    [
        (np.zeros(9, np.int64), 16_000, "`waveform` has dtype int64"),
        ([0.0, 0.1], 16_000, "`waveform` is a list"),
        (np.zeros(0), 16_000, r"`waveform` has shape \(0,\)"),
        (np.zeros((1, 1, 9)), 16_000, r"`waveform` has shape \(1, 1, 9\)"),
        (np.zeros((300, 80)), 16_000, r"`waveform` has shape \(300, 80\)"),
        (np.array([0, np.nan]), 16_000, "NaN or infinite"),
        (STEREO, 16, "`sample_rate` is 16"),
        (STEREO, None, "`sample_rate` is None"),
        ("missing.wav", 16_000, "missing.wav: there is no such audio file"),
    ],
)
def test_invalid_waveform_raises(waveform, sample_rate, message):
    with pytest.raises(LexadaptError, match=message):
        load_waveform(waveform, sample_rate, 16_000)
