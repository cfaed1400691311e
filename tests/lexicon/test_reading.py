import pickle

import pytest

from lexadapt import LexadaptError, read_lexicon
from lexadapt.lexicon.lexicon import Pronunciation, SilenceProbs
from tests.support.dialects import to_prob_table

PLAIN_TSV = "cat\tk æ t\nroute\tɹ u t\nroute\tɹ aʊ t\nvoilà\tv w a l a\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", PLAIN_TSV.replace("\t", "  ")),
        ("a.txt", PLAIN_TSV.replace("\n", " \r\n\r\n").encode("utf-8-sig")),
        ("a.txt", PLAIN_TSV.encode("utf-16")),
        ("a.tsv", "Word\tPronunciation\n" + PLAIN_TSV.rstrip()),
        ("a.csv", PLAIN_TSV.replace("\t", ", ")),
        ("a.csv", "word;phones\n" + PLAIN_TSV.replace("\t", ";")),
        ("a.csv", '"cat","k æ t"\nroute(1),ɹ u t\nroute(2),ɹ aʊ t\nvoilà,v w a l a\n'),
        ("a.dict", ";;; notes\ncat k æ t # a pet\nroute ɹ u t\nroute(2) ɹ aʊ t\nvoilà v w a l a\n"),
        ("a.txt", "cat [cat] k æ t\nroute [] ɹ u t\nroute ɹ aʊ t\nvoil\\303\\240 v w a l a\n"),
        ("a.txt", "cat\t/kæt/\nroute\t/ɹut/, /ɹa͡ʊt/\nvoilà\t/vwa.la/\n"),
    ],
)
def test_encodings_and_formats_read_like_plain_tsv(write, name, content):
    table = to_prob_table(read_lexicon(write(name, content)))
    without_ties = {word: {phones.replace("\u0361", ""): p for phones, p in row.items()} for word, row in table.items()}
    assert without_ties == to_prob_table(read_lexicon(write("clean.tsv", PLAIN_TSV)))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("oeuf\t9 f\neux\t2\ny\t1\n", {"oeuf": {"9 f": 1}, "eux": {"2": 1}, "y": {"1": 1}}),
        ("oeuf 9 f\neux 2\ny 1 t\n", {"oeuf": {"9 f": 1}, "eux": {"2": 1}, "y": {"1 t": 1}}),
        ("sea 1.0 S IY\nsee\t0.4 S IY\nsee 0,1 S\n", {"sea": {"S IY": 1}, "see": {"S IY": 0.8, "S": 0.2}}),
        ("a 1 AH\nb 1 B IY\n", {"a": {"AH": 1}, "b": {"B IY": 1}}),
        ("nan n a n\nnull nan a\n#1 w a n\n", {"nan": {"n a n": 1}, "null": {"nan a": 1}, "#1": {"w a n": 1}}),
        ("a\u3000b x y\nvoilà v w a\n", {"a\u3000b": {"x y": 1}, "voilà": {"v w a": 1}}),
        ("chin\t/tʃ ɪ n/\ncat\t[K AE1 T]\n", {"chin": {"tʃ ɪ n": 1}, "cat": {"K AE1 T": 1}}),
        ("far\t/fɑ(ɹ)/\n", {"far": {"f ɑ ɹ": 0.5, "f ɑ": 0.5}}),
        ("中\tzhōng\n国\tguó\n", {"中": {"zhōng": 1}, "国": {"guó": 1}}),
        ("a\tAH\na(2)\tEY\nnew york\tN UW\n", {"a": {"AH": 0.5, "EY": 0.5}, "new york": {"N UW": 1}}),
        ("ad hoc\ta d h o k\n", {"ad hoc": {"a d h o k": 1}}),
    ],
)
def test_probabilities_are_distinguished_from_digit_phones(write, content, expected):
    assert to_prob_table(read_lexicon(write("words.txt", content))) == expected


def test_weighted_and_unweighted_lines_can_be_mixed(write):
    lexicon = read_lexicon(write("a.dict", "da 1 0.0 0.0 0.0 d a\nnet n e t\n"))
    assert lexicon["da"][0].silence.clamp() == SilenceProbs(0.01, 1, 1)
    assert lexicon["net"][0].phones == ("n", "e", "t")
    assert "1 line without a probability got 1" in lexicon.notes[0]


def test_unnormalized_word_switches_lexicon_to_peak_scale(write):
    lexicon = read_lexicon(write("a.tsv", "a\t0.75\tx\na\t0.25\ty\nb\t0.3\tz\n"))
    assert [lexicon.get_weights(word, "peak") for word in "ab"] == [[1, 0.333333], [0.3]]


