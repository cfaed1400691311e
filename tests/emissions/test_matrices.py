"""Precomputed emissions, from files and from memory."""

import kaldi_io
import numpy as np
import pytest
import torch

import lexadapt
from lexadapt import LexadaptError

TOKENS = "<eps> 0\nSIL 1\nL 2\nIY 3\nEH 4\nD 5\n#0 6\n#1 7\n"
TOKEN_LIST = TOKENS.split()[::2]
LOG_PROBS = np.log(np.where(np.eye(6)[[0, 0, 2, 0, 4, 4, 5, 0, 0, 0]], 0.995, 0.001)).astype(np.float32)
EXPECTED_PHONES = ((0.08, 0.16, "L"), (0.16, 0.24, "EH"), (0.24, 0.28, "D"))


@pytest.fixture
def align(write, tmp_path):
    """Runs `align`. A string is a file name for `emissions`, and a file's text for `tokens`."""
    write("data/text", "u lead\nv lead\n")
    lexicon = write("lexicon.txt", "lead L IY D\nlead L EH D\n")

    def run_align(emissions, tokens=TOKENS, frame_shift=0.04, **options):
        tokens = write("tokens.txt", tokens) if isinstance(tokens, str) else tokens
        emissions = tmp_path / emissions if isinstance(emissions, str) else emissions
        return lexadapt.align(tmp_path / "data", lexicon, emissions, tokens=tokens, frame_shift=frame_shift, **options)

    return run_align


def write_all_formats(directory, matrices):
    (directory / "npy").mkdir()
    with (directory / "s.ark").open("wb") as ark, (directory / "s.scp").open("w") as scp:
        for key, matrix in matrices.items():
            print(key, f"{ark.name}:{ark.tell() + len(key) + 1}", file=scp)
            kaldi_io.write_mat(ark, matrix, key)
            np.save(directory / "npy" / key, matrix)
    np.savez(directory / "s.npz", **matrices)
    torch.save({key: torch.tensor(matrix)[None] for key, matrix in matrices.items()}, directory / "s.pt")


@pytest.mark.parametrize("filename", ["s.ark", "s.scp", "s.npz", "s.pt", "npy"])
def test_each_file_format_gives_expected_alignment(align, tmp_path, filename):
    write_all_formats(tmp_path, {"u": LOG_PROBS, "v": np.exp(LOG_PROBS)})
    for alignment in align(filename).timelines.values():
        (word,) = alignment.words
        assert word.phones == EXPECTED_PHONES
        assert word.variants["L", "EH", "D"] > 0.99


@pytest.mark.parametrize("tokens", [TOKEN_LIST, {token: index for index, token in enumerate(TOKEN_LIST)}, TOKENS])
def test_emissions_and_tokens_in_memory_give_expected_alignment(align, tokens):
    tensor = torch.tensor(LOG_PROBS, requires_grad=True)[None].bfloat16()
    alignments = align({"u": LOG_PROBS, "v": tensor}, tokens).timelines
    assert [alignments[key].words[0].phones for key in "uv"] == [EXPECTED_PHONES] * 2


def test_tokens_in_memory_are_not_treated_as_input_paths(align, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    emissions = dict.fromkeys("uv", LOG_PROBS)
    for _ in range(2):
        assert not align(emissions, ["<eps>", "out", *TOKEN_LIST[2:]], out="out").failures


@pytest.mark.parametrize(
    "tokens", ["sil 0\nL_B 1 2\nIY_I 3\nEH_I 4\nD_E 5\n", ["sil", "L_B", "L_B", "IY_I", "EH_I", "D_E"]]
)
def test_hmm_topology_uses_states_and_position_suffixes(align, tmp_path, tokens):
    write_all_formats(tmp_path, {key: np.where(np.eye(6)[[0, 1, 2, 2, 4, 5, 5, 0]], 0.0, -9.0) for key in "uv"})
    (word,) = align("s.ark", tokens, 0.01, topology="hmm").timelines["u"].words
    assert word.phones == ((0.01, 0.04, "L"), (0.04, 0.05, "EH"), (0.05, 0.07, "D"))


@pytest.mark.parametrize(
    ("matrices", "message"),
    [({}, "no emission matrix"), ({"v": LOG_PROBS[:, :4].copy()}, "4 columns"), ({"v": LOG_PROBS * np.nan}, "NaN")],
)
def test_invalid_matrix_in_file_fails_only_its_utterance(align, tmp_path, matrices, message):
    write_all_formats(tmp_path, {"u": LOG_PROBS, **matrices})
    result = align("s.scp")
    assert list(result.timelines) == ["u"]
    assert message in result.failures["v"]


@pytest.mark.parametrize("value", [None, "text", [[0.0], [0.0, 1.0]], LOG_PROBS[0], torch.zeros(10, 6).int()])
def test_invalid_matrix_in_memory_fails_only_its_utterance(align, value):
    result = align({"u": LOG_PROBS, "v": value})
    assert list(result.timelines) == ["u"]
    assert "(frames, tokens)" in result.failures["v"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tokens": []}, "empty"),
        ({"tokens": {"<eps>", "L"}}, "type set"),
        ({"tokens": [0, 1]}, "token 0"),
        ({"tokens": {"<eps>": -1}}, "column -1"),
        ({"tokens": ["<eps>", "L", "L"]}, "several IDs"),
        ({"tokens": None}, "both `tokens` and `frame_shift`"),
        ({"tokens": None, "frame_shift": None}, "mapping of emissions"),
        ({"frame_shift": 40}, "`frame_shift` is 40"),
        ({"topology": "rnnt"}, "`topology`"),
        ({"emissions": {"x": LOG_PROBS, "y": LOG_PROBS}}, "are for x, y"),
        ({"emissions": LOG_PROBS}, "type ndarray"),
    ],
)
def test_invalid_option_raises(align, options, message):
    with pytest.raises(LexadaptError, match=message):
        align(**{"emissions": dict.fromkeys("uv", LOG_PROBS)} | options)


def test_invalid_file_raises_with_relevant_option(align, write, tmp_path):
    write_all_formats(tmp_path, {"u": LOG_PROBS, "v": LOG_PROBS})
    write("truncated.ark", (tmp_path / "s.ark").read_bytes()[:-50])
    write("pipe.scp", f"u touch {tmp_path}/executed |\n")
    torch.save({"u": LexadaptError("not a tensor")}, tmp_path / "object.pt")
    for filename, message in (("pipe.scp", "`allow_pipes`"), ("object.pt", "not matrices")):
        with pytest.raises(LexadaptError, match=message):
            align(filename)
    assert not (tmp_path / "executed").exists()
    assert list(align("truncated.ark").failures) == ["v"]
    with pytest.raises(LexadaptError, match="`blank`"):
        align("s.ark", TOKENS.replace("<eps>", "_"))
    write("data/segments", "u r 5 6.6\nv r 7 8.6\n")
    with pytest.raises(LexadaptError, match="`frame_shift`"):
        align("s.ark")
    assert align("s.ark", frame_shift=0.16).timelines["v"].words[0].start == 7.32
