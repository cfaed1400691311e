import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from lexadapt import parse_rules
from lexadapt.rules.rewriter import Rewriter, VariantSearchOptions
from tests.support.enumeration import enumerate_variants

ATOM = st.sampled_from(["a", "b", "c", "[V]", "[-V]", "{a c}", "[any]"])
ITEM = st.one_of(
    ATOM, st.sampled_from(["#", "{b #}", "{not a}", "{not c #}"]), ATOM.map("({})".format), ATOM.map("{}*".format)
)
SIDE = st.lists(ITEM, max_size=2).map(" ".join).filter(lambda side: side != "# #")
OUTPUT = st.sampled_from(["a", "b", "c", "∅", "a b", "c c"])
OUTCOMES = st.one_of(OUTPUT, OUTPUT.map("{} 30%".format), st.builds("{} 20% | {} 45%".format, OUTPUT, OUTPUT))
CONTEXT = st.one_of(
    st.just(""), st.builds("/ {} _ {}".format, SIDE, SIDE), st.builds("from {} <{}> {}".format, SIDE, ATOM, SIDE)
)
FOCUS = st.one_of(ATOM, ATOM, st.just("∅"), st.builds("{} {}".format, ATOM, ATOM))
RULE = st.builds("{} -> {} {}".format, FOCUS, OUTCOMES, CONTEXT)
RULES = st.lists(
    st.tuples(st.sampled_from(["", "", "first match:\n", "ordered:\n"]), RULE).map("".join), min_size=1, max_size=3
)
WORD = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(tuple)


def build_tractable_case(lines, phones):
    assume(sum(line.count("∅ ->") for line in lines) <= 1 and sum("%" in line for line in lines) <= 2)
    assume(not ("∅ ->" in "".join(lines[:-1]) and "%" in "".join(lines)))
    assume("%" not in lines[-1] or len(lines) * len(phones) <= 4)
    rules = parse_rules("\n".join(["class V = a", *lines]))
    expected = enumerate_variants(rules, phones)
    assume(len(expected) <= 200)
    return Rewriter(rules, [("w", [(phones, 1.0)])], None), expected


@settings(max_examples=400)
@given(RULES, WORD)
def test_wide_beam_matches_enumeration(lines, phones):
    rewriter, expected = build_tractable_case(lines, phones)
    (variants,) = rewriter.generate_variants(VariantSearchOptions(1000, 4000))
    assert dict(variants) == pytest.approx(dict(expected))
    assert [prob for _, prob in variants] == pytest.approx(sorted(expected.values(), reverse=True))


@given(RULES, WORD)
def test_derivations_end_in_variant_and_sum_to_its_probability(lines, phones):
    rewriter, expected = build_tractable_case(lines, phones)
    for (form, _), derivations in rewriter.trace_derivations(0, VariantSearchOptions(1000, 4000), 10**6):
        assert {derivation.phones for derivation in derivations} == {form}
        assert sum(derivation.prob for derivation in derivations) == pytest.approx(expected[form])


def test_narrow_beam_finds_best_of_exponentially_many_variants():
    rules = parse_rules("a -> b 10%\nc -> d 80%")
    (variants,) = Rewriter(rules, [("w", [(("a",) * 30 + ("c",), 1.0)])], None).generate_variants(
        VariantSearchOptions(2, 8)
    )
    assert [form[-2:] for form, _ in variants] == [("a", "d"), ("a", "c")]
    assert [prob for _, prob in variants] == pytest.approx([0.9**30 * 0.8, 0.9**30 * 0.2])


def test_duplicate_variants_from_two_base_forms_are_summed():
    bases = [(("a", "t"), 0.6), (("a", "d"), 0.4)]
    (variants,) = Rewriter(parse_rules("t -> d 50%"), [("w", bases)], None).generate_variants(
        VariantSearchOptions(5, 20)
    )
    assert dict(variants) == pytest.approx({("a", "d"): 0.7, ("a", "t"): 0.3})