def test_unusual_space_in_word_is_reported_with_line_and_code_point(write):
    (note,) = read_lexicon(write("a.txt", "a x\nb\u3000c x y\n")).notes
    assert "a.txt:2:" in note
    assert "U+3000" in note


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "a.txt: the lexicon is empty"),
        ("a.txt", "a AH\nb\n", "a.txt:2: 'b' has no phones"),
        ("lexiconp.txt", "a 1 AH\nb 0 B\n", "lexiconp.txt:2: the probability of 'b' is '0'"),
        ("a.tsv", "a\t1\tAH\nb\tNaN\tB\n", "a.tsv:2: the probability of 'b' is 'NaN'"),
        ("a.txt", "a 0.5 AH\nb nan B\n", "a.txt:2: the probability of 'b' is 'nan'"),
        ("a.txt", "a 1.5 AH\n", "a.txt:1: the probability of 'a' is '1.5'"),
        ("a.txt", "a AH\ny 1 t\n", "a.txt:2: '1' after 'y' could be a probability or a phone"),
        ("a.txt", "a AH\nb B\u00a0IY\n", "a.txt:2: .*U\\+00A0"),
        ("a.txt", "a AH\ncafé K\n".encode("latin1"), "a.txt:2: byte 0xE9.*`encoding`"),
        ("a.txt", "a AH\nb\u00a0B\n", "a.txt:2: .*Replace U\\+00A0 with plain spaces"),
        ("a.txt", "a AH\n# added in May\nb B\n", "a.txt:2: this looks like a comment"),
        ("a.csv", "k æ t,cat\nd ɔ ɡ,dog\n", "a.csv:1: 'k æ t' looks like phones"),
        ("a.tsv", "cat\tk æ t, k ɛ t\n", "a.tsv:1: 't,' looks like the end of a variant"),
        ("a.tsv", "слово\tтранскрипция\nда\td a\nон\to n\n", "a.tsv:1: this looks like a title"),
        ("a.txt", "a AH 0.5\n", "a.txt:1: the number '0.5' is among the phones"),
        ("a.htk", 'a AH\nb "B IY"\n', "a.htk:2: a phone of 'b' contains a space"),
        ("a.htk", "id,word,phones\n1,a,AH\n2\n", "a.htk:3: the line has no word"),
        ("a.tsv", "".join(f"a\tp{index} q\n" for index in range(1001)), "a.tsv:1001: 'a' has 1,001 variants"),
        ("a.txt", "a " + "AH " * 1001, "the limit is 1,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_invalid_input_raises_with_line_and_hint(write, name, content, message):
    with pytest.raises(LexadaptError, match=message) as raised:
        read_lexicon(write(name, content))
    assert raised.value.mend


@pytest.mark.parametrize(
    ("name", "word", "phones"),
    [
        ("cmudict/cmudict.dict", "aalborg", "AO1 L B AO0 R G"),
        ("britfone/britfone.main.3.0.1.csv", "WATER", "w ˈɔː t ə"),
        ("ipa-dict/nl.txt", "water", "ʋ ˈaː t ə r"),
        ("rcrl/rcrl_apd.1.4.1.txt", "uit", "9y t"),
        ("iceprondict/ice_pron_dict_northeast_clear.csv", "fjöllum", "f j 9 t l Y m"),
        ("mfa/english_uk_mfa.dict", "daddy", "d a dʲ i"),
        ("wikipron/por_latn_po_broad.tsv", "taça", "t a s ɐ"),
    ],
)
def test_public_lexicons_are_read_with_default_options(lexicons, name, word, phones):
    assert " ".join(read_lexicon(lexicons / name)[word][0].phones) == phones


def test_lookup_and_iteration_build_equal_records(write):
    path = write("a.dict", "a AH0 # article\nb  B  IY1\na(2) EY1\na(3) AH0\n")
    expected = {
        "a": (Pronunciation(("AH0",), 0.5, comment="article", line=1), Pronunciation(("EY1",), 0.5, line=3)),
        "b": (Pronunciation(("B", "IY1"), line=2),),
    }
    unbuilt, partly_built = read_lexicon(path), read_lexicon(path)
    assert partly_built["a"] == expected["a"]
    for lexicon in (pickle.loads(pickle.dumps(unbuilt)), unbuilt, partly_built):
        assert lexicon.list_phones() == ["AH0", "B", "EY1", "IY1"]
        assert list(lexicon.variants.items()) == list(expected.items())
        assert repr(lexicon.variants) == repr(expected)
        assert lexicon.list_phones() == ["AH0", "B", "EY1", "IY1"]
    assert "dropped duplicate pronunciations: a (line 4)" in unbuilt.notes[0]


def test_large_lexicon_is_fully_validated_before_lookup(write):
    text = "".join(f"w{index} A B\n" for index in range(30_000))
    with pytest.raises(LexadaptError, match=r"a.dict:30001: the number '0.5'"):
        read_lexicon(write("a.dict", text + "z A 0.5\n"))
