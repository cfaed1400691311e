import pytest

from lexadapt import LexadaptError, check, prepare_lang
from lexadapt.graph.openfst import read_fst, write_fst
from tests.support.dicts import LEXICON, read_tree, write_dict_dir
from tests.support.graphs import enumerate_named_paths, format_loop_grammar, read_symbol_table


@pytest.fixture
def lang(tmp_path):
    return prepare_lang(write_dict_dir(tmp_path / "dict"), "<unk>", None, tmp_path / "lang").directory


def test_homophones_with_different_weights_are_disambiguated(lang):
    paths = enumerate_named_paths(lang, "L_disambig.fst", 1)
    assert paths["S_B IY_E #1", "sea"] == pytest.approx(0.25)
    assert paths["S_B IY_E #2", "see"] == pytest.approx(0.1)
    assert paths["R_B AW_I T_E SIL #3", "route"] == pytest.approx(0.125)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"lexiconp": ""}, r"lexiconp\.txt: the lexicon is empty"),
        ({"lexiconp": LEXICON + "see 0.2  S IY\n"}, r"lexiconp\.txt:10: .*repeats an earlier pronunciation"),
        ({"lexiconp": LEXICON + "map 1 M AE S\n"}, r":10: phones that the phone lists lack.*AE \(in 1, such as map\)"),
        ({"lexiconp": LEXICON + "b 0 S\n"}, ":10: 'b 0 S' lacks a probability"),
        ({"lexiconp": LEXICON + "b nan S\n"}, ":10: 'b nan S' lacks a probability"),
        ({"lexiconp": LEXICON + "b 1\n"}, ":10: 'b 1' has no phones"),
        ({"lexiconp": LEXICON + "<s> 1 S\n"}, ":10: .*a word that Kaldi reserves"),
        ({"lexiconp": LEXICON + "b\u3000c 1 S\n"}, r":10: U\+3000"),
        ({"lexiconp": "a 1 AH\n"}, "the OOV word '<unk>' is not in the lexicon"),
        ({"lexiconp": None}, "neither lexicon.txt nor lexiconp.txt"),
        ({"lexiconp": None, "lexicon": "a 0.5 AH\n"}, "Name the file lexiconp.txt"),
        ({"lexicon": "!SIL SIL\na AH\n"}, r"lexicon\.txt:2: found 'a AH' where lexiconp.txt has '<unk> SPN'"),
        ({"silence_phones": "SIL\nSPN\nAH\n"}, "nonsilence_phones.txt:1: the phone 'AH' is already in"),
        ({"silence_phones": "SIL\nSPN_S\n"}, ":2: Kaldi does not allow the phone 'SPN_S'"),
        ({"optional_silence": "AH\n"}, "optional_silence.txt: expected one silence phone, found AH"),
        (
            {"nonsilence_phones": "AH AW\nEY IY R S T UW\n", "extra_questions": "AH\n"},
            ":2: EY and IY share a tree root",
        ),
        ({"extra_questions": "AH OY\n"}, "extra_questions.txt:1: the phone 'OY'"),
        ({"lexiconp": None, "lexiconp_silprob": "<unk> 1 0.5 1 1 SPN\n"}, "silprob.txt: cannot be read"),
        ({"nonterminals": "#nonterm\n"}, "nonterminals.txt:1"),
    ],
)
def test_invalid_dict_is_rejected_without_output(tmp_path, files, message):
    with pytest.raises(LexadaptError, match=message):
        prepare_lang(write_dict_dir(tmp_path / "dict", **files), "<unk>", tmp_path / "tmp", tmp_path / "lang")
    assert [path.name for path in tmp_path.iterdir()] == ["dict"]


def test_crlf_dict_compiles_identically_and_check_reports_it(lang, tmp_path):
    windows_dict = write_dict_dir(tmp_path / "untidy", lexiconp=LEXICON.replace("\n", " \r\n\r\n").encode("utf-8-sig"))
    original_files = read_tree(windows_dict)
    assert read_tree(prepare_lang(windows_dict, "<unk>", None, tmp_path / "again").directory) == read_tree(lang)
    assert read_tree(windows_dict) == original_files
    assert any("carriage return" in message for message in check(windows_dict).problems)
    assert check(tmp_path / "dict").problems == []


def test_words_are_preserved_and_sorted_as_bytes(tmp_path):
    words = [b"<unk>", b"Z", b"caf\xe9", b"e\xcc\x81", b"z", b"\xc3\xa9", b"\xe9t\xe9", "\uffe5".encode(), b"\xff"]
    write_dict_dir(tmp_path / "dict", lexiconp=b"".join(word + b" 1 AH\n" for word in reversed(words)))
    prepare_lang(tmp_path / "dict", "<unk>", None, tmp_path / "lang")
    assert (tmp_path / "lang/words.txt").read_bytes().split()[2:-6:2] == words


def test_silence_probability_of_one_is_clamped(tmp_path):
    files = {"lexiconp_silprob": "<unk> 1 1 1 1 SPN\n", "silprob": "<s> 1\n</s>_s 1\n</s>_n 1\noverall 1\n"}
    prepare_lang(write_dict_dir(tmp_path / "dict", lexiconp=None, **files), "<unk>", None, tmp_path / "lang")
    assert enumerate_named_paths(tmp_path / "lang", "L.fst", 1)["SIL SPN_S SIL", "<unk>"] == pytest.approx(0.99**2)


