"""Emission matrices from another model: Kaldi's ark and scp, numpy's npy and npz, torch's pt, or arrays in memory."""

import re
import sys
import uuid
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
lazy import kaldi_native_io
lazy import torch

from lexadapt.base.arrays import Array, write_npy
from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.output import translate_write_errors
from lexadapt.base.text import normalize_nfc
from lexadapt.corpus.formats.directory import iterate_visible_files
from lexadapt.corpus.formats.kaldi import resolve_corpus_path
from lexadapt.corpus.tables import read_keyed_table
from lexadapt.emissions.job_context import JobContext

type MatrixReader = Callable[[], Array]
"""Returns one matrix. It is picklable, so a worker process can call it."""

_READ_ERRORS = (OSError, ValueError, EOFError, RuntimeError, UnpicklingError, zipfile.BadZipFile)
_REWRITE_HINT = "Write the emissions again."
_SHAPE_HINT = "Pass floats of shape (frames, tokens)."


def find_matrices(path: Path, context: JobContext) -> dict[str, MatrixReader]:
    """Find each utterance's matrix. Matrices that share a file are copied to the scratch directory."""
    if not path.exists():
        raise LexadaptError("the emissions do not exist", "Check the path.", path)
    if not path.is_dir():
        return _index_file(path, path.stem, context)
    files = list(iterate_visible_files(path))
    for suffixes in ((".npy", ".npz", ".pt"), (".scp",), (".ark",)):
        if matching_files := [file for file in files if file.suffix in suffixes and file.name != "wav.scp"]:
            break
    else:
        raise LexadaptError("the directory has no npy, npz, pt, scp or ark file", "Pass the emissions' path.", path)
    readers: dict[str, MatrixReader] = {}
    for file in matching_files:
        readers |= _index_file(file, file.relative_to(path).with_suffix("").as_posix(), context)
    return readers


def index_matrices(matrices: Mapping[str, object]) -> dict[str, MatrixReader]:
    """Wrap matrices that are in memory. They are validated when read, so an invalid one fails only its utterance."""
    return {normalize_nfc(str(key)): partial(to_matrix, _detach_tensor(values)) for key, values in matrices.items()}


def match_matrices(readers: Mapping[str, MatrixReader], utterance_ids: list[str]) -> dict[str, MatrixReader]:
    """Match matrices to utterances by ID or, where that is unambiguous, by the ID's last path component."""

    def index_by_basename(keys: Iterable[str]) -> dict[str, str]:
        basenames = {key: key.rpartition("/")[2] for key in keys}
        counts = Counter(basenames.values())
        return {basename: key for key, basename in basenames.items() if counts[basename] == 1}

    if len(utterance_ids) == len(readers) == 1:
        return {utterance_ids[0]: next(iter(readers.values()))}
    keys = index_by_basename(readers)
    matches = {key: readers[keys[name]] for name, key in index_by_basename(utterance_ids).items() if name in keys}
    matches |= {key: readers[key] for key in utterance_ids if key in readers}
    if not matches:
        examples = f"{format_list(readers, 3)}, and the utterances are {format_list(utterance_ids, 3)}"
        raise LexadaptError(f"the emissions are for {examples}", "Name each matrix after its utterance ID.")
    return matches


def store_matrix(matrix: Array, directory: Path) -> MatrixReader:
    path = directory / f"{uuid.uuid4().hex}.npy"
    with translate_write_errors(directory):
        write_npy(path, matrix)
    return partial(_read_npy, path)


def to_matrix(values: object) -> Array:
    """Convert an array, nested lists, or a tensor on any device to a two-dimensional float array."""
    try:
        matrix = np.asarray(_detach_tensor(values))
    except ValueError, TypeError, RuntimeError:
        raise LexadaptError(f"the emissions are a {type(values).__name__}, not a matrix", _SHAPE_HINT) from None
    matrix = matrix[0] if matrix.ndim == 3 and len(matrix) == 1 else matrix
    if matrix.ndim != 2 or not len(matrix) or matrix.dtype.kind != "f":
        raise LexadaptError(f"the emissions have dtype {matrix.dtype} and shape {matrix.shape}", _SHAPE_HINT)
    return matrix


