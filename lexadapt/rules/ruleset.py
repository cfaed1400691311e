"""The records that represent a parsed rule file."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

from lexadapt.base.errors import StrPath
from lexadapt.edit.chunk_aligner import ChunkAligner
from lexadapt.lexicon.lexicon import Phones

WORD_BOUNDARY = ""
"""The empty string, which cannot collide with a phone or a letter."""

type ContextTier = Literal["phones", "from", "spelled"]
"""What a context is matched against: the current phones, the phones before any rule applied, or the letters."""

# The comment of a learned rule. Its wording is part of the stored format.
_STATISTICS = re.compile(
    r"(\d+(?:\.\d+)?) right, (\d+(?:\.\d+)?) wrong(?:, confidence (\d\.\d+), lift (\d+\.\d))?(?:: (.*))?"
)


class PatternItem(NamedTuple):
    """The test for one position: any of `symbols`, or a symbol that has all the features of an entry of `classes`.

    A `negated` item matches the complement, which includes the word boundary.
    """

    symbols: tuple[str, ...] = ()
    classes: tuple[tuple[str, ...], ...] = ()
    repeat: Literal["", "?", "*"] = ""
    negated: bool = False

    @property
    def matches_boundary(self) -> bool:
        return (WORD_BOUNDARY in self.symbols) != self.negated


class RuleContext(NamedTuple):
    """The items that must match on one tier before, at and after the focus, in reading order."""

    tier: ContextTier
    before: tuple[PatternItem, ...] = ()
    focus: PatternItem | None = None
    after: tuple[PatternItem, ...] = ()


class Outcome(NamedTuple):
    phones: Phones
    prob: float


class Rewrite(NamedTuple):
    """A focus and its replacements. With the remaining probability the focus is unchanged."""

    focus: tuple[PatternItem, ...]
    outcomes: tuple[Outcome, ...]

    @property
    def unchanged_prob(self) -> float:
        return max(0.0, round(1 - sum(outcome.prob for outcome in self.outcomes), 9))


class RuleStatistics(NamedTuple):
    """The numbers of training phones for which a learned rule gave a correct and an incorrect output.

    A production rule covers their sum. Its `confidence` is the Laplace estimate of its accuracy, and its
    `lift` is the confidence divided by the fraction of all phones that have its outcome.
    """

    correct_count: float
    incorrect_count: float
    examples: tuple[str, ...]
    confidence: float | None = None
    lift: float | None = None

    def __str__(self) -> str:
        text = f"{round(self.correct_count, 2):.10g} right, {round(self.incorrect_count, 2):.10g} wrong"
        if self.confidence is not None:
            text += f", confidence {self.confidence:.3f}, lift {self.lift:.1f}"
        return f"{text}: {', '.join(self.examples)}" if self.examples else text


class Rule(NamedTuple):
    """One line of a rule file. Paired sets, as in `{v z} -> {f s}`, give one rewrite per pair."""

    rewrites: tuple[Rewrite, ...]
    contexts: tuple[RuleContext, ...]
    text: str
    comment: str
    line: int

    @property
    def crosses_words(self) -> bool:
        inner_items = (item for context in self.contexts for item in (*context.before[1:], *context.after[:-1]))
        return any(item.matches_boundary for item in inner_items)

    @property
    def statistics(self) -> RuleStatistics | None:
        if not (match := _STATISTICS.fullmatch(self.comment)):
            return None
        examples = tuple(match[5].split(", ")) if match[5] else ()
        return RuleStatistics(float(match[1]), float(match[2]), examples, *map(float, filter(None, match.group(3, 4))))


class RuleBlock(NamedTuple):
    """Rules that apply sequentially or, with `first_match`, simultaneously. Empty `regions` means all regions."""

    rules: tuple[Rule, ...]
    first_match: bool = False
    regions: tuple[str, ...] = ()

    @property
    def rewritten_symbols(self) -> set[str]:
        rewrites = (rewrite for rule in self.rules for rewrite in rule.rewrites)
        return {symbol for rewrite in rewrites for item in rewrite.focus for symbol in item.symbols}


@dataclass(frozen=True)
class RuleSet:
    """A parsed rule file.

    Attributes:
        text: The source text.
        blocks: The blocks of rules, in order of application.
        classes: The members of each user-defined class.
        alphabet: The alphabet that defines phone features, if the file names one.
        ignore_stress: Whether a phone without a stress mark matches that phone with any stress.
        input_phones: For learned rules, the phone inventory of the source lexicon.
        spellings: The letter-to-phone aligner of the `spellings:` section, if there is one.
        path: The file that the rules were read from.
        notes: Warnings from the translation of MFA's YAML.
    """

    text: str = field(repr=False)
    blocks: tuple[RuleBlock, ...] = field(repr=False)
    classes: Mapping[str, tuple[str, ...]] = field(repr=False)
    alphabet: str | None = None
    ignore_stress: bool = False
    input_phones: tuple[str, ...] = field(default=(), repr=False)
    spellings: ChunkAligner | None = field(default=None, repr=False)
    path: StrPath | None = None
    notes: tuple[str, ...] = ()

    @property
    def rules(self) -> list[Rule]:
        return [rule for block in self.blocks for rule in block.rules]

    @property
    def corrections(self) -> list[Rule]:
        """The rules outside `phone_map`: ordered rules, then first-match rules by descending correct count."""
        ordered = [rule for block in self.blocks if not block.first_match for rule in block.rules]
        others = [rule for block in self.blocks if block.first_match for rule in block.rules if rule.contexts]
        return ordered + sorted(others, key=lambda rule: -rule.statistics.correct_count if rule.statistics else 0)

    @property
    def phone_map(self) -> list[Rule]:
        return [rule for block in self.blocks if block.first_match for rule in block.rules if not rule.contexts]

    @property
    def regions(self) -> list[str]:
        return list(dict.fromkeys(region for block in self.blocks for region in block.regions))

    @property
    def output_phones(self) -> set[str]:
        rewrites = (rewrite for rule in self.rules for rewrite in rule.rewrites)
        return {phone for rewrite in rewrites for outcome in rewrite.outcomes for phone in outcome.phones}

    def has_context_tier(self, tier: ContextTier) -> bool:
        return any(context.tier == tier for rule in self.rules for context in rule.contexts)

    def iter_passes(self) -> Iterator[tuple[Rule, ...]]:
        """Yield the groups of rules that each make one pass over a word."""
        for block in self.blocks:
            yield from [block.rules] if block.first_match else [(rule,) for rule in block.rules]

    def select_region(self, region: str | None) -> Self:
        """Keep the blocks that apply to all regions, and those of `region`."""
        key = (region or "").casefold()
        blocks = (block for block in self.blocks if not block.regions or key in map(str.casefold, block.regions))
        return replace(self, blocks=tuple(blocks))

    def filter_rules(self, predicate: Callable[[Rule], bool]) -> Self:
        blocks = (block._replace(rules=tuple(filter(predicate, block.rules))) for block in self.blocks)
        return replace(self, blocks=tuple(blocks))

    def limit_corrections(self, count: int) -> Self:
        """Keep the phone map and the first `count` corrections."""
        dropped_lines = {rule.line for rule in self.corrections[count:]}
        return self.filter_rules(lambda rule: rule.line not in dropped_lines)
