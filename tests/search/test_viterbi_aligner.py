"""Forced alignment, compared with exhaustive enumeration of paths."""

import itertools
import json
import math
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexadapt.graph.transcript import FillerOptions, NodeKind, Transcript
from lexadapt.lexicon.lexicon import Pronunciation, SilenceProbs, merge_variants
from lexadapt.search.topology import Topology, create_ctc_unit, create_hmm_unit
from lexadapt.search.viterbi_aligner import ViterbiAligner, add_garbage_scores

UNIT_IDS = {"SIL": 0, "a": 1, "b": 2, "c": 3}
SELF_LOOP_PROBS = [0.6, 0.3, 0.5, 0.5, 0.2]
CTC = Topology([create_ctc_unit(1 + i, 0) for i in range(4)], UNIT_IDS, 5, 0)
HMM = Topology(
    [create_hmm_unit(ids, [SELF_LOOP_PROBS[i] for i in ids]) for ids in ([0], [1, 2], [3], [4])], UNIT_IDS, 5
)

SILENCES = st.builds(SilenceProbs, st.sampled_from([0.1, 0.7]), st.sampled_from([0.5, 2.0]), st.just(1.5))
VARIANTS = st.builds(
    Pronunciation,
    st.lists(st.sampled_from("abc"), min_size=1, max_size=2).map(tuple),
    st.floats(0.1, 0.9),
    silence=st.none() | SILENCES,
)
TRANSCRIPTS = st.lists(st.lists(VARIANTS, min_size=1, max_size=2).map(merge_variants), min_size=1, max_size=2)


def enumerate_phone_sequences(words, sil_prob):
    """Yield each combination of variants and pauses, with its phones and its probability."""
    for variants in itertools.product(*words):
        for pauses in itertools.product([False, True] if sil_prob else [False], repeat=len(words) + 1):
            silences = [(variant.silence if sil_prob else None) or SilenceProbs(sil_prob) for variant in variants]
            pause_probs = [sil_prob, *(silence.prob_after for silence in silences)]
            prob = math.prod(p if pause else 1 - p for p, pause in zip(pause_probs, pauses, strict=True))
            phones = ["SIL"] * pauses[0]
            for variant, silence, before, after in zip(variants, silences, pauses, pauses[1:], strict=False):
                prob *= variant.prob * silence[1 if before else 2]
                phones += [*variant.phones, *["SIL"] * after]
            yield variants, pauses, phones, prob


def enumerate_state_sequences(phones, frame_count, topology):
    """Yield the pdf IDs of each alignment of `phones` to `frame_count` frames, with its transition probability."""
    pdf_ids = [pdf_id for phone in phones for pdf_id in topology.units[UNIT_IDS[phone]].pdf_ids]
    min_lengths = [1] * len(pdf_ids)
    if topology.blank is not None:
        pdf_ids = [0, *pdf_ids]
        min_lengths = [0, *(n for a, b in zip(phones, [*phones[1:], None], strict=True) for n in (1, a == b))]
    for extra in itertools.combinations_with_replacement(range(len(pdf_ids)), max(0, frame_count - sum(min_lengths))):
        lengths = [length + extra.count(index) for index, length in enumerate(min_lengths)]
        if sum(lengths) == frame_count:
            probs = (
                SELF_LOOP_PROBS[i] ** (n - 1) * (1 - SELF_LOOP_PROBS[i]) for i, n in zip(pdf_ids, lengths, strict=True)
            )
            yield np.repeat(pdf_ids, lengths), math.prod(probs) if topology.blank is None else 1


def align_transcript(transcript, scores, topology=HMM, fillers=FillerOptions(), margin=1):
    aligner = ViterbiAligner(topology, fillers)
    return aligner.align_frames(aligner.compile_transcript(transcript), add_garbage_scores(scores, topology, margin))


def synthesize_scores(phones):
    """Return HMM emissions in which each state of `phones` is the best for 3 frames."""
    pdf_ids = [pdf_id for phone in phones.split() for pdf_id in HMM.units[UNIT_IDS[phone]].pdf_ids]
    return np.where(np.eye(5)[np.repeat(pdf_ids, 3)], 0, -9).astype(np.float32)


def parse_words(*variants):
    return [[Pronunciation(tuple(variant.split()))] for variant in variants]


