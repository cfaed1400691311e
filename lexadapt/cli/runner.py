"""Run one command: parse its arguments, call its function, and print the result or the error."""

import argparse
import logging
import sys
import time
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, redirect_stdout
from pathlib import Path

import lexadapt
from lexadapt.base.errors import LexadaptError
from lexadapt.base.options import list_parameters
from lexadapt.base.process import parse_file_descriptor
from lexadapt.cli.commands import Command
from lexadapt.cli.console import ProgressReporter, log_to_file, log_to_stderr, logger
from lexadapt.cli.parameters import Parameter, list_command_parameters, render_keywords
from lexadapt.cli.parser import parse_arguments
from lexadapt.cli.summaries import adaptation, dialects, lexicons, speech, variants
from lexadapt.cli.summaries.summary import format_json

_ERROR_STATUS, _PARTIAL_RESULT_STATUS = 1, 3
_SUMMARIZERS = ChainMap(*map(vars, (adaptation, dialects, lexicons, speech, variants)))


def run_command(command: Command, argv: Sequence[str]) -> int:
    """Return the exit status. A usage error raises SystemExit(2)."""
    parameters = list_command_parameters(command)
    with ExitStack() as stack:
        stderr_handler = stack.enter_context(log_to_stderr())
        try:
            arguments = parse_arguments(command, parameters, argv)
            level = logging.DEBUG if arguments.verbose else logging.INFO
            stderr_handler.setLevel(logging.WARNING if arguments.quiet else level)
            logger.setLevel(level)
            paths = list(_iterate_paths([value for name, value in vars(arguments).items() if name != "log"]))
            if arguments.log:
                stack.enter_context(log_to_file(arguments.log, [command.name, *argv], paths))
            if any(parse_file_descriptor(path) == 1 for path in [*paths, arguments.log or ""]):
                stack.enter_context(redirect_stdout(sys.stderr))  # The summary must not be mixed into the data.
            status = _run_job(command, parameters, arguments)
        except BrokenPipeError:
            raise
        except (LexadaptError, OSError, MemoryError) as error:
            logger.debug("The traceback of the error:", exc_info=True)
            logger.error(render_keywords(_format_error(error), parameters))
            status = _ERROR_STATUS
        except Exception, KeyboardInterrupt:
            logger.error("The command was aborted:", exc_info=True, extra={"is_file_only": True})
            raise
        logger.info("Exit status %d", status, extra={"is_file_only": True})
    return status


def _run_job(command: Command, parameters: Sequence[Parameter], arguments: argparse.Namespace) -> int:
    function, start_time = getattr(lexadapt, command.function_name), time.monotonic()
    logger.debug("Options: %s", ", ".join(f"{name}={value}" for name, value in vars(arguments).items()))
    with closing(ProgressReporter(is_quiet=arguments.quiet)) as progress:
        values = vars(arguments) | {"progress": progress}
        names = [info.parameter.name for info in list_parameters(function)]
        result = function(**{name: values[name] for name in names})
    logger.debug("Finished in %.2f s", time.monotonic() - start_time)
    summary = _SUMMARIZERS[f"summarize_{command.function_name}"](result, arguments)
    for note in summary.notes:
        logger.warning("note: %s", render_keywords(note, parameters))
    if arguments.json:
        print(format_json(summary.data))
    else:
        for error in summary.errors:
            logger.error(error)
        for line in summary.lines:
            print(line)
    if summary.errors:
        return _ERROR_STATUS
    return _PARTIAL_RESULT_STATUS if command.has_partial_results and result.failures else 0


def _iterate_paths(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iterate_paths(item)


def _format_error(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(LexadaptError(error.strerror or str(error), path=error.filename))
    if isinstance(error, MemoryError):
        return "out of memory. Allocate more memory to the job, or lower --nj."
    return str(error)
