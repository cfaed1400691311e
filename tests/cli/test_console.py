"""Logging, progress, signals and the other behavior that all commands share."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from functools import wraps

import numpy as np
import pytest

import lexadapt
from lexadapt.cli.summaries.summary import format_json

TIMESTAMP = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
EXPAND = ("expand", "a.dict", "b.tsv", "--rules", "rules.txt")
PROGRESS_SCRIPT = """
import functools, logging, time
import lexadapt
from lexadapt.cli.main import main

expand = lexadapt.expand

@functools.wraps(expand)
def expand_slowly(*args, progress, **kwargs):
    for done in range(1, 9):
        progress("Stage [/bold] :smile:", done, 8)
        time.sleep(0.15)
    logging.getLogger("lexadapt").info("message [/red]")
    return expand(*args, **kwargs)

lexadapt.expand = expand_slowly
main()
"""


@pytest.fixture(autouse=True)
def inputs(write):
    write("a.dict", "water W AO1 T ER0\nbutter B AH1 T ER0\n")
    write("rules.txt", "T -> DX 80%\nregion north:\nB -> P\n")


@pytest.fixture
def patch_expand(monkeypatch):
    """Return a function that makes `expand` first call `action(progress)`."""
    expand = lexadapt.expand

    def patch_function(action):
        @wraps(expand)
        def call_action_and_expand(*args, progress, **kwargs):
            action(progress)
            return expand(*args, **kwargs)

        monkeypatch.setattr(lexadapt, "expand", call_action_and_expand)

    return patch_function


def run_on_terminal(directory, *arguments):
    """Return stdout, and what the command wrote to the pseudo-terminal that is its stderr."""
    controller, terminal = pty.openpty()
    command, environment = [sys.executable, "-c", PROGRESS_SCRIPT, *arguments], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=directory, env=environment, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        screen = b""
        with suppress(OSError):  # Linux raises EIO when the last writer closes the terminal.
            while chunk := os.read(controller, 4096):
                screen += chunk
        os.close(controller)
        stdout = process.stdout.read()
    assert process.returncode == 0, screen
    return stdout.decode(), screen.decode()


def test_terminal_shows_progress_bar_with_time_estimate(tmp_path):
    stdout, screen = run_on_terminal(tmp_path, *EXPAND, "--json", "--log", "run.log")
    text = re.sub(r"\x1b\[[\d;?]*\w", "", screen)
    assert re.search(r"Stage \[/bold\] :smile: [━╸╺ ]+ \d of 8 0:00:\d\d ETA 0:00:\d\d", text)
    assert re.search(rf"{TIMESTAMP} message \[/red\]", text)
    assert screen.rindex("\x1b[?25h") > screen.rindex("\x1b[?25l"), "the cursor must be restored"
    assert json.loads(stdout)["words"] == 2
    assert "INFO Stage [/bold] :smile:\n" in (tmp_path / "run.log").read_text()


def test_quiet_hides_progress_bar_on_terminal(tmp_path):
    screen = run_on_terminal(tmp_path, *EXPAND, "--quiet")[1]
    assert "\x1b" not in screen
    assert "Stage" not in screen


def test_progress_is_timestamped_lines_without_terminal(cli, patch_expand):
    patch_expand(lambda progress: [progress("100% stage", done, 3) for done in range(3)])
    lines = cli(*EXPAND).err.splitlines()
    assert re.fullmatch(f"{TIMESTAMP} 100% stage", lines[0])
    assert re.fullmatch(f"{TIMESTAMP} note: .*north.*--region.*", lines[1])
    assert len(lines) == 2


def test_quiet_keeps_results_notes_and_log_file(cli, patch_expand, tmp_path):
    patch_expand(lambda progress: progress("Stage", 0, 0))
    result = cli(*EXPAND, "--quiet", "--log", "logs/run.log")
    assert ("Wrote" in result.out, "note: " in result.err, "Stage" in result.err) == (True, True, False)
    lines = [line.split(" ", 2)[2] for line in (tmp_path / "logs/run.log").read_text().splitlines()]
    assert lines[:2] == [f"INFO lexadapt {' '.join(EXPAND)} --quiet --log logs/run.log", "INFO Stage"]
    assert lines[2].startswith("WARNING note: ")
    assert lines[3:] == ["INFO Exit status 0"]


def test_verbose_logs_options_and_traceback(cli):
    assert "Traceback" not in cli("check", "missing").err
    stderr = cli("check", "missing", "--verbose").err
    assert "encoding=utf-8" in stderr
    assert "Traceback" in stderr


def test_error_is_logged_and_leaves_json_output_empty(cli, tmp_path):
    result = cli("check", "missing", "--json", "--log", "run.log")
    assert (result.status, result.out) == (1, "")
    assert result.err.startswith("lexadapt: error: missing: ")
    assert "ERROR missing: " in (tmp_path / "run.log").read_text()


@pytest.mark.parametrize("path", ["a.dict", "./rules.txt", "b.tsv", "link", "a.toml", "unrelated.txt"])
def test_log_never_overwrites_other_files(cli, write, tmp_path, path):
    (tmp_path / "link").hardlink_to(tmp_path / "a.dict")
    write("a.toml", "")
    write("unrelated.txt", "text")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = cli(*EXPAND, "--config", "a.toml", "--log", path)
    assert (result.status, "--log" in result.err) == (1, True)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_log_replaces_earlier_log(cli, tmp_path):
    assert [cli("check", "a.dict", "--log", "run.log").status for _ in range(2)] == [0, 0]
    assert (tmp_path / "run.log").read_text().count("lexadapt check") == 1


def test_log_on_stderr_may_share_a_pipe_with_output_on_stdout(tmp_path):
    command = [sys.executable, "-m", "lexadapt", "convert", "a.dict", "/dev/stdout", "--to", "tsv", "--log"]
    output = subprocess.check_output([*command, "/dev/stderr"], cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    assert "water\tW AO1 T ER0\n" in output
    assert subprocess.run([*command, "/dev/fd/1"], cwd=tmp_path, capture_output=True).returncode == 1


def test_log_may_be_inside_output_directory(cli, tmp_path):
    assert cli("prepare-k2", "a.dict", "lang", "--log", "lang/run.log").status == 0
    assert (tmp_path / "lang/run.log").read_text().endswith("Exit status 0\n")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (lexadapt.LexadaptError("`max_variants` is 0", "Pass `to_format`."), 1, "--max-variants is 0. Pass --to."),
        (PermissionError(13, "Permission denied", "a"), 1, "a: Permission denied"),
        (MemoryError(), 1, "out of memory"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_exceptions_become_messages_and_exit_statuses(cli, patch_expand, error, status, message):
    def raise_error(progress):
        raise error

    patch_expand(raise_error)
    result = cli(*EXPAND)
    assert (result.status, "Traceback" in result.err) == (status, False)
    assert message in result.err


def test_closed_stdout_exits_without_traceback(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "lexadapt", "check", "a.dict"]
    process = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (1, b"")


def test_json_has_only_standard_values():
    data = {"a": float("nan"), 1: (np.float32(0.5), np.int64(2), np.inf)}
    assert json.loads(format_json(data)) == {"a": None, "1": [0.5, 2, None]}
