"""Beam search, compared with exhaustive enumeration of sentences."""

import itertools
import math

import numpy as np
import pytest

import lexadapt
from lexadapt.acoustic.phone_set import PhoneSet, apply_state_tying, build_state_tying
from lexadapt.graph.language_model import read_language_model
from lexadapt.graph.openfst import write_fst
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation
from lexadapt.search.beam_search import BeamOptions, recover_pronunciations, run_beam_search
from lexadapt.search.decoding_graph import build_context_hmm_fst, build_decoding_graph, build_monophone_hmm_fst
from lexadapt.search.topology import Topology, create_ctc_unit, create_hmm_unit
from tests.support.arpa import read_arpa_table

WEIGHTS = {"a": {"x": 1.0, "yx": 0.4}, "b": {"xy": 1.0}, "c": {"y": 1.0, "x": 0.25}}
LEXICON = Lexicon(
    {
        word: tuple(Pronunciation(tuple(phones), weight / sum(weights.values())) for phones, weight in weights.items())
        for word, weights in WEIGHTS.items()
    }
)


def decode_scores(directory, hmm, scores, arpa):
    graph = build_decoding_graph(LEXICON, [], None, read_language_model(arpa), hmm, directory)
    write_fst(graph.fst, directory / "graph.fst", "ilabels")
    with_garbage = np.hstack([scores, np.full((len(scores), 1), -1e4)]).astype("f4")
    best = run_beam_search(directory / "graph.fst", with_garbage, hmm.marker_pdf_ids, BeamOptions(99, 10**6))
    words = [graph.words[label] for label in best.labels]
    variants = [graph.pronunciations[word] for word in words]
    return best, words, recover_pronunciations(best.units, variants, hmm.topology.silence_unit)


def compute_phone_sequence_costs(scores, is_ctc):
    """Enumerate all pdf sequences. Pdf 0 is the blank; in an HMM, a run of one pdf is one or more phones."""
    costs = {}
    for path in itertools.product(range(not is_ctc, 3), repeat=len(scores)):
        runs = [(" xy"[pdf_id], len(list(run))) for pdf_id, run in itertools.groupby(path) if pdf_id]
        for counts in itertools.product(*(range(1, 2 if is_ctc else length + 1) for _, length in runs)):
            phones = "".join(phone * count for (phone, _), count in zip(runs, counts, strict=True))
            costs[phones] = min(costs.get(phones, math.inf), -scores[range(len(path)), path].sum())
    return costs


@pytest.mark.parametrize("is_ctc", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_beam_search_finds_lowest_cost_sentence(tmp_path, write, is_ctc, seed):
    arpa = tmp_path / "lm.arpa"
    lexadapt.learn_lm(write("text.txt", "a b\nb c a\na a c\nc\n"), arpa, order=1)
    units = [create_ctc_unit(pdf_id, 0) if is_ctc else create_hmm_unit([pdf_id]) for pdf_id in (1, 2)]
    scores, table = np.random.default_rng(seed).normal(0, 3, (5, 3)), read_arpa_table(arpa)
    acoustic_costs, costs = compute_phone_sequence_costs(scores, is_ctc), {}
    entries = [(word, variant, weight) for word in WEIGHTS for variant, weight in WEIGHTS[word].items()]
    for sentence in (s for length in range(6) for s in itertools.product(entries, repeat=length)):
        if (phones := "".join(variant for _, variant, _ in sentence)) in acoustic_costs:
            lm_score = sum(table[word,][0] for word in [*(word for word, *_ in sentence), "</s>"]) * math.log(10)
            key = tuple((word, variant) for word, variant, _ in sentence)
            costs[key] = acoustic_costs[phones] - lm_score - sum(math.log(weight) for *_, weight in sentence)
    hmm = build_monophone_hmm_fst(Topology(units, {"x": 0, "y": 1}, 3, 0 if is_ctc else None))
    best, words, variants = decode_scores(tmp_path, hmm, scores, arpa)
    assert best.cost == pytest.approx(min(costs.values()), abs=0.01)
    assert costs[tuple(zip(words, map("".join, variants), strict=True))] == pytest.approx(best.cost, abs=0.01)


def test_context_hmm_accepts_tied_training_labels(tmp_path, write):
    phones = PhoneSet(["sil", "x", "y"], {}, "ipa")
    labels = np.repeat([3 * unit + state for unit in (0, 1, 2, 2, 0, 1, 2, 0) for state in range(3)], 2)
    tying = build_state_tying([labels] * 10, phones.pdf_count)
    # Both occurrences of x have the same 2 contexts, and the three of y have 4 distinct contexts.
    assert tying.max() + 1 == 9 + 2 + 4
    lexadapt.learn_lm(write("text.txt", "b c b\na\n"), tmp_path / "lm.arpa")
    hmm = build_context_hmm_fst(phones.build_initial_topology(), tying, np.full(9, 0.5))
    scores = np.where(np.eye(tying.max() + 1)[apply_state_tying(labels, tying)], 0.0, -50.0)
    best, words, variants = decode_scores(tmp_path, hmm, scores, tmp_path / "lm.arpa")
    assert (words, variants) == (["b", "c", "b"], [("x", "y"), ("y",), ("x", "y")])
    assert best.cost < 25
