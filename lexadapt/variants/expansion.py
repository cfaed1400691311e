"""Expansion of words by the converters of `model`, `rules` and `region`, and of word pairs by cross-word rules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.failures import build_failure_files, format_failure_notes, get_failures_path
from lexadapt.base.output import TextFile
from lexadapt.base.process import pause_gc
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.base.text import normalize_nfc
from lexadapt.converters.converter import Converter, RuleConverter, build_grapheme_lexicon
from lexadapt.converters.unseen import replace_unseen_symbols
from lexadapt.lexicon.io import write_lexicon_with_sidecars
from lexadapt.lexicon.lexicon import CrossWordVariants, Lexicon, PhonesPair, Pronunciation, get_best_variant
from lexadapt.lexicon.phones.features import is_non_speech
from lexadapt.lexicon.phones.maps import find_non_speech_variants, remove_non_speech
from lexadapt.rules.parse import read_rules
from lexadapt.rules.rewriter import VariantSearchOptions, WeightedPhones, WordForms
from lexadapt.rules.ruleset import WORD_BOUNDARY, RuleSet
from lexadapt.variants.options import ConverterInput, PruningOptions, RulesInput
lazy from lexadapt.converters.store import load_model

_CROSS_WORD_OPTIONS = VariantSearchOptions(max_variants=8, beam_width=32, min_relative_prob=1e-3)


class ConverterChain:
    """An optional learned model, followed by rule sets in order."""

    def __init__(
        self, lexicon: Lexicon, model: ConverterInput, rules: RulesInput, encoding: str, device: str = "auto"
    ) -> None:
        self._model = load_model(model, device=device) if isinstance(model, str | PathLike) else model
        inventory = self._model.rules.output_phones if self._model else set(lexicon.list_phones())
        self.rule_sets: list[RuleSet] = []
        had_epsilon = "ε" in inventory
        for source in [rules] if isinstance(rules, RuleSet | str | PathLike) else rules or []:
            rule_set = source if isinstance(source, RuleSet) else read_rules(source, sorted(inventory), encoding)
            self.rule_sets.append(rule_set)
            inventory |= rule_set.output_phones
        self.notes = [note for rule_set in self.rule_sets for note in rule_set.notes]
        if "ε" in inventory and not had_epsilon:
            self.notes.append("the rules output the new phone ε; for a deletion write ∅, and for the vowel ɛ")
        all_rules = [*([self._model.rules] if self._model else []), *self.rule_sets]
        self.paths = [rule_set.path for rule_set in all_rules if rule_set.path]
        self.regions = list({name.casefold(): name for r in reversed(all_rules) for name in r.regions}.values())

    def has_region(self, region: str) -> bool:
        return region.casefold() in map(str.casefold, self.regions)

    def select_converters(self, region: str | None) -> list[Converter]:
        """Return the converters with the rules of `region` or, if it is None, only the rules for all regions."""
        region = region and normalize_nfc(region)
        if region is not None and not self.has_region(region):
            names = ", ".join(self.regions)
            hint = f"Choose from {names}." if names else f"Start a section with `region {region}:`."
            raise LexadaptError(f"the rules have no region {region!r}", hint)
        chain = [*([self._model] if self._model else []), *map(RuleConverter, self.rule_sets)]
        return [replace(c, rules=c.rules.select_region(region)) if isinstance(c, RuleConverter) else c for c in chain]

    def format_region_notes(self, region: str | None) -> list[str]:
        is_skipped = region is None and self.regions
        return [f"skipped the rules for {', '.join(self.regions)}; choose one with `region`"] if is_skipped else []


class ExpandResult(NamedTuple):
    """An expanded lexicon. Every input word is either in `lexicon` or in `failures`.

    Attributes:
        lexicon: The words with their weighted variants.
        failures: The error message for each word that could not be converted.
        notes: Warnings.
    """

    lexicon: Lexicon
    failures: dict[str, str]
    notes: list[str]


@dataclass
class ConverterPipeline:
    """The current forms of a word list, with the failures and notes of the converters applied so far."""

    words: list[WordForms]
    failures: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def prepare_input(self, converter: Converter) -> None:
        is_g2p = converter.input == "g2p"
        self.words, failures, notes = replace_unseen_symbols(self.words, converter.rules, is_g2p=is_g2p)
        self.failures |= failures
        self.notes += notes

    def apply_converter(
        self, converter: Converter, options: VariantSearchOptions, progress: ProgressCallback = ignore_progress
    ) -> None:
        self.prepare_input(converter)
        if self.words:
            conversion = converter.prepare_conversion(self.words)
            variants = conversion.generate_variants(options, progress)
            self.words = [(word, forms) for (word, _), forms in zip(self.words, variants, strict=True)]
            self.notes += conversion.get_warnings()


def list_base_forms(lexicon: Lexicon) -> list[WordForms]:
    """List the entries that converters apply to, which excludes silence and noise."""
    entries = remove_non_speech(lexicon).variants.items()
    return [(word, [(variant.phones, variant.prob) for variant in variants]) for word, variants in entries]


def build_converter_input(lexicon: Lexicon, converters: Sequence[Converter]) -> Lexicon:
    """Replace the pronunciations of speech words by their letters, if the first converter is a G2P model."""
    if not converters or converters[0].input != "g2p":
        return lexicon
    graphemes = build_grapheme_lexicon(remove_non_speech(lexicon))
    return replace(lexicon, variants={**lexicon.variants, **graphemes.variants})


def add_non_speech(forms: list[WeightedPhones], non_speech: Sequence[Pronunciation]) -> list[WeightedPhones]:
    """Add a word's non-speech variants with their original probabilities, and scale `forms` to the remaining mass."""
    mass = 1 - sum(variant.prob for variant in non_speech)
    forms = [*((phones, prob * mass) for phones, prob in forms), *((v.phones, v.prob) for v in non_speech)]
    return sorted(forms, key=lambda form: -form[1])


