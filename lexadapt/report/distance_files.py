"""The output files of `distance`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lexadapt.base.arrays import Array
from lexadapt.base.output import write_lines, write_text
from lexadapt.base.spreadsheets import write_csv
from lexadapt.dialectometry.analysis import DistanceResult, map_sites_to_groups
from lexadapt.dialectometry.readers.sites import CENTER_FILENAME
lazy from lexadapt.report import dialect_plots
lazy from lexadapt.report.pages import render_page

type _Rows = Iterator[Sequence[object]]


def write_distance_files(result: DistanceResult, directory: Path, title: str, include_report: bool) -> None:
    write_csv(directory / "distances.csv", _iter_matrix_rows("site", result.sites, result.matrix))
    if regions := [region.name for region in result.regions]:
        write_csv(directory / "regions.csv", _iter_matrix_rows("region", regions, result.region_matrix))
    center_header = ("region" if regions else "site", "distance")
    write_csv(directory / CENTER_FILENAME, [center_header, *result.rank_by_center_distance()])
    write_csv(directory / "sites.csv", _iter_site_rows(result))
    write_csv(directory / "markers.csv", _iter_marker_rows(result))
    write_csv(directory / "costs.csv", _iter_cost_rows(result))
    write_lines(directory / "tree.nwk", [result.tree.to_newick()])
    if include_report:
        _write_report(result, directory, title)


def _write_report(result: DistanceResult, directory: Path, title: str) -> None:
    plots = {"dendrogram": dialect_plots.plot_dendrogram(result), "scaling": dialect_plots.plot_scaling(result)}
    if result.coordinates:
        plots["map"] = dialect_plots.plot_site_maps(result)
    if result.geography:
        plots["geography"] = dialect_plots.plot_geography(result)
    for name, svg in plots.items():
        write_text(directory / f"{name}.svg", svg)
    html = render_page(
        "dialects.html",
        result=result,
        title=title,
        plots=plots,
        get_cluster_color=dialect_plots.get_cluster_color,
        site_colors=dict(zip(result.sites, dialect_plots.compute_mds_colors(result), strict=True)),
        site_clusters=map_sites_to_groups(result.clusters),
        region_sizes={region.name: len(region.sites) for region in result.regions},
    )
    write_text(directory / "report.html", html)


def _iter_matrix_rows(corner: str, names: Sequence[str], matrix: Array) -> _Rows:
    yield corner, *names
    yield from ((name, *row.tolist()) for name, row in zip(names, matrix, strict=True))


def _iter_site_rows(result: DistanceResult) -> _Rows:
    yield "site", "region", "cluster", "words", "to_centre", "mds1", "mds2", "mds3", "latitude", "longitude"
    regions, clusters = map_sites_to_groups(result.regions), map_sites_to_groups(result.clusters)
    columns = result.atlas.words_per_site, result.scaling.to_centre, *result.scaling.points.T
    for site, *values in zip(result.sites, *(column.tolist() for column in columns), strict=True):
        yield site, regions.get(site), clusters[site], *values, *result.coordinates.get(site, (None, None))


def _iter_marker_rows(result: DistanceResult) -> _Rows:
    yield "kind", "group", "central", "observed", "inside_rate", "outside_rate", "score", "examples"
    for kind, groups in (("cluster", result.clusters), ("region", result.regions)):
        for group in groups:
            for *values, examples in group.markers:
                texts = (f"{word}: {' '.join(central)} → {' '.join(observed)}" for word, central, observed in examples)
                yield kind, group.name, *values, "; ".join(texts)


def _iter_cost_rows(result: DistanceResult) -> _Rows:
    yield "segment", "other_segment", "cost"
    segments, costs = result.metric.segments, result.metric.costs
    pairs = sorted(result.correspondences.list_segment_pairs(), key=lambda pair: costs[pair])
    yield from ((segments[first], segments[second], float(costs[first, second])) for first, second in pairs)
