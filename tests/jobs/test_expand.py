import pytest

import lexadapt
from lexadapt import LexadaptError, expand, explain, learn, parse_rules, read_lexicon
from tests.support.dialects import make_dialect_pair, parse_lexicon, to_prob_table

RULES = parse_rules("k -> x 30% | ∅ 4% / _ #\nt -> d 40% / _ # a")


def test_min_prob_prunes_and_renormalizes():
    lexicon = parse_lexicon("w a k")
    assert to_prob_table(expand(lexicon, rules=RULES).lexicon) == {"w": {"a k": 0.66, "a x": 0.3, "a": 0.04}}
    assert to_prob_table(expand(lexicon, rules=RULES, min_prob=0.05).lexicon) == {"w": {"a k": 0.6875, "a x": 0.3125}}
    assert to_prob_table(expand(lexicon, rules=RULES, min_prob=1).lexicon) == {"w": {"a k": 1}}


def test_tsv_is_sum_normalized_and_lexiconp_is_max_normalized(tmp_path):
    for name in ("out.tsv", "lexiconp.txt"):
        expand(parse_lexicon("w a k"), tmp_path / name, rules=RULES, max_variants=2)
    assert (tmp_path / "out.tsv").read_text() == "w\t0.6875\ta k\nw\t0.3125\ta x\n"
    assert (tmp_path / "lexiconp.txt").read_text() == "w\t1\ta k\nw\t0.454545\ta x\n"


def test_non_speech_words_and_silence_probs_are_preserved(write):
    lexicon = read_lexicon(write("a.dict", "<unk>\t1\t0.3\t1\t1\tspn\nw\t1\t0.2\t1.5\t0.5\ta k\n"))
    result = expand(lexicon, rules=parse_rules("[any] -> o 40% / _ #")).lexicon
    assert to_prob_table(result)["<unk>"] == {"spn": 1}
    assert [variant.silence for variant in result["w"]] == [(0.2, 1.5, 0.5)] * 2


def test_explain_matches_expand_with_model_and_rules():
    source, target = make_dialect_pair()
    options = {
        "model": learn(source, target, method="tbl").converter,
        "rules": parse_rules("ɾ -> d 30%\na -> e 20% spelled _ r"),
    }
    expanded = expand(source, **options).lexicon
    words = [word for word in source if "ɾ" in expanded[word][0].phones and "ar" in word]
    assert words
    for word, variants in explain([word.upper() for word in words], source, **options):
        assert [v.phones for v in variants] == [v.phones for v in expanded[word]]
        assert [v.prob for v in variants] == pytest.approx([v.prob for v in expanded[word]])
        assert all(
            derivation.base == tuple(word) and derivation.phones == v.phones
            for v in variants
            for derivation in v.derivations
        )


def test_new_epsilon_phone_emits_warning(write):
    rules = lexadapt.parse_rules("t -> ε")
    assert "for a deletion write ∅" in lexadapt.expand(write("a.txt", "at a t\n"), rules=rules).notes[0]
    assert not lexadapt.expand(write("b.txt", "et ε t\n"), rules=rules).notes


def test_explain_applies_cross_word_rules_to_phrase():
    lexicon = parse_lexicon("at a t; all a l")
    ((_, variants),) = explain("at all", lexicon, rules=RULES)
    assert {v.phones: v.prob for v in variants} == {("a", "t", "", "a", "l"): 0.6, ("a", "d", "", "a", "l"): 0.4}
    with pytest.raises(LexadaptError, match="'zorvex' is not in the lexicon"):
        explain("at zorvex", lexicon, rules=RULES)
