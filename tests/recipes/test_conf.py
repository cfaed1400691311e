import tomllib
from pathlib import Path

import pytest

from lexadapt.cli.commands import COMMANDS
from lexadapt.cli.parameters import list_command_parameters
from lexadapt.cli.parser import read_toml_config

ROOT = Path(__file__).parents[2]
CONFIG_PATHS = sorted((ROOT / "conf").glob("*.toml"))


@pytest.mark.parametrize("path", CONFIG_PATHS, ids=lambda path: path.name)
def test_config_has_only_non_default_keywords_of_its_command(path):
    command = COMMANDS[path.name.partition(".")[0]]
    parameters = list_command_parameters(command)
    defaults = {parameter.name: parameter.default for parameter in parameters}
    values = read_toml_config(path, command, parameters)
    assert values.keys() == tomllib.loads(path.read_text()).keys()
    for keyword, value in values.items():
        assert (tuple(value) if isinstance(value, list) else value) != defaults[keyword], keyword


def test_recipes_use_every_config():
    scripts = "".join(path.read_text() for path in (ROOT / "recipes").glob("*/*.sh"))
    assert scripts.count("--config") == sum(scripts.count(f'/conf/{path.name}"') for path in CONFIG_PATHS)
    assert [path.name for path in CONFIG_PATHS if path.name not in scripts] == []
