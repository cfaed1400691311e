"""Reading and validating a Kaldi dict directory. The lexicon parser is vectorized, and preserves the bytes of words."""

import math
import re
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import numpy as np

from lexadapt.base.arrays import Array, Ragged, assign_ids, compute_offsets, count_occurrences
from lexadapt.base.defaults import SIL_PROB
from lexadapt.base.errors import LexadaptError, StrPath, format_location
from lexadapt.base.process import pause_gc
from lexadapt.base.text import RAW_BYTES, encode_text, read_text
from lexadapt.graph.lexicon_fst import OptionalSilence
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.graph.symbols import RESERVED_WORDS, read_rows
from lexadapt.lang.kaldi.dict_dir import LEXICON_FILES, SILPROB_KEYS, KaldiDict, Rows, flatten_rows
from lexadapt.lexicon.formats.entry import WHITESPACE_PATTERN
from lexadapt.lexicon.formats.kaldi import RESERVED_PHONES
from lexadapt.lexicon.lexicon import MAX_PHONES_PER_WORD, SilenceProbs
from lexadapt.lexicon.multiwords import build_parts_lexicon, read_multiwords
from lexadapt.lexicon.table import NUMBER_PATTERN, parse_number

_PHONE_FILES = ("silence_phones.txt", "nonsilence_phones.txt", "optional_silence.txt", "extra_questions.txt")
_FORMAT_ERRORS = {
    "a byte-order mark": rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)",
    "a carriage return": rb"\r",
    "a blank line": rb"(?m)^[ \t]*\n",
    "no final newline": rb"[^\n]\Z",
}
_INVALID_WHITESPACE = re.compile(r"[^\S \t\n]")
_LINE_FORMATS = {0: "a word", 1: "a word, its probability", 4: "a word, its probability, three silence parameters"}


@pause_gc()
def read_dict(directory: StrPath) -> KaldiDict:
    """Read a dict directory. Reject what Kaldi's validator rejects, an empty lexicon and duplicate entries."""
    if not (directory := Path(directory)).is_dir():
        raise LexadaptError("not a directory", "Pass a Kaldi dict directory.", directory)
    silence_path, nonsilence_path, optional_path, questions_path = (directory / name for name in _PHONE_FILES)
    phone_files: dict[str, str] = {}
    silence_rows, speech_rows = (_read_phone_list(path, phone_files) for path in (silence_path, nonsilence_path))
    optional = flatten_rows(row for _, row in read_rows(optional_path))
    if len(optional) != 1 or optional[0] not in flatten_rows(silence_rows):
        message = f"expected one silence phone, found {' '.join(optional) or 'nothing'}"
        raise LexadaptError(message, "Write one phone of silence_phones.txt.", optional_path)
    questions = _read_optional_rows(questions_path, phone_files) or []
    _validate_separable(nonsilence_path, questions)
    entries = _read_lexicon_files(directory, assign_ids(phone_files))
    silence = OptionalSilence(optional[0], SIL_PROB)
    if entries.silence is not None:
        silence = read_silprob(directory / "silprob.txt", optional[0])
    boundaries = _read_optional_rows(directory / "word_boundary.txt", phone_files, 1)
    parts = build_parts_lexicon(multiwords := read_multiwords(directory, entries.words))
    if unknown := set(parts.list_phones()) - phone_files.keys():
        raise parts.make_phone_error(unknown, "phones that the phone lists lack", "Add them to nonsilence_phones.txt.")
    nonterminals = _read_nonterminals(directory / "nonterminals.txt")
    return KaldiDict(entries, silence_rows, speech_rows, silence, questions, nonterminals, boundaries, multiwords)


def find_format_errors(directory: Path) -> list[str]:
    """List the formatting errors that lexadapt tolerates and Kaldi's scripts reject."""
    errors = []
    for path in filter(Path.is_file, (directory / name for name in (*_PHONE_FILES, "silprob.txt", *LEXICON_FILES))):
        data = path.read_bytes()
        for description, pattern in _FORMAT_ERRORS.items():
            if match := re.search(pattern, data):
                message = f"Kaldi's scripts reject a file with {description}. Save it as UTF-8 with Unix line endings."
                errors.append(format_location(message, path, data.count(b"\n", 0, match.start()) + 1))
    return errors


