"""Convert CELEX or Fonilex, with backslash-separated fields and unsegmented transcriptions, to an IPA lexicon.

Usage: python -m local.prepare_celex PATH WORD_FIELD,PHONES_FIELD ALPHABET OUTPUT_PATH
"""

import re
import sys
from pathlib import Path

from lexadapt import Lexicon, write_lexicon
from lexadapt.base.text import read_lines
from lexadapt.lexicon.phones.alphabets import ALPHABETS

_STRESS_AND_BOUNDARIES = re.compile(r"""['"\-. ]""")
_MAX_PHONE_LENGTH = 3


def convert_to_ipa(transcription: str, alphabet: str) -> list[str] | None:
    """Segment by longest match. Return None if `transcription` is empty or has a symbol outside `alphabet`."""
    text, phones = _STRESS_AND_BOUNDARIES.sub("", transcription), []
    while text:
        phone_length = next(
            (length for length in range(_MAX_PHONE_LENGTH, 0, -1) if ALPHABETS[alphabet].to_ipa(text[:length])), 0
        )
        if not phone_length:
            return None
        phones.append(ALPHABETS[alphabet].to_ipa(text[:phone_length]) or "")
        text = text[phone_length:]
    return phones or None


def main(path: str, fields: str, alphabet: str, output_path: str) -> None:
    word_field, phones_field = (int(field) - 1 for field in fields.split(","))
    rows = [text.split("\\") for _, text in read_lines(path, "latin1")]
    entries = [(row[word_field], convert_to_ipa("".join(row[phones_field:][:1]), alphabet)) for row in rows]
    if skipped_words := [word for word, phones in entries if phones is None]:
        print(
            f"{path}: skipped {len(skipped_words):,} entries without {alphabet} phones, such as {skipped_words[0]}",
            file=sys.stderr,
        )
    write_lexicon(Lexicon.from_phones((word, phones) for word, phones in entries if phones), Path(output_path))


if __name__ == "__main__":
    main(*sys.argv[1:])
