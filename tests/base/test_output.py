import gzip
import os
import subprocess
import sys

import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.base.output import StagedDirectory, TextFile, replace_file, replace_files
from lexadapt.base.text import read_text
from tests.support.dicts import read_tree


def write_directory(path, files, kind="a test", **options):
    output = StagedDirectory(path, kind, **options)
    with output.stage() as directory:
        for name, text in files.items():
            (directory / name).write_text(text)
    return output.notes


@pytest.mark.parametrize("suffix", [".gz", ".xz"])
@pytest.mark.parametrize("name", ["lexiconp.txt", "a.tsv", "a.dict", "a.htk"])
def test_compressed_output_decompresses_to_plain_output(write, tmp_path, name, suffix):
    source = write("in.tsv", "a\t0.8\tx y\na\t0.2\tx\n")
    for out in (name, name + suffix):
        lexadapt.convert(source, tmp_path / out)
    plain, compressed = (lexadapt.read_lexicon(tmp_path / out) for out in (name, name + suffix))
    assert (compressed.variants, compressed.scale) == (plain.variants, plain.scale)
    assert read_text(tmp_path / (name + suffix)) == (tmp_path / name).read_text()


def test_compressed_output_spanning_several_blocks_is_complete(tmp_path):
    replace_file(tmp_path / "a.gz", map(str, range(120_000)))
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()).split() == [b"%d" % n for n in range(120_000)]


def test_empty_compressed_output_is_valid(tmp_path):
    replace_file(tmp_path / "a.xz", [])
    assert read_text(tmp_path / "a.xz") == ""


def test_sidecar_files_are_skipped_when_output_is_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        notes = replace_files([TextFile(pipe, ["data"]), TextFile(tmp_path / "multiwords.tsv", ["more"])])
        assert (reader.read(), list(tmp_path.iterdir())) == ("data\n", [pipe])
    assert "did not write multiwords.tsv" in notes[0]


def test_stdout_receives_only_data_in_append_mode(write, tmp_path):
    with write("stdout.txt", "old\n").open("ab") as file:
        command = ["prune", write("in.tsv", "a\tx y\n"), "/dev/stdout", "--to", "kaldi", "--min-prob", "0.1"]
        subprocess.run([sys.executable, "-m", "lexadapt", *command], stdout=file, check=True)
    assert (tmp_path / "stdout.txt").read_text().split() == ["old", "a", "x", "y"]


def test_failure_keeps_old_output_and_removes_staging_directory(tmp_path):
    write_directory(tmp_path / "out", {"a": "old"})
    with pytest.raises(KeyboardInterrupt), StagedDirectory(tmp_path / "out", "a test").stage() as directory:
        (directory / "a").write_text("new")
        raise KeyboardInterrupt
    assert read_tree(tmp_path / "out") == {"a": b"old"}
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_only_regenerated_files_are_replaced(tmp_path, write):
    write_directory(tmp_path / "out", {"a": "old", "obsolete": "old", "edited": "old"})
    write("out/notes/user", "user")
    write("out/edited", "user edit")
    notes = write_directory(tmp_path / "out", {"a": "new", "edited": "new"})
    assert read_tree(tmp_path / "out") == {
        "a": b"new",
        "obsolete.stale": b"old",
        "edited": b"new",
        "edited.kept": b"user edit",
        "notes/user": b"user",
    }
    assert "edited.kept" in notes[0]


@pytest.mark.parametrize(("table", "name"), [("old", "G"), ("new", "G.stale")])
def test_dependent_file_is_stale_only_when_dependency_changes(tmp_path, write, table, name):
    write_directory(tmp_path / "out", {"words": "old"})
    write("out/G", "graph")
    for _ in range(2):
        write_directory(tmp_path / "out", {"words": table}, dependencies={"G*": ["words"]})
        assert set(read_tree(tmp_path / "out")) == {"words", name}


def test_directory_of_another_kind_is_not_replaced(tmp_path):
    write_directory(tmp_path / "out", {"a": "old"}, "a model")
    with pytest.raises(LexadaptError, match="contains a model"):
        write_directory(tmp_path / "out", {"b": "new"})


def test_nested_output_recognizes_generated_files(tmp_path):
    for _ in range(2):
        with StagedDirectory(tmp_path / "out", "the outer").stage() as directory:
            (directory / "inner").mkdir()
            (directory / "inner/a").write_text("outer")
        assert write_directory(tmp_path / "out/inner", {"a": "inner"}) == []
    assert read_tree(tmp_path / "out") == {"inner/a": b"inner"}


def test_overwriting_input_raises(tmp_path, write):
    source = write("out/a", "input")
    with pytest.raises(LexadaptError, match="overwrite"):
        write_directory(tmp_path / "out", {"a": "new"}, inputs=[source])
    with pytest.raises(LexadaptError, match="overwrite"):
        replace_file(tmp_path / "out" / ".." / "out" / "a", ["new"], [source])
    assert source.read_text() == "input"
