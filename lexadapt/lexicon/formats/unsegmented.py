"""Transcriptions without spaces between the phones, such as ipa-dict's `word TAB /wɜːd/, /wɝd/`."""

import re
from collections.abc import Callable, Sequence

from lexadapt.lexicon.formats.columns import parse_mixed_columns
from lexadapt.lexicon.formats.entry import LexiconFormat
from lexadapt.lexicon.table import EntryTable
from lexadapt.lexicon.validation import make_non_entry_error
lazy from lexadapt.lexicon.phones.segments import segment_ipa

_ENCLOSED = re.compile(r"/([^/]*)/|\[([^\]]*)\]")
_OPTIONAL_PHONES = re.compile(r"\(([^()]+)\)")
_NON_LATIN_IPA = re.compile(r"[\u0250-\u02ffæðθŋøœχβ]")
_ALL_ENCLOSED = re.compile(rf"(?:(?:{_ENCLOSED.pattern})[,; ]*)+")


def is_unsegmented(table: EntryTable) -> bool:
    """Return whether most pronunciations are in slashes or brackets, or are a single token of several IPA letters."""
    sample = table.phones[:: len(table) // 500 + 1]
    if 2 * sum(bool(_ALL_ENCLOSED.fullmatch(text)) for text in sample) > len(sample):
        return True
    long_tokens = [text for text in sample if " " not in text and len(segment_ipa(text)) > 2]
    return 2 * len(long_tokens) > len(sample) and any(map(_NON_LATIN_IPA.search, long_tokens))


def validate_no_title(table: EntryTable) -> None:
    """Reject leading lines that lack the entries' slashes, because segmentation would accept any prose as phones."""
    is_enclosed = [text[0] in "/[" for text in table.phones[:100]]
    if not is_enclosed[0] and is_enclosed == sorted(is_enclosed) and is_enclosed[-1]:
        raise make_non_entry_error("a title", table, 0)


def has_spaced_phones(table: EntryTable) -> bool:
    """Distinguish `/tʃ ɪ n/` from `/tʃɪn/`: return whether most single words have a space between the slashes."""
    sample = [table.phones[i] for i in range(0, len(table), len(table) // 500 + 1) if " " not in table.words[i]]
    transcriptions = [match[0][1:-1].strip() for text in sample if (match := _ENCLOSED.match(text))]
    return 2 * sum(" " in text for text in transcriptions) > len(transcriptions) > 0


def segment_table(table: EntryTable, segmenter: Callable[[str], Sequence[str]] = segment_ipa) -> EntryTable:
    rows = []
    for line, word, numbers, text in zip(table.lines, table.words, table.numbers, table.phones, strict=True):
        enclosed = _ENCLOSED.findall(text) if _ALL_ENCLOSED.fullmatch(text) else []
        for form in map("".join, enclosed) if enclosed else text.strip("/[]").split(", "):
            # Phones in parentheses are optional.
            expansions = (_OPTIONAL_PHONES.sub(replacement, form) for replacement in (r"\1", ""))
            for expansion in dict.fromkeys(expansions) if "(" in form else (form,):
                rows.append((line, word, numbers, " ".join(segmenter(expansion))))
    return EntryTable(rows, table.comments, table.outputs)


UNSEGMENTED = LexiconFormat(lambda lines: segment_table(parse_mixed_columns(lines)), scale="sum")
