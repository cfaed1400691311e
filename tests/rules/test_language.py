import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexadapt import LexadaptError, Lexicon, expand, parse_rules, read_rules
from lexadapt.base.text import normalize_nfc
from lexadapt.rules.tokens import quote_symbol
from tests.support.dialects import parse_lexicon, to_prob_table


def expand_word(rules, phones, word="w", **options):
    return to_prob_table(
        expand(parse_lexicon(f"{word} {phones}"), rules=parse_rules(rules), max_variants=20, **options).lexicon
    )[word]


@pytest.mark.parametrize(
    ("rules", "phones", "expected"),
    [
        ("k -> k 50% | x 30% | ∅ 20% / _ #", "k a k", {"k a k": 0.5, "k a x": 0.3, "k a": 0.2}),
        ("ə -> ʌ | nothing optional / _#", "m i r ə", {"m i r ə": 1 / 3, "m i r ʌ": 1 / 3, "m i r": 1 / 3}),
        ("t → ɾ 0,8 / [vowel]_[vowel]", "t a t a", {"t a ɾ a": 0.8, "t a t a": 0.2}),
        ("class V = a e\n{b, d} -> {p, t} / [V] _ {[-V] #}", "b a b d e d", {"b a p d e t": 1}),
        ("class A = b d\nclass B = p t\n[A] -> [B]", "d a b", {"t a p": 1}),
        ("[voiced obstruent] -> ∅", "m b z s a", {"m s a": 1}),
        ("∅ -> ə / l _ m", "f i l m", {"f i l ə m": 1}),
        ("a -> e / _ [consonant]* i", "a t a s t i", {"a t e s t i": 1}),
        ("a -> e / # (s) t _", "s t a t a", {"s t e t a": 1}),
        ("s k -> k s", "a s k", {"a k s": 1}),
        ("a -> a a", "a", {"a a": 1}),
        ("a -> b / b _", "b a a", {"b b a": 1}),
        ("a -> b\nb -> c", "a b", {"c c": 1}),
        ("first match:\na -> b\nb -> c\na -> d", "a b", {"b c": 1}),
        ("a -> b\nb -> c from <b>", "a b", {"b c": 1}),
        ("a -> ∅ 50%", "a a b", {"a a b": 0.25, "a b": 0.5, "b": 0.25}),
        ("a -> ∅", "a a", {"a": 1}),
        ("stress ignored\nAH -> IH\n∅ -> AH / L _ M", "AH1 L M AH0", {"IH1 L AH0 M IH0": 1}),
        ("stress ignored\nAH0 -> IH", "AH1 AH0", {"AH1 IH0": 1}),
        ('"#" -> "{" | 9 / "_" _ r\\', "_ # r\\", {"_ { r\\": 0.5, "_ 9 r\\": 0.5}),
        ("ã -> õ", "a\u0303 o\u0303", {"o\u0303 o\u0303": 1}),
    ],
)
def test_rules_produce_expected_variants(rules, phones, expected):
    assert expand_word(rules, phones) == pytest.approx(expected, abs=1e-6)


def test_spelled_context_matches_letters():
    lexicon = parse_lexicon("phat f a t; fat f a t; Phone f o n; cats k a t s; tip t i p; not n o t")
    rules = parse_rules("f -> ɸ spelled <ph>\na -> e spelled _ ts #")
    table = to_prob_table(expand(lexicon, rules=rules).lexicon)
    assert [*table["phat"], *table["fat"], *table["Phone"], *table["cats"]] == ["ɸ a t", "f a t", "ɸ o n", "k e t s"]


def test_region_selects_shared_and_regional_rules():
    rules = "a -> e\nregion North, east:\nb -> p\nregion south:\nb -> v\nall regions:\ne -> i / _ p"
    assert expand_word(rules, "a b", region="north") == expand_word(rules, "a b", region="east") == {"i p": 1}
    assert expand_word(rules, "a b", region="south") == {"e v": 1}
    assert expand_word(rules, "a b") == {"e b": 1}
    with pytest.raises(LexadaptError, match="Choose from North, east, south"):
        expand_word(rules, "a b", region="west")


def test_cross_word_and_unmatched_rules_are_reported():
    notes = expand(parse_lexicon("w a t"), rules=parse_rules("t -> d / _ # a\nq -> k\na -> e", "r.txt")).notes
    assert notes[0].startswith("r.txt:1: a lexicon cannot represent")
    assert notes[1:] == ["r.txt:2: this rule matched no word: q -> k"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("a -> b 0%", "the probability is '0%'"),
        ("a -> b 0", "'0' is not a valid probability"),
        ("a -> b nan", "'nan' is not a valid probability"),
        ("a -> b 80", "'80' is not a valid probability"),
        ("a -> b 1.5", "the probability is '1.5'"),
        ("a -> b 70% | c 70%", "sum to 140%"),
        ("a -> ", "the replacement phones or ∅"),
        ("a > b", "expected an arrow, found '>'"),
        ("a -> b / c", "`_`"),
        ("a -> b, c", "Put \\| between competing outcomes"),
        ("a -> b / _ #  # final", "A comment after a rule starts with `;`"),
        ("a -> b # why", "A comment after a rule starts with `;`"),
        ("a -> b / [vowl] _", r"Did you mean \[vowel\]"),
        ("a -> b / {c d _", "found '_'"),
        ("{a b} -> {c d e}", "same size"),
        ("[voiced] -> [voiceless]", "List them"),
        ("lexadapt rules 2", "format version 2"),
    ],
)
def test_invalid_rule_raises_with_line_and_hint(write, rule, message):
    with pytest.raises(LexadaptError, match=rf"r\.txt:3: .*{message}") as error:
        read_rules(write("r.txt", f"# Comment\nx -> y\n{rule}\n"))
    assert error.value.mend


def test_unbounded_growth_raises():
    with pytest.raises(LexadaptError, match=r"make 'w' over 4 times as long"):
        expand_word("a -> a a\n" * 40, "a")


SPECIAL_SYMBOLS = st.text('ab019#_%"“”;,.:|/\\*(){}[]<>-=→∅Øã@', min_size=1, max_size=4) | st.sampled_from(
    ["class", "from", "nan", "input"]
)


@given(st.lists(SPECIAL_SYMBOLS, min_size=3, max_size=3, unique_by=normalize_nfc))
def test_quoted_symbols_parse_as_phones(symbols):
    a, b, c = map(quote_symbol, symbols)
    rules = parse_rules(f"class C = {c} {b}\n{a} -> {b} {c} 100% / {{{c} #}} _ ([C]) {c} from <{a}> ; note")
    result = expand(Lexicon.from_phones([("w", [symbols[0], symbols[2]])]), rules=rules).lexicon
    assert result["w"][0].phones == (symbols[1], symbols[2], symbols[2])


@given(st.text('ab #_%"{}[]()<>|*/;,.05→∅:=\n', max_size=25))
def test_arbitrary_text_parses_or_raises_with_line(text):
    try:
        assert parse_rules(f"a -> b\n{text}").rules
    except LexadaptError as error:
        assert error.line >= 2
