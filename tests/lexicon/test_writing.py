import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexadapt import LexadaptError, Lexicon, read_lexicon, write_lexicon
from lexadapt.lexicon.lexicon import Pronunciation, merge_variants
from tests.support.dialects import parse_lexicon, to_prob_table

WORDS = st.sampled_from(["a", "Zoë", "'em", "nan", "null", "1", "=sum", '"', "<b>", "#1", "a\\b", "日本", "0.5"])
PHONES = st.lists(st.sampled_from(["a", "9", "1", "3:", "r\\", "t͡ʃ", "{", "@", "AH0", '"a']), min_size=1, max_size=3)
VARIANTS = st.lists(st.tuples(PHONES, st.sampled_from([1, 0.5, 0.123456, 1e-5])), min_size=1, max_size=3)


@pytest.mark.parametrize("name", ["kaldi", "kaldip", "kaldi-silprob", "cmudict", "sphinx", "mfa", "htk", "tsv"])
@given(st.dictionaries(WORDS, VARIANTS, min_size=1, max_size=5))
def test_round_trip_preserves_representable_data(tmp_path, name, entries):
    lexicon = Lexicon(
        {w: merge_variants([Pronunciation(tuple(p), prob) for p, prob in vs]) for w, vs in entries.items()}
    )
    notes = write_lexicon(lexicon, tmp_path / "out", name)
    before, after = to_prob_table(lexicon), to_prob_table(read_lexicon(tmp_path / "out", name))
    assert {word: set(row) for word, row in after.items()} == {word: set(row) for word, row in before.items()}
    has_same_probs = all(after[word] == pytest.approx(row, abs=1e-5) for word, row in before.items())
    assert has_same_probs or (name in ("kaldi", "cmudict", "sphinx") and "cannot store the probabilities" in notes[0])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lexiconp.txt", "a\t0.7\tAH\na\t0.123456789\tEY\n"),
        ("lexiconp_silprob.txt", "a\t1\t0.25\t1.5\t0.75\tAH\n"),
        ("a.dict", "a\t0.99\t0.25\t1.5\t0.75\tAH\nb\t0.00001\tB\n"),
        ("a.htk", "\\'em\t[them]\t0.5\tAH M\n</s>\t[]\t1\tsil\n"),
    ],
)
def test_round_trip_preserves_numbers_and_optional_fields(write, tmp_path, name, text):
    assert write_lexicon(read_lexicon(write(name, text)), tmp_path / "out" / name) == []
    assert (tmp_path / "out" / name).read_text() == text


def test_cmudict_round_trip_drops_only_duplicates(lexicons, tmp_path):
    original = lexicons / "cmudict/cmudict.dict"
    write_lexicon(read_lexicon(original), tmp_path / "out", "cmudict")
    missing_lines = set(original.read_text().split("\n")) - set((tmp_path / "out").read_text().split("\n"))
    assert {line.split()[0] for line in missing_lines} == {"mormonism(2)", "tribalism(2)"}


def test_unrepresentable_data_is_reported_in_notes(write, tmp_path):
    lexicon = read_lexicon(write("a.dict", "a\t1\t0.2\t1.1\t0.9\tAH\na\t0.5\t0.2\t1.1\t0.9\tEY\n"))
    notes = " ".join(write_lexicon(lexicon, tmp_path / "out.dic"))
    assert "the probabilities of 1 word: a" in notes
    assert "the silence probabilities of 1 word: a" in notes


@pytest.mark.parametrize(
    ("entry", "message"), [("a # x", "`# hash`"), ("a x_B", "`x_B x-B`"), ("#0 x", "reserves the word '#0'")]
)
def test_reserved_symbols_raise_only_in_formats_that_reserve_them(tmp_path, entry, message):
    with pytest.raises(LexadaptError, match=message):
        write_lexicon(parse_lexicon(entry), tmp_path / "lexiconp.txt")
    assert not list(tmp_path.iterdir())
    write_lexicon(parse_lexicon(entry), tmp_path / "a.tsv")
    assert to_prob_table(read_lexicon(tmp_path / "a.tsv")) == to_prob_table(parse_lexicon(entry))
