"""`regions` on synthetic speech in which one region has different pronunciations."""

import csv
import shutil

import pytest

import lexadapt
from lexadapt.acoustic.training import train_acoustic_model
from lexadapt.holdout import tasks
from tests.support.speech import WORDS, write_corpus


@pytest.mark.slow
def test_divergent_region_has_largest_distance_and_tasks_are_cached(toy, tmp_path, write, monkeypatch):
    shifted = {
        word: [form.replace("T", "D").replace("DH", "N").replace("L", "W") for form in WORDS[word]] for word in WORDS
    }
    shifted |= {"to": ["B IY1"], "do": ["N AE1 TH"], "bell": ["T AO1 T"]}
    for seed, (region, words) in enumerate((("east", WORDS), ("west", WORDS), ("=far", shifted))):
        write_corpus(tmp_path / "corpus", 36, seed, [f"{region}/{index}" for index in range(3)], words)
    write("corpus/spk2region", "east east\nwest west\n=far =far\n")
    training_speakers = []

    def record_and_train(utterances, *arguments):
        training_speakers.append({item.features.utterance.speaker for item in utterances})
        return train_acoustic_model(utterances, *arguments)

    def run_study(**options):
        arguments = tmp_path / "corpus", toy / "american.dict", tmp_path / "out"
        return lexadapt.regions(*arguments, hold_out=["=far", "East"], epochs=1, nj=1, **options)

    monkeypatch.setattr(tasks, "train_acoustic_model", record_and_train)
    result = run_study()
    far, east = result.findings.groups
    assert far.distance.value > east.distance.value + 0.2
    assert far.phonological > east.phonological
    rates = result.findings.inside_rows[0].rates
    assert max(rates["dialect"], rates["lexicon"]) < rates["unadapted"]
    training_regions = [{speaker.split("/")[0] for speaker in speakers} for speakers in training_speakers]
    assert training_regions[1:] == [{"east", "west"}, {"=far", "west"}]
    assert {result.split.roles[speaker] for speakers in training_speakers for speaker in speakers} == {"train"}
    for name in ("unadapted", "adaptation", "distances"):
        assert "nan" not in (text := (tmp_path / f"out/{name}.csv").read_text())
        assert "'=far" in text
    assert next(csv.DictReader(text.splitlines()))["region"] == "'=far"

    assert run_study().task_counts == (0, result.task_counts[0])
    assert run_study(adaptation=False, acoustic_scale=0.3, word_penalty=2).task_counts == (3, 3)
    speaker = result.split.select_speakers("train", ["east"])[0]
    shutil.rmtree(tmp_path / "corpus" / speaker)
    write_corpus(tmp_path / "corpus", 14, 7, [speaker])
    training_speakers.clear()
    run_study(adaptation=False, minutes=result.minutes["balanced"] * 0.9)
    assert len(training_speakers) == 3
