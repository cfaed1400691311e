"""HTK dictionaries: `word [output] probability phones`, with HTK's quoting."""

import re
from collections.abc import Iterator

from lexadapt.base.errors import LexadaptError
from lexadapt.base.tables import NumberedLines
from lexadapt.lexicon.formats.entry import LexiconFormat, format_number
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.table import NUMBER_PATTERN, EntryTable

_TOKEN_PATTERN = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1(?![^ \t])|((?:\\.?|[^ \t\\])+)""")
_ESCAPE_PATTERN = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_SPECIAL_CHARACTER = re.compile(r"""^["']|[\\ ]""")
# HTK reads a first token with one of these prefixes as the probability or the output symbol.
_AMBIGUOUS_PREFIX = re.compile(r"[-+.]?\d|\[|(?i:nan|inf)")


def _parse_lines(lines: NumberedLines) -> EntryTable:
    rows, outputs = [], {}
    for line, text in lines:
        tokens = [_unescape_token(match[3] or match[2], line) for match in _TOKEN_PATTERN.finditer(text)]
        word = tokens.pop(0) if tokens else ""
        if tokens and re.fullmatch(r"\[.*\]", tokens[0]):
            outputs[line] = tokens.pop(0)[1:-1]
        prob = tokens.pop(0) if tokens and NUMBER_PATTERN.fullmatch(tokens[0]) else ""
        if re.search("[ \t]", "".join(tokens)):
            raise LexadaptError(f"a phone of {word!r} contains a space", "Rename the phone.", line=line)
        rows.append((line, word, prob, " ".join(tokens)))
    return EntryTable(rows, outputs=outputs)


def _unescape_token(token: str, line: int) -> str:
    if "\\" not in token:
        return token
    data = _ESCAPE_PATTERN.sub(lambda code: bytes([int(code[1], 8)]) if len(code[1]) == 3 else code[1], token.encode())
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise LexadaptError(f"the octal codes in {token} are not UTF-8", "Re-encode the file.", line=line) from None


def _render_lines(lexicon: Lexicon) -> Iterator[str]:
    escaped_phones = {phone: _escape_token(phone) for phone in lexicon.list_phones()}
    for word, variants in lexicon.variants.items():
        for variant, weight in zip(variants, lexicon.get_weights(word, "peak"), strict=True):
            columns = [_escape_token(word)]
            if variant.output is not None:
                columns.append(_escape_token(f"[{variant.output}]"))
            if lexicon.scale != "none" or _AMBIGUOUS_PREFIX.match(variant.phones[0]):
                columns.append(format_number(weight))
            yield "\t".join([*columns, " ".join([escaped_phones[phone] for phone in variant.phones])])


def _escape_token(text: str) -> str:
    return _SPECIAL_CHARACTER.sub(r"\\\g<0>", text)


HTK = LexiconFormat(_parse_lines, _render_lines, "peak", {"output"})
