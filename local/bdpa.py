"""Write the multiple alignments of the Benchmark Database of Phonetic Alignments as a long table with regions.

Usage: python -m local.bdpa MSA_DIRECTORY OUTPUT_PATH
"""

import re
import sys
from pathlib import Path

from lexadapt.base.output import write_lines
from lexadapt.base.text import read_lines
from lexadapt.lexicon.lexicon import Phones

GAP = "-"


def read_alignments(msa_directory: Path, dataset: str = "Dutch") -> dict[str, dict[str, Phones]]:
    """Return the aligned rows of `dataset`, by word and site."""
    words = {}
    for path in sorted(msa_directory.glob("*.msa")):
        name, title, *lines = (text for _, text in read_lines(path))
        rows = {site.rstrip("."): tuple(cells) for site, *cells in (line.split("\t") for line in lines)}
        if name == dataset:
            word = title.removeprefix(name).strip(" *")
            words[f"{word} ({path.stem})" if word in words else word] = {
                site: row for site, row in rows.items() if site not in ("LOCAL", "SWAPS")
            }
    if not words:
        sys.exit(f"{msa_directory} has no .msa file for dataset {dataset!r}")
    return words


def remove_gaps(row: Phones) -> Phones:
    return tuple(cell for cell in row if cell != GAP)


def format_table(words: dict[str, dict[str, Phones]]) -> list[str]:
    """The region is the province at the end of the site's name, as in `Holwerd (Fr)`."""
    return ["site\tregion\tword\ttokens"] + [
        "\t".join([site, re.sub(r".*\((.*)\)", r"\1", site), word, " ".join(remove_gaps(row))])
        for word, rows in words.items()
        for site, row in rows.items()
    ]


if __name__ == "__main__":
    write_lines(Path(sys.argv[2]), format_table(read_alignments(Path(sys.argv[1]))))
