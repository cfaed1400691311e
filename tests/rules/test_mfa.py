import re

import pytest
import yaml

from lexadapt import LexadaptError, convert_rules, expand, read_rules
from tests.support.dialects import parse_lexicon, to_prob_table

LEXICON = parse_lexicon("bat b a t; tap t a p; atta a t a; chat tʃ a tʲ; no no 1")


def make_mfa_rule(segment, replacement, before="", after="", **extra_fields):
    return {
        "segment": segment,
        "replacement": replacement,
        "preceding_context": before,
        "following_context": after,
        **extra_fields,
    }


@pytest.mark.parametrize(
    ("rule", "word", "expected"),
    [
        (make_mfa_rule("t", "", after="$"), "bat", {"b a t": 0.5, "b a": 0.5}),
        (make_mfa_rule("[tb]", "d", before="^", probability=0.2), "tap", {"t a p": 0.8, "d a p": 0.2}),
        (make_mfa_rule("t[ʲʷ]?", "ʔ", before="[^ ]*a", after="$"), "chat", {"tʃ a tʲ": 0.5, "tʃ a ʔ": 0.5}),
        (make_mfa_rule("", "ə", before="t", after="a"), "atta", {"a t a": 0.5, "a t ə a": 0.5}),
        (make_mfa_rule("a", "e", after="(?:t a|p)"), "atta", {"a t a": 0.5, "e t a": 0.5}),
        (make_mfa_rule("a t", "e"), "bat", {"b a t": 0.5, "b e": 0.5}),
    ],
)
def test_imported_rules_produce_expected_variants(write, rule, word, expected):
    result = expand(LEXICON, rules=write("r.yaml", yaml.safe_dump({"rules": [rule]})))
    assert to_prob_table(result.lexicon)[word] == expected
    assert "each makes one pass" in result.notes[0]


def test_dialects_become_regions_and_unquoted_scalars_stay_strings(write):
    text = "dialects:\n  us:\n  - segment: no\n    replacement: 1\n    preceding_context:\n    following_context: 1\n"
    assert to_prob_table(expand(LEXICON, rules=write("r.yml", text), region="us").lexicon)["no"] == {
        "no 1": 0.5,
        "1 1": 0.5,
    }


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (make_mfa_rule("", "a", before="a"), "MFA would never terminate"),
        (make_mfa_rule("", "ə", after="[tp]"), "MFA would never terminate"),
        (make_mfa_rule("t", "t s"), "MFA would never terminate"),
        (make_mfa_rule("t", "d", probability=0), "the probability is '0'"),
        (make_mfa_rule("t", "d", probability=float("nan")), "the probability is '.nan'"),
        (make_mfa_rule("t(", "d"), "not a regular expression"),
        (make_mfa_rule("t", "d", extra="x"), "the key 'extra' is unknown"),
        (make_mfa_rule("t", "d", after=".*"), "Pass `lexicon`"),
        ({"segment": "t"}, "has no preceding_context"),
    ],
)
def test_invalid_yaml_rule_raises_with_line(write, rule, message):
    with pytest.raises(LexadaptError, match=rf"r\.yaml:\d: .*{message}"):
        read_rules(write("r.yaml", yaml.safe_dump({"rules": [rule]})))


def test_exported_regexes_match_same_words_and_round_trip(write, tmp_path):
    rules = write("r.txt", '{t tʲ} -> "?" 30% / [vowel] _ {[consonant] #}\nregion x:\nb -> p 0.4 / # _\n')
    convert_rules(rules, tmp_path / "r.yaml", lexicon=LEXICON)
    document = yaml.safe_load((tmp_path / "r.yaml").read_text())
    word_final_rule = next(rule for rule in document["rules"] if rule["following_context"] == "$")
    pattern = f"(?:^| ){word_final_rule['preceding_context']} {word_final_rule['segment']}$"
    assert [word for word in LEXICON if re.search(pattern, " ".join(LEXICON[word][0].phones))] == ["bat", "chat"]
    assert document["dialects"] == {"x": [make_mfa_rule("b", "p", before="^", probability=0.4)]}
    original, reimported = (
        expand(LEXICON, rules=path, region="x", max_variants=9) for path in (rules, tmp_path / "r.yaml")
    )
    assert to_prob_table(original.lexicon) == to_prob_table(reimported.lexicon)


def test_export_reports_unsupported_rules(write, tmp_path):
    rules = write("r.txt", "a -> e spelled <a>\nt -> d / _ # a\n∅ -> a / a _\nb -> p\n")
    notes = convert_rules(rules, tmp_path / "r.yaml")
    assert "obligatory" in notes[0]
    assert [re.search(r":(\d): omitted", note)[1] for note in notes[1:]] == ["1", "2", "3"]
    assert len(yaml.safe_load((tmp_path / "r.yaml").read_text())["rules"]) == 1
