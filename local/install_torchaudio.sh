#!/usr/bin/env bash
# Create an environment with torchaudio's forced_align in the directory $1. Requires micromamba.
set -euo pipefail

[ -d "$1" ] || micromamba create -y -q -p "$1" -c conda-forge 'torchaudio=2.8.0=cpu*' python=3.11 numpy
# This build installs its shared libraries outside the package, where torchaudio does not find them.
ln -sf "$(realpath "$1")"/torchaudio/lib/*.so "$1/lib/python3.11/site-packages/torchaudio/lib/"
