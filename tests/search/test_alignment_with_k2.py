"""Path scores and posteriors, compared with k2's intersection of the emissions with CTC, L and the transcript."""

import numpy as np
import pytest
from scipy.special import log_softmax

import lexadapt
from lexadapt.emissions.factory import read_topology
from lexadapt.graph.symbols import read_symbols
from lexadapt.graph.transcript import FillerOptions, Transcript
from lexadapt.search.viterbi_aligner import ViterbiAligner, add_garbage_scores
from tests.support.k2_client import call_k2

# Each word's weights sum to 1, so L and the aligner use the same values. Only one variant has the phone q.
LEXICON = "!SIL 1 SIL\n<unk> 1 SPN\nx 0.7 a b\nx 0.3 a q\ny 0.5 b\ny 0.4 b a a\ny 0.1 c\nz 1 c a\n"
WORDS = ["y", "x", "y", "z", "y"]


@pytest.mark.parametrize("seed", range(4))
def test_path_scores_and_variant_posteriors_match_k2(k2_python, write, tmp_path, seed):
    lexicon = lexadapt.read_lexicon(write("lexiconp.txt", LEXICON))
    lang_dir = lexadapt.prepare_k2(tmp_path / "lexiconp.txt", tmp_path / "lang").directory
    token_ids, word_ids = (read_symbols(lang_dir / name) for name in ("tokens.txt", "words.txt"))
    topology = read_topology(lang_dir / "tokens.txt", "ctc", None, "utf-8")
    log_probs = log_softmax(np.random.default_rng(seed).normal(0, 2, (40, topology.pdf_count)), 1).astype(np.float32)
    arguments = {"word_ids": [word_ids[word] for word in WORDS], "token_id": token_ids["q"]}
    expected = call_k2(k2_python, "score_transcript", lang_dir=lang_dir, log_probs=log_probs.tolist(), **arguments)

    aligner = ViterbiAligner(topology, FillerOptions())
    graph = aligner.compile_transcript(Transcript([lexicon[word] for word in WORDS], {}))
    alignment = aligner.align_frames(graph, add_garbage_scores(log_probs, topology, 3))
    assert alignment.score == pytest.approx(expected["best_score"], abs=1e-3)
    assert alignment.total_score == pytest.approx(expected["total_score"], abs=1e-3)
    assert alignment.variants[1]["a", "q"] == pytest.approx(expected["posterior"], abs=1e-3)
