from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.metrics.attribution import attribute_errors

BASELINE = Lexicon.from_phones((word, [word]) for word in "abcdx")


def test_only_changed_errors_are_attributed_to_new_variants():
    def parse_variants(text):
        return [(word[0], (word,)) for word in text.split()]

    references = {
        "corrected": ["a", "b"],
        "substituted": ["a", "b"],
        "inserted": ["a", "b"],
        "unchanged": ["a", "b", "c"],
    }
    before = {
        "corrected": ["x", "b"],
        "substituted": ["a", "b"],
        "inserted": ["a", "b"],
        "unchanged": ["x", "a", "b", "d"],
    }
    after = {"corrected": "a1 b1", "substituted": "a c1", "inserted": "a c1 b", "unchanged": "c1 a b d1"}
    attribution = attribute_errors(
        references, before, {name: parse_variants(text) for name, text in after.items()}, BASELINE
    )
    assert attribution.corrected == {("a", ("a1",)): 1}
    assert attribution.substituted_words == {("c", ("c1",)): {"b": 1, "": 1}}
    assert attribution.decoded["c", ("c1",)] == 3
