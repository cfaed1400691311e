"""Recovery from killed processes, full disks, concurrent runs, interruptions and truncated models."""

import logging
import os
import resource
import shutil
import signal
import sys
import threading
from contextlib import contextmanager
from itertools import count

import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.base import checkpoints, staging
from lexadapt.base.output import StagedDirectory, TextFile, replace_files
from tests.support.dialects import make_dialect_pair, parse_lexicon, to_prob_table
from tests.support.dicts import read_tree, write_dict_dir

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def write_output(path, text, callback=lambda directory: None):
    with StagedDirectory(path, "a test").stage() as directory:
        (directory / "a").write_text(text)
        callback(directory)
        directory.mkdir(exist_ok=True)
        (directory / "b").write_text(text)


def kill_at_step(step, function):
    """Call `function` in a child process that is killed before file operation number `step`. Return whether it was."""
    if not (child := os.fork()):
        calls = count()

        def kill_process(event, _):
            if event.startswith(("open", "os.", "ctypes.")) and event != "os.kill" and next(calls) == step < 500:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(kill_process)
            function()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.parametrize("can_exchange", [True, False])
def test_kill_at_any_step_leaves_complete_directory_and_user_files(tmp_path, write, monkeypatch, can_exchange):
    out = tmp_path / "out"
    old, new = ({"a": text, "b": text, "mine": b"mine"} for text in (b"old", b"new"))
    write_output(out, "old")
    write("out/mine", "mine")
    if not can_exchange:
        monkeypatch.setattr(staging, "_exchange_paths", lambda *_: False)
    elif not staging._exchange_paths(*[write("x/a", ""), write("x/b", "")]):
        pytest.skip("needs a file system that can exchange two paths atomically")
    shutil.rmtree(tmp_path / "x", ignore_errors=True)
    states = []
    while kill_at_step(len(states), lambda: write_output(out, "new")):
        states.append(read_tree(out))
        write_output(out, "old")
        assert read_tree(out) == old
        for backup in tmp_path.glob(".out.*.old"):
            assert states[-1] == new
            shutil.rmtree(backup)
        assert list_names(tmp_path) == ["out"]
    assert {repr(state) for state in states} == set(map(repr, [old, new] if can_exchange else [old, {}, new]))


def test_kill_never_mixes_output_with_sidecar_of_another_run(tmp_path):
    def write_files(text):
        replace_files([TextFile(tmp_path / name, [text]) for name in ("main", "side")])

    write_files("old")
    states = []
    while kill_at_step(len(states), lambda: write_files("new")):
        states.append(read_tree(tmp_path))
        write_files("old")
        assert list_names(tmp_path) == ["main", "side"]
    pairs = {(state["main"], state["side"]) for state in states if "main" in state}
    assert pairs == {(b"old\n", b"old\n"), (b"new\n", b"new\n")}


def write_scratch_file(cache):
    with staging.create_scratch_directory(cache) as directory:
        (directory / "scores").write_text("large")


def test_only_orphaned_scratch_directories_are_removed(tmp_path, write):
    write("scratch-mine/notes", "mine")
    with staging.create_scratch_directory(tmp_path) as live:
        before, leftovers = list_names(tmp_path), []
        while kill_at_step(len(leftovers), lambda: write_scratch_file(tmp_path)):
            leftovers.append(len(list(tmp_path.glob("*/scores"))))
            write_scratch_file(tmp_path)
            assert list_names(tmp_path) == before
        assert live.is_dir()
    assert max(leftovers) == 1
    assert list_names(tmp_path) == ["scratch-mine"]


def test_scratch_directory_of_other_host_expires_after_one_week(tmp_path, write):
    scores, lock = write("scratch-elsewhere-0/scores", "large"), write(".scratch-elsewhere-0.lock", "")
    write_scratch_file(tmp_path)
    assert scores.exists()
    os.utime(lock, (0, 0))
    write_scratch_file(tmp_path)
    assert list_names(tmp_path) == []


def test_concurrent_writers_are_serialized(tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "lexadapt")
    second_writer, waiting = threading.Thread(target=write_output, args=(tmp_path / "out", "second")), threading.Event()
    monkeypatch.setattr(logging.getLogger("lexadapt"), "filters", [lambda _: waiting.set()])

    def start_second_writer(_):
        second_writer.start()
        assert waiting.wait(60)

    write_output(tmp_path / "out", "first", start_second_writer)
    second_writer.join()
    assert read_tree(tmp_path) == {"out/a": b"second", "out/b": b"second"}


def test_deleted_staging_directory_does_not_replace_output(tmp_path):
    write_output(tmp_path / "out", "old")
    with pytest.raises(LexadaptError, match="cannot be written"):
        write_output(tmp_path / "out", "new", shutil.rmtree)
    assert read_tree(tmp_path) == {"out/a": b"old", "out/b": b"old"}


