"""Numba kernels, compiled on first use and cached on disk."""

import logging
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numba.core.event
import numba.extending

_NJIT_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True}


class _CompilationLogger(numba.core.event.Listener):  # type: ignore[misc]
    """Logs one message that explains the delay of the first run."""

    has_logged = False

    def on_start(self, event: Any) -> None:
        if not self.has_logged and event.data["dispatcher"].py_func.__module__.startswith("lexadapt."):
            self.has_logged = True
            logging.getLogger("lexadapt").info("Compiling the numba kernels; later runs load them from the cache")

    def on_end(self, event: Any) -> None:
        pass


numba.core.event.register("numba:compile", _CompilationLogger())


def compile_kernel[F: Callable[..., object]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, so threads run it in parallel."""
    try:
        return cast(F, numba.njit(cache=True, **_NJIT_OPTIONS)(function))
    except RuntimeError:  # Neither the source directory nor the home directory is writable.
        default_cache, fallback_cache = numba.config.CACHE_DIR, _create_fallback_cache()
        numba.config.CACHE_DIR = fallback_cache or default_cache
        try:
            return cast(F, numba.njit(cache=bool(fallback_cache), **_NJIT_OPTIONS)(function))
        finally:
            numba.config.CACHE_DIR = default_cache


def _create_fallback_cache() -> str | None:
    """Return a temporary directory that only this user can write, because cached code is executed."""
    with suppress(OSError, AttributeError):  # Windows has no `os.getuid`.
        directory = Path(tempfile.gettempdir(), f"lexadapt-{os.getuid()}")
        directory.mkdir(0o700, exist_ok=True)
        status = directory.lstat()
        if status.st_uid == os.getuid() and stat.S_ISDIR(status.st_mode) and status.st_mode & 0o777 == 0o700:
            return str(directory)
    return None


def compile_helper[F: Callable[..., object]](function: F) -> F:
    """Compile a function that only compiled code calls, and that allocates no array.

    Disabling reference counting of array arguments removes nearly all call overhead. `njit` would also compile
    another specialization for each call that passes a constant.
    """
    return cast(F, numba.extending.register_jitable(_nrt=False, no_cfunc_wrapper=True)(function))


def map_index_ranges[R](function: Callable[[int, int], R], size: int, batch_size: int) -> Iterator[R]:
    """Call `function(start, end)` on batches of `range(size)` in a thread pool, and yield the results in order."""
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        yield from pool.map(lambda start: function(start, min(size, start + batch_size)), range(0, size, batch_size))
