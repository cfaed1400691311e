"""Summaries of the commands that measure dialect distance."""

from argparse import Namespace
from collections.abc import Iterator

from lexadapt.base.errors import format_count, format_list
from lexadapt.cli.summaries.summary import Summary, format_table
lazy from lexadapt.dialectometry.analysis import DistanceResult
lazy from lexadapt.holdout.results import RegionsResult
lazy from lexadapt.report.holdout import build_holdout_tables, format_holdout_summary


def summarize_distance(result: DistanceResult, arguments: Namespace) -> Summary:
    data = {
        "sites": len(result.sites),
        "words": len(result.atlas.words),
        "settings": result.settings,
        "alpha": result.alpha,
        "alpha_shared": result.alpha_shared,
        "scaling_fit": result.scaling.fit,
        "geography": result.geography,
        "to_centre": dict(result.rank_by_center_distance()),
        "clusters": result.clusters,
        "regions": result.regions,
    }
    return Summary(data, _format_distances(result, arguments.top), result.notes)


def _format_distances(result: DistanceResult, top: int) -> Iterator[str]:
    sites, words = format_count(len(result.sites), "site"), format_count(len(result.atlas.words), "word")
    yield f"{sites}, {words}, metric {result.metric.name}"
    if result.alpha is None or result.alpha_shared is None:
        yield "Cronbach's alpha: too few words or differences"
    else:
        shared = f" ({result.alpha_shared:.3f} for the number of words that two sites share)"
        yield f"Cronbach's alpha: {result.alpha:.3f}{shared * (result.alpha - result.alpha_shared > 0.005)}"
    if geography := result.geography:
        test = "" if geography.p is None else f", Mantel's p = {geography.p:.2g}"
        yield f"Correlation with geographic distance: r = {geography.r:.3f}{test}"
    rows: list[tuple[object, ...]] = [("", "sites", "support", "", "markers")]
    for cluster in result.clusters:
        support = "" if cluster.support is None else f"{cluster.support:.0%}"
        markers = ", ".join(map(str, cluster.markers[:3]))
        rows.append((cluster.name, len(cluster.sites), support, format_list(cluster.sites, 2), markers))
    yield from format_table(rows, ">>><<", "\nClusters")
    if top:
        rows = [(name, f"{distance:.4f}") for name, distance in result.rank_by_center_distance()[:top]]
        unit = "regions" if result.regions else "sites"
        yield from format_table(rows, "<>", f"\nThe {unit} farthest from the center")


def summarize_regions(result: RegionsResult, arguments: Namespace) -> Summary:
    findings, lines = result.findings, []
    data: dict[str, object] = {}
    for table in build_holdout_tables(findings):
        data[table.name] = [dict(zip(table.header, row, strict=True)) for row in table.rows]
        alignments = "".join("<" if isinstance(cell, str) else ">" for cell in table.rows[0])
        lines += [*format_table([table.header, *table.format_rows()], alignments, table.title), ""]
    data |= {"correlation": findings.correlation, "dialect_gain_fraction": findings.dialect_gain_fraction}
    (run_count, cached_count), report = result.task_counts, arguments.out / "report.html"
    lines += [
        *format_holdout_summary(findings, result.is_from_audio),
        "All decodes have --acoustic-scale {:g} --word-penalty {:g}.".format(*result.weights),
        f"Ran {format_count(run_count, 'task')}, and reused {cached_count:,} from the cache. Open {report} for plots.",
    ]
    return Summary(data | {"minutes": result.minutes, **result.weights._asdict()}, lines, result.notes)
