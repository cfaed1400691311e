from pathlib import Path

import pytest

from lexadapt import expand, read_lexicon, read_rules
from lexadapt.rules.parse import BUNDLED_RULES_DIRECTORY
from tests.support.dialects import to_prob_table

ENGLISH, DUTCH = "cmudict/cmudict.dict", "ipa-dict/nl.txt"


@pytest.mark.parametrize(
    ("name", "lexicon", "word", "expected_best"),
    [
        ("non-rhotic-english", ENGLISH, "farmer", "F AA1 M AH0"),
        ("casual-american", ENGLISH, "water", "W AO1 DX ER0"),
        ("flemish", DUTCH, "politie", "p oː l ˈiː s iː"),
        ("limburg-dutch", DUTCH, "goed", "ʝ ˈuː t"),
    ],
)
def test_every_bundled_rule_matches_in_real_lexicon(lexicons, name, lexicon, word, expected_best):
    full_lexicon = read_lexicon(lexicons / lexicon)
    sample = full_lexicon.select_words(
        [word, *(w for index, w in enumerate(full_lexicon) if index % 10 == 0 or len(w) < 5)]
    )
    assert next(iter(to_prob_table(expand(sample, rules=name).lexicon)[word])) == expected_best
    for region in read_rules(name).regions or [None]:
        assert not [note for note in expand(sample, rules=name, region=region).notes if "matched no word" in note]


def test_conf_rule_files_equal_bundled_sets():
    conf_files = {path.name: path.read_text() for path in (Path(__file__).parents[2] / "conf").glob("*.rules")}
    assert conf_files == {path.name: path.read_text() for path in BUNDLED_RULES_DIRECTORY.glob("*.rules")}
    assert len(conf_files) == 4
