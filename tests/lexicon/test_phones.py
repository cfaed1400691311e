import pytest

from lexadapt import LexadaptError, read_lexicon
from lexadapt.lexicon.phones.features import compute_phone_features, infer_vowels
from lexadapt.lexicon.phones.maps import map_phones, read_phone_map, remove_stress, transliterate_lexicon
from lexadapt.lexicon.phones.segments import segment_ipa
from tests.support.dialects import VOWELS, generate_words, parse_lexicon, to_prob_table


@pytest.mark.parametrize(
    ("alphabet", "phones", "ipa"),
    [
        ("arpabet", "CH AH1 N AH0 ER0 G OY2", "tʃ ˈʌ n ə ɚ ɡ ˌɔɪ"),
        ("xsampa", 'p_h "{ r\\ 9y t_0 A:', "pʰ ˈæ ɹ œy t̥ ɑː"),
        ("disc", "K L M } | G w", "ɛi œy ɑu ʉ øː ɣ ʋ"),
        ("yapa", "E:j @:9 O:w Y & S", "ɛi œy ɑu ʉ øː ʃ"),
    ],
)
def test_alphabets_round_trip_through_ipa(alphabet, phones, ipa):
    ipa_lexicon = transliterate_lexicon(parse_lexicon(f"w {phones}"), alphabet, "ipa")
    assert to_prob_table(ipa_lexicon) == {"w": {ipa: 1}}
    assert to_prob_table(transliterate_lexicon(ipa_lexicon, "ipa", alphabet)) == {"w": {phones: 1}}


def test_unmapped_phone_error_lists_affected_words():
    with pytest.raises(LexadaptError, match=r"ɬ \(in 2, such as llan\)"):
        transliterate_lexicon(parse_lexicon("llan ɬ æ n; pell p ɛ ɬ"), "ipa", "arpabet")


def test_phone_map_sums_probabilities_of_merged_variants(write):
    lexicon = read_lexicon(write("a.tsv", "a\t0.5\tAH0 R\na\t0.3\tAH1\na\t0.2\tEY1\n"))
    table = read_phone_map(write("map", "R ∅\nEY E I\n"))
    assert to_prob_table(map_phones(remove_stress(lexicon), table)) == {"a": {"AH": 0.8, "E I": 0.2}}


@pytest.mark.parametrize("text", ["a b c\n", "a\tb c\r\n", "a,b c\n", '"a";"b c"\n', '"a"\t"b c"\n'])
def test_phone_map_accepts_spreadsheet_formats(write, text):
    assert read_phone_map(write("map", text)) == {"a": ("b", "c")}


def test_phone_map_rejects_third_column(write):
    with pytest.raises(LexadaptError, match="map:1: the line has 3 columns"):
        read_phone_map(write("map", "a\tb\trare\n"))


def test_segment_ipa_attaches_diacritics_to_letters():
    assert segment_ipa("'t͡ʃãː.ˌpʰn̩") == ("t͡ʃ", "ˈãː", "pʰ", "ˌn̩")


def test_features_cover_rhotic_vowels_and_ascii_g():
    features = compute_phone_features(["ɚ", "g", "tʃ", "aɪ", "☃"], "ipa")
    assert {"vowel", "rhotic"} <= features["ɚ"]
    assert {"voiced", "velar", "stop"} <= features["g"]
    assert "affricate" in features["tʃ"]
    assert "diphthong" in features["aɪ"]
    assert features["☃"] == frozenset()


def test_ligatures_and_withdrawn_letters_have_features_of_replacements():
    old, new = (
        list(compute_phone_features(phones.split(), "ipa").values()) for phones in ("ʥ ɷː ɩ ɼ ʚ", "dʑ ʊː ɪ r ɞ")
    )
    assert old == new
    assert all(old)


def test_infer_vowels_detects_vowels_among_opaque_symbols():
    words = [[f"x{ord(letter)}" for letter in word] for word in generate_words(500)]
    assert infer_vowels(words, {}) == {f"x{ord(letter)}" for letter in VOWELS}
