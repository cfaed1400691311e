"""Write Kaldi data directories for speechocean762, with a fifth of its training speakers as a development set.

Usage: python -m local.prepare_speechocean CORPUS_DIRECTORY OUTPUT_DIRECTORY

`train` is split into `fit` and `dev`. The file `ages` labels each speaker `adults` or `children`, for scoring only.
"""

import sys
from pathlib import Path

import soundfile

import lexadapt
from lexadapt.base.output import write_lines
from lexadapt.corpus.tables import read_keyed_table
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.lang.kaldi.dict_dir import add_special_words, build_default_dict, write_dict
from lexadapt.lexicon.phones.maps import remove_stress
from local.prepare_speech import index_audio_files

_ADULT_AGE = 18


def read_table(path: Path) -> dict[str, str]:
    return {key: row.value for key, row in read_keyed_table(path, "utf-8").items()}


def main(corpus_directory: Path, output_directory: Path) -> None:
    (output_directory / "wav").mkdir(parents=True, exist_ok=True)
    recordings, all_ages = index_audio_files(corpus_directory / "WAVE"), dict[str, int]()
    for part in ("train", "test"):
        texts, speakers = read_table(corpus_directory / part / "text"), read_table(corpus_directory / part / "utt2spk")
        ages = {speaker: int(age) for speaker, age in read_table(corpus_directory / part / "spk2age").items()}
        all_ages |= ages
        wav_paths = {
            utterance_id: (output_directory / "wav" / f"{utterance_id}.wav").absolute() for utterance_id in texts
        }
        for utterance_id, wav_path in wav_paths.items():
            soundfile.write(wav_path, *soundfile.read(recordings[utterance_id]), subtype="PCM_16")
        all_speakers = sorted(set(speakers.values()), key=lambda speaker: (ages[speaker], speaker))
        dev_speakers = set(all_speakers[2::5])
        subsets = {
            part: set(all_speakers),
            **({"dev": dev_speakers, "fit": set(all_speakers) - dev_speakers} if part == "train" else {}),
        }
        for subset, subset_speakers in subsets.items():
            utterance_ids = sorted(utterance_id for utterance_id in texts if speakers[utterance_id] in subset_speakers)
            for file_name, values in (("wav.scp", wav_paths), ("text", texts), ("utt2spk", speakers)):
                write_lines(
                    output_directory / subset / file_name,
                    [f"{utterance_id} {values[utterance_id]}" for utterance_id in utterance_ids],
                )
    write_lines(
        output_directory / "ages",
        [f"{speaker} {'adults' if age >= _ADULT_AGE else 'children'}" for speaker, age in all_ages.items()],
    )

    # Some `dev` sentences also occur in `fit`. Exclude them from the language model that is used for tuning.
    dev_sentences = set(read_table(output_directory / "dev/text").values())
    write_lines(
        output_directory / "fit.txt",
        [text for text in read_table(output_directory / "fit/text").values() if text not in dev_sentences],
    )
    write_lines(output_directory / "train.txt", read_table(output_directory / "train/text").values())
    lexicon = remove_stress(lexadapt.read_lexicon(corpus_directory / "resource/lexicon.txt"))
    entries, _, silence = add_special_words(LexiconTable.from_lexicon(lexicon))
    write_dict(build_default_dict(entries, silence, entries.list_used_phones()), output_directory / "dict")
    lexadapt.write_lexicon(lexicon, output_directory / "lexicon.txt")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
