"""The downloader and stage 0 of the recipes. All requests go to a server that the tests start on loopback."""

import hashlib
import io
import lzma
import os
import re
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from lexadapt.base.errors import LexadaptError
from local import download
from local.download import Source, download_datasets

ROOT = Path(__file__).parents[2]
FILES = {"README": b"readme", "wav/b.wav": b"second", "wav/a.wav": b"first", "wav/notes.txt": b"notes"}


class RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        if (content := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.max_bytes])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), RequestHandler) as server:
        server.files, server.requested_paths, server.max_bytes = {}, [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "GITHUB_FILE_URL", server.url + "/{repository}/{commit}/{path}")
        monkeypatch.setattr(download, "GITHUB_ARCHIVE_URL", server.url + "/{repository}/{commit}.tar.gz")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def file_source(server):
    server.files["/owner/name/abc/data/a.dict"] = b"a AH\n"
    return Source("lexicons/a/a.dict", "owner/name", "abc", "data/a.dict", "", compute_digest(b"a AH\n"))


@pytest.fixture
def directory_source(server):
    server.files["/owner/name/abc.tar.gz"] = build_archive(FILES)
    listing = f"{compute_digest(b'first')}  a.wav\n{compute_digest(b'second')}  b.wav\n"
    return Source("speech/a", "owner/name", "abc", "wav/", "*.wav", compute_digest(listing.encode()))


def compute_digest(content):
    return hashlib.sha256(content).hexdigest()


