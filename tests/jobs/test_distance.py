import csv
import json
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import lexadapt
from lexadapt import LexadaptError
from local.bdpa import format_table, read_alignments
from local.score_alignments import GoldAlignments
from tests.support.dialects import parse_lexicon
from tests.support.reference_distances import generate_two_dialect_table

COUNTS_CSV = """speaker,region,word,phones,count
ann,york,bath,B AE1 TH,30
bob,york,bath,B AE1 TH,30
cy,kent,bath,B AA1 TH,30
di,kent,bath,B AA1 TH,30
ed,=sum,bath,B AA1 TH,30
ed,=sum,bath,B AE1 TH,30
"""


def read_csv_rows(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_recovers_synthetic_clusters_and_their_markers(write):
    result = lexadapt.distance(write("atlas.tsv", generate_two_dialect_table()))
    assert sorted((c.sites, c.support) for c in result.clusters) == [(result.sites[:5], 1), (result.sites[5:], 1)]
    marker_pairs = {frozenset([m.central, m.observed]) for cluster in result.clusters for m in cluster.markers[:4]}
    assert marker_pairs >= {frozenset("ts"), frozenset(["n", ""])}
    assert result.alpha > 0.9


def test_result_is_invariant_to_row_and_column_order(write):
    header, *rows = (line.split("\t") for line in generate_two_dialect_table().splitlines())
    reversed_table = "\n".join("\t".join([row[0], *row[:0:-1]]) for row in [header, *rows[::-1]])
    first, second = (
        lexadapt.distance(write("atlas.tsv", text)) for text in (generate_two_dialect_table(), reversed_table)
    )
    assert first.matrix == pytest.approx(second.matrix[::-1, ::-1])
    assert first.to_centre == pytest.approx(second.to_centre)


def test_counts_are_compared_by_region_or_by_speaker(write, tmp_path):
    lexadapt.count(write("heard.csv", COUNTS_CSV), tmp_path / "counts")
    result = lexadapt.distance(tmp_path / "counts", tmp_path / "out", metric="plain", report=False)
    assert read_csv_rows(tmp_path / "out/distances.csv") == [
        ["site", "'=sum", "kent", "york"],
        ["'=sum", "0", "0.25", "0.25"],
        ["kent", "0.25", "0", "1"],
        ["york", "0.25", "1", "0"],
    ]
    assert lexadapt.read_centre_distances(tmp_path / "out") == pytest.approx(result.to_centre, abs=1e-6)
    assert "one speaker" in result.notes[0]
    result = lexadapt.distance(
        lexadapt.read_counts(tmp_path / "counts"), metric="plain", answers="mean", by_speaker=True
    )
    assert result.to_centre == pytest.approx({"=sum": 0, "kent": 0.5, "york": 0.5}, abs=1e-6)


def test_speaker_in_two_regions_warns_by_region_and_raises_by_speaker(write, tmp_path):
    lexadapt.count(write("heard.csv", COUNTS_CSV + "ann,kent,bath,B AA1 F,1\n"), tmp_path / "counts")
    assert any("two regions" in note and "ann" in note for note in lexadapt.distance(tmp_path / "counts").notes)
    with pytest.raises(LexadaptError, match="'ann' is in two regions"):
        lexadapt.distance(tmp_path / "counts", by_speaker=True)


def test_reads_regional_lexicons_written_by_expand(write, tmp_path):
    lexadapt.count(write("heard.csv", COUNTS_CSV), tmp_path / "counts")
    lexadapt.expand(
        parse_lexicon("bath B AE1 TH; tea T IY1"), tmp_path / "lex", counts=tmp_path / "counts", all_regions=True
    )
    result = lexadapt.distance(tmp_path / "lex", metric="plain")
    variant_probs = [
        sum(
            v.prob for v in lexadapt.read_lexicon(tmp_path / "lex" / site / "lexiconp.txt")["bath"] if "AA1" in v.phones
        )
        for site in result.sites
    ]
    assert np.ptp(variant_probs) > 0.5
    assert result.matrix == pytest.approx(abs(np.subtract.outer(variant_probs, variant_probs)) / 2, abs=1e-6)


def test_lexicon_directory_matches_words_case_insensitively_and_keeps_length_marks(write, tmp_path):
    write("north.dict", "BATH b a θ\nTEA t ˈiː\n<unk> spn\n")
    write("south.dict", "bath b aː θ\ntea t iː\n<unk> sil\n")
    result = lexadapt.distance(tmp_path, metric="plain")
    assert (result.sites, result.matrix[0, 1]) == (["north", "south"], 0.5)


@pytest.mark.parametrize(
    "rows", ["A,1,1,a,o\nB,1,1,a,o\nC,1,1,a,o\n", "A,1,1,a,\nB,2,1,e,\n", "A,1,1,a,o\nB,,,e,u\nC,,,i,o\n"]
)
def test_degenerate_atlas_outputs_no_nan(cli, write, tmp_path, rows):
    result = cli("distance", write("atlas.csv", ",lat,lon,v,w\n" + rows), "out", "--json")
    assert json.loads(result.out)["geography"] is None
    for text in (result.out, *(file.read_text() for file in (tmp_path / "out").iterdir())):
        assert not re.search(r"\b(nan|inf|infinity)\b", text, re.IGNORECASE)


def test_report_renders_in_browser_and_escapes_site_names(chromium, write, tmp_path):
    atlas = write("atlas.tsv", generate_two_dialect_table().replace("north0", "<b>$x^$"))
    sites = [line.split("\t")[0] for line in atlas.read_text().splitlines()[1:]]
    coordinates = write("where.csv", "name,lat,lon\n" + "".join(f"{s},{55 - n},{n % 2}\n" for n, s in enumerate(sites)))
    regions = write("regions", "".join(f"{site} <b>{site[0]}\n" for site in sites))
    assert lexadapt.distance(atlas, tmp_path / "out", coordinates=coordinates, regions=regions).geography.p < 0.05
    command = [chromium, "--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command += [f"--user-data-dir={tmp_path}/browser", (tmp_path / "out/report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert (page.count("<svg"), "<b>" in page, "&lt;b&gt;$x^$" in page) == (4, False, True)
    assert not re.search(r'(src|href)="(?!#)', page)
    assert "south4" in "".join(ElementTree.parse(tmp_path / "out/dendrogram.svg").getroot().itertext())
    assert read_csv_rows(tmp_path / "out/regions.csv")[0] == ["region", "<b><", "<b>n", "<b>s"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,1\nb,2\n", "not a table of distances"), ("region,distance\na,nan\n", ":2: 'nan' is not a distance")],
)
def test_invalid_center_distance_table_raises(write, text, message):
    with pytest.raises(LexadaptError, match=message):
        lexadapt.read_centre_distances(write("centre.csv", text))


def test_center_distances_include_region_name_with_hash_prefix(write):
    path = write("centre.csv", "region,distance\n#1,0.5\n# a, remark\nnorth,0.25\n")
    assert lexadapt.read_centre_distances(path) == {"#1": 0.5, "north": 0.25}


def test_pad_distances_correlate_with_geography(reference_data):
    pad, options = reference_data / "data/dialects/pad", {"resamples": 0, "permutations": 99}
    classic = lexadapt.distance(pad / "words.csv", metric="normalised", answers="first", **options)
    assert (len(classic.sites), len(classic.atlas.words), classic.geography.p) == (183, 202, 0.01)
    assert (classic.geography.r, classic.alpha) == (pytest.approx(0.54, abs=0.02), pytest.approx(0.96, abs=0.01))
    assert lexadapt.distance(pad, **options).geography.r > classic.geography.r


def test_frisian_sites_form_one_cluster(reference_data, write):
    lines = format_table(read_alignments(reference_data / "data/dialects/bdpa-dutch"))
    frisian = {f"{name} (Fr)" for name in ("Holwerd", "Wierum", "Workum", "Oudeschoot", "Sloten")}
    (cluster,) = (c for c in lexadapt.distance(write("a.tsv", "\n".join(lines))).clusters if frisian & set(c.sites))
    assert frisian <= set(cluster.sites)
    assert all(site.endswith("(Fr)") for site in cluster.sites)


def test_dutch_alignment_accuracy_exceeds_sca(reference_data):
    # LingPy 2.6.14 aligns 94.03% of these pairs correctly; local/score_alignments.py runs it.
    assert (
        GoldAlignments(read_alignments(reference_data / "data/dialects/bdpa-dutch")).score_metric("blend").accuracy
        > 0.9403
    )
