"""A synthetic language and a dialect of it, with known rules."""

import random

from lexadapt import Lexicon

CONSONANTS, VOWELS = "ptkbdmnrls", "aeiou"


def generate_words(count, seed=0):
    rng = random.Random(seed)
    words = {}
    while len(words) < count:
        syllables = [
            rng.choice(CONSONANTS) + rng.choice(VOWELS) + rng.choice(["", "", "r", "l", "n"])
            for _ in range(rng.randint(1, 3))
        ]
        words["".join(syllables)] = None
    return list(words)


def apply_dialect_rules(word):
    """Flap t between vowels, delete r unless a vowel follows, and insert a schwa between l and m."""
    phones = []
    for before, phone, after in zip("#" + word, word, word[1:] + "#", strict=False):
        if phone == "t" and before in VOWELS and after in VOWELS:
            phones.append("ɾ")
        elif phone == "l" and after == "m":
            phones += ["l", "ə"]
        elif phone != "r" or after in VOWELS:
            phones.append(phone)
    return tuple(phones)


def make_dialect_pair(word_count=900, shared_count=600):
    vocabulary = generate_words(word_count)
    source = Lexicon.from_phones((word, tuple(word)) for word in vocabulary)
    return source, Lexicon.from_phones((word, apply_dialect_rules(word)) for word in vocabulary[:shared_count])


def to_prob_table(lexicon):
    return {word: {" ".join(v.phones): round(v.prob, 6) for v in variants} for word, variants in lexicon.items()}


def parse_lexicon(text):
    return Lexicon.from_phones((line.split()[0], line.split()[1:]) for line in text.split(";"))
