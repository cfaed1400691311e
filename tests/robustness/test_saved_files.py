"""Files from editors and spreadsheets give the same result as the canonical file, or an error that names the cause."""

import gzip
import os
import random
import shutil
import unicodedata

import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.corpus.formats.textgrid import read_tiers
from lexadapt.lexicon.phones.maps import read_phone_map
from lexadapt.lexicon.word_lists import read_frequencies, read_word_list
from tests.support.dialects import parse_lexicon
from tests.support.fuzzing import corrupt_text
from tests.support.readers import SAMPLES, count_file, read_label_values, read_lexicon_table
from tests.support.speech import write_corpus, write_utterance

SPECIAL_WORDS = ["null", "nan", "true", "#1", "=sum", '"', "<b>"]
ENCODING_VARIANTS = {
    "with a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "as UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "with trailing spaces": lambda text: text.replace("\n", " \n"),
    "with blank lines at the end": lambda text: text + "\n \n",
    "without the last line end": str.rstrip,
}
TABLES = {
    "lexicon": (read_lexicon_table, "word,weight,phones", ["é,0.6,a b", "é,0.4,c"], {"é": {"a b": 0.6, "c": 0.4}}),
    "frequencies": (read_frequencies, "word,count", ["é,1200", "word,2.5"], {"é": 1200, "word": 2.5}),
    "words": (read_word_list, "word,count", ["é,1200", "word,2.5"], ["é", "word"]),
    "map": (read_phone_map, "old,new", ["é,a b", "c,a b"], {"é": ("a", "b"), "c": ("a", "b")}),
    "regions": (
        read_label_values,
        "speaker,region",
        ["zoë,New York", "b,New York"],
        {"zoë": "New York", "b": "New York"},
    ),
    "transcriptions": (
        lambda path: lexadapt.count(path).counts.group_by_word(),
        "word,phones,count",
        ["é,a b,1200", "é,c,2.5"],
        {"é": {("a", "b"): 1200, ("c",): 2.5}},
    ),
}
SPREADSHEET_VARIANTS = {
    "semicolons and decimal commas": lambda rows: [row.replace(",", ";").replace(".", ",") for row in rows],
    "tabs": lambda rows: [row.replace(",", "\t") for row in rows],
    "all quoted": lambda rows: ['"' + row.replace(",", '","') + '"' for row in rows],
    "spaces after commas": lambda rows: [row.replace(",", ", ") for row in rows],
    "a header in capitals": lambda rows: [rows[0].upper(), *rows[1:]],
    "a title": lambda rows: ["My table,", ",", *rows],
    "a title above tabs": lambda rows: ["Table one", *(row.replace(",", "\t") for row in rows)],
    "Excel's hint": lambda rows: ["sep=,", *rows],
    "columns reversed": lambda rows: [",".join(row.split(",")[::-1]) for row in rows],
    "a column of notes": lambda rows: [f"notes,{rows[0]}", *(f'"yes, checked",{row}' for row in rows[1:])],
    "empty cells": lambda rows: [*(f"{row}," for row in rows), ",,"],
    "two files joined": lambda rows: [*rows[:2], f"\ufeff{rows[0]}", *rows[2:]],
}


@pytest.mark.parametrize("name", SAMPLES)
def test_readers_accept_any_encoding_line_ending_and_directory_name(write, name):
    read, text = SAMPLES[name]
    expected = read(write(f"expected/{name}", text))
    for description, transform in ENCODING_VARIANTS.items():
        assert read(write(f"mes données [1]/{name}", transform(text))) == expected, description


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_corrupt_file_is_read_or_rejected_with_its_path(write, name):
    (read, text), rng = SAMPLES[name], random.Random(0)
    for _ in range(60):
        path = write(name, corrupt_text(text, rng))
        try:
            read(path)
        except LexadaptError as error:
            assert str(path.parent) in str(error)


