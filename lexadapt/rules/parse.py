"""Reading and parsing of a rule file: its settings, classes, blocks and spelling table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.process import pause_gc
from lexadapt.base.text import enumerate_lines, normalize_nfc, read_text, strip_compression_suffix
from lexadapt.edit.chunk_aligner import MAX_CHUNK, Chunk, ChunkAligner
from lexadapt.lexicon.phones.alphabets import get_alphabet
from lexadapt.rules.grammar import LineParser
from lexadapt.rules.ruleset import Rule, RuleBlock, RuleSet
from lexadapt.rules.tokens import RULES_VERSION, RuleToken, format_rule_probability, quote_symbol, tokenize_rule
from lexadapt.text.words import normalize_spelling
lazy from lexadapt.rules.mfa.importer import translate_mfa

BUNDLED_RULES_DIRECTORY = Path(__file__).with_name("sets")
_HEADING = re.compile(r"(ordered|first[ -]match|spellings|all regions|regions? (.+?)) ?:", re.IGNORECASE)
_DEFINITION = re.compile(r"(?:class\s+(?P<name>[^\s=\[\]]+)|input)\s*=(?!>)(?P<members>.*)", re.IGNORECASE)


def is_yaml(path: StrPath) -> bool:
    return strip_compression_suffix(path).suffix.lower() in (".yaml", ".yml")


def read_rules(path: StrPath, inventory: Collection[str] | None = None, encoding: str = "utf-8") -> RuleSet:
    """Read a rule file, or MFA's rule YAML if the suffix is .yaml or .yml.

    Args:
        path: A file, or the name of a bundled rule set. An existing file takes precedence.
        inventory: The phones that wildcards in MFA's rules match.
        encoding: The encoding of a file that has no byte-order mark.

    Returns:
        The rule set. For MFA's YAML, its `notes` list what could not be translated.

    Raises:
        LexadaptError: The file is missing or invalid.
    """
    if not Path(path).exists():
        bundled = {file.stem: file for file in sorted(BUNDLED_RULES_DIRECTORY.glob("*.rules"))}
        if str(path) not in bundled:
            raise LexadaptError("there is no such file", f"Check the path, or name one of {', '.join(bundled)}.", path)
        path = bundled[str(path)]
    path = Path(path)
    text = read_text(path, "utf-8" if path.parent == BUNDLED_RULES_DIRECTORY else encoding)
    if not is_yaml(path):
        return parse_rules(text, path)
    lines, notes = translate_mfa(text, path, inventory)
    return replace(parse_rule_lines(lines, path), notes=tuple(notes))


@pause_gc()
def parse_rules(text: str, path: StrPath | None = None) -> RuleSet:
    """Parse text in the rule language.

    Args:
        text: The content of a rule file.
        path: The file name to show in errors and notes.

    Returns:
        The rule set.

    Raises:
        LexadaptError: The text has no rules or has a syntax error, whose line and token the message gives.
    """
    rules = replace(parse_rule_lines(enumerate_lines(text, path), path), text=text)
    if not rules.rules:
        raise LexadaptError("the file has no rules", "Write one rule per line, such as `t -> d / n _`.", path)
    return rules


def parse_rule_lines(lines: Sequence[tuple[int, str]], path: StrPath | None) -> RuleSet:
    parser = _FileParser(RuleSet("\n".join(line for _, line in lines), (), {}, path=path))
    for line_number, line in lines:
        try:
            parser.parse_line(line.strip(), line_number)
        except LexadaptError as error:
            raise error.with_location(path, line_number) from None
    return parser.to_rule_set()


def format_spellings(aligner: ChunkAligner) -> list[str]:
    """Format the table of `aligner` as the `spellings:` section."""
    lines = ["spellings:"]
    for phone, row in aligner.table.items():
        chunks = (quote_symbol("".join(chunk)) if chunk else "∅" for chunk in row)
        entries = [f"{chunk} {format_rule_probability(prob)}" for chunk, prob in zip(chunks, row.values(), strict=True)]
        lines += [f"{quote_symbol(phone)} = {' | '.join(entries)}"] if entries else []
    return lines


class _FileParser:
    def __init__(self, settings: RuleSet) -> None:
        self._settings = settings
        self._classes: dict[str, tuple[str, ...]] = {}
        self._blocks: list[tuple[RuleBlock, list[Rule]]] = [(RuleBlock(()), [])]
        self._spellings: dict[str, dict[Chunk, float]] | None = None
        self._in_spellings = False

    def parse_line(self, line: str, line_number: int) -> None:
        if not line or line.startswith(("#", ";")):
            return
        tokens, comment = tokenize_rule(line), ""
        if tokens and tokens[-1].kind == "comment":
            comment = tokens.pop().text
            line = line[: len(line) - len(comment)].rstrip()[:-1].rstrip()
        if any(token.kind == "->" for token in tokens):
            self._blocks[-1][1].append(LineParser(tokens, self._classes).parse_rule(line, comment, line_number))
        elif heading := _HEADING.fullmatch(" ".join(line.split())):
            self._start_block(heading[1].lower(), heading[2])
        elif definition := _DEFINITION.fullmatch(line):
            self._parse_definition(definition["name"], definition["members"])
        elif self._in_spellings:
            self._parse_spellings(tokens)
        else:
            self._parse_setting(line, tokens, line_number)

    def to_rule_set(self) -> RuleSet:
        blocks = tuple(block._replace(rules=tuple(rules)) for block, rules in self._blocks)
        spellings = None if self._spellings is None else ChunkAligner(self._spellings)
        return replace(self._settings, blocks=blocks, classes=self._classes, spellings=spellings)

    def _start_block(self, heading: str, region_names: str | None) -> None:
        self._in_spellings = heading == "spellings"
        if self._in_spellings:
            self._spellings = self._spellings or {}
        regions = () if heading == "all regions" else self._blocks[-1][0].regions
        if region_names:
            regions = tuple(normalize_nfc(name.strip()) for name in region_names.split(",") if name.strip())
        self._blocks.append((RuleBlock((), heading.startswith("first"), regions), []))

    def _parse_definition(self, name: str | None, text: str) -> None:
        """Define the class `name`, or the input phones if `name` is None."""
        tokens = [token for token in tokenize_rule(text) if token.kind != ","]
        members = LineParser(tokens, self._classes).parse_class_members()
        if name is None:
            self._settings = replace(self._settings, input_phones=members)
        elif normalize_nfc(name) in self._classes or name == "any" or name.startswith(("-", "+")):
            raise LexadaptError(f"the class name {name!r} is already defined or starts with + or -", "Rename it.")
        else:
            self._classes[normalize_nfc(name)] = members

    def _parse_setting(self, line: str, tokens: list[RuleToken], line_number: int) -> None:
        match line.lower().split():
            case ["lexadapt", "rules", version]:
                if version != str(RULES_VERSION):
                    message = f"these rules are in format version {version}, and this lexadapt reads {RULES_VERSION}"
                    raise LexadaptError(message, "Upgrade lexadapt.")
            case ["stress", "ignored"]:
                self._settings = replace(self._settings, ignore_stress=True)
            case ["alphabet", name]:
                get_alphabet(name)
                self._settings = replace(self._settings, alphabet=name.replace("-", ""))
            case ["rules:" | "dialects:"]:
                raise LexadaptError("this looks like MFA's rule YAML", "Give the file the suffix .yaml.")
            case _:
                LineParser(tokens, self._classes).parse_rule(line, "", line_number)  # Raises a syntax error.

    def _parse_spellings(self, tokens: list[RuleToken]) -> None:
        assert self._spellings is not None
        entries = [token for token in tokens[2:] if token.kind != "|"]
        pairs = list(zip(entries[::2], entries[1::2], strict=False))
        is_well_formed = 2 * len(pairs) == len(entries) > 0 and tokens[1].text == "="
        if not is_well_formed or not all(re.fullmatch(r"\d{1,3}(\.\d+)?%", prob.text) for _, prob in pairs):
            raise LexadaptError("invalid line in the spellings section", "Write it as `f = f 80% | ph 20%`.")
        row = self._spellings.setdefault(tokens[0].text, {})
        for letters, prob in pairs:
            chunk = () if letters.kind == "∅" else tuple(normalize_spelling(letters.text))
            if len(chunk) > MAX_CHUNK:
                raise LexadaptError(f"{letters.text!r} has over {MAX_CHUNK} letters", "Remove it.")
            row[chunk] = round(float(prob.text[:-1]) / 100, 9)