@contextmanager
def limit_file_size(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_write_error_is_reported_and_preserves_previous_output(toy, write, tmp_path):
    source = write("in/lexiconp.txt", "a 1 p\n")
    write("in/multiwords.tsv", "".join(f"a a\t1\tp{number}\tq\n" for number in range(99)))
    for name in ("folder/words.txt", "lexiconp.txt", "multiwords.tsv"):
        write(f"out/{name}", "old")
    old, directory, speech = (
        read_tree(tmp_path),
        tmp_path / "out/folder",
        (toy / "corpus/ann/u0-0.wav", toy / "american.dict"),
    )
    jobs = [
        lambda: lexadapt.prune(source, tmp_path / "out/lexiconp.txt"),
        lambda: lexadapt.prepare_k2(toy / "american.dict", directory),
        lambda: lexadapt.align(*speech, toy / "exp/am", directory),
        lambda: lexadapt.align(*speech, toy / "scores.npz", directory, tokens=toy / "tokens.txt", frame_shift=0.04),
    ]
    for job in jobs:
        with pytest.raises(LexadaptError, match=r"cannot be written \(File too large"), limit_file_size(500):
            job()
        assert read_tree(tmp_path) == old


def interrupt_and_resume(job, stage, step=0):
    """Return the result of the second run, and the progress that it reported."""

    def raise_interrupt(current, done, _):
        if current.startswith(stage) and done >= step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job(progress=raise_interrupt)
    steps = []
    return job(progress=lambda *current: steps.append(current)), steps


@pytest.fixture
def frequent_checkpoints(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.chdir(tmp_path)


def test_evaluate_resumes_after_last_completed_fold(frequent_checkpoints, tmp_path):
    def run_job(**options):
        return lexadapt.evaluate(*make_dialect_pair(90, 90), method="tree", folds=2, curve=False, **options)

    result, steps = interrupt_and_resume(run_job, "tree gp2p, fold 2")
    assert {stage.partition(":")[0] for stage, _, _ in steps} == {"tree gp2p, fold 2 of 2"}
    assert not list(tmp_path.iterdir())
    assert result == run_job()


def test_adapt_resumes_only_if_input_is_unchanged(frequent_checkpoints, tmp_path):
    source, target = make_dialect_pair(60, 40)
    targets = [target, target, target, parse_lexicon(";".join(f"{word} x {' '.join(word)}" for word in target))]

    def run_job(**options):
        return lexadapt.adapt(source, targets.pop(0), "out", method="tbl", **options)

    result, steps = interrupt_and_resume(run_job, "Writing")
    assert "Aligning" not in [stage for stage, _, _ in steps]
    assert to_prob_table(result.lexicon) == to_prob_table(lexadapt.adapt(source, target, "other", method="tbl").lexicon)
    assert read_tree(tmp_path / "out/model") == read_tree(tmp_path / "other/model")
    result, _ = interrupt_and_resume(run_job, "Writing")
    assert result.lexicon[list(source)[-1]][0].phones[0] == "x"
    assert list_names(tmp_path) == ["other", "out"]


def test_resumed_network_training_gives_identical_model(frequent_checkpoints, tmp_path, monkeypatch):
    monkeypatch.setattr("lexadapt.converters.neural.training.compute_symbol_budget", lambda _: 0)
    pair = make_dialect_pair(12, 12)
    _, steps = interrupt_and_resume(lambda **o: lexadapt.learn(*pair, "resumed", **o), "Training the network", 10)
    assert min(done for stage, done, _ in steps if stage == "Training the network") == 11
    lexadapt.learn(*pair, "uninterrupted")
    assert read_tree(tmp_path / "resumed") == read_tree(tmp_path / "uninterrupted")
    assert list_names(tmp_path) == ["resumed", "uninterrupted"]


def remove_last_line(path):
    original = path.read_bytes()
    path.write_bytes(original[: original.rfind(b"\n", 0, -1) + 1])
    return original


def test_truncated_model_file_is_rejected(tmp_path, write):
    lexadapt.learn(*make_dialect_pair(30, 30), tmp_path / "model", method="tree")
    lexadapt.prepare_lang(write_dict_dir(tmp_path / "dict"), "<unk>", None, tmp_path / "lang")
    names = ["model/rules.txt", "model/model.json", "model/arrays.safetensors", "lang/L.fst", "lang/topo"]
    for name in [*names, "lang/phones/roots.int", "lang/phones/word_boundary.int", "lang/oov.int"]:
        original = remove_last_line(tmp_path / name)
        with pytest.raises(LexadaptError, match=name):
            lexadapt.load_model(tmp_path / "model")
            lexadapt.update_lang(tmp_path / "lang", parse_lexicon("tea T IY"), tmp_path / "new")
        write(name, original)
