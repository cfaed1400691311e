"""Decode a data directory of 16 kHz WAV files with pocketsphinx and its US English model, with default settings."""

import argparse
from functools import partial
from pathlib import Path

import pocketsphinx
import soundfile

import lexadapt
from lexadapt.base.executor import Executor, batch_by_size
from lexadapt.base.output import write_lines
from lexadapt.corpus.records import Utterance


def decode_batch(dictionary: Path, arpa: Path, utterances: list[Utterance]) -> list[str]:
    """Use a new decoder for each batch, so that the running cepstral mean does not depend on the number of jobs."""
    decoder, lines = pocketsphinx.Decoder(dict=str(dictionary), lm=str(arpa), loglevel="FATAL"), []
    for utterance in utterances:
        assert utterance.audio
        decoder.start_utt()
        decoder.process_raw(soundfile.read(utterance.audio.source, dtype="int16")[0].tobytes(), full_utt=True)
        decoder.end_utt()
        lines.append(f"{utterance.id} {hypothesis.hypstr if (hypothesis := decoder.hyp()) else ''}".strip())
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "dictionary", "arpa", "output_path"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--nj", type=int)
    options = parser.parse_args()
    batches = batch_by_size(lexadapt.read_corpus(options.corpus).utterances, lambda _: 1, 20)
    results = Executor(options.nj).map_tasks(partial(decode_batch, options.dictionary, options.arpa), batches)
    write_lines(options.output_path, [line for lines in results for line in lines])


if __name__ == "__main__":
    main()
