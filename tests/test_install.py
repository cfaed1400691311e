"""The wheel, and installation in a read-only location."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMPILE_MESSAGE = "Compiling the numba kernels"


def copy_package(directory):
    shutil.copytree(ROOT / "lexadapt", directory / "lexadapt", ignore=shutil.ignore_patterns("__pycache__", ".*"))


def test_wheel_builds_without_compiler_and_contains_all_package_files(tmp_path):
    copy_package(tmp_path)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    command = [sys.executable, "-c", "import setuptools.build_meta as backend; backend.build_wheel('dist')"]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PATH": "", "CC": "none"}, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    assert wheel.name.endswith("-py3-none-any.whl")
    wheel_files = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert wheel_files == {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("lexadapt/**/*.*")}
    assert {"lexadapt/rules/sets/flemish.rules", "lexadapt/report/review.html"} <= wheel_files


def test_jit_cache_falls_back_to_private_temporary_directory(tmp_path, write):
    """Regular files block the cache directories, because permissions do not restrict root."""
    copy_package(tmp_path)
    for module in tmp_path.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    write("first", "u a b\n"), write("second", "u a c\n")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment = inherited | {"HOME": str(write("home", "")), "TMPDIR": str(tmp_path), "PYTHONPATH": str(tmp_path)}

    def run_diff():
        command = [sys.executable, "-m", "lexadapt", "diff", "first", "second"]
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert process.stdout.startswith("Words"), process.stderr
        return process.stderr

    assert COMPILE_MESSAGE in run_diff()
    assert COMPILE_MESSAGE not in run_diff()
    # A world-writable cache is not trusted, because another user could have put code in it.
    (tmp_path / f"lexadapt-{os.getuid()}").chmod(0o777)
    assert COMPILE_MESSAGE in run_diff()
