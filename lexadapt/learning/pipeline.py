"""The stages of `learn-prons`: iterations, validation on the development speakers, and the final estimate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from lexadapt.base.errors import LexadaptError
from lexadapt.base.progress import prefix_progress
from lexadapt.decoding.context import DecodingContext, read_or_estimate_lm
from lexadapt.decoding.options import DecodingOptions
from lexadapt.emissions.job_context import JobContext, validate_any_succeeded
from lexadapt.emissions.providers import EmissionProvider, cache_emissions
from lexadapt.learning.dataset import EmissionDataset
from lexadapt.learning.em import IterationStats, PronunciationLearner, VariantModel, finalize_variants
from lexadapt.learning.options import LearningOptions
from lexadapt.learning.validation import DevEvaluation, evaluate_variants, remove_variants
from lexadapt.lexicon.lexicon import Lexicon, merge_variants
from lexadapt.lexicon.multiwords import Multiword, map_multiword_parts
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.pronunciation.lookup import CorpusLookup
from lexadapt.rules.ruleset import RuleSet
from lexadapt.search.viterbi_aligner import ViterbiAligner
from lexadapt.variants.counts import Counts
from lexadapt.variants.estimator import find_multiwords
from lexadapt.variants.expansion import ConverterChain, expand_lexicon
from lexadapt.variants.lexicon_matching import match_frequencies_to_lexicon
from lexadapt.variants.options import PruningOptions

_MIN_UTTERANCES = 12
_PROPOSAL_PRUNING = PruningOptions(6, 0.01)


@dataclass(frozen=True)
class LearnPronsResult:
    """The result of `learn_prons`.

    Attributes:
        pooled: The lexicon for all regions.
        regional: For each region, the entries that differ from `pooled`.
        rules: The learned rules, or None if the input lexicon was kept.
        multiwords: The pronunciations of word sequences.
        counts: The pronunciation counts of the whole corpus.
        iterations: The development-set likelihood gain of each round.
        dev_evaluation: The development-set word errors before and after, if the variants were evaluated.
        failures: The error message of each utterance that could not be used.
        notes: Warnings.
    """

    pooled: Lexicon
    regional: dict[str, Lexicon]
    rules: RuleSet | None
    multiwords: list[Multiword]
    counts: Counts = field(repr=False)
    iterations: list[IterationStats]
    dev_evaluation: DevEvaluation | None
    failures: dict[str, str]
    notes: list[str]


def learn_pronunciations(
    canonical: Lexicon,
    lookup: CorpusLookup,
    provider: EmissionProvider,
    regions: list[str],
    options: LearningOptions,
    job: JobContext,
) -> LearnPronsResult:
    """`canonical` has every word, with the model's phones. `regions` includes those without a usable utterance."""
    corpus, corpus_lexicon, prunings = lookup.corpus, lookup.build_corpus_lexicon(), options.list_prunings()
    chain = ConverterChain(canonical, options.model, options.rules, job.inputs.encoding, job.device)
    proposals = _expand_proposals(corpus_lexicon, chain, regions)
    loaders, failures = provider.create_loaders(corpus)
    validate_any_succeeded(loaders, failures := corpus.failures | failures)
    if len(loaders) < _MIN_UTTERANCES:
        message = f"the corpus has only {len(loaders)} usable utterances, too few for a development set"
        raise LexadaptError(message, f"Provide {_MIN_UTTERANCES} or more; segment long recordings.", corpus.path)
    aligner = ViterbiAligner(provider.topology, provider.fillers)
    dataset = EmissionDataset(cache_emissions(loaders, job.scratch), aligner, job.executor)
    learner = PronunciationLearner(canonical, corpus_lexicon, proposals, prunings[0])
    train, dev = dataset.split_train_dev()
    frequencies: Mapping[str, float] | None = None
    if options.confusability:  # Before the iterations, so that an invalid language model is rejected early.
        lm = read_or_estimate_lm(options.lm, (item.utterance for item in train.loaders), lookup, job.inputs.encoding)
        frequencies = lookup.word_counts
        if options.lm:
            frequencies = match_frequencies_to_lexicon(lm.unigrams, canonical, options.lm)

    def build_final_lexicons(model: VariantModel, lexicon: Lexicon, pruning: PruningOptions) -> LexiconSet:
        pooled, regional = learner.build_lexicons(model, lexicon, pruning)
        finalize = partial(finalize_variants, pooled, canonical=lexicon, frequencies=frequencies)
        return LexiconSet(finalize(pooled), {region: finalize(entries) for region, entries in regional.items()})

    candidates, model, iterations = learner.run_iterations(train, dev, options.rounds, job.progress)
    evaluation, fallback_reason = None, ""
    if options.fallback and not iterations[0].is_accepted:
        fallback_reason = "the likelihood gain on the development set did not exceed its standard error"
    elif frequencies is not None:
        context = DecodingContext(corpus, provider, lm, DecodingOptions().create_beam(), job)
        dev_ids = {loader.utterance.id for loader in dev.loaders}
        dev_loaders = [loader for loader in context.loaders if loader.utterance.id in dev_ids]
        vocabulary = canonical.select_words(w for w in frequencies if w in canonical and lookup.has_units(canonical[w]))
        build_lexicons = partial(build_final_lexicons, model, vocabulary)
        evaluation = evaluate_variants(context, dev_loaders, vocabulary, build_lexicons, prunings, job.progress)
        if options.fallback and not evaluation.is_improvement:
            fallback_reason = "the variants did not lower the development speakers' WER"
    final_lexicon = corpus_lexicon if fallback_reason else candidates
    counts, scores, unaligned = dataset.align_utterances(final_lexicon, prefix_progress(job.progress, "Whole corpus"))
    validate_any_succeeded(scores or counts.variants, unaligned)

    multiwords = map_multiword_parts(lookup.lexicons.multiwords, lookup.lexicons.map_phones)
    notes = [*corpus.notes, *lookup.notes, *chain.notes]
    if fallback_reason:
        notes.append(f"{fallback_reason}, so the lexicon is unchanged")
        lexicons, rules = LexiconSet(canonical), None
    else:
        job.progress("Expanding and pruning the lexicon", 0, 0)
        model = learner.fit_model(counts)
        lexicons = build_final_lexicons(model, canonical, evaluation.pruning if evaluation else prunings[0])
        lexicons = remove_variants(lexicons, evaluation.harmful_variants if evaluation else ())
        rules, learned_multiwords = model.rules.rules, find_multiwords(counts, lexicons.pooled)
        multiwords = list({item[:2]: item for item in (*multiwords, *learned_multiwords)}.values())
    regional = {region: lexicons.regional.get(region.casefold(), Lexicon({})) for region in regions}
    pooled, failures = lexicons.pooled, failures | unaligned
    return LearnPronsResult(pooled, regional, rules, multiwords, counts, iterations, evaluation, failures, notes)


def _expand_proposals(lexicon: Lexicon, chain: ConverterChain, regions: list[str]) -> Lexicon:
    """Merge the variants that the user's converters produce for all regions."""
    chains = map(chain.select_converters, (None, *filter(chain.has_region, regions)))
    outputs = [expand_lexicon(lexicon, converters, _PROPOSAL_PRUNING).lexicon for converters in chains]
    return Lexicon({w: merge_variants([v for output in outputs for v in output.get(w, lexicon[w])]) for w in lexicon})
