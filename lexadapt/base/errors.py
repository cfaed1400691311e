"""The exception for invalid input, and helpers that format messages."""

from collections.abc import Iterable
from os import PathLike

type StrPath = str | PathLike[str]


class LexadaptError(Exception):
    """An error that the caller can fix, such as a malformed file or an invalid option.

    `str(error)` has the form `path:line: problem. mend`.

    Attributes:
        problem: The error message, which names the offending value.
        mend: A hint on how to fix the error, or "".
        path: The file that contains the error, or None.
        line: The 1-based line number in `path`, or 0 if it is unknown.
    """

    def __init__(self, problem: str, mend: str = "", path: StrPath | None = None, line: int = 0) -> None:
        super().__init__(problem, mend, path, line)
        self.problem, self.mend, self.path, self.line = problem, mend, path, line

    def __str__(self) -> str:
        return format_location(f"{self.problem}. {self.mend}".rstrip(), self.path, self.line)

    def with_location(self, path: StrPath | None, line: int = 0) -> LexadaptError:
        """Return a copy in which a missing `path` or `line` is filled in."""
        return LexadaptError(self.problem, self.mend, self.path or path, self.line or line)


def format_location(message: str, path: StrPath | None, line: int = 0) -> str:
    """Prefix `message` with `path:line:`, the form that editors recognize."""
    if path is None:
        return message
    return f"{path}:{line}: {message}" if line else f"{path}: {message}"


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Join the first `max_items` items, and append the count of the others."""
    names = [str(item) for item in items]
    suffix = f" and {len(names) - max_items:,} more" if len(names) > max_items else ""
    return ", ".join(names[:max_items]) + suffix


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def validate_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise LexadaptError(f"`seed` is {seed}", "Pass an integer from 0 to 4294967295.")
