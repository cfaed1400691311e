"""Checks that detect a lexicon file which parses without errors but was misinterpreted."""

import re
from collections import Counter
from collections.abc import Iterator

from lexadapt.base.errors import LexadaptError, StrPath, format_location
from lexadapt.base.tables import FORMULA_ERRORS, make_formula_error
from lexadapt.lexicon.formats.sphinx import VARIANT_SUFFIX
from lexadapt.lexicon.lexicon import MAX_PHONES_PER_WORD, MAX_VARIANTS_PER_WORD
from lexadapt.lexicon.table import DECIMAL_PATTERN, EntryTable, LazyVariants

_TRANSCRIPTION_PATTERN = re.compile(r"\S{1,3}( \S{1,3}){2,}|/.+/")
_PROSE_PATTERN = re.compile(r"[^\W\d_\u0250-\u02ff]{5}")
_UNUSUAL_SPACE = re.compile(r"[^\S ]|[\u200b\ufeff]")


def validate_table(table: EntryTable, *, is_format_declared: bool) -> None:
    """Raise LexadaptError if the phones are implausible. A declared format disables the heuristic checks."""
    # Every invalid phone contains a non-printable character or one of these, so most lexicons skip the loop.
    is_suspect = not table.phone_text.isprintable() or any(character in table.phone_text for character in ",;.#+-")
    for phone in sorted(table.inventory) if is_suspect else ():
        if error := _find_phone_error(phone, table.inventory, is_format_declared):
            raise error.with_location(None, table.lines[table.find_phone(phone)])
    if max(map(len, table.phones)) > MAX_PHONES_PER_WORD:
        index = max(range(len(table)), key=lambda index: table.phones[index].count(" "))
        if (phone_count := table.phones[index].count(" ") + 1) > MAX_PHONES_PER_WORD:
            message = f"{table.words[index][:40]!r} has {phone_count:,} phones; the limit is {MAX_PHONES_PER_WORD:,}"
            raise LexadaptError(message, "Put one entry on each line.", line=table.lines[index])
    if not is_format_declared:
        _validate_no_comments(table)
        _validate_layout(table)


def _find_phone_error(phone: str, inventory: set[str], is_format_declared: bool) -> LexadaptError | None:
    if space := _UNUSUAL_SPACE.search(phone):
        message = f"the phone {phone!r} contains U+{ord(space[0]):04X}, which is not a plain space"
        return LexadaptError(message, "Separate phones with plain spaces.")
    if is_format_declared:
        return None
    if phone.endswith((",", ";")) and (len(phone) == 1 or phone[:-1] in inventory):
        hint = "Put each variant on a separate line. If it is a phone, pass `from_format`."
        return LexadaptError(f"{phone!r} looks like the end of a variant", hint)
    if DECIMAL_PATTERN.fullmatch(phone):
        hint = "Put the probability directly after the word. If it is a phone, pass `from_format=kaldi`."
        return LexadaptError(f"the number {phone!r} is among the phones", hint)
    return make_formula_error("the pronunciation", phone, None) if phone in FORMULA_ERRORS else None


def _validate_no_comments(table: EntryTable) -> None:
    """Distinguish `# my notes` from the word `#`, whose phones also occur in other words."""
    if "#" not in (joined_words := " ".join(table.words)) and "/" not in joined_words:
        return
    suspects = {index: table.phones[index] for index, word in enumerate(table.words) if word.startswith(("#", "//"))}
    other_text = " ".join(["", *(text for index, text in enumerate(table.phones) if index not in suspects), ""])
    exclusive = {phone for phone in set(" ".join(suspects.values()).split(" ")) if f" {phone} " not in other_text}
    for index, text in suspects.items():
        has_prose = any(len(phone) > 3 for phone in exclusive.intersection(text.split(" ")))
        if has_prose or (table.words[index] in ("#", "//") and exclusive.issuperset(text.split(" "))):
            raise make_non_entry_error("a comment", table, index)


def _validate_layout(table: EntryTable) -> None:
    """Detect swapped columns, unsegmented pronunciations, and a title line."""
    word, phones, line = table.words[0], table.phones[0].split(" "), table.lines[0]
    if 2 * sum(bool(_TRANSCRIPTION_PATTERN.fullmatch(word)) for word in table.words[:100]) > min(len(table), 100):
        hint = "Put the word in the first column. If it is there, pass `from_format`."
        raise LexadaptError(f"{word!r} looks like phones, not like a word", hint, line=line)
    if len(table) > 0.9 * (table.phone_text.count(" ") - 1) and 50 <= len(table) < 2 * len(table.inventory):
        hint = "Separate the phones with spaces, or pass `from_format=ipa` (to segment them) or kaldi (to keep them)."
        raise LexadaptError(f"nearly every word has one unique phone, as in {word} {phones[-1]!r}", hint, line=line)
    if len(table) > 2 and any(map(_PROSE_PATTERN.match, phones)):
        counts = Counter(table.phone_text.split(" "))
        if all(counts[phone] == 1 and phone in phones for phone in filter(_PROSE_PATTERN.match, counts)):
            raise make_non_entry_error("a title", table, 0)


def make_non_entry_error(kind: str, table: EntryTable, index: int) -> LexadaptError:
    message = f"this looks like {kind}, not an entry: {table.words[index]} {table.phones[index]}"
    return LexadaptError(message, "Remove the line. If it is an entry, pass `from_format`.", line=table.lines[index])


def validate_variant_counts(variants: LazyVariants, path: StrPath) -> None:
    word, indices = max(variants.groups.items(), key=lambda group: len(group[1]), default=("", []))
    if len(indices) > MAX_VARIANTS_PER_WORD:
        message = f"{word[:40]!r} has {len(indices):,} variants; the limit is {MAX_VARIANTS_PER_WORD:,}"
        hint = "Keep the most probable variants, or check that the word is in the first column."
        raise LexadaptError(message, hint, path, variants[word][MAX_VARIANTS_PER_WORD].line)


def iter_symbol_warnings(table: EntryTable, variants: LazyVariants, path: StrPath) -> Iterator[str]:
    """Yield notes on words and phones that are valid but probably unintended."""
    joined_words = " ".join(table.words)
    # Every unusual space is non-printable, and `isprintable` is faster than the pattern.
    for word in [] if joined_words.isprintable() else list(filter(_UNUSUAL_SPACE.search, variants))[:10]:
        message = f"{word!r} contains U+{ord(_UNUSUAL_SPACE.findall(word)[0]):04X}, which is kept as part of the word"
        yield format_location(message, path, variants[word][0].line)
    if ")" in joined_words and (word := next(filter(VARIANT_SUFFIX.search, variants), "")):
        message = f"{word!r} is read as a word; pass `from_format=sphinx` if it is a variant"
        yield format_location(message, path, variants[word][0].line)
    for word in sorted(filter(variants.__contains__, FORMULA_ERRORS)):
        yield str(make_formula_error("the word", word, path, variants[word][0].line))
    if separators := {symbol for symbol in "#|~" if symbol in table.phone_text and f" {symbol} " in table.phone_text}:
        index = table.find_phone(*separators)
        separator = min(separators.intersection(table.phones[index].split(" ")))
        message = f"{separator!r} is read as a phone of {table.words[index]!r}, not as a comment or a separator"
        yield format_location(message, path, table.lines[index])
