"""Write a public speech corpus as WAV and .lab files, with a subdirectory for each speaker."""

import argparse
import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import soundfile

from lexadapt.base.output import write_lines
from lexadapt.base.text import read_text
from lexadapt.corpus.formats.directory import AUDIO_SUFFIXES


class Recording(NamedTuple):
    speaker: str
    name: str
    audio: Path
    text: str


def index_audio_files(directory: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(directory.rglob("*")) if path.suffix in AUDIO_SUFFIXES}


def read_arctic_prompts(directory: Path) -> dict[str, str]:
    return dict(re.findall(r'\( (\S+) "(.*)" \)', read_text(directory / "cmuarctic.data")))


def read_arctic(directory: Path) -> Iterator[Recording]:
    prompts = read_arctic_prompts(directory)
    for speaker in sorted(path for path in directory.iterdir() if path.is_dir()):
        for stem, audio in index_audio_files(speaker).items():
            if stem in prompts:
                yield Recording(speaker.name, f"{speaker.name}-{stem}", audio, prompts[stem])


def read_native_accents(directory: Path) -> Iterator[Recording]:
    passage, recordings = (
        read_text(directory / "reading-passage.txt").strip(),
        index_audio_files(directory / "recordings"),
    )
    for row in csv.DictReader(read_text(directory / "speakers_all.csv").splitlines()):
        if row["native_language"] == "english" and row["filename"] in recordings:
            yield Recording(row["filename"], row["filename"], recordings[row["filename"]], passage)


def read_flemishguy(directory: Path) -> Iterator[Recording]:
    recordings = index_audio_files(directory)
    for name, text in (line.split("|")[:2] for line in read_text(directory / "metadata.csv").splitlines() if line):
        yield Recording("flemishguy", name, recordings[name], text)


def main() -> None:
    readers = {"arctic": read_arctic, "native_accents": read_native_accents, "flemishguy": read_flemishguy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=readers)
    parser.add_argument("source", type=Path)
    parser.add_argument("output_directory", type=Path)
    options = parser.parse_args()
    for speaker, name, audio, text in readers[options.corpus](options.source):
        write_lines(options.output_directory / speaker / f"{name}.lab", [text])
        soundfile.write(options.output_directory / speaker / f"{name}.wav", *soundfile.read(audio), subtype="PCM_16")


if __name__ == "__main__":
    main()
