"""Decoding, encoding and splitting of text files. All readers decode bytes here."""

import gzip
import lzma
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any
lazy from urllib.parse import quote

import webencodings

from lexadapt.base.errors import LexadaptError, StrPath

MAX_LINE_LENGTH = 100_000
# The transcript of an hour of speech, or its alignment in a manifest, may be a single line.
MAX_TRANSCRIPT_CHARS = 4_000_000
RAW_BYTES = "surrogateescape"
_BLOCK_SIZE = 1_000_000
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {".gz": partial(gzip.compress, mtime=0), ".xz": lzma.compress}
_CONTROL_CHARACTERS = [chr(code) for code in (*range(0x09), *range(0x0E, 0x20))]
_ENCODING_HINT = "Save the file as UTF-8 text (a workbook as CSV), or pass its `encoding`, such as latin1."


def read_text(path: StrPath, encoding: str = "utf-8", errors: str = "strict") -> str:
    """Read a text file, optionally compressed with gzip or xz, and normalize its line endings.

    A byte-order mark overrides `encoding`. With `errors=RAW_BYTES`, undecodable bytes pass through, as in Kaldi.
    """
    return "".join(_read_blocks(path, encoding, errors))


def strip_compression_suffix(path: StrPath) -> Path:
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def get_compressor(path: Path) -> Callable[[bytes], bytes]:
    """Return the compressor for the suffix of `path`. Separately compressed blocks concatenate to a valid file."""
    return _COMPRESSORS.get(path.suffix.lower(), bytes)


def stream_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """Yield every line of a file that may not fit in memory."""
    for block in _read_blocks(path, encoding, "strict"):
        yield from block.removesuffix("\n").split("\n")


def _read_blocks(path: StrPath, encoding: str, errors: str) -> Iterator[str]:
    """Yield blocks of complete lines, so that a huge binary file is rejected before it fills memory."""
    remainder, line_count = "", 0
    open_file = _OPENERS.get(Path(path).suffix.lower(), open)
    with _translate_read_errors(path, encoding, lambda: line_count), open_file(path, "rb") as file:
        for text in webencodings.iter_decode(iter(partial(file.read, _BLOCK_SIZE), b""), encoding, errors=errors)[0]:
            # A final carriage return may be the first half of a CRLF.
            pending = "\r" * text.endswith("\r")
            text = _normalize_block((remainder + text).removesuffix(pending), path, line_count)
            if len(text) > MAX_TRANSCRIPT_CHARS and text.find("\n", 0, MAX_TRANSCRIPT_CHARS + 1) < 0:
                message = f"the line has over {MAX_TRANSCRIPT_CHARS:,} characters"
                raise LexadaptError(message, "Split the line, or check the path.", path, line_count + 1)
            if end := text.rfind("\n") + 1:
                yield text[:end]
            remainder, line_count = text[end:] + pending, line_count + text.count("\n")
    if remainder:
        yield _normalize_block(remainder, path, line_count)


@contextmanager
def _translate_read_errors(path: StrPath, encoding: str, get_line_offset: Callable[[], int]) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None)
        hint = "Check the path." if reason else "The file is corrupt or truncated; copy it again."
        raise LexadaptError(f"cannot be read ({reason or error})", hint, path) from None
    except LookupError:
        raise LexadaptError(f"unknown encoding {encoding!r}", "Use a name such as utf-8 or latin1.") from None
    except UnicodeDecodeError as error:
        message = f"byte 0x{error.object[error.start]:02X} is not valid {error.encoding}"
        line = get_line_offset() + error.object.count(b"\n", 0, error.start) + 1
        raise LexadaptError(message, _ENCODING_HINT, path, line) from None


def _normalize_block(text: str, path: StrPath, line_offset: int) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Concatenated files have a byte-order mark at the start of each part.
    text = text.replace("\n\ufeff", "\n").removeprefix("\ufeff")
    # One substring search per character is several times faster than a regular expression.
    if offsets := [text.index(character) for character in _CONTROL_CHARACTERS if character in text]:
        message = f"control character U+{ord(text[min(offsets)]):04X}, so the file is not plain text"
        raise LexadaptError(message, _ENCODING_HINT, path, line_offset + text.count("\n", 0, min(offsets)) + 1)
    return text


def read_lines(path: StrPath, encoding: str = "utf-8") -> list[tuple[int, str]]:
    return enumerate_lines(read_text(path, encoding), path)


def enumerate_lines(text: str, path: StrPath | None, max_length: int = MAX_LINE_LENGTH) -> list[tuple[int, str]]:
    """Return the non-blank lines with their 1-based numbers, without trailing spaces and tabs."""
    lines = text.split("\n")
    if len(longest := max(lines, key=len)) > max_length:
        message = f"the line has {len(longest):,} characters; the limit is {max_length:,}"
        raise LexadaptError(message, "Put one entry on each line.", path, lines.index(longest) + 1)
    return [(number, stripped) for number, line in enumerate(lines, 1) if (stripped := line.rstrip(" \t"))]


def split_tokens(text: str) -> list[str]:
    """Split on spaces and tabs only. `str.split` would also split at U+00A0 and U+3000."""
    tokens = text.replace("\t", " ").split(" ")
    return [token for token in tokens if token] if "" in tokens else tokens


def normalize_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def escape_whitespace(name: str) -> str:
    """Percent-encode whitespace, so that `name` is a single field of a line."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def encode_text(text: str) -> bytes:
    return text.encode(errors=RAW_BYTES)


def sort_bytewise(texts: Iterable[str]) -> list[str]:
    """Sort in the order of `LC_ALL=C sort`."""
    return sorted(texts, key=methodcaller("encode", "utf-8", RAW_BYTES))