def copy_silence_probs(bases: Sequence[Pronunciation], variants: Sequence[Pronunciation]) -> tuple[Pronunciation, ...]:
    """Give each variant the silence probabilities of the identical base form, or else of the most probable one."""
    silences, default = {base.phones: base.silence for base in bases}, get_best_variant(bases).silence
    return tuple(variant._replace(silence=silences.get(variant.phones, default)) for variant in variants)


def build_variants(forms: Sequence[WeightedPhones], base: Pronunciation) -> tuple[Pronunciation, ...]:
    return tuple([Pronunciation(*form, None, None, "", base.output, base.line) for form in forms])


@pause_gc()
def expand_lexicon(
    lexicon: Lexicon,
    converters: Sequence[Converter],
    pruning: PruningOptions,
    progress: ProgressCallback = ignore_progress,
) -> ExpandResult:
    """Generate the most probable variants of each word. The output of each converter is the input of the next."""
    non_speech, lexicon = find_non_speech_variants(lexicon), build_converter_input(lexicon, converters)
    pipeline = ConverterPipeline(list_base_forms(lexicon))
    for index, converter in enumerate(converters):
        options = pruning.build_search_options(converter, is_last=index == len(converters) - 1)
        pipeline.apply_converter(converter, options, progress)
    variants = {word: bases for word, bases in lexicon.variants.items() if word not in pipeline.failures}
    for word, forms in pipeline.words:
        pruned = pruning.prune_variants(forms if converters else sorted(forms, key=lambda form: -form[1]))
        pruned, bases = add_non_speech(pruned, non_speech[word]) if word in non_speech else pruned, variants[word]
        if any(base.silence for base in bases):
            variants[word] = copy_silence_probs(bases, [Pronunciation(*form, line=bases[0].line) for form in pruned])
        else:
            variants[word] = build_variants(pruned, bases[0])
    return ExpandResult(Lexicon(variants, "sum", lexicon.path), pipeline.failures, pipeline.notes)


def write_expansion(
    result: ExpandResult,
    out: StrPath | None,
    to_format: str | None,
    inputs: list[StrPath],
    sidecar_files: Mapping[str, list[str]] | None = None,
) -> ExpandResult:
    """Write the lexicon, its sidecar files and its failures unless `out` is None. Raise if every word failed."""
    if result.failures and not result.lexicon:
        word, reason = next(iter(result.failures.items()))
        raise LexadaptError(f"no word could be converted; for {word!r}, {reason}", "Use a model for these words.")
    if out is None:
        return result
    sidecars = (sidecar_files or {}).items()
    files = [TextFile(Path(out).with_name(name), lines, keep_backup=True) for name, lines in sidecars]
    files += build_failure_files(result.failures, out)
    notes = [*result.notes, *write_lexicon_with_sidecars(files, result.lexicon, out, to_format, inputs)]
    return result._replace(notes=[*notes, *format_failure_notes(result.failures, get_failures_path(out))])


def split_cross_word_rules(rules: RuleSet) -> tuple[RuleSet, RuleSet]:
    """Return the word-internal rules and the cross-word rules."""
    return rules.filter_rules(lambda rule: not rule.crosses_words), rules.filter_rules(lambda rule: rule.crosses_words)


def compute_cross_word_variants(
    pairs: Collection[tuple[str, str]], variants: Mapping[str, Sequence[Pronunciation]], rule_sets: Sequence[RuleSet]
) -> dict[tuple[str, str], CrossWordVariants]:
    """Apply `rule_sets` to each pair of adjacent words. Pairs that no rule changes are omitted."""
    rule_sets = [rules for rules in rule_sets if rules.rules]
    if not rule_sets or not pairs:
        return {}
    inputs = [
        (pair, (left.phones, right.phones))
        for pair in pairs
        for left in variants[pair[0]]
        for right in variants[pair[1]]
        if not is_non_speech(left.phones) and not is_non_speech(right.phones)
    ]
    pipeline = ConverterPipeline([(" ".join(pair), [((*a, WORD_BOUNDARY, *b), 1.0)]) for pair, (a, b) in inputs])
    for rules in rule_sets:
        pipeline.apply_converter(RuleConverter(replace(rules, input_phones=())), _CROSS_WORD_OPTIONS)
    results: dict[tuple[str, str], dict[PhonesPair, dict[PhonesPair, float]]] = {}
    for (pair, bases), (_, forms) in zip(inputs, pipeline.words, strict=True):
        splits = ((phones, phones.index(WORD_BOUNDARY), prob) for phones, prob in forms)
        outcomes = {(phones[:i], phones[i + 1 :]): prob for phones, i, prob in splits if 0 < i < len(phones) - 1}
        if outcomes.keys() - {bases}:
            results.setdefault(pair, {})[bases] = outcomes
    return dict(results)
