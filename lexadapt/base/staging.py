"""Atomic replacement of a file or directory, output locks, and cleanup after killed processes."""

import hashlib
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
lazy import ctypes
lazy import platform

lazy import filelock

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_REMOTE_TTL_SECONDS = 7 * 24 * 3600


@contextmanager
def write_atomically(path: Path, locked_path: Path | None = None) -> Iterator[Path]:
    """Yield a staging path for a file or a directory, which replaces `path` only if the block succeeds.

    If this process is killed, the next `lock_output` of `locked_path` (by default `path`) removes the staging path.
    """
    staging_path = _make_staging_path(locked_path if locked_path and locked_path.parent == path.parent else path)
    try:
        yield staging_path
        with suppress(FileNotFoundError):
            shutil.copymode(path, staging_path)
        if path.is_dir() and staging_path.is_dir():
            _swap_directories(staging_path, path)
        else:
            staging_path.replace(path)
    finally:
        _remove_path(staging_path)


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Wait until no other process writes `path`, and remove the staging paths that killed processes left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock_path = path.with_name(f"{_get_hidden_name(path)}.lock")
    with ExitStack() as stack:
        try:
            try:
                stack.enter_context(_hold_lock(lock_path, blocking=False))
            except filelock.Timeout:
                logging.getLogger("lexadapt").info("Waiting for another process to finish writing %s", path)
                stack.enter_context(_hold_lock(lock_path, blocking=True))
        except OSError:  # The file system has no locks, so a staging path may belong to a live process.
            if lock_path.is_file():
                stack.callback(_remove_path, lock_path)
        else:
            _remove_orphaned_staging_paths(path)
        yield


@contextmanager
def create_scratch_directory(parent: Path) -> Iterator[Path]:
    """Yield a private temporary directory in `parent`, after removing those that killed processes left there."""
    host_prefix = f"scratch-{hashlib.sha256(os.fsencode(platform.node())).hexdigest()[:8]}-"
    for lock_path in parent.glob(".scratch-*.lock"):
        orphan = lock_path.with_name(lock_path.stem.removeprefix("."))
        with suppress(OSError):
            # If locks are local to a host, the lock of a live process on another host appears to be free.
            if orphan.name.startswith(host_prefix) or time.time() - lock_path.stat().st_mtime > _REMOTE_TTL_SECONDS:
                with _hold_lock(lock_path, blocking=False):
                    _remove_path(orphan)
    directory = parent / f"{host_prefix}{os.urandom(16).hex()}"
    with lock_output(directory):
        directory.mkdir(0o700)
        try:
            yield directory
        finally:
            _remove_path(directory)


@contextmanager
def _hold_lock(lock_path: Path, *, blocking: bool) -> Iterator[None]:
    """Hold a kernel lock, which ends with the process, unlike filelock's soft fallback."""
    with filelock.FileLock(lock_path, blocking=blocking, fallback_to_soft=False):
        try:
            yield
        finally:
            _remove_path(lock_path)  # This must precede the release. filelock retries if it locks an unlinked file.


def _get_hidden_name(path: Path) -> str:
    name = path.name
    return f".{name}" if len(name) <= 60 else f".{name[:50]}{hashlib.sha256(os.fsencode(name)).hexdigest()[:10]}"


def _make_staging_path(path: Path, suffix: str = "new") -> Path:
    return path.with_name(f"{_get_hidden_name(path)}.{os.urandom(4).hex()}.{suffix}")


def _remove_path(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def _remove_orphaned_staging_paths(path: Path) -> None:
    pattern = re.compile(rf"{re.escape(_get_hidden_name(path))}\.[0-9a-f]{{8}}\.(new|old)")
    for orphan in [sibling for sibling in path.parent.iterdir() if pattern.fullmatch(sibling.name)]:
        with suppress(OSError):
            if orphan.suffix == ".old":
                orphan.rename(path)  # It may contain the user's files, so it is kept if `path` exists.
            else:
                # If locks are local to a host, its process may be alive, and must not see a partial deletion.
                _remove_path(orphan.rename(_make_staging_path(path)))


def _swap_directories(staging_path: Path, path: Path) -> None:
    if _exchange_paths(staging_path, path):
        return
    backup = _make_staging_path(path, "old")
    try:
        path.rename(backup)
        staging_path.rename(path)
    finally:
        if backup.exists():
            backup.rename(staging_path if path.exists() else path)


def _exchange_paths(first: Path, second: Path) -> bool:
    """Swap two paths atomically, which Linux supports on local file systems. Return whether it succeeded."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return bool(rename and rename(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0)
