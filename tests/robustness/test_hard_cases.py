"""End-to-end tests on inputs that other tools mishandle."""

import json

import pytest
import torch

import lexadapt
from tests.support.speech import write_utterance


def test_convert_writes_tabs_for_space_separated_input(cli, write, tmp_path):
    assert cli("convert", write("a.dict", "CAT  K AE1 T\n"), "b.dict").status == 0
    assert (tmp_path / "b.dict").read_text() == "CAT\tK AE1 T\n"


def test_mixed_weighted_and_unweighted_lines_compile_to_finite_weights(write, tmp_path):
    lang = lexadapt.prepare_k2(write("a.dict", "da 1 0.0 0.0 0.0 d a\nnet n e t\n"), tmp_path / "lang").directory
    scores = torch.load(lang / "L.pt")["arcs"][:, 3].contiguous().view(torch.float32)
    assert scores.isfinite().all()
    assert (lang / "lexicon.txt").read_text().endswith("da d a\nnet n e t\n")


@pytest.mark.parametrize(("prefix", "weights"), [("", [0.8, 0.2]), ("# ", [1])])
def test_explain_lists_applied_rules_and_ignores_commented_rule(cli, write, prefix, weights):
    files = ["--lexicon", write("a.txt", "thin TH IH N\n"), "--rules", write("r", f"N -> NG\n{prefix}TH -> S 20%\n")]
    variants = json.loads(cli("explain", "thin", *files, "--json").out)["thin"]
    assert [variant["prob"] for variant in variants] == pytest.approx(weights)
    (derivation,) = variants[-1]["derivations"]
    assert derivation["base"] == ["TH", "IH", "N"]
    assert [step["line"] for step in derivation["steps"] if step["changed"]] == [1, 2][: len(weights)]


def test_acoustic_evidence_overrides_high_rule_probability(toy, write, tmp_path):
    write_utterance(tmp_path / "corpus/a", ["thaw", "thaw"], ["TH AO1", "T AO1"])
    result = lexadapt.align(tmp_path / "corpus", toy / "american.dict", toy / "exp/am", rules=write("r", "TH -> T 90%"))
    assert [word.phones[0].label for word in result.timelines["a"].words] == ["TH", "T"]
