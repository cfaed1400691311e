"""Rule templates, encoding of a rule's context as one integer key, and formatting of a key in rule syntax.

From the most significant bit, a key holds the template index, the phone to rewrite, and three feature values.

A template has up to three features. `p` is a current phone (after the preceding rules), `s` a source phone, and `l`
a letter. `p+1` is the next phone, `p+1,2` either of the next two, `s+v` the next vowel, and `l0` the letters that
spell the phone itself. A suffix such as `:kind` selects a grouping. Ties between rules go to the earlier template.
"""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from lexadapt.base.arrays import Array, assign_ids
from lexadapt.converters import features
from lexadapt.converters.features import NO_VALUE, ContextFeature, Grouping, TierClasses
from lexadapt.converters.rule_files import format_tiers
from lexadapt.rules.forms import EncodedForms
from lexadapt.rules.ruleset import WORD_BOUNDARY, ContextTier
from lexadapt.rules.tokens import quote_symbol

type Template = tuple[ContextFeature, ...]

_TIERS: dict[str, ContextTier] = {"p": "phones", "s": "from", "l": "spelled"}
_FEATURE_PATTERN = re.compile(r"([psl])([-+]?)(v|[\d,]+)(?::(\w+))?")

# Each template is also used with its offsets negated.
_TEMPLATES = """
    none | p+1:kind | p+1:vowel | s0 | l0 | p+1:manner | p+1:voice | p+1 | l+1 | s+1
    s0 p+1:vowel | l0 p+1:kind | l0 p+1:vowel | p-1:kind p+1:kind | s-1:kind s+1:kind | p+1:kind p+2:kind | s0 l0
    s0 p+1:manner | s0 p+1:voice | l0 l+1 | s0 p+1 | l0 p+1 | s0 s+1 | s0 s+v | l0 s+v:manner | l0 s+v
    p-1:kind p+1 | p+1 p+2:kind | l0 p+1:kind p+2:kind | l0 l+1:kind l+2:kind | l0 p-1:kind p+1:kind
    l0 p+1 p+2:kind | l0 p-1:kind p+1 | s0 p+1 p+2:kind | s0 p-1:kind p+1
    p+1 p+2 | p-1 p+1 | l+1 l+2 | l0 l+1 l+2 | l0 p-1 p+1 | l0 l-1 l+1 | l0 p+1 p+2 | s0 s+1 s+2 | s0 s-1 s+1
    l0 p+1:manner | l0 p+1:voice | p-1:manner p+1:manner | p+1:manner p+2:manner | l0 p-1:manner p+1:manner
    s0 s+v:manner | s0 s-v s+v | p+1 p+2:manner | p-1:manner p+1 | s0 l0 p+1:kind | s0 l0 p+1 | s0 l0 s+v | s0 l0 l+1
    p+2 | l+2 | l0 p+2 | l0 l+2 | p+1,2 | l+1,2 | p+1,2,3
    p+1 p+2 p+3 | l+1 l+2 l+3 | p-1 p+1 p+2
"""
VALUE_BITS, PHONE_BITS = 15, 11
VALUE_MASK, PHONE_MASK = (1 << VALUE_BITS) - 1, (1 << PHONE_BITS) - 1
PHONE_SHIFT = 3 * VALUE_BITS
TEMPLATE_SHIFT = PHONE_SHIFT + PHONE_BITS
MAX_OFFSET = 3

_CLASS_NAME_FORMATS: dict[ContextTier, str] = {"phones": "{}", "from": "source-{}", "spelled": "{}-letter"}


def build_templates(*, use_letters: bool) -> list[Template]:
    templates: dict[frozenset[ContextFeature], Template] = {}
    for text in re.split(r"[|\n]", _TEMPLATES.strip()):
        template = tuple(_parse_feature(*match) for match in _FEATURE_PATTERN.findall(text))
        mirrored = tuple(f._replace(offsets=tuple(-offset for offset in f.offsets)) for f in template)
        for candidate in (template, mirrored):
            templates.setdefault(frozenset(candidate), candidate)
    return [template for template in templates.values() if use_letters or all(f.tier != "spelled" for f in template)]


def get_template_weight(template: Template) -> int:
    """Return the factor, in tenths, that scales the score of a rule with this template.

    Features with several offsets are penalized: they outscore a single offset by chance, and hide the true context.
    """
    return 9 if any(len(feature.offsets) > 1 for feature in template) else 10


def _parse_feature(tier: str, sign: str, offsets: str, grouping: str) -> ContextFeature:
    signed_offsets = tuple(int(sign + offset) for offset in offsets.replace("v", "1").split(","))
    return ContextFeature(_TIERS[tier], signed_offsets, cast(Grouping, grouping), offsets == "v")


