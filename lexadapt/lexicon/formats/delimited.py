"""Delimited lexicons.

TSV is the native format: `word TAB [probability TAB] phones`, most probable variant first. It reserves no symbol.
CSV has commas or semicolons, as in Britfone: `word(1), [probability,] phones`.
"""

import re
from collections.abc import Iterator
from operator import attrgetter

from lexadapt.base.errors import LexadaptError
from lexadapt.base.tables import NumberedLines, read_rows
from lexadapt.lexicon.formats.columns import parse_mixed_columns
from lexadapt.lexicon.formats.entry import LexiconFormat, format_number
from lexadapt.lexicon.formats.sphinx import VARIANT_SUFFIX
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.table import NUMBER_PATTERN, EntryTable


def detect_csv_delimiter(lines: NumberedLines) -> str | None:
    """Return the comma or semicolon that follows the word on most lines, if there is one."""
    for delimiter in ";,":
        # This excludes the decimal comma in `word 0,5 phones`, and the comma in `word /a/, /b/`.
        first_cell = re.compile(rf'(?:"(?:[^"]|"")*"|[^\t/{delimiter}]+)(?<! \d){delimiter}')
        if 2 * sum(bool(first_cell.match(text)) for _, text in lines[:200]) > len(lines[:200]):
            return delimiter
    return None


def _parse_csv(lines: NumberedLines) -> EntryTable:
    rows = []
    for line, (word, *cells) in read_rows(lines, detect_csv_delimiter(lines) or ",", ""):
        *numbers, phones = [cell for cell in cells if cell] or [""]
        if not all(map(NUMBER_PATTERN.fullmatch, numbers)):
            message = f"{word!r} has a column that is neither a number nor phones: {numbers[0]!r}"
            hint = "Keep the word, an optional probability and the phones, with one variant per row."
            raise LexadaptError(message, hint, line=line)
        rows.append((line, VARIANT_SUFFIX.sub("", word), " ".join(numbers), phones))
    return EntryTable(rows)


def _render_tsv(lexicon: Lexicon) -> Iterator[str]:
    for word, variants in lexicon.variants.items():
        for variant in sorted(variants, key=attrgetter("prob"), reverse=True):
            if lexicon.scale == "sum" and variant.weight:
                prob_column = f"{format_number(variant.weight)}\t"
            else:
                prob_column = "" if lexicon.scale == "none" else f"{variant.prob:.6g}\t"
            yield f"{word}\t{prob_column}{' '.join(variant.phones)}"


TSV = LexiconFormat(parse_mixed_columns, _render_tsv, "sum")
CSV = LexiconFormat(_parse_csv, scale="sum")
