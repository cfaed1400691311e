"""Options that are declared once, as dataclass fields, and exposed as flat keywords.

A function takes a group of options as a keyword-only parameter whose default is an `Options` instance:

    @flatten_options()
    def align(corpus, lexicon, *, exact: bool = False, runtime: RuntimeOptions = RuntimeOptions()): ...

Callers write `align(corpus, lexicon, nj=2)`, and the body receives a validated `runtime`. The default instance sets
the function's own defaults. The command line and the API reference are derived from `list_parameters`.
"""

import inspect
import re
from annotationlib import Format, get_annotations
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, fields, replace
from functools import wraps
from types import FunctionType
from typing import Any, NamedTuple, TypeAliasType, get_args

from lexadapt.base.errors import LexadaptError

_PROGRESS_HELP = "A callback that receives the stage title, the completed count and the total count (0 if unknown)."


@dataclass(frozen=True, kw_only=True)
class Options:
    """Base class of option groups. Subclasses document fields under `Attributes` and validate in `__post_init__`.

    `dataclass` evaluates annotations, so a field whose type is imported lazily needs a `type` alias.
    """


@dataclass(frozen=True, kw_only=True)
class InputOptions(Options):
    """How input files are read.

    Attributes:
        from_format: The format of the input lexicon: kaldi, kaldip, kaldi-silprob, cmudict, sphinx, mfa, htk, tsv,
            csv or ipa. By default it is detected.
        encoding: The encoding of input files that have no byte-order mark.
    """

    from_format: str | None = None
    encoding: str = "utf-8"


@dataclass(frozen=True, kw_only=True)
class RuntimeOptions(Options):
    """Where the computation runs.

    Attributes:
        nj: The number of worker processes. By default there is one per core.
        scheduler: The address or scheduler file of a Dask cluster to run on.
        device: The torch device, such as cpu, cuda or cuda:1. With auto, a GPU is used if one is available.
    """

    nj: int | None = None
    scheduler: str | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.nj is not None and self.nj < 1:
            raise LexadaptError(f"`nj` is {self.nj}", "Pass 1 or more.")


class ParameterInfo(NamedTuple):
    """One flat parameter. Its annotation is source text, to be evaluated in the namespace of `module`."""

    parameter: inspect.Parameter
    description: str
    module: str


def flatten_options[R](*, exclude: Collection[str] = ()) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Expose the fields of a function's option groups as keywords, except the fields in `exclude`."""

    def decorate_function(function: Callable[..., R]) -> Callable[..., R]:
        defaults = inspect.unwrap(function).__kwdefaults__ or {}
        groups = {name: value for name, value in defaults.items() if isinstance(value, Options)}

        @wraps(function)
        def call_with_groups(*args: Any, **kwargs: Any) -> R:
            group_arguments = {}
            for name, default in groups.items():
                names = [field.name for field in fields(default) if field.name in kwargs and field.name not in exclude]
                group_arguments[name] = replace(kwargs.pop(name, default), **{key: kwargs.pop(key) for key in names})
            return function(*args, **kwargs, **group_arguments)

        parameters = [info.parameter for info in _iterate_parameters(function) if info.parameter.name not in exclude]
        vars(call_with_groups)["__signature__"] = _get_signature(function).replace(parameters=parameters)
        return call_with_groups

    return decorate_function


def list_parameters(function: Callable[..., Any]) -> list[ParameterInfo]:
    """List the parameters that callers see, with option groups flattened. No annotation is evaluated."""
    exposed = _get_signature(function).parameters
    return [info for info in _iterate_parameters(inspect.unwrap(function)) if info.parameter.name in exposed]


def extract_docstring_section(documented: object, title: str) -> str:
    """Return the indented body of a Google-style docstring section, or "" if there is none."""
    section = re.search(rf"^{title}:\n((?: {{4}}.*\n?)+)", inspect.cleandoc(documented.__doc__ or ""), re.MULTILINE)
    return section[1] if section else ""


def parse_docstring_section(documented: object, title: str) -> dict[str, str]:
    """Map each name in a Google-style docstring section, such as `Args`, to its description."""
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", extract_docstring_section(documented, title), re.MULTILINE)
    return {name: " ".join(description.split()) for name, description in entries}


def validate_choice(name: str, value: object, choices: TypeAliasType) -> None:
    """Raise LexadaptError unless `value` is in `choices`, an alias of a `Literal` type."""
    if value not in (allowed := get_args(choices.__value__)):
        raise LexadaptError(f"`{name}` is {value!r}", f"Choose one of {', '.join(allowed)}.")


def strip_globals(function: Any) -> Any:
    """Copy a function without its globals.

    `Format.STRING` first calls an annotation function as it is, which would trigger the lazy imports that it names.
    """
    closure, kwdefaults = function.__closure__, function.__kwdefaults__
    return FunctionType(function.__code__, {}, argdefs=function.__defaults__, closure=closure, kwdefaults=kwdefaults)


def _get_signature(function: Callable[..., Any]) -> inspect.Signature:
    if "__signature__" not in vars(function) and (original := inspect.unwrap(function)).__annotate__:
        function = strip_globals(original)
        function.__annotate__ = strip_globals(original.__annotate__)
    return inspect.signature(function, annotation_format=Format.STRING)


def _iterate_parameters(function: Callable[..., Any]) -> Iterator[ParameterInfo]:
    """A function's `Args` section overrides the description of a group's field."""
    descriptions = {"progress": _PROGRESS_HELP} | parse_docstring_section(function, "Args")
    for parameter in _get_signature(function).parameters.values():
        if not isinstance(group := parameter.default, Options):
            yield ParameterInfo(parameter, descriptions.get(parameter.name, ""), function.__module__)
            continue
        for owner in reversed(type(group).__mro__):
            field_descriptions = parse_docstring_section(owner, "Attributes") | descriptions
            for name, annotation in get_annotations(owner, format=Format.STRING).items():
                flat = parameter.replace(name=name, default=getattr(group, name), annotation=annotation)
                yield ParameterInfo(flat, field_descriptions.get(name, ""), owner.__module__)
