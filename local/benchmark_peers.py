"""Time other tools on the inputs of `benchmark_all`.

Each function returns a table cell, which is empty if the tool is unavailable or too slow for the input size.
"""

import os
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import lexadapt
from lexadapt.base.output import write_lines
from lexadapt.metrics.accuracy import get_best_pronunciations
from local.benchmark_converters import time_phonetisaurus_prediction, time_phonetisaurus_training
from local.benchmark_distance import time_lingpy_alignment
from local.benchmark_inputs import SIZES, BenchmarkInputs
from local.benchmark_lang import PREPARE_LANG_ARGUMENTS, build_icefall_command, link_kaldi_utils, time_on_dict_copy
from local.timing import measure_command


def _time_prepare_lang(inputs: BenchmarkInputs, output_directory: Path) -> str:
    if not (root := os.environ.get("KALDI_ROOT")) or not shutil.which("fstcompile", path=_build_kaldi_path()):
        return ""
    link_kaldi_utils(Path(root).resolve(), output_directory)
    measurement = time_on_dict_copy(
        ["utils/prepare_lang.sh", *PREPARE_LANG_ARGUMENTS],
        output_directory,
        inputs.dict_dir.path,
        PATH=_build_kaldi_path(),
    )
    return f"prepare_lang.sh {measurement.format_cell()}"


def _time_icefall(inputs: BenchmarkInputs, output_directory: Path) -> str:
    if not (root := os.environ.get("ICEFALL_ROOT")) or "K2_PYTHON" not in os.environ:
        return ""
    icefall_root = Path(root).resolve()
    command = build_icefall_command(icefall_root)
    measurement = time_on_dict_copy(command, output_directory, inputs.dict_dir.path, PYTHONPATH=str(icefall_root))
    return f"icefall {measurement.format_cell()}"


def _time_compute_wer(inputs: BenchmarkInputs, output_directory: Path) -> str:
    if not (program := shutil.which("compute-wer", path=_build_kaldi_path())):
        return ""
    command = [program, "--text", f"ark:{inputs.reference.path}", f"ark:{inputs.hypothesis.path}"]
    return f"compute-wer {measure_command(command, output_directory).format_cell()}"


def _time_lingpy(inputs: BenchmarkInputs, output_directory: Path) -> str:
    if not find_spec("lingpy") or inputs.size != SIZES["small"]:
        return ""
    atlas = lexadapt.distance(inputs.atlas.path, metric="pmi", resamples=0, permutations=0).atlas
    return f"LingPy {time_lingpy_alignment(atlas)[1]:.2f} s, alignment only"


def _time_g2p_training(inputs: BenchmarkInputs, output_directory: Path) -> str:
    if "PHONETISAURUS" not in os.environ:
        return ""
    pronunciations = get_best_pronunciations(lexadapt.read_lexicon(inputs.write_sample(8).path))
    write_lines(
        output_directory / "peer.txt", [f"{word} {' '.join(phones)}" for word, phones in pronunciations.items()]
    )
    return f"Phonetisaurus {time_phonetisaurus_training(output_directory).format_cell()}"


def _time_g2p_prediction(inputs: BenchmarkInputs, output_directory: Path) -> str:
    if inputs.size != SIZES["small"] or not _time_g2p_training(inputs, output_directory):
        return ""
    shutil.copy(inputs.words.path, output_directory / "peer-input.txt")
    return f"Phonetisaurus {time_phonetisaurus_prediction(output_directory).format_cell()}"


def _build_kaldi_path() -> str:
    return os.pathsep.join([os.environ["PATH"], os.environ.get("KALDI_BIN", "")])


PEERS: dict[str, Callable[[BenchmarkInputs, Path], str]] = {
    "learn-g2p": _time_g2p_training,
    "g2p": _time_g2p_prediction,
    "distance": _time_lingpy,
    "score": _time_compute_wer,
    "prepare-lang": _time_prepare_lang,
    "prepare-k2": _time_icefall,
}
