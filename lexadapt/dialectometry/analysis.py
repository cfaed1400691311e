"""The dialectometry pipeline and its result: segmentation, distances, clustering, scaling and geography."""

from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import squareform

from lexadapt.base.arrays import Array
from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list, format_location
from lexadapt.base.progress import ProgressCallback
from lexadapt.base.text import normalize_nfc
from lexadapt.dialectometry import spatial
from lexadapt.dialectometry.atlas import Atlas
from lexadapt.dialectometry.clustering import Dendrogram, build_dendrogram
from lexadapt.dialectometry.distances import compute_site_distances
from lexadapt.dialectometry.markers import Correspondences, DialectMarker
from lexadapt.dialectometry.metrics import SegmentMetric, build_metric
from lexadapt.dialectometry.options import AtlasReadOptions, DistanceOptions
from lexadapt.dialectometry.readers.sites import SiteMetadata, read_site_coordinates, read_site_regions
from lexadapt.dialectometry.readers.sources import AtlasSource
from lexadapt.lexicon.phones.segments import create_segmenter

_MAX_SITES = 5000
_MAX_DEFAULT_CLUSTERS = 8
_MIN_RELIABLE_WORDS = 10


class SiteGroup(NamedTuple):
    """A cluster or a region. Only a cluster of several sites has bootstrap `support`."""

    name: str
    sites: list[str]
    markers: list[DialectMarker]
    support: float | None = None


@dataclass(frozen=True)
class DistanceResult:
    """The distances between the sites of an atlas, and their analysis.

    Attributes:
        sites: The site names.
        matrix: The square distance matrix, in the order of `sites`.
        regions: Each region's `name`, `sites` and `markers`. Empty if the sites have no regions.
        region_matrix: The mean distances between regions, in the order of `regions`.
        to_centre: Each region's distance from the centroid of all regions or, without regions, each site's.
        alpha: Cronbach's alpha, the consistency of the distances across words. None for too few words or sites.
        alpha_shared: Alpha for the mean number of words that two sites share. Missing cells lower it.
        tree: The dendrogram.
        clusters: Each cluster's `name`, `sites`, `markers` and bootstrap `support`.
        scaling: The multidimensional scaling of `matrix`.
        coordinates: The latitude and longitude of the sites that have them.
        geography: The correlation with geographic distance, if there are coordinates.
        atlas: The segmented responses, with their `words` and `forms`.
        metric: The edit costs. `metric.alignments(pairs)` aligns pairs of `atlas.forms`.
        correspondences: The alignment of each form with its word's central form.
        settings: The effective values of the options that affect the result.
        notes: Warnings about the input.
    """

    sites: list[str]
    matrix: Array = field(repr=False)
    regions: list[SiteGroup] = field(repr=False)
    region_matrix: Array = field(repr=False)
    to_centre: dict[str, float]
    alpha: float | None
    alpha_shared: float | None
    tree: Dendrogram = field(repr=False)
    clusters: list[SiteGroup] = field(repr=False)
    scaling: spatial.MdsEmbedding = field(repr=False)
    coordinates: dict[str, tuple[float, float]] = field(repr=False)
    geography: spatial.GeographicCorrelation | None
    atlas: Atlas = field(repr=False)
    metric: SegmentMetric = field(repr=False)
    correspondences: Correspondences = field(repr=False)
    settings: dict[str, object]
    notes: list[str]

    def rank_by_center_distance(self) -> list[tuple[str, float]]:
        """Return the items of `to_centre` by decreasing distance."""
        return sorted(self.to_centre.items(), key=lambda item: -round(item[1], 9))


def map_sites_to_groups(groups: list[SiteGroup]) -> dict[str, str]:
    return {site: group.name for group in groups for site in group.sites}


def analyze_atlas(
    source: AtlasSource, read_options: AtlasReadOptions, options: DistanceOptions, progress: ProgressCallback
) -> DistanceResult:
    notes = list(source.notes)
    method = options.answers or ("net" if source.is_sample else "matched")
    diacritics = read_options.diacritics or ("keep" if source.is_presegmented else "strip")
    atlas = _build_atlas(source, read_options, diacritics == "keep", method == "first", notes)
    metadata = _resolve_site_metadata(source, atlas.sites, read_options, notes)

    progress("Computing edit costs", 0, 0)
    metric = build_metric(atlas, options.metric, options.seed)
    if metric.unknown_segments:
        notes.append(f"no phonetic features are known for {format_list(metric.unknown_segments, 10)}; try `alphabet`")
    distances = compute_site_distances(atlas, metric, method, options.resamples, options.seed, progress)
    notes += _validate_word_overlap(atlas.sites, squareform(distances.shared_word_counts), source.builder.path)
    matrix = squareform(distances.means)
    tree = build_dendrogram(atlas.sites, distances.means, distances.resampled, options.linkage, progress)

    progress("Finding dialect markers", 0, 0)
    correspondences, sites = Correspondences(atlas, metric, distances.central_forms), np.array(atlas.sites, object)

    def build_group(name: str, site_mask: Array, support: float | None = None) -> SiteGroup:
        return SiteGroup(name, sites[site_mask].tolist(), correspondences.find_markers(site_mask), support)

    default_cluster_count = min(_MAX_DEFAULT_CLUSTERS, max(2, round((len(sites) / 2) ** 0.5)))
    labels = tree.assign_clusters(options.clusters or default_cluster_count)
    site_regions = [metadata.regions.get(site, "") for site in atlas.sites]
    regions = sorted(set(site_regions) - {""})
    scaling = spatial.compute_classical_mds(matrix)
    region_matrix = spatial.compute_region_distances(matrix, site_regions, regions)
    center_distances = (spatial.compute_classical_mds(region_matrix) if regions else scaling).to_centre.tolist()
    coordinates = {site: metadata.coordinates[site] for site in atlas.sites if site in metadata.coordinates}
    geography = None
    if coordinates:
        progress("Correlating with geographic distance", 0, 0)
        is_located, points = [site in coordinates for site in atlas.sites], np.array(list(coordinates.values()))
        submatrix = matrix[is_located][:, is_located]
        geography = spatial.correlate_with_geography(submatrix, points, options.permutations, options.seed)
    settings = asdict(options) | {"answers": method, "diacritics": diacritics}
    del settings["clusters"]
    return DistanceResult(
        sites=atlas.sites,
        matrix=matrix,
        regions=[build_group(region, np.array(site_regions, object) == region) for region in regions],
        region_matrix=region_matrix,
        to_centre=dict(zip(regions or atlas.sites, center_distances, strict=True)),
        alpha=distances.alpha,
        alpha_shared=distances.alpha_shared,
        tree=tree,
        clusters=[build_group(str(n), labels == n, tree.get_support(labels == n)) for n in np.unique(labels)],
        scaling=scaling,
        coordinates=coordinates,
        geography=geography,
        atlas=atlas,
        metric=metric,
        correspondences=correspondences,
        settings=settings,
        notes=notes,
    )


