"""Time training and conversion against Phonetisaurus, as whole processes.

Each source phone is encoded as one character for Phonetisaurus. The environment variable PHONETISAURUS is the path
of the `phonetisaurus` executable from PyPI, installed in a separate environment.
"""

import argparse
import os
from pathlib import Path

import lexadapt
from lexadapt import Lexicon
from lexadapt.base.output import write_lines
from lexadapt.converters.examples import select_shared_words
from lexadapt.converters.training import METHODS
from lexadapt.metrics.accuracy import get_best_pronunciations
from local.timing import LEXADAPT, Measurement, measure_command

_FIRST_CODE_POINT = 0x4E00


def time_phonetisaurus_training(output_directory: Path) -> Measurement:
    executable = os.environ["PHONETISAURUS"]
    return measure_command(
        [executable, "train", "--casing", "ignore", "--model", "peer.fst", "peer.txt"], output_directory
    )


def time_phonetisaurus_prediction(output_directory: Path) -> Measurement:
    shell_command = '"$PHONETISAURUS" predict --casing ignore --nbest 3 --model peer.fst <peer-input.txt >peer.out'
    return measure_command(["sh", "-c", shell_command], output_directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "target", "output_directory"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--words", type=int, default=100_000)
    options = parser.parse_args()
    output_directory = options.output_directory

    source = lexadapt.read_lexicon(options.source)
    shared_lexicon = select_shared_words(source, lexadapt.read_lexicon(options.target))
    pronunciations = get_best_pronunciations(source)
    test_words = [word for word in source if word not in shared_lexicon][: options.words]
    lexadapt.write_lexicon(source.select_words(shared_lexicon), output_directory / "source.tsv")
    lexadapt.write_lexicon(shared_lexicon, output_directory / "target.tsv")
    lexadapt.write_lexicon(
        Lexicon.from_phones((word, pronunciations[word]) for word in test_words), output_directory / "input.tsv"
    )
    phone_characters = {phone: chr(_FIRST_CODE_POINT + index) for index, phone in enumerate(source.list_phones())}
    encoded_sources = {
        word: "".join(map(phone_characters.__getitem__, phones)) for word, phones in pronunciations.items()
    }
    write_lines(
        output_directory / "peer.txt",
        [
            f"{encoded_sources[word]} {' '.join(phones)}"
            for word, phones in get_best_pronunciations(shared_lexicon).items()
        ],
    )
    write_lines(output_directory / "peer-input.txt", [encoded_sources[word] for word in test_words])
    for method in ("tbl", "tree"):  # Triggers JIT compilation.
        lexadapt.expand(
            source.select_words(test_words[:9]),
            model=lexadapt.learn(
                source, shared_lexicon.select_words(list(shared_lexicon)[::20]), method=method
            ).converter,
        )

    print(f"Training on {len(shared_lexicon):,} words, and converting {len(test_words):,} to three variants")
    peer_training, peer_conversion = (
        time_phonetisaurus_training(output_directory),
        time_phonetisaurus_prediction(output_directory),
    )
    print(f"{'Phonetisaurus':<14} {peer_training}         {peer_conversion}", flush=True)
    for method in METHODS:
        training = measure_command(
            [*LEXADAPT, "learn", "source.tsv", "target.tsv", method, "--method", method], output_directory
        )
        conversion = measure_command(
            [*LEXADAPT, "expand", "input.tsv", f"{method}.tsv", "--model", method], output_directory
        )
        ratios = peer_training.seconds / training.seconds, peer_conversion.seconds / conversion.seconds
        print(f"{method:<14} {training} {ratios[0]:5.1f}x  {conversion} {ratios[1]:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
