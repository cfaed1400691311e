"""The tables, summary, plots and report of `regions`. All values are WERs in percent, or differences of them."""

from pathlib import Path
from typing import NamedTuple

lazy from matplotlib.figure import Figure

from lexadapt.base.output import write_text
from lexadapt.base.spreadsheets import write_csv
from lexadapt.holdout.results import CONDITIONS, UNADAPTED, HoldoutResults, IntervalEstimate, RegionGroup, RegionsResult
lazy from lexadapt.report.pages import render_page
lazy from lexadapt.report.plots import render_svg

type TableCell = str | int | float | None
_CONDITION_TITLES = ("Dialect adaptation", "Speaker adaptation", "Dialect and speaker adaptation", "A regional lexicon")
_BLUE = "#1f5fa8"
_DISTANCE_LABEL = "ASR distance, in points of WER"


class HoldoutTable(NamedTuple):
    name: str
    title: str
    header: list[str]
    rows: list[list[TableCell]]

    def format_rows(self) -> list[list[str]]:
        precisions = [3 if name == "phonological" else 1 for name in self.header]
        return [list(map(_format_cell, row, precisions, strict=True)) for row in self.rows]


def build_holdout_tables(results: HoldoutResults) -> list[HoldoutTable]:
    tables = [
        HoldoutTable(
            "unadapted",
            "Unadapted WER, inside and outside each region",
            ["region", "held-out inside", "held-out outside", "balanced inside", "balanced outside"],
            [[group.name, *map(_to_percent, group.rates)] for group in results.groups],
        ),
        HoldoutTable(
            "adaptation",
            "WER after adaptation; all conditions in a row use the same test speech",
            ["model", "tested on", "speakers", *CONDITIONS],
            [
                [row.model, row.speakers, len(row.errors[UNADAPTED]), *map(_to_percent, map(row.rates.get, CONDITIONS))]
                for row in results.rows
            ],
        ),
        HoldoutTable(
            "distances",
            "ASR distance: the held-out model's WER inside minus outside, with its 95% confidence interval",
            ["region", "speakers", "phonological", "ASR distance", "from", "to"],
            [
                [group.name, len(group.inside), group.phonological, *map(_to_percent, (value, *(bounds or [None] * 2)))]
                for group in _rank_by_asr_distance(results)
                for value, bounds in [group.distance]
            ],
        ),
    ]
    return [table for table in tables if table.rows]


def format_holdout_summary(results: HoldoutResults, is_from_audio: bool) -> list[str]:
    lines = [
        f"{title} reduces the WER of the held-out regions by {_format_estimate(gain, 1)} points."
        for title, condition in zip(_CONDITION_TITLES, CONDITIONS[1:], strict=True)
        if (gain := results.estimate_gain(condition))
    ]
    if fraction := results.dialect_gain_fraction:
        lines.append(f"Dialect adaptation gains {_format_estimate(fraction, 0)} percent as much as speaker adaptation.")
    if correlation := results.correlation:
        r, (low, high), count = correlation
        lines.append(f"The two distances correlate at r = {r:.2f} ({low:.2f} to {high:.2f}), over {count} regions.")
        if is_from_audio:
            lines.append("The phonological distances come from automatic transcriptions, so they depend on the audio.")
    return lines


def _rank_by_asr_distance(results: HoldoutResults) -> list[RegionGroup]:
    return sorted(results.groups, key=lambda group: -group.distance.value)


def _to_percent(fraction: float | None) -> float | None:
    return None if fraction is None else float(100 * fraction)


def _format_cell(cell: TableCell, precision: int) -> str:
    return f"{cell:.{precision}f}" if isinstance(cell, float) else "–" if cell is None else str(cell)


def _format_estimate(estimate: IntervalEstimate, precision: int) -> str:
    bounds = " to ".join(f"{100 * bound:.{precision}f}" for bound in estimate.interval or ())
    return f"{100 * estimate.value:.{precision}f}" + (f" ({bounds})" if bounds else "")


def write_holdout_files(result: RegionsResult, corpus: str, directory: Path) -> None:
    tables = build_holdout_tables(result.findings)
    for table in tables:
        write_csv(directory / f"{table.name}.csv", [table.header, *table.rows])
    speakers = ((speaker, result.split.regions[speaker], role) for speaker, role in result.split.roles.items())
    write_csv(directory / "speakers.csv", [("speaker", "region", "role"), *speakers])
    plots = {"distances": _plot_asr_distances(result.findings), "scatter": _plot_distance_scatter(result.findings)}
    for name in filter(plots.get, plots):
        write_text(directory / f"{name}.svg", plots[name])
    summary, minutes = format_holdout_summary(result.findings, result.is_from_audio), result.minutes.values()
    html = render_page("holdout.html", corpus=corpus, summary=summary, tables=tables, plots=plots, minutes=minutes)
    write_text(directory / "report.html", html)


def _plot_asr_distances(results: HoldoutResults) -> str:
    groups = _rank_by_asr_distance(results)[::-1]

    def draw_figure(figure: Figure) -> None:
        figure.set_layout_engine("constrained")
        axes = figure.subplots()
        for y, (value, interval) in enumerate(group.distance for group in groups):
            if interval:
                axes.plot([100 * bound for bound in interval], [y, y], color=_BLUE)
            axes.plot([100 * value], [y], "o", color=_BLUE)
        axes.axvline(0, color="#8a8a8a", linewidth=0.8, zorder=0)
        axes.set_yticks(range(len(groups)), [group.name for group in groups])
        axes.set(xlabel=_DISTANCE_LABEL, ylim=(-0.6, len(groups) - 0.4))

    return render_svg(draw_figure, 7, 0.9 + 0.28 * len(groups))


def _plot_distance_scatter(results: HoldoutResults) -> str:
    """Return "" if fewer than two groups have a phonological distance."""
    points = [(g.name, g.phonological, 100 * g.distance.value) for g in results.groups if g.phonological is not None]

    def draw_figure(figure: Figure) -> None:
        figure.set_layout_engine("constrained")
        axes = figure.subplots()
        for index, (name, x, y) in enumerate(sorted(points, key=lambda point: point[1])):
            axes.plot([x], [y], "o", color=_BLUE)
            axes.annotate(name, (x, y), (0, -13 if index % 2 else 6), textcoords="offset points", ha="center", size=9)
        axes.margins(0.12)
        axes.set(xlabel="Phonological distance from the center", ylabel=_DISTANCE_LABEL)

    return render_svg(draw_figure, 7, 4.5) if len(points) > 1 else ""
