from dataclasses import replace
from os import PathLike
from pathlib import Path

from lexadapt.base.errors import StrPath
from lexadapt.base.options import flatten_options
from lexadapt.base.process import pause_gc
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.dialectometry.options import AtlasReadOptions, DistanceOptions
lazy from lexadapt.base.output import StagedDirectory
lazy from lexadapt.dialectometry.analysis import DistanceResult, analyze_atlas
lazy from lexadapt.dialectometry.readers.sources import AtlasInput, read_atlas_source
lazy from lexadapt.report.distance_files import write_distance_files


@flatten_options(exclude={"from_format"})
def distance(
    atlas: AtlasInput,
    out: StrPath | None = None,
    *,
    options: DistanceOptions = DistanceOptions(),
    read_options: AtlasReadOptions = AtlasReadOptions(),
    report: bool = True,
    progress: ProgressCallback = ignore_progress,
) -> DistanceResult:
    """Measure the distances between dialects from phonetic transcriptions.

    Args:
        atlas: A table of transcriptions or its directory, regional lexicons, or pronunciation counts.
        out: The output directory, for distances.csv, report.html and the other tables and plots.
        report: Write report.html and the SVG plots.

    Returns:
        The distance matrices, the clusters and their markers, and the correlation with geography.

    Raises:
        LexadaptError: If an option or an input file is invalid, or if two sites have no word in common.
    """
    with pause_gc():
        progress("Reading the atlas", 0, 0)
        source = read_atlas_source(atlas, read_options, progress)
        inputs = [*source.input_paths, source.coordinates_path, read_options.regions, read_options.coordinates]
        output = None if out is None else StagedDirectory(out, "a folder of dialect distances", inputs)
        result = analyze_atlas(source, read_options, options, progress)
        if output is None:
            return result
        progress("Writing", 0, 0)
        with output.stage() as directory:
            title = Path(atlas).resolve().name if isinstance(atlas, str | PathLike) else ""
            write_distance_files(result, directory, title, report)
    return replace(result, notes=[*result.notes, *output.notes])
