from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lexadapt import read_counts
from lexadapt.base.output import write_lines
from lexadapt.variants.counts import UTTERANCE_BOUNDARY, CountAccumulator
from lexadapt.variants.counts_file import format_counts

VARIANTS = st.sampled_from([("a", ("p",)), ("a", ("q",)), ('"', ("p", "#")), ("run", ("1",)), None])
TOKENS = st.lists(st.tuples(VARIANTS, st.booleans()), min_size=1)
UTTERANCES = st.lists(st.tuples(st.sampled_from("st"), st.booleans(), TOKENS), min_size=1)


def accumulate_counts(utterances):
    totals = CountAccumulator()
    for speaker, initial_pause, tokens in utterances:
        variants, pauses = zip(*tokens, strict=True)
        totals.add_utterance("r", speaker, variants, [initial_pause, *pauses])
    return totals.to_counts()


def compute_reference_counts(utterances):
    unigrams, ngrams = {}, Counter()
    for speaker, initial_pause, tokens in utterances:
        variants = [UTTERANCE_BOUNDARY, *(variant for variant, _ in tokens), UTTERANCE_BOUNDARY]
        pauses = [tokens[-1][1], initial_pause, *(pause for _, pause in tokens)]
        for index, variant in enumerate(variants[:-1]):
            if variant:
                key = ("r", speaker), variant
                unigrams[key] = tuple(np.add(unigrams.get(key, 0), (1, pauses[index], pauses[index + 1])))
            bigram, trigram = tuple(variants[index : index + 2]), tuple(variants[index : index + 3])
            ngrams[bigram] += all(bigram)
            if len(trigram) == 3 and all(trigram) and UTTERANCE_BOUNDARY not in trigram:
                ngrams[trigram] += not any(pauses[index + 1 : index + 3])
    return unigrams, +ngrams


@given(UTTERANCES, st.integers(0, 5))
def test_counts_match_reference_after_split_write_and_merge(tmp_path_factory, monkeypatch, utterances, split_index):
    monkeypatch.setattr("lexadapt.variants.counts._BUFFER_SIZE", 4)
    path, merged = tmp_path_factory.mktemp("counts") / "part", CountAccumulator()
    for part in (utterances[split_index:], utterances[:split_index]):
        write_lines(path, format_counts(accumulate_counts(part)))
        merged.add_counts(read_counts(path))
    counts = merged.to_counts()
    assert list(format_counts(counts)) == list(format_counts(accumulate_counts(utterances)))
    expected_unigrams, expected_ngrams = compute_reference_counts(utterances)
    assert {
        (counts.speakers[speaker_id], counts.variants[variant_id]): tuple(values)
        for (speaker_id, variant_id), values in zip(counts.unigrams, counts.unigram_counts, strict=True)
    } == expected_unigrams
    assert {
        tuple(counts.variants[i] for i in row if i >= 0): count
        for row, (count, _) in zip(counts.ngrams, counts.ngram_counts, strict=True)
    } == expected_ngrams
