"""Reading and writing lexicon files in any supported format, which is detected from the file name and content."""

import re
from collections.abc import Iterable
from operator import itemgetter
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list, format_location
from lexadapt.base.output import TextFile, replace_files
from lexadapt.base.process import pause_gc
from lexadapt.base.tables import WORD_ALIASES, NumberedLines, find_header, strip_delimiter_hint
from lexadapt.base.text import read_lines, split_tokens, strip_compression_suffix
from lexadapt.lexicon.formats import delimited, htk, kaldi, sphinx, unsegmented
from lexadapt.lexicon.formats.delimited import detect_csv_delimiter
from lexadapt.lexicon.formats.entry import LexiconFormat
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation, WeightScale
from lexadapt.lexicon.table import DECIMAL_PATTERN, EntryTable, LazyVariants
from lexadapt.lexicon.validation import iter_symbol_warnings, validate_table, validate_variant_counts

_FORMATS_BY_NAME = {"lexicon.txt": "kaldi", "lexiconp.txt": "kaldip", "lexiconp_silprob.txt": "kaldi-silprob"}
_FORMATS_BY_SUFFIX = {".tsv": "tsv", ".csv": "csv", ".dic": "sphinx", ".dict": "mfa", ".htk": "htk"}
_NUMBERED_VARIANT = re.compile(r"\n([^\s(]+)\((\d{1,9})\)[ \t]")
_HTK_OUTPUT = re.compile(r"\n\S++[ \t]++\[\S*\][ \t]+[^\s\[]")
_HTK_ESCAPE = re.compile(r"""\n\S*?\\(?:['"]|[23][0-7][0-7])""")
LEXICON_FORMATS = {
    "kaldi": kaldi.LEXICON,
    "kaldip": kaldi.LEXICONP,
    "kaldi-silprob": kaldi.SILPROB,
    "cmudict": sphinx.CMUDICT,
    "sphinx": sphinx.SPHINX,
    "mfa": kaldi.MFA,
    "htk": htk.HTK,
    "tsv": delimited.TSV,
    "csv": delimited.CSV,
    "ipa": unsegmented.UNSEGMENTED,
}
_COLUMNS = {
    "word": WORD_ALIASES,
    "probability": "probability prob weight p",
    "phones": "phones phone phonemes phoneme pronunciation pronunciations pron transcription transcriptions ipa",
}
_FIELD_TITLES = {"silence": "silence probabilities", "comment": "comments", "output": "output symbols"}


def infer_format_from_name(path: Path) -> str:
    path = strip_compression_suffix(path)
    return _FORMATS_BY_NAME.get(path.name) or _FORMATS_BY_SUFFIX.get(path.suffix.lower(), "tsv")


def detect_format(path: Path, lines: NumberedLines) -> str:
    if (implied_format := infer_format_from_name(path)) in ("kaldip", "kaldi-silprob", "htk"):
        return implied_format
    if detect_csv_delimiter(lines):
        return "csv"
    if strip_compression_suffix(path).suffix.lower() == ".tsv":
        return "tsv"
    text = "\n".join(["", *map(itemgetter(1), lines)])
    if ("[" in text and _HTK_OUTPUT.search(text)) or ("\\" in text and _HTK_ESCAPE.search(text)):
        return "htk"
    if _has_numbered_variants(text) or "\n;;;" in text or (" # " in text and _has_trailing_comments(lines)):
        second_tokens = (token for _, line in lines[-200:] for token in split_tokens(line)[1:2])
        return "mfa" if any(map(DECIMAL_PATTERN.fullmatch, second_tokens)) else "cmudict"
    return "mfa"


def _has_numbered_variants(text: str) -> bool:
    match = _NUMBERED_VARIANT.search(text) if ")" in text else None
    return bool(match and (int(match[2]) <= 2 or re.search(rf"\n{re.escape(match[1])}[ \t]", text)))


