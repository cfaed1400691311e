import csv

from lexadapt.base.spreadsheets import unescape_formula, write_csv


def test_write_csv_escapes_formulas_reversibly(tmp_path):
    texts = ["=sum", "-en", "@", " +1", "'=x", "'s-Hertogenbosch", 'a,"b"']
    write_csv(tmp_path / "a.csv", [texts, [-1, -0.12345678, -0.0, None]])
    escaped, numbers = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert escaped == ["'=sum", "'-en", "'@", "' +1", "''=x", "'s-Hertogenbosch", 'a,"b"']
    assert list(map(unescape_formula, escaped)) == texts
    assert numbers == ["-1", "-0.123457", "0", ""]
