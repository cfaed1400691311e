"""Word lists, and the choice of a G2P strategy for words that neither lexicon has."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lexadapt.adaptation.held_out import count_top_errors
from lexadapt.base.progress import ProgressCallback, prefix_progress
from lexadapt.converters.converter import Converter, build_grapheme_lexicon
from lexadapt.converters.training import ConverterTrainingOptions, train_converter
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.phones.maps import remove_non_speech
from lexadapt.metrics.accuracy import ErrorCounts
from lexadapt.variants.expansion import expand_lexicon
from lexadapt.variants.options import PruningOptions

_TARGET_G2P, _SOURCE_G2P = "G2P in the target", "G2P in the source, then conversion"


class G2pStrategy(NamedTuple):
    """The selected converters from spelling to target phones, and each candidate's errors on the held-out words."""

    name: str
    converters: Sequence[Converter]
    errors: dict[str, ErrorCounts]


def select_g2p_strategy(
    source: Lexicon,
    target: Lexicon,
    held_out: Lexicon,
    converter: Converter,
    training: ConverterTrainingOptions,
    progress: ProgressCallback,
) -> G2pStrategy:
    """Train both strategies without the `held_out` words, and select the one with fewer errors on them."""
    if converter.input == "g2p":
        return G2pStrategy(_TARGET_G2P, [converter], {})
    candidates: dict[str, list[Converter]] = {}
    for name, lexicon, later_converters in ((_TARGET_G2P, target, []), (_SOURCE_G2P, source, [converter])):
        train_set = remove_non_speech(lexicon.select_words(word for word in lexicon if word not in held_out))
        stage_progress = prefix_progress(progress, name.split(",")[0])
        g2p_model = train_converter(train_set, train_set, replace(training, input="g2p"), stage_progress)
        candidates[name] = [g2p_model, *later_converters]
    if not held_out:
        name = _SOURCE_G2P if len(source) > len(target) else _TARGET_G2P
        return G2pStrategy(name, candidates[name], {})
    errors = {}
    for name, converters in candidates.items():
        predictions = expand_lexicon(build_grapheme_lexicon(held_out), converters, PruningOptions()).lexicon
        errors[name] = count_top_errors(predictions, held_out)
    name = min(errors, key=lambda name: (errors[name].word_errors, errors[name].phone_errors))
    return G2pStrategy(name, candidates[name], errors)
