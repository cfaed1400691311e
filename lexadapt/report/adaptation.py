"""The self-contained HTML report of `adapt`."""

from collections.abc import Mapping
from typing import NamedTuple

from lexadapt.metrics.accuracy import ErrorCounts, Overlap
from lexadapt.report.pages import render_page
from lexadapt.report.plots import plot_accuracy_curve
from lexadapt.rules.ruleset import RuleSet


class AdaptationReport(NamedTuple):
    """The optional fields are measured on held-out words, and are None if there were too few shared words."""

    source: str
    target: str
    counts: Mapping[str, int]
    method: str
    rules: RuleSet
    differences: Overlap
    before: ErrorCounts | None = None
    after: ErrorCounts | None = None
    curve: Mapping[int, ErrorCounts] | None = None
    remaining_errors: Overlap | None = None


def render_adaptation_report(report: AdaptationReport) -> str:
    plot = plot_accuracy_curve(report.curve) if report.curve else None
    return render_page("adaptation.html", **report._asdict(), plot=plot)
