from lexadapt.text.words import match_words


def test_match_words_applies_turkish_case_rules():
    assert match_words(["kız", "kiz", "iki"], ["KIZ", "İKİ"]) == {"kız": "KIZ", "iki": "İKİ"}


def test_match_words_prefers_nfc_over_case_folding():
    matches = match_words(["café", "us", "US", "Paris", "may"], ["cafe\u0301", "us", "PARIS", "May", "MAY"])
    assert matches == {"café": "cafe\u0301", "us": "us", "Paris": "PARIS"}
