"""Out-of-vocabulary (OOV) words: G2P predictions, and the files that list them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.output import write_lines
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.graph.transcript import GARBAGE_PHONES
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation
from lexadapt.lexicon.phones.maps import remove_non_speech
from lexadapt.pronunciation.options import OovPolicy
from lexadapt.text.words import is_special_token, shuffle_words
lazy from lexadapt.converters.converter import Converter, build_grapheme_lexicon
lazy from lexadapt.converters.store import load_model
lazy from lexadapt.converters.training import ConverterTrainingOptions, train_converter
lazy from lexadapt.variants.expansion import expand_lexicon
lazy from lexadapt.variants.options import PruningOptions

G2P_DIRECTORY = "g2p"
_MIN_TRAINING_WORDS, _MAX_TRAINING_WORDS = 200, 20_000


class OovWord(NamedTuple):
    """A word that is not in the lexicon.

    Attributes:
        token_count: The number of occurrences.
        predictions: The variants that G2P predicted. Empty if the word is aligned with the garbage model.
    """

    token_count: int
    predictions: tuple[Pronunciation, ...]


@dataclass
class OovResolver:
    """Applies an OOV policy for `lexicon`. The G2P model is loaded or trained only when a word needs it."""

    policy: OovPolicy = "speech"
    lexicon: Lexicon = field(default_factory=lambda: Lexicon({}))
    g2p_path: StrPath | None = None
    acoustic_model_path: Path | None = None
    device: str = "auto"
    progress: ProgressCallback = ignore_progress

    @cached_property
    def g2p_model(self) -> Converter | None:
        """The model at `g2p_path`, the acoustic model's if the lexicon has its phones, or a newly trained one."""
        if self.g2p_path is not None:
            return load_model(self.g2p_path, device=self.device)
        if self.acoustic_model_path and (directory := self.acoustic_model_path / G2P_DIRECTORY).is_dir():
            stored_model = load_model(directory, device=self.device)
            if stored_model.rules.output_phones <= set(self.lexicon.list_phones()):
                return stored_model
        # The salt determines the sample, so changing it changes the predictions.
        words = shuffle_words(self.lexicon, "guesser")[:_MAX_TRAINING_WORDS]
        sample = remove_non_speech(self.lexicon.select_words(words))
        if len(sample) < _MIN_TRAINING_WORDS:
            return None
        self.progress("Training a G2P model for OOV words", 0, 0)
        return train_converter(sample, sample, ConverterTrainingOptions(defaults.FAST_METHOD, "g2p"))

    def resolve_words(self, counts: Mapping[str, int], path: StrPath | None) -> dict[str, OovWord]:
        """Apply the policy to the words in `counts`, most frequent first. Errors name `path` as their source."""
        words = sorted(counts, key=lambda word: (-counts[word], word))
        if words and self.policy == "fail":
            examples = format_list((f"{word} ({counts[word]})" for word in words), 20)
            message = f"the lexicon is missing {format_count(len(words), 'word')}: {examples}"
            raise LexadaptError(message, "Add them with `extra_lexicon`, or set `unknown` to guess.", path)
        g2p_words = list(filter(_has_phonetic_spelling, words))
        predictions = Lexicon({})
        if g2p_words and self.policy == "guess" and (converter := self.g2p_model):
            if converter.input != "g2p":
                message = "the `g2p` model converts pronunciations, not spellings"
                raise LexadaptError(message, "Train a G2P model with learn-g2p.", converter.rules.path)
            pruning = PruningOptions(min_prob=defaults.ADAPT_MIN_PROB)
            predictions = expand_lexicon(build_grapheme_lexicon(g2p_words), [converter], pruning).lexicon
        return {word: OovWord(counts[word], predictions.get(word, ())) for word in words}


def write_oov_words(oov_words: Mapping[str, OovWord], directory: Path, display_path: Path) -> list[str]:
    """Write the counts, and the predictions as an editable lexicon. Return a note about them."""
    if not oov_words:
        return []
    write_lines(directory / "unknown-words.tsv", [f"{word}\t{oov.token_count}" for word, oov in oov_words.items()])
    best = {word: oov.predictions[0].phones for word, oov in oov_words.items() if oov.predictions}
    write_lines(directory / "guesses.tsv", [f"{w}\t{' '.join(best.get(w, GARBAGE_PHONES))}" for w in oov_words])
    return [
        f"the lexicon is missing {format_count(len(oov_words), 'word')} ({format_list(oov_words, 3)}), of which G2P "
        f"predicted {len(best):,}; correct a copy of {display_path / 'guesses.tsv'} and pass it as `extra_lexicon`"
    ]


def _has_phonetic_spelling(word: str) -> bool:
    """Digits and symbols are not pronounced as they are spelled."""
    return not is_special_token(word) and len(word) <= 50 and not any(c.isdigit() or c in "%&$€£@" for c in word)
