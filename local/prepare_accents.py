"""Write the Speech Accent Archive as Kaldi data directories, with a uniform language model.

`all` has every speaker, with the country as the region. `train` and `test` split each country two to one.
All speakers read one paragraph, so the model is a word loop over it and the most frequent words of the ARCTIC prompts.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import lexadapt
from lexadapt.base.output import write_lines
from lexadapt.base.text import read_text
from lexadapt.lexicon.phones.maps import remove_stress
from lexadapt.text.tokenizer import TranscriptTokenizer
from lexadapt.text.words import shuffle_words
from local.prepare_speech import index_audio_files, read_arctic_prompts

_DISTRACTOR_COUNT = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("archive", "arctic", "lexicon", "output_directory"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    lexicon, output_directory = lexadapt.read_lexicon(options.lexicon), options.output_directory
    tokenizer, recordings = TranscriptTokenizer(lexicon.variants), index_audio_files(options.archive / "recordings")
    passage = [token.entry for token in tokenizer.tokenize(read_text(options.archive / "reading-passage.txt"))]
    rows = csv.DictReader(read_text(options.archive / "speakers_all.csv").splitlines())
    regions = {row["filename"]: row["country"].replace(" ", "-") for row in rows if row["filename"] in recordings}
    test_speakers = set(sorted(shuffle_words(regions, "accents"), key=regions.__getitem__)[::3])
    for part, speakers in (("all", set(regions)), ("train", regions.keys() - test_speakers), ("test", test_speakers)):
        tables: dict[str, Mapping[str, object]] = {
            "wav.scp": {name: recordings[name].absolute() for name in speakers},
            "text": dict.fromkeys(speakers, " ".join(passage)),
            "utt2spk": {name: name for name in speakers},
            "spk2region": {name: regions[name] for name in speakers},
        }
        for file_name, table in tables.items():
            write_lines(output_directory / part / file_name, [f"{name} {table[name]}" for name in sorted(speakers)])

    prompt_word_counts = Counter(
        token.entry for token in tokenizer.tokenize(" ".join(read_arctic_prompts(options.arctic).values()))
    )
    distractors = [word for word, _ in prompt_word_counts.most_common() if word in lexicon and word not in passage]
    words = sorted({*passage, *distractors[:_DISTRACTOR_COUNT]})
    lexadapt.write_lexicon(remove_stress(lexicon.select_words(words)), output_directory / "lexicon.txt")
    write_lines(output_directory / "words.txt", [" ".join(words)])
    lexadapt.learn_lm(output_directory / "words.txt", output_directory / "flat.arpa", order=1)


if __name__ == "__main__":
    main()
