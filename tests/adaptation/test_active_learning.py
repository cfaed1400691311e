"""Selection of words to transcribe."""

from lexadapt import Lexicon, suggest
from tests.support.dialects import generate_words


def test_suggest_selects_words_with_uncertain_phone():
    words = generate_words(800)
    source = Lexicon.from_phones((word, word) for word in words)
    target = Lexicon.from_phones((w, w.replace("k", "kx"[index % 2])) for index, w in enumerate(words[:300]))
    suggestions = suggest(source, target, top=20)
    assert len({suggestion.word for suggestion in suggestions}.difference(target)) == 20
    assert all("k" in suggestion.word for suggestion in suggestions)
