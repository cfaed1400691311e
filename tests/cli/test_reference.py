"""The generated reference pages."""

import pytest

from lexadapt.cli.commands import COMMANDS
from local.generate_reference import REFERENCE_DIRECTORY, generate_pages, list_exported_names


@pytest.fixture(scope="module")
def pages():
    return generate_pages()


@pytest.mark.parametrize("name", ["cli.md", "python.md"])
def test_reference_page_is_current(pages, name):
    is_current = (REFERENCE_DIRECTORY / name).read_text(encoding="utf-8") == pages[name]
    assert is_current, "Run `python -m local.generate_reference`."


def test_reference_covers_every_command_and_export(pages):
    assert [name for name in COMMANDS if f"\n### {name}\n" not in pages["cli.md"]] == []
    assert [name for name in list_exported_names() if f"\n### {name}\n" not in pages["python.md"]] == []
    assert {command.function_name for command in COMMANDS.values()} < set(list_exported_names())