def read_silprob(path: Path, phone: str) -> OptionalSilence:
    values = {}
    for line, row in read_rows(path):
        value = parse_number(row[1]) if len(row) == 2 else math.nan
        if row[0] not in SILPROB_KEYS or not 0 < value <= (1e30 if row[0].startswith("</s>") else 1):
            hint = "Give <s> and overall a probability, and </s>_s and </s>_n a positive factor."
            raise LexadaptError(f"{' '.join(row)!r} is not a key and a valid number", hint, path, line)
        values[row[0]] = value
    if missing := [key for key in SILPROB_KEYS if key not in values]:
        raise LexadaptError(f"the key {missing[0]} is missing", "Add a line for it.", path)
    return OptionalSilence(phone, SilenceProbs(values["<s>"]).clamp().prob_after, values["</s>_s"], values["</s>_n"])


def _read_phone_list(path: Path, phone_files: dict[str, str]) -> Rows:
    """Read a phone list, and record each phone's file name in `phone_files`."""
    if not (rows := read_rows(path)):
        raise LexadaptError("the file lists no phone", "Write one phone per line.", path)
    for line, row in rows:
        for phone in row:
            if RESERVED_PHONES.search(phone) or WHITESPACE_PATTERN.search(phone):
                hint = "Rename it: a phone cannot be <eps>, start with #, end in _B, _E, _I or _S, or contain a space."
                raise LexadaptError(f"Kaldi does not allow the phone {phone!r}", hint, path, line)
            if phone in phone_files:
                raise LexadaptError(f"the phone {phone!r} is already in {phone_files[phone]}", "Remove it.", path, line)
            phone_files[phone] = path.name
    return [row for _, row in rows]


def _read_optional_rows(path: Path, phone_files: dict[str, str], phone_count: int | None = None) -> Rows | None:
    """Read an optional file whose rows start with `phone_count` phones, or consist of phones."""
    if not path.exists():
        return None
    for line, row in (rows := read_rows(path)):
        if unknown := [phone for phone in row[:phone_count] if phone not in phone_files]:
            raise LexadaptError(f"the phone {unknown[0]!r} is in neither phone list", "Add or remove it.", path, line)
    return [row for _, row in rows]


def _validate_separable(path: Path, questions: Rows) -> None:
    question_sets = list(map(set, questions))
    for line, row in read_rows(path):
        memberships = {phone: [phone in question for question in question_sets] for phone in row}
        for first, second in combinations(row, 2):
            if memberships[first] == memberships[second]:
                message = f"{first} and {second} share a tree root, and no extra question separates them"
                raise LexadaptError(message, "Move one to its own line, or add it to extra_questions.txt.", path, line)


def _read_lexicon_files(directory: Path, phone_ids: dict[str, int]) -> LexiconTable:
    """Read the lexicon file with the highest precedence, and validate that the others have the same entries."""
    if not (paths := [directory / name for name in LEXICON_FILES if (directory / name).exists()]):
        raise LexadaptError("the directory has neither lexicon.txt nor lexiconp.txt", "Add one.", directory)
    entries = read_entries(paths[0], LEXICON_FILES[paths[0].name], phone_ids)
    for path in paths[1:]:
        other = read_entries(path, LEXICON_FILES[path.name], phone_ids)
        if other.words == entries.words and all(map(np.array_equal, other.phones, entries.phones, strict=True)):
            continue
        row_count = min(len(other), len(entries))
        row = next((row for row in range(row_count) if other.format_row(row) != entries.format_row(row)), row_count)
        actual, expected = (repr(t.format_row(row)) if row < len(t) else "no entry" for t in (other, entries))
        message, line = f"found {actual} where {paths[0].name} has {expected}", other.lines[min(row, len(other) - 1)]
        raise LexadaptError(message, "Remove the file that is out of date.", path, int(line))
    return entries


def _read_nonterminals(path: Path) -> tuple[str, ...]:
    names: list[str] = []
    for line, row in read_rows(path) if path.exists() else ():
        if len(row) != 1 or not re.fullmatch("#nonterm:.+", row[0]) or row[0] in names:
            raise LexadaptError(f"{' '.join(row)!r} is malformed or repeated", "Write #nonterm:NAME once.", path, line)
        names += row
    return tuple(names)


