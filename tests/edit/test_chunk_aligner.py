import math
from itertools import combinations_with_replacement, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexadapt.edit.chunk_aligner import ChunkAligner, train_chunk_aligner, train_phone_aligner
from tests.support.dialects import generate_words


def test_aligner_learns_empty_and_multi_phone_chunks_with_disjoint_alphabets():
    special_chunks = {"r": (), "k": ("K1", "K2")}
    sources = [tuple(word) for word in generate_words(400)]
    expected = [[special_chunks.get(phone, (f"P{ord(phone)}",)) for phone in source] for source in sources]
    targets = [sum(chunks, ()) for chunks in expected]
    assert train_phone_aligner(sources, targets).align_chunks(sources, targets) == expected


@given(st.lists(st.tuples(st.text("abc", min_size=1, max_size=4), st.text("xyz", min_size=1, max_size=30)), min_size=1))
def test_alignment_exists_for_any_length_ratio(pairs):
    sources, targets = zip(*pairs, strict=True)
    alignments = train_chunk_aligner(sources, targets, lambda _: ()).align_chunks(sources, targets)
    assert ["".join(sum(chunks, ())) for chunks in alignments] == list(targets)
    assert list(map(len, alignments)) == list(map(len, sources))


@given(st.text("ab", min_size=1, max_size=4), st.text("xy", min_size=1, max_size=2), st.randoms())
def test_viterbi_score_matches_exhaustive_search(source, target, rng):
    chunks = [(), ("x",), ("y",), *((a, b) for a in "xy" for b in "xy")]
    table = {symbol: {chunk: rng.uniform(0.01, 1) for chunk in chunks} for symbol in "ab"}
    scores = [
        sum(
            math.log(table[symbol][tuple(target[start:end])])
            for symbol, (start, end) in zip(source, pairwise([0, *boundaries, len(target)]), strict=True)
        )
        for boundaries in combinations_with_replacement(range(len(target) + 1), len(source) - 1)
    ]
    assert ChunkAligner(table).compute_chunk_lengths([source], [target])[1][0] == pytest.approx(max(scores))
