"""The `evaluate` job, and cross-validation."""

import json
from functools import partial

from lexadapt import Lexicon, evaluate, suspects, write_lexicon
from tests.support.dialects import apply_dialect_rules, generate_words, make_dialect_pair


def test_evaluate_reports_each_system_and_compares_them(cli, tmp_path):
    words = generate_words(600)
    write_lexicon(Lexicon.from_phones((word, word.replace("e", "i")) for word in words), tmp_path / "source.tsv")
    write_lexicon(Lexicon.from_phones((word, apply_dialect_rules(word)) for word in words), tmp_path / "target.tsv")
    arguments = (
        "evaluate source.tsv target.tsv --method tree --input gp2p --input p2p --folds 3 --plot curve.svg".split()
    )
    metrics = json.loads(cli(*arguments, "--json").out)
    gp2p, p2p = metrics["systems"].values()
    assert gp2p["word_count"] == metrics["before"]["word_count"] == 600
    assert p2p["word_interval"][1] < gp2p["word_interval"][0] <= gp2p["word_accuracy"]
    assert gp2p["word_error_reduction"] == 1 - gp2p["word_errors"] / metrics["before"]["word_errors"]
    assert next(iter(p2p["error_types"])) == "wrong vowel"
    assert metrics["comparisons"][0]["p"] < 1e-6
    assert list(metrics["curves"]["tree gp2p"]) == ["100", "200", "400"]
    assert "Training words" in (tmp_path / "curve.svg").read_text()
    assert "p = " in cli(*arguments).out


def test_parallel_folds_match_serial_folds_and_small_jobs_run_in_process():
    source, target = make_dialect_pair(300, 260)
    for job in (partial(evaluate, source, target, method="tree"), partial(suspects, target)):
        serial_steps, parallel_steps = [], []
        result = job(folds=2, progress=lambda *step, steps=serial_steps: steps.append(step))
        assert job(folds=2, nj=2, progress=lambda *step, steps=parallel_steps: steps.append(step)) == result
        assert any(stage.endswith("fold 2 of 2: aligning") for stage, _, _ in serial_steps)
        assert [done for _, done, _ in parallel_steps] == list(range(parallel_steps[0][2] + 1))


def test_held_out_words_are_excluded_from_training():
    """Each word ends in a unique phone, which a model can predict only if it was trained on that word."""
    words = generate_words(60)
    source = Lexicon.from_phones((word, word) for word in words)
    target = Lexicon.from_phones((word, [*word, f"x{number}"]) for number, word in enumerate(words))
    result = evaluate(source, target, method=["tbl", "tree"], threshold=1, folds=3, curve=False)
    assert [score.correct_words for score in result.scores.values()] == [set(), set()]
