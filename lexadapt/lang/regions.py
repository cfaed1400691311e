"""Regional lexicons with one vocabulary, whose lang directories can share symbol tables."""

import re
from collections.abc import Mapping

from lexadapt.base.errors import LexadaptError
from lexadapt.base.failures import FAILURES_NAME
from lexadapt.base.progress import ProgressCallback
from lexadapt.lexicon.inputs import remove_spaced_words
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation
from lexadapt.text.words import match_words
from lexadapt.variants.expansion import ConverterChain, expand_lexicon
from lexadapt.variants.options import PruningOptions


def list_region_names(chain: ConverterChain, overlays: Mapping[str, Lexicon]) -> list[str]:
    """List the regions of the rules and of `overlays`, and validate them as directory names."""
    if not (names := list({name.casefold(): name for name in (*chain.regions, *overlays)}.values())):
        raise LexadaptError("no region is defined", "Pass `regions`, or `rules` that have `region NAME:` sections.")
    if len({name.casefold() for name in overlays}) < len(overlays):
        raise LexadaptError("two region names differ only in case", "Rename one.")
    if invalid := [name for name in names if not re.fullmatch(r"[^./\\:][^/\\:]{0,99}", name) or name == FAILURES_NAME]:
        raise LexadaptError(f"the region {invalid[0]!r} cannot name a directory", "Avoid /, \\, : and a leading dot.")
    return names


def build_regional_lexicons(
    base: Lexicon,
    chain: ConverterChain,
    overlays: Mapping[str, Lexicon],
    pruning: PruningOptions,
    progress: ProgressCallback,
) -> tuple[dict[str, Lexicon], dict[str, str], list[str]]:
    """Expand `base` by each region's rules, then apply its overlay. Return the lexicons, the failures and the notes."""
    names, notes = list_region_names(chain, overlays), []
    failures: dict[str, str] = {}
    variants: dict[str, dict[str, tuple[Pronunciation, ...]]] = {}
    for name in names:
        progress("Expanding regions", len(variants), len(names))
        expanded = base
        if chain.rule_sets:
            converters = chain.select_converters(name if chain.has_region(name) else None)
            expanded, region_failures, region_notes = expand_lexicon(base, converters, pruning)
            failures |= region_failures
            notes += region_notes
        variants[name] = _strip_sum_weights(expanded)
        if name in overlays:
            overlay, overlay_failures = remove_spaced_words(overlays[name])
            failures |= overlay_failures
            spellings = match_words(overlay, base)
            variants[name] |= {spellings.get(word, word): prons for word, prons in _strip_sum_weights(overlay).items()}
    # A region that lacks a word gets the variants of the first region that has it.
    fallback = {word: prons for name in reversed(names) for word, prons in variants[name].items()}
    return {name: Lexicon(fallback | variants[name], "peak") for name in names}, failures, notes


def _strip_sum_weights(lexicon: Lexicon) -> dict[str, tuple[Pronunciation, ...]]:
    """Remove stored weights that are sum-normalized, so that they do not mix with max-normalized ones."""
    if lexicon.scale != "sum":
        return dict(lexicon.variants)
    items = lexicon.variants.items()
    return {word: tuple([v._replace(weight=None) if v.weight else v for v in variants]) for word, variants in items}
