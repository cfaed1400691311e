import pytest

import lexadapt
from lexadapt import LexadaptError

WIDE = "\tcat\tdog\nA\tkat\tdɔɡ\nB\tkɛt / kat\t\nC\tkɛts\tdoɡ\n"
LONG = "site,word,form\nA,cat,kat\nA,dog,dɔɡ\nB,cat,kɛt\nB,cat,kat\nB,dog,?\nC,cat,kɛts\nC,dog,doɡ\n"
EXPECTED_MATRIX = [[0, 0.5, 1.5], [0.5, 0, 1.5], [1.5, 1.5, 0]]
KML = '<kml xmlns="http://www.opengis.net/kml/2.2"><Folder>{}</Folder></kml>'
PLACEMARK = "<Placemark><name>{}</name><Point><coordinates>{},0</coordinates></Point></Placemark>"


def compute_plain_distance(path, **options):
    return lexadapt.distance(path, metric="plain", resamples=0, permutations=0, **options)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (WIDE, {}),
        (("# -*- coding: utf-16 -*-\n" + WIDE).replace("\n", "\r\n").encode("utf-16"), {}),
        (WIDE[1:], {}),
        ("Survey;;\n;;\nplace" + WIDE.replace("\t", ";").replace(";\n", ";NA\n"), {}),
        ("".join(f"\t{line}\t\n" for line in WIDE.splitlines()), {}),
        (',cat,dog\nA,[ˈkʰaːt],/dɔg/\nB,"kɛt, kat"\nC,kɛ̃t͡s,do.ɡ\n', {}),
        ('\tcat\tdog\nA\t"k_hat\t"dOg\nB\t"kE:t / "kat\t-\nC\t"kEts\t"dog\n', {}),
        ("\tcat\tdog\nA\tK AE1 T\tD AO1 G\nB\tK EH1 T / K AE2 T\nC\tK EH1 T S\tD OW1 G\n", {}),
        ("word\tA\tB\tC\ncat\tkat\tkɛt / kat\tkɛts\ndog\tdɔɡ\t\tdoɡ\n", {}),
        (WIDE.replace("dog", "dog\tRemarks").replace("doɡ", "doɡ\tchecked"), {}),
        ("#,site,cat,dog\n1,A,kat,dɔɡ\n2,B,kɛt / kat,\n3,C,kɛts,doɡ\n", {}),
        ("ID,Doculect,cat,dog\nx1,A,kat,dɔɡ\nx2,B,kɛt / kat,\nx3,C,kɛts,doɡ\n", {}),
        ("dog,cat,site\ndɔɡ,kat,A\n,kɛt / kat,B\ndoɡ,kɛts,C\n", {"layout": "wide", "site_column": "site"}),
        ('"","village",cat,dog\n0,A,kat,dɔɡ\n1,B,kɛt / kat,\n2,C,kɛts,doɡ\n', {}),
        ("region,site,cat,dog\nx,A,kat,dɔɡ\nx,B,kɛt / kat,\ny,C,kɛts,doɡ\n", {}),
        ("shire,site,cat,dog\nx,A,kat,dɔɡ\nx,B,kɛt / kat,\ny,C,kɛts,doɡ\n", {}),
        ("#\tcollected 1990\tby post\nsite" + WIDE, {}),
        ("Nr,Ort,cat,dog\n1,A,kat,dɔɡ\n2,B,kɛt / kat,\n3,C,kɛts,doɡ\n", {"layout": "wide", "site_column": "Ort"}),
        (LONG, {}),
        (LONG.replace("site,word,form", "Language_ID,Parameter_ID,Segments").replace("kat", "k a t"), {}),
        (
            LONG.replace("site,word,form", "Ort,Wort,Laut"),
            {"site_column": "ort", "word_column": "2", "form_column": "Laut"},
        ),
    ],
)
def test_equivalent_table_formats_give_same_matrix(write, content, options):
    result = compute_plain_distance(write("atlas.txt", content), **options)
    assert (result.sites, result.atlas.words, result.matrix.tolist()) == (
        ["A", "B", "C"],
        ["cat", "dog"],
        EXPECTED_MATRIX,
    )


@pytest.mark.parametrize(("first", "second"), [("ˈt͡saːkʿ", "ʦakʿ"), ("ˈts aː _ kʿ", "t͡s a kʿ")])
def test_diacritics_option_controls_segmentation(write, first, second):
    path = write("atlas.tsv", f"\tw\nA\t{first}\nB\t{second}\n")
    assert compute_plain_distance(path, diacritics="keep").atlas.forms == [("ts", "a", "kʿ"), ("ts", "aː", "kʿ")]
    assert compute_plain_distance(path).atlas.forms == [tuple("tsak")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("atlas.kml", KML.format(PLACEMARK.format("A", "5,52.5") + PLACEMARK.format("B", "-6,53"))),
        ("sites.csv", "name,Latitude (°N),Longitude (°E)\nA,52.5,5\nB,53,-6\n"),
        ("sites.csv", "id;Lon;Lat;name\n1;5;52,5;a\n2;-6;53;b\n3;NA;NA;c\n4;x;x;elsewhere\n"),
    ],
)
def test_sibling_coordinates_file_is_detected(write, tmp_path, name, content):
    write(name, content)
    for path in (write("atlas.tsv", WIDE), tmp_path):
        result = compute_plain_distance(path)
        assert result.coordinates == {"A": (52.5, 5), "B": (53, -6)}
        assert any("no coordinates for 1 site" in note for note in result.notes)