@pytest.mark.parametrize("table", TABLES)
def test_tables_accept_spreadsheet_export_formats(write, table):
    read, header, rows, expected = TABLES[table]
    for description, transform in SPREADSHEET_VARIANTS.items():
        assert read(write("table", "\n".join(transform([header, *rows])))) == expected, description


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (read_word_list, "cat\t3\nword\t2\n", ["cat", "word"]),
        (read_word_list, "3\tcat\n2\t1984\n", ["cat", "1984"]),
        (read_word_list, "\n".join(SPECIAL_WORDS), SPECIAL_WORDS),
        (read_frequencies, "a 2,5\nb 1,25\n", {"a": 2.5, "b": 1.25}),
        (read_frequencies, "a\t2\nb\t3\nTotal\t5\n", {"a": 2, "b": 3}),
        (read_frequencies, "a\t2\nb\t3\ntotal\t1\n", {"a": 2, "b": 3, "total": 1}),
        (read_phone_map, "t; tʲ\nd; dʲ\na b\n", {"t;": ("tʲ",), "d;": ("dʲ",), "a": ("b",)}),
        (read_phone_map, '"a"\t"b"\n" "\t" "\n', {"a": ("b",)}),
        (read_label_values, "ann\tNew\u00a0York\n", {"ann": "New York"}),
        (lambda path: lexadapt.count(path).counts.group_by_word(), 'word,phones\na,"p\nq"\n', {"a": {("p", "q"): 1}}),
    ],
)
def test_data_is_not_misread_as_header_or_delimiter(write, read, text, expected):
    assert read(write("table", text)) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "cat\tk a t\nword\tphones\ndog\td o g\n", ":2: this header row is below what may be data"),
        ("a.csv", "word,phones,note\ncat,k a t,yes, checked\n", ":2: the row has 4 columns"),
        ("a.csv", "cat,k a t\nabout,#NAME?\n", ":2: the pronunciation is #NAME\\?, so a spreadsheet"),
        ("heard.csv", "word,phones\na,p q\nb,#VALUE!\n", ":3: the transcription is #VALUE!, so a spreadsheet"),
        ("a.csv", "PK\x03\x04", "a workbook as CSV"),
        ("ipa.txt", "My words\ncat\t/kæt/\ndog\t/dɒɡ/\n", ":1: this looks like a title"),
        ("ipa.txt", "/kæt/\tcat\n/dɒɡ/\tdog\n", ":1: '/kæt/' looks like phones"),
        ("frequencies", "a\t1,200\nb\t2.5\n", ":1: 1,200 may be thousands"),
        ("heard.csv", 'word,phones\na,"a b\nb,"a c\n', ":2: the row's quoting"),
        ("counts.tsv", SAMPLES["counts.tsv"].text + "lexadapt counts 1\n", "truncated"),
        ("cuts.jsonl", SAMPLES["cuts.jsonl"].text + '{"id"', ":2: this is not JSON, or is truncated"),
        ("cuts.jsonl", SAMPLES["cuts.jsonl"].text.replace("1.5", "NaN"), "is not a finite number"),
        ("short.TextGrid", SAMPLES["short.TextGrid"].text[:-7], "the TextGrid is invalid or truncated"),
        (
            "long.TextGrid",
            SAMPLES["long.TextGrid"].text.partition("intervals [2]")[0],
            "the TextGrid is invalid or truncated",
        ),
        ("a.phn", "9" * 5000 + " 9 k\n", ":1: .* is not a label"),
        ("segments", "zoë r 0 1 " + "9" * 5000, ":1: this is not a segment"),
        ("a.rules", "a -> b\nspellings:\nf = f 1.2.3%\n", ":3: invalid line in the spellings section"),
        ("a.yaml", SAMPLES["a.yaml"].text.replace(".*", " *"), ":3: '\\*' is not a regular expression"),
        ("G.fst.txt", f"0 1 {2**32 + 1} 1\n1\n", "32 bits"),
        ("a.csv", f"a({'9' * 5000}) p\nb\n", ":2: 'b' has no phones"),
    ],
    ids=lambda value: value[:20],
)
def test_ambiguous_or_corrupt_input_raises_with_cause(write, name, text, message):
    with pytest.raises(LexadaptError, match=message):
        SAMPLES[name].read(write(name, text))


