import os
import subprocess

import kaldi_native_fbank
import numpy as np
import pytest
import soundfile

from lexadapt import LexadaptError, read_corpus
from lexadapt.acoustic import features
from lexadapt.acoustic.filterbank import SAMPLE_RATE, compute_filterbank
from lexadapt.base.executor import Executor
from lexadapt.base.progress import ignore_progress
from lexadapt.corpus.audio import load_waveform
from tests.support.speech import synthesize_speech, write_corpus, write_utterance

SAMPLES = (synthesize_speech(["W AO1 T ER0"] * 3, np.random.default_rng(0))[0] + 0.02).astype(np.float32)


def compute_features(directory):
    corpus = read_corpus(directory / "corpus")
    return features.compute_corpus_features(corpus, directory / "cache", Executor(nj=1), ignore_progress).utterances


def test_filterbank_matches_kaldi_for_any_block_split():
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges, options.frame_opts.frame_length_ms = 0, False, 20
    options.mel_opts.num_bins = 40
    reference = kaldi_native_fbank.OnlineFbank(options)
    reference.accept_waveform(16_000, (32768 * SAMPLES).tolist())
    reference.input_finished()
    expected = [reference.get_frame(frame) for frame in range(reference.num_frames_ready)]
    for offsets in ([], [200, 210, 5000]):
        assert compute_filterbank(np.split(SAMPLES, offsets))[0] == pytest.approx(np.array(expected), abs=0.02)


def test_filterbank_matches_torchaudio(torchaudio_python, tmp_path):
    np.save(tmp_path / "a.npy", 32768 * SAMPLES[None])
    script = (
        "import numpy, torch, torchaudio.compliance.kaldi as k; numpy.save('b.npy', k.fbank("
        "torch.tensor(numpy.load('a.npy')), frame_length=20, num_mel_bins=40, snip_edges=False).numpy())"
    )
    subprocess.run([torchaudio_python, "-c", script], cwd=tmp_path, check=True)
    assert compute_filterbank([SAMPLES])[0] == pytest.approx(np.load(tmp_path / "b.npy"), abs=0.02)


def test_features_are_recomputed_only_when_audio_or_cache_changes(tmp_path, monkeypatch):
    write_corpus(tmp_path / "corpus", 2)
    calls = []
    monkeypatch.setattr(features, "compute_filterbank", lambda blocks: calls.append(1) or compute_filterbank(blocks))
    original = compute_features(tmp_path)[0]
    expected = original.load_filterbank()
    assert (compute_features(tmp_path)[0].recording_duration, len(calls)) == (original.recording_duration, 2)
    samples = soundfile.read(original.utterance.audio.source)[0]
    soundfile.write(original.utterance.audio.source, samples / 8, 16_000, "FLOAT")
    attenuated = compute_features(tmp_path)[0]
    assert len(calls) == 3
    assert attenuated.load_filterbank() == pytest.approx(expected, abs=0.02)
    os.truncate(attenuated.path, 300)
    assert (compute_features(tmp_path)[0].frame_count, len(calls)) == (original.frame_count, 4)


@pytest.mark.parametrize(("word_count", "rate"), [(3, 16_000), (3, 44_100), (3, 8000), (170, 16_000)])
def test_in_memory_inputs_equal_cached_inputs(tmp_path, word_count, rate):
    write_utterance(tmp_path / "corpus/a", ["water"] * word_count, ["W AO1 T ER0"] * word_count, rate=rate)
    samples = load_waveform(soundfile.read(tmp_path / "corpus/a.wav", dtype="int16")[0], rate, SAMPLE_RATE)
    assert np.array_equal(features.compute_waveform_inputs(samples), compute_features(tmp_path)[0].load_inputs())


@pytest.mark.parametrize(("samples", "message"), [(SAMPLES * 0, "silent"), (SAMPLES[:300], "only 0.02 s long")])
def test_silent_or_short_waveform_raises(samples, message):
    with pytest.raises(LexadaptError, match=message):
        features.compute_waveform_inputs(samples)
