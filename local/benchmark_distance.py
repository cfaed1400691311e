"""Time `distance` on PAD and on a large synthetic atlas, and time its PMI-weighted distances against LingPy.

Usage: python -m local.benchmark_distance PAD_DIRECTORY
"""

import logging
import sys
import tempfile
import time
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
lazy from lingpy.algorithm import malign

import lexadapt
from lexadapt.base.output import write_lines
from lexadapt.dialectometry.atlas import Atlas
from lexadapt.dialectometry.distances import compute_site_distances
from lexadapt.dialectometry.metrics import build_metric
from local.timing import LEXADAPT, get_median_measurement, measure_command

_CONSONANTS_AND_VOWELS = ("ptkbdɡfsxvzɣʃmnŋlrjwh", "iyuɪʏʊeøoəɛœɔʌæaɑɒ")


def generate_atlas(site_count: int, word_count: int) -> list[str]:
    """Return a table of words of 4 to 10 segments. Each site resamples a third of them, so few responses are equal."""
    rng = np.random.default_rng(0)
    columns = [[f"site{site}" for site in range(site_count)]]
    for _ in range(word_count):
        segment_columns = [
            rng.choice(list(_CONSONANTS_AND_VOWELS[position % 2]), site_count)
            for position in range(rng.integers(4, 11))
        ]
        segments = np.column_stack(segment_columns)
        columns.append(list(map("".join, np.where(rng.random(segments.shape) < 1 / 3, segments, segments[0]))))
    header = "\t".join(["", *(f"word{word}" for word in range(word_count))])
    return [header, *map("\t".join, zip(*columns, strict=True))]


def time_lingpy_alignment(atlas: Atlas) -> tuple[int, float]:
    """Return the number of distinct pairs of forms that LingPy aligns with lexadapt's costs, and its CPU seconds."""
    metric = build_metric(atlas, "pmi")
    segments, costs = metric.segments, metric.costs.tolist()
    scorer = {(a, b): -costs[i][j] for i, a in enumerate(segments) for j, b in enumerate(segments)}
    start_time, pair_count = time.process_time(), 0
    for start_index, end_index in pairwise(atlas.form_starts):
        for first, second in combinations(map(list, atlas.forms[start_index:end_index]), 2):
            malign.nw_align(first, second, scorer, -1)
            pair_count += 1
    return pair_count, time.process_time() - start_time


def compare_with_lingpy(pad_directory: Path) -> None:
    """Both align each distinct pair of forms once. Only lexadapt's time includes learning the costs."""
    atlas = lexadapt.distance(pad_directory, metric="pmi", resamples=0, permutations=0).atlas
    start_time = time.process_time()
    compute_site_distances(atlas, build_metric(atlas, "pmi"), "matched")
    lexadapt_seconds = time.process_time() - start_time
    pair_count, lingpy_seconds = time_lingpy_alignment(atlas)
    print(
        f"PMI on {pair_count:,} pairs, CPU time: {lexadapt_seconds:.2f} s, "
        f"LingPy {lingpy_seconds:.1f} s, {lingpy_seconds / lexadapt_seconds:.0f} times as long"
    )


def main(pad_directory: Path) -> None:
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as directory_name:
        directory, command = Path(directory_name), (*LEXADAPT, "distance")
        print(
            f"{'PAD, with JIT compilation':34}",
            measure_command([*command, pad_directory, "out"], directory, {"NUMBA_CACHE_DIR": directory_name}),
        )
        for title, options in (("PAD, with the report", []), ("PAD, --no-report", ["--no-report"])):
            print(
                f"{title:34}",
                get_median_measurement(
                    [measure_command([*command, pad_directory, "out", *options], directory) for _ in range(5)]
                ),
            )
        write_lines(directory / "large.tsv", generate_atlas(600, 560))
        print(f"{'Synthetic, 600 sites by 560 words':34}", measure_command([*command, "large.tsv", "large"], directory))
    compare_with_lingpy(pad_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