def test_unicode_form_and_case_do_not_split_regions_or_words(write):
    nfd = unicodedata.normalize("NFD", "Île")
    rows = count_file(write("transcriptions", f"region,word,phones\n{nfd},a,p\nÎle,a,p\nÎLE,a,p\n"))
    assert [row for row in rows if row.startswith("word")] == ["word\t3\t0\t0\tÎle\t\ta\tp"]
    (multiword,) = SAMPLES["multiwords.tsv"].read(write("multiwords.tsv", "e\u0301 a\t1\tp\tq\n"))
    assert multiword.words == ("é", "a")


def test_formula_error_in_word_is_reported_with_line(write):
    (note,) = lexadapt.read_lexicon(write("a.csv", "cat,k a t\n#NAME?,ɪ ŋ\n")).notes
    assert "a.csv:2: the word is #NAME?" in note


@pytest.mark.parametrize("name", ["long.TextGrid", "short.TextGrid"])
def test_textgrid_accepts_any_time_and_text_that_praat_writes(write, name):
    label = 'item [2] ""IntervalTier""!\nxmin = 3'
    text = SAMPLES[name].text.replace("1.5", "6.25e-05").replace("0\n", "-0.5\n").replace("café", label)
    first, second = read_tiers(write(name, text))["zoë"]
    assert (first, second) == ((-0.5, 6.25e-05, 'item [2] "IntervalTier"!\nxmin = 3'), (6.25e-05, 2, "a"))


@pytest.mark.parametrize(
    ("old", "new", "label"),
    [("café", 'a "b" 5" c', 'a "b" 5" c'), ("size = 2", "size = 1", "café"), ("[1]", "[ 1 ]", "café")],
)
def test_textgrid_accepts_common_script_deviations(write, old, new, label):
    assert old in (text := SAMPLES["long.TextGrid"].text)
    assert read_tiers(write("a.TextGrid", text.replace(old, new))) == {"zoë": [(0, 1.5, label), (1.5, 2, "a")]}


def test_truncated_textgrid_raises_at_any_offset(write):
    text = SAMPLES["long.TextGrid"].text.replace('"a"', '"say ""hi"" now"').rstrip()
    # Truncation between the two characters of an escaped quote leaves a valid file.
    for end in (end for end in range(len(text)) if text[end - 1 : end + 1] != '""'):
        with pytest.raises(LexadaptError, match=r"a.TextGrid:\d+: the TextGrid is invalid or truncated"):
            read_tiers(write("a.TextGrid", text[:end]))


def test_textgrid_point_tier_is_skipped(write):
    points = 'class = "TextTier"\nname = "tones"\nxmin = 0\nxmax = 2\npoints: size = 1\ntime = 1\nmark = "H*"'
    text = SAMPLES["long.TextGrid"].text.replace("size = 1", "size = 2 ! of 3") + f"item [2]:\n{points}\n"
    assert read_tiers(write("a.TextGrid", text)) == {"zoë": [(0, 1.5, "café"), (1.5, 2, "a")]}


def test_gzip_lexicon_is_decompressed(write):
    assert read_lexicon_table(write("a.gz", gzip.compress(b"a p q\n"))) == {"a": {"p q": 1}}


@pytest.mark.parametrize("name", ["a.tsv", "lexicon.txt", "lexiconp.txt", "a.dict", "a.dic", "a.htk"])
def test_special_words_round_trip_with_detected_format(tmp_path, name):
    for words in [*([word] for word in SPECIAL_WORDS), SPECIAL_WORDS]:
        lexadapt.write_lexicon(parse_lexicon(";".join(f"{word} p" for word in words)), tmp_path / name)
        assert list(lexadapt.read_lexicon(tmp_path / name)) == words


