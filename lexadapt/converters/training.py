"""Training a converter with any method, on the words that two lexicons share, on spellings or on counts."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, validate_seed
from lexadapt.base.process import pause_gc, validate_device
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.converters.converter import Converter, RuleConverter, build_grapheme_lexicon
from lexadapt.converters.examples import Example, VariantCounts, pair_counted_variants, pair_lexicon_variants
from lexadapt.converters.features import classify_phones, list_vowels
from lexadapt.converters.labeling.beam_search import Labeler
from lexadapt.converters.labeling.converter import LabelingConverter, calibrate_converter
from lexadapt.converters.labeling.labels import LabeledExamples, label_examples
from lexadapt.converters.rates import learn_rate_rules
from lexadapt.converters.rule_files import format_identity_rules, format_rule_file
from lexadapt.converters.store import load_or_train_converter
from lexadapt.converters.tbl.contexts import build_templates
from lexadapt.converters.tbl.learn import learn_transformation_rules
from lexadapt.converters.tree.forest import FeatureSchema
from lexadapt.converters.tree.production_rules import format_production_rules
from lexadapt.converters.tree.training import TreeTrainer
from lexadapt.converters.unseen import find_identity_phones
from lexadapt.edit.chunk_aligner import ChunkAligner, train_spelling_aligner
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation, merge_variants
from lexadapt.lexicon.phones.maps import remove_non_speech
from lexadapt.rules.parse import parse_rules
from lexadapt.rules.rewriter import VariantSearchOptions
from lexadapt.rules.ruleset import RuleSet
from lexadapt.text.words import normalize_spelling, shuffle_words
lazy from lexadapt.converters.neural.training import train_network

METHODS = ("neural", "tbl", "tree")
# On a small lexicon the rules and the network make different errors, so interpolating them improves accuracy.
_SMALL_LEXICON_WORDS, _RULE_WEIGHT = 10_000, 0.3
_MIN_DEV_WORDS = 40
_TOP_VARIANT = VariantSearchOptions(1, 2)


@dataclass(frozen=True)
class ConverterTrainingOptions:
    """The settings of one training run. The `repr` is part of the checkpoint key."""

    method: str = defaults.METHOD
    # The input features: gp2p (letters and source phones), p2p (phones) or g2p (letters).
    input: str = defaults.CONVERTER_INPUT
    # The minimum number of phone errors that a rule must remove, net of those it introduces.
    threshold: float = defaults.THRESHOLD
    seed: int = defaults.SEED
    # Where slow steps are saved, so that an interrupted job can resume.
    checkpoint_directory: Path | None = field(default=None, repr=False)
    # A network that was trained on mostly the same words, to fine-tune.
    initial_model: LabelingConverter | None = field(default=None, repr=False)
    device: str = field(default="auto", repr=False)

    def __post_init__(self) -> None:
        for name, choices in (("method", (*METHODS, "rates")), ("input", ("gp2p", "p2p", "g2p"))):
            if (value := getattr(self, name)) not in choices:
                raise LexadaptError(f"`{name}` is {value!r}", f"Choose one of {', '.join(choices)}.")
        if not 0 < self.threshold < math.inf:
            raise LexadaptError(f"`threshold` is {self.threshold}", "Pass a finite number above 0.")
        validate_seed(self.seed)
        validate_device(self.device)


@pause_gc()
def train_converter(
    source: Lexicon,
    shared: Lexicon,
    options: ConverterTrainingOptions,
    progress: ProgressCallback = ignore_progress,
    target_only: Lexicon | None = None,
) -> Converter:
    """Train a converter from the pronunciations of `source` (for g2p, the spellings) to those of `shared`.

    `target_only` has the target words that are not in `source`. Neural and g2p models are trained on them too.
    """
    if options.method == "rates":
        raise LexadaptError("`method` rates requires counts", "Pass a counts file from lexadapt count or align.")
    target_only = target_only or Lexicon({})

    def train_from_lexicons() -> Converter:
        progress("Aligning", 0, 0)
        inputs, outputs, extra = source, shared, target_only
        if options.input == "g2p":
            outputs = Lexicon({**shared.variants, **extra.variants})
            inputs, extra = build_grapheme_lexicon(outputs), Lexicon({})
        inputs = remove_non_speech(inputs)
        identity_phones = find_identity_phones(inputs, outputs, extra.list_phones())
        examples, aligner = pair_lexicon_variants(inputs, outputs)
        return _ConverterTrainer(inputs, outputs, examples, aligner, identity_phones, options, progress, extra).train()

    if not (directory := options.checkpoint_directory):
        return train_from_lexicons()
    lexicons = source, shared, target_only
    return load_or_train_converter(train_from_lexicons, directory, options, *lexicons, device=options.device)


@pause_gc()
def train_from_counts(
    source: Lexicon,
    counts: VariantCounts,
    options: ConverterTrainingOptions,
    progress: ProgressCallback = ignore_progress,
) -> Converter:
    """Train a converter from the pronunciations of `source` to the distribution of the observed variants."""
    if options.input == "g2p":
        raise LexadaptError("`input` g2p cannot be trained on counts", "Choose gp2p or p2p.")
    progress("Aligning", 0, 0)
    source = remove_non_speech(source)
    if not (counts := {word: variants for word, variants in counts.items() if word in source}):
        raise LexadaptError("no speech word of the lexicon has counts", "Pass counts of its words.", source.path)
    examples, aligner = pair_counted_variants(source, counts)
    if options.method == "rates":
        rules = parse_rules(learn_rate_rules(examples, aligner, source, options.threshold, progress))
        return RuleConverter(rules, "rates", "p2p")
    target = Lexicon({word: merge_variants([Pronunciation(*v) for v in counts[word].items()]) for word in counts})
    identity_phones = sorted(set(source.list_phones()).difference(*(example.source for example in examples)))
    trainer = _ConverterTrainer(source, target, examples, aligner, identity_phones, options, progress, from_counts=True)
    return trainer.train()


@dataclass
class _ConverterTrainer:
    """Trains on aligned examples. The objective is likelihood with `from_counts`, and top-1 accuracy otherwise."""

    source: Lexicon
    target: Lexicon
    examples: list[Example]
    aligner: ChunkAligner
    identity_phones: list[str]
    options: ConverterTrainingOptions
    progress: ProgressCallback
    target_only: Lexicon = field(default_factory=lambda: Lexicon({}))
    from_counts: bool = False

    def train(self) -> Converter:
        if self.options.method == "tbl":
            return RuleConverter(self._learn_rules(), "tbl", self.options.input)
        return self._train_trees() if self.options.method == "tree" else self._train_network()

    @cached_property
    def _spelling_aligner(self) -> ChunkAligner | None:
        if self.options.input != "gp2p":
            return None
        primary = [example for example in self.examples if example.primary_weight]
        return train_spelling_aligner([e.source for e in primary], [normalize_spelling(e.word) for e in primary])

    def _learn_rules(self) -> RuleSet:
        templates, threshold = build_templates(use_letters=self.options.input == "gp2p"), self.options.threshold
        data = self.examples, self.aligner, self._spelling_aligner
        return parse_rules(learn_transformation_rules(*data, templates, threshold, self.identity_phones, self.progress))

    def _train_trees(self) -> Converter:
        examples = [example for example in self.examples if example.primary_weight]
        data = label_examples(examples, self.aligner, self._spelling_aligner)
        vowels = list_vowels(classify_phones([example.source for example in examples]))
        schema = FeatureSchema.from_forms(data.forms, vowels, use_letters=self.options.input == "gp2p")
        trainer = TreeTrainer(data, schema, use_likelihood=self.from_counts)
        dev, no_rules = self._split_dev_words(10, 2000), RuleSet("", (), {}, spellings=self._spelling_aligner)
        dev_inputs = [(word, [(v.phones, v.prob) for v in self.source[word]]) for word in dev]

        def compute_dev_loss(labeler: Labeler) -> float:
            if not dev:
                return 0
            conversion = self._build_converter(no_rules, labeler, data).prepare_conversion(dev_inputs)
            hypotheses = conversion.generate_variants(VariantSearchOptions(8, 16) if self.from_counts else _TOP_VARIANT)
            pairs = zip(map(dict, hypotheses), dev.values(), strict=True)
            if self.from_counts:
                return -sum(v.prob * math.log(probs.get(v.phones, 0) + 1e-3) for probs, refs in pairs for v in refs)
            return sum(all(v.phones not in top_variant for v in refs) for top_variant, refs in pairs)

        is_train = np.array([example.word not in dev for example in examples])
        best, labeler = trainer.tune_hyperparameters(is_train, compute_dev_loss, self.progress)
        converter = self._build_converter(no_rules, labeler, data)
        converter = converter if self.from_counts else calibrate_converter(converter, self.source, dev)
        labeler = trainer.build_labeler(trainer.grow_trees(np.ones_like(is_train), best.window, best.direction), best)
        self.progress("Extracting rules", 0, 0)
        lines = format_production_rules(trainer, examples, best.window, self.options.threshold)
        heading = f"# From a tree with {labeler.forest.leaf_count:,} leaves. The first rule that fits a phone applies."
        body = [heading, "first match:", *lines, *format_identity_rules(self.identity_phones)]
        text = format_rule_file(examples, {"vowel": vowels}, body, self._spelling_aligner)
        return replace(converter, labeler=labeler, rules=parse_rules(text))

    def _train_network(self) -> Converter:
        rules, examples = self._learn_rules(), self.examples + self._synthesize_examples()
        data, dev = label_examples(examples, self.aligner, self._spelling_aligner), self._split_dev_words(25, 1000)
        is_dev = np.array([example.word in dev for example in examples])
        is_synthetic, options = np.arange(len(examples)) >= len(self.examples), self.options
        settings = options.seed, options.checkpoint_directory, options.initial_model, options.device
        labeler = train_network(data, is_dev, is_synthetic, *settings, self.progress)
        converter = self._build_converter(rules, labeler, data)
        if self.from_counts:
            return converter
        converter = replace(converter, ngram_tokens=data.encode_joint_tokens(~is_dev))
        is_small = len(self.target) < _SMALL_LEXICON_WORDS and options.input != "g2p"
        converter = calibrate_converter(converter, self.source, dev)
        all_tokens = data.encode_joint_tokens(np.ones_like(is_dev))
        return replace(converter, ngram_tokens=all_tokens, rule_weight=_RULE_WEIGHT * is_small)

    def _split_dev_words(self, divisor: int, max_count: int) -> Lexicon:
        """Select 1/`divisor` of the words for tuning, or none if that is too few for a reliable estimate."""
        count = min(len(self.target) // divisor, max_count)
        words = shuffle_words(self.target, "settings")[:count] if count >= _MIN_DEV_WORDS else []
        return self.target.select_words(words)

    def _synthesize_examples(self) -> list[Example]:
        """Build examples for the target-only words, with source pronunciations that a G2P tree predicts."""
        extra = self.target_only.select_words(shuffle_words(self.target_only, "others")[: 5 * len(self.target)])
        if 10 * len(extra) < len(self.target) or self.options.input != "gp2p":
            return []
        self.progress("Predicting source pronunciations", 0, 0)
        g2p_words = dict.fromkeys([*self.target, *shuffle_words(self.source, "others")][:20_000])
        g2p_lexicon = self.source.select_words(g2p_words)
        g2p_model = train_converter(g2p_lexicon, g2p_lexicon, ConverterTrainingOptions("tree", "g2p"))
        letters, phones = set(g2p_model.rules.input_phones), set().union(*(e.source for e in self.examples))
        if not (words := [word for word in extra if letters.issuperset(normalize_spelling(word))]):
            return []
        conversion = g2p_model.prepare_conversion([(word, [(tuple(normalize_spelling(word)), 1.0)]) for word in words])
        return [
            Example(word, predicted, variant.phones, variant.prob, variant.prob)
            for word, [(predicted, _)] in zip(words, conversion.generate_variants(_TOP_VARIANT), strict=True)
            if phones.issuperset(predicted)
            for variant in extra[word]
        ]

    def _build_converter(self, rules: RuleSet, labeler: Labeler, data: LabeledExamples) -> LabelingConverter:
        symbols = data.forms.phones.symbols[1:]
        return LabelingConverter(self.options.method, rules, labeler, data.chunks, symbols, input=self.options.input)
