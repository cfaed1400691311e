"""Concatenate an hour of utterances, and compare its alignment with theirs, with and without transcript errors."""

import argparse
from pathlib import Path

import numpy as np
import soundfile

import lexadapt
from lexadapt.base.arrays import Array
from lexadapt.base.output import write_lines
from lexadapt.corpus.alignment import UtteranceAlignment
from lexadapt.corpus.formats.textgrid import read_tiers
from local.timing import LEXADAPT, measure_command


def concatenate_recordings(alignments: list[UtteranceAlignment], path: Path) -> tuple[list[str], Array]:
    """Write the concatenated audio to `path`. Return the words, and their start and end times in that file."""
    words, boundaries = [], []
    with soundfile.SoundFile(path, "w", 16_000, 1) as file:
        for alignment in alignments:
            assert alignment.utterance.audio is not None
            words += [word.label for word in alignment.words]
            boundaries += [np.add(word.span[:2], file.frames / 16_000) for word in alignment.words]
            file.write(soundfile.read(alignment.utterance.audio.source)[0])
    return words, np.array(boundaries)


def corrupt_transcript(words: list[str], error_rate: float, seed: int) -> tuple[list[str], Array, Array]:
    """Delete or substitute words. Return the result, and the unchanged words' indices in `words` and in the result."""
    rng = np.random.default_rng(seed)
    draws = rng.random(len(words))
    retained_indices = np.flatnonzero(draws >= error_rate / 2)
    transcript = [
        words[index] if draws[index] >= error_rate else words[rng.integers(len(words))] for index in retained_indices
    ]
    is_unchanged = draws[retained_indices] >= error_rate
    return transcript, retained_indices[is_unchanged], np.flatnonzero(is_unchanged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "lexicon", "am", "output_directory"):
        parser.add_argument(name, type=lambda path: Path(path).absolute())
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.output_directory.mkdir(parents=True, exist_ok=True)
    alignments = list(lexadapt.align(options.corpus, options.lexicon, options.am).timelines.values())
    alignments = alignments[
        : 1 + np.searchsorted(np.cumsum([alignment.recording_duration for alignment in alignments]), 3600)
    ]
    words, boundaries = concatenate_recordings(alignments, options.output_directory / "hour.wav")
    print(f"{sum(alignment.recording_duration for alignment in alignments) / 60:.0f} minutes, {len(words):,} words")
    for error_rate in (0, 0.05):
        transcript, original_indices, corrupted_indices = corrupt_transcript(words, error_rate, options.seed)
        write_lines(options.output_directory / "hour.lab", [" ".join(transcript)])
        measurement = measure_command(
            [*LEXADAPT, "align", "hour.wav", options.lexicon, options.am, "aligned"], options.output_directory
        )
        spans = read_tiers(options.output_directory / "aligned/hour.TextGrid")["words"]
        is_within_tolerance = (
            np.abs(np.array([span[:2] for span in spans])[corrupted_indices] - boundaries[original_indices]) <= 0.05
        )
        print(
            f"{error_rate:.0%} word errors: {is_within_tolerance.mean():.2%} of the unchanged words' boundaries "
            f"within 50 ms; {measurement}"
        )


if __name__ == "__main__":
    main()
