"""The `adapt` job."""

import json
import os
import re
import subprocess
from functools import partial

import pytest

import lexadapt
from lexadapt import LexadaptError, Lexicon, check, expand, prepare_k2, prepare_lang, read_lexicon, write_lexicon
from tests.support.dialects import apply_dialect_rules, make_dialect_pair, parse_lexicon, to_prob_table
from tests.support.dicts import read_tree, write_dict_dir
from tests.support.graphs import enumerate_named_paths, read_symbol_table

adapt = partial(lexadapt.adapt, method="tbl")


def map_words(lexicon, transform):
    return Lexicon({transform(word): variants for word, variants in lexicon.items()}, lexicon.scale)


@pytest.fixture
def files(tmp_path):
    source, target = make_dialect_pair()
    write_lexicon(source, tmp_path / "source.tsv")
    write_lexicon(map_words(target, str.upper), tmp_path / "target.tsv")
    with (tmp_path / "target.tsv").open("a") as file:
        file.write("ZORVEX\tz o v e k s\nZORVEX\tz o v i k s\nAD HOC\ta d o k\n")
    return tmp_path / "source.tsv", tmp_path / "target.tsv"


def test_adapt_command_writes_consistent_and_reproducible_output(cli, files, tmp_path):
    status, out, err = cli("adapt", *files, "out", "--method", "tbl")
    assert status == 0
    assert re.search(r"after: adapted +100\.0% +100\.0%", out)
    assert "r -> ∅ / _ {[consonant] #}" in out
    assert "only to train a new model" in out
    assert "Learning rules" in err
    directory = tmp_path / "out"
    source, result = read_lexicon(files[0]), read_lexicon(directory / "lexiconp.txt")
    assert list(result) == [*source, "zorvex"]
    assert all(result[word][0].phones == apply_dialect_rules(word) for word in source)
    assert len(result["zorvex"]) == 2
    assert (directory / "failures.tsv").read_text().startswith("ad hoc\t")
    assert all(check(directory / name).problems == [] for name in ("dict", "lang", "lang_k2"))
    assert to_prob_table(expand(source, rules=directory / "rules.txt").lexicon) == to_prob_table(
        expand(source, model=directory).lexicon
    )
    assert read_tree(prepare_lang(directory / "dict", "<unk>", None, tmp_path / "recompiled").directory) == read_tree(
        directory / "lang"
    )

    first_run = read_tree(directory)
    assert (
        json.loads(cli("adapt", *files, "out", "--method", "tbl", "--json").out)["held_out"]["after"]["word_errors"]
        == 0
    )
    assert read_tree(directory) == first_run


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("", "target.tsv: the lexicon is empty"),
        ("qqq\tk\n", "shares no word with"),
        ("ba\t0\tb a\n", "target.tsv:1: the probability of 'ba' is '0'"),
        ("ba\tb #\n", "`# hash`"),
    ],
)
def test_invalid_input_exits_with_message_and_no_output(cli, write, tmp_path, target, message):
    status, out, err = cli("adapt", write("source.tsv", "ba\tb a\n"), write("target.tsv", target), "out")
    assert (status, out) == (1, "")
    assert message in err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["source.tsv", "target.tsv"]


def test_neural_method_writes_rules_and_predicts_word_list(cli, write, tmp_path):
    source, target = make_dialect_pair(330, 300)
    write_lexicon(source, tmp_path / "source.tsv")
    write_lexicon(target, tmp_path / "target.tsv")
    write("words.txt", f"Tabarpo\n{next(iter(source)).upper()}\n日本\n")
    status, out, _ = cli("adapt", "source.tsv", "target.tsv", "out", "--words", "words.txt")
    assert status == 0
    assert re.search(
        r"Predicted 1 word by G2P in the \w+.* Held-out word accuracy: G2P in the target: .*then conversion: ", out
    )
    assert "rules only" in out
    assert "r -> ∅" in (tmp_path / "out/rules.txt").read_text()
    result = read_lexicon(tmp_path / "out/lexiconp.txt")
    assert list(result) == [*source, "tabarpo"]
    assert result["tabarpo"][0].phones == apply_dialect_rules("tabarpo")
    assert (tmp_path / "out/failures.tsv").read_text().startswith("日本\t")


@pytest.mark.parametrize("input", ["gp2p", "g2p"])
def test_special_tokens_in_word_list_are_not_predicted(tmp_path, input):
    result = adapt(
        *make_dialect_pair(80, 60), tmp_path / "out", words=["<s>", "<unk>", "!SIL", "#0", "lopi"], input=input
    )
    assert result.counts["predicted"] == 1
    assert {"<unk> SPN", "!SIL SIL", "lopi l o p i"} <= set((tmp_path / "out/dict/lexicon.txt").read_text().split("\n"))


