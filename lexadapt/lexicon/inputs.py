"""Resolution of job inputs, which may be paths or objects in memory."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_list, format_location
from lexadapt.base.text import normalize_nfc
from lexadapt.lexicon.formats.entry import WHITESPACE_PATTERN
from lexadapt.lexicon.io import read_lexicon
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.phones.maps import map_phones, read_phone_map, remove_stress

type LexiconInput = Lexicon | StrPath


def resolve_lexicon(source: LexiconInput, format: str | None, encoding: str) -> Lexicon:
    if not isinstance(source, Lexicon):
        return read_lexicon(source, format, encoding)
    if not source:
        raise LexadaptError("the lexicon is empty", "Add words and their phones.", source.path)
    return source


def apply_phone_options(lexicon: Lexicon, phone_map: StrPath | None, drop_stress: bool, encoding: str) -> Lexicon:
    lexicon = remove_stress(lexicon) if drop_stress else lexicon
    if not phone_map:
        return lexicon
    table = read_phone_map(phone_map, encoding)
    if table.keys().isdisjoint(map(normalize_nfc, lexicon.list_phones())):
        note = format_location(f"changes nothing, because the lexicon has none of {format_list(table)}", phone_map)
        return replace(lexicon, notes=(*lexicon.notes, note))
    return map_phones(lexicon, table)


def remove_spaced_words(lexicon: Lexicon) -> tuple[Lexicon, dict[str, str]]:
    """Remove the words with whitespace, which Kaldi and icefall cannot store, and return them as failures."""
    failures = dict.fromkeys(filter(WHITESPACE_PATTERN.search, lexicon), "a lang directory's words cannot have spaces")
    return lexicon.select_words(word for word in lexicon if word not in failures) if failures else lexicon, failures


def collect_input_paths(*inputs: object) -> list[StrPath]:
    """List the existing files that `inputs` name or were read from, so that no output overwrites one."""
    paths: list[StrPath] = []
    for source in inputs:
        if isinstance(source, str | PathLike):
            paths += [source] if source and Path(source).exists() else []
        elif isinstance(source, Sequence):
            paths += collect_input_paths(*source)
        elif source is not None:
            paths += collect_input_paths(getattr(source, "path", None))
    return paths
