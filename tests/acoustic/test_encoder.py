import re
from pathlib import Path

import numpy as np
import pytest

import lexadapt
from lexadapt.acoustic.encoder import SpeechEncoder, _iterate_windows
from lexadapt.acoustic.features import _get_encoder_cache_path, compute_corpus_features, compute_waveform_inputs
from lexadapt.base.executor import Executor
from lexadapt.base.progress import ignore_progress
from lexadapt.corpus.audio import load_waveform
from tests.support.speech import RATE, compute_boundary_errors, write_corpus


@pytest.mark.parametrize("seconds", [0.01, 16.9, 50])
def test_window_ranges_partition_the_audio(seconds):
    samples = np.arange(int(RATE * seconds), dtype=np.float32)
    parts = [window[start:end] for window, start, end in _iterate_windows(np.array_split(samples, 3))]
    assert np.array_equal(np.concatenate(parts), samples)


def test_encoder_cache_path_matches_released_version():
    encoder = SpeechEncoder("org/model", 6, 768, "abc")
    assert _get_encoder_cache_path(Path("a.npy"), encoder) == Path("a.783fa1787bb3.npy")


@pytest.mark.slow
def test_in_memory_inputs_equal_cached_inputs_with_pinned_encoder(speech_encoder, tmp_path):
    encoder = SpeechEncoder.from_pretrained(speech_encoder)
    assert re.fullmatch("[0-9a-f]{40}", encoder.revision)
    write_corpus(tmp_path / "corpus", 1)
    corpus = lexadapt.read_corpus(tmp_path / "corpus")
    (features,), _ = compute_corpus_features(corpus, tmp_path / "cache", Executor(nj=1), ignore_progress, encoder)
    samples = load_waveform(features.utterance.audio.source, RATE, RATE)
    assert np.array_equal(compute_waveform_inputs(samples, encoder), features.load_inputs())


@pytest.mark.slow
def test_encoder_model_aligns_from_cached_encoder_output(speech_encoder, toy, tmp_path, monkeypatch):
    corpus, lexicon, model = tmp_path / "corpus", toy / "american.dict", tmp_path / "am"
    references = write_corpus(corpus, 24)
    lexadapt.train(corpus, lexicon, model, encoder=speech_encoder)
    assert lexadapt.load_acoustic_model(model).encoder.layer == 6
    monkeypatch.delattr(SpeechEncoder, "encode_audio")
    alignments = lexadapt.align(corpus, lexicon, model, cache=tmp_path / ".lexadapt-cache").timelines
    errors = [compute_boundary_errors(alignments[name], reference) for name, reference in references.items()]
    assert np.concatenate(errors).mean() < 0.015
    with pytest.raises(lexadapt.LexadaptError, match="cannot be loaded"):
        SpeechEncoder.from_pretrained(str(corpus))
