import kaldi_decoder
import kaldifst
import numpy as np
import pytest
import sentencepiece

from lexadapt import LexadaptError, check, prepare_k2
from tests.support.dialects import generate_words
from tests.support.dicts import LEXICON, read_tree
from tests.support.graphs import enumerate_named_paths, format_loop_grammar, read_symbol_table


@pytest.fixture
def lexicon(write):
    return write("lexiconp.txt", LEXICON)


def test_l_weights_all_variants_and_unique_lexicon_has_most_probable(write, tmp_path):
    result = prepare_k2(write("a.tsv", "route\t0.2\tR UW T\nroute\t0.8\tR AW T\n"), tmp_path / "lang", unique=True)
    paths = enumerate_named_paths(result.directory, "L.pt", 1)
    assert (paths["R AW T", "route"], paths["R UW T", "route"]) == pytest.approx((0.25, 0.0625))
    assert (result.directory / "uniq_lexicon.txt").read_text() == "route R AW T\n"
    assert (result.directory / "lexicon.txt").read_text() == "route R AW T\nroute R UW T\n"
    assert "omits 1 other" in result.notes[0]


def test_tokens_option_preserves_model_token_ids(write, tmp_path):
    tokens = write("tokens.txt", "<blk> 0\nP 1\nSIL 2\nM 3\nEH 4\nUW 5\n#0 6\n")
    lexicon = write("a.txt", "map M AE P\namp AE M P\n")
    with pytest.raises(LexadaptError, match=r"AE \(in 2, such as map\).*`AE EH`"):
        prepare_k2(lexicon, tmp_path / "lang", tokens=tokens)
    prepare_k2(lexicon, tmp_path / "lang", tokens=tokens, phone_map=write("map", "AE EH\n"))
    assert (tmp_path / "lang/tokens.txt").read_text() == tokens.read_text()


def test_cached_graphs_of_previous_l_are_renamed(write, tmp_path):
    lexicon = write("lang/lexicon.txt", "a  AH\n")
    for name in ("Linv.pt", "HLG.pt", "HL.fst", "notes"):
        write(f"lang/{name}", "old")
    notes = prepare_k2(lexicon, tmp_path / "lang").notes
    preexisting = {name for name, data in read_tree(tmp_path / "lang").items() if data == b"old"}
    assert preexisting == {"Linv.pt.kept", "HLG.pt.stale", "HL.fst.stale", "notes"}
    assert "HLG.pt.stale" in " ".join(notes)
    assert lexicon.read_text() == "a  AH\n"


def test_rebuild_warns_about_changed_ids_and_stale_weights(lexicon, write, tmp_path):
    lang_dir = prepare_k2(lexicon, tmp_path / "lang").directory
    assert prepare_k2(lang_dir / "lexiconp.txt", lang_dir).notes == []
    prepare_k2(lexicon, tmp_path / "other")
    notes = " ".join(prepare_k2(write("more.txt", "aa AA\nsea S IY\n"), tmp_path / "other").notes)
    assert all(part in notes for part in ("`tokens` keeps them", "`words` keeps them", "lexiconp.txt.stale"))


def test_check_detects_stale_linv(lexicon, write, tmp_path):
    prepare_k2(lexicon, tmp_path / "lang")
    prepare_k2(write("lexiconp.txt", LEXICON.replace("0.25", "0.2")), tmp_path / "other")
    (tmp_path / "other/Linv.pt").replace(tmp_path / "lang/Linv.pt")
    assert "built from another L.pt" in check(tmp_path / "lang").problems[0]


def decode_tokens(lang_dir, name, frame_tokens):
    """Return the words and the graph's cost for one-hot emissions."""
    tokens, words = read_symbol_table(lang_dir / "tokens.txt"), list(read_symbol_table(lang_dir / "words.txt"))
    scores = np.full((len(frame_tokens), len(tokens)), -30, np.float32)
    scores[range(len(frame_tokens)), [tokens[token] for token in frame_tokens]] = 0
    graph = kaldifst.StdVectorFst.read(str(lang_dir / name))
    decoder = kaldi_decoder.FasterDecoder(graph, kaldi_decoder.FasterDecoderOptions())
    decoder.decode(kaldi_decoder.DecodableCtc(scores))
    assert decoder.reached_final()
    _, _, labels, weight = kaldifst.get_linear_symbol_sequence(decoder.get_best_path()[1])
    return [words[label] for label in labels], weight.value1


def test_kaldi_decoder_costs_match_hl_and_hlg_weights(lexicon, write, tmp_path):
    lang_dir = prepare_k2(lexicon, tmp_path / "lang").directory
    grammar = write("G.fst.txt", format_loop_grammar(read_symbol_table(lang_dir / "words.txt"), {"sea": 3}))
    prepare_k2(lexicon, lang_dir, grammar=grammar)
    frame_tokens = "S S <eps> IY EY <eps> EY".split()
    assert decode_tokens(lang_dir, "HL.fst", frame_tokens) == (
        ["sea", "a", "a"],
        pytest.approx(-np.log(0.5**4 * 0.25**2), abs=1e-3),
    )
    cost = -np.log(0.5**4 * 0.25**2 * 0.4) + 3 * 1.5
    assert decode_tokens(lang_dir, "HLG.fst", frame_tokens) == (["see", "a", "a"], pytest.approx(cost, abs=1e-3))


def test_grammar_with_mismatched_ids_is_rejected_before_output(lexicon, write, tmp_path):
    with pytest.raises(LexadaptError, match="backs off on the word route"):
        prepare_k2(lexicon, tmp_path / "lang", grammar=write("G.fst.txt", "0 1 4 0\n1 0 3 3\n0\n"))
    assert not (tmp_path / "lang").exists()


def test_respellings_are_encoded_as_weighted_bpe_pieces(write, tmp_path):
    text = write("text", "\n".join(generate_words(300)))
    options = {
        "vocab_size": 40,
        "user_defined_symbols": ["<blk>", "<sos/eos>"],
        "unk_id": 2,
        "bos_id": -1,
        "eos_id": -1,
    }
    sentencepiece.SentencePieceTrainer.train(input=text, model_prefix=tmp_path / "bpe", minloglevel=2, **options)
    model = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "bpe.model"))
    words = write("words.txt", "<eps> 0\n!SIL 1\n<UNK> 2\nbatter 3\ntomato 4\n#0 5\n<s> 6\n</s> 7\n")
    arguments = {"bpe_model": tmp_path / "bpe.model", "words": words}
    lang_dir = prepare_k2(write("respellings", "batter 0.25 badda\n"), tmp_path / "lang", **arguments).directory

    def encode_spelling(spelling):
        return " ".join(model.encode(spelling, out_type=str))

    expected = {
        (encode_spelling("batter"), "batter"): 1,
        (encode_spelling("badda"), "batter"): 0.25,
        (encode_spelling("tomato"), "tomato"): 1,
    }
    assert enumerate_named_paths(lang_dir, "L.pt", 1) == pytest.approx(
        {**expected, ("▁ <unk>", "<UNK>"): 1, ("", ""): 1}
    )
    assert list(read_symbol_table(lang_dir / "tokens.txt"))[:40] == [
        model.id_to_piece(piece_id) for piece_id in range(40)
    ]
    assert (lang_dir / "words.txt").read_text() == words.read_text()
    with pytest.raises(LexadaptError, match="no pieces for 'BADDA'"):
        prepare_k2(write("respellings", "batter BADDA\n"), tmp_path / "lang", **arguments)
