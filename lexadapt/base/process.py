"""Process-wide resources: the garbage collector, open file descriptors and the torch device."""

import gc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

lazy import torch

from lexadapt.base.errors import LexadaptError, StrPath


@contextmanager
def pause_gc() -> Iterator[None]:
    """Disable the cycle collector, which would rescan a growing lexicon many times and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def parse_file_descriptor(path: StrPath) -> int | None:
    match = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", os.fspath(path))
    return int(match[1]) if match else {"/dev/stdout": 1, "/dev/stderr": 2}.get(os.fspath(path))


def validate_device(device: str) -> None:
    """Raise LexadaptError if `device` is unknown or unavailable. Only a CUDA device imports torch."""
    if device in ("auto", "cpu"):
        return
    match = re.fullmatch(r"cuda(?::(0|[1-9][0-9]*))?", str(device))
    if not match:
        raise LexadaptError(f"`device` is {device!r}", "Choose from auto, cpu, cuda and cuda:INDEX.")
    if not torch.cuda.is_available():
        hint = "Use cpu or auto, or install a CUDA build of torch on a machine with a GPU."
        raise LexadaptError(f"`device` is {device!r}, but CUDA is not available", hint)
    if int(match[1] or 0) >= (device_count := torch.cuda.device_count()):
        raise LexadaptError(f"`device` is {device!r}, but the highest CUDA device index is {device_count - 1}")
