"""The arguments with which `benchmark_all` runs each command and its function."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from time import perf_counter

import lexadapt
from local.benchmark_inputs import BenchmarkInput, BenchmarkInputs

OUTPUT_NAME = "out"
type OptionValue = str | Path | int
type Argument = str | Path | BenchmarkInput | list[Path] | list[str]


class BenchmarkJob:
    """The arguments of a function and its command. The default description is that of the first `BenchmarkInput`."""

    def __init__(self, *arguments: Argument, description: str = "", **options: OptionValue | Sequence[str]) -> None:
        self.description = description or next(
            argument.description for argument in arguments if isinstance(argument, BenchmarkInput)
        )
        self._arguments = [
            argument.path if isinstance(argument, BenchmarkInput) else argument for argument in arguments
        ]
        self._options = options

    def time_function(self, name: str, output_directory: Path) -> float:
        """Empty `output_directory`, call the function there, and return the elapsed seconds."""
        function, previous_directory = getattr(lexadapt, name.replace("-", "_")), Path.cwd()
        os.chdir(reset_directory(output_directory))
        try:
            start_time = perf_counter()
            function(*self._arguments, **self._options)
            return perf_counter() - start_time
        finally:
            os.chdir(previous_directory)

    def build_command_line(self) -> list[str]:
        return [
            *(str(word) for argument in self._arguments for word in _to_list(argument)),
            *_format_flags(self._options),
        ]

    def format_title(self, command: str) -> str:
        """Format the command with its options, except those that are paths."""
        settings = {name: value for name, value in self._options.items() if not isinstance(value, Path)}
        return f"`{' '.join([command, *_format_flags(settings)])}`"


def _to_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _format_flags(options: Mapping[str, object]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        for item in _to_list(value):
            yield from [f"--no-{flag}"] if item is False else [f"--{flag}", str(item)]


def reset_directory(output_directory: Path) -> Path:
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir(parents=True)
    return output_directory


def get_job_output(name: str, inputs: BenchmarkInputs) -> Path:
    """Return the output path of the job `name`, and run the job if that path does not exist."""
    output_directory = inputs.output_directory / name
    if not (output_directory / OUTPUT_NAME).exists():
        JOBS[name](inputs).time_function(name, output_directory)
    return output_directory / OUTPUT_NAME


def get_acoustic_model(inputs: BenchmarkInputs) -> Path:
    """Always use the large model: one trained on three minutes would give unrepresentative search times."""
    return get_job_output("train", inputs.with_size("large"))


def create_align_job(inputs: BenchmarkInputs, copy_count: int = 1) -> BenchmarkJob:
    return BenchmarkJob(inputs.write_speech(copy_count), inputs.an4_lexicon, get_acoustic_model(inputs), OUTPUT_NAME)


def create_decode_job(inputs: BenchmarkInputs, copy_count: int = 1) -> BenchmarkJob:
    return BenchmarkJob(
        inputs.write_speech(copy_count), inputs.an4_lexicon, inputs.an4_arpa, get_acoustic_model(inputs), OUTPUT_NAME
    )


def create_compare_job(inputs: BenchmarkInputs, copy_count: int = 1) -> BenchmarkJob:
    return BenchmarkJob(
        inputs.write_speech(copy_count),
        inputs.an4_arpa,
        get_acoustic_model(inputs),
        [inputs.an4_single_variant_lexicon, inputs.an4_lexicon],
        OUTPUT_NAME,
    )


GROWTH_JOBS: dict[str, Callable[[BenchmarkInputs, int], BenchmarkJob]] = {
    "train": lambda inputs, copy_count: BenchmarkJob(
        inputs.write_speech(copy_count), inputs.an4_lexicon, OUTPUT_NAME, epochs=4
    ),
    "align": create_align_job,
    "learn-prons": create_align_job,
    "decode": create_decode_job,
    "compare": create_compare_job,
}
JOBS: dict[str, Callable[[BenchmarkInputs], BenchmarkJob]] = {
    "adapt": lambda inputs: BenchmarkJob(
        inputs.standard,
        (sample := inputs.write_sample(1)),
        OUTPUT_NAME,
        description=f"{inputs.standard.description}, from {sample.description}",
    ),
    "learn": lambda inputs: BenchmarkJob(inputs.standard, inputs.northeast, OUTPUT_NAME, method="tbl"),
    "learn-g2p": lambda inputs: BenchmarkJob(inputs.write_sample(8), OUTPUT_NAME, method="tree"),
    "g2p": lambda inputs: BenchmarkJob(get_job_output("learn-g2p", inputs), inputs.words, "out.tsv"),
    "expand": lambda inputs: BenchmarkJob(inputs.standard, "out.tsv", model=get_job_output("learn", inputs)),
    "explain": lambda inputs: BenchmarkJob(
        ["a"],
        lexicon=inputs.standard.path,
        model=get_job_output("learn", inputs),
        description=inputs.standard.description,
    ),
    "convert-rules": lambda inputs: BenchmarkJob(
        "flemish", "out.yaml", lexicon=inputs.dutch.path, description=inputs.dutch.description
    ),
    "evaluate": lambda inputs: BenchmarkJob(inputs.standard.path, inputs.write_sample(8), method="tbl", curve=False),
    "suspects": lambda inputs: BenchmarkJob(inputs.write_sample(8)),
    "suggest": lambda inputs: BenchmarkJob(inputs.standard, inputs.write_sample(1)),
    "train": lambda inputs: BenchmarkJob(inputs.training_speech, inputs.an4_lexicon, OUTPUT_NAME, epochs=4),
    "adapt-model": lambda inputs: BenchmarkJob(
        inputs.write_speech(duration_fraction=0.1), inputs.an4_lexicon, get_acoustic_model(inputs), OUTPUT_NAME
    ),
    "align": create_align_job,
    "import-ctm": lambda inputs: BenchmarkJob(
        inputs.write_speech(),
        *(get_job_output("align", inputs) / f"{level}.ctm" for level in ("words", "phones")),
        OUTPUT_NAME,
    ),
    "count": lambda inputs: BenchmarkJob(inputs.transcriptions, OUTPUT_NAME),
    "prune": lambda inputs: BenchmarkJob(
        _write_expanded_lexicon(inputs),
        "out.tsv",
        counts=get_job_output("count", inputs),
        description=inputs.standard.description,
    ),
    "learn-prons": create_align_job,
    "learn-lm": lambda inputs: BenchmarkJob(inputs.text, "out.arpa"),
    "decode": create_decode_job,
    "compare": create_compare_job,
    "distance": lambda inputs: BenchmarkJob(inputs.atlas, OUTPUT_NAME, metric="pmi"),
    "regions": lambda inputs: BenchmarkJob(
        inputs.write_speech(), inputs.an4_lexicon, OUTPUT_NAME, epochs=2, hold_out=["women"], adaptation=False
    ),
    "score": lambda inputs: BenchmarkJob(inputs.reference, inputs.hypothesis),
    "convert": lambda inputs: BenchmarkJob(inputs.dutch, "out.tsv"),
    "check": lambda inputs: BenchmarkJob(inputs.standard),
    "diff": lambda inputs: BenchmarkJob(inputs.standard, inputs.northeast),
    "prepare-lang": lambda inputs: BenchmarkJob(inputs.dict_dir, "<unk>", "tmp", OUTPUT_NAME),
    "prepare-k2": lambda inputs: BenchmarkJob(
        inputs.dict_dir.path / "lexicon.txt", OUTPUT_NAME, description=inputs.dict_dir.description
    ),
    "update-lang": lambda inputs: BenchmarkJob(
        get_job_output("prepare-lang", inputs),
        inputs.new_words,
        OUTPUT_NAME,
        description=f"{inputs.dict_dir.description}, and {inputs.new_words.description}",
    ),
    "prepare-regions": lambda inputs: BenchmarkJob(inputs.dutch_subset, OUTPUT_NAME, rules="flemish"),
}


def _write_expanded_lexicon(inputs: BenchmarkInputs) -> Path:
    path = inputs.output_directory / "expanded.tsv"
    lexadapt.expand(inputs.standard.path, path, model=get_job_output("learn", inputs))
    return path
