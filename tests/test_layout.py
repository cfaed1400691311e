"""The package follows the layer table in docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2], re.M)
MAX_FUNCTION_LINES, MAX_PARAMETERS = 99, 29


def iterate_nodes(package):
    for path in sorted((ROOT / "lexadapt" / package).rglob("*.py")):
        yield from ((path.relative_to(ROOT), node) for node in ast.walk(ast.parse(path.read_bytes())))


def list_imports(package):
    """List the project's own names that a package imports, lazily or not, each with its location."""
    imports = []
    for path, node in iterate_nodes(package):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(path.parent.parts))
            imports += [(f"{path}:{node.lineno}", f"{module}.{alias.name}") for alias in node.names]
        elif isinstance(node, ast.Import):
            imports += [(f"{path}:{node.lineno}", alias.name) for alias in node.names]
    return [(location, name) for location, name in imports if name.split(".")[0] in ("lexadapt", "local", "tests")]


def test_layer_table_lists_every_package():
    assert sorted(LAYERS) == sorted(path.parent.name for path in ROOT.glob("lexadapt/*/__init__.py"))


def test_every_package_has_test_directory():
    assert [layer for layer in LAYERS if not any((ROOT / "tests" / layer).rglob("test_*.py"))] == []


@pytest.mark.parametrize("package", LAYERS)
def test_package_imports_only_lower_layers(package):
    """Only `cli` may import the top-level package, which exports the jobs."""
    lower_layers = tuple(f"lexadapt.{layer}." for layer in LAYERS[LAYERS.index(package) :])
    allowed = ("lexadapt.",) if package == "cli" else lower_layers
    assert [item for item in list_imports(package) if not f"{item[1]}.".startswith(allowed)] == []


def test_no_job_imports_another_job():
    assert [item for item in list_imports("jobs") if item[1].startswith("lexadapt.jobs")] == []


@pytest.mark.parametrize("package", LAYERS[1:])
def test_library_package_never_prints_or_exits(package):
    calls = [(path, node) for path, node in iterate_nodes(package) if isinstance(node, ast.Call)]
    forbidden = ("print", "exit", "sys.exit")
    assert [f"{path}:{node.lineno}" for path, node in calls if ast.unparse(node.func) in forbidden] == []


@pytest.mark.parametrize("package", LAYERS)
def test_functions_are_within_size_limits(package):
    oversized = [
        f"{path}:{node.name}"
        for path, node in iterate_nodes(package)
        if isinstance(node, ast.FunctionDef)
        and (
            node.end_lineno - node.lineno + 1 > MAX_FUNCTION_LINES
            or sum(isinstance(child, ast.arg) for child in ast.walk(node.args)) > MAX_PARAMETERS
        )
    ]
    assert oversized == []
