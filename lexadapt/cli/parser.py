"""Parse a command's arguments and its TOML configuration file."""

import argparse
import inspect
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
lazy import tomllib
lazy from difflib import get_close_matches

import lexadapt
from lexadapt.base.errors import LexadaptError
from lexadapt.cli.commands import COMMANDS, Command
from lexadapt.cli.parameters import COMMON_PARAMETERS, Parameter, render_keywords
lazy from lexadapt.base.text import read_text
lazy from lexadapt.lang.kaldi.options import read_kaldi_config

_TYPE_NAMES: dict[type, str] = {bool: "true or false", int: "an integer", float: "a number"}
_HELP_WIDTH = 80


def read_toml_config(path: Path, command: Command, parameters: Sequence[Parameter]) -> dict[str, object]:
    """Return option values by keyword. The table named after `command` overrides the top-level keys.

    A key is a flag without its leading hyphens, or the function's keyword. Other commands' tables are ignored.
    """
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise LexadaptError(f"invalid TOML: {error.msg}", "Write `key = value` lines.", path, error.lineno) from None
    settings = [(key, value) for key, value in document.items() if not isinstance(value, dict)]
    for name, table in document.items():
        if isinstance(table, dict):
            if name.replace("_", "-") not in COMMANDS:
                raise LexadaptError(f"unknown table [{name}]", "Name each table after a command.", path)
            if name.replace("_", "-") == command.name:
                settings += table.items()
    options = {
        name.replace("_", "-"): parameter
        for parameter in parameters
        if parameter.flags and parameter.name != "config"
        for name in (parameter.name, parameter.flags[0].removeprefix("--"))
    }
    values = {}
    for key, value in settings:
        if not (parameter := options.get(key.replace("_", "-"))):
            similar = get_close_matches(key, options, n=1)
            hint = f"Did you mean {similar[0]!r}?" if similar else f"See `lexadapt {command.name} --help`."
            raise LexadaptError(f"{key!r} is not an option of {command.name}", hint, path)
        items = value if parameter.is_repeated and isinstance(value, list) else [value]
        converted = [_convert_value(parameter, key, item, path) for item in items]
        values[parameter.name] = converted if parameter.is_repeated else converted[0]
    return values


def _convert_value(parameter: Parameter, key: str, value: object, path: Path) -> object:
    value_type = str if parameter.is_mapping else parameter.value_type
    toml_types: dict[type, tuple[type, ...]] = {float: (int, float), Path: (str,)}
    if type(value) not in toml_types.get(value_type, (value_type,)):
        expected = _TYPE_NAMES.get(value_type, "a string") + ", or an array of them" * parameter.is_repeated
        raise LexadaptError(f"{key!r} is {value!r}", f"It must be {expected}.", path)
    if isinstance(value, int) and parameter.minimum is not None and value < parameter.minimum:
        raise LexadaptError(f"{key!r} is {value}", f"It must be at least {parameter.minimum}.", path)
    return value_type(value)


def parse_arguments(command: Command, parameters: Sequence[Parameter], argv: Sequence[str]) -> argparse.Namespace:
    """Return a value for each parameter: from `argv`, else from the configuration file, else the default."""
    parser = _build_parser(command, parameters)
    argv = list(_normalize_arguments(parser, parameters, argv))
    values = vars(parser.parse_intermixed_args(argv))
    if (config := values.get("config")) and command.has_kaldi_syntax:
        settings = [f"--{name.replace('_', '-')}={value}" for name, value in read_kaldi_config(config).items()]
        values = vars(parser.parse_intermixed_args([*settings, *argv]))
    elif config:
        values = read_toml_config(config, command, parameters) | values
    for parameter in parameters:
        if parameter.is_required and parameter.name not in values:
            parser.error(f"the following arguments are required: {parameter.display_name}")
        if parameter.is_mapping and parameter.name in values:
            values[parameter.name] = _parse_mapping(parameter, values[parameter.name])
    return argparse.Namespace(**{parameter.name: parameter.default for parameter in parameters} | values)


def list_description_paragraphs(command: Command) -> list[str]:
    """Return the paragraphs of the function's docstring that precede its sections, each on one line."""
    docstring = inspect.getdoc(getattr(lexadapt, command.function_name)) or command.summary
    paragraphs = re.split(r"^\w+:$", docstring, flags=re.MULTILINE)[0].strip().split("\n\n")
    if command.has_partial_results:
        paragraphs.append("If only some of the input fails, the rest is written and the exit status is 3.")
    return [" ".join(paragraph.split()) for paragraph in paragraphs]


