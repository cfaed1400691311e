"""Download public datasets into the layout that the recipes read.

conf/sources.tsv pins every source. A destination that exists is complete, because it is renamed into place only after
its checksum is verified. Delete a destination to download it again.
"""

import argparse
import csv
import hashlib
import http.client
import lzma
import shutil
import sys
import tarfile
import urllib.request
import zipfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

from lexadapt.base.errors import LexadaptError
from lexadapt.base.staging import lock_output, write_atomically

SOURCES_PATH = Path(__file__).parents[1] / "conf/sources.tsv"
GITHUB_FILE_URL = "https://raw.githubusercontent.com/{repository}/{commit}/{path}"
GITHUB_ARCHIVE_URL = "https://github.com/{repository}/archive/{commit}.tar.gz"
MANUAL_DATASETS = {
    "speech/accent-archive": (
        "The Speech Accent Archive (accent.gmu.edu) is packaged on Kaggle as speech-accent-archive, behind a login. "
        "The recipes read a directory with reading-passage.txt, speakers_all.csv (columns filename, native_language "
        "and country) and recordings/FILENAME.mp3, or another audio format. They use every recording that is present."
    ),
    "transcriptions/l2arctic.tsv": (
        "L2-ARCTIC (Zhao et al. 2018, Texas A&M University) is released on request, under CC BY-NC 4.0. The recipes "
        "read a tab-separated file with a header and the columns speaker (such as ABA), prompt (such as arctic_a0003), "
        "split (`test` for held-out speakers) and perceived (lowercase ARPAbet phones, separated by spaces)."
    ),
}
_TIMEOUT_SECONDS, _BLOCK_BYTES = 60, 1 << 20


class Source(NamedTuple):
    """A row of conf/sources.tsv.

    Attributes:
        destination: The file or directory to create, relative to the output directory. If it ends in `.xz`, the
            selected files are concatenated in the order of their names and compressed.
        repository: A GitHub repository as OWNER/NAME, or the URL of a tar or zip archive.
        commit: The repository's commit, or empty for a URL.
        path: A file, or a directory with a trailing slash, relative to the repository or to the archive's top-level
            directory. `./` is the root.
        patterns: Space-separated glob patterns that select the files of a directory.
        sha256: The digest of the downloaded file. GitHub's archives are not byte-stable, so for a directory of a
            repository it is the result of `compute_directory_digest`.
    """

    destination: str
    repository: str
    commit: str
    path: str
    patterns: str
    sha256: str

    @property
    def is_directory(self) -> bool:
        return self.path.endswith("/")

    @property
    def url(self) -> str:
        if not self.commit:
            return self.repository
        return (GITHUB_ARCHIVE_URL if self.is_directory else GITHUB_FILE_URL).format(**self._asdict())


def read_sources(path: Path = SOURCES_PATH) -> list[Source]:
    return [Source(**row) for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t")]


def download_datasets(datasets: Sequence[str], output_directory: Path, sources: Sequence[Source]) -> None:
    """Create each missing destination at or under a path in `datasets`.

    Raises:
        LexadaptError: A dataset is unknown, a download fails, or a dataset in `MANUAL_DATASETS` is absent. The last is
            raised after all downloads.
    """
    selected: list[Source] = []
    for dataset in datasets:
        matches = [source for source in sources if PurePosixPath(source.destination).is_relative_to(dataset)]
        if not matches and dataset not in MANUAL_DATASETS:
            raise LexadaptError(f"unknown dataset {dataset!r}", f"Choose from {', '.join(list_datasets(sources))}.")
        selected += matches
    archive_directory = output_directory / ".archives"
    with lock_output(archive_directory):
        for source in selected:
            if not (destination := output_directory / source.destination).exists():
                with lock_output(destination), write_atomically(destination) as staging_path:
                    _download_source(source, staging_path, archive_directory)
        # After a failure the verified archives remain, so that the next run does not download them again.
        shutil.rmtree(archive_directory, ignore_errors=True)
    for dataset in datasets:
        if dataset in MANUAL_DATASETS and not (output_directory / dataset).exists():
            raise LexadaptError(
                f"{dataset} cannot be downloaded by a script",
                f"{MANUAL_DATASETS[dataset]} Put it at {output_directory / dataset}, or pass a recipe --corpus-dir DIR "
                f"with DIR/{dataset}. To run only the stages that do not read it, pass --stage 1.",
            )


def list_datasets(sources: Sequence[Source]) -> list[str]:
    return sorted({"/".join(source.destination.split("/")[:2]) for source in sources} | MANUAL_DATASETS.keys())


def compute_directory_digest(directory: Path) -> str:
    """Return the SHA-256 of `sha256sum`'s output for the files under `directory`, sorted by relative path."""
    listing = "".join(f"{_compute_file_digest(directory / name)}  {name}\n" for name in _list_files(directory))
    return hashlib.sha256(listing.encode()).hexdigest()


def _list_files(directory: Path) -> list[str]:
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())


