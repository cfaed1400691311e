from pathlib import Path

import numpy as np
import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.acoustic.features import UtteranceFeatures
from lexadapt.corpus.records import Corpus, Utterance
from lexadapt.emissions.job_context import JobContext, compute_training_features
from lexadapt.holdout.splits import parse_holdout_groups, select_training_sets, split_enrollment, split_speakers
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.pronunciation.lookup import CorpusLookup
from tests.support.speech import WORDS, sample_sentence, write_utterance


def build_corpus(rows):
    """Build one utterance for each row of (speaker, region)."""
    return Corpus(Path("c"), [Utterance(str(n), str(n), s, "do", None, region=r) for n, (s, r) in enumerate(rows)])


def test_single_utterance_is_split_at_word_boundary(toy, tmp_path):
    words, forms = sample_sentence(np.random.default_rng(0), 20, WORDS)
    spans = write_utterance(tmp_path / "corpus/ann", words, forms)
    corpus = lexadapt.read_corpus(tmp_path / "corpus")
    lookup = CorpusLookup(corpus, LexiconSet(lexadapt.read_lexicon(toy / "american.dict")))
    features, _ = compute_training_features(corpus, JobContext(cache_path=tmp_path))
    (enrollment,), (test,) = split_enrollment(features, lexadapt.load_acoustic_model(toy / "exp/am"), lookup)
    index = len(enrollment.utterance.text.split())
    assert f"{enrollment.utterance.text} {test.utterance.text}".split() == words
    assert 5 <= index <= 9
    assert enrollment.end_frame == test.start_frame
    assert spans[index - 1][-1][2] - 0.02 < test.start_frame / 100 < spans[index][0][1] + 0.02


@pytest.mark.parametrize("seed", range(5))
def test_training_sets_have_equal_size_and_balanced_regions(seed):
    rng = np.random.default_rng(seed)
    corpus = build_corpus([(f"{region}{n}", region) for region in "abcd" for n in range(rng.integers(3, 15))] * 20)
    features = [
        UtteranceFeatures(u, 1.0, Path(), 0, int(rng.integers(50, 100)), np.zeros(1)) for u in corpus.utterances
    ]
    groups = [[], ["a"], ["b", "c"]]
    training_sets = select_training_sets(features, split_speakers(corpus), groups, None)
    assert np.ptp([sum(item.frame_count for item in items) for items in training_sets]) <= 100
    for items, group in zip(training_sets, groups, strict=True):
        sizes = {
            region: sum(item.frame_count for item in items if item.utterance.region == region) for region in "abcd"
        }
        assert [region for region in sizes if not sizes[region]] == group
        assert np.ptp([size for size in sizes.values() if size]) <= 100


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*zip("abcd", "xxxy", strict=True)], "needs 3 usable speakers.*y has 1"),
        ([*zip("abcdefa", "xxxyyyy", strict=True)], "the speaker a is in both x and y"),
        ([*zip("abc", "xxx", strict=True)], "of 1 region"),
        ([(speaker, "") for speaker in "abc"], "of 0 regions"),
    ],
)
def test_invalid_design_raises_before_audio_is_read(rows, message):
    with pytest.raises(LexadaptError, match=message):
        lexadapt.regions(build_corpus(rows), "no lexicon")


def test_string_hold_out_is_parsed_as_one_group():
    assert parse_holdout_groups("north+east", ["east", "north", "west"]) == {"east+north": ["east", "north"]}
