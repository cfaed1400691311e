"""The tokenizer of the rule language, and the quoting that makes any symbol a single token."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lexadapt.base.text import normalize_nfc
from lexadapt.rules.ruleset import WORD_BOUNDARY

RULES_VERSION = 1
RULES_HEADER = f"lexadapt rules {RULES_VERSION}"

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<quoted>["“](?:[^"“”\s]|"")+["”](?![^\s{}()<>*|/;,])|"(?:[^"\s]|"")+"(?![^\s{}()<>*|/;,]))
      | ;\s*(?P<comment>.*)
      | (?P<arrow>--?>|→|=>)
      | (?P<number>[-+]?(?:\d+(?:[.,]\d+)?(?:e-?\d+)?\s?%|\d*\.\d+(?:e-?\d+)?|[01],\d+|\d+e-\d+))(?![^\s|/;])
      | \[(?P<class>[^\[\]]*)\]
      | (?P<punctuation>[\[\]{}()<>*|/,]|\#(?![^\s_{}()\[\]*;,])|_+(?![^\s\#{}()\[\];]))
      | (?P<bare>(?:(?!--?>|=>)[^\s\[\]{}()<>*|/,;→])+)
    )""",
    re.VERBOSE,
)
_KEYWORDS = {word: word for word in ("not", "optional", "from", "spelled", "∅")} | {"Ø": "∅", "nothing": "∅"}
# After an arrow, these symbols could be a mistyped probability, or a zero that denotes deletion.
NUMBER_LIKE = re.compile(r"[01]|[-+]\d+|\d\d+|(?i:[-+]?(?:nan|inf)%?)")


class RuleToken(NamedTuple):
    """`kind` is bare, quoted, class, number or comment, or else the punctuation or keyword itself."""

    kind: str
    text: str


def tokenize_rule(line: str) -> list[RuleToken]:
    tokens, in_set = [], False
    for match in _TOKEN.finditer(line):
        kind = match.lastgroup or ""
        text = match[kind]
        if kind == "quoted":
            text = text[1:-1].replace('""', '"')
        elif kind in ("punctuation", "arrow"):
            kind = "->" if kind == "arrow" else text[0]
        elif kind == "bare":
            kind = _KEYWORDS.get(text, kind)
        in_set = kind == "{" or (in_set and kind != "}")
        if kind != "," or not in_set:
            tokens.append(RuleToken(kind, text if kind == "comment" else normalize_nfc(text)))
    return tokens


def quote_symbol(symbol: str) -> str:
    """Format a phone or a letter, quoted if necessary, so that it parses as itself."""
    if symbol == WORD_BOUNDARY:
        return "#"
    is_bare = tokenize_rule(symbol) == [("bare", normalize_nfc(symbol))] and not NUMBER_LIKE.fullmatch(symbol)
    if is_bare and not re.search('^[#%"“]|^class$|^=$|[-=]$', symbol):
        return symbol
    return '"' + symbol.replace('"', '""') + '"'


def format_sequence(symbols: Iterable[str]) -> str:
    return " ".join(map(quote_symbol, symbols)) or "∅"


def format_rule_probability(prob: float) -> str:
    return f"{round(100 * prob, 7):.10g}%"
