"""A model directory: `model.json`, `rules.txt` and, for a tree or a network, `arrays.safetensors`."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from lexadapt.base.checkpoints import compute_cache_key, log_resumption, should_checkpoint
from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.output import StagedDirectory, write_lines
from lexadapt.base.process import validate_device
from lexadapt.base.text import read_text
from lexadapt.converters.converter import Converter, RuleConverter
from lexadapt.converters.labeling.converter import LabelingConverter
from lexadapt.converters.tree.forest import TreeLabeler
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.rules.parse import parse_rules
from lexadapt.rules.ruleset import RuleSet
lazy from lexadapt.converters.neural.network import NeuralLabeler

_FORMAT, _VERSION = "lexadapt converter", 1
_ARRAYS_FILE = "arrays.safetensors"
# Maps the keys of model.json to the fields of LabelingConverter.
_FIELDS = {
    "chunks": "chunks",
    "symbols": "symbols",
    "ngram_weight": "ngram_weight",
    "sharpness": "inverse_temperature",
    "rule_weight": "rule_weight",
}
_END_MARKER = "# This line shows that the model's rules are not cut short."
_RECOVERY_HINT = "Copy the model again, or retrain it."


def save_model(converter: Converter, directory: Path) -> None:
    header: dict[str, object] = {"format": _FORMAT, "version": _VERSION}
    header |= {"method": converter.method, "input": converter.input, "rules_end": _END_MARKER}
    write_lines(directory / "rules.txt", [converter.rules.text, _END_MARKER])
    if isinstance(converter, LabelingConverter):
        header["labeller"], arrays = converter.labeler.to_state()
        header |= {key: getattr(converter, name) for key, name in _FIELDS.items()}
        if converter.ngram_tokens is not None:
            arrays["ngram_text"] = converter.ngram_tokens
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        (directory / _ARRAYS_FILE).write_bytes(safetensors.numpy.save(arrays))
    write_lines(directory / "model.json", [json.dumps(header, ensure_ascii=False)])


def load_model(folder: StrPath, *, device: str = "auto") -> Converter:
    """Load a converter that `learn`, `learn_g2p` or `adapt` saved.

    Args:
        folder: The model directory, or the output directory of `adapt`.
        device: The torch device for a neural model. With auto, a GPU is used if one is available.

    Returns:
        The converter, which `expand`, `explain` and `g2p` accept as `model`.

    Raises:
        LexadaptError: A model file is missing, truncated or corrupt, or has a newer format version.
    """
    validate_device(device)
    directory = Path(folder, "model") if Path(folder, "model", "model.json").is_file() else Path(folder)
    if not (path := directory / "model.json").is_file():
        hint = "Pass a rule file as `rules`." if directory.is_file() else "Pass an output directory of lexadapt learn."
        raise LexadaptError("this is not a model: it has no model.json", hint, directory)
    try:
        header = json.loads(read_text(path))
        name, version, method = header["format"], header["version"], header["method"]
        if (name, version) != (_FORMAT, _VERSION) or method not in ("tbl", "rates", "tree", "neural"):
            message = f"the format is {name} version {version} ({method}); expected {_FORMAT} version {_VERSION}"
            raise LexadaptError(message, "Upgrade lexadapt.", path)
        rules = _read_model_rules(directory / "rules.txt", header["rules_end"])
        if method in ("tbl", "rates"):
            return RuleConverter(rules, method, header["input"])
        return _load_labeling_converter(header, rules, directory / _ARRAYS_FILE, device)
    except ValueError, KeyError, TypeError, RuntimeError:
        raise LexadaptError("the file is corrupt", _RECOVERY_HINT, path) from None


def _read_model_rules(path: Path, end_marker: str) -> RuleSet:
    """Truncation is detected with `end_marker`, because a checksum would also reject intentional edits."""
    if end_marker not in (text := read_text(path)):
        hint = f"{_RECOVERY_HINT} If you edited the file, restore the line `{end_marker}`"
        raise LexadaptError("the file is truncated", hint, path)
    return parse_rules(text.removesuffix(f"\n{end_marker}\n"), path)


def _load_labeling_converter(header: dict[str, Any], rules: RuleSet, path: Path, device: str) -> LabelingConverter:
    try:
        arrays = safetensors.numpy.load(path.read_bytes())
    except OSError, SafetensorError:
        raise LexadaptError("the file is missing or truncated", _RECOVERY_HINT, path) from None
    is_tree, config = header["method"] == "tree", header["labeller"]
    labeler = TreeLabeler.from_state(config, arrays) if is_tree else NeuralLabeler.from_state(config, arrays, device)
    fields = {name: header[key] for key, name in _FIELDS.items()}
    fields |= {"chunks": list(map(tuple, header["chunks"])), "ngram_tokens": arrays.get("ngram_text")}
    return LabelingConverter(header["method"], rules, labeler, input=header["input"], **fields)


def load_or_train_converter(
    train: Callable[[], Converter], directory: Path, options: object, *lexicons: Lexicon, device: str
) -> Converter:
    """Load the checkpoint that an interrupted job saved for the same `options` and `lexicons`, or call `train`."""

    @cache
    def get_path() -> Path:
        entries = ([(word, v.phones, v.prob) for word, v in lexicon.iter_entries()] for lexicon in lexicons)
        return directory / compute_cache_key(options, *entries)

    with suppress(LexadaptError, OSError):
        cached = load_model(get_path(), device=device) if directory.is_dir() else None
        if isinstance(cached, RuleConverter | LabelingConverter):
            log_resumption(directory)
            return replace(cached, rules=replace(cached.rules, path=None))
    start_time, converter = time.monotonic(), train()
    if should_checkpoint(start_time):
        # The checkpoint is optional, so a full or read-only disk is not an error.
        with suppress(LexadaptError, OSError), StagedDirectory(get_path(), "a model").stage() as staging_directory:
            save_model(converter, staging_directory)
    return converter
