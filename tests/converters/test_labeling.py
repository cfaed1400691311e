from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from lexadapt.converters.labeling.beam_search import search_labels
from lexadapt.converters.labeling.converter import train_ngram
from lexadapt.rules.forms import encode_forms


@pytest.mark.parametrize("backward", [False, True])
def test_wide_beam_returns_all_label_sequences_with_exact_scores(backward):
    forms = encode_forms([tuple("ab"), tuple("bba"), tuple("ba"), tuple("a")], [""] * 4, None)
    log_probs = np.log(np.random.default_rng(0).uniform(0.3, 1, (3, 4, 4))).astype(np.float32)

    def start_batch(positions):
        return lambda step, words, _, last_labels: log_probs[forms.phones.ids[positions[words, step]], last_labels]

    scores = {}
    for batch in search_labels(SimpleNamespace(backward=backward, bind_forms=lambda _: start_batch), forms, 27):
        for form, positions, labels, score in zip(*batch, strict=True):
            scores[form, tuple(forms.phones.ids[positions]), tuple(labels)] = score
    assert len(scores) == 9 + 27 + 9 + 3
    for (_, phones, labels), score in scores.items():
        phones, labels = (row[:: -1 if backward else 1] for row in (phones, labels))
        expected = sum(log_probs[index] for index in zip(phones, (0, *labels), labels, strict=False))
        assert score == pytest.approx(expected, abs=1e-5)


def test_ngram_is_normalized_and_uses_long_histories():
    words = [[1, 2, 2, 2, 1], [2, 2, 2, 2, 2], [1], [2, 1]] * 5
    ngram = train_ngram(np.array([0, *(token for word in words for token in (*word, 0))]))
    batches = (np.array(list(product([1, 2], repeat=length))) for length in range(1, 12))
    assert 0.75 < sum(np.exp(ngram.score_sequences(batch)).sum() for batch in batches) <= 1
    seen_score, unseen_score = ngram.score_sequences(np.array([[1, 2, 2, 2, 1], [1, 2, 2, 2, 2]]))
    assert seen_score > unseen_score + 2
