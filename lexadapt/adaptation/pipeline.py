"""Lexicon adaptation: train a converter, evaluate it, and convert the words that the target lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from lexadapt.adaptation.g2p_strategy import G2pStrategy, select_g2p_strategy
from lexadapt.adaptation.held_out import HeldOutEvaluation, evaluate_held_out, select_held_out_words
from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.progress import ProgressCallback, prefix_progress
from lexadapt.base.text import normalize_nfc
from lexadapt.converters.converter import Converter, build_grapheme_lexicon
from lexadapt.converters.examples import select_shared_words, select_target_only_words
from lexadapt.converters.labeling.converter import LabelingConverter
from lexadapt.converters.training import ConverterTrainingOptions, train_converter
from lexadapt.lexicon.formats.entry import validate_words
from lexadapt.lexicon.formats.kaldi import RESERVED_WORDS, validate_kaldi_symbols
from lexadapt.lexicon.inputs import remove_spaced_words
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.text.words import infer_case_normalizer, is_special_token, match_words
from lexadapt.variants.expansion import expand_lexicon
from lexadapt.variants.options import PruningOptions

# With this many shared words, the held-out words add too little to justify training a network again.
_NEURAL_RETRAINING_LIMIT = 2000


@dataclass(frozen=True)
class AdaptResult:
    """The result of `adapt`.

    Attributes:
        lexicon: The adapted lexicon.
        converter: The trained converter.
        counts: The number of words that are `shared`, `trained` on, `kept` from the target, `converted` from the
            source, and `predicted` from their spelling.
        held_out: The errors on held-out words, or None if the lexicons share too few words.
        g2p_strategy: How the words in neither lexicon were predicted, or None if there were none.
        failures: The error message for each word that is missing from `lexicon`.
        notes: Warnings.
        compatible_lang_dirs: For `lang` and `lang_k2`, the trained model's lang directory whose IDs it has, or None.
    """

    lexicon: Lexicon
    converter: Converter
    counts: dict[str, int]
    held_out: HeldOutEvaluation | None
    g2p_strategy: G2pStrategy | None
    failures: dict[str, str]
    notes: list[str]
    compatible_lang_dirs: dict[str, Path | None] = field(default_factory=dict)


class WordPartition(NamedTuple):
    """The two lexicons, and their entries by role.

    Attributes:
        shared: The target's entries of the words that both lexicons have.
        kept: The target's entries that are copied to the output, spelled as in the source.
        source_only: The source's entries that must be converted.
        failures: The words that no lang directory can store.
    """

    source: Lexicon
    target: Lexicon
    shared: Lexicon
    kept: Lexicon
    source_only: Lexicon
    failures: dict[str, str]


def partition_words(source: Lexicon, target: Lexicon) -> WordPartition:
    """Raise LexadaptError if the lexicons share no word, or use a symbol that Kaldi reserves."""
    shared = select_shared_words(source, target)
    kept, target_failures = remove_spaced_words(_respell_target(target, source))
    source_only, source_failures = remove_spaced_words(source.select_words(word for word in source if word not in kept))
    validate_kaldi_symbols(kept)
    validate_words(source_only, RESERVED_WORDS, "Kaldi")
    return WordPartition(source, target, shared, kept, source_only, target_failures | source_failures)


def adapt_lexicon(
    partition: WordPartition,
    extra_words: Sequence[str],
    training: ConverterTrainingOptions,
    pruning: PruningOptions,
    progress: ProgressCallback,
) -> AdaptResult:
    source, target, shared, kept, source_only, failures = partition
    oov_words = _list_oov_words(extra_words, source, kept)
    spellings, oov_failures = remove_spaced_words(build_grapheme_lexicon(filterfalse(is_special_token, oov_words)))

    test_set, target_only = select_held_out_words(shared), select_target_only_words(source, target)
    train_set = shared.select_words(word for word in shared if word not in test_set)
    converter = train_converter(source, train_set, training, progress, target_only)
    held_out = evaluate_held_out(source, test_set, converter, progress) if test_set else None
    strategy = select_g2p_strategy(source, kept, test_set, converter, training, progress) if spellings else None
    is_neural = training.method == "neural"
    if test_set and (not is_neural or len(shared) < _NEURAL_RETRAINING_LIMIT):
        initial_model = converter if is_neural and isinstance(converter, LabelingConverter) else None
        train_set, training = shared, replace(training, initial_model=initial_model)
        converter = train_converter(source, shared, training, prefix_progress(progress, "With all words"), target_only)

    converted = expand_lexicon(source_only, [converter], pruning, progress)
    predicted = expand_lexicon(spellings, strategy.converters if strategy else [], pruning, progress)
    notes = [*source.notes, *target.notes, *converted.notes, *predicted.notes]
    if special_tokens := list(filter(is_special_token, oov_words)):
        notes.append(f"skipped the special tokens in the word list: {format_list(special_tokens)}")
    variants = {**converted.lexicon.variants, **predicted.lexicon.variants}
    for word, entries in kept.variants.items():
        variants[word] = tuple(entry._replace(weight=None) for entry in entries)
    lexicon = Lexicon({word: variants[word] for word in (*source, *kept, *predicted.lexicon) if word in variants})
    if not lexicon:
        message = "every word contains a space, which Kaldi does not allow"
        raise LexadaptError(message, "Join the parts with _.", source.path)
    counts = {"shared": len(shared), "trained": len(train_set), "kept": len(kept)}
    counts |= {"converted": len(converted.lexicon), "predicted": len(predicted.lexicon)}
    failures = failures | converted.failures | oov_failures | predicted.failures
    return AdaptResult(lexicon, converter, counts, held_out, strategy, failures, notes)


def _respell_target(target: Lexicon, source: Lexicon) -> Lexicon:
    """Spell shared words as `source` does. Other words get its case, unless that would merge two words."""
    spellings = {target_word: source_word for source_word, target_word in match_words(source, target).items()}
    normalize_case, used_words = infer_case_normalizer(source), {*source, *target}
    for word in target:
        if word not in spellings:
            spellings[word] = word if normalize_case(word) in used_words else normalize_case(word)
            used_words.add(spellings[word])
    return replace(target, variants={spellings[word]: variants for word, variants in target.variants.items()})


def _list_oov_words(words: Sequence[str], source: Lexicon, target: Lexicon) -> list[str]:
    """List the words that neither lexicon has, ignoring case. They get the case convention of `source`."""
    known_words = {normalize_nfc(word.casefold()) for word in (*source, *target)}
    normalize_case = infer_case_normalizer(source)
    return [normalize_case(word) for word in words if normalize_nfc(word.casefold()) not in known_words]
