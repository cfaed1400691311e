import importlib.util
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from lexadapt.acoustic.batches import TrainingSchedule
from lexadapt.base.executor import Executor
from lexadapt.base.staging import lock_output
from lexadapt.cli.main import main
from tests.support.examples import write_example_files
from tests.support.networks import DEFAULT_WIDTHS, SMALL_WIDTHS, set_network_widths

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def require_dependency(dependency, description):
    """Skip the test if `dependency` is falsy, or fail it if LEXADAPT_SKIP_NOTHING is set, as it is in CI."""
    if not dependency:
        (pytest.fail if os.environ.get("LEXADAPT_SKIP_NOTHING") else pytest.skip)(f"needs {description}")
    return dependency


@pytest.fixture(scope="session")
def reference_data():
    directory = Path(os.environ.get("LEXADAPT_REFERENCE_DATA", ROOT.parent / "shared"))
    require_dependency((directory / "golden").is_dir(), "the reference data; set LEXADAPT_REFERENCE_DATA")
    return directory


@pytest.fixture(scope="session")
def lexicons(reference_data):
    return reference_data / "data" / "lexicons"


@pytest.fixture(scope="session")
def golden(reference_data):
    return reference_data / "golden"


@pytest.fixture(scope="session")
def kaldi():
    """A function that runs a shell pipeline of Kaldi and OpenFst programs, and returns its stdout."""
    path = os.pathsep.join([os.environ["PATH"], os.environ.get("KALDI_BIN", "")])
    require_dependency(shutil.which("fstdeterminizestar", path=path), "Kaldi's programs, on PATH or in KALDI_BIN")

    def run_pipeline(command, directory):
        process = subprocess.run(
            ["bash", "-o", "pipefail", "-ec", command],
            cwd=directory,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_pipeline


@pytest.fixture(scope="session")
def k2_python():
    return require_dependency(os.environ.get("K2_PYTHON"), "K2_PYTHON, a Python interpreter with k2")


@pytest.fixture(scope="session")
def chromium():
    return require_dependency(shutil.which("chromium"), "chromium on PATH")


@pytest.fixture(scope="session")
def torchaudio_python():
    description = "TORCHAUDIO_PYTHON, a Python interpreter with torchaudio's forced_align"
    return require_dependency(os.environ.get("TORCHAUDIO_PYTHON"), description)


@pytest.fixture(scope="session")
def speech_encoder():
    require_dependency(importlib.util.find_spec("transformers"), "transformers")
    return "facebook/wav2vec2-base-960h"


@pytest.fixture(scope="session", autouse=True)
def small_networks():
    set_network_widths(*SMALL_WIDTHS)


@pytest.fixture
def default_networks():
    set_network_widths(*DEFAULT_WIDTHS)
    yield
    set_network_widths(*SMALL_WIDTHS)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A read-only directory with the manual's example files, synthetic speech and a model trained on it.

    The xdist workers share one directory, so that the model is trained once.
    """
    root = tmp_path_factory.getbasetemp()
    directory = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "examples"
    with lock_output(directory):
        if not (marker := directory.with_suffix(".done")).exists():
            write_example_files(directory)
            marker.touch()
    return directory


@pytest.fixture
def short_training(monkeypatch):
    """Use the minimum number of acoustic training steps, for tests that only check that a command line runs."""
    for name in ("compute_rate_factors", "compute_batch_size"):
        method = getattr(TrainingSchedule, name)
        monkeypatch.setattr(TrainingSchedule, name, lambda self, *args, m=method: m(replace(self, epochs=1), *args))
    monkeypatch.setattr("lexadapt.acoustic.adaptation._MIN_FINE_TUNING_FRAMES", sys.maxsize)
    # A worker process would not have these patches.
    monkeypatch.setattr(Executor, "should_run_in_process", lambda *_: True)


@pytest.fixture
def examples(toy, tmp_path, short_training):
    """Copy the example files into the test's directory."""
    shutil.copytree(toy, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """A function that runs the command line in this process, with the test's directory as the working directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["lexadapt", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CommandResult(exit_info.value.code or 0, *capsys.readouterr())

    return run_command