def _build_atlas(
    source: AtlasSource, options: AtlasReadOptions, keep_diacritics: bool, first_only: bool, notes: list[str]
) -> Atlas:
    builder, path = source.builder, source.builder.path
    excluded = set(map(normalize_nfc, [options.exclude] if isinstance(options.exclude, str) else options.exclude or []))
    if unknown := sorted(excluded - builder.site_ids.keys()):
        hint = f"Choose from {format_list(builder.site_ids)}."
        raise LexadaptError(f"the atlas has no site {unknown[0]!r}", hint, path)
    forms = [form for _, form in builder.form_ids if form]
    segmenter = create_segmenter(forms, source.is_presegmented, options.alphabet, keep_diacritics)
    atlas = builder.build(segmenter, excluded, first_only)
    if not 2 <= len(atlas.sites) <= _MAX_SITES:
        message = f"the atlas has responses from {format_count(len(atlas.sites), 'site')}"
        raise LexadaptError(message, f"Provide 2 to {_MAX_SITES:,} sites, or pass `site_column`.", path)
    if not atlas.words:
        message = f"the sites {format_list(atlas.sites, 3)} have no word in common"
        raise LexadaptError(message, "Use the same spelling of each word for all sites.", path)
    if sites := sorted(builder.site_ids.keys() - excluded - set(atlas.sites)):
        message = f"omitted {format_count(len(sites), 'site')} without a response: {format_list(sites)}"
        notes.append(format_location(message, path))
    if words := sorted({word for word, _ in builder.form_ids} - set(atlas.words)):
        message = f"omitted {format_count(len(words), 'word')} that no two sites share: {format_list(words)}"
        notes.append(format_location(message, path))
    return atlas


def _resolve_site_metadata(
    source: AtlasSource, sites: list[str], options: AtlasReadOptions, notes: list[str]
) -> SiteMetadata:
    external = SiteMetadata()
    if options.coordinates is not None:
        external = read_site_coordinates(options.coordinates, sites, options.encoding)
    elif source.coordinates_path:
        try:
            external = read_site_coordinates(source.coordinates_path, sites, options.encoding)
            notes.append(format_location("using this file for the site coordinates", source.coordinates_path))
        except LexadaptError as error:  # The user did not request this file, so its errors are not fatal.
            notes.append(f"skipped the map: {error}")
    regions = source.metadata.regions or external.regions
    if options.regions is not None:
        regions = read_site_regions(options.regions, sites, options.encoding)
    regions = {site: regions[site] for site in sites if site in regions}
    metadata = SiteMetadata(regions, external.coordinates or source.metadata.coordinates)
    for values, name in ((metadata.regions, "region"), (metadata.coordinates, "coordinates")):
        if values and (missing := [site for site in sites if site not in values]):
            count = format_count(len(missing), "site")
            notes.append(f"no {name} for {count}, omitted from the dependent results: {format_list(missing)}")
    if len(set(regions.values())) == 1:
        notes.append("all sites are in one region, so the region is ignored")
        return replace(metadata, regions={})
    return metadata


def _validate_word_overlap(sites: list[str], word_counts: Array, path: StrPath | None) -> list[str]:
    """Raise LexadaptError if two sites share no word. Return a warning if a pair shares unusually few."""
    median = np.median(squareform(word_counts))
    np.fill_diagonal(word_counts, word_counts.max() + 1)
    if (disjoint_counts := (word_counts == 0).sum(1)).any():
        worst = int(np.lexsort((-word_counts.sum(1), disjoint_counts))[-1])
        others = format_list(repr(sites[other]) for other in np.flatnonzero(word_counts[worst] == 0))
        message = f"{sites[worst]!r} has no word in common with {others}, so their distance is undefined"
        raise LexadaptError(message, f"Add responses, or pass `exclude` {sites[worst]!r}.", path)
    if word_counts.min() >= min(_MIN_RELIABLE_WORDS, median / 2):
        return []
    first, second = np.unravel_index(word_counts.argmin(), word_counts.shape)
    count = format_count(int(word_counts.min()), "word")
    return [format_location(f"the distance between {sites[first]!r} and {sites[second]!r} is based on {count}", path)]