def test_special_strings_remain_phones_and_regions_in_yaml(write, tmp_path):
    lines = (f'region {word}:\nq -> "{word.replace(chr(34), 2 * chr(34))}" 50%\n' for word in SPECIAL_WORDS)
    lexadapt.convert_rules(write("a.rules", "".join(lines)), tmp_path / "a.yaml")
    for word in SPECIAL_WORDS:
        expanded = lexadapt.expand(parse_lexicon("w q"), rules=tmp_path / "a.yaml", region=word).lexicon
        assert {variant.phones for variant in expanded["w"]} == {("q",), (word,)}


def test_align_preserves_special_words_and_file_names(toy, write, tmp_path):
    forms = ["B AE1 N", "D UW1", "W AO1 T ER0", "N IY1 D", "B EH1 L", "TH AO1", "L ER1 N"]
    corpus, out = tmp_path / "mes données", tmp_path / "sortie é"
    write_utterance(corpus / "a b", SPECIAL_WORDS, forms)
    for suffix in (".wav", ".lab"):
        shutil.copy(corpus / f"a b{suffix}", corpus / os.fsdecode(b"caf\xe9" + suffix.encode()))
    words = write("é.tsv", "".join(f"{word}\t{form}\n" for word, form in zip(SPECIAL_WORDS, forms, strict=True)))
    (reason,) = lexadapt.align(corpus, words, toy / "exp/am", out).failures.values()
    assert "not UTF-8" in reason
    assert [span.label for span in read_tiers(out / "a b.TextGrid")["words"]] == SPECIAL_WORDS
    for written in (out, out / "words.ctm"):
        assert set(lexadapt.count(written).counts.group_by_word()) == set(SPECIAL_WORDS)


def test_decoding_and_reports_preserve_special_words_and_names(toy, write, tmp_path):
    forms = ["B AE1 N", "D UW1", "W AO1 T ER0", "N IY1 D", "B EH1 L", "TH AO1", "L ER1 N"]
    pronunciations = {word: [form] for word, form in zip(SPECIAL_WORDS, forms, strict=True)}
    corpus, out, am, lm = tmp_path / "mes données", tmp_path / "sortie é", toy / "exp/am", tmp_path / "é.arpa"
    write_corpus(corpus, 12, speakers=["Zoë K", "=sum", "<b>"], words=pronunciations)
    write("mes données/spk2region", "Zoë K\t../x\n=sum\t<b>\n<b>\tnull\n")
    correct_text = "".join(f"{word}\t{form}\n" for word, (form,) in pronunciations.items())
    words, incorrect = write("é.tsv", correct_text), write("<b>.tsv", correct_text.replace("L ER1 N", "T UW1 T"))
    lexadapt.learn_lm(corpus, lm, lexicon=words, order=1)
    decoded = lexadapt.decode(corpus, words, lm, am, out / "decoded", nj=1)
    assert {word for hypothesis in decoded.words.values() for word in hypothesis} == set(SPECIAL_WORDS)
    assert lexadapt.score(out / "decoded/ref.txt", out / "decoded").total.rate == 0
    lexadapt.compare(corpus, lm, am, [incorrect, words], out / "compared", acoustic_scale=0.1, word_penalty=1, nj=1)
    lexadapt.learn_prons(corpus, words, am, out / "learned", rounds=1, confusability=False, fallback=False, nj=1)
    assert set(lexadapt.read_lexicon(out / "learned/lexiconp.txt")) == set(SPECIAL_WORDS)
    assert len(list(out.glob("learned/*/lexiconp.txt"))) == 3
    assert not list(tmp_path.rglob("x"))
    for page in ((out / name / "report.html").read_text() for name in ("compared", "learned")):
        assert "&lt;b&gt;" in page
        assert page.count("<b>") == page.count("</b>")
