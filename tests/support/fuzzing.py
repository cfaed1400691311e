"""Random corruption of valid input text."""

import re

_SYMBOLS = [*"\t\n ,;\"'\\#()[]{}<>|/_*%.-=:&!?^$∅é²٣\u0301\u00a0\u2028\x0c\x85", "->", '""', "\n\n", "&#xD800;"]
_NUMBERS = ["0", "-1", "1.", "1.2.3", "1,5", "1e999", "1e-999", "nan", "inf", "null", "[]", "9" * 20, "9" * 5000]


def corrupt_text(text, rng):
    """Delete, repeat, copy or replace a few tokens of `text`, or truncate it."""
    tokens = re.findall(r"\w+|\W", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(tokens) + 1)
        end = start + rng.choice([0, 1, 1, 1, 3, 10, len(tokens)])
        source_index = rng.randrange(len(tokens) + 1)
        choices = [
            [],
            [rng.choice(_SYMBOLS)],
            [rng.choice(_NUMBERS)],
            tokens[source_index : source_index + 4],
        ]
        tokens[start:end] = rng.choice([*choices, tokens[start:end] * rng.choice([2, 40])])
    return "".join(tokens)
