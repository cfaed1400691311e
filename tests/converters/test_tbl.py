import json
import random
import subprocess
import sys
from functools import partial

import pytest

import lexadapt
from lexadapt import LexadaptError, Lexicon, expand, load_model
from tests.support.dialects import apply_dialect_rules, generate_words, make_dialect_pair, parse_lexicon, to_prob_table

learn = partial(lexadapt.learn, method="tbl")


def rename_phones(lexicon, prefix):
    return Lexicon.from_phones((w, [f"{prefix}{ord(p)}" for p in v.phones]) for w, v in lexicon.iter_entries())


def test_learner_recovers_known_rules_with_classes_and_statistics():
    source, target = make_dialect_pair()
    converter = learn(source, target).converter
    rules = {rule.text.split(" ->")[0]: rule for rule in converter.rules.corrections}
    assert set(rules) == {"r", "t", "l"} or set(rules) == {"r", "t", "m"}
    assert rules["r"].text == "r -> ∅ / _ {[consonant] #}"
    assert rules["r"].statistics.correct_count == sum(
        word.count("r") - apply_dialect_rules(word).count("r") for word in target
    )
    assert rules["r"].statistics.incorrect_count == 0
    assert all(target[word][0].phones.count("r") < word.count("r") for word in rules["r"].statistics.examples)
    converted = expand(source, model=converter).lexicon
    assert [converted[word][0].phones for word in source] == list(map(apply_dialect_rules, source))


@pytest.mark.parametrize("input", ["gp2p", "p2p"])
def test_learner_supports_disjoint_phone_sets(input):
    source, target = make_dialect_pair()
    source, target = rename_phones(source, "s"), rename_phones(target, "t")
    converted = expand(source, model=learn(source, target, input=input).converter).lexicon
    assert all(converted[word][0].phones == tuple(f"t{ord(p)}" for p in apply_dialect_rules(word)) for word in source)


def test_letter_features_disambiguate_merged_source_phones():
    words = generate_words(400)
    source = Lexicon.from_phones((word, word.replace("e", "i")) for word in words)
    target = Lexicon.from_phones((word, word) for word in words[:300])
    correct_counts = {}
    for input in ("gp2p", "p2p"):
        converted = expand(source, model=learn(source, target, input=input).converter).lexicon
        correct_counts[input] = sum(converted[word][0].phones == tuple(word) for word in words[300:])
    assert correct_counts["gp2p"] == 100
    assert correct_counts["p2p"] < 80


def test_rule_probability_matches_observed_rate():
    rng, words = random.Random(1), generate_words(3000)
    source = Lexicon.from_phones((word, word) for word in words)
    target = Lexicon.from_phones((w, w[:-1] + "ŋ" if w[-1] == "n" and rng.random() < 0.75 else w) for w in words)
    converted = expand(parse_lexicon("ban b a n"), model=learn(source, target, threshold=15).converter).lexicon
    assert to_prob_table(converted)["ban"] == pytest.approx({"b a ŋ": 0.75, "b a n": 0.25}, abs=0.05)


def test_saved_model_and_edited_rule_file_can_be_applied(tmp_path):
    source, target = make_dialect_pair()
    converter = learn(source, target, tmp_path / "model").converter
    assert to_prob_table(expand(source, model=tmp_path / "model").lexicon) == to_prob_table(
        expand(source, model=converter).lexicon
    )
    path = tmp_path / "model/rules.txt"
    path.write_text(path.read_text().replace("\nr -> ∅", "\n# r -> ∅") + "a -> ɑ / _ r\n")
    assert expand(parse_lexicon("bar b a r"), rules=path).lexicon["bar"][0].phones == ("b", "ɑ", "r")


def test_unseen_phones_are_replaced_or_reported_as_failures():
    source, target = make_dialect_pair()
    converter = learn(source, rename_phones(target, "t")).converter
    result = expand(parse_lexicon("Café k a z e; snow s n ☃"), model=converter)
    assert result.lexicon["Café"][0].phones[-1] == f"t{ord('e')}"
    assert "z as " in result.notes[0]
    assert result.failures == {"snow": "no training word has the phone ☃"}
    assert expand(parse_lexicon("z z"), model=converter).lexicon["z"]
    with pytest.raises(LexadaptError, match="most phones of the lexicon are unseen in training"):
        expand(parse_lexicon("cat K AE1 T; strength S T R EH1 NG TH; job JH AA1 B"), model=converter)


@pytest.mark.parametrize(("header", "message"), [('{"format": "lexadapt', "corrupt"), (None, "version 2")])
def test_load_model_rejects_corrupt_header_and_newer_version(tmp_path, header, message):
    learn(parse_lexicon("a a"), parse_lexicon("a e"), tmp_path / "model")
    path = tmp_path / "model/model.json"
    path.write_text(header or json.dumps(json.loads(path.read_text()) | {"version": 2}))
    with pytest.raises(LexadaptError, match=f"model.json: .*{message}"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(("pair", "baseline_error"), [("nl-af", 13.15), ("cmu-britfone", 13.44)])
def test_dev_word_error_does_not_exceed_decision_tree_baseline(reference_data, tmp_path, pair, baseline_error):
    def run_pairs_tool(*arguments):
        return subprocess.check_output([sys.executable, reference_data / "tools/pairs.py", *arguments], cwd=tmp_path)

    run_pairs_tool("split", pair, ".")
    model = learn(tmp_path / "source.tsv", tmp_path / "dev-train.tsv").converter
    expand(tmp_path / "source.tsv", tmp_path / "hypotheses.tsv", model=model)
    assert json.loads(run_pairs_tool("score", "dev.tsv", "hypotheses.tsv"))["word_error"] <= baseline_error
