"""The `decode` and `compare` jobs, on synthetic speech."""

import json
import shutil

import numpy as np
import pytest
import soundfile

import lexadapt
from lexadapt import LexadaptError
from lexadapt.acoustic.model import AcousticModel, save_acoustic_model
from tests.support.speech import WORDS, format_lexicon_text, write_corpus, write_utterance

# The two regions swap the pronunciations of two words.
NORTH, SOUTH = WORDS | {"bell": ["D UW1 L"], "thaw": ["N AO1 TH"]}, WORDS | {"bell": ["N AO1 TH"], "thaw": ["D UW1 L"]}
SOUTH_ONLY = {"learn": ["B IY1 L ER1"]}


@pytest.fixture(scope="module")
def regional_data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("regional")
    for seed, (region, words) in enumerate((("north", NORTH), ("south", SOUTH | SOUTH_ONLY)), 5):
        write_corpus(directory / "corpus", 30, seed, [f"{region}/{index}" for index in range(3)], words)
        (directory / "lexicons" / region).mkdir(parents=True)
        (directory / "lexicons" / region / "lexicon.txt").write_text(format_lexicon_text(words))
    (directory / "regions.txt").write_text("north north\nsouth south\n")
    (directory / "swapped.txt").write_text("north south\nsouth north\n")
    return directory


def run_decode(toy, corpus, lexicon=None, out=None, **options):
    return lexadapt.decode(corpus, lexicon or toy / "american.dict", toy / "lm.arpa", toy / "exp/am", out, **options)


def test_untranscribed_corpus_is_decoded_and_output_can_be_scored(toy, tmp_path, write):
    write_corpus(tmp_path / "corpus", 8, seed=9)
    transcripts = {f"{path.parent.name}/{path.stem}": path.read_text() for path in tmp_path.glob("corpus/*/*.lab")}
    for path in tmp_path.glob("corpus/*/*.lab"):
        path.unlink()
    assert run_decode(toy, tmp_path / "corpus", out=tmp_path / "out").scored is None
    reference = write("ref.txt", "".join(f"{key} {text}" for key, text in transcripts.items()))
    assert lexadapt.score(reference, tmp_path / "out").total.rate < 0.1


def test_precomputed_ctc_emissions_decode_identically_from_file_and_memory(toy):
    arguments = toy / "corpus", toy / "american.dict", toy / "lm.arpa"
    result = lexadapt.decode(*arguments, toy / "scores.npz", tokens=toy / "tokens.txt", frame_shift=0.04)
    assert result.scored.total.rate < 0.02
    with np.load(toy / "scores.npz") as archive:
        matrices, tokens = dict(archive), (toy / "tokens.txt").read_text().split()[::2]
    assert lexadapt.decode(*arguments, matrices, tokens=tokens, frame_shift=0.04).words == result.words


def test_model_without_decoding_network_decodes(toy, tmp_path):
    directory = shutil.copytree(toy / "exp/am", tmp_path / "am")
    (directory / "recognition.safetensors").unlink()
    with pytest.raises(LexadaptError, match=r"recognition\.safetensors: the file is missing"):
        lexadapt.load_acoustic_model(directory)
    header = json.loads((directory / "model.json").read_text())
    (directory / "model.json").write_text(json.dumps(header | {"recognition": False}))
    assert lexadapt.decode(toy / "corpus", toy / "american.dict", toy / "lm.arpa", directory).scored.total.rate < 0.05


def test_oov_word_silence_and_partial_path_are_reported_differently(toy, tmp_path, write, cli):
    write_utterance(tmp_path / "corpus/unknown", ["water", "zorvex"], ["W AO1 T ER0", "L AE1 N D IY1 B"])
    soundfile.write(write("corpus/silent.lab", "want to").with_suffix(".wav"), np.zeros(16000), 16000)
    write("corpus/corrupt.wav", b"RIFF")
    write("corpus/corrupt.lab", "do")
    arpa = write("lm", "\\data\\\nngram 1=5\n\\1-grams:\n-1 </s>\n-99 <s>\n-1 WATER\n-1 <UNK>\n-1 4x\n\\end\\\n")
    status, stdout, stderr = cli("decode", "corpus", toy / "american.dict", arpa, toy / "exp/am", "out")
    assert (tmp_path / "out/hyp.txt").read_text() == "corrupt\nsilent\nunknown WATER <UNK>\n"
    assert [line.split("\t")[0] for line in (tmp_path / "out/failures.tsv").read_text().splitlines()] == ["corrupt"]
    assert (status, stdout.splitlines()[-1]) == (3, "%WER 80.00 [ 4 / 5, 0 ins, 3 del, 1 sub ]")
    assert "1 word without a pronunciation cannot be recognized: 4x" in stderr

    # One frame is too short for a phone with two states.
    np.savez(tmp_path / "scores.npz", unknown=np.zeros((1, 2)), silent=np.zeros((2, 2)))
    arpa = write("lm", arpa.read_text().replace("<UNK>", "5x"))
    write("data/text", "unknown a\nsilent a\n")
    options = {"tokens": write("tokens", "A 0 1\n"), "frame_shift": 0.01, "topology": "hmm"}
    result = lexadapt.decode(tmp_path / "data", write("one.txt", "water A\n"), arpa, tmp_path / "scores.npz", **options)
    assert result.failures.keys() == {"unknown"}
    assert result.failures["unknown"].startswith("no path")


