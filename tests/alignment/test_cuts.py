"""`align_cuts`, with real lhotse cuts."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from lhotse import CutSet, MonoCut, Recording, SupervisionSegment
from lhotse.supervision import AlignmentItem

from lexadapt import Aligner, LexadaptError, align_cuts
from tests.support.speech import synthesize_speech

SAMPLES, SPANS = synthesize_speech(["L EH1 D", "B AE1 TH"], np.random.default_rng(0), pauses=0)
DURATION = len(SAMPLES) / 16_000
EXPECTED_STARTS = pytest.approx([5 + word[0][1] for word in SPANS], abs=0.02)


@pytest.fixture(scope="module")
def aligner(toy):
    return Aligner(toy / "exp/am", toy / "american.dict")


@pytest.fixture
def cut(tmp_path):
    """A cut from 3 s, whose supervision starts at 5 s on channel 1 of the recording."""
    speech = np.concatenate([np.zeros(5 * 16_000), SAMPLES, np.zeros(16_000)])
    soundfile.write(tmp_path / "r.wav", np.stack([0 * speech, speech], 1), 16_000)
    tiers = {"other": [AlignmentItem("x", 5, 1)]}
    supervision = SupervisionSegment("u", "r", 2, DURATION, 1, "Lead, bath", custom={"age": 30}, alignment=tiers)
    return MonoCut("c", 3, DURATION + 2.5, 1, [supervision], recording=Recording.from_file(tmp_path / "r.wav"))


def list_word_starts(cut):
    return [item.start for item in cut.supervisions[0].alignment["word"]]


def test_alignments_are_relative_to_recording_and_input_is_unchanged(aligner, cut, tmp_path):
    before = cut.to_dict()
    align_cuts(CutSet.from_cuts([cut]), aligner).to_file(tmp_path / "cuts.jsonl")
    (aligned,) = CutSet.from_file(tmp_path / "cuts.jsonl")
    (supervision,) = aligned.supervisions
    assert list_word_starts(aligned) == EXPECTED_STARTS
    assert [(item.symbol, item.score > 0.7) for item in supervision.alignment["word"]] == [
        ("Lead", True),
        ("bath", True),
    ]
    assert [item.symbol for item in supervision.alignment["phone"]] == ["L", "EH1", "D", "B", "AE1", "TH"]
    assert (supervision.start, supervision.custom, len(supervision.alignment["other"])) == (2, {"age": 30}, 1)
    assert cut.to_dict() == before


def test_truncated_resampled_padded_and_in_memory_cuts_are_aligned(aligner, cut):
    cuts = [cut.truncate(offset=2.4, duration=0.2), cut.resample(22_050), cut.pad(duration=9, direction="left")]
    cuts.append(replace(cut, recording=cut.recording.move_to_memory()))
    aligned = align_cuts(CutSet.from_cuts(cuts), aligner)
    assert [(item.id, item.duration) for item in aligned] == [(item.id, item.duration) for item in cuts]
    assert list(map(list_word_starts, aligned)) == [EXPECTED_STARTS] * 4


def test_failures_are_recorded_and_other_supervisions_are_aligned(aligner, cut, tmp_path, caplog):
    valid = cut.supervisions[0]
    invalid = {"no words": replace(valid, text=None), "silent": replace(valid, start=0, duration=1)}
    invalid |= {"not in the audio": replace(valid, text="water want water"), "not within": replace(valid, start=60)}
    missing = replace(cut.recording, sources=[replace(cut.recording.sources[0], source=str(tmp_path / "missing.wav"))])
    cuts = [replace(cut, supervisions=[valid, *invalid.values()])]
    cuts += [replace(cut, recording=missing), replace(cut, recording=None)]
    aligned = align_cuts(CutSet.from_cuts(cuts), aligner)
    succeeded, *failed = [supervision for item in aligned for supervision in item.supervisions]
    assert ("word" in succeeded.alignment, succeeded.custom) == (True, {"age": 30})
    for supervision, message in zip(failed, [*invalid, "cannot be read", "no recording"], strict=True):
        assert message in supervision.alignment_error
        assert "word" not in supervision.alignment
        assert message in caplog.text


def test_custom_region_selects_lexicon_and_stale_error_is_removed(toy, cut, write, tmp_path):
    write("lexicons/lexicon.txt", "lead L IY1 D\nbath B AE1 TH\n")
    write("lexicons/york/lexicon.txt", "lead L EH1 D\n")
    cut.supervisions[0].custom = {"region": "York", "alignment_error": "stale"}
    (aligned,) = align_cuts(CutSet.from_cuts([cut]), Aligner(toy / "exp/am", tmp_path / "lexicons", exact=True))
    assert aligned.supervisions[0].alignment["phone"][1].symbol == "EH1"
    assert aligned.supervisions[0].custom == {"region": "York"}


def test_argument_that_is_not_cut_set_raises(aligner, cut):
    with pytest.raises(LexadaptError, match="CutSet"):
        align_cuts([cut], aligner)
