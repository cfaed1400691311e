"""Run one of icefall's scripts, unchanged, on k2 1.23.4.

That release copies `labels_version` from each FSA to those derived from it, and then reports the copy as an illegal
modification. compile_hlg.py fails on this check with any lang directory, including icefall's own.
"""

import runpy
import sys

import k2

if __name__ == "__main__":
    get_attributes = k2.Fsa.named_non_tensor_attr
    k2.Fsa.named_non_tensor_attr = lambda fsa: (pair for pair in get_attributes(fsa) if pair[0] != "labels_version")
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