def build_archive(files, archive_format="gz"):
    buffer = io.BytesIO()
    if archive_format == "zip":
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in files.items():
                archive.writestr(f"top/{name}", content)
    else:
        with tarfile.open(fileobj=buffer, mode=f"w:{archive_format}") as archive:
            for name, content in files.items():
                entry = tarfile.TarInfo(f"top/{name}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def read_files(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_existing_destination_is_not_downloaded_again(server, file_source, tmp_path, capsys):
    for _ in range(2):
        download_datasets(["lexicons/a"], tmp_path, [file_source, file_source._replace(destination="lexicons/ab/a")])
    assert read_files(tmp_path) == {"lexicons/a/a.dict": b"a AH\n"}
    assert len(server.requested_paths) == capsys.readouterr().err.count("Downloading lexicons/a/a.dict") == 1


def test_repository_directory_is_filtered_by_patterns(directory_source, tmp_path):
    download_datasets(["speech/a"], tmp_path, [directory_source])
    assert read_files(tmp_path) == {"speech/a/a.wav": b"first", "speech/a/b.wav": b"second"}


def test_xz_destination_concatenates_files_in_name_order(directory_source, tmp_path):
    download_datasets(["speech"], tmp_path, [directory_source._replace(destination="speech/a.xz")])
    assert lzma.decompress((tmp_path / "speech/a.xz").read_bytes()) == b"firstsecond"


@pytest.mark.parametrize("archive_format", ["gz", "bz2", "zip"])
def test_shared_archive_is_downloaded_once(server, tmp_path, archive_format):
    server.files["/archive"] = content = build_archive(FILES, archive_format)
    source = Source("speech/a/audio", f"{server.url}/archive", "", "wav/", "a.*", compute_digest(content))
    sources = [source, source._replace(destination="speech/a/text", path="README", patterns="")]
    download_datasets(["speech/a"], tmp_path, sources)
    assert read_files(tmp_path) == {"speech/a/audio/a.wav": b"first", "speech/a/text": b"readme"}
    assert server.requested_paths == ["/archive"]


def test_member_with_parent_reference_is_skipped(server, tmp_path):
    server.files["/archive"] = content = build_archive({"a": b"a", "../b": b"b"})
    source = Source("speech/a", f"{server.url}/archive", "", "./", "*", compute_digest(content))
    download_datasets(["speech/a"], tmp_path, [source])
    assert read_files(tmp_path) == {"speech/a/a": b"a"}


@pytest.mark.parametrize("fixture_name", ["file_source", "directory_source"])
@pytest.mark.parametrize(
    ("changes", "max_bytes", "message"),
    [({"sha256": "0" * 64}, None, "is pinned to 0000"), ({"commit": "absent"}, None, "404"), ({}, 2, "before the end")],
)
def test_failure_leaves_no_destination_and_retry_succeeds(
    server, tmp_path, request, fixture_name, changes, max_bytes, message
):
    source, server.max_bytes = request.getfixturevalue(fixture_name), max_bytes
    with pytest.raises(LexadaptError, match=message):
        download_datasets([source.destination], tmp_path, [source._replace(**changes)])
    assert not (tmp_path / source.destination).exists()
    server.max_bytes = None
    download_datasets([source.destination], tmp_path, [source])
    assert all(name.startswith(source.destination) for name in read_files(tmp_path))


def test_invalid_archive_is_reported(server, directory_source, tmp_path):
    server.files["/owner/name/abc.tar.gz"] = b"<html>"
    with pytest.raises(LexadaptError, match="not a valid archive"):
        download_datasets(["speech/a"], tmp_path, [directory_source])


def test_unknown_dataset_is_rejected_before_any_request(server, file_source, tmp_path):
    with pytest.raises(LexadaptError, match="unknown dataset 'lexicons/b'"):
        download_datasets(["lexicons/a", "lexicons/b"], tmp_path, [file_source])
    assert server.requested_paths == []


def test_missing_manual_dataset_is_reported_after_other_downloads(file_source, tmp_path):
    datasets = ["speech/accent-archive", "lexicons/a"]
    with pytest.raises(LexadaptError, match=r"speakers_all\.csv.*--corpus-dir"):
        download_datasets(datasets, tmp_path, [file_source])
    assert (tmp_path / file_source.destination).exists()
    (tmp_path / "speech/accent-archive").mkdir(parents=True)
    download_datasets(datasets, tmp_path, [file_source])


def test_every_source_is_pinned():
    for source in download.read_sources():
        assert re.fullmatch("[0-9a-f]{64}", source.sha256)
        assert re.fullmatch("[0-9a-f]{40}", source.commit) or source.repository.startswith("http")


def test_file_digests_match_reference_data(reference_data):
    for source in download.read_sources():
        if source.commit and not source.is_directory:
            assert compute_digest((reference_data / "data" / source.destination).read_bytes()) == source.sha256


@pytest.fixture
def recipe_runner(write, tmp_path):
    """Runs a recipe with a mock `python -m local.download` that prints its arguments."""
    mock = f'python() {{ if [ "$2" = local.download ]; then echo "${{@:3}}"; else "{sys.executable}" "$@"; fi; }}\n'
    environment = os.environ | {"BASH_ENV": str(write("mock.sh", mock))}

    def run_recipe(name, *arguments):
        command = [ROOT / "recipes" / name / "run.sh", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run_recipe


@pytest.mark.parametrize(
    "name", sorted(path.parent.name for path in ROOT.glob("recipes/*/run.sh") if path.parent.name != "kaldi_align")
)
def test_stage_zero_requests_known_datasets(recipe_runner, name):
    process = recipe_runner(name, "--stop-stage", "0", "--download-dir", "downloads")
    output_directory, *datasets = process.stdout.split()
    sources = download.read_sources()
    assert (process.returncode, output_directory) == (0, "downloads")
    assert set(datasets) <= {*download.list_datasets(sources), *(source.destination for source in sources)}


def test_corpus_dir_skips_download_and_missing_data_is_reported(recipe_runner):
    process = recipe_runner("sigmorphon", "--corpus-dir", "absent")
    assert (process.returncode, process.stdout) == (1, "")
    assert "absent/sigmorphon2021 does not exist" in process.stderr


@pytest.mark.parametrize("corpus_dir", ["corpora", "corpora/data", "corpora/data/lexicons"])
def test_corpus_dir_accepts_layout_root_parent_and_subdirectory(recipe_runner, write, tmp_path, corpus_dir):
    for name in ("ipa-dict/nl.txt", "rcrl/rcrl_apd.1.4.1.txt"):
        write(f"corpora/data/lexicons/{name}", "")
    assert recipe_runner("dutch_afrikaans", "--corpus-dir", corpus_dir, "--stage", "99").returncode == 0
