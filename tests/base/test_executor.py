"""A real Dask scheduler and two workers on loopback."""

import logging
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import cloudpickle
import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.alignment import batches as alignment_batches
from lexadapt.base.executor import Executor
from lexadapt.decoding import batch_decoder
from tests.support import networks


@pytest.fixture
def cluster(tmp_path):
    """Yield the scheduler file and the worker processes, which have a separate working directory."""
    from distributed import Client

    (tmp_path / "workers").mkdir()
    file = tmp_path / "scheduler.json"
    common_arguments = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    with ExitStack() as stack:

        def start_process(module, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{module}", *common_arguments, *options]
            environment = {**os.environ, "OMP_NUM_THREADS": "1"}
            process = subprocess.Popen(command, cwd=tmp_path / "workers", env=environment, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start_process("scheduler", "--port", "0")
        workers = [start_process("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        while not file.exists():
            time.sleep(0.1)
        with Client(scheduler_file=file, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
            cloudpickle.register_pickle_by_value(networks)  # The workers cannot import the test support package.
            client.run(networks.set_network_widths, *networks.SMALL_WIDTHS)
        yield str(file), workers


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_cluster_output_equals_local_output_after_worker_is_killed(toy, tmp_path, cluster, monkeypatch):
    scheduler, workers = cluster
    for module in (alignment_batches, batch_decoder):
        monkeypatch.setattr(module, "_SECONDS_PER_TASK", 4)

    def kill_worker(stage, done, total):
        if stage == "Aligning" and done > total / 4:
            workers[0].kill()

    monkeypatch.chdir(toy)
    for backend, options in (("local", {"nj": 1}), ("cluster", {"scheduler": scheduler, "progress": kill_worker})):
        out = tmp_path / backend
        lexadapt.align("corpus", "american.dict", "exp/am", out / "aligned", **options)
        lexadapt.decode("corpus", "american.dict", "lm.arpa", "exp/am", out / "decoded", **options)
        precomputed = {"tokens": "tokens.txt", "frame_shift": 0.04}
        lexadapt.decode(
            "corpus", "american.dict", "lm.arpa", "scores.npz", out / "precomputed", **precomputed, **options
        )
        lexadapt.learn_prons("corpus", "variants.dict", "exp/am", out / "learned", rounds=1, **options)
        design = {"hold_out": ["york"], "adaptation": False, "epochs": 1, "acoustic_scale": 0.1, "word_penalty": 1}
        lexadapt.regions("survey", "american.dict", out / "held-out", **design, **options)
    assert lexadapt.suspects("american.dict", folds=2, scheduler=scheduler) == lexadapt.suspects(
        "american.dict", folds=2
    )
    assert workers[0].wait(10) < 0
    for name in ("aligned", "decoded", "precomputed", "learned", "held-out"):
        assert read_files(tmp_path / "cluster" / name) == read_files(tmp_path / "local" / name)


def test_unreachable_scheduler_raises_with_address(toy):
    with pytest.raises(LexadaptError, match="cannot reach the scheduler nowhere://"):
        lexadapt.align(toy / "corpus", toy / "american.dict", toy / "exp/am", scheduler="nowhere://")


def test_worker_log_messages_are_deduplicated(caplog):
    caplog.set_level(logging.INFO, "lexadapt")
    list(Executor(nj=2).map_tasks(logging.getLogger("lexadapt").info, ["compiling", "compiling", "100% resumed"]))
    assert caplog.messages == ["compiling", "100% resumed"]


def test_workers_use_working_directory_of_caller(tmp_path, monkeypatch):
    for directory in (tmp_path, tmp_path.parent):
        monkeypatch.chdir(directory)
        assert set(Executor(nj=2).map_tasks(os.path.realpath, ["."] * 4)) == {str(directory.resolve())}


def test_workers_exit_when_parent_is_killed():
    script = """
import os, time
from lexadapt.base.executor import Executor
next(Executor(nj=2).map_tasks(time.sleep, [0, 600, 600]))
os.kill(os.getpid(), 9)
"""
    # The workers inherit the pipes, so this returns only after they exit.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).returncode == -9


def test_worker_crash_raises_lexadapt_error():
    with pytest.raises(LexadaptError, match="a worker process died"):
        list(Executor(nj=2).map_tasks(os._exit, [1, 1]))
