"""Output files and directories that are written atomically and never destroy a user's file."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatch
from itertools import batched, chain, count
from pathlib import Path
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.process import parse_file_descriptor
from lexadapt.base.staging import lock_output, write_atomically
from lexadapt.base.text import encode_text, get_compressor

MANIFEST_NAME = ".lexadapt-files.json"
_RENAME_REASONS = {
    "kept": "files that lexadapt did not write, or that were edited, conflict with the output and were renamed to",
    "stale": "files that depend on the previous output are out of date and were renamed to",
}


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 lines with Unix line endings, and create missing parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(_encode_blocks(lines))


def _encode_blocks(lines: Iterable[str]) -> Iterator[bytes]:
    return (encode_text("\n".join([*block, ""])) for block in batched(lines, 50_000, strict=False))


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_text(text))


class TextFile(NamedTuple):
    """A pending output. With `keep_backup`, an existing file with other content is preserved as `NAME.kept`."""

    path: Path
    lines: Iterable[str]
    keep_backup: bool = False

    def write(self, destination: Path | int) -> None:
        """Write to a path or file descriptor, with the compression that the suffix of `self.path` implies."""
        with open(destination, "wb", closefd=isinstance(destination, Path)) as file:
            blocks = _encode_blocks(self.lines)
            file.writelines(map(get_compressor(self.path), chain([next(blocks, b"")], blocks)))


def replace_file(path: StrPath, lines: Iterable[str], inputs: Iterable[StrPath | None] = ()) -> None:
    """Write a text file atomically. Raise LexadaptError if it is one of `inputs`."""
    replace_files([TextFile(Path(path), lines)], inputs)


def replace_files(files: Sequence[TextFile], inputs: Iterable[StrPath | None] = ()) -> list[str]:
    """Write a primary file and its sidecar files, and return a note for each backup.

    The primary file, `files[0]`, is absent while the sidecars change, so it is never paired with another run's.
    """
    input_paths, regular_files = [path for path in inputs if path], []
    if files[1:] and _is_stream(files[0].path):
        replace_files(files[:1], input_paths)
        return [f"did not write {format_list(file.path.name for file in files[1:])}, because the output is a stream"]
    for file in files:
        with translate_write_errors(file.path):
            if file.path.is_dir():
                raise LexadaptError("the output is a directory", "Pass a file path.", file.path)
            if file.path.is_file() and any(map(file.path.samefile, input_paths)):
                raise LexadaptError("the output would overwrite an input", "Choose another path.", file.path)
            if _is_stream(file.path):
                file.write(parse_file_descriptor(file.path) or file.path)
            else:
                regular_files.append(file)
    return _replace_regular_files(regular_files) if regular_files else []


def _is_stream(path: Path) -> bool:
    """A pipe or device cannot be replaced, and /dev/stdout may resolve to a file that the shell appends to."""
    return bool(parse_file_descriptor(path)) or (path.exists() and not path.is_file() and not path.is_dir())


def _replace_regular_files(files: Sequence[TextFile]) -> list[str]:
    targets, notes = [file.path.resolve() for file in files], []
    # The stack commits in reverse order, so the primary file appears last.
    with translate_write_errors(files[0].path), lock_output(targets[0]), ExitStack() as stack:
        staging_paths = [stack.enter_context(write_atomically(target, targets[0])) for target in targets]
        for file, staging_path in zip(files, staging_paths, strict=True):
            with translate_write_errors(file.path):
                staging_path.parent.mkdir(parents=True, exist_ok=True)
                file.write(staging_path)
        for (path, _, keep_backup), target, staging_path in zip(files, targets, staging_paths, strict=True):
            if keep_backup and target.exists() and _hash_file(target) != _hash_file(staging_path):
                backup = path.with_name(_find_unused_name(path.name, "kept", [path.parent]))
                _link_or_copy(target, backup)
                notes.append(f"{path} had different content, which was saved as {backup.name}")
        if targets[0].exists() and list(map(_hash_file, targets[1:])) != list(map(_hash_file, staging_paths[1:])):
            shutil.copymode(targets[0], staging_paths[0])
            targets[0].unlink()
    return notes


class StagedDirectory:
    """An output directory that is built in a sibling staging directory and then moved into position.

    An existing file is discarded only if lexadapt wrote it and now writes it again. All others are preserved: as
    `NAME.kept` if a new file has the same name, and as `NAME.stale` if they are out of date.

    Args:
        kind: The content type in the manifest, such as "a model". A directory of another kind is never replaced.
        dependencies: Maps glob patterns of files that other tools build to the output files they are built from.
    """

    def __init__(
        self,
        path: StrPath,
        kind: str,
        inputs: Iterable[StrPath | None] = (),
        dependencies: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.path, self._target = Path(path), Path(path).resolve()
        self._kind, self._dependencies = kind, dependencies or {}
        self._renamed: dict[str, list[str]] = {suffix: [] for suffix in _RENAME_REASONS}
        # An input that contains the output, as a corpus directory may, does not make the previous output an input.
        self._inputs = {Path(source).resolve() for source in inputs if source}.difference(self._target.parents)
        if self._target.exists() and not self._target.is_dir():
            raise LexadaptError("the output is a file", "Pass a directory path.", path)
        if Path.cwd().is_relative_to(self._target):
            raise LexadaptError("the output contains the working directory", "Pass a separate directory.", path)
        self._validate_kind()

    @property
    def notes(self) -> list[str]:
        renamed = self._renamed.items()
        return [f"{self.path}: {_RENAME_REASONS[kind]} {format_list(names, 12)}" for kind, names in renamed if names]

    @contextmanager
    def stage(self) -> Iterator[Path]:
        """Yield an empty staging directory, which replaces the output only if the block succeeds."""
        with translate_write_errors(self.path), lock_output(self._target), write_atomically(self._target) as staging:
            self._validate_kind()
            staging.mkdir()
            (staging / MANIFEST_NAME).touch()
            yield staging
            digests = {name: _hash_file(staging / name) for name in _list_leaves(staging) if name != MANIFEST_NAME}
            self._preserve_existing_files(staging, digests)
            # Mode r+b fails if another process has removed the staging directory, which is then incomplete.
            with (staging / MANIFEST_NAME).open("r+b") as file:
                file.write(encode_text(json.dumps({"kind": self._kind, "files": digests}, indent=0) + "\n"))

    def _validate_kind(self) -> None:
        if (existing_kind := _read_manifest(self._target)[0]) not in ("", self._kind):
            message = f"the directory contains {existing_kind}, but this command writes {self._kind}"
            raise LexadaptError(message, "Choose another output directory.", self.path)

    def _preserve_existing_files(self, staging: Path, new_digests: dict[str, str]) -> None:
        names, old_digests = _list_leaves(self._target), _read_manifest(self._target)[1]
        # One command may write inside the output of another, as in the lang_k2 directory of `adapt`.
        roots = {self._target, *self._target.parents[:2], *((self._target / name).parent for name in names)}
        generated = {(root / name, digest) for root in roots for name, digest in _read_manifest(root)[1].items()}
        for name in names:
            old, new = self._target / name, staging / name
            digest = _hash_file(old) if name in old_digests or name in new_digests else None
            is_input = any(old.is_relative_to(source) for source in self._inputs)
            if name == MANIFEST_NAME or (digest and digest == new_digests.get(name)):
                continue
            if is_input and new.exists():
                raise LexadaptError("the output would overwrite this input", "Choose another output directory.", old)
            if name in new_digests and (old, digest) in generated:
                continue
            if new.exists() and not (new.is_dir() and old.is_dir() and not old.is_symlink()):
                new = staging / self._reserve_name(staging, name, "kept")
            elif not is_input and self._is_stale(name, new_digests, (name, digest) in old_digests.items()):
                new = staging / self._reserve_name(staging, name, "stale")
            _link_or_copy(old, new)

    def _is_stale(self, name: str, new_digests: dict[str, str], was_generated: bool) -> bool:
        """Return whether a dependency of `name` changed or, if it has none, whether it is an obsolete output."""
        if name.endswith((".kept", ".stale")):
            return False
        sources = [*chain.from_iterable(paths for glob, paths in self._dependencies.items() if fnmatch(name, glob))]
        has_changed = any(_hash_file(self._target / source) != new_digests.get(source) for source in sources)
        return has_changed if sources else was_generated

    def _reserve_name(self, staging: Path, name: str, suffix: str) -> str:
        self._renamed[suffix].append(new_name := _find_unused_name(name, suffix, [staging, self._target]))
        return new_name


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
        raise
    except OSError as error:
        hint = "Check the path, its permissions and the free disk space."
        raise LexadaptError(f"cannot be written ({error.strerror or error})", hint, path) from None


def _find_unused_name(name: str, suffix: str, directories: Sequence[Path]) -> str:
    """Return the first of `NAME.suffix`, `NAME.2.suffix` and so on that exists in none of `directories`."""
    candidates = chain([f"{name}.{suffix}"], (f"{name}.{number}.{suffix}" for number in count(2)))
    return next(new for new in candidates if not any(os.path.lexists(directory / new) for directory in directories))


def _read_manifest(directory: Path) -> tuple[str, dict[str, str]]:
    """Return the kind of an output directory, and the digest of each file that lexadapt wrote there."""
    try:
        manifest = json.loads((directory / MANIFEST_NAME).read_bytes())
        return str(manifest["kind"]), dict(manifest["files"])
    except OSError, ValueError, TypeError, KeyError:
        return "", {}


def _list_leaves(root: Path) -> list[str]:
    """List the relative paths of the files, symbolic links and empty directories under `root`."""
    names = []
    for path in sorted(root.iterdir()) if root.is_dir() else ():
        children = [] if path.is_symlink() else _list_leaves(path)
        names += [f"{path.name}/{child}" for child in children] or [path.name]
    return names


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _link_or_copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        destination.symlink_to(source.readlink())
    elif source.is_dir():
        destination.mkdir(exist_ok=True)
    else:
        try:
            destination.hardlink_to(source)
        except OSError:  # Some network file systems have no hard links.
            shutil.copy2(source, destination)
