"""Detection of lexicon errors."""

from lexadapt import Lexicon, suspects
from tests.support.dialects import generate_words, make_dialect_pair


def test_injected_typing_errors_are_top_suspects():
    source, target = make_dialect_pair(600, 600)
    corrupted_words = [word for word in target if word.startswith("p")][:3]
    corrupted = Lexicon.from_phones(
        (w, ("b", *v.phones[1:]) if w in corrupted_words else v.phones) for w, v in target.iter_entries()
    )
    for related in (None, source, source.select_words(word for word in source if word != corrupted_words[0])):
        outliers = suspects(corrupted, source=related, top=6).entries
        assert set(corrupted_words) <= {
            suspect.word for suspect in outliers if suspect.expected == target[suspect.word][0].phones
        }


def test_words_with_unseen_characters_are_listed_as_unscored():
    lexicon = Lexicon.from_phones([*((word, word) for word in generate_words(60)), ("b2b", "z")])
    assert suspects(lexicon).unscored_words == ["b2b"]
