"""Rendering of HTML templates with all values escaped, and the reports of `align` and `compare`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jinja2

lazy from lexadapt.alignment.diagnostics import MAX_REPORTED_UTTERANCES, DiagnosticsRanking
lazy from lexadapt.decoding.comparison import SystemResult
lazy from lexadapt.metrics.attribution import ErrorAttribution

_MAX_VARIANT_ROWS = 25


def render_page(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lexadapt.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": "{:,.0f}".format, "percent": "{:.1%}".format}
    return environment.get_template(template).render(**values)


def render_review_report(
    corpus: str, ranking: DiagnosticsRanking, failures: Mapping[str, str], oov_counts: Mapping[str, int]
) -> str:
    values = {"diagnostics": ranking.ranked, "failures": list(failures.items()), "oov_counts": list(oov_counts.items())}
    return render_page("review.html", corpus=corpus, max_rows=MAX_REPORTED_UTTERANCES, **values)


class _VariantRow(NamedTuple):
    word: str
    phones: str
    decoded: int
    corrected: int
    introduced: int
    substituted_words: str


def render_comparison_report(corpus: str, tuning: str, systems: Sequence[SystemResult]) -> str:
    comparisons = [system.scored.comparison for system in systems if system.scored.comparison]
    span = max([0.001, *(abs(bound) for comparison in comparisons for bound in comparison.interval)])
    attributions = [(system, *_rank_variants(system.blame)) for system in systems if system.blame]
    values = {"corpus": corpus, "tuning": tuning, "systems": systems, "span": span, "attributions": attributions}
    return render_page("comparison.html", **values)


def _rank_variants(attribution: ErrorAttribution) -> tuple[list[_VariantRow], list[_VariantRow]]:
    """Return the variants with the largest net error reduction, and those with the largest net increase."""
    rows = []
    for variant, decoded in attribution.decoded.items():
        corrected, introduced = attribution.corrected[variant], attribution.count_introduced(variant)
        substitutions = attribution.substituted_words[variant].most_common(4) if introduced else []
        substituted_words = ", ".join(word or "∅" for word, _ in substitutions)
        rows.append(_VariantRow(variant[0], " ".join(variant[1]), decoded, corrected, introduced, substituted_words))
    rows.sort(key=lambda row: (row.introduced - row.corrected, row))
    helpful = [row for row in rows if row.corrected > row.introduced]
    harmful = [row for row in reversed(rows) if row.introduced > row.corrected]
    return helpful[:_MAX_VARIANT_ROWS], harmful[:_MAX_VARIANT_ROWS]
