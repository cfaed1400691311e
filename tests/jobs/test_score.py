import json

import numpy as np
import pytest

import lexadapt


@pytest.mark.parametrize("mode", ["present", "all"])
def test_error_counts_match_kaldi_compute_wer(kaldi, cli, write, tmp_path, mode):
    rng = np.random.default_rng(0)
    for name, count in (("ref", 300), ("hyp", 290)):
        write(name, "".join(f"u{k} {' '.join(rng.choice(list('abc'), rng.integers(9)))}\n" for k in range(count)))
    expected = kaldi(f"compute-wer --text --mode={mode} ark:ref ark:hyp", tmp_path)
    assert cli("score", "ref", "hyp", "--mode", mode).out.startswith(expected)
    assert "lacks 10 utterances" in cli("score", "ref", "hyp").err


def test_phone_scoring_aligns_by_features_unless_plain(write):
    ref, hyp = write("ref", "u sil b ae d z\n"), write("hyp", "u B_B EH1_I T_E\n")
    result = lexadapt.score(ref, hyp, phones=True)
    assert result.confusions == [("AE", "EH", 1), ("D", "T", 1), ("Z", "", 1)]
    assert "without stress" in result.notes[0]
    assert lexadapt.score(write("ref", "u g t͡ʃ ə\n"), write("hyp", "u ɡ spn tʃ ə\n"), phones=True).total.errors == 0
    ref, hyp = write("ref", "u s t a\n"), write("hyp", "u t a i\n")
    assert lexadapt.score(ref, hyp, phones=True, plain=True).total.errors == 2


def test_json_reports_speakers_regions_and_paired_test(cli, write):
    names = [f"s{speaker}-{number}" for speaker in range(8) for number in range(3)]
    write("data/text", "".join(f"{name} a b c d\n" for name in names))
    write("data/utt2spk", "".join(f"{name} {name[:2]}\n" for name in names))
    write("data/spk2region", "".join(f"s{speaker} {'north' if speaker < 2 else 'south'}\n" for speaker in range(8)))
    write("good", "".join(f"{name} a b c {'x' if name < 's2' else 'd'}\n" for name in names))
    write("bad", "".join(f"{name} a b\n" for name in names))
    metrics = json.loads(cli("score", "data/text", "good", "--against", "bad", "--json").out)
    assert (metrics["rate"], metrics["regions"]["north"]["rate"], metrics["speakers"]["s7"]["rate"]) == (
        1 / 16,
        0.25,
        0,
    )
    assert metrics["interval"][0] == 0 < metrics["interval"][1] < 0.2
    assert metrics["against"]["p"] == pytest.approx(2 / 2**8, abs=0.003)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "u1,a b\nu2,c d\n"),
        ("a.csv", 'Text;ID\n"a b";u1\nc d;u2\n'),
        ("a.tsv", "id\ttext\nu1\ta b\nu2\tc d\n"),
    ],
)
def test_transcripts_are_read_from_spreadsheet_formats(write, name, text):
    total = lexadapt.score(write(name, text), write("hyp", "u1 x b\nu2 c d\n")).total
    assert (total.errors, total.length) == (1, 4)


def test_typographic_errors_are_reported_in_notes(write):
    result = lexadapt.score(
        write("ref", "u don't stop the café now\n"), write("hyp", "u don’t stop\u00a0the café NOW\n")
    )
    assert result.notes[0].startswith("2 errors only in letter case or the kind of apostrophe")
    assert "U+00A0" in result.notes[1]


def test_oversized_utterance_raises_with_its_id(write):
    path = write("text", "short a\nlong" + " a" * 50_000)
    with pytest.raises(lexadapt.LexadaptError, match="the utterance 'long' is too long"):
        lexadapt.score(path, path)