class FeatureTables(NamedTuple):
    """Lookup tables for computing a token's keys. Feature 0 is a constant that pads short templates."""

    static: Array  # For each source position, the values of the leading features, which no rule changes.
    dynamic: Array  # For each remaining feature, its offset in the current phones and its row in `groups`.
    groups: Array  # For each grouping, the value of each phone.
    slots: Array  # Rows of (template, three features, the template's first slot), one per combination of offsets.


class ContextEncoder:
    """Builds the feature tables of `templates` for the training words, and formats keys."""

    def __init__(self, templates: list[Template], forms: EncodedForms, phones: list[str], classes: TierClasses) -> None:
        self._templates, self._forms, self._classes = templates, forms, classes
        self._symbols = {"phones": phones, "from": forms.phones.symbols, "spelled": forms.letters.symbols}
        self.used_classes: dict[str, list[str]] = {}
        expanded = [[[f._replace(offsets=(o,)) for o in f.offsets] for f in template] for template in templates]
        distinct = dict.fromkeys(feature for template in expanded for choices in template for feature in choices)
        static = [feature for feature in distinct if feature.tier != "phones"]
        dynamic = [feature for feature in distinct if feature.tier == "phones"]
        columns = assign_ids([*static, *dynamic], start=1)
        slots: list[list[int]] = []
        for index, template in enumerate(expanded):
            first = len(slots)
            slots += [[index, *[*map(columns.__getitem__, row), 0, 0, 0][:3], first] for row in product(*template)]
        static_values = np.zeros((len(forms.phones.ids), len(static) + 1), np.int16)
        for feature in static:
            static_values[:, columns[feature]] = self._compute_static_values(feature)
        groupings = assign_ids(feature.grouping for feature in dynamic)
        self.tables = FeatureTables(
            static_values,
            np.array([(f.offsets[0], groupings[f.grouping]) for f in dynamic], np.int32).reshape(-1, 2),
            np.array([self._encode_symbols("phones", g)[0] for g in groupings], np.int32).reshape(-1, len(phones) + 1),
            np.array(slots, np.int32),
        )

    def format_context(self, key: int) -> str:
        """Format the context of `key` in rule syntax, and add the classes that it uses to `used_classes`."""
        tier_items: dict[ContextTier, dict[int, str]] = {}
        for index, feature in enumerate(self._templates[key >> TEMPLATE_SHIFT]):
            value = key >> VALUE_BITS * (2 - index) & VALUE_MASK
            tier_items.setdefault(feature.tier, {})[feature.offsets[0]] = self._format_item(feature, value)
        return format_tiers(tier_items)

    def _format_item(self, feature: ContextFeature, value: int) -> str:
        tier, (offset, *others), grouping, skip_consonants = feature
        if offset == 0 and tier == "spelled":
            return f"<{quote_symbol(self._forms.chunks[value]) if value else '∅'}>"
        name = self._encode_symbols(tier, grouping)[1][value]
        item = self._format_class(tier, grouping, name) if grouping and name != WORD_BOUNDARY else quote_symbol(name)
        if grouping == "vowel" and name == "consonant":
            item = f"{{{item} #}}"
        gap = [self._format_class(tier, "kind", "consonant") + "*"] if skip_consonants else ["([any])"] * len(others)
        return f"<{item}>" if offset == 0 else " ".join([*gap, item] if offset > 0 else [item, *gap])

    def _format_class(self, tier: ContextTier, grouping: Grouping, name: str) -> str:
        members = [symbol for symbol, class_name in self._classes[tier][grouping].items() if class_name == name]
        if not members:
            return "{#}" if grouping == "vowel" else "[-any]"
        self.used_classes[_CLASS_NAME_FORMATS[tier].format(name)] = members
        return f"[{_CLASS_NAME_FORMATS[tier].format(name)}]"

    def _encode_symbols(self, tier: ContextTier, grouping: Grouping) -> tuple[Array, Sequence[str]]:
        """Return the value of each symbol, with a final entry for `NO_VALUE`, and the name of each value."""
        symbols = self._symbols[tier]
        if not grouping:
            return _mask_overflow(np.append(np.arange(len(symbols)), NO_VALUE)), symbols
        names = {**self._classes[tier][grouping], WORD_BOUNDARY: "consonant" if grouping == "vowel" else WORD_BOUNDARY}
        ids = assign_ids(sorted(names.values()))
        return np.array([*(ids[names[s]] if s in names else NO_VALUE for s in symbols), NO_VALUE]), list(ids)

    def _compute_static_values(self, feature: ContextFeature) -> Array:
        ids = features.extract_symbol_ids(self._forms, feature, features.list_vowels(self._classes["from"]))
        if feature.tier == "spelled" and feature.offsets == (0,):
            return _mask_overflow(ids)
        return self._encode_symbols(feature.tier, feature.grouping)[0][ids]


def _mask_overflow(values: Array) -> Array:
    return np.where(values >> VALUE_BITS, NO_VALUE, values)
