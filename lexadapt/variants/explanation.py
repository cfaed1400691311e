"""The derivations of a word's variants through a sequence of converters."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError
from lexadapt.converters.converter import Converter, RuleConverter
from lexadapt.lexicon.lexicon import Lexicon, Phones, Pronunciation
from lexadapt.lexicon.phones.maps import find_non_speech_variants, remove_non_speech
from lexadapt.rules.beam import Derivation
from lexadapt.rules.rewriter import WeightedPhones, WordForms
from lexadapt.rules.ruleset import WORD_BOUNDARY
from lexadapt.text.words import match_words
from lexadapt.variants.expansion import ConverterPipeline, add_non_speech, build_converter_input, list_base_forms
from lexadapt.variants.options import PruningOptions

_MAX_DERIVATIONS, _MAX_PHRASE_FORMS = 3, 1000
type _Traces = list[tuple[WeightedPhones, list[Derivation]]]


class ExplainedVariant(NamedTuple):
    """`prob` is the probability in the expanded lexicon. `raw_prob` is the sum over all derivations, before pruning."""

    phones: Phones
    prob: float
    raw_prob: float
    derivations: list[Derivation]


class Explanation(NamedTuple):
    """The result of `explain` for one word or phrase.

    Attributes:
        word: The word or phrase, as the lexicon spells it.
        variants: Its variants by descending probability, each with up to three derivations.
    """

    word: str
    variants: list[ExplainedVariant]


def explain_words(
    lexicon: Lexicon, queries: Sequence[str], converters: Sequence[Converter], pruning: PruningOptions
) -> list[Explanation]:
    """Explain each query: a word, or a space-separated phrase, to which cross-word rules also apply."""
    non_speech, lexicon = find_non_speech_variants(lexicon), build_converter_input(lexicon, converters)
    speech_lexicon = remove_non_speech(lexicon)
    lexicon = replace(lexicon, variants={**lexicon.variants, **speech_lexicon.variants})
    entries = [_look_up_query(lexicon, query) for query in queries]
    traces = {word: [(form, _start_derivations(*form)) for form in forms] for word, forms in entries}
    non_speech_words = {word for word in traces if word in lexicon and word not in speech_lexicon}
    speech_entries = [entry for entry in dict(entries).items() if entry[0] not in non_speech_words]
    context_entries = (entry for entry in _select_context_words(lexicon, converters) if entry[0] not in traces)
    pipeline = ConverterPipeline([*speech_entries, *context_entries])
    for number, converter in enumerate(converters if speech_entries else (), 1):
        options = pruning.build_search_options(converter, is_last=number == len(converters))
        pipeline.prepare_input(converter)
        if failed := [word for word in traces if word in pipeline.failures]:
            message = f"{failed[0]!r} cannot be converted: {pipeline.failures[failed[0]]}"
            raise LexadaptError(message, "Train the model on words that have this symbol.")
        conversion = converter.prepare_conversion(pipeline.words)
        for index, (word, _) in enumerate(speech_entries):
            prefixes = {phones: derivations for (phones, _), derivations in traces[word]}
            results = conversion.trace_derivations(index, options, _MAX_DERIVATIONS)
            traces[word] = [(form, _concatenate_derivations(prefixes, suffixes)) for form, suffixes in results]
        if number < len(converters):
            pipeline.apply_converter(converter, options)
    # The variants of a word that is entirely non-speech were never removed, so they need no restoring.
    removed = {word: non_speech.get(word, []) for word, _ in speech_entries}
    return [_explain_word(word, traces[word], pruning, removed.get(word, [])) for word, _ in entries]


def _look_up_query(lexicon: Lexicon, query: str) -> WordForms:
    tokens = [query] if query in lexicon else query.split() or [query]
    words = [token if token in lexicon else match_words([token], lexicon).get(token) for token in tokens]
    if None in words:
        raise LexadaptError(f"{tokens[words.index(None)]!r} is not in the lexicon", "Check its spelling.", lexicon.path)
    choices = [lexicon[word] for word in words if word]
    if len(choices) > 1 and prod(map(len, choices)) > _MAX_PHRASE_FORMS:
        raise LexadaptError(f"{query!r} has over {_MAX_PHRASE_FORMS:,} base forms", "Shorten the phrase.")
    forms = [
        (tuple(phone for v in variants for phone in (WORD_BOUNDARY, *v.phones))[1:], prod(v.prob for v in variants))
        for variants in product(*choices)
    ]
    return " ".join(filter(None, words)), forms


def _select_context_words(lexicon: Lexicon, converters: Sequence[Converter]) -> list[WordForms]:
    """Select enough words that converters infer the same alphabet and letter alignments as from the full lexicon."""
    if any(isinstance(converter, RuleConverter) and converter.needs_spelling_aligner for converter in converters):
        return list_base_forms(lexicon)
    word_by_phone = {phone: word for word, variant in lexicon.iter_entries() for phone in variant.phones}
    return list_base_forms(lexicon.select_words(word_by_phone.values()))


def _start_derivations(phones: Phones, prob: float) -> list[Derivation]:
    return [Derivation(phones, prob, (), prob)]


def _concatenate_derivations(prefixes: dict[Phones, list[Derivation]], suffixes: list[Derivation]) -> list[Derivation]:
    """Prepend to each of `suffixes` the derivations of its base form, and keep the most probable results."""
    derivations = [
        prefix._replace(steps=prefix.steps + suffix.steps, prob=prefix.prob * suffix.prob / suffix.base_prob)
        for suffix in suffixes
        for prefix in prefixes.get(suffix.base, _start_derivations(suffix.base, suffix.base_prob))
    ]
    return sorted(derivations, key=lambda derivation: -derivation.prob)[:_MAX_DERIVATIONS]


def _explain_word(word: str, traces: _Traces, pruning: PruningOptions, non_speech: list[Pronunciation]) -> Explanation:
    ranked = sorted(traces, key=lambda trace: -round(trace[0][1], 12))
    origins = {phones: (raw_prob, derivations) for (phones, raw_prob), derivations in ranked}
    origins |= {v.phones: (v.prob, _start_derivations(v.phones, v.prob)) for v in non_speech}
    forms = add_non_speech(pruning.prune_variants([form for form, _ in ranked]), non_speech)
    return Explanation(word, [ExplainedVariant(phones, prob, *origins[phones]) for phones, prob in forms])