def test_regional_lexicon_is_selected_by_label_or_by_classification(toy, regional_data, tmp_path):
    def decode_regional(**options):
        return run_decode(toy, regional_data / "corpus", regional_data / "lexicons", nj=1, **options)

    labeled, swapped = (decode_regional(regions=regional_data / name) for name in ("regions.txt", "swapped.txt"))
    assert labeled.scored.total.rate + 0.1 < swapped.scored.total.rate
    assert labeled.region_classification is None
    classified = decode_regional(regions=regional_data / "regions.txt", choose_regions=True)
    assert (classified.region_classification.correct_count, classified.words) == (6, labeled.words)
    assert decode_regional(out=tmp_path / "out").words == labeled.words
    assert "south/2 south\n" in (tmp_path / "out/spk2region").read_text()


def test_regional_model_applies_only_to_its_region(toy, regional_data, tmp_path):
    model = lexadapt.load_acoustic_model(toy / "exp/am")
    model.decoding_network.weights["output"] = 0 * model.decoding_network.weights["output"]
    save_acoustic_model(model, tmp_path / "models/North")
    options = {"regions": regional_data / "regions.txt", "region_models": tmp_path / "models", "nj": 1}
    errors = run_decode(toy, regional_data / "corpus", regional_data / "lexicons", **options).scored.regions
    assert errors["north"].rate > 0.8 > 0.3 > errors["south"].rate


def test_compare_tunes_on_dev_split_and_attributes_errors_to_variants(toy, regional_data, write, tmp_path, monkeypatch):
    helpful = write("a/helpful.txt", format_lexicon_text(WORDS | {"learn": [*WORDS["learn"], *SOUTH_ONLY["learn"]]}))
    confusable = {"ban": [*WORDS["ban"], "T AA1 T"], "tot": ["T AA1 D"]}
    harmful = write("a/harmful.txt", format_lexicon_text(WORDS | confusable))
    lexicons, calls = [write("a/plain.txt", format_lexicon_text()), helpful, harmful], []
    compute = AcousticModel.compute_log_likelihoods
    monkeypatch.setattr(AcousticModel, "compute_log_likelihoods", lambda *a, **k: calls.append(1) or compute(*a, **k))
    corpus = regional_data / "corpus"
    result = lexadapt.compare(corpus, toy / "lm.arpa", toy / "exp/am", lexicons, tmp_path / "out", nj=1)
    baseline, better, worse = result.systems
    assert len(calls) == 60
    assert (len(baseline.words), result.tuning.count("15 utterances")) == (45, 1)
    assert [system.name for system in result.systems] == ["plain.txt", "helpful.txt", "harmful.txt"]
    assert better.scored.total.errors < baseline.scored.total.errors < worse.scored.total.errors
    assert better.blame.corrected.keys() == {("learn", ("B", "IY1", "L", "ER1"))}
    assert "tot" in worse.blame.substituted_words["ban", ("T", "AA1", "T")]
    rescored = lexadapt.score(tmp_path / "out/ref.txt", tmp_path / "out/hyp-2.txt", corpus=corpus)
    assert (rescored.total, rescored.interval) == (better.scored.total, better.scored.interval)
    assert "B IY1 L ER1" in (tmp_path / "out/report.html").read_text()


def test_compare_rejects_dev_set_that_overlaps_test_set(toy):
    with pytest.raises(LexadaptError, match="overlaps with the test corpus"):
        lexadapt.compare(toy / "corpus", toy / "lm.arpa", toy / "exp/am", [toy / "american.dict"], dev=toy / "corpus")
