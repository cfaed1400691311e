"""Generate docs/reference/cli.md and docs/reference/python.md from the signatures and docstrings.

Usage: python -m local.generate_reference
"""

import ast
import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import lexadapt
from lexadapt.base.options import extract_docstring_section, list_parameters, parse_docstring_section
from lexadapt.cli.commands import COMMAND_GROUPS, Command
from lexadapt.cli.parameters import COMMON_PARAMETERS, Parameter, list_command_parameters, render_keywords
from lexadapt.cli.parser import format_default, format_usage, list_description_paragraphs

REFERENCE_DIRECTORY = Path(__file__).parent.parent / "docs" / "reference"
_NOTICE = "This page is generated from the source by `python -m local.generate_reference`."
_CLI_CONVENTIONS = """\
Results go to stdout; progress, notes and errors go to stderr. A flag may be spelled with underscores (`--sil_prob`), \
but not abbreviated. Every switch has a negation (`--no-exact`), which overrides a configuration file.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | Invalid input, an I/O error, or a problem that `check` found |
| 2 | Invalid command line |
| 3 | Some of the input failed, and the rest was written |

## Configuration files

A key is a flag without its leading hyphens, or the Python keyword. The command line overrides the table named after \
the command, which overrides the top-level keys. Other commands' tables are ignored; an unknown key or a value of the \
wrong type is an error. Paths are relative to the working directory. `prepare-lang` reads Kaldi's `name=value` lines \
instead.

```toml
encoding = "utf-8"

[align]
nj = 4
rules = ["casual-american"]
exact = true
```

## Options of every command

`--log` replaces an existing file only if that file is empty or an earlier log. If a command fails, `--json` prints \
nothing."""


def generate_pages() -> dict[str, str]:
    """Return the text of each page by file name."""
    pages = {"cli.md": _generate_cli_blocks(), "python.md": _generate_python_blocks()}
    return {name: "\n\n".join(filter(None, blocks)) + "\n" for name, blocks in pages.items()}


def list_exported_names() -> list[str]:
    """Read the names from the package's source, because its namespace also holds the imported submodules."""
    nodes = ast.parse(Path(lexadapt.__file__).read_bytes()).body
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and str(node.module).startswith("lexadapt")]
    names = [alias.asname or alias.name for node in imports for alias in node.names]
    return sorted((name for name in names if not name.startswith("_")), key=lambda name: (name.lower(), name))


def _format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines]) if lines else ""


def _generate_cli_blocks() -> Iterator[str]:
    yield from ("# Command-line reference", _NOTICE)
    rows = [
        (f"[`{command.name}`](#{command.name})", command.summary)
        for commands in COMMAND_GROUPS.values()
        for command in commands
    ]
    yield from (_format_table(("Command", "Purpose"), rows), _CLI_CONVENTIONS, _format_options(COMMON_PARAMETERS))
    for title, commands in COMMAND_GROUPS.items():
        yield f"## {title}"
        for command in commands:
            yield from _generate_command_blocks(command)


def _generate_command_blocks(command: Command) -> Iterator[str]:
    parameters = list_command_parameters(command)
    yield from (f"### {command.name}", f"```text\n{format_usage(command, parameters)}\n```")
    yield from (render_keywords(paragraph, parameters, "`{}`") for paragraph in list_description_paragraphs(command))
    yield _format_options([parameter for parameter in parameters if parameter not in COMMON_PARAMETERS])
    yield f"Example: `lexadapt {command.name} {command.example}`"


def _format_options(parameters: Sequence[Parameter]) -> str:
    rows = []
    for parameter in parameters:
        names = list(parameter.flags or [parameter.display_name])
        if parameter.is_switch and parameter.default is not False:
            names.append(parameter.negated_flag)
        elif parameter.flags and not parameter.is_switch:
            names[-1] += f" {parameter.metavar}"
        default = format_default(parameter)
        description = render_keywords(parameter.description, parameters, "`{}`")
        description += " Repeatable." * parameter.is_repeated
        rows.append((", ".join(f"`{name}`" for name in names), default and f"`{default}`", description))
    return _format_table(("Argument", "Default", "Description"), rows)


