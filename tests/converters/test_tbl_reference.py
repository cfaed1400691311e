"""Compares the incremental learner with the reference implementation on small random inputs."""

import random
import re
from collections import Counter

import pytest

from lexadapt import parse_rules
from lexadapt.converters.examples import Example
from lexadapt.converters.features import classify_phones, classify_source_symbols
from lexadapt.converters.tbl.contexts import build_templates
from lexadapt.converters.tbl.learn import learn_transformation_rules
from lexadapt.edit.chunk_aligner import train_phone_aligner, train_spelling_aligner
from lexadapt.rules.forms import encode_forms
from lexadapt.rules.rewriter import Rewriter, VariantSearchOptions
from lexadapt.rules.ruleset import WORD_BOUNDARY
from tests.support.reference_tbl import ReferenceToken, ReferenceWord, learn_rules, rewrite_token


def generate_examples(rng):
    examples = []
    for _ in range(rng.randint(4, 25)):
        source = tuple(rng.choices("aitnr", k=rng.randint(1, 5)))
        word = "".join(rng.choice([phone, phone, phone, phone + "h", ""]) for phone in source) or "a"
        target = []
        for phone, next_phone in zip(source, [*source[1:], "#"], strict=True):
            regular = {"r#": "", "rt": "", "ta": "d", "nt": "ne", "ii": "e"}.get(phone + next_phone, phone)
            target += regular if rng.random() < 0.85 else rng.choice(["", "e", "d", phone + "e"])
        weight = rng.choice([1, 1, 2, 0.5])
        examples.append(Example(word, source, tuple(target) or ("e",), weight, weight))
    return examples


def format_context(template, values):
    tier_items = {}
    for feature, value in zip(template, values, strict=True):
        offset = feature.offsets[0]
        class_format = {"phones": "[{}]", "from": "[source-{}]", "spelled": "[{}-letter]"}[feature.tier]
        item = "#" if value == WORD_BOUNDARY else class_format.format(value) if feature.grouping else value
        item = f"{{{item} #}}" if (feature.grouping, value) == ("vowel", "consonant") else item
        parts = ["[source-consonant]*"] * feature.skip_consonants + ["([any])"] * (len(feature.offsets) - 1) + [item]
        text = " ".join(parts[:: 1 if offset > 0 else -1]) if offset else f"<{value or '∅'}>"
        tier_items.setdefault(feature.tier, {})[offset] = text
    return [
        part
        for tier, keyword in (("phones", "/"), ("from", "from"), ("spelled", "spelled"))
        if (items := tier_items.get(tier))
        for part in (keyword, *(items.get(o, "[any]" if o else "_") for o in range(min(0, *items), max(0, *items) + 1)))
    ]


@pytest.mark.parametrize("seed", range(25))
def test_learned_rules_and_their_output_match_reference(seed):
    rng = random.Random(seed)
    examples = generate_examples(rng)
    spellings, sources, targets = ([example[field] for example in examples] for field in range(3))
    phone_aligner, spelling_aligner = train_phone_aligner(sources, targets), train_spelling_aligner(sources, spellings)
    templates = rng.sample(build_templates(use_letters=True), 25)
    threshold = rng.choice([0.5, 1, 2])
    text = learn_transformation_rules(examples, phone_aligner, spelling_aligner, templates, threshold)
    # Remove the probabilities and the alternatives, so that each rule's primary outcome is obligatory.
    rule_text, aligner_text = text.split("spellings:")
    rules = parse_rules(re.sub(r" [\d.]+%( \| [^%]+%)*", "", rule_text) + "spellings:" + aligner_text)

    forms = encode_forms(sources, spellings, spelling_aligner)
    classes = {"phones": classify_phones(targets), **classify_source_symbols(forms, sources)}
    initial = {r.rewrites[0].focus[0].symbols[0]: r.rewrites[0].outcomes[0].phones for r in rules.blocks[1].rules}
    alignments = phone_aligner.align_chunks(sources, targets), spelling_aligner.align_chunks(sources, spellings)
    words, chunk_counts = [], Counter()
    for example, target_chunks, letter_chunks in zip(examples, *alignments, strict=True):
        tokens = [ReferenceToken(phone, index, target_chunks[index]) for index, phone in enumerate(example.source)]
        for token in tokens:
            chunk_counts[token.phone, token.target] += example.primary_weight
        for index in reversed(range(len(tokens))):
            rewrite_token(tokens, index, initial[example.source[index]])
        weight = int(60 * example.primary_weight)
        words.append(ReferenceWord(example.source, list(map("".join, letter_chunks)), tokens, weight))
    for (phone, chunk), count in chunk_counts.items():
        assert not 0 < len(chunk) <= 3 or count <= chunk_counts[phone, initial[phone]]

    expected = [
        " ".join([phone, "->", *(output or "∅"), *format_context(templates[template_index], values)])
        for template_index, phone, values, output in learn_rules(words, templates, classes, 60 * threshold)
    ]
    assert [rule.text for rule in rules.corrections] == expected
    rewriter = Rewriter(rules, [(e.word, [(e.source, 1.0)]) for e in examples], rules.spellings)
    outputs = [variants[0][0] for variants in rewriter.generate_variants(VariantSearchOptions(1, 4))]
    assert outputs == [tuple(token.phone for token in word.tokens) for word in words]
