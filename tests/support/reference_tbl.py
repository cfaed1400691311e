"""A reference implementation of transformation-based learning, which recomputes every rule's score at each step."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

from lexadapt.rules.ruleset import WORD_BOUNDARY


@dataclass
class ReferenceToken:
    phone: str
    source_index: int
    target: tuple


@dataclass
class ReferenceWord:
    source: tuple
    letter_chunks: list
    tokens: list
    weight: int


def rewrite_token(tokens, index, output):
    token = tokens[index]
    if output:
        target, replacements = token.target, []
        for phone, next_phone in zip(output, [*output[1:], None], strict=True):
            length = len(target) if next_phone is None else int(bool(target) and not phone != target[0] == next_phone)
            replacements.append(ReferenceToken(phone, token.source_index, target[:length]))
            target = target[length:]
        tokens[index : index + 1] = replacements
    elif len(tokens) > 1:
        if index:
            tokens[index - 1].target += token.target
        else:
            tokens[1].target = token.target + tokens[1].target
        del tokens[index]


def get_feature_values(word, index, feature, classes):
    """Return the set of symbols or classes that `feature` has at the token `index`."""
    if feature.tier == "phones":
        symbols, position = [token.phone for token in word.tokens], index
    else:
        symbols = word.source if feature.tier == "from" else word.letter_chunks
        position = word.tokens[index].source_index
    left, center, right = symbols[:position], symbols[position], symbols[position + 1 :]
    if feature.tier == "spelled":
        left, right = "".join(left), "".join(right)
    values = set()
    for offset in feature.offsets:
        side = [*(right if offset > 0 else left[::-1]), WORD_BOUNDARY]
        if feature.skip_consonants:
            side = [symbol for symbol in side if classes["from"]["kind"].get(symbol) != "consonant"]
        values.update(side[abs(offset) - 1 : abs(offset)] if offset else [center])
    if not feature.grouping:
        return values
    boundary_class = "consonant" if feature.grouping == "vowel" else WORD_BOUNDARY
    class_names = {**classes[feature.tier][feature.grouping], WORD_BOUNDARY: boundary_class}
    return {class_names[symbol] for symbol in values if symbol in class_names}


def iter_contexts(word, index, templates, classes):
    for template_index, template in enumerate(templates):
        for values in product(*(get_feature_values(word, index, feature, classes) for feature in template)):
            yield template_index, word.tokens[index].phone, values


def learn_rules(words, templates, classes, threshold):
    """Yield (template index, phone, values, output) for each rule, and rewrite `words` in place."""

    def compute_sort_key(rule):
        context, output = rule
        template_index, phone, values = context
        template = templates[template_index]
        weight = 9 if any(len(feature.offsets) > 1 for feature in template) else 10
        order = [(len(value) if f.tier == "spelled" else 0, value) for f, value in zip(template, values, strict=True)]
        score = (corrected[rule] - introduced[context]) * weight // 10
        return -score, template_index, phone, order, len(output), output[::-1]

    applied = set()
    while True:
        corrected, introduced = Counter(), Counter()
        for word in words:
            for index, token in enumerate(word.tokens):
                for context in iter_contexts(word, index, templates, classes):
                    if token.target == (token.phone,):
                        introduced[context] += word.weight
                    elif len(token.target) <= 3:
                        corrected[context, token.target] += word.weight
        best = min(corrected.keys() - applied, key=compute_sort_key, default=None)
        if best is None or -compute_sort_key(best)[0] < threshold:
            return
        applied.add(best)
        for word in words:
            matches = [i for i in range(len(word.tokens)) if best[0] in iter_contexts(word, i, templates, classes)]
            for index in reversed(matches):
                rewrite_token(word.tokens, index, best[1])
        yield *best[0], best[1]
