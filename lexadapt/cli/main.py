"""The entry point of the `lexadapt` command."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
lazy from difflib import get_close_matches

from lexadapt.base.version import __version__
from lexadapt.cli.commands import COMMAND_GROUPS, COMMANDS
lazy from lexadapt.cli.runner import run_command

_USAGE = "usage: lexadapt [-h] [--version] COMMAND [ARGUMENTS]"
_USAGE_ERROR_STATUS = 2


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # Kaldi's recipes set LC_ALL=C, and most phone sets are not ASCII.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Job schedulers send SIGTERM. Raising SystemExit lets cleanup code remove incomplete output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Libraries and lexicons are millions of objects that live until exit, so collecting them frees nothing.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    try:
        status = _dispatch_command(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader such as `head` closed the pipe. The flush at exit would raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    sys.exit(status)


def _dispatch_command(argv: Sequence[str]) -> int:
    match argv:
        case []:
            print(_format_help(), file=sys.stderr)
            return _USAGE_ERROR_STATUS
        case ["-h" | "--help", *_]:
            print(_format_help())
        case ["--version", *_]:
            print(f"lexadapt {__version__}")
        case [name, *arguments] if command := COMMANDS.get(name.replace("_", "-")):
            return run_command(command, arguments)
        case [name, *_]:
            hint = "".join(f" Did you mean {similar!r}?" for similar in get_close_matches(name, COMMANDS, n=1))
            hint = " Options follow the command." if name.startswith("-") else hint
            print(f"{_USAGE}\nlexadapt: error: unknown command {name!r}.{hint}", file=sys.stderr)
            return _USAGE_ERROR_STATUS
    return 0


def _format_help() -> str:
    lines = [_USAGE, "", "Adapt pronunciation lexicons to dialects, and compile them for Kaldi and k2."]
    for title, commands in COMMAND_GROUPS.items():
        lines += ["", f"{title}:", *(f"  {command.name:<17}{command.summary}" for command in commands)]
    return "\n".join([*lines, "", "Run `lexadapt COMMAND --help` for a command's options."])
