"""The callback through which long jobs report progress."""

from collections.abc import Callable

type ProgressCallback = Callable[[str, int, int], None]
"""Receives the stage title, the completed count and the total count (0 if unknown)."""


def ignore_progress(stage: str, done: int, total: int) -> None:
    """Do nothing. This is the default callback."""


def prefix_progress(progress: ProgressCallback, title: str) -> ProgressCallback:
    return lambda stage, done, total: progress(f"{title}: {stage[0].lower()}{stage[1:]}", done, total)
