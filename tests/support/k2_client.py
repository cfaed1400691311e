"""Calls into k2_worker.py in the interpreter of K2_PYTHON, because PyPI's k2 requires Python 3.10."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from lexadapt.lang.icefall import k2_graphs


def call_k2(k2_python, function_name, **arguments):
    """Return the result of a worker function. Arguments and results are exchanged as JSON files."""
    interpreter = Path(shutil.which(k2_python)).absolute()
    # k2's extension modules link against the environment's libpython.
    library_paths = [str(interpreter.parents[1] / "lib"), os.environ.get("LD_LIBRARY_PATH")]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, library_paths))
    with TemporaryDirectory() as directory:
        # The worker uses a copy of the module outside the package, as an icefall environment does.
        shutil.copy(k2_graphs.__file__, directory)
        worker = shutil.copy(Path(__file__).with_name("k2_worker.py"), directory)
        request_path, response_path = Path(directory, "request.json"), Path(directory, "response.json")
        request_path.write_text(json.dumps(arguments, default=os.fspath))
        command = [interpreter, worker, function_name, request_path, response_path]
        process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert process.returncode == 0, process.stderr
        return json.loads(response_path.read_text())
