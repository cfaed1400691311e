"""Write fixed train and test splits of five pairs of lexicons, and score predicted pronunciations.

Words are lowercased, and a word belongs to fold crc32(word) % 10. `split` writes these files:

  source.tsv, source-all.tsv  The source lexicon: its shared words, and all of it.
  test.tsv, test-source.tsv   The target and source entries of the shared words in the test fold.
  train.tsv                   The target entries of the other shared words.
  dev.tsv, dev-train.tsv      The part of train.tsv in the next fold, and the remainder.
  train-all.tsv               The whole target lexicon without the test fold.
"""

import argparse
import json
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lexadapt import Lexicon, read_lexicon
from lexadapt.base.output import write_lines
from lexadapt.base.text import read_lines
from lexadapt.lexicon.phones.maps import remove_stress
from lexadapt.metrics.accuracy import count_pronunciation_errors

FOLD_COUNT = 10
type LexiconReader = Callable[[Path], Lexicon]


def normalize_entries(entries: Iterable[tuple[str, Sequence[str]]]) -> Lexicon:
    """Lowercase the words, and drop phrases, empty pronunciations and duplicates. Variants keep their order."""
    normalized = ((unicodedata.normalize("NFC", word).lower(), tuple(phones)) for word, phones in entries)
    return Lexicon.from_phones(
        (word, phones) for word, phones in dict.fromkeys(normalized) if phones and " " not in word
    )


def read_tab_separated(path: Path) -> Lexicon:
    """Read the first and last columns, without the format detection and phone normalization of `read_lexicon`."""
    rows = (line.split("\t") for _, line in read_lines(path))
    return normalize_entries((row[0], row[-1].split()) for row in rows)


def read_cmudict(path: Path) -> Lexicon:
    return normalize_entries((word, variant.phones) for word, variant in read_lexicon(path).iter_entries())


def read_britfone(path: Path) -> Lexicon:
    lexicon = remove_stress(read_lexicon(path))
    return normalize_entries((word, variant.phones) for word, variant in lexicon.iter_entries())


def read_ipa_dict(path: Path) -> Lexicon:
    """Read each letter with its diacritics and length marks as one phone, and drop stress and syllable marks."""
    entries = []
    for _, line in read_lines(path):
        word, _, transcriptions = line.partition("\t")
        for transcription in transcriptions.split(", "):
            letters = "".join(character for character in transcription if character not in "/.'\" ˈˌ")
            entries.append((word, re.split(r"(?<=.)(?=[^\u0300-\u036fː])", letters) if letters else []))
    return normalize_entries(entries)


PAIRS: dict[str, tuple[tuple[LexiconReader, str], tuple[LexiconReader, str]]] = {
    "nl-af": ((read_ipa_dict, "ipa-dict/nl.txt"), (read_tab_separated, "rcrl/rcrl_apd.1.4.1.txt")),
    "cmu-britfone": ((read_cmudict, "cmudict/cmudict.dict"), (read_britfone, "britfone/britfone.main.3.0.1.csv")),
    "pt-br": (
        (read_tab_separated, "wikipron/por_latn_po_broad.tsv"),
        (read_tab_separated, "wikipron/por_latn_bz_broad.tsv"),
    ),
    "mfa-us-uk": ((read_tab_separated, "mfa/english_us_mfa.dict"), (read_tab_separated, "mfa/english_uk_mfa.dict")),
    "is-northeast": (
        (read_tab_separated, "iceprondict/ice_pron_dict_standard_clear.csv"),
        (read_tab_separated, "iceprondict/ice_pron_dict_northeast_clear.csv"),
    ),
}


def write_split(source: Lexicon, target: Lexicon, output_directory: Path, test_fold: int) -> None:
    folds = {word: zlib.crc32(word.encode()) % FOLD_COUNT for word in target}
    test_words = {word for word, fold in folds.items() if fold == test_fold}
    dev_words = {word for word, fold in folds.items() if fold == (test_fold + 1) % FOLD_COUNT}
    shared_words = set(source) & set(target)
    for name, lexicon, words in (
        ("source", source, shared_words),
        ("source-all", source, set(source)),
        ("test", target, shared_words & test_words),
        ("test-source", source, shared_words & test_words),
        ("train", target, shared_words - test_words),
        ("dev", target, shared_words & dev_words),
        ("dev-train", target, shared_words - test_words - dev_words),
        ("train-all", target, set(target) - test_words),
    ):
        lines = (f"{word}\t{' '.join(variant.phones)}" for word in sorted(words) for variant in lexicon[word])
        write_lines(output_directory / f"{name}.tsv", lines)


def score_predictions(reference: Lexicon, hypotheses: Lexicon) -> dict[str, float]:
    """Return error rates in percent for each word's first hypothesis, against the nearest reference variant."""
    errors = count_pronunciation_errors({word: hypotheses[word][0].phones for word in hypotheses}, reference)
    return {
        "words": errors.word_count,
        "word_error": round(100 * errors.word_errors / errors.word_count, 2),
        "phone_error": round(100 * errors.phone_errors / errors.phone_count, 2),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    paths_parser = commands.add_parser(
        "paths", help="print the paths of the pairs' lexicons, as local.download names them"
    )
    paths_parser.add_argument("pairs", nargs="+", choices=PAIRS)
    split_parser = commands.add_parser("split", help="write OUTPUT_DIRECTORY/FOLD for each test fold")
    split_parser.add_argument("pair", choices=PAIRS)
    split_parser.add_argument("lexicon_directory", type=Path)
    split_parser.add_argument("output_directory", type=Path)
    split_parser.add_argument("folds", nargs="+", type=int, choices=range(FOLD_COUNT))
    score_parser = commands.add_parser("score", help="print word and phone error rates as JSON")
    score_parser.add_argument("reference", type=Path)
    score_parser.add_argument("hypotheses", type=Path)
    options = parser.parse_args(arguments)
    if options.command == "paths":
        print(*(f"lexicons/{path}" for pair in options.pairs for _, path in PAIRS[pair]))
    elif options.command == "split":
        source, target = (reader(options.lexicon_directory / path) for reader, path in PAIRS[options.pair])
        for fold in options.folds:
            write_split(source, target, options.output_directory / str(fold), fold)
    else:
        print(json.dumps(score_predictions(*map(read_tab_separated, (options.reference, options.hypotheses)))))


if __name__ == "__main__":
    main()