def to_log_probs(values: object, column_count: int) -> Array:
    """Return the first `column_count` columns as finite log probabilities. Probabilities are converted."""
    matrix = to_matrix(values)
    if matrix.shape[1] < column_count:
        message = f"the emissions have {matrix.shape[1]} columns, and the tokens need {column_count}"
        raise LexadaptError(message, "Check that the tokens belong to this model.")
    if not np.isfinite(matrix.max(1)).all():
        raise LexadaptError("the emissions contain NaN or infinity", "Compute them again.")
    if matrix.min() >= 0 and np.allclose(matrix.sum(1), 1, atol=0.01):
        matrix = np.log(np.maximum(matrix.astype(np.float32), 1e-30))
    log_probs: Array = np.maximum(matrix[:, :column_count], -1e4).astype(np.float32)
    return log_probs


def _detach_tensor(values: object) -> object:
    if "torch" in sys.modules and isinstance(values, torch.Tensor):
        return (values.float() if values.is_floating_point() else values).numpy(force=True)
    return values


def _index_file(path: Path, default_key: str, context: JobContext) -> dict[str, MatrixReader]:
    if path.suffix == ".npy":
        return {normalize_nfc(default_key): partial(_read_npy, path.absolute())}
    if path.suffix == ".scp":
        rows, allow_pipes = read_keyed_table(path, context.inputs.encoding), context.corpus_options.allow_pipes
        return {key: _create_scp_reader(row.value, path, allow_pipes) for key, row in rows.items()}
    scratch = context.scratch
    try:
        return {normalize_nfc(key): store_matrix(matrix, scratch) for key, matrix in _read_archive(path, default_key)}
    except _READ_ERRORS:
        raise LexadaptError("the emissions are corrupt, or not matrices", _REWRITE_HINT, path) from None


def _read_archive(path: Path, default_key: str) -> Iterator[tuple[str, Array]]:
    if path.suffix == ".npz":
        with np.load(path) as archive:
            yield from archive.items()
    elif path.suffix == ".pt":
        contents = torch.load(path, "cpu", weights_only=True)
        for key, tensor in contents.items() if isinstance(contents, dict) else [(default_key, contents)]:
            if not isinstance(tensor, torch.Tensor):
                raise ValueError
            yield str(key), tensor.detach().float().numpy()
    elif path.suffix == ".ark":
        with kaldi_native_io.SequentialFloatMatrixReader(f"ark:{path.absolute()}") as reader:
            yield from reader
    else:
        raise LexadaptError("an emissions file must end in .ark, .scp, .npy, .npz or .pt", "Rename the file.", path)


def _create_scp_reader(specifier: str, scp_path: Path, allow_pipes: bool) -> MatrixReader:
    if specifier.partition("[")[0].rstrip().endswith("|") or specifier.endswith("|"):
        if not allow_pipes:
            message = f"the file contains commands, such as {specifier[:80]!r}"
            raise LexadaptError(message, "If you trust them, pass `allow_pipes`.", scp_path)
        return partial(_read_kaldi_matrix, specifier)
    filename = re.sub(r"(:\d+)?(\[[\d:,]*\])?$", "", specifier)
    resolved = resolve_corpus_path(filename, scp_path.parent)
    if not Path(resolved).is_file() or filename.endswith(".npy"):
        return partial(_read_npy, Path(resolved))
    return partial(_read_kaldi_matrix, resolved + specifier[len(filename) :])


def _read_npy(path: Path) -> Array:
    try:
        matrix: Array = np.load(path)
    except _READ_ERRORS:
        raise LexadaptError("the emissions are missing or corrupt", _REWRITE_HINT, path) from None
    return matrix


def _read_kaldi_matrix(specifier: str) -> Array:
    try:
        return np.array(kaldi_native_io.FloatMatrix.read(specifier).numpy())
    except _READ_ERRORS:
        raise LexadaptError("the emissions are corrupt", _REWRITE_HINT, specifier) from None
