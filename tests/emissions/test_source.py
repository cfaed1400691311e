"""A user's `EmissionSource`, in the objects and in the jobs."""

import threading

import numpy as np
import pytest
import soundfile
import torch

import lexadapt
from lexadapt import Aligner, Decoder, LexadaptError, Lexicon
from lexadapt.acoustic.features import compute_waveform_inputs
from lexadapt.alignment import batches
from tests.support.speech import compute_boundary_errors, write_corpus

LEXICON = Lexicon.from_dict({"lead": ["L IY D", "L EH D"]})
LOG_PROBS = np.log(np.where(np.eye(5)[[0, 0, 1, 0, 3, 3, 4, 0, 0, 0]], 0.996, 0.001))


class FixedCtcSource:
    units, topology, frame_shift = ("<blk>", "L", "IY", "EH", "D"), "ctc", 0.04

    def __init__(self, **attributes):
        self.output, self.waveforms = LOG_PROBS, []
        vars(self).update(attributes)

    def compute_emissions(self, waveform):
        self.waveforms.append(waveform)
        return self.output


class NetworkHmmSource:
    """Exposes the built-in network as another model. Its lock makes it unpicklable."""

    topology, frame_shift = "hmm", 0.01

    def __init__(self, toy):
        self.model, self.lock = lexadapt.load_acoustic_model(toy / "exp/am"), threading.Lock()
        phones, topology = ["sil", *lexadapt.read_lexicon(toy / "american.dict").list_phones()], self.model.topology
        self.units = {phone: topology.units[topology.get_units((phone,))[0]].pdf_ids for phone in phones}

    def compute_emissions(self, waveform):
        return torch.tensor(self.model.compute_log_likelihoods(compute_waveform_inputs(waveform)), requires_grad=True)


def test_aligner_uses_ctc_source_with_custom_blank_and_sample_rate():
    source = FixedCtcSource(units=["_", "L", "IY", "EH", "D"], sample_rate=np.int64(8000))
    (word,) = Aligner(source, LEXICON, blank="_").align(np.zeros((2, 6400)), "lead").words
    assert word.phones == ((0.08, 0.16, "L"), (0.16, 0.24, "EH"), (0.24, 0.28, "D"))
    assert [(waveform.shape, waveform.dtype) for waveform in source.waveforms] == [((3200,), np.float32)]


def test_objects_match_jobs_with_unpicklable_hmm_source(toy, tmp_path, monkeypatch):
    references, source = write_corpus(tmp_path, 4, seed=3), NetworkHmmSource(toy)
    lexicon, lm = toy / "american.dict", toy / "lm.arpa"
    monkeypatch.setattr(batches, "_SECONDS_PER_TASK", 2)
    alignments = lexadapt.align(tmp_path, lexicon, source, acoustic_scale=0.2, nj=2).timelines
    decoded = lexadapt.decode(tmp_path, lexicon, lm, source, nj=1)
    assert decoded.scored.total.rate < 0.2
    aligner, decoder = Aligner(source, lexicon, acoustic_scale=0.2), Decoder(source, lexicon, lm)
    for key, spans in references.items():
        assert compute_boundary_errors(alignments[key], spans).mean() < 0.02
        path = tmp_path / f"{key}.wav"
        assert aligner.align(path, path.with_suffix(".lab").read_text()).words == alignments[key].words
        assert decoder.decode(path).words == decoded.words[key]


def test_job_passes_segments_to_source_and_lists_failures(write, tmp_path):
    soundfile.write(tmp_path / "r.wav", np.repeat([0, 0.5], 16_000), 16_000)
    write("data/wav.scp", f"r {tmp_path}/r.wav\nmissing {tmp_path}/missing.wav\n")
    write("data/segments", "u r 1 1.4\nv r 5 5.4\nw missing 0 0.4\n")
    write("data/text", "u lead\nv lead\nw lead\n")
    result = lexadapt.align(tmp_path / "data", LEXICON, source := FixedCtcSource())
    assert (result.timelines["u"].words[0].start, list(result.failures)) == (1.08, ["v", "w"])
    assert [waveform.tolist() for waveform in source.waveforms] == [[0.5] * 6400]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"units": "abc"}, "type str"),
        ({"units": ["L", "IY", "EH", "D"]}, "no blank"),
        ({"topology": "rnnt"}, "`topology`"),
        ({"frame_shift": "40 ms"}, "`frame_shift`"),
        ({"sample_rate": 16}, "`sample_rate`"),
        ({"frame_shift": 0.001}, "10 emission frames last"),
        ({"output": None}, r"shape \(\)"),
        ({"output": LOG_PROBS[:, :3]}, "3 columns"),
        ({"output": LOG_PROBS * np.nan}, "NaN"),
    ],
)
def test_invalid_source_raises(attributes, message):
    with pytest.raises(LexadaptError, match=message):
        Aligner(FixedCtcSource(**attributes), LEXICON).align(np.zeros(6400), "lead")


def test_decoder_error_for_transposed_emissions_names_shape(toy):
    source = FixedCtcSource(output=np.tile(LOG_PROBS, (10, 1)).T)
    decoder = Decoder(source, Lexicon.from_dict({"bell": ["L EH L"]}), toy / "lm.arpa")
    with pytest.raises(LexadaptError, match=r"\(frames, tokens\)\.\Z"):
        decoder.decode(np.zeros(64_000))


def test_object_without_protocol_members_raises_with_their_names():
    with pytest.raises(LexadaptError, match="missing compute_emissions, frame_shift, topology, units"):
        Aligner(object(), LEXICON)
