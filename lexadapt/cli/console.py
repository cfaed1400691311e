"""Log messages and progress, on stderr and in the log file."""

import logging
import os
import re
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

lazy import rich.console
lazy import rich.progress

from lexadapt.base.errors import LexadaptError
from lexadapt.base.process import parse_file_descriptor

logger = logging.getLogger("lexadapt")

_DATE_FORMAT = "%Y-%m-%d %H:%M:%S"
_LOG_FILE_START = re.compile(rb"[\d-]{10} [\d:]{8} INFO lexadapt ")
_LOG_INTERVAL_SECONDS, _BAR_INTERVAL_SECONDS = 10.0, 0.1


class _StderrHandler(logging.Handler):
    """Looks up `sys.stderr` for each record, because the progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "is_file_only", False):
            return
        is_error = record.levelno >= logging.ERROR
        print(f"lexadapt: error: {record.getMessage()}" if is_error else self.format(record), file=sys.stderr)


@contextmanager
def log_to_stderr() -> Iterator[logging.Handler]:
    """Yield the handler of the package's records. On exit, the logger's level is restored."""
    level = logger.level
    try:
        with _attach_handler(_StderrHandler(), "%(asctime)s %(message)s") as handler:
            yield handler
    finally:
        logger.setLevel(level)


@contextmanager
def _attach_handler(handler: logging.Handler, line_format: str) -> Iterator[logging.Handler]:
    handler.setFormatter(logging.Formatter(line_format, _DATE_FORMAT))
    logger.addHandler(handler)
    try:
        yield handler
    finally:
        logger.removeHandler(handler)
        handler.close()


@contextmanager
def log_to_file(path: Path, argv: Sequence[str], argument_paths: Iterable[Path]) -> Iterator[None]:
    """Write the command line and then the log to `path`.

    Inputs also include files that no argument names, such as a corpus's audio. An existing file is therefore
    replaced only if it is empty or an earlier log.
    """
    is_stream = parse_file_descriptor(path) is not None
    # On a terminal, /dev/stdout and /dev/stderr resolve to the same device.
    get_identity = parse_file_descriptor if is_stream else Path.resolve
    if get_identity(path) in map(get_identity, argument_paths):
        raise LexadaptError("`log` is also an input or output of the command", "Choose another name.", path)
    if not is_stream and path.is_file():
        with path.open("rb") as file:
            if (start := file.read(64)) and not _LOG_FILE_START.match(start):
                raise LexadaptError("`log` would overwrite a file that is not a log", "Choose another name.", path)
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, "a" if is_stream else "w", "utf-8", errors="backslashreplace")
    with _attach_handler(handler, "%(asctime)s %(levelname)s %(message)s"):
        logger.info(shlex.join(["lexadapt", *argv]), extra={"is_file_only": True})
        yield


class ProgressReporter:
    """A progress callback. It logs each stage, and its count every ten seconds; on a terminal it draws a bar."""

    def __init__(self, *, is_quiet: bool) -> None:
        self._has_bar = not is_quiet and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._bar: rich.progress.Progress | None = None
        self._stage, self._done = "", 0
        self._logged_at = self._drawn_at = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now, is_new_stage = time.monotonic(), stage != self._stage
        count = f"{done:,} of {total:,}" if total else f"{done:,}" * bool(done)
        if is_new_stage or now - self._logged_at >= _LOG_INTERVAL_SECONDS:
            message = f"{stage}: {count}" if done and not is_new_stage else stage
            logger.info(message, extra={"is_file_only": self._has_bar})
            self._logged_at = now
        # A stage that runs again starts a new task, since the old task's samples would distort the time estimate.
        is_new_task = is_new_stage or done < self._done
        if self._has_bar and (is_new_task or done == total or now - self._drawn_at >= _BAR_INTERVAL_SECONDS):
            bar = self._bar = self._bar or _start_bar()
            if is_new_task:
                for task_id in bar.task_ids:
                    bar.remove_task(task_id)
                bar.add_task(stage, total=total or None, completed=done, count=count)
            bar.update(bar.task_ids[0], total=total or None, completed=done, count=count)
            self._drawn_at = now
        self._stage, self._done = stage, done

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _start_bar() -> rich.progress.Progress:
    """Stage titles and log messages may contain user text, so markup and emoji codes are disabled."""
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TextColumn("{task.fields[count]}", markup=False),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TextColumn("ETA"),
        rich.progress.TimeRemainingColumn(),
        console=rich.console.Console(file=sys.stderr, markup=False, emoji=False, highlight=False, soft_wrap=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
    )
    bar.start()
    return bar
