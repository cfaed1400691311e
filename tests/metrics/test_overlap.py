from lexadapt import diff
from lexadapt.metrics.accuracy import ErrorCounts, count_pronunciation_errors
from tests.support.dialects import parse_lexicon


def test_overlap_and_confusions_match_expected_counts():
    first = parse_lexicon("car k ɑ ɹ; bar b ɑ ɹ; go ɡ oʊ; my m aɪ; my m a; only o n")
    result = diff(first, parse_lexicon("CAR k ɑ; BAR b ɑ; GO ɡ əʊ; MY m aɪ"))
    assert (result.first_words, result.second_words, result.overlap.words) == (5, 4, (1, 4))
    assert result.overlap.phones == {"all": (7, 10), "consonants": (4, 6), "vowels": (2, 2), "diphthongs": (1, 2)}
    assert [row[:4] for row in result.overlap.confusions] == [("ɹ", (), 2, 1), ("oʊ", ("əʊ",), 1, 1)]


def test_different_alphabets_are_compared_in_ipa():
    result = diff(parse_lexicon("chin CH IH1 N; go G OW1"), parse_lexicon("chin t͡ʃ ɪ n; go g oʊ"))
    assert result.overlap.words == (2, 2)
    assert len(result.notes) == 2


def test_hypothesis_is_scored_against_nearest_reference_variant():
    reference = parse_lexicon("a x y; a x y z w; b x; c x y")
    assert count_pronunciation_errors({"a": ("x", "y", "z", "q"), "b": ("x",)}, reference) == ErrorCounts(3, 2, 7, 3)
