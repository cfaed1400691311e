"""The `align` job with the built-in model, on synthetic speech."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
from praatio import textgrid
lazy import lhotse

import lexadapt
from lexadapt import LexadaptError
from lexadapt.alignment import batches
from tests.support.speech import (
    compute_boundary_errors,
    sample_sentence,
    synthesize_speech,
    write_corpus,
    write_utterance,
)


@pytest.fixture
def align(toy, tmp_path):
    def run_align(corpus="corpus", out=None, lexicon=toy / "american.dict", **options):
        return lexadapt.align(tmp_path / corpus, lexicon, toy / "exp/am", out and tmp_path / out, **options)

    return run_align


def list_pronunciations(alignment):
    return [" ".join(phone.label for phone in word.phones) for word in alignment.words]


def read_tier(path, name):
    return textgrid.openTextgrid(str(path), False).getTier(name).entries


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_variants_and_boundaries_match_reference(align, tmp_path, rate):
    references = write_corpus(tmp_path / "corpus", 12, seed=5, rate=rate)
    alignments = align().timelines
    for key, spans in references.items():
        assert list_pronunciations(alignments[key]) == [" ".join(phone for phone, *_ in word) for word in spans]
        assert min(word.confidence for word in alignments[key].words) > 0.7
    errors = [compute_boundary_errors(alignments[key], spans) for key, spans in references.items()]
    assert np.concatenate(errors).mean() < 0.007


def test_output_times_are_relative_to_recording_start(align, write, tmp_path):
    samples, spans = synthesize_speech(["L EH1 D", "B AE1 TH"], np.random.default_rng(0), pauses=0)
    soundfile.write(tmp_path / "r.wav", np.concatenate([np.zeros(12 * 16_000), samples, np.zeros(8000)]), 16_000)
    write("data/wav.scp", f"r {tmp_path}/r.wav\n")
    write("data/segments", f"u r 12 {12 + len(samples) / 16_000}\n")
    write("data/text", "u “Lead, BATH!”\n")
    write("data/utt2spk", "u s\n")
    write("data/utt2region", "u york\n")
    align("data", "out")
    words = read_tier(tmp_path / "out/r.TextGrid", "words")
    assert [word.label for word in words] == ["Lead", "BATH"]
    assert [words[0].start, words[1].start] == pytest.approx([12 + word[0][1] for word in spans], abs=0.02)
    assert (tmp_path / "out/phones.txt").read_text() == "u L EH1 D B AE1 TH\n"
    fields = (tmp_path / "out/words.ctm").read_text().split("\n")[0].split()
    assert (fields[:2], fields[4]) == (["r", "1"], "Lead")
    assert list(map(float, fields[2:4])) == pytest.approx([words[0].start, words[0].end - words[0].start], abs=0.001)
    (supervision,) = lhotse.load_manifest(tmp_path / "out/supervisions.jsonl")
    assert (supervision.start, supervision.alignment["word"][1].start) == (12, words[1].start)
    assert "\tyork\ts\tlead\tL EH1 D\n" in (tmp_path / "out/counts.tsv").read_text()

    imported = lexadapt.import_ctm(tmp_path / "data", tmp_path / "out/words.ctm", tmp_path / "out/phones.ctm")
    assert list_pronunciations(imported.timelines["u"]) == ["L EH1 D", "B AE1 TH"]


def test_invalid_utterances_are_listed_and_others_are_aligned(cli, toy, write, tmp_path):
    write_corpus(tmp_path / "corpus", 2)
    for name in ("corrupt", "silent", "noise", "empty", "short", "wordless"):
        write(f"corpus/{name}.lab", "..." if name == "wordless" else "water " * 9)
    write("corpus/corrupt.wav", b"RIFF\0\0")
    noise = np.random.default_rng(0).normal(0, 0.01, 32_000)
    short = synthesize_speech(["T"], np.random.default_rng(0))[0][3400:4600]
    waveforms = {"silent": 0 * noise, "noise": noise, "empty": noise[:0], "wordless": noise, "short": short}
    for name, samples in waveforms.items():
        soundfile.write(tmp_path / f"corpus/{name}.wav", samples, 16_000)
    write_utterance(tmp_path / "corpus/other", ["water", "want", "water", "tot"], ["N IY1 D", "B EH1 L"] * 2)
    assert cli("align", "corpus", toy / "american.dict", toy / "exp/am", "out").status == 3
    reasons = dict(line.split("\t") for line in (tmp_path / "out/failures.tsv").read_text().splitlines())
    expected = {"corrupt": "cannot be read", "silent": "silent", "noise": "silent", "empty": "0.00 s long"}
    expected |= {"short": "", "wordless": "no words", "other": "not in the audio"}
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in reasons[name] for name in expected), reasons
    assert len(list(tmp_path.glob("out/**/*.TextGrid"))) == 2


def test_insertions_and_deletions_are_flagged_and_ranked_first(align, tmp_path, chromium):
    write_corpus(tmp_path / "corpus", 4)
    pronunciations = ["B EH1 L", "W AO1 T ER0", "N IY1 D", "B AE1 TH"]
    spans = write_utterance(tmp_path / "corpus/missing", ["water", "need", "bath"], pronunciations, pauses=0)
    write_utterance(tmp_path / "corpus/<b>extra", ["bell", "water", "want", "need", "bath"], pronunciations)
    result = align()
    missing, extra = result.timelines["missing"], result.timelines["<b>extra"]
    assert compute_boundary_errors(missing, spans[1:]).max() < 0.05
    assert missing.insertions[0][:2] == pytest.approx((spans[0][0][1], spans[0][-1][2]), abs=0.05)
    assert [word.confidence < 0.5 for word in extra.words] == [False, False, True, False, False]
    assert {diagnostics.utterance for diagnostics in result.diagnostics[:2]} == {"missing", "<b>extra"}
    assert not align(exact=True).timelines["missing"].insertions
    align(out="out")
    command = [chromium, "--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command += [f"--user-data-dir={tmp_path}/browser", (tmp_path / "out/report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    assert '<span class="flagged">want</span>' in page
    assert "&lt;b&gt;extra" in page


def test_review_table_escapes_formula_in_utterance_id(align, tmp_path):
    write_utterance(tmp_path / "corpus/=sum", ["need"], ["N IY1 D"])
    align(out="out")
    assert (tmp_path / "out/review.tsv").read_text().splitlines()[1].startswith("'=sum\t")


def test_oov_words_are_listed_predicted_overridden_or_rejected(align, toy, write, tmp_path):
    pronunciations = ["N IY1 D", "T AE1 D", "B AE1 TH", "T AE1 D"]
    spans = write_utterance(tmp_path / "corpus/a", ["need", "Tad", "bath", "tad"], pronunciations)
    assert align(out="out").oov_words == {"tad": (2, ())}
    assert (tmp_path / "out/unknown-words.tsv").read_text() == "tad\t2\n"
    assert read_tier(tmp_path / "out/a.TextGrid", "words")[2].start == pytest.approx(spans[2][0][1], abs=0.05)
    assert align(g2p=toy / "exp/g2p").oov_words["tad"].predictions[0].phones[0] == "T"
    corrected = write("corrected.tsv", (tmp_path / "out/guesses.tsv").read_text().replace("spn", "T AE1 D"))
    assert list_pronunciations(align(extra_lexicon=corrected, unknown="fail").timelines["a"])[1] == "T AE1 D"
    with pytest.raises(LexadaptError, match=r"missing 1 word: tad \(2\)"):
        align(unknown="fail")


def test_phones_missing_from_model_raise_unless_mapped(align, write, tmp_path):
    write_utterance(tmp_path / "corpus/a", ["ban", "do"], ["B AE1 N", "D UW1"])
    lexicon = write("other.tsv", "ban\tB æ N\ndo\tD UW1\nunused\tʒ\n")
    with pytest.raises(LexadaptError, match=r"other.tsv:1: the model is missing phones.*æ \(.*1.*ban\)"):
        align(lexicon=lexicon)
    alignment = align(lexicon=lexicon, phone_map=write("map", "æ AE1\n")).timelines["a"]
    assert list_pronunciations(alignment)[0] == "B AE1 N"


def test_invalid_lexicon_line_raises_for_one_sentence_corpus(align, toy, write, tmp_path):
    write_utterance(tmp_path / "corpus/a", ["ban", "do"], ["B AE1 N", "D UW1"])
    lexicon = write("lexiconp.txt", "ban 1 B AE1 N\ndo 1 D UW1\nzoo -1 Z UW1\n")
    with pytest.raises(LexadaptError, match=r"lexiconp.txt:3"):
        align(lexicon=lexicon, from_format="kaldip")


def test_speaker_region_selects_rules_and_lexicon(align, toy, write, tmp_path):
    for speaker in ("s1", "s2"):
        pronunciations = ["W AO1 D ER0", "T AA1 D", "B AE1 N"]
        write_utterance(tmp_path / f"corpus/{speaker}/a", ["water", "tot", "ban"], pronunciations, pauses=0)
    write("corpus/spk2region", "s1 flapping\ns2 plain\n")
    rules = write("rules", "T -> D 50% / _ # B\nT -> DX 10%\nregion flapping:\nT -> D 50% / [vowel] _ [vowel]\n")
    result = align(rules=rules, exact=True)
    assert list_pronunciations(result.timelines["s1/a"])[:2] == ["W AO1 D ER0", "T AA1 D"]
    assert list_pronunciations(result.timelines["s2/a"])[:2] == ["W AO1 T ER0", "T AA1 D"]
    assert any("(DX)" in note for note in result.notes)
    write("lexicons/lexicon.txt", (toy / "american.dict").read_text())
    write("lexicons/Flapping/lexiconp.txt", "water 1 W AO1 D ER0\n")
    alignments = align(lexicon=tmp_path / "lexicons", exact=True).timelines
    assert [list_pronunciations(alignments[key])[0] for key in ("s1/a", "s2/a")] == ["W AO1 D ER0", "W AO1 T ER0"]


@pytest.mark.parametrize("pauses", [0, 0.3])
def test_long_audio_aligns_with_incomplete_transcript(align, tmp_path, pauses):
    words, pronunciations = sample_sentence(np.random.default_rng(1), 900)
    indices = [index for index in range(900) if index % 40 and not 300 <= index < 420]
    spans = write_utterance(tmp_path / "corpus/long", [words[i] for i in indices], pronunciations, pauses=pauses)
    alignment = align().timelines["long"]
    errors = np.abs([word.start - spans[index][0][1] for word, index in zip(alignment.words, indices, strict=True)])
    assert np.mean(errors < 0.05) > 0.97
    assert sum(span.end - span.start for span in alignment.insertions) > 25


def test_failed_segment_is_reported_and_other_segments_are_aligned(align, tmp_path):
    words, pronunciations = sample_sentence(np.random.default_rng(2), 600)
    spans = write_utterance(tmp_path / "corpus/long", words[:300] + ["thaw"] * 600 + words[500:], pronunciations)
    result = align()
    (failed_span,) = result.timelines["long"].failed_spans
    assert failed_span.start < spans[310][0][1] < spans[490][0][1] < failed_span.end
    assert "not in the audio" in result.failures["long"]
    assert result.timelines["long"].words[-1].start == pytest.approx(spans[-1][0][1], abs=0.05)


def test_output_is_independent_of_worker_count(align, tmp_path, monkeypatch):
    write_corpus(tmp_path / "corpus", 12)
    monkeypatch.setattr(batches, "_SECONDS_PER_TASK", 5)
    for nj in (1, 2):
        align(out=f"out{nj}", nj=nj)
    manifests = [(tmp_path / f"out{nj}/.lexadapt-files.json").read_text() for nj in (1, 2)]
    assert manifests[0] == manifests[1]


def test_output_directory_can_be_inside_corpus(align, tmp_path):
    write_corpus(tmp_path / "corpus", 2)
    for options in ({}, {"sil_prob": 0}):
        assert not align(out="corpus/out", **options).failures


def test_last_word_can_end_at_last_sample(align, tmp_path, write):
    samples, spans = synthesize_speech(["B AE1 N", "D UW1"], np.random.default_rng(0), pauses=0)
    soundfile.write(write("corpus/a.wav", ""), samples[: 160 * int(100 * spans[-1][-1][2]) - 1], 16_000)
    write("corpus/a.lab", "ban do")
    align(out="out")
    assert read_tier(tmp_path / "out/a.TextGrid", "words")[-1].end == soundfile.info(tmp_path / "corpus/a.wav").duration


def test_path_traversal_in_id_is_escaped_and_overlaps_get_separate_tiers(align, write, tmp_path):
    write_utterance(tmp_path / "a", ["ban", "do"], ["B AE1 N", "D UW1"])
    write("data/wav.scp", f"../x {tmp_path}/a.wav\n")
    write("data/segments", "u ../x 0 -1\nv ../x 0.1 -1\n")
    write("data/text", "u ban do\nv ban do\n")
    write("data/utt2spk", "u s\nv s\n")
    align("data", "out")
    (path,) = tmp_path.glob("**/*.TextGrid")
    assert path.parent == tmp_path / "out"
    assert [word.label for word in read_tier(path, "s 2 - words")] == ["ban", "do"]


def test_align_does_not_import_torch(toy, tmp_path):
    arguments = "align", "corpus", "american.dict", "exp/am", tmp_path / "out"
    command = [sys.executable, "-X", "importtime", "-m", "lexadapt", *arguments]
    modules = subprocess.run(command, cwd=toy, capture_output=True, text=True, check=True).stderr.split()
    assert "numba" in modules
    assert "torch" not in modules
