#!/usr/bin/env bash
# Install PyPI's k2, and the torch that it was built for, into a Python 3.10 environment on Linux.
set -euo pipefail
python=${1:?usage: local/install_k2.sh PYTHON}
wheels=$(mktemp -d)
trap 'rm -r "$wheels"' EXIT

"$python" -m pip install --quiet torch==1.13.1 'numpy<2'
# The wheels are tagged py3.7 to py3.11, which pip reads as "py3 or 7" and so on, and it takes any.
# Asking for an interpreter called 10 leaves only the right one.
"$python" -m pip download --quiet --no-deps --only-binary :all: --ignore-requires-python \
  --implementation 1 --python-version 0 --dest "$wheels" k2==1.23.4
"$python" -m pip install --quiet "$wheels"/k2-*.whl
