"""CMUdict and Sphinx dictionaries, in which `word(2)` denotes a variant. Only CMUdict has trailing comments."""

import re
from collections.abc import Iterator
from functools import partial

from lexadapt.base.tables import NumberedLines
from lexadapt.lexicon.formats.entry import LexiconFormat, validate_phones, validate_words
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.table import EntryTable

VARIANT_SUFFIX = re.compile(r"\((?<=.\()\d+\)$")
_TRAILING_COMMENT = re.compile(r"[ \t]#(?:[ \t]+|$)")
_RESERVED_WORDS = re.compile(r"<s>|</s>|<sil>|(?:;;|##).*|.+\(.*\)")


def _parse_lines(lines: NumberedLines) -> EntryTable:
    is_tab_delimited = 2 * len([text for _, text in lines if "\t" in text]) > len(lines)
    rows, comments = [], {}
    for line, text in lines:
        if "#" in text or ";" in text:
            if match := _TRAILING_COMMENT.search(text):
                text, comments[line] = text[: match.start()], text[match.end() :]
            if text.startswith((";;", "##")) or not text.strip(" \t"):
                continue
        word, _, phones = text.partition(" ")
        if not word or "\t" in text:
            word, _, phones = text.partition("\t")
            if not (is_tab_delimited and phones.strip()):
                word, _, phones = text.replace("\t", " ").lstrip(" ").partition(" ")
            word = word.strip(" ")
        rows.append((line, VARIANT_SUFFIX.sub("", word) if ")" in word else word, "", phones.lstrip(" ")))
    return EntryTable(rows, comments)


def _render_lines(lexicon: Lexicon, include_comments: bool = False) -> Iterator[str]:
    validate_words(lexicon, _RESERVED_WORDS, "Sphinx")
    validate_phones(lexicon, re.compile("^#$"), "Sphinx")
    for word, variants in lexicon.variants.items():
        for number, variant in enumerate(sorted(variants, key=lambda variant: -variant.prob), 1):
            label = word if number == 1 else f"{word}({number})"
            comment = f" # {variant.comment}" if include_comments and variant.comment else ""
            yield f"{label} {' '.join(variant.phones)}{comment}"


CMUDICT = LexiconFormat(_parse_lines, partial(_render_lines, include_comments=True), optional_fields={"comment"})
SPHINX = LexiconFormat(_parse_lines, _render_lines)
