import json
import shutil
from itertools import permutations

import numpy as np
import pytest

import lexadapt
from lexadapt import LexadaptError
from lexadapt.acoustic.batches import CHUNK_FRAMES, TrainingSchedule
from lexadapt.acoustic.model import save_acoustic_model
from lexadapt.acoustic.phone_set import PhoneSet
from tests.support.speech import WORDS, compute_boundary_errors, format_lexicon_text, write_corpus


@pytest.mark.parametrize("fraction", [0.5, pytest.param(0.85, marks=pytest.mark.slow)])
def test_resumed_training_produces_identical_model(toy, tmp_path, fraction):
    arguments, events = (toy / "corpus", toy / "american.dict", tmp_path / "am"), []

    def interrupt_training(stage, done, total):
        if stage == "Training the network" and done > fraction * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lexadapt.train(*arguments, progress=interrupt_training)
    assert not (tmp_path / "am").exists()
    lexadapt.train(*arguments, progress=lambda *event: events.append(event))
    assert {stage for stage, *_ in events} <= {"Computing features", "Realigning", "Training the network"}
    assert min(done / total for stage, done, total in events if stage.startswith("Training")) > fraction - 0.1
    for name in ("arrays.safetensors", "recognition.safetensors"):
        assert (tmp_path / "am" / name).read_bytes() == (toy / "exp/am" / name).read_bytes()
    assert not list(tmp_path.glob(".lexadapt-cache/training*"))


@pytest.mark.parametrize("epochs", [8, 20, 200])
def test_schedule_matches_requested_epochs_on_small_corpus(epochs):
    frame_count, schedule = 18_000, TrainingSchedule(epochs, 0)
    chunk_count = len(schedule.compute_rate_factors(frame_count)) * schedule.compute_batch_size(frame_count)
    assert chunk_count * CHUNK_FRAMES / frame_count == pytest.approx(epochs, rel=0.06)


def test_fallback_phone_is_independent_of_inventory_order():
    counts = {"T": 1, "D": 9, "TH": 9}
    assert {PhoneSet.from_inventory(order, counts).fallback_phones["T"] for order in permutations(counts)} == {"D"}


def test_split_phone_aligns_to_each_regional_variant(tmp_path, write, default_networks):
    shared = {word: WORDS[word] for word in ("to", "do", "need")}
    for region, phone in (("north", "X"), ("south", "G")):
        words = shared | {"go": [f"{phone} UW1"], "league": [f"N IY1 {phone}"]}
        write_corpus(tmp_path / "corpus", 15, speakers=[region], words=words)
        write_corpus(tmp_path / "test", 3, seed=1, speakers=[region], words=words)
    words = shared | {"go": ["X UW1", "G UW1"], "league": ["N IY1 X", "N IY1 G"]}
    lexicon = write("lexicon.tsv", format_lexicon_text(words))
    write("corpus/spk2region", "north north\nsouth south\n")
    model = lexadapt.train(tmp_path / "corpus", lexicon, split=["north=X", "south=G"], align_only=True).model
    alignments = lexadapt.align(tmp_path / "test", lexicon, model).timelines.values()
    observed = {(a.utterance.speaker, phone.label) for a in alignments for phone in a.phones if phone.label in "XG"}
    assert observed == {("north", "X"), ("south", "G")}
    with pytest.raises(LexadaptError, match=r"no speaker .* region 'west'"):
        lexadapt.train(tmp_path / "corpus", lexicon, split=["west=X"])


def test_adaptation_improves_new_speaker_and_preserves_original_accuracy(toy, tmp_path):
    lexicon, original, adapted = toy / "american.dict", toy / "exp/am", tmp_path / "am"
    write_corpus(tmp_path / "train", 16, seed=1, speakers=["high"], pitch=1.13)
    new, old = write_corpus(tmp_path / "new", 6, seed=2, pitch=1.13), write_corpus(tmp_path / "old", 6, seed=3)
    result = lexadapt.adapt_model(tmp_path / "train", lexicon, original, adapted, speaker="high")
    assert result.gain.after < result.gain.before

    def align_corpus(name, model):
        return lexadapt.align(tmp_path / name, lexicon, model).timelines

    def compute_mean_deficit(model):
        return np.mean([alignment.mean_score_deficit for alignment in align_corpus("new", model).values()])

    assert compute_mean_deficit(adapted) < compute_mean_deficit(original)
    for name, references in (("new", new), ("old", old)):
        alignments = align_corpus(name, adapted)
        errors = [compute_boundary_errors(alignments[key], reference) for key, reference in references.items()]
        assert np.concatenate(errors).mean() < 0.01


def test_model_round_trip_preserves_format_1_files(toy, tmp_path):
    save_acoustic_model(lexadapt.load_acoustic_model(toy / "exp/am"), tmp_path)
    keys = "format version phones stand_ins alphabet reaches encoder recognition".split()
    assert list(json.loads((tmp_path / "model.json").read_text())) == keys
    for name in ("model.json", "arrays.safetensors", "recognition.safetensors"):
        assert (tmp_path / name).read_bytes() == (toy / "exp/am" / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("arrays.safetensors", "\0" * 99, "arrays.safetensors: the file is missing, truncated"),
        ("model.json", '{"format": "lex', "model.json: the file is corrupt"),
        ("model.json", json.dumps({"format": "lexadapt acoustic model", "version": 2}), "version 2"),
    ],
    ids=["corrupt-arrays", "truncated-header", "newer-version"],
)
def test_corrupt_or_newer_model_raises(toy, tmp_path, name, content, message):
    (shutil.copytree(toy / "exp/am", tmp_path / "am") / name).write_text(content)
    with pytest.raises(LexadaptError, match=message):
        lexadapt.load_acoustic_model(tmp_path / "am")
