import pytest

from lexadapt import LexadaptError, check, prepare_k2, prepare_lang, update_lang
from tests.support.dialects import parse_lexicon
from tests.support.dicts import LEXICON, read_tree, write_dict_dir
from tests.support.graphs import enumerate_named_paths, format_loop_grammar, read_symbol_table

NEW_ENTRIES = parse_lexicon("zorvex Z AH R S; see Z IY")


@pytest.fixture
def kaldi_lang(tmp_path):
    return prepare_lang(write_dict_dir(tmp_path / "dict"), "<unk>", None, tmp_path / "lang").directory


def test_new_word_is_appended_without_changing_kaldi_model_files(cli, kaldi_lang, write, tmp_path):
    for name in ("G.fst", "tmp/LG.fst"):
        write(f"lang/{name}", "a graph")
    before = read_tree(kaldi_lang)
    status, stdout, _ = cli("update-lang", "lang", write("new.txt", "zorvex Z AH R S\n"), "new")
    assert status == 0
    assert all(
        fragment in stdout for fragment in ("Rebuild HCLG.fst", "G is still valid", "tmp/LG.fst", "recognize zorvex")
    )
    after = read_tree(tmp_path / "new")
    assert read_tree(kaldi_lang) == before
    assert after["words.txt"] == before["words.txt"] + b"zorvex 11\n"
    assert all(after[name] == before[name] for name in ("phones.txt", "topo", "G.fst", "oov.int"))
    assert ("Z_B AH_I R_I S_E", "zorvex") in enumerate_named_paths(tmp_path / "new", "L.fst", 1)


@pytest.mark.parametrize(("replace", "variants"), [(False, {"S_B IY_E", "Z_B IY_E"}), (True, {"Z_B IY_E"})])
def test_replace_option_controls_removal_of_existing_variants(kaldi_lang, tmp_path, replace, variants):
    update_lang(kaldi_lang, NEW_ENTRIES, tmp_path / "new", replace=replace)
    paths = enumerate_named_paths(tmp_path / "new", "L.fst", 1)
    assert {phones for phones, word in paths if word == "see" and "SIL" not in phones} == variants


def test_missing_phones_are_reported_with_example_words(kaldi_lang, write, tmp_path):
    lexicon = parse_lexicon("mat M AE T; at AE T")
    with pytest.raises(LexadaptError, match=r"AE \(in 2, such as mat\), M \(in 1, such as mat\)"):
        update_lang(kaldi_lang, lexicon, tmp_path / "new")
    assert check(lexicon, like=kaldi_lang).problems
    assert update_lang(kaldi_lang, lexicon, tmp_path / "new", phone_map=write("map", "AE AH\nM R\n")).new_words == [
        "at",
        "mat",
    ]


def test_update_preserves_word_silence_unk_model_and_nonterminals(write, tmp_path):
    rows = (line.split(None, 2) for line in LEXICON.splitlines())
    files = {"lexiconp_silprob": "".join(f"{w} {p} 0.{len(w)} 2 0.5 {phones}\n" for w, p, phones in rows)}
    files |= {"silprob": "<s> 0.4\n</s>_s 3\n</s>_n 1\noverall 0.2\n", "nonterminals": "#nonterm:name\n"}
    model = write("unk.txt", "0 1 T_B T_B 0.5\n1 2 #1 <eps>\n1 3 S_E S_E\n2 3 Z_E Z_E 2\n3 0.25\n")
    lang = prepare_lang(
        write_dict_dir(tmp_path / "dict", **files), "<unk>", None, tmp_path / "lang", unk_fst=model
    ).directory
    update_lang(lang, NEW_ENTRIES, tmp_path / "new")
    before, after = (enumerate_named_paths(directory, "L.fst", 1) for directory in (lang, tmp_path / "new"))
    assert {key: prob for key, prob in after.items() if key[1] != "zorvex" and "Z_B" not in key[0]} == pytest.approx(
        before, rel=1e-5
    )
    assert after["Z_B IY_E SIL", "see"] == pytest.approx(before["S_B IY_E SIL", "see"])
    assert check(tmp_path / "new").problems == []


def test_icefall_update_inserts_words_before_backoff_and_renumbers_grammar(write, tmp_path):
    lang = prepare_k2(write("lexiconp.txt", LEXICON + "zoo 1 Z UW\n"), tmp_path / "lang").directory
    old = read_symbol_table(lang / "words.txt")
    grammar = write("lm/G_3_gram.fst.txt", format_loop_grammar(old))
    write("lang/HLG.pt", "a graph")
    with pytest.raises(LexadaptError, match="Pass it as `grammar`"):
        update_lang(lang, NEW_ENTRIES, tmp_path / "new")
    result = update_lang(lang, NEW_ENTRIES, tmp_path / "new", grammar=[grammar])
    new = read_symbol_table(tmp_path / "new/words.txt")
    assert new == {**old, "zorvex": old["#0"], **{word: old[word] + 1 for word in ("#0", "<s>", "</s>")}}
    assert (tmp_path / "new/G_3_gram.fst.txt").read_text().split("\n")[0] == f"0\t1\t{new['#0']}\t0\t0.5"
    assert not (tmp_path / "new/HLG.pt").exists()
    assert "#0 has a new ID" in " ".join(result.rebuild_steps)
    assert (tmp_path / "new/tokens.txt").read_bytes() == (lang / "tokens.txt").read_bytes()
    assert check(tmp_path / "new").problems == []