def _generate_python_blocks() -> Iterator[str]:
    yield from ("# Python reference", f"{_NOTICE} It lists every name that `lexadapt` exports.")
    exports = {name: getattr(lexadapt, name) for name in list_exported_names()}
    for title, is_member in (("Functions", inspect.isroutine), ("Classes", inspect.isclass)):
        yield f"## {title}"
        for name, value in exports.items():
            if is_member(value):
                yield f"### {name}"
                yield from (_generate_class_blocks if inspect.isclass(value) else _generate_function_blocks)(
                    name, value
                )


def _generate_function_blocks(name: str, function: Callable[..., Any], documented: object = None) -> Iterator[str]:
    """`documented` has the docstring, if `function` is a constructor whose class documents it."""
    documented = documented or function
    descriptions = parse_docstring_section(documented, "Args")
    infos = [info for info in list_parameters(function) if info.parameter.name not in ("self", "cls")]
    positional = [
        "=".join(filter(None, (parameter.name, _format_python_default(parameter.default).strip("`"))))
        for parameter, *_ in infos
        if parameter.kind < inspect.Parameter.KEYWORD_ONLY
    ]
    yield f"`{name}({', '.join(positional + ['*, ...'] * (len(infos) > len(positional)))})`"
    yield _extract_description(documented)
    rows = [
        (
            f"`{parameter.name}`",
            _format_annotation(parameter.annotation),
            _format_python_default(parameter.default),
            description or descriptions.get(parameter.name, ""),
        )
        for parameter, description, *_ in infos
    ]
    yield _format_table(("Parameter", "Type", "Default", "Description"), rows)
    annotation = inspect.signature(function, annotation_format=Format.STRING).return_annotation
    if text := extract_docstring_section(documented, "Returns") or extract_docstring_section(documented, "Yields"):
        yield f"Returns {_format_annotation(annotation)}: {' '.join(text.split())}"
    for error, text in parse_docstring_section(documented, "Raises").items():
        yield f"Raises `{error}`: {text}"


def _generate_class_blocks(name: str, cls: type) -> Iterator[str]:
    constructor = vars(cls).get("__init__")
    if constructor and (parse_docstring_section(cls, "Args") or parse_docstring_section(constructor, "Args")):
        if not parse_docstring_section(cls, "Args"):
            yield _extract_description(cls)
        yield from _generate_function_blocks(name, constructor, cls if parse_docstring_section(cls, "Args") else None)
    else:
        yield _extract_description(cls)
    attributes, methods = parse_docstring_section(cls, "Attributes"), {}
    for member_name, member in vars(cls).items():
        if member_name.startswith("_") or not member.__doc__:
            continue
        if isinstance(member, property | cached_property):
            attributes.setdefault(member_name, " ".join(_extract_description(member).split()))
        elif inspect.isfunction(function := getattr(member, "__func__", member)) and "Returns:" in member.__doc__:
            methods[f"{name}.{member_name}"] = function
    yield _format_table(("Attribute", "Description"), [(f"`{key}`", text) for key, text in attributes.items()])
    for method_name, function in methods.items():
        yield f"#### {method_name}"
        yield from _generate_function_blocks(method_name, function)


def _extract_description(documented: object) -> str:
    """Return the part of the docstring that precedes its sections."""
    docstring = inspect.cleandoc(documented.__doc__ or "")
    return re.split(r"^(?:Args|Attributes|Returns|Yields|Raises):$", docstring, flags=re.MULTILINE)[0].strip()


def _format_annotation(annotation: object) -> str:
    return "" if annotation is inspect.Parameter.empty else f"`{annotation}`"


def _format_python_default(default: object) -> str:
    """A function's repr has its address, which would change the page on every run."""
    return "" if default is inspect.Parameter.empty else f"`{getattr(default, '__name__', repr(default))}`"


def main() -> None:
    REFERENCE_DIRECTORY.mkdir(exist_ok=True)
    for name, text in generate_pages().items():
        (REFERENCE_DIRECTORY / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