def read_entries(path: Path, number_count: int, phone_ids: Mapping[str, int]) -> LexiconTable:
    """Read lines of a word, `number_count` numbers and phones. `phone_ids` must be consecutive from 0."""
    text = read_text(path, errors=RAW_BYTES)
    if match := _INVALID_WHITESPACE.search(text):
        message, line = f"U+{ord(match[0]):04X} is whitespace that Kaldi rejects", text.count("\n", 0, match.start())
        raise LexadaptError(message, "Use an ASCII space, or _ inside a word.", path, line + 1)
    if not len(tokens := np.array(text.split(), object)):
        raise LexadaptError("the lexicon is empty", "Add lines of a word and its phones.", path)
    token_counts = _count_tokens_per_line(text)
    lines = np.flatnonzero(token_counts) + 1
    offsets = compute_offsets(token_counts[lines - 1])
    word_offsets, lengths = offsets[:-1], np.diff(offsets) - 1 - number_count

    def validate_rows(is_invalid: Array, message: str, hint: str) -> None:
        if is_invalid[row := int(is_invalid.argmax())]:
            line_text = " ".join(tokens[offsets[row] : offsets[row + 1]])
            raise LexadaptError(f"{line_text[:80]!r} {message}", hint, path, int(lines[row]))

    format_hint = f"Write {_LINE_FORMATS[number_count]} and its phones."
    validate_rows(lengths < 1, "has no phones", format_hint)
    validate_rows(lengths > MAX_PHONES_PER_WORD, f"has over {MAX_PHONES_PER_WORD:,} phones", "Put one entry per line.")
    columns = [_parse_numbers(tokens[word_offsets + index]) for index in range(1, number_count + 1)]
    for column in columns[:2]:
        validate_rows(~((column > 0) & (column <= 1)), "lacks a probability in (0, 1]", format_hint)
    for column in columns[2:]:
        validate_rows(~((column > 0) & (column < np.inf)), "lacks a positive silence factor", "The neutral one is 1.")
    silence = np.stack(columns[1:], 1) if number_count > 1 else None
    if silence is not None:
        silence[silence[:, 0] == 1, 0] = SilenceProbs(1).clamp().prob_after

    is_phone = np.ones(len(tokens), np.bool_)
    is_phone[(word_offsets[:, None] + np.arange(number_count + 1)).ravel()] = False
    phones = tokens[is_phone].tolist()
    try:
        ids, unknown = np.fromiter(map(phone_ids.__getitem__, phones), np.int32, len(phones)), []
    except KeyError:
        unknown = sorted(set(phones).difference(phone_ids))
        ids = np.fromiter(map(assign_ids([*phone_ids, *unknown]).__getitem__, phones), np.int32)
    words, weights = tokens[word_offsets].tolist(), columns[0] if columns else np.ones(len(lines))
    rows = Ragged(ids, compute_offsets(lengths))
    entries = LexiconTable(words, [*phone_ids, *unknown], rows, weights, silence, lines, path)
    if unknown:
        hint = "Add them to nonsilence_phones.txt."
        if number_count == 0 and all(map(NUMBER_PATTERN.fullmatch, unknown)):
            hint = "Name the file lexiconp.txt if these are probabilities."
        raise entries.to_lexicon().make_phone_error(unknown, "phones that the phone lists lack", hint)
    validate_rows(entries.mask_words(RESERVED_WORDS), "has a word that Kaldi reserves", "Rename or remove it.")
    validate_rows(count_occurrences(entries.hash_rows())[0] > 0, "repeats an earlier pronunciation", "Remove one.")
    return entries


def _count_tokens_per_line(text: str) -> Array:
    data = np.frombuffer(encode_text(f" {text}\n"), np.uint8)
    token_starts = np.flatnonzero((data[:-1] <= ord(" ")) & (data[1:] > ord(" ")))
    return np.diff(np.searchsorted(token_starts, np.flatnonzero(data == ord("\n"))), prepend=0)


def _parse_numbers(tokens: Array) -> Array:
    values = {token: parse_number(token.rstrip(".")) for token in set(tokens.tolist())}
    return np.fromiter(map(values.__getitem__, tokens.tolist()), np.float64, len(tokens))
