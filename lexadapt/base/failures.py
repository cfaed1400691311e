"""The file that lists the words or utterances that a job skipped, each with its error message."""

import re
from collections.abc import Mapping
from pathlib import Path

from lexadapt.base.errors import StrPath, format_count, format_list
from lexadapt.base.output import TextFile, write_lines

FAILURES_NAME = "failures.tsv"
_SEPARATORS = re.compile(r"\s*[\t\n\r]\s*")


def write_failures_file(failures: Mapping[str, str], directory: Path) -> None:
    if failures:
        write_lines(directory / FAILURES_NAME, _format_failures(failures))


def get_failures_path(out: StrPath) -> Path:
    return Path(f"{out}.{FAILURES_NAME}")


def build_failure_files(failures: Mapping[str, str], out: StrPath) -> list[TextFile]:
    """Return the sidecar file of the output file `out`, if there are failures or an old sidecar must be emptied."""
    path = get_failures_path(out)
    return [TextFile(path, _format_failures(failures))] if failures or path.is_file() else []


def format_failure_notes(failures: Mapping[str, str], path: StrPath) -> list[str]:
    note = f"skipped {format_count(len(failures), 'word')} ({format_list(failures, 3)}); see {path}"
    return [note] if failures else []


def write_utterance_failures(failures: Mapping[str, str], directory: Path, display_path: StrPath) -> list[str]:
    """Write the failures to `directory`, and return a note that refers to that directory as `display_path`."""
    write_failures_file(failures, directory)
    summary = f"{format_count(len(failures), 'utterance')} failed ({format_list(failures, 3)})"
    return [f"{summary}; see {Path(display_path, FAILURES_NAME)}"] if failures else []


def _format_failures(failures: Mapping[str, str]) -> list[str]:
    return ["\t".join(_SEPARATORS.sub(" ", cell) for cell in row) for row in failures.items()]