def _has_trailing_comments(lines: NumberedLines) -> bool:
    """Distinguish `a AH0 # foreign` from a lexicon in which `#` is a phone."""
    parts = [line.partition(" # ") for _, line in lines]
    phones = {phone for entry, _, _ in parts for phone in split_tokens(entry)[1:]}
    return any(len(token) > 3 and token not in phones for _, _, comment in parts for token in comment.split())


@pause_gc()
def read_lexicon(path: StrPath, format: str | None = None, encoding: str = "utf-8") -> Lexicon:
    """Read and validate a lexicon file.

    Args:
        path: The lexicon file, optionally compressed with gzip or xz.
        format: One of kaldi, kaldip, kaldi-silprob, cmudict, sphinx, mfa, htk, tsv, csv and ipa. By default it is
            detected from the file's name and content.
        encoding: The encoding of the file, if it has no byte-order mark.

    Returns:
        The lexicon. Its `notes` report skipped lines, dropped duplicates and suspicious symbols.

    Raises:
        LexadaptError: If the file is unreadable, empty, malformed or ambiguous. The error has the line number.
    """
    lines, notes = strip_delimiter_hint(read_lines(path, encoding)), []
    if header := find_header(lines, _COLUMNS, ("word", "phones"), path):
        suffix = " and the title above it" if header.line_count > 1 else ""
        notes.append(format_location(f"skipped the header row{suffix}", path, lines[header.line_count - 1][0]))
        if header.unused_names:
            notes.append(format_location(f"ignored the columns {format_list(header.unused_names, 8)}", path))
        if header.unused_names or list(header.indices.values()) != sorted(header.indices.values()):
            lines = [(line, "\t".join(cells)) for line, cells in header.select_columns(lines, path)]
            format = None if format == "csv" else format
        else:
            lines = header.get_body(lines)
    format_name = format or detect_format(Path(path), lines)
    file_format = _get_format(format_name)
    try:
        if not (table := file_format.parse(lines)):
            raise LexadaptError("the lexicon is empty", "Add lines that each have a word and its phones.")
        if format in (None, "csv") and unsegmented.is_unsegmented(table):
            unsegmented.validate_no_title(table)
            if unsegmented.has_spaced_phones(table):
                table = unsegmented.segment_table(table, split_tokens)
            else:
                format_name, table = "ipa", unsegmented.segment_table(table)
                notes.append(format_location("segmented the transcriptions, which have no spaces, into phones", path))
        validate_table(table, is_format_declared=format is not None)
    except LexadaptError as error:
        raise error.with_location(path) from None
    if format_name == "ipa" and any(re.search(r"\S\.\S", text.rpartition("\t")[2]) for _, text in lines[:1000]):
        notes.append(format_location("dropped the syllable boundaries, which are not phones", path))
    if format_name in ("cmudict", "sphinx") and len(table) < len(lines):
        notes.append(format_location(f"skipped {format_count(len(lines) - len(table), 'comment line')}", path))
    return _build_lexicon(table, file_format.scale, path, notes)


def _build_lexicon(table: EntryTable, scale: WeightScale, path: StrPath, notes: list[str]) -> Lexicon:
    if (unweighted_count := table.numbers.count("")) == len(table):
        scale = "none"
    elif unweighted_count:
        notes.append(format_location(f"{format_count(unweighted_count, 'line')} without a probability got 1", path))
        table.values[""] = (1.0, 1.0, None)
    variants = LazyVariants(table)
    validate_variant_counts(variants, path)
    if variants.duplicates:
        examples = (f"{table.words[index]} (line {table.lines[index]})" for index in sorted(variants.duplicates))
        notes.append(format_location(f"dropped duplicate pronunciations: {format_list(examples, 3)}", path))
    notes += iter_symbol_warnings(table, variants, path)
    if scale == "sum":
        probs = [table.values[text][0] for text in table.numbers]
        totals = dict(zip(table.words, probs, strict=True))
        totals |= {word: sum(probs[index] for index in indices) for word, indices in variants.groups.items()}
        if len(normalized := [word for word, total in totals.items() if abs(total - 1) <= 1e-3]) < len(totals):
            # The other words' numbers are max-normalized weights, which are preserved.
            rescaled = {word: tuple(v._replace(weight=None) for v in variants[word]) for word in normalized}
            return Lexicon(dict(variants) | rescaled, "peak", path, tuple(notes))
    return Lexicon(variants, scale, path, tuple(notes))