def _compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _validate_digest(source: Source, digest: str) -> None:
    if digest != source.sha256:
        raise LexadaptError(
            f"{source.url} has SHA-256 {digest}, but {source.destination} is pinned to {source.sha256}",
            "Run the command again. If the error persists, the source has changed.",
        )


def _download_source(source: Source, staging_path: Path, archive_directory: Path) -> None:
    if source.commit and not source.is_directory:
        _download_file(source, staging_path)
        return
    archive_path, extracted = archive_directory / source.sha256, archive_directory / "extracted"
    if not archive_path.exists():
        archive_directory.mkdir(exist_ok=True)
        with write_atomically(archive_path) as partial_path:
            _download_file(source, partial_path)
    shutil.rmtree(extracted, ignore_errors=True)
    try:
        _extract_files(source, archive_path, extracted)
    finally:
        if source.commit:  # Only its content can be verified, so a repository's archive is not reused.
            archive_path.unlink()
    if source.commit:
        _validate_digest(source, compute_directory_digest(extracted))
    if source.destination.endswith(".xz"):
        with lzma.open(staging_path, "wb", preset=1) as file:
            file.writelines((extracted / name).read_bytes() for name in _list_files(extracted))
    else:
        shutil.move(extracted, staging_path)


def _download_file(source: Source, path: Path) -> None:
    """Write the response for `source.url` to `path`. Verify its digest, unless it is a repository's archive."""
    console = Console(stderr=True)
    print(f"Downloading {source.destination} from {source.url}", file=sys.stderr, flush=True)
    columns = (*Progress.get_default_columns()[:2], DownloadColumn(), TransferSpeedColumn())
    try:
        with (
            urllib.request.urlopen(source.url, timeout=_TIMEOUT_SECONDS) as response,
            path.open("wb") as file,
            Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
        ):
            task = progress.add_task(source.destination, total=response.length)
            while block := response.read(_BLOCK_BYTES):
                progress.advance(task, file.write(block))
            if response.length:
                raise ConnectionError(f"the connection closed {response.length:,} bytes before the end")
    except (OSError, http.client.HTTPException) as error:
        hint = "Check the network connection and the free disk space, then run the command again."
        raise LexadaptError(f"cannot download {source.url}: {error}", hint) from None
    if not (source.commit and source.is_directory):
        _validate_digest(source, _compute_file_digest(path))


def _extract_files(source: Source, archive_path: Path, output_path: Path) -> None:
    """Copy the selected file to `output_path`, or the selected files of a directory to paths under it."""
    try:
        for name, member in _iter_archive_files(archive_path):
            path = PurePosixPath(*PurePosixPath(name).parts[1:])
            if ".." in path.parts or not path.is_relative_to(source.path):
                continue
            relative_path = path.relative_to(source.path)
            if any(fnmatchcase(str(relative_path), pattern) for pattern in source.patterns.split() or ["*"]):
                (output_path / relative_path).parent.mkdir(parents=True, exist_ok=True)
                with (output_path / relative_path).open("wb") as file:
                    shutil.copyfileobj(member, file)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise LexadaptError(f"{source.url} is not a valid archive: {error}", "Run the command again.") from None
    if not output_path.exists():
        raise LexadaptError(f"{source.url} does not contain {source.path}", f"Correct {SOURCES_PATH}.")


def _iter_archive_files(archive_path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the name and content of each regular file. Links and devices are skipped."""
    if tarfile.is_tarfile(archive_path):
        with tarfile.open(archive_path) as tar_archive:
            for entry in tar_archive:
                if entry.isfile() and (member := tar_archive.extractfile(entry)):
                    yield entry.name, member
    else:
        with zipfile.ZipFile(archive_path) as zip_archive:
            for info in zip_archive.infolist():
                if not info.is_dir():
                    with zip_archive.open(info) as member:
                        yield info.filename, member


def main(arguments: Sequence[str] | None = None) -> None:
    epilog = f"Datasets: {', '.join(list_datasets(read_sources()))}."
    parser = argparse.ArgumentParser(prog="python -m local.download", description=__doc__, epilog=epilog)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("datasets", nargs="+", metavar="dataset", help="a dataset, or one file of it")
    parser.add_argument("--sources", type=Path, default=SOURCES_PATH, help="another table of sources, such as mirrors")
    options = parser.parse_args(arguments)
    try:
        download_datasets(options.datasets, options.output_directory, read_sources(options.sources))
    except (LexadaptError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
