"""Checkpoint directories, from which an interrupted job resumes."""

import hashlib
import logging
import shutil
import time
from contextlib import suppress
from pathlib import Path

from lexadapt.base.defaults import CACHE_DIRECTORY
from lexadapt.base.errors import StrPath
from lexadapt.base.version import __version__

CHECKPOINT_INTERVAL_SECONDS = 10.0


def get_checkpoint_directory(out: StrPath | None, *job_key: object) -> Path:
    """Return a path in the cache next to `out`, or in the working directory's cache. Nothing is created."""
    parent = Path.cwd() if out is None else Path(out).resolve().parent
    digest = hashlib.sha256(repr((out and Path(out).resolve().name, job_key)).encode()).hexdigest()[:12]
    return parent / CACHE_DIRECTORY / f"checkpoint-{digest}"


def remove_checkpoint_directory(directory: Path | None) -> None:
    if directory and directory.exists():
        shutil.rmtree(directory, ignore_errors=True)
        with suppress(OSError):
            directory.parent.rmdir()


def compute_cache_key(*parts: object) -> str:
    """Hash all inputs of a computation together with the package version."""
    digest = hashlib.sha256(__version__.encode())
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:24]


def should_checkpoint(start_time: float) -> bool:
    return time.monotonic() - start_time >= CHECKPOINT_INTERVAL_SECONDS


def log_resumption(directory: Path) -> None:
    logging.getLogger("lexadapt").info("Resuming from the checkpoint in %s", directory)
