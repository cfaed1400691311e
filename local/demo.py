"""Adapt misaki's American lexicon with 5,000 of its British words, and score it on the other British words.

Usage: python -m local.demo MISAKI_WHEEL OUTPUT_DIRECTORY
"""

import json
import random
import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from lexadapt import Lexicon, read_lexicon, write_lexicon
from lexadapt.metrics.accuracy import count_pronunciation_errors, get_best_pronunciations

TRAINING_WORD_COUNT = 5000
# A phone is one character with an optional length mark. A stress mark directly precedes its vowel.
_PHONE = re.compile(r"[ˈˌ]?[^ˈˌː\s]ː?")


def read_misaki_lexicon(wheel_path: Path, name: str) -> Lexicon:
    with ZipFile(wheel_path) as archive:
        table = json.loads(archive.read(f"misaki/data/{name}.json"))
    entries = []
    for word, value in table.items():
        # A dict value maps each part of speech to a transcription or to None.
        transcriptions = [value.get("DEFAULT"), *value.values()] if isinstance(value, dict) else [value]
        entries += [(word, _PHONE.findall(transcription)) for transcription in transcriptions if transcription]
    return Lexicon.from_phones(entries)


def main(wheel_path: Path, output_directory: Path) -> None:
    american, british = read_misaki_lexicon(wheel_path, "us_gold"), read_misaki_lexicon(wheel_path, "gb_gold")
    shared_words = [word for word in british if word in american and " " not in word]
    training_words = sorted(random.Random(0).sample(shared_words, TRAINING_WORD_COUNT))
    write_lexicon(american, output_directory / "american.tsv")
    write_lexicon(british.select_words(training_words), output_directory / "british.tsv")
    arguments = [
        "adapt",
        str(output_directory / "american.tsv"),
        str(output_directory / "british.tsv"),
        str(output_directory / "out"),
    ]
    print(f"$ lexadapt {' '.join(arguments)}", flush=True)
    subprocess.run([sys.executable, "-m", "lexadapt", *arguments], check=True)

    training_keys = {word.casefold() for word in training_words}
    test_lexicon = british.select_words(word for word in shared_words if word.casefold() not in training_keys)
    print(f"\nAccuracy on {len(test_lexicon):,} held-out British words")
    for title, lexicon in (("American", american), ("adapted", read_lexicon(output_directory / "out/lexiconp.txt"))):
        errors = count_pronunciation_errors(get_best_pronunciations(lexicon), test_lexicon)
        print(f"  {title:<8}  {errors.word_accuracy:.1%} of words, {errors.phone_accuracy:.1%} of phones")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
