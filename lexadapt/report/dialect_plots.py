"""The dendrogram, maps and scatter plots of `distance`, as SVG text."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform

from lexadapt.base.arrays import Array
from lexadapt.dialectometry.analysis import DistanceResult, map_sites_to_groups
from lexadapt.dialectometry.spatial import compute_great_circle_km
from lexadapt.report.plots import render_svg

_PALETTE = "#1f5fa8 #c2600f #1b8a5a #b3326b #6a4cae #8a7500 #0a8ba3 #6b4a35 #d02c2c #56651f".split()
_GRAY = "#5c5c5c"
_ROW_INCHES = 0.14
_MAX_LABELS = 30
_MAX_PLOTTED_PAIRS = 1500
_MIN_LABELED_SUPPORT = 0.5


def get_cluster_color(name: str) -> str:
    return _PALETTE[(int(name) - 1) % len(_PALETTE)]


def compute_mds_colors(result: DistanceResult) -> list[str]:
    """Map the three MDS dimensions to RGB. They share one scale, so that a minor dimension has little effect."""
    points = result.scaling.points
    # Percentiles prevent a few outliers from making all other sites gray.
    low, high = np.percentile(points, [3, 97], axis=0)
    colors = (0.6 + 0.72 * (points - (low + high) / 2) / max((high - low).max(), 1e-12)).clip(0.15, 0.97)
    return [to_hex(color) for color in colors.tolist()]


def plot_dendrogram(result: DistanceResult) -> str:
    tree, site_count = result.tree, len(result.sites)
    height, label_length = _ROW_INCHES * site_count + 0.75, max(map(len, result.sites))

    def draw_figure(figure: Figure) -> None:
        axes = figure.add_axes((0.04, 0.15 / height, 0.95 - min(0.5, 0.008 * label_length + 0.02), 1 - 0.7 / height))
        xs, ys = tree.heights.tolist(), np.argsort(tree.leaf_order).tolist()
        colors, branches = _get_site_cluster_colors(result), []
        for site, y, color in zip(result.sites, ys, colors, strict=True):
            axes.text(0, y, f"\u00a0{site}", color=color, size=7.5, va="center_baseline")
        for index, (a, b) in enumerate(tree.merges[:, :2].astype(int).tolist()):
            x = xs[site_count + index]
            branches.append([(xs[a], ys[a]), (x, ys[a]), (x, ys[b]), (xs[b], ys[b])])
            ys.append((ys[a] + ys[b]) / 2)
            colors.append(colors[a] if colors[a] == colors[b] else _GRAY)
            if tree.support is not None and tree.support[index] >= _MIN_LABELED_SUPPORT and index < site_count - 2:
                axes.text(x, ys[-1] - 0.12, f"{100 * tree.support[index]:.0f}\u00a0", size=6.5, ha="right")
        axes.add_collection(LineCollection(branches, colors=colors[site_count:], linewidths=1, clip_on=False))
        axes.set(xlim=(max(xs) * 1.02 or 1, 0), ylim=(site_count - 0.5, -1), yticks=[])
        axes.xaxis.set(ticks_position="top", label_position="top", label_text=f"Height ({result.settings['linkage']})")
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)

    return render_svg(draw_figure, 8, height)


def plot_site_maps(result: DistanceResult) -> str:
    """Draw two maps of the sites: one colored by MDS coordinates, and one by cluster."""
    indices = [index for index, site in enumerate(result.sites) if site in result.coordinates]
    latitude, longitude = np.array(list(result.coordinates.values())).T
    # Unwrap the longitudes, so that sites on both sides of the antimeridian stay adjacent.
    longitude = (longitude - longitude[0] + 180) % 360 - 180 + longitude[0]
    x_scale = np.cos(np.radians(latitude.mean()))
    cells = _compute_voronoi_cells(np.column_stack([longitude * x_scale, latitude])) / [x_scale, 1]
    width, height = np.ptp(cells.reshape(-1, 2), axis=0) * [x_scale, 1]
    is_wide = width > 1.5 * height

    def draw_figure(figure: Figure) -> None:
        figure.subplots_adjust(left=0.07, right=0.98, bottom=0.13, top=0.94, wspace=0.15, hspace=0.25)
        panels = figure.subplots(*((2, 1) if is_wide else (1, 2)))
        colorings = {"By MDS coordinates": compute_mds_colors(result), "By cluster": _get_site_cluster_colors(result)}
        for axes, (title, colors) in zip(panels, colorings.items(), strict=True):
            fills = [colors[index] for index in indices]
            axes.add_collection(PolyCollection(list(cells), facecolors=fills, edgecolors="white", linewidths=0.3))
            axes.plot(longitude, latitude, ".", color="white", markersize=min(4, 25 / len(indices) ** 0.5))
            axes.set(aspect=1 / x_scale, title=title)
            axes.locator_params(nbins=4)
            axes.xaxis.set_major_formatter("{x:g}°")
            axes.yaxis.set_major_formatter("{x:g}°")
        if len(indices) <= _MAX_LABELS:
            _label_points(panels[0], list(result.coordinates), np.column_stack([longitude, latitude]))
        _add_cluster_legend(figure, result)

    return render_svg(draw_figure, 10, np.clip((23 if is_wide else 5.2) * height / width, 4, 9))


def plot_scaling(result: DistanceResult) -> str:
    points = result.scaling.points[:, :2]

    def draw_figure(figure: Figure) -> None:
        axes = figure.add_axes((0.11, 0.2, 0.8, 0.77), xlabel="Dimension 1", ylabel="Dimension 2")
        axes.scatter(points[:, 0], points[:, 1], s=22, c=_get_site_cluster_colors(result), linewidths=0)
        axes.set_aspect("equal", "datalim")
        axes.locator_params(nbins=5)
        _label_points(axes, result.sites, points)
        _add_cluster_legend(figure, result)

    return render_svg(draw_figure, 8, 5.2)


def plot_geography(result: DistanceResult) -> str:
    """Plot dialect distance against kilometers: a sample of the site pairs, and the binned means of all pairs."""
    is_located = [site in result.coordinates for site in result.sites]
    kilometers = compute_great_circle_km(np.array(list(result.coordinates.values())))
    distances = squareform(result.matrix[is_located][:, is_located])
    sample = np.random.default_rng(0).permutation(len(distances))[:_MAX_PLOTTED_PAIRS]
    bins = np.array_split(np.argsort(kilometers), min(20, len(distances) // 10 + 1))

    def draw_figure(figure: Figure) -> None:
        axes = figure.add_axes((0.11, 0.14, 0.86, 0.83), xlabel="Kilometers", ylabel="Dialect distance")
        label = f"{len(sample):,} of the {len(distances):,} pairs" if len(sample) < len(distances) else "Pairs of sites"
        axes.plot(kilometers[sample], distances[sample], ".", color=_PALETTE[0], alpha=0.4, mew=0, label=label)
        if len(bins) > 1:
            means = [[values[indices].mean() for indices in bins] for values in (kilometers, distances)]
            axes.plot(*means, color=_PALETTE[1], linewidth=2, label="Mean")
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.locator_params(nbins=6)
        axes.legend(frameon=False, loc="lower right")

    return render_svg(draw_figure, 8, 3.8)


def _get_site_cluster_colors(result: DistanceResult) -> list[str]:
    site_clusters = map_sites_to_groups(result.clusters)
    return [get_cluster_color(site_clusters[site]) for site in result.sites]


def _add_cluster_legend(figure: Figure, result: DistanceResult) -> None:
    names = [cluster.name for cluster in result.clusters]
    handles = [Line2D([], [], marker="o", linestyle="", color=get_cluster_color(name)) for name in names]
    figure.legend(handles, names, loc="lower center", ncol=12, frameon=False, handletextpad=0, columnspacing=1)


def _label_points(axes: Axes, names: Sequence[str], points: Array) -> None:
    """Label the points from the outermost inward, and skip labels that would overlap an earlier one."""
    positions = (points - points.mean(0)) / max(np.ptp(points, axis=0).max(), 1e-12)
    widths = 0.01 * np.array(list(map(len, names)))
    labeled: list[int] = []
    for index in np.argsort(-np.linalg.norm(positions, axis=1)).tolist():
        dx, dy = abs(positions[labeled] - positions[index]).T
        if len(labeled) < _MAX_LABELS and not ((dx < widths[labeled] + widths[index]) & (dy < 0.05)).any():
            labeled.append(index)
            axes.annotate(names[index], points[index], (0, 4), textcoords="offset points", size=7.5, ha="center")


def _compute_voronoi_cells(points: Array) -> Array:
    """Approximate each point's Voronoi cell by a polygon, clipped to about the median distance between neighbors."""
    distances, neighbors = KDTree(points).query(points, range(1, min(16, len(points)) + 1))
    spacings = distances[:, 1:3][distances[:, 1:3] > 0]
    angles = np.linspace(0, 2 * np.pi, 36, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    projections = (points[neighbors] - points[:, None]) @ rays.T
    # A ray ends at the nearest perpendicular bisector between the point and a neighbor.
    lengths = np.where(projections > 1e-12, distances[..., None] ** 2 / (2 * projections.clip(1e-12)), np.inf).min(1)
    max_length = 1.2 * np.median(spacings) if len(spacings) else 0.1
    return np.asarray(points[:, None] + lengths.clip(max=max_length)[..., None] * rays)
