"""Time training and alignment against the Montreal Forced Aligner, as whole processes with empty caches.

The environment variable MFA is the path of its executable. Models in the output directory are reused.
"""

import argparse
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import lexadapt
from lexadapt.base.defaults import CACHE_DIRECTORY
from local.timing import LEXADAPT, measure_command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "hour_corpus", "lexicon", "output_directory"):
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    options = parser.parse_args()
    output_directory, mfa = options.output_directory, Path(os.environ["MFA"])
    environment = {
        "PATH": f"{mfa.parent}{os.pathsep}{os.environ['PATH']}",
        "MFA_ROOT_DIR": str(output_directory / "mfa-root"),
    }
    lexadapt.convert(options.lexicon, output_directory / "lexicon.dict", to_format="mfa")

    def compare_commands(
        title: str, mfa_arguments: Sequence[str | Path], lexadapt_arguments: Sequence[str | Path]
    ) -> None:
        shutil.rmtree(output_directory / CACHE_DIRECTORY, ignore_errors=True)
        mfa_run, lexadapt_run = (
            measure_command([mfa, *mfa_arguments], output_directory, environment),
            measure_command([*LEXADAPT, *lexadapt_arguments], output_directory),
        )
        print(
            f"{title:<12} MFA {mfa_run}   lexadapt {lexadapt_run}   {mfa_run.seconds / lexadapt_run.seconds:5.1f}x",
            flush=True,
        )

    if not (output_directory / "mfa.zip").exists():
        inputs = options.corpus, "lexicon.dict"
        compare_commands(
            "training", ["train", "-j", "2", "--clean", *inputs, "mfa.zip"], ["train", "-j", "2", *inputs, "am"]
        )
    audio_path = min(options.hour_corpus.rglob("*.wav"))
    measure_command(
        [*LEXADAPT, "align", audio_path, "lexicon.dict", "am", "one"], output_directory
    )  # Triggers JIT compilation.
    mfa_arguments = ["align_one", audio_path, audio_path.with_suffix(".lab"), "lexicon.dict", "mfa.zip", "one.TextGrid"]
    compare_commands("one file", mfa_arguments, ["align", audio_path, "lexicon.dict", "am", "one"])
    # Without --single_speaker, MFA would process a single speaker's audio on one core.
    mfa_arguments = [
        "align",
        "-j",
        "2",
        "--clean",
        "--single_speaker",
        options.hour_corpus,
        "lexicon.dict",
        "mfa.zip",
        "mfa-hour",
    ]
    compare_commands("one hour", mfa_arguments, ["align", "-j", "2", options.hour_corpus, "lexicon.dict", "am", "hour"])


if __name__ == "__main__":
    main()