def write_lexicon(
    lexicon: Lexicon, path: StrPath, format: str | None = None, inputs: Iterable[StrPath | None] = ()
) -> list[str]:
    """Write a lexicon file atomically.

    Args:
        lexicon: The lexicon to write.
        path: The output file. It is compressed if its name ends in .gz or .xz.
        format: One of kaldi, kaldip, kaldi-silprob, cmudict, sphinx, mfa, htk and tsv. By default it is inferred
            from the file name.
        inputs: Files that must not be overwritten.

    Returns:
        A note for each kind of information that the format cannot store.

    Raises:
        LexadaptError: If the format reserves a word or phone of the lexicon, or the file cannot be written.
    """
    return write_lexicon_with_sidecars((), lexicon, path, format, inputs)


@pause_gc()
def write_lexicon_with_sidecars(
    sidecars: Iterable[TextFile], lexicon: Lexicon, path: StrPath, format: str | None, inputs: Iterable[StrPath | None]
) -> list[str]:
    format = resolve_output_format(path, format)
    backup_notes = replace_files([TextFile(Path(path), list(format_lexicon(lexicon, format))), *sidecars], inputs)
    losses = _describe_losses(lexicon, LEXICON_FORMATS[format])
    return [*(format_location(f"{format} cannot store {loss}", path) for loss in losses), *backup_notes]


def resolve_output_format(path: StrPath, format: str | None) -> str:
    format = format or infer_format_from_name(Path(path))
    if _get_format(format).render is None:
        writable = ", ".join(name for name, file_format in LEXICON_FORMATS.items() if file_format.render)
        raise LexadaptError(f"the {format} format is read-only", f"Set `to_format` to one of {writable}.", path)
    return format


def format_lexicon(lexicon: Lexicon, format: str) -> Iterable[str]:
    render = LEXICON_FORMATS[format].render
    assert render is not None
    return render(lexicon)


def _get_format(name: str) -> LexiconFormat:
    if name not in LEXICON_FORMATS:
        raise LexadaptError(f"unknown lexicon format {name!r}", f"Choose from {', '.join(LEXICON_FORMATS)}.")
    return LEXICON_FORMATS[name]


def _describe_losses(lexicon: Lexicon, target: LexiconFormat) -> list[str]:
    lost: dict[str, list[str]] = {}
    if lexicon.scale != "none" and target.scale == "none":
        lost["probabilities"] = [word for word in lexicon if set(lexicon.get_weights(word, "peak")) != {1}]
    if lexicon.scale == "peak" and target.scale == "sum":
        lost["maximum weight, if not 1,"] = [word for word in lexicon if max(lexicon.get_weights(word, "peak")) != 1]
    entries = [(word, v) for word, v in lexicon.iter_entries() if v.silence or v.comment or v.output is not None]
    for name, title in _FIELD_TITLES.items():
        if name not in target.optional_fields:
            lost[title] = [word for word, v in entries if getattr(v, name) != Pronunciation._field_defaults[name]]
    if target is kaldi.SILPROB:
        lost["silence values 0 and 1"] = [word for word, v in entries if v.silence and v.silence.clamp() != v.silence]
    unique = {title: dict.fromkeys(words) for title, words in lost.items() if words}
    return [f"the {title} of {format_count(len(ws), 'word')}: {format_list(ws, 3)}" for title, ws in unique.items()]
