"""Choosing the emission provider for a job's acoustic model argument, and the topology for another model's tokens."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import get_protocol_members

import numpy as np

from lexadapt.acoustic.filterbank import SAMPLE_RATE
from lexadapt.acoustic.model import AcousticModel, load_acoustic_model
from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.options import validate_choice
from lexadapt.base.text import normalize_nfc, read_lines, split_tokens
from lexadapt.emissions.external import EmissionSource, PrecomputedEmissionProvider, SourceEmissionProvider
from lexadapt.emissions.job_context import JobContext
from lexadapt.emissions.matrices import find_matrices, index_matrices
from lexadapt.emissions.options import EmissionOptions, TopologyKind, Units, validate_frame_shift
from lexadapt.emissions.providers import EmissionProvider, TdnnEmissionProvider
from lexadapt.lexicon.regional import get_region_directory_name
from lexadapt.search.topology import Topology, create_ctc_unit, create_hmm_unit

_BLANKS = ("<blk>", "<blank>", "<pad>", "[PAD]", "<eps>")
_MAX_COLUMNS = 10**7
type AcousticModelInput = AcousticModel | StrPath
type ModelInput = AcousticModelInput | EmissionSource
type EmissionInput = ModelInput | Mapping[str, object]


def read_topology(path: StrPath, kind: TopologyKind, blank: str | None, encoding: str) -> Topology:
    """Read lines of a phone and its column. In an HMM, a phone has one column per state, in order."""
    rows: list[tuple[str, list[int], int]] = []
    for line, text in read_lines(path, encoding):
        token, *ids = split_tokens(text)
        if not ids or not all(token_id.isdecimal() and len(token_id) < 8 for token_id in ids):
            raise LexadaptError(f"{text[:60]!r} is not a token and its ID", "Write `token id`.", path, line)
        rows.append((token, list(map(int, ids)), line))
    return _assemble_topology(rows, kind, blank, path)


def build_topology(units: Units, kind: TopologyKind, blank: str | None) -> Topology:
    """Build a topology from tokens in column order, or from a mapping of tokens to columns."""
    hint = "Pass a list of strings in column order, or a mapping of strings to column indices."
    if isinstance(units, str) or not isinstance(units, Sequence | Mapping):
        raise LexadaptError(f"the tokens have type {type(units).__name__}", hint)
    rows: list[tuple[str, list[int], int]] = []
    for token, value in units.items() if isinstance(units, Mapping) else zip(units, range(len(units)), strict=True):
        ids = list(value) if isinstance(value, Sequence) else [value]
        if not (isinstance(token, str) and ids and all(isinstance(i, Integral) and 0 <= i < _MAX_COLUMNS for i in ids)):
            raise LexadaptError(f"the token {token!r} with column {value!r} is invalid", hint)
        rows.append((token, list(map(int, ids)), 0))
    return _assemble_topology(rows, kind, blank, None)


def _assemble_topology(
    rows: Iterable[tuple[str, list[int], int]], kind: TopologyKind, blank: str | None, path: StrPath | None
) -> Topology:
    """Each row has a token, its columns and its line in `path`. Disambiguation symbols are skipped."""
    columns: dict[str, list[int]] = {}
    for token, ids, line in rows:
        if not re.fullmatch(r"#\d+", token):
            columns.setdefault(normalize_nfc(token), []).extend(ids)
            if kind == "ctc" and len(columns[normalize_nfc(token)]) > 1:
                raise LexadaptError(f"{token} has several IDs", "For HMM states, set `topology` to hmm.", path, line)
    if not columns:
        raise LexadaptError("the token list is empty", "List the token of each column.", path)
    column_count = 1 + max(map(max, columns.values()))
    if kind == "hmm":
        units, blank_column = list(map(create_hmm_unit, columns.values())), None
    else:
        blank_token = blank or next((token for token in _BLANKS if token in columns), None)
        if blank_token is None or blank_token not in columns:
            message = f"the tokens have no blank named {blank or ' or '.join(_BLANKS)}"
            raise LexadaptError(message, "Name it with `blank`, or set `topology` to hmm.", path)
        (blank_column,) = columns.pop(blank_token)
        units = [create_ctc_unit(column, blank_column) for (column,) in columns.values()]
    return Topology(units, {token: index for index, token in enumerate(columns)}, column_count, blank_column)


def resolve_acoustic_model(model: AcousticModelInput) -> AcousticModel:
    if not isinstance(model, AcousticModel | str | PathLike):
        raise LexadaptError(f"the model has type {type(model).__name__}", "Pass a built-in model or its directory.")
    return model if isinstance(model, AcousticModel) else load_acoustic_model(model)


def create_provider(
    model: EmissionInput,
    options: EmissionOptions,
    context: JobContext,
    acoustic_scale: float | None = None,
    region_models: StrPath | None = None,
    regions: Collection[str] | None = None,
) -> EmissionProvider:
    """Create the provider for a built-in model, for precomputed emissions or for an `EmissionSource`.

    `acoustic_scale` applies to alignment. Decoding has its own in `DecodingWeights`. `region_models` is a directory
    with one adapted model per region. Those of `regions` are loaded, or all if it is None.
    """
    if options.tokens is None and options.topology != "ctc":
        raise LexadaptError("`topology` describes precomputed emissions", "Pass `tokens`, or omit it.")
    if isinstance(model, AcousticModel) or (isinstance(model, str | PathLike) and options.tokens is None):
        if options.blank and options.tokens is None:
            raise LexadaptError("`blank` describes another model's emissions", "Pass `tokens`, or omit it.")
        base_model = resolve_acoustic_model(model)
        regional_models = _load_regional_models(Path(region_models), regions, base_model) if region_models else {}
        return TdnnEmissionProvider(base_model, context, acoustic_scale, regional_models)
    if region_models:
        raise LexadaptError("`region_models` requires the built-in model", "Omit it, or pass a model from train.")
    if not isinstance(model, str | PathLike | Mapping):
        return _create_source_provider(model, options, context, acoustic_scale or 1.0)
    if options.tokens is None or options.frame_shift is None:
        raise LexadaptError("a mapping of emissions needs `tokens` and `frame_shift`", "Pass both to a job.")
    if isinstance(options.tokens, str | PathLike):
        topology = read_topology(options.tokens, options.topology, options.blank, context.inputs.encoding)
    else:
        topology = build_topology(options.tokens, options.topology, options.blank)
    readers = index_matrices(model) if isinstance(model, Mapping) else find_matrices(Path(model).absolute(), context)
    return PrecomputedEmissionProvider(topology, options.frame_shift, acoustic_scale or 1.0, readers)


def _create_source_provider(
    source: EmissionSource, options: EmissionOptions, context: JobContext, scale: float
) -> SourceEmissionProvider:
    if missing := sorted(name for name in get_protocol_members(EmissionSource) if not hasattr(source, name)):
        message = f"the model has type {type(source).__name__}, which is missing {format_list(missing)}"
        raise LexadaptError(message, "Pass a built-in model, an EmissionSource, or a mapping of IDs to emissions.")
    if options.tokens is not None:
        raise LexadaptError("an EmissionSource has its own units and frame shift", "Omit `tokens` and `frame_shift`.")
    validate_choice("topology", source.topology, TopologyKind)
    validate_frame_shift(source.frame_shift)
    sample_rate = getattr(source, "sample_rate", SAMPLE_RATE)
    if not isinstance(sample_rate, Integral) or sample_rate < 1000:
        raise LexadaptError(f"the model's `sample_rate` is {sample_rate!r}", "Set it to an integer rate in Hz.")
    topology = build_topology(source.units, source.topology, options.blank)
    return SourceEmissionProvider(topology, float(source.frame_shift), scale, source, int(sample_rate), context)


def _load_regional_models(
    directory: Path, regions: Collection[str] | None, base_model: AcousticModel
) -> dict[str, AcousticModel]:
    paths = {normalize_nfc(path.parent.name).casefold(): path.parent for path in directory.glob("*/model.json")}
    names = paths if regions is None else [get_region_directory_name(region).casefold() for region in regions]
    models = {name: load_acoustic_model(paths[name]) for name in names if name in paths}
    if not models:
        message = f"the directory has no model for any region ({format_list(regions or ()) or 'none is labeled'})"
        raise LexadaptError(message, "Write one subdirectory per region with adapt-model.", directory)
    for model in models.values():
        if model.phones != base_model.phones or not np.array_equal(model.self_loop_probs, base_model.self_loop_probs):
            raise LexadaptError("this model was not adapted from the main model", "Run adapt-model.", model.path)
    return models
