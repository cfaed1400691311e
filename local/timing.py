"""Measure the wall time and peak memory of a command.

Usage: python -m local.timing COMMAND...
"""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

LEXADAPT = (sys.executable, "-m", "lexadapt")
# A child inherits its parent's peak memory, so a small launcher process starts the command.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status) not in (0, 3))  # Status 3 means that only some utterances failed.
"""


class Measurement(NamedTuple):
    """Wall time, and the peak memory of the largest process."""

    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.megabytes:6,.0f} MB"

    def format_cell(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def measure_command(
    command: Sequence[str | Path], working_directory: Path, environment: Mapping[str, str] | None = None
) -> Measurement:
    process = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *command],
        cwd=working_directory,
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{process.stderr[-3000:]}")
    return Measurement(*map(float, process.stdout.split()))


def get_median_measurement(measurements: Sequence[Measurement]) -> Measurement:
    return sorted(measurements)[len(measurements) // 2]


if __name__ == "__main__":
    print(measure_command(sys.argv[1:], Path()))
