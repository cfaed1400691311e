import pytest

import lexadapt
from lexadapt import LexadaptError

LEXICON = "and\t0.5\ta n d\nand\t0.3\tn\nand\t0.2\ta n\nhand\t0.6\th a n d\nhand\t0.3\th a n\nhand\t0.1\ta n d\n"
COUNTS = "word\tphones\n" + "and\tn\n" * 3 + "and\ta n\nhand\ta n d\nhand\th a n d\n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"keep_all": True}, "n an han and"),
        ({"counts": "counts", "min_count": 2}, "n"),
        ({"min_prob": 0.25}, "n han"),
        ({"function_words": "function"}, "n an"),
        ({"confirmed": "counts"}, "n an and"),
        ({"confirmed": "counts", "min_count": 2}, "n"),
        ({"mass": 0.8}, "n han"),
        ({"budget": 1.5, "frequencies": "frequencies"}, "n"),
        ({"frequencies": "frequencies"}, "n an"),
        ({"lm": "lm"}, "n an"),
        ({"min_prob": 1, "canonical": "canonical"}, "han"),
    ],
)
def test_each_criterion_keeps_expected_variants(write, tmp_path, monkeypatch, options, expected):
    monkeypatch.chdir(tmp_path)
    lexadapt.count(write("transcriptions", COUNTS), "counts")
    write("function", "AND\nthe\n")
    write("frequencies", "    900 and\n     10 hand\n")
    write("canonical", "hand h a n\nhand h a n d\n")
    write("lm", "\\data\\\nngram 1=2\n\n\\1-grams:\n-0.1\tAND\t-0.3\n-2\tHAND\n\n\\end\\\n")
    result = lexadapt.prune(write("in.tsv", LEXICON), "out.tsv", **options).lexicon
    assert " ".join("".join(v.phones) for word in result for v in result[word][1:]) == expected
    assert all(
        sum(v.prob for v in variants) == pytest.approx(1) for variants in lexadapt.read_lexicon("out.tsv").values()
    )


def test_homophone_of_more_frequent_word_is_kept(write):
    lexicon = write("in.tsv", LEXICON)
    assert not lexadapt.prune(lexicon, frequencies=write("f", "word,count\nand,1\nhand,9000\n")).removed.count(
        ("hand", tuple("and"))
    )
    with pytest.raises(LexadaptError, match="`min_count` needs counts"):
        lexadapt.prune(lexicon, min_count=2)


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("frequencies", "and 12.345\nhand 900\n", "thousands"),
        ("frequencies", "and n/a\nhand 900\n", "input:1"),
        ("canonical", "and A N D\n", "phones that the lexicon lacks"),
        ("lm", "and 3\n", "ARPA"),
    ],
)
def test_invalid_input_file_raises(write, option, content, message):
    with pytest.raises(LexadaptError, match=message):
        lexadapt.prune(write("in.tsv", LEXICON), **{option: write("input", content)})


def test_multiwords_file_is_copied_and_existing_file_is_backed_up(write, tmp_path):
    write("a/multiwords.tsv", "a a\t1\tp\tq\n")
    write("b/multiwords.tsv", "existing\n")
    lexadapt.prune(write("a/lexiconp.txt", "a 1 p\n"), tmp_path / "b/lexiconp.txt")
    assert [path.read_text() for path in sorted(tmp_path.glob("b/multi*"))] == ["a a\t1\tp\tq\n", "existing\n"]
