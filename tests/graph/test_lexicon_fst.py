"""Properties of L on random lexicons with homophones, prefixes, silence words and multi-byte words."""

import shutil
from collections import Counter
from itertools import product
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexadapt import check, prepare_k2, prepare_lang, update_lang
from tests.support.dicts import write_dict_dir
from tests.support.graphs import enumerate_named_paths, format_loop_grammar, read_symbol_table

PHONES = st.lists(st.sampled_from(["AH", "T", "SIL"]), min_size=1, max_size=3).map(tuple)
PARAMETERS = st.tuples(*map(st.sampled_from, ([1, 0.5, 0.01], [0.1, 0.8], [0.5, 2], [1, 1.25])))
LEXICONS = st.dictionaries(
    st.tuples(st.sampled_from(["a", "é", "日本", "#1x"]), PHONES), PARAMETERS, min_size=1, max_size=5
)
SILENCES = st.sampled_from([0.0, 0.3, "word-specific"])
START_SIL_PROB, END_AFTER_SILENCE, END_AFTER_SPEECH = 0.6, 1.5, 0.7


def format_entries(entries, number_count):
    return "".join(
        " ".join(map(str, [word, *parameters[:number_count], *phones])) + "\n"
        for (word, phones), parameters in entries.items()
    )


def build_lang(directory, entries, silence, position_dependent):
    shutil.rmtree(directory, ignore_errors=True)
    files = {"lexiconp": format_entries(entries, 1)}
    if silence == "word-specific":
        files["lexiconp_silprob"] = format_entries(entries, 4)
        files["silprob"] = f"<s> {START_SIL_PROB}\n</s>_s {END_AFTER_SILENCE}\n</s>_n {END_AFTER_SPEECH}\noverall 0.2\n"
    write_dict_dir(directory / "dict", **files)
    options = {
        "position_dependent_phones": position_dependent,
        "sil_prob": 0.5 if silence == "word-specific" else silence,
    }
    prepare_lang(directory / "dict", next(iter(entries))[0], None, directory / "lang", **options)
    return directory / "lang"


def add_position_suffixes(phones):
    return (
        [phones[0] + "_S"]
        if len(phones) == 1
        else [phones[0] + "_B", *(p + "_I" for p in phones[1:-1]), phones[-1] + "_E"]
    )


def compute_expected_paths(entries, silence, position_dependent):
    probs = Counter()
    for length in range(3):
        for sequence, silence_flags in product(
            product(entries, repeat=length), product([False, True], repeat=length + 1)
        ):
            is_word_specific = silence == "word-specific"
            sil_probs = (
                [START_SIL_PROB, *(entries[entry][1] for entry in sequence)]
                if is_word_specific
                else [silence] * (length + 1)
            )
            prob = prod(
                sil_prob if has_silence else 1 - sil_prob
                for sil_prob, has_silence in zip(sil_probs, silence_flags, strict=True)
            )
            prob *= prod(entries[entry][0] for entry in sequence)
            if is_word_specific:
                factors = [*(entries[entry][2:] for entry in sequence), (END_AFTER_SILENCE, END_AFTER_SPEECH)]
                prob *= prod(pair[not has_silence] for pair, has_silence in zip(factors, silence_flags, strict=True))
            labels = ["SIL"] * silence_flags[0]
            for (_, phones), has_silence in zip(sequence, silence_flags[1:], strict=True):
                labels += [*(add_position_suffixes(phones) if position_dependent else phones), *["SIL"] * has_silence]
            probs[" ".join(labels), " ".join(word for word, _ in sequence)] += prob
    return dict(+probs)


@given(LEXICONS, SILENCES, st.booleans())
def test_l_has_exactly_the_weighted_paths_of_the_lexicon(tmp_path, entries, silence, position_dependent):
    lang = build_lang(tmp_path / "case", entries, silence, position_dependent)
    expected = pytest.approx(compute_expected_paths(entries, silence, position_dependent), rel=1e-5)
    assert enumerate_named_paths(lang, "L.fst", 2) == expected
    without_disambig = Counter()
    for (phones, words), prob in enumerate_named_paths(lang, "L_disambig.fst", 2).items():
        if "#0" not in words.split():
            without_disambig[" ".join(phone for phone in phones.split() if phone[0] != "#"), words] += prob
    assert dict(without_disambig) == expected
    assert check(lang).problems == []


@given(LEXICONS, SILENCES)
def test_k2_l_has_same_paths_as_kaldi_l(tmp_path, entries, silence):
    build_lang(tmp_path / "case", entries, silence, False)
    name, sil_prob = ("lexiconp_silprob.txt", None) if silence == "word-specific" else ("lexiconp.txt", silence)
    prepare_k2(tmp_path / "case/dict" / name, tmp_path / "case/k2", sil_prob=sil_prob)
    expected = compute_expected_paths(entries, silence, False)
    assert enumerate_named_paths(tmp_path / "case/k2", "L.pt", 2) == pytest.approx(expected, rel=1e-5)
    assert check(tmp_path / "case/k2").problems == []


@given(LEXICONS, LEXICONS, st.sampled_from([0.0, 0.3]), st.booleans())
def test_update_matches_build_from_merged_lexicons(tmp_path, write, old, new, silence, position_dependent):
    lang = build_lang(tmp_path / "case", old, silence, position_dependent)
    update_lang(lang, write("case/lexiconp.txt", format_entries(new, 1)), tmp_path / "case/new")
    expected = compute_expected_paths(old | new, silence, position_dependent)
    assert enumerate_named_paths(tmp_path / "case/new", "L.fst", 2) == pytest.approx(expected, rel=1e-5)
    assert read_symbol_table(lang / "words.txt").items() <= read_symbol_table(tmp_path / "case/new/words.txt").items()
    assert check(tmp_path / "case/new").problems == []


@settings(max_examples=30)
@given(LEXICONS, SILENCES, st.booleans())
def test_l_disambig_composed_with_loop_grammar_is_determinizable(kaldi, tmp_path, entries, silence, position_dependent):
    lang = build_lang(
        tmp_path / "case", entries | {("<silence>", ("SIL",)): (1, 0.5, 1, 1)}, silence, position_dependent
    )
    words = read_symbol_table(lang / "words.txt")
    (lang / "G.txt").write_text(
        format_loop_grammar({word.replace("#1x", "x"): word_id for word, word_id in words.items()})
    )
    pipeline = "fstcompile G.txt | fstarcsort | fsttablecompose L_disambig.fst - | fstdeterminizestar --max-states=5000"
    info = kaldi(f"{pipeline} --use-log=true | fstinfo", lang)
    assert int(info.split("# of states")[1].split()[0]) > 1