def format_usage(command: Command, parameters: Sequence[Parameter]) -> str:
    required = [
        f"{parameter.display_name} {parameter.metavar}"
        if parameter.flags
        else parameter.display_name + "..." * parameter.is_repeated
        for parameter in parameters
        if parameter.is_required
    ]
    return " ".join(["lexadapt", command.name, "[OPTIONS]", *required])


def format_default(parameter: Parameter) -> str:
    """Return the default as it is typed, or an empty string if there is none to show."""
    default = parameter.default
    if default is None or default == () or (default is False and parameter.is_switch):
        return ""
    return str(default).lower() if isinstance(default, bool) else str(default)


def _build_parser(command: Command, parameters: Sequence[Parameter]) -> argparse.ArgumentParser:
    paragraphs = [render_keywords(paragraph, parameters) for paragraph in list_description_paragraphs(command)]
    parser = argparse.ArgumentParser(
        prog=f"lexadapt {command.name}",
        usage=format_usage(command, parameters),
        description="\n\n".join(textwrap.fill(text, _HELP_WIDTH, break_on_hyphens=False) for text in paragraphs),
        epilog=f"Example: lexadapt {command.name} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    common_group = parser.add_argument_group("options of every command")
    common_names = {parameter.name for parameter in COMMON_PARAMETERS}
    for parameter in parameters:
        help_text = render_keywords(parameter.description, parameters)
        if parameter.is_repeated and parameter.flags:
            help_text += " [repeatable]"
        if default := format_default(parameter):
            help_text += f" [default: {default}]"
        group = common_group if parameter.name in common_names else parser
        add_argument = partial(group.add_argument, dest=parameter.name, help=help_text.replace("%", "%%"))
        parse_value = partial(_parse_value, parameter)
        if not parameter.flags:
            add_argument(metavar=parameter.display_name, type=parse_value, nargs="+" if parameter.is_repeated else None)
        elif parameter.is_switch and parameter.default is False:
            add_argument(*parameter.flags, action="store_true")
            # The negation only serves to override a configuration file, so the help omits it.
            add_argument(parameter.negated_flag, action="store_false", help=argparse.SUPPRESS)
        elif parameter.is_switch:
            add_argument(*parameter.flags, action=argparse.BooleanOptionalAction)
        else:
            action = "append" if parameter.is_repeated else "store"
            add_argument(*parameter.flags, metavar=parameter.metavar, type=parse_value, action=action)
    return parser


def _normalize_arguments(
    parser: argparse.ArgumentParser, parameters: Sequence[Parameter], argv: Sequence[str]
) -> Iterator[str]:
    """Accept Kaldi's spelling `--sil_prob`, and attach each value to its flag so that it may start with a hyphen."""
    value_flags = {flag for parameter in parameters if not parameter.is_switch for flag in parameter.flags}
    flags = {"--help", *(flag for parameter in parameters for flag in parameter.flags)}
    flags |= {parameter.negated_flag for parameter in parameters if parameter.is_switch}
    remaining = iter(argv)
    for argument in remaining:
        if argument == "--":
            yield from (argument, *remaining)
        elif argument.startswith("-"):
            flag, separator, value = argument.partition("=")
            flag = flag.replace("_", "-")
            if flag.startswith("--") and flag not in flags:
                hint = "".join(f" Did you mean {similar}?" for similar in get_close_matches(flag, flags, n=1))
                parser.error(f"unknown option {flag}.{hint}")
            if flag in value_flags and not separator:
                if (next_argument := next(remaining, None)) is None or next_argument in flags:
                    parser.error(f"{flag} requires a value")
                separator, value = "=", next_argument
            yield flag + separator + value
        else:
            yield argument


def _parse_value(parameter: Parameter, text: str) -> object:
    if parameter.value_type is bool:
        if text not in ("true", "false"):
            raise LexadaptError(f"{parameter.display_name} is {text!r}", "Pass true or false.")
        return text == "true"
    try:
        value = text if parameter.is_mapping else parameter.value_type(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a valid {parameter.metavar.lower()}") from None
    if parameter.minimum is not None and int(text) < parameter.minimum:
        raise argparse.ArgumentTypeError(f"must be at least {parameter.minimum}, but is {text}")
    return value


def _parse_mapping(parameter: Parameter, items: Sequence[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for item in items:
        name, _, path = item.partition("=")
        if not path or name in paths:
            message = f"{parameter.display_name} {item!r} has no path, or repeats a name"
            raise LexadaptError(message, "Pass each name once, as NAME=PATH.")
        paths[name] = Path(path)
    return paths