@given(TRANSCRIPTS, st.sampled_from([CTC, HMM]), st.sampled_from([0, 0.3]), st.integers(1, 6), st.integers(0, 99))
def test_scores_and_posteriors_match_enumeration(words, topology, sil_prob, frame_count, seed):
    scores = np.random.default_rng(seed).normal(-2, 2, (frame_count, 5)).astype(np.float32)
    paths = [
        (prob * transition_prob * math.exp(scores[np.arange(frame_count), pdf_ids].sum()), variants, pauses, pdf_ids)
        for variants, pauses, phones, prob in enumerate_phone_sequences(words, sil_prob)
        for pdf_ids, transition_prob in enumerate_state_sequences(phones, frame_count, topology)
    ]
    alignment = align_transcript(Transcript(words, {}), scores, topology, FillerOptions(sil_prob=sil_prob), 3)
    assert (alignment is None) == (not paths)
    if alignment is None:
        return
    total, best = sum(path[0] for path in paths), max(path[0] for path in paths)
    assert alignment.score == pytest.approx(math.log(best), abs=1e-4)
    assert alignment.total_score == pytest.approx(math.log(total), abs=1e-4)
    assert any(list(path[3]) == list(alignment.pdf_ids) for path in paths if path[0] > 0.9999 * best)
    for index, variants in enumerate(words):
        for variant in variants:
            expected = sum(path[0] for path in paths if path[1][index] == variant) / total
            assert alignment.variants[index][variant.phones] == pytest.approx(expected, abs=1e-4)
    expected = [sum(path[0] for path in paths if path[2][index]) / total for index in range(len(words) + 1)]
    assert alignment.silence_probs == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("phones", "expected"),
    [("a c b a", ["a c", "b a"]), ("a b c a", ["a b", "c a"]), ("a c SIL SIL SIL b a", ["a b", "c a"])],
)
def test_cross_word_variant_requires_both_words_and_no_pause(phones, expected):
    variants = {(("a", "b"), ("c", "a")): {(("a", "c"), ("b", "a")): 0.5, (("a", "b"), ("c", "a")): 0.5}}
    alignment = align_transcript(Transcript(parse_words("a b", "c a"), {1: variants}), synthesize_scores(phones))
    assert [" ".join(node.phones) for node, _, _ in alignment.segments if node.kind == NodeKind.WORD] == expected


def test_cross_word_variants_apply_at_both_ends_of_word():
    left = {(("a",), ("b", "a", "b")): {(("a",), ("c", "a", "b")): 1.0}}
    right = {(("b", "a", "b"), ("a",)): {(("b", "a", "c"), ("a",)): 1.0}}
    transcript = Transcript(parse_words("a", "b a b", "a"), {1: left, 2: right})
    alignment = align_transcript(transcript, synthesize_scores("a c a c a"))
    assert alignment.variants[1][("c", "a", "c")] == pytest.approx(1, abs=1e-3)


def test_insertions_and_deletions_are_labeled():
    fillers = FillerOptions(sil_prob=0.5, insertion_cost=4, deletion_cost=6)
    inserted = align_transcript(Transcript(parse_words("a", "a"), {}), synthesize_scores("a b c b a"), HMM, fillers, 2)
    expected = [(NodeKind.WORD, [0, 6]), (NodeKind.INSERTED, [6, 15]), (NodeKind.WORD, [15, 21])]
    assert [(segment.node.kind, segment.boundaries) for segment in inserted.segments] == expected
    deleted = align_transcript(
        Transcript(parse_words("a", "c b c", "a"), {}), synthesize_scores("a SIL a"), HMM, fillers
    )
    words = [segment for segment in deleted.segments if segment.node.kind != NodeKind.SILENCE]
    assert [segment.node.kind for segment in words] == [NodeKind.WORD, NodeKind.DELETED, NodeKind.WORD]
    assert [round(segment.confidence) for segment in words] == [1, 0, 1]


def test_best_ctc_path_matches_torchaudio(torchaudio_python):
    topology = Topology([create_ctc_unit(1 + i, 0) for i in range(30)], {str(1 + i): i for i in range(30)}, 31, 0)
    rng, cases, actual = np.random.default_rng(0), [], []
    for frame_count in rng.integers(40, 400, 40):
        scores = np.log(rng.dirichlet(np.ones(31) / 2, frame_count)).astype(np.float32)
        words = [rng.integers(1, 6, rng.integers(1, 5)).tolist() for _ in range(frame_count // 12)]
        transcript = Transcript([[Pronunciation(tuple(map(str, word)))] for word in words], {})
        actual.append(align_transcript(transcript, scores, topology, margin=3).pdf_ids.tolist())
        cases.append((scores.tolist(), [token for word in words for token in word]))
    script = (
        "import json, sys, torch, torchaudio.functional as f; print(json.dumps([f.forced_align("
        "torch.tensor([s]), torch.tensor([t], dtype=torch.int32))[0][0].tolist() for s, t in json.load(sys.stdin)]))"
    )
    process = subprocess.run([torchaudio_python, "-c", script], input=json.dumps(cases), capture_output=True, text=True)
    assert json.loads(process.stdout or "null") == actual, process.stderr
