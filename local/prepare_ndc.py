"""Read the Nordic Dialect Corpus from standard input, and write lexicon.tsv, spk2region and held-out.

Usage: python -m local.prepare_ndc OUTPUT_DIRECTORY
"""

import re
import sys
from pathlib import Path

from lexadapt.base.output import write_lines
from lexadapt.text.words import shuffle_words


def main(output_directory: Path) -> None:
    text = sys.stdin.buffer.read().decode()
    words = sorted(set(re.findall(r"\t(\S*[^\W\d_]\S*)$", text, re.MULTILINE)))
    write_lines(output_directory / "lexicon.tsv", [f"{word}\t1.0\t{' '.join(word)}" for word in words])
    site_speakers: dict[str, list[str]] = {}
    for speaker in sorted(set(re.findall(r'speaker="([^"]+_[^"]*)"', text))):
        site_speakers.setdefault(speaker.rpartition("_")[0], []).append(speaker)
    write_lines(
        output_directory / "spk2region",
        [f"{speaker}\t{site}" for site, speakers in site_speakers.items() for speaker in speakers],
    )
    write_lines(
        output_directory / "held-out",
        [shuffle_words(speakers, "held out")[0] for speakers in site_speakers.values() if len(speakers) > 1],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
