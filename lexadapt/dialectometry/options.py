"""The options of `distance`. This module imports no numerical library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from lexadapt.base import defaults
from lexadapt.base.errors import LexadaptError, StrPath, validate_seed
from lexadapt.base.options import InputOptions, Options, validate_choice

type TableLayout = Literal["wide", "long", "transposed"]
type DiacriticMode = Literal["keep", "strip"]
type MetricName = Literal["plain", "normalised", "vc", "features", "pmi", "blend"]
type CellMethod = Literal["matched", "net", "mean", "nearest", "first"]
type Linkage = Literal["ward", "average", "weighted", "complete"]


@dataclass(frozen=True, kw_only=True)
class AtlasReadOptions(InputOptions):
    """How an atlas and its site metadata are read.

    Attributes:
        layout: Whether the table has one row per site (wide), response (long) or word (transposed). By default it
            is detected.
        site_column: The name or number of the column of sites.
        word_column: The name or number of a long table's column of words.
        form_column: The name or number of a long table's column of transcriptions.
        by_speaker: Treat the speakers of counts as sites, grouped by their regions.
        exclude: Sites to omit.
        diacritics: By default diacritics are stripped from tables, and kept in lexicons and counts.
        alphabet: The phonetic alphabet: ipa, xsampa, arpabet, disc or yapa. By default it is detected.
        regions: A file with a site and its region on each line.
        coordinates: A KML file, or a table of sites with latitude and longitude columns.
    """

    layout: TableLayout | None = None
    site_column: str | None = None
    word_column: str | None = None
    form_column: str | None = None
    by_speaker: bool = False
    exclude: Sequence[str] | None = None
    diacritics: DiacriticMode | None = None
    alphabet: str | None = None
    regions: StrPath | None = None
    coordinates: StrPath | None = None

    def __post_init__(self) -> None:
        if self.layout is not None:
            validate_choice("layout", self.layout, TableLayout)
        if self.diacritics is not None:
            validate_choice("diacritics", self.diacritics, DiacriticMode)


@dataclass(frozen=True, kw_only=True)
class DistanceOptions(Options):
    """How distances are computed and analyzed.

    Attributes:
        metric: The edit costs: unit costs (plain), divided by length (normalised), without vowel-consonant
            substitutions (vc), from phonetic features, learned from the atlas (pmi), or a mean of these (blend).
        answers: How cells with several responses are compared. The default is matched, or net for counts, whose rare
            forms are sampling noise.
        linkage: The linkage method of the hierarchical clustering.
        clusters: The number of clusters. By default 2 to 8, depending on the number of sites.
        resamples: The number of bootstrap samples of the words, for the support of the dendrogram's branches.
        permutations: The number of permutations in the Mantel test.
        seed: The random seed for sampling and permutations.
    """

    metric: MetricName = "blend"
    answers: CellMethod | None = None
    linkage: Linkage = "ward"
    clusters: int | None = None
    resamples: int = 100
    permutations: int = 999
    seed: int = defaults.SEED

    def __post_init__(self) -> None:
        validate_choice("metric", self.metric, MetricName)
        if self.answers is not None:
            validate_choice("answers", self.answers, CellMethod)
        validate_choice("linkage", self.linkage, Linkage)
        for name, minimum in (("clusters", 1), ("resamples", 0), ("permutations", 0)):
            if (value := getattr(self, name)) is not None and value < minimum:
                raise LexadaptError(f"`{name}` is {value}", f"Pass {minimum} or more.")
        validate_seed(self.seed)
