"""The input files of `benchmark_all`, each written on first use."""

import random
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import soundfile

import lexadapt
from lexadapt import Lexicon
from lexadapt.base.output import write_lines
from lexadapt.base.text import read_text
from lexadapt.metrics.accuracy import get_best_pronunciations
from lexadapt.text.words import shuffle_words
from local.benchmark_distance import generate_atlas
from local.benchmark_lang import write_plain_dict
from local.prepare_an4 import write_data_directory


class InputSize(NamedTuple):
    """`stride` selects every nth line of a lexicon. `training_word_count` is for slow or repeated training."""

    stride: int
    training_word_count: int
    sentence_count: int
    site_count: int
    minutes: float


SIZES = {"small": InputSize(50, 100, 500, 30, 3), "large": InputSize(1, 1000, 30_000, 200, 15)}


class BenchmarkInput(NamedTuple):
    path: Path
    description: str


class BenchmarkInputs:
    """The inputs of one size. `data_directory` has lexicons/ and speech/, as `local.download` writes them."""

    def __init__(self, data_directory: Path, output_directory: Path, size: str) -> None:
        self._data_directory, self.size = data_directory, SIZES[size]
        self.root, self.output_directory = output_directory, output_directory / size

    def with_size(self, size: str) -> BenchmarkInputs:
        return BenchmarkInputs(self._data_directory, self.root, size)

    @cached_property
    def standard(self) -> BenchmarkInput:
        return self._write_lexicon_subset("iceprondict/ice_pron_dict_standard_clear.csv", "standard.tsv", "Icelandic")

    @cached_property
    def northeast(self) -> BenchmarkInput:
        return self._write_lexicon_subset("iceprondict/ice_pron_dict_northeast_clear.csv", "northeast.tsv", "Icelandic")

    @cached_property
    def dutch(self) -> BenchmarkInput:
        return self._write_lexicon_subset("ipa-dict/nl.txt", "dutch.txt", "Dutch")

    @cached_property
    def dutch_subset(self) -> BenchmarkInput:
        return self._write_input("dutch-subset.txt", read_text(self.dutch.path).splitlines()[::4], "Dutch entries")

    def write_sample(self, multiple: int) -> BenchmarkInput:
        """Write a north-east lexicon of `multiple` times `training_word_count` words."""
        lexicon = lexadapt.read_lexicon(self.northeast.path)
        subset = lexicon.select_words(shuffle_words(lexicon, "benchmark")[: multiple * self.size.training_word_count])
        path = self.output_directory / f"sample{multiple}.tsv"
        lexadapt.write_lexicon(subset, path)
        return BenchmarkInput(path, f"{len(subset):,} Icelandic words")

    @cached_property
    def words(self) -> BenchmarkInput:
        return self._write_input("words.txt", list(lexadapt.read_lexicon(self.northeast.path)), "Icelandic words")

    @cached_property
    def dict_dir(self) -> BenchmarkInput:
        write_plain_dict(lexadapt.read_lexicon(self.dutch.path), self.output_directory / "dict")
        return BenchmarkInput(self.output_directory / "dict", self.dutch.description)

    @cached_property
    def new_words(self) -> BenchmarkInput:
        pronunciations = list(get_best_pronunciations(lexadapt.read_lexicon(self.dutch.path)).items())[::100]
        lines = [f"{word}{word}\t{' '.join(2 * phones)}" for word, phones in pronunciations]
        return self._write_input("new.tsv", lines, "synthetic new words")

    @cached_property
    def text(self) -> BenchmarkInput:
        return self._write_input("text.txt", list(map(" ".join, self._sentences)), "synthetic sentences")

    @cached_property
    def reference(self) -> BenchmarkInput:
        lines = [f"u{index} {' '.join(words)}" for index, words in enumerate(self._sentences)]
        return self._write_input("reference.txt", lines, "synthetic sentences")

    @cached_property
    def hypothesis(self) -> BenchmarkInput:
        """The reference with a tenth of the words deleted, duplicated or substituted."""
        rng, lines = random.Random(1), []
        for index, words in enumerate(self._sentences):
            edited_words = [rng.choices([word, "", f"{word} {word}", words[0]], [27, 1, 1, 1])[0] for word in words]
            lines.append(" ".join([f"u{index}", *edited_words]))
        return self._write_input("hypothesis.txt", lines, "synthetic sentences")

    @cached_property
    def transcriptions(self) -> BenchmarkInput:
        """Transcribed words, for which speakers alternate between the standard and the north-east lexicon."""
        pronunciations = [
            get_best_pronunciations(lexadapt.read_lexicon(lexicon_input.path))
            for lexicon_input in (self.standard, self.northeast)
        ]
        rows = [
            f"s{index % 100}\tr{index % 2}\t{word}\t{' '.join(pronunciations[index % 2][word])}"
            for index, words in enumerate(self._sentences)
            for word in words
        ]
        write_lines(self.output_directory / "transcriptions.tsv", ["speaker\tregion\tword\tphones", *rows])
        return BenchmarkInput(
            self.output_directory / "transcriptions.tsv", f"{len(rows):,} synthetic transcribed words"
        )

    @cached_property
    def atlas(self) -> BenchmarkInput:
        write_lines(self.output_directory / "atlas.tsv", generate_atlas(self.size.site_count, self.size.site_count))
        return BenchmarkInput(
            self.output_directory / "atlas.tsv", f"{self.size.site_count} synthetic sites by as many words"
        )

    @property
    def an4_lexicon(self) -> Path:
        return self._data_directory / "speech/an4/etc/an4.dic"

    @cached_property
    def an4_single_variant_lexicon(self) -> Path:
        pronunciations = get_best_pronunciations(lexadapt.read_lexicon(self.an4_lexicon))
        lexadapt.write_lexicon(
            Lexicon.from_phones(pronunciations.items()), self.output_directory / "single-variant.tsv"
        )
        return self.output_directory / "single-variant.tsv"

    @cached_property
    def an4_arpa(self) -> Path:
        lexadapt.learn_lm(self._prepare_an4("train"), self.output_directory / "an4.arpa", order=2)
        return self.output_directory / "an4.arpa"

    @cached_property
    def training_speech(self) -> BenchmarkInput:
        return self._write_corpus("training", 0, 1, self.size.minutes)

    def write_speech(self, copy_count: int = 1, duration_fraction: float = 1) -> BenchmarkInput:
        """Write a corpus of speakers outside `training_speech`. Copies have the same audio under other IDs."""
        return self._write_corpus(
            f"speech-{copy_count}-{duration_fraction}", 1, copy_count, duration_fraction * self.size.minutes
        )

    def _write_lexicon_subset(self, source: str, name: str, language: str) -> BenchmarkInput:
        lines = read_text(self._data_directory / "lexicons" / source).splitlines()[:: self.size.stride]
        return self._write_input(name, lines, f"{language} entries")

    def _write_input(self, name: str, lines: Sequence[str], unit: str) -> BenchmarkInput:
        write_lines(self.output_directory / name, lines)
        return BenchmarkInput(self.output_directory / name, f"{len(lines):,} {unit}")

    @cached_property
    def _sentences(self) -> list[list[str]]:
        """Sentences of ten words, sampled from a Zipf distribution."""
        rng, words = random.Random(0), shuffle_words(lexadapt.read_lexicon(self.standard.path), "benchmark")
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
        return [rng.choices(words, cum_weights=weights, k=10) for _ in range(self.size.sentence_count)]

    def _prepare_an4(self, subset: str) -> Path:
        if not (self.root / "an4" / subset / "text").exists():
            write_data_directory(self._data_directory / "speech/an4", subset, self.root / "an4" / subset)
        return self.root / "an4" / subset

    def _write_corpus(self, name: str, speaker_parity: int, copy_count: int, minutes: float) -> BenchmarkInput:
        """Write a data directory of the even or the odd speakers. The two regions are women and men."""
        utterances = {
            utterance.id: utterance
            for subset in ("train", "test")
            for utterance in lexadapt.read_corpus(self._prepare_an4(subset)).utterances
        }
        speakers = sorted({utterance.speaker for utterance in utterances.values()})[speaker_parity::2]
        rows, seconds = [], 0.0
        for utterance_id in shuffle_words(utterances, "benchmark"):
            utterance = utterances[utterance_id]
            if utterance.audio and utterance.speaker in speakers and seconds < 60 * minutes:
                seconds += soundfile.info(utterance.audio.source).duration
                region = "women" if utterance.speaker.startswith("f") else "men"
                audio_path, speaker, text = utterance.audio.source, utterance.speaker, utterance.text
                for copy in range(copy_count):
                    rows.append((f"{copy}{utterance_id}", audio_path, f"{copy}{speaker}", text, region))
        for column, file_name in enumerate(("wav.scp", "utt2spk", "text", "utt2region"), 1):
            write_lines(self.output_directory / name / file_name, [f"{row[0]} {row[column]}" for row in sorted(rows)])
        return BenchmarkInput(self.output_directory / name, f"{copy_count * seconds / 60:.1f} minutes of AN4")
