import math

import numpy as np
import pytest

from lexadapt import LexadaptError, Lexicon, read_lexicon, write_lexicon


def get_probs(lexicon, word):
    return {" ".join(variant.phones): variant.prob for variant in lexicon[word]}


@pytest.mark.parametrize(
    "variants",
    [
        {"W AO T ER": 0.7, ("W", "AO", "DX", "ER"): 0.3},
        {"W AO T ER": np.int64(14), " W AO  DX ER": np.float32(6)},
        [("W AO T ER", 0.7), [["W", "AO", "DX", "ER"], 0.3]],
        [("W AO T ER", 4), ("W AO DX ER", 3), (("W", "AO", "T", "ER"), 3)],
    ],
)
def test_from_dict_normalizes_and_merges_weighted_variants(variants, tmp_path):
    lexicon = Lexicon.from_dict({"water": variants, "new york": "N UW Y AO R K"})
    write_lexicon(lexicon, tmp_path / "out.tsv")
    for actual in (lexicon, read_lexicon(tmp_path / "out.tsv")):
        assert get_probs(actual, "water") == pytest.approx({"W AO T ER": 0.7, "W AO DX ER": 0.3})
        assert get_probs(actual, "new york") == {"N UW Y AO R K": 1}


def test_from_dict_gives_unweighted_variants_equal_probability():
    lexicon = Lexicon.from_dict({"the": ["DH AH", ("DH", "IY"), "DH AH"], "a": ["AH", "EY"]})
    assert get_probs(lexicon, "the") == {"DH AH": 0.5, "DH IY": 0.5}
    assert get_probs(lexicon, "a") == {"AH": 0.5, "EY": 0.5}
    assert lexicon.scale == "none"


def test_from_dict_accepts_pronunciation_records():
    lexicon = Lexicon.from_dict({"a": {"AH": 3, "EY": 1}})
    assert Lexicon.from_dict(lexicon) == lexicon


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({}, "not a non-empty dict"),
        ([("a", "AH")], "not a non-empty dict"),
        *(({word: "AH"}, "the word .* is invalid") for word in ("", " a", "a\tb", "a\nb", 1)),
        *(({"a": variants}, "'a' has 0 variants") for variants in ([], {}, None)),
        *(({"a": variants}, "the variant .* of 'a' is invalid") for variants in ("", [[]], [5], "AH " * 1001)),
        *(({"a": [[phone]]}, "the phone .* of 'a' is invalid") for phone in ("", "A H", "A\u00a0H", None)),
        *(({"a": {"AH": weight}}, "a weight of 'a' is") for weight in (0, -1, math.nan, math.inf, "0.5", None)),
        ({"a": [("AH", 0.5), "EY"]}, "only some variants of 'a' have a weight"),
        ({"a": [f"p{index} q" for index in range(1001)]}, "'a' has 1,001 variants"),
        ({"cat": ["K", "AE", "T"]}, "could be one pronunciation or several"),
    ],
)
def test_from_dict_rejects_invalid_entries(entries, message):
    with pytest.raises(LexadaptError, match=message) as raised:
        Lexicon.from_dict(entries)
    assert raised.value.mend
