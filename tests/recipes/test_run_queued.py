"""`run_queued` behaves the same locally and through the queue of a cmd.sh."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Like Kaldi's queue scripts, the mock joins its arguments for a second shell, keeps only PATH, and exits 1 on failure.
QUEUE_SCRIPT = """#!/usr/bin/env bash
echo "$1 $2 $3 $4" >options
mkdir -p $(dirname $5) && printf '# %s\\n#\\n' "${*:6}" >$5
env -i PATH="$PATH" bash -c "( ${*:6} ) >>$5 2>&1" || exit 1
echo '# Ended' >>$5
"""
RECIPE_SCRIPT = """set -euo pipefail
command=("$@") nj=4
set --
. "$COMMON"
run_queued "$train_cmd" "adapt_Île de France" "${command[@]}"
echo continued
"""


@pytest.fixture(params=["local", "queued"])
def recipe_runner(request, write, tmp_path):
    if request.param == "queued":
        write("cmd.sh", 'export train_cmd="mock.pl --mem 2G"\n')
        write("my kaldi/egs/wsj/s5/utils/parallel/mock.pl", QUEUE_SCRIPT).chmod(0o755)
    environment = {
        "COMMON": str(ROOT / "recipes/common.sh"),
        "KALDI_ROOT": str(tmp_path / "my kaldi"),
        "PYTHONPATH": "",
    }

    def run_recipe(*command):
        arguments = ["bash", write("run.sh", RECIPE_SCRIPT), *command]
        process = subprocess.run(
            arguments, cwd=tmp_path, env=os.environ | environment, capture_output=True, encoding="utf-8"
        )
        if request.param == "queued":
            assert (tmp_path / "options").read_text() == "--mem 2G --num-threads 4\n"
        return process

    return run_recipe


def test_arguments_and_pythonpath_are_preserved(recipe_runner):
    arguments = ["a  b", "l'été", "x(1)", "<unk>", "$HOME", "*", "", "#1", 'say "it\'s"', "a\\b"]
    assert recipe_runner("printf", "%s\\n", *arguments).stdout.split("\n") == [*arguments, "continued", ""]
    assert recipe_runner("printenv", "PYTHONPATH").stdout == f"{ROOT}\ncontinued\n"


@pytest.mark.parametrize("status", [0, 3])
def test_recipe_continues_after_success_or_partial_failure(recipe_runner, status):
    process = recipe_runner("sh", "-c", f"exit {status}")
    assert (process.returncode, process.stdout) == (0, "continued\n")


def test_failure_stops_recipe_and_prints_error(recipe_runner):
    process = recipe_runner("sh", "-c", "echo mock error >&2; exit 2")
    assert (process.returncode > 0, process.stdout + process.stderr) == (True, "mock error\n")