def test_flags_override_config_file_and_commands_are_not_executed(cli, write, tmp_path):
    write_dict_dir(tmp_path / "dict")
    write("a.conf", "# Chain\nsil_prob=0.2\nposition_dependent_phones='false' # no suffixes\nunk_fst=\n")
    assert cli("prepare-lang", "--sil_prob", "0.1", "--config", "a.conf", "dict", "<unk>", "tmp", "lang").status == 0
    assert enumerate_named_paths(tmp_path / "lang", "L.fst", 1)["AH", "a"] == pytest.approx(0.81)
    write("a.conf", "sil_prob=$(date)\n")
    assert "a.conf:1: " in cli("prepare-lang", "--config", "a.conf", "dict", "<unk>", "tmp", "lang").err


def test_nonterminals_add_symbols_and_arcs(tmp_path):
    write_dict_dir(tmp_path / "dict", nonterminals="#nonterm:name\n")
    lang = prepare_lang(tmp_path / "dict", "<unk>", None, tmp_path / "lang", sil_prob=0).directory
    assert list(read_symbol_table(lang / "phones.txt"))[-5:-3] == ["#nonterm_bos", "#nonterm_begin"]
    assert list(read_symbol_table(lang / "words.txt"))[-3:] == ["#nonterm_begin", "#nonterm_end", "#nonterm:name"]
    contexts = (lang / "phones/left_context_phones.txt").read_text().split()
    paths = enumerate_named_paths(lang, "L.fst", 2)
    assert paths["AH_S #nonterm:name T_E", "a #nonterm:name"] == pytest.approx(1 / len(contexts))
    assert check(lang).problems == []


def test_kaldi_initializes_model_and_compiles_training_graphs(kaldi, lang):
    words = read_symbol_table(lang / "words.txt")
    (lang / "text").write_text(f"u1 {words['route']} {words['see']}\n")
    output = kaldi(
        "gmm-init-mono --shared-phones=phones/sets.int topo 13 0.mdl tree;"
        "compile-train-graphs --read-disambig-syms=phones/disambig.int tree 0.mdl L.fst ark:text ark,t:-",
        lang,
    )
    assert {int(row[3]) for row in map(str.split, output.splitlines()) if len(row) > 3} == {
        0,
        words["route"],
        words["see"],
    }


def replace_first(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def unsort_arcs(lang):
    fst = read_fst(lang / "L.fst")
    write_fst(
        fst._replace(arcs=fst.arcs._replace(ilabels=fst.arcs.ilabels.max() - fst.arcs.ilabels)),
        lang / "L.fst",
        "ilabels",
    )


def duplicate_disambig_symbol(lang):
    fst, phones = read_fst(lang / "L_disambig.fst"), read_symbol_table(lang / "phones.txt")
    ilabels = fst.arcs.ilabels.copy()
    ilabels[ilabels == phones["#2"]] = phones["#1"]
    write_fst(fst._replace(arcs=fst.arcs._replace(ilabels=ilabels)), lang / "L_disambig.fst", "olabels")


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (duplicate_disambig_symbol, "'sea S_B IY_E #1', 'see S_B IY_E #1'"),
        (unsort_arcs, "not sorted by olabel"),
        (lambda lang: (lang / "L.fst").write_bytes((lang / "L.fst").read_bytes()[:-28]), "truncated"),
        (lambda lang: replace_first(lang / "phones/silence.int", "2", "12"), "expected the IDs of 'SIL_B'"),
        (lambda lang: replace_first(lang / "phones/silence.csl", "2", "12"), "silence.csl"),
        (lambda lang: replace_first(lang / "topo", " 12 ", " "), "topo: missing phones: AH_E"),
        (lambda lang: replace_first(lang / "oov.int", "2", "3"), "expected the IDs of '<unk>'"),
        (lambda lang: (lang / "phones/roots.txt").unlink(), "roots.txt: cannot be read"),
        (
            lambda lang: [
                replace_first(lang / f"phones/word_boundary.{s}", "singleton", "end") for s in ("txt", "int")
            ],
            "'!SIL SIL_S'",
        ),
    ],
)
def test_check_reports_corrupt_lang_files(lang, corrupt, message):
    corrupt(lang)
    assert message in " ".join(check(lang).problems)


def test_check_reports_grammar_with_mismatched_word_table(kaldi, lang):
    words = read_symbol_table(lang / "words.txt")
    for table, message in ((words, None), ({word: n - 1 for word, n in words.items()}, "backs off on the word see")):
        (lang / "G.txt").write_text(format_loop_grammar({**table, "!SIL": 1}))
        kaldi("fstcompile G.txt | fstarcsort > G.fst", lang)
        problems = check(lang).problems
        assert message in problems[0] if message else problems == []


def test_grammar_is_marked_stale_only_when_word_ids_change(lang, tmp_path):
    (lang / "G.fst").write_text("a graph")
    for line, name in (("a 0.1 EY IY\n", "G.fst"), ("at 1 AH T\n", "G.fst.stale")):
        (tmp_path / "dict/lexiconp.txt").write_text(LEXICON + line)
        prepare_lang(tmp_path / "dict", "<unk>", None, lang)
        assert [path.name for path in lang.glob("G*")] == [name]
