import unicodedata

import pytest

from lexadapt.text.tokenizer import TranscriptTokenizer

LEXICON = ["don't", "'em", "dogs'", "dogs", "in", "in.", "a.m.", "mr.", "well-known", "rock", "roll", "café", "<unk>"]
LEXICON += ["US", "us", "l'", "homme", "null", "#1", "tis", "'tis", "McCoy", "...ellipsis", "((um))", "../in"]


@pytest.mark.parametrize(
    ("transcript", "entries"),
    [
        ("Don’t, DON'T!", "don't don't"),
        ("“Rock—roll” (rock/roll)...", "rock roll rock roll"),
        ("'em dogs' 'dogs' ‘tis’", "'em dogs' dogs tis"),
        ("in. Mr. A.M., well-known.", "in mr. a.m. well-known"),
        (unicodedata.normalize("NFD", "CAFÉ"), "café"),
        ("US us Us MCCOY", "US us us McCoy"),
        ("<s> <UNK> [laugh] , - </s>", "<unk> [laugh]"),
        ("...ELLIPSIS ((um)) ../in ...in in...", "...ellipsis ((um)) ../in in in"),
        ("L’homme", "l' homme"),
        ("null #1 3.5 zorvex's rock-zorvex &", "null #1 3.5 zorvex's rock zorvex &"),
        ("ro\u00adck\u00a0roll", "rock roll"),
    ],
)
def test_tokenizer_normalizes_punctuation_and_case(transcript, entries):
    assert [token.entry for token in TranscriptTokenizer(set(LEXICON)).tokenize(transcript)] == entries.split()


def test_token_keeps_input_text_and_oov_entry_follows_lexicon_case():
    assert TranscriptTokenizer({"DON'T"}).tokenize("“Don’t, Zorvex!”") == [("Don’t", "DON'T"), ("Zorvex", "ZORVEX")]
