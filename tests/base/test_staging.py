import errno
import fcntl
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from lexadapt.base.output import TextFile, replace_file, replace_files
from lexadapt.base.staging import lock_output


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_file_system_without_locks_keeps_foreign_staging_files(write, tmp_path, monkeypatch, code):
    def raise_unsupported(*_):
        raise OSError(code, os.strerror(code))

    foreign = write(".out.0123abcd.new", "another process")
    monkeypatch.setattr(fcntl, "flock", raise_unsupported)
    replace_file(tmp_path / "out", ["a"])
    assert sorted(tmp_path.iterdir()) == [foreign, tmp_path / "out"]


def test_lock_is_exclusive_and_leaves_no_file(write, tmp_path):
    counter = write("counter", "0")

    def increment_counter(_):
        with lock_output(counter):
            counter.write_text(str(int(counter.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment_counter, range(100)))
    assert counter.read_text() == "100"
    assert list(tmp_path.iterdir()) == [counter]


def test_replaced_files_keep_their_permissions(write):
    paths = [write(name, "old") for name in ("primary", "sidecar")]
    for path in paths:
        path.chmod(0o640)
    replace_files([TextFile(path, ["new"]) for path in paths])
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in paths] == [("new\n", 0o640)] * 2


def test_directory_at_lock_path_is_preserved(tmp_path):
    user_file = tmp_path / ".out.lock" / "notes.txt"
    user_file.parent.mkdir()
    user_file.write_text("notes")
    replace_file(tmp_path / "out", ["a"])
    assert (tmp_path / "out").read_text() == "a\n"
    assert user_file.read_text() == "notes"
