"""Time the compilation of CMUdict against Kaldi's and icefall's scripts, and that of a million synthetic entries.

KALDI_ROOT and ICEFALL_ROOT are checkouts. Kaldi's programs must be on PATH, and K2_PYTHON must be a Python
interpreter that can run icefall. All times are of whole processes.
"""

import argparse
import os
import random
import shutil
from collections.abc import Sequence
from pathlib import Path

from lexadapt import Lexicon, read_lexicon
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.lang.kaldi.dict_dir import add_special_words, build_default_dict, write_dict
from lexadapt.metrics.accuracy import get_best_pronunciations
from local.timing import LEXADAPT, Measurement, get_median_measurement, measure_command

PREPARE_LANG_ARGUMENTS = ("dict", "<unk>", "tmp", "lang")


def write_plain_dict(lexicon: Lexicon, output_directory: Path) -> None:
    entries, _, silence = add_special_words(LexiconTable.from_lexicon(lexicon))
    write_dict(build_default_dict(entries, silence, entries.list_used_phones()), output_directory)
    (output_directory / "lexiconp.txt").unlink()


def generate_lexicon(lexicon: Lexicon, entry_count: int) -> Lexicon:
    """Join the first half of one word to the second half of another, which preserves the length distribution."""
    rng, real_entries = random.Random(0), list(get_best_pronunciations(lexicon).items())
    entries: dict[str, tuple[str, ...]] = {}
    while len(entries) < entry_count:
        (first_word, first_phones), (second_word, second_phones) = rng.sample(real_entries, 2)
        word = first_word[: len(first_word) // 2] + second_word[len(second_word) // 2 :]
        entries[word] = first_phones[: len(first_phones) // 2] + second_phones[len(second_phones) // 2 :]
    return Lexicon.from_phones(sorted(entries.items()))


def time_on_dict_copy(
    command: Sequence[str | Path], output_directory: Path, dict_dir: str | Path, **environment: str
) -> Measurement:
    """Run `command` on a new copy of `dict_dir`, because Kaldi's and icefall's scripts write into it."""
    for name in ("dict", "lang", "tmp"):
        shutil.rmtree(output_directory / name, ignore_errors=True)
    shutil.copytree(output_directory / dict_dir, output_directory / "dict")
    return measure_command(command, output_directory, environment)


def link_kaldi_utils(kaldi_root: Path, output_directory: Path) -> None:
    (output_directory / "path.sh").write_text("export LC_ALL=C\n")
    (output_directory / "utils").unlink(missing_ok=True)
    (output_directory / "utils").symlink_to(kaldi_root / "egs/wsj/s5/utils")


def build_icefall_command(icefall_root: Path) -> list[str]:
    return [
        os.environ["K2_PYTHON"],
        str(icefall_root / "egs/librispeech/ASR/local/prepare_lang.py"),
        "--lang-dir",
        "dict",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cmudict", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    output_directory = options.output_directory.resolve()
    kaldi_root, icefall_root = Path(os.environ["KALDI_ROOT"]).resolve(), Path(os.environ["ICEFALL_ROOT"]).resolve()

    cmudict = read_lexicon(options.cmudict)
    write_plain_dict(cmudict, output_directory / "cmudict")
    write_plain_dict(generate_lexicon(cmudict, 1_000_000), output_directory / "million")
    link_kaldi_utils(kaldi_root, output_directory)

    prepare_lang_command, prepare_k2_command = (
        [*LEXADAPT, "prepare-lang", *PREPARE_LANG_ARGUMENTS],
        [*LEXADAPT, "prepare-k2", "dict/lexicon.txt", "lang"],
    )
    commands = {
        "prepare_lang.sh": (["utils/prepare_lang.sh", *PREPARE_LANG_ARGUMENTS], "cmudict"),
        "icefall prepare_lang.py": (build_icefall_command(icefall_root), "cmudict"),
        "prepare-k2": (prepare_k2_command, "cmudict"),
        "prepare-k2, in icefall's environment": ([os.environ["K2_PYTHON"], *prepare_k2_command[1:]], "cmudict"),
        "prepare-k2, a million": (prepare_k2_command, "million"),
        "prepare-lang, a million": (prepare_lang_command, "million"),
        "prepare-lang": (prepare_lang_command, "cmudict"),
    }
    runs = [
        {
            name: time_on_dict_copy(command, output_directory, source, PYTHONPATH=str(icefall_root))
            for name, (command, source) in commands.items()
        }
        for _ in range(options.runs)
    ]
    measurements = {name: get_median_measurement([run[name] for run in runs]) for name in commands}
    for name, measurement in measurements.items():
        print(f"{name:<38} {measurement}")
    for slower_name, faster_name in (
        ("prepare_lang.sh", "prepare-lang"),
        ("icefall prepare_lang.py", "prepare-k2"),
        ("icefall prepare_lang.py", "prepare-k2, in icefall's environment"),
        ("prepare-lang, a million", "prepare-lang"),
        ("prepare-k2, a million", "prepare-k2"),
    ):
        ratio = measurements[slower_name].seconds / measurements[faster_name].seconds
        print(f"{slower_name} / {faster_name}: {ratio:.1f}x the time")
    measure_command(["utils/validate_lang.pl", "lang"], output_directory)
    print("Kaldi's validate_lang.pl accepts lexadapt's lang directory for CMUdict.")


if __name__ == "__main__":
    main()
