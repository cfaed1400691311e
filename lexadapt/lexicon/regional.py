"""A directory of regional lexicons: the pooled lexicon at the top level, and one subdirectory per region."""

import hashlib
import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from lexadapt.base.output import write_lines, write_text
from lexadapt.base.text import encode_text, normalize_nfc
from lexadapt.lexicon.io import format_lexicon
from lexadapt.lexicon.lexicon import Lexicon

_FILE_NAMES = {"kaldi-silprob": "lexiconp_silprob.txt", "kaldip": "lexiconp.txt", "kaldi": "lexicon.txt"}
_RESERVED_NAMES = ("dict", "lang", "lang_k2")
_SAFE_NAME = re.compile(r"(?!.*\.(txt|tsv|html)$)[^./\\:][^/\\:]{0,60}", re.IGNORECASE)


def get_region_directory_name(region: str) -> str:
    """Return `region`, or a sanitized name if it would leave the output directory or collide with another output."""
    if _SAFE_NAME.fullmatch(region) and region.casefold() not in _RESERVED_NAMES:
        return region
    return f"{re.sub(r'[./:\\]', '_', region)[:40]}-{hashlib.sha256(encode_text(region.casefold())).hexdigest()[:6]}"


def find_regional_lexicons(directory: Path) -> dict[str, Path]:
    subdirectories = (path for path in sorted(directory.iterdir()) if path.name not in _RESERVED_NAMES)
    return {normalize_nfc(path.name): file for path in subdirectories if (file := find_lexicon_file(path))}


def find_lexicon_file(directory: Path) -> Path | None:
    return next((directory / name for name in _FILE_NAMES.values() if (directory / name).is_file()), None)


def write_regional_lexicons(
    pooled: Lexicon, regions: Iterable[tuple[str, Lexicon]], sidecars: dict[str, list[str]], format: str, out: Path
) -> None:
    """Write `pooled`, and for each region a copy in which the region's words override the pooled ones."""

    def format_words(lexicon: Lexicon) -> dict[str, str]:
        lines = iter(format_lexicon(lexicon, format))
        return {word: "\n".join([*islice(lines, len(variants)), ""]) for word, variants in lexicon.variants.items()}

    pooled_texts = format_words(pooled)
    outputs = ((out / get_region_directory_name(region), lexicon) for region, lexicon in regions)
    for output_directory, overrides in chain([(out, Lexicon({}))], outputs):
        write_text(output_directory / _FILE_NAMES[format], "".join((pooled_texts | format_words(overrides)).values()))
        for name, lines in sidecars.items():
            write_lines(output_directory / name, lines)
