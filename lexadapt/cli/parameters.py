"""Derive a command's parameters from the signature and docstring of its function."""

import re
import sys
from annotationlib import Format, call_evaluate_function
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAliasType

import lexadapt
from lexadapt.base.options import ParameterInfo, list_parameters, strip_globals
from lexadapt.cli.commands import COMMANDS, Command

_FLAGS = {"from_format": ("--from",), "to_format": ("--to",), "nj": ("--nj", "-j")}
# A smaller value is a usage error, with exit status 2.
_MINIMUMS = {"nj": 1, "test_folds": 1, "top": 1}
# The help and the default of a --top option that only limits what is printed.
_TOP_OPTIONS = {
    "score": ("The number of errors and speakers to list.", 10),
    "distance": ("The number of most distant regions or sites to list.", 12),
    "diff": ("The number of confusions to list. JSON output has all of them.", 20),
}


class Parameter(NamedTuple):
    """A positional argument, which has no `flags`, or an option."""

    name: str  # The function's keyword.
    flags: tuple[str, ...]
    value_type: type
    description: str
    default: object = None
    is_required: bool = False
    is_repeated: bool = False
    is_mapping: bool = False  # Whether each value has the form NAME=PATH.
    has_kaldi_syntax: bool = False
    choices: tuple[str, ...] = ()  # Shown in the help. The function validates the value.
    minimum: int | None = None

    @property
    def display_name(self) -> str:
        return self.flags[0] if self.flags else self.name.upper()

    @property
    def negated_flag(self) -> str:
        return self.display_name.replace("--", "--no-")

    @property
    def is_switch(self) -> bool:
        """Whether the option takes no value."""
        return self.value_type is bool and not self.has_kaldi_syntax

    @property
    def metavar(self) -> str:
        if self.is_mapping:
            return "NAME=PATH"
        names = {Path: "PATH", int: "INTEGER", float: "NUMBER", bool: "true|false", str: "TEXT"}
        return "|".join(self.choices) or names[self.value_type]


COMMON_PARAMETERS = (
    Parameter("config", ("--config",), Path, "Read options from this TOML file. Command-line options override it."),
    Parameter("json", ("--json",), bool, "Print the result as one JSON document.", False),
    Parameter("quiet", ("--quiet", "-q"), bool, "Hide progress. Results, notes and errors are still printed.", False),
    Parameter("verbose", ("--verbose", "-v"), bool, "Also log option values, timing and error tracebacks.", False),
    Parameter("log", ("--log",), Path, "Write the command line and the log messages to this file as well."),
)


def list_command_parameters(command: Command) -> list[Parameter]:
    """List the function's parameters, then those that only the command line has. This imports the function."""
    infos = list_parameters(getattr(lexadapt, command.function_name))
    parameters = [_convert_parameter(command, info) for info in infos if info.parameter.name != "progress"]
    if top_option := _TOP_OPTIONS.get(command.name):
        parameters.append(Parameter("top", ("--top",), int, *top_option, minimum=0))
    config, *others = COMMON_PARAMETERS
    if command.has_kaldi_syntax:
        config = config._replace(description="Read options from `name=value` lines. Command-line options override it.")
    return [*parameters, config, *others]


def _convert_parameter(command: Command, info: ParameterInfo) -> Parameter:
    name, annotation = info.parameter.name, _expand_aliases(info.parameter.annotation, info.module)
    # In Python, outputs are optional and `explain` takes its lexicon by position.
    is_explain_lexicon = (command.name, name) == ("explain", "lexicon")
    is_positional = info.parameter.kind != info.parameter.KEYWORD_ONLY and not is_explain_lexicon
    is_required = is_positional or info.parameter.default is info.parameter.empty
    choices = tuple(dict.fromkeys(re.findall(r"'([^']*)'", annotation)))
    type_names = set(re.findall(r"\w+", re.sub(r"'[^']*'", "", annotation)))
    value_type: type = next((scalar for scalar in (bool, float, int) if scalar.__name__ in type_names), str)
    if any(type_name.endswith(("Path", "PathLike", "Input")) for type_name in type_names):
        # Kaldi's scripts pass an empty string for "no file", which Path would turn into ".".
        value_type = str if command.has_kaldi_syntax and not is_positional else Path
    is_mapping = annotation.startswith("Mapping[")
    flag = f"--{name.removesuffix('s') if is_mapping else name}".replace("_", "-")
    return Parameter(
        name,
        () if is_positional else _FLAGS.get(name, (flag,)),
        value_type,
        info.description.partition(" In Python, ")[0],
        default=None if is_required else info.parameter.default,
        is_required=is_required,
        is_repeated=is_mapping or not type_names.isdisjoint({"Sequence", "RulesInput"}),
        is_mapping=is_mapping,
        has_kaldi_syntax=command.has_kaldi_syntax,
        choices=choices,
        minimum=_MINIMUMS.get(name),
    )


def _expand_aliases(annotation: str, module: str) -> str:
    """Replace the `type` aliases in `annotation` by their source text.

    Evaluating an annotation would trigger the lazy imports that it names, so none is evaluated. Aliases named
    `...Input` stand for a path or for the object that is loaded from it, and are not expanded.
    """

    def expand_name(match: re.Match[str]) -> str:
        alias = vars(sys.modules[module]).get(match[0])
        if not isinstance(alias, TypeAliasType):
            return match[0]
        source = call_evaluate_function(strip_globals(alias.evaluate_value), Format.STRING)
        if match[0].endswith("Input") and not source.startswith("Literal["):
            return match[0]
        return _expand_aliases(source, alias.__module__ or module)

    return re.sub(r"'[^']*'|\w+", expand_name, annotation)


def render_keywords(text: str, parameters: Sequence[Parameter], template: str = "{}") -> str:
    """Rewrite `keyword` and `keyword=value` in `text` as they are typed on the command line, inside `template`."""
    parameters_by_name = {parameter.name: parameter for parameter in parameters}

    def render_match(match: re.Match[str]) -> str:
        name, value = match.groups()
        if not (parameter := parameters_by_name.get(name)):
            return match[0].replace("_", "-") if name.replace("_", "-") in COMMANDS else match[0]
        if value in (None, "True"):
            return template.format(parameter.display_name)
        if value == "False":
            return template.format(parameter.negated_flag)
        return template.format(f"{parameter.display_name} {value.strip('\'"')}")

    return re.sub(r"`(\w+)(?:=([^`]+))?`", render_match, text)