def test_words_differing_in_case_stay_distinct_with_warning(write):
    path = write("a.csv", "site,word,form\nA,Weg,veːk\nA,weg,vɛk\nB,Weg,veːç\nB,weg,vɛç\n")
    result = compute_plain_distance(path)
    assert (result.atlas.words, result.notes[0].endswith("Weg / weg")) == (["Weg", "weg"], True)


def test_metadata_columns_are_not_read_as_words(write):
    result = compute_plain_distance(write("a.csv", ",region,lat,lon,cat\nA,x,1,2,kat\nB,x,1,3,kɛt\nC,y,1,5,kɛts\n"))
    assert (result.atlas.words, result.coordinates["C"]) == (["cat"], (1, 5))
    assert result.to_centre == pytest.approx({"x": 0.75, "y": 0.75})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("cat k a t\ndog d o g\n", "this is not a table"),
        (WIDE + "A\tkot\n", r"a.txt:5: 'A' already has a row on line 2"),
        (WIDE + "D\tkot\tdok\tfis\n", "a.txt:5: the row has 4 columns, but the header on line 1 has 3"),
        (WIDE.replace("dog", "cat"), "a.txt:1: two columns are named 'cat'"),
        (WIDE + "D\t\tdok\n", "'D' has no word in common with 'B'.*`exclude` 'D'"),
        ("\tcat\tdog\nA\tkat\nB\t\tdok\n", "no word in common"),
        ("\tcat\nA\tkat\n", "responses from 1 site"),
        ("\tA\tB\nA\t0\t0.5\nB\t0.5\t0\n", "the cells contain numbers"),
        (WIDE + "D\t" + "a" * 301, "has 301 segments"),
        (WIDE + "D\t" + "/".join(["kat"] * 1001), "'D' has 1,001 responses for 'cat'"),
        (LONG + ",dog,dok\n", "a.txt:9: the response 'dok' has no site"),
        (LONG + 'C,dog,"dok\n', "a.txt:9: the row's quoting is not valid CSV"),
        ("n,Ort,Wort,Laut\n" + "".join(f"{n},o{n % 5},w{n // 5},a\n" for n in range(30)), "`site_column`"),
        ("site,region,word,form\nA,x,cat,kat\nA,y,dog,dok\n", "a.txt:3: 'A' is in two regions, 'x' and 'y'"),
        ("Ort,site,dog\nA,saɪt,dɔɡ\nB,sɔɪt,doɡ\n", "a.txt:1: either 'Ort' or 'site' could be the site column"),
        ("#site" + WIDE, "a.txt:1: the header starts with #"),
        (WIDE + "D\t#NAME?\tdok\n", "'D' for 'cat' is #NAME\\?.*spreadsheet"),
        (",lat,lon,cat\nA,95,2,kat\n", "a.txt:2: '95' is not a latitude"),
    ],
)
def test_invalid_table_raises_and_writes_no_output(write, tmp_path, content, message):
    with pytest.raises(LexadaptError, match=message):
        lexadapt.distance(write("a.txt", content), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_excluded_and_empty_sites_are_omitted(write):
    result = compute_plain_distance(write("a.tsv", WIDE + "D\t\tdok\nE\t\t\n"), exclude=["D"])
    assert result.matrix.tolist() == EXPECTED_MATRIX
    assert "omitted 1 site without a response: E" in result.notes[0]


@pytest.mark.parametrize("corner", ["", "place"])
def test_word_columns_named_like_site_aliases_are_read_as_words(write, corner):
    result = compute_plain_distance(write("a.csv", f"{corner},site,village\nA,saɪt,vɪlɪdʒ\nB,sɔɪt,vɪlədʒ\n"))
    assert (result.sites, result.atlas.words) == (["A", "B"], ["site", "village"])


def test_region_name_may_equal_column_alias(write):
    result = compute_plain_distance(write("a.tsv", WIDE), regions=write("labels", "A,South\nB,Region\nC,region\n"))
    assert {region.name: region.sites for region in result.regions} == {"South": ["A"], "Region": ["B", "C"]}


def test_commented_row_is_reported_and_quoted_hash_name_is_read(write):
    result = compute_plain_distance(
        write("a.tsv", "# Survey\n" + WIDE.replace("A", '"#1"') + "#4\tkot\tdok\n# The end\n")
    )
    assert (result.sites, result.matrix.tolist()) == (["#1", "B", "C"], EXPECTED_MATRIX)
    assert "skipped 1 row as comments: #4;" in result.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "A Île\nB île\nC y\n",
        "region,site\nÎle,A\nÎLE,B\ny,C\nz,D\n",
        "Our sites;;;\nid;Ort;Province;lat\n1;a;Île;5\n2;b;Île;\n3;c;y;x\n",
        "speaker\tdialect\nA\tÎle\nB\tÎle\nC\ty\n",
    ],
)
def test_equivalent_region_file_formats_give_same_regions(write, content):
    result = compute_plain_distance(write("a.tsv", WIDE), regions=write("labels", content))
    assert [(region.name, region.sites) for region in result.regions] == [("y", ["C"]), ("Île", ["A", "B"])]
