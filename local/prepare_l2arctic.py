"""Write L2-ARCTIC's perceived phones with their prompts, CMUdict in the same phone set, and the test speakers.

Usage: python -m local.prepare_l2arctic TRANSCRIPTIONS ARCTIC_DIRECTORY CMUDICT OUTPUT_DIRECTORY
"""

import csv
import sys
from pathlib import Path

import lexadapt
from lexadapt.base.output import write_lines
from lexadapt.base.text import read_text
from lexadapt.lexicon.phones.maps import map_phones
from local.prepare_speech import read_arctic_prompts

_SPEAKERS = {
    "arabic": "ABA SKA YBAA ZHAA",
    "mandarin": "BWC LXC NCC TXHC",
    "hindi": "ASI RRBI SVBI TNI",
    "korean": "HJK HKK YDCK YKWK",
    "spanish": "EBVS ERMS MBMPS NJS",
    "vietnamese": "HQTV PNV THV TLV",
}
# These transcriptions merge two pairs of CMUdict's phones, write AH as ax, and mark an unclear segment as err.
_MERGED_PHONES = {"SH": ("ZH",), **{f"AO{stress}": (f"AA{stress}",) for stress in "012"}}
_RENAMED_PHONES = {"ax": "ah", "err": ""}


def main(transcription_path: Path, arctic_directory: Path, cmudict_path: Path, output_directory: Path) -> None:
    prompts = read_arctic_prompts(arctic_directory)
    languages = {speaker: language for language, speakers in _SPEAKERS.items() for speaker in speakers.split()}
    rows = list(csv.DictReader(read_text(transcription_path).splitlines(), delimiter="\t"))
    lines = ["speaker\tregion\ttext\tphones"]
    for row in rows:
        phones = " ".join(_RENAMED_PHONES.get(phone, phone) for phone in row["perceived"].split())
        lines.append("\t".join([row["speaker"], languages[row["speaker"]], prompts[row["prompt"]], phones]))
    write_lines(output_directory / "transcriptions.tsv", lines)
    write_lines(output_directory / "held-out", sorted({row["speaker"] for row in rows if row["split"] == "test"}))
    lexicon = map_phones(lexadapt.read_lexicon(cmudict_path), _MERGED_PHONES)
    lexadapt.write_lexicon(lexicon, output_directory / "lexicon.tsv")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
