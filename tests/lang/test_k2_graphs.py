"""Lang directories and training graphs, tested against real k2 in a subprocess."""

import math
import subprocess
import sys

import pytest
import torch

import lexadapt
from lexadapt.lang.icefall import k2_graphs
from tests.support.dialects import make_dialect_pair
from tests.support.dicts import LEXICON
from tests.support.graphs import enumerate_paths, format_loop_grammar, read_graph, read_symbol_table
from tests.support.k2_client import call_k2
from tests.support.manual import ROOT, extract_code_blocks


@pytest.fixture
def lang_dir(write, tmp_path):
    return lexadapt.prepare_k2(write("lexiconp.txt", LEXICON), tmp_path / "lang").directory


def approximate_losses(*probs):
    return pytest.approx([-math.log(prob) for prob in probs], abs=1e-4)


def test_k2_loads_graphs_written_by_adapt(k2_python, tmp_path):
    result = lexadapt.adapt(*make_dialect_pair(), tmp_path / "out", method="tbl")
    expected = {"is_sorted": True, "word_count": len(result.lexicon) + 2, "is_inverse_equal": True}
    assert call_k2(k2_python, "inspect_graphs", lang_dir=tmp_path / "out/lang_k2") == expected


@pytest.mark.parametrize(("weights", "expected"), [((1, 0.4), "sea"), ((0.4, 1), "see")])
def test_decoding_selects_homophone_with_higher_weight(k2_python, write, tmp_path, weights, expected):
    lexicon = write("lexiconp.txt", "sea 1 Z IY\nsee 1 S EY\nsea {} S IY\nsee {} S IY\n".format(*weights))
    lang_dir = lexadapt.prepare_k2(lexicon, tmp_path / "lang").directory
    words = read_symbol_table(lang_dir / "words.txt")
    arguments = {"lang_dir": lang_dir, "grammar": format_loop_grammar(words), "utterance": "S S IY"}
    assert call_k2(k2_python, "decode_word_ids", **arguments) == [words[expected]]


@pytest.mark.parametrize("options", [{}, {"from_icefall_lexicon": True}, {"need_repeat_flag": True}])
def test_training_graphs_weight_each_variant_by_its_probability(k2_python, lang_dir, options):
    texts = ["a route", "a route", "zorvex see", ""]
    utterances = ["AH R UW T T", "EY SIL R AW T", "SPN <eps> S IY IY", "<eps> <eps> SIL SIL SIL"]
    losses = call_k2(k2_python, "compute_ctc_losses", lang_dir=lang_dir, texts=texts, utterances=utterances, **options)
    assert losses == approximate_losses(0.8 * 2 / 3 / 8, 0.2 / 3 / 8, 1 / 8, 1 / 2)


def test_normalization_excludes_multiword_paths(k2_python, write, tmp_path):
    write("multiwords.tsv", "a route\t0.5\tEY S\tR T\n")
    lang_dir = lexadapt.prepare_k2(write("lexiconp.txt", LEXICON), tmp_path / "lang", sil_prob=0).directory
    arguments = {"lang_dir": lang_dir, "texts": ["a route"] * 2, "utterances": ["AH R UW T", "EY S R T"]}
    assert call_k2(k2_python, "compute_ctc_losses", **arguments) == approximate_losses(0.8 * 2 / 3, 0.5 * 0.8 * 2 / 3)


def test_normalization_preserves_word_silence_factors(write, tmp_path):
    lexicon = write("lexiconp_silprob.txt", "a 1 0.2 2 0.5 AH\na 0.25 0.2 2 0.5 EY\n")
    tensors = torch.load(lexadapt.prepare_k2(lexicon, tmp_path / "lang").directory / "L.pt")
    weights = k2_graphs.normalize_scores(tensors["arcs"], tensors["aux_labels"])[tensors["aux_labels"] > 0].exp()
    assert sorted(weights.tolist()) == pytest.approx([0.2 * 0.5, 0.8 * 0.5, 0.2 * 2, 0.8 * 2])


def test_normalization_rejects_unknown_topology():
    arcs = torch.tensor([[0, 1, 1, 0], [1, 0, 2, 0], [0, 2, -1, 0]], dtype=torch.int32)
    with pytest.raises(lexadapt.LexadaptError, match="one linear path per pronunciation"):
        k2_graphs.normalize_scores(arcs, torch.tensor([0, 1, -1]))


def test_lexicon_fsa_matches_saved_graphs(k2_python, lang_dir, tmp_path):
    call_k2(k2_python, "save_lexicon_fsas", lang_dir=lang_dir, output_dir=tmp_path)
    for name in ("L.pt", "L_disambig.pt"):
        assert read_graph(tmp_path / name) == read_graph(lang_dir / name)
    route_id = read_symbol_table(lang_dir / "words.txt")["route"]
    paths = enumerate_paths(read_graph(tmp_path / "L_normalized.pt"), 1)
    assert sum(prob for (_, word_ids), prob in paths.items() if word_ids == (route_id,)) == pytest.approx(1)


def test_compiler_rejects_invalid_inputs(k2_python, lang_dir, write, tmp_path):
    no_oov_dir, corrupt_dir, mismatched_dir = (
        lexadapt.prepare_k2(write("a.txt", "a AH\nsea S IY\n"), tmp_path / name).directory for name in ("x", "y", "z")
    )
    (corrupt_dir / "L.pt").write_text("not a graph")
    (mismatched_dir / "words.txt").write_text("<eps> 0\na 1\n")
    cases = {
        "'zorvex' has no pronunciation": (lang_dir, "zorvex", "a"),
        "'zorvex' is not in the lexicon": (no_oov_dir, None, "a zorvex"),
        "no such file": (tmp_path / "missing", None, "a"),
        "corrupt": (corrupt_dir, None, "a"),
        "word ID 2": (mismatched_dir, None, "a"),
    }
    messages = call_k2(k2_python, "collect_compiler_errors", cases=list(cases.values()))
    for expected, message in zip(cases, messages, strict=True):
        assert expected in message


def test_documented_examples_run(k2_python, write, tmp_path):
    lexadapt.prepare_k2(write("lexiconp.txt", f"{LEXICON}the 1 DH AH\n"), tmp_path / "data/lang_phone")
    examples = extract_code_blocks(ROOT / "docs/icefall.md", "python")
    assert examples
    for code in examples:
        result = call_k2(k2_python, "run_example", code=code, directory=tmp_path, utterance="DH AH R AW T")
        assert result == {"loss": pytest.approx(-math.log(1 / 3 / 8), abs=1e-4), "is_fsa": True}


def test_package_exports_standalone_module_names():
    assert lexadapt.CtcTrainingGraphCompiler is k2_graphs.CtcTrainingGraphCompiler
    assert lexadapt.lexicon_fsa is k2_graphs.lexicon_fsa


def test_help_and_star_import_do_not_require_k2():
    code = "import sys; sys.modules['k2'] = None; import lexadapt; from lexadapt import *; help(lexadapt)"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
    assert "lexadapt" in process.stdout
