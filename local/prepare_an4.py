"""Write Kaldi data directories and a dict directory for AN4, from the layout of github.com/cmusphinx/an4.

Usage: python -m local.prepare_an4 CORPUS_DIRECTORY OUTPUT_DIRECTORY
"""

import sys
from pathlib import Path

import soundfile

from lexadapt import read_lexicon
from lexadapt.base.output import write_lines
from lexadapt.base.text import read_lines
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.lang.kaldi.dict_dir import add_special_words, build_default_dict, write_dict


def write_data_directory(corpus_directory: Path, part: str, output_directory: Path) -> None:
    (output_directory / "wav").mkdir(parents=True, exist_ok=True)
    file_ids, transcripts = (
        read_lines(corpus_directory / f"etc/an4_{part}.{suffix}") for suffix in ("fileids", "transcription")
    )
    rows = []
    for (_, file_id), (_, transcript) in zip(file_ids, transcripts, strict=True):
        speaker = Path(file_id).parent.name
        utterance = f"{speaker}-{Path(file_id).name}"
        wav_path = output_directory / "wav" / f"{utterance}.wav"
        soundfile.write(
            wav_path, *soundfile.read(next((corpus_directory / "wav").glob(f"{file_id}.*"))), subtype="PCM_16"
        )
        words = [word for word in transcript.split()[:-1] if word not in ("<s>", "</s>")]
        rows.append((utterance, wav_path, speaker, " ".join(words)))
    for column, file_name in enumerate(("wav.scp", "utt2spk", "text"), 1):
        write_lines(output_directory / file_name, [f"{row[0]} {row[column]}" for row in sorted(rows)])


def main(corpus_directory: Path, output_directory: Path) -> None:
    for part in ("train", "test"):
        write_data_directory(corpus_directory, part, output_directory / part)
    entries, _, silence = add_special_words(LexiconTable.from_lexicon(read_lexicon(corpus_directory / "etc/an4.dic")))
    write_dict(build_default_dict(entries, silence, entries.list_used_phones()), output_directory / "local/dict")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