def test_tiny_lexicons_are_adapted_without_held_out_evaluation(tmp_path):
    result = adapt(parse_lexicon("ba b a; ab a b; <unk> spn"), parse_lexicon("ba p a"), tmp_path / "out")
    assert result.held_out is None
    assert to_prob_table(result.lexicon) == {"ba": {"p a": 1}, "ab": {"a p": 1}, "<unk>": {"spn": 1}}
    assert "not measured" in (tmp_path / "out/report.html").read_text()


def test_like_preserves_symbol_ids_of_trained_model(tmp_path, write):
    source, target = make_dialect_pair(120, 100)
    words = list(source)
    trained_lexicon = "<UNK> SPN\n!SIL SIL\nOLD ɾ ə\n" + "".join(
        f"{word.upper()} {' '.join(word)}\n" for word in words[:-1]
    )
    phones = "".join(f"{phone}\n" for phone in [*source.list_phones()[::-1], "ɾ", "ə"])
    write_dict_dir(tmp_path / "dict", lexiconp=None, lexicon=trained_lexicon, nonsilence_phones=phones)
    kaldi = prepare_lang(
        tmp_path / "dict", "<UNK>", None, tmp_path / "kaldi", num_nonsil_states=1, sil_prob=0.2
    ).directory
    icefall = prepare_k2(tmp_path / "dict/lexicon.txt", tmp_path / "icefall").directory
    write("kaldi/G.fst", "a graph")
    result = adapt(source, target, tmp_path / "out", like=[kaldi, icefall])

    lang, lang_k2 = tmp_path / "out/lang", tmp_path / "out/lang_k2"
    for output_lang, trained_lang, table in ((lang, kaldi, "phones.txt"), (lang_k2, icefall, "tokens.txt")):
        assert read_symbol_table(trained_lang / table).items() <= read_symbol_table(output_lang / table).items()
    assert read_symbol_table(lang / "words.txt") == {
        **read_symbol_table(kaldi / "words.txt"),
        words[-1]: len(words) + 6,
    }
    assert read_symbol_table(lang_k2 / "words.txt") == read_symbol_table(icefall / "words.txt")
    assert all(
        (lang / name).read_bytes() == (kaldi / name).read_bytes() for name in ("topo", "G.fst", "phones/sets.int")
    )
    changed = next(word for word in words[100:] if tuple(word) != apply_dialect_rules(word))
    pronunciations = {phones for phones, word in enumerate_named_paths(lang_k2, "L.pt", 1) if word == changed.upper()}
    assert " ".join(apply_dialect_rules(changed)) in pronunciations
    assert " ".join(changed) not in pronunciations
    assert enumerate_named_paths(lang, "L.fst", 1)["ɾ_B ə_E", "OLD"] == pytest.approx(0.64)
    assert check(tmp_path / "out/dict").problems == []
    assert list(read_lexicon(tmp_path / "out/not-in-lang_k2.txt")) == words[-1:]
    assert any(f"lang_k2 omits 1 word that {icefall} lacks" in note for note in result.notes)


def test_like_rejects_unknown_phones_unless_they_are_mapped(tmp_path, write):
    source, target = make_dialect_pair()
    model = prepare_k2(source, tmp_path / "model").directory
    with pytest.raises(LexadaptError, match=r"phones that the model lacks.*ɾ \(in 14, .*`ɾ r`"):
        adapt(source, target, tmp_path / "out", like=model)
    assert not (tmp_path / "out").exists()
    result = adapt(source, target, tmp_path / "out", like=model, phone_map=write("map", "ɾ d\nə e\n"))
    assert result.compatible_lang_dirs == {"lang": None, "lang_k2": model}


def test_report_renders_in_browser_and_escapes_words(chromium, tmp_path):
    source, target = (map_words(lexicon, "<b>{}".format) for lexicon in make_dialect_pair())
    adapt(source, target, tmp_path / "out")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync" + " --no-sandbox" * (os.geteuid() == 0)
    command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    page = subprocess.run(
        [*command, (tmp_path / "out/report.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert re.search(r"<svg.*Number of rules.*</svg>", page, re.DOTALL)
    assert not re.search(r'(src|href)="(?!#)', page)


@pytest.mark.parametrize(
    ("source", "target", "word", "phones"),
    [
        ("cmudict/cmudict.dict", "britfone/britfone.main.3.0.1.csv", "harped", "h ˈɑː p t"),
        ("ipa-dict/nl.txt", "rcrl/rcrl_apd.1.4.1.txt", "zeilboot", "s @i l b u@ t"),
    ],
)
def test_real_lexicons_produce_lang_directories_that_openfst_reads(
    kaldi, lexicons, tmp_path, source, target, word, phones
):
    result = adapt(lexicons / source, lexicons / target, tmp_path / "out")
    assert " ".join(result.lexicon[word][0].phones) == phones
    assert result.held_out.after.word_accuracy > 0.85 > 0.4 > result.held_out.before.word_accuracy
    assert not result.failures
    assert re.search(r"output label sorted +y", kaldi("fstinfo L_disambig.fst", tmp_path / "out/lang"))
