"""Time every command and its function on a small and a large input, and print a Markdown table.

A command's time is that of its whole process, and its memory is the peak of its largest process. A function is timed
in this process, after a warm-up call on the small input. Every run starts without cached features.
Other tools are timed if they are available: KALDI_ROOT with Kaldi's programs (on PATH or in KALDI_BIN), ICEFALL_ROOT
with K2_PYTHON, PHONETISAURUS, and an installed LingPy.
"""

import argparse
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from local.benchmark_inputs import SIZES, BenchmarkInputs
from local.benchmark_jobs import GROWTH_JOBS, JOBS, reset_directory
from local.benchmark_peers import PEERS
from local.timing import LEXADAPT, measure_command

_COPY_COUNT = 10


def iter_speed_rows(
    names: Sequence[str], sizes: Sequence[BenchmarkInputs], small_inputs: BenchmarkInputs
) -> Iterator[Sequence[str]]:
    yield "Command", "Input", "Process", "Function", "Peer"
    for name in names:
        scratch_directory = small_inputs.root / "scratch"
        JOBS[name](small_inputs).time_function(name, scratch_directory)
        for inputs in sizes:
            job = JOBS[name](inputs)
            seconds = job.time_function(name, inputs.output_directory / name)
            measurement = measure_command(
                [*LEXADAPT, name, *job.build_command_line()], reset_directory(scratch_directory)
            )
            peer_cell = PEERS[name](inputs, reset_directory(scratch_directory)) if name in PEERS else ""
            yield job.format_title(name), job.description, measurement.format_cell(), f"{seconds:.2f} s", peer_cell


def iter_growth_rows(
    names: Sequence[str], sizes: Sequence[BenchmarkInputs], small_inputs: BenchmarkInputs
) -> Iterator[Sequence[str]]:
    """Run with --nj 1, so that one process holds all data and its peak memory shows any growth with the corpus."""
    yield "Command", "Input", "Process", f"On {_COPY_COUNT} times as much"
    for name in (name for name in names if name in GROWTH_JOBS):
        scratch_directory = small_inputs.root / "scratch"
        GROWTH_JOBS[name](small_inputs, 1).time_function(
            name, scratch_directory
        )  # Keeps JIT compilation out of the measured memory.
        for inputs in sizes:
            jobs = [GROWTH_JOBS[name](inputs, copies) for copies in (1, _COPY_COUNT)]
            measurements = [
                measure_command(
                    [*LEXADAPT, name, *job.build_command_line(), "--nj", "1"], reset_directory(scratch_directory)
                )
                for job in jobs
            ]
            yield (
                jobs[0].format_title(name),
                jobs[0].description,
                *(measurement.format_cell() for measurement in measurements),
            )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(__file__).parents[1] / "download",
        help="a directory in the layout of local.download, with lexicons/iceprondict, lexicons/ipa-dict and speech/an4",
    )
    parser.add_argument(
        "--output-directory",
        type=Path,
        default="exp/benchmark",
        help="the directory for inputs and models, which later runs reuse",
    )
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS), metavar="NAME")
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument(
        "--growth", action="store_true", help="run the speech commands on a corpus and on ten copies of it"
    )
    options = parser.parse_args(arguments)
    for dataset in ("lexicons/iceprondict", "lexicons/ipa-dict", "speech/an4"):
        if not (options.data / dataset).is_dir():
            parser.error(f"--data has no {dataset}; run `python -m local.download {options.data} {dataset}`")
    inputs = {size: BenchmarkInputs(options.data.resolve(), options.output_directory.resolve(), size) for size in SIZES}
    sizes = [inputs[options.size]] if options.size else list(inputs.values())
    for index, row in enumerate(
        (iter_growth_rows if options.growth else iter_speed_rows)(options.only, sizes, inputs["small"])
    ):
        print(f"| {' | '.join(row)} |" + ("" if index else f"\n{'|---' * len(row)}|"), flush=True)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    main()
