"""Training and alignment on real speech."""

import numpy as np
import pytest
import soundfile

import lexadapt
from lexadapt import Lexicon
from local.long_audio import concatenate_recordings, corrupt_transcript
from local.prepare_an4 import write_data_directory

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def an4(reference_data, tmp_path_factory):
    source, directory = reference_data / "data/speech/an4", tmp_path_factory.mktemp("an4")
    for part in ("train", "test"):
        write_data_directory(source, part, directory / part)
    corpus, lexicon = lexadapt.read_corpus(directory / "train"), lexadapt.read_lexicon(source / "etc/an4.dic")
    model = lexadapt.train(corpus.having(corpus.utterances[::2]), lexicon, epochs=14, align_only=True).model
    return directory / "test", lexicon, model


def test_alignment_prefers_true_variant_to_decoy_on_unseen_speakers(an4):
    corpus, lexicon, model = an4
    words = list(lexicon)
    decoys = [(word, lexicon[other][0].phones) for word, other in zip(words, words[7:] + words[:7], strict=True)]
    mixed = Lexicon.from_phones([*decoys, *((word, variant.phones) for word, variant in lexicon.iter_entries())])
    result = lexadapt.align(corpus, mixed, model)
    is_correct = [
        tuple(phone.label for phone in word.phones) in [variant.phones for variant in lexicon[word.entry]]
        for alignment in result.timelines.values()
        for word in alignment.words
    ]
    assert not result.failures
    assert np.mean(is_correct) > 0.95


@pytest.mark.parametrize(("error_rate", "min_agreement"), [(0, 0.93), (0.05, 0.88)])
def test_concatenated_recording_matches_utterance_alignments(an4, tmp_path, error_rate, min_agreement):
    corpus, lexicon, model = an4
    alignments = list(lexadapt.align(corpus, lexicon, model).timelines.values())
    words, expected_times = concatenate_recordings(alignments, tmp_path / "all.wav")
    assert soundfile.info(tmp_path / "all.wav").duration > 300
    text, old_indices, new_indices = corrupt_transcript(words, error_rate, 0)
    (tmp_path / "all.lab").write_text(" ".join(text))
    times = np.array([word.span[:2] for word in lexadapt.align(tmp_path, lexicon, model).timelines["all"].words])
    assert np.mean(np.abs(times[new_indices] - expected_times[old_indices]) <= 0.05) > min_agreement
