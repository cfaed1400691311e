import gzip
import json

import numpy as np
import pytest
import soundfile
lazy import lhotse

from lexadapt import LexadaptError, read_corpus
from lexadapt.corpus.audio import read_audio_blocks
from lexadapt.corpus.records import Audio


def generate_tone(rate, frequency=440):
    return 0.3 * np.sin(2 * np.pi * frequency * np.arange(rate) / rate)


def measure_pitch_and_duration(audio):
    samples = np.concatenate(list(read_audio_blocks(audio, 16_000)))
    return round(np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples)), round(len(samples) / 16_000, 1)


@pytest.mark.parametrize(
    ("format", "rate"), [("WAV", 8000), ("FLAC", 44_100), ("OGG", 22_050), ("MP3", 48_000), ("NIST", 16_000)]
)
def test_audio_channels_are_decoded_for_each_format_and_rate(tmp_path, format, rate):
    soundfile.write(
        tmp_path / "a", np.column_stack([generate_tone(rate), generate_tone(rate, 1000)]), rate, format=format
    )
    assert [measure_pitch_and_duration(Audio(str(tmp_path / "a"), channel)) for channel in (0, 1)] == [
        (440, 1),
        (1000, 1),
    ]


def test_data_directory_supports_segments_channels_and_regions(write, tmp_path):
    soundfile.write(
        write("audio/my file.wav", ""), np.column_stack([generate_tone(8000), generate_tone(8000, 1000)]), 8000
    )
    write("data/wav.scp", "r-B\taudio/my file.wav\r\n")
    write("data/reco2file_and_channel", "r-B r B\n")
    write("data/segments", "u1 r-B 0.25 0,75\nu2 r-B 0.5 -1\nu3 gone 0 1\nu4 r-B 0 1\n")
    write("data/text", "\ufeffu1  hello there \n\nu2 again\nu3 x\nu5 y\n")
    write("data/utt2spk", "u1 s1\nu2 s2\n")
    write("data/spk2region", 'speaker;region\nS1;"New York"\ns2;new york\n')
    corpus = read_corpus(tmp_path / "data")
    assert [(u.id, u.text, u.start, u.end, u.region) for u in corpus.utterances] == [
        ("u1", "hello there", 0.25, 0.75, "New York"),
        ("u2", "again", 0.5, None, "New York"),
    ]
    assert measure_pitch_and_duration(corpus.utterances[0].audio) == (1000, 1)
    assert sorted(corpus.failures) == ["u3", "u4", "u5"]


def test_pipe_command_requires_allow_pipes(write, tmp_path):
    soundfile.write(tmp_path / "a.wav", generate_tone(8000), 8000)
    write("data/text", "u hello\n")
    write("data/wav.scp", f"u cat {tmp_path}/a.wav |\n")
    with pytest.raises(LexadaptError, match="`allow_pipes`"):
        read_corpus(tmp_path / "data")
    assert measure_pitch_and_duration(read_corpus(tmp_path / "data", allow_pipes=True).utterances[0].audio) == (440, 1)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("spk2region", "s north\ns south\n", "spk2region:2: 's' is 'south' here and 'north' on line 1"),
        ("spk2region", "t north\n", "names none of the speakers"),
        ("segments", "u r 0 soon\n", "segments:1: 'soon' is not a time"),
        ("text", "u one\nu two\n", "text:2"),
    ],
)
def test_invalid_table_raises_with_line_number(write, tmp_path, name, text, message):
    for file, content in {"text": "u hello\n", "utt2spk": "u s\n", name: text}.items():
        write(file, content)
    with pytest.raises(LexadaptError, match=message):
        read_corpus(tmp_path)


def test_audio_directory_reads_each_transcript_format(write, tmp_path):
    for name in ("ann/a.WAV", "ann/b.take2.flac", "talk.mp3", "ann/lone.wav", "ann/._a.wav", "README.txt", "bad.wav"):
        write(name, "")
    write("ann/a.lab", "one\n")
    write("ann/b.take2.txt", "two".encode("utf-16"))
    write("ann/mute.lab", "three")
    write("bad.TextGrid", "File type")
    tiers = "".join(
        f'"IntervalTier"\n"{speaker}"\n0\n2\n2\n0\n1\n""\n1\n2\n"say ""{speaker}"""\n' for speaker in ("cy", "di")
    )
    write("talk.TextGrid", f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n2\n<exists>\n2\n{tiers}')
    corpus = read_corpus(tmp_path)
    assert [(u.recording, u.speaker, u.text.strip(), u.start) for u in corpus.utterances] == [
        ("ann/a", "ann", "one", 0),
        ("ann/b.take2", "ann", "two", 0),
        ("talk", "cy", 'say "cy"', 1),
        ("talk", "di", 'say "di"', 1),
    ]
    assert sorted(corpus.failures) == ["ann/lone", "ann/mute", "bad"]
    assert [u.text for u in read_corpus(tmp_path / "ann/a.WAV").utterances] == ["one\n"]


def test_lhotse_supervisions_and_cuts_yield_same_utterance(tmp_path):
    soundfile.write(tmp_path / "r.wav", np.column_stack([generate_tone(8000), generate_tone(8000, 1000)]), 8000)
    recordings = lhotse.RecordingSet([lhotse.Recording.from_file(tmp_path / "r.wav")])
    segment = lhotse.SupervisionSegment("u", "r", 0.25, 0.5, 1, "hello", speaker="s", custom={"region": "north"})
    recordings.to_file(tmp_path / "x_recordings_dev.jsonl.gz")
    lhotse.SupervisionSet([segment]).to_file(tmp_path / "x_supervisions_dev.jsonl.gz")
    cuts = lhotse.CutSet.from_manifests(recordings, lhotse.SupervisionSet([segment])).trim_to_supervisions()
    cuts.to_file(tmp_path / "cuts.jsonl")
    for path in (tmp_path, tmp_path / "cuts.jsonl"):
        (u,) = read_corpus(path).utterances
        assert (u.text, u.speaker, u.region, u.start, u.end) == ("hello", "s", "north", 0.25, 0.75)
        assert measure_pitch_and_duration(u.audio) == (1000, 1)
    (tmp_path / "x_supervisions_dev.jsonl.gz").write_bytes(gzip.compress(json.dumps({"id": 1}).encode())[:-9])
    with pytest.raises(LexadaptError, match="cannot be read"):
        read_corpus(tmp_path)


def test_timit_sample_range_is_stripped_from_transcript(write, tmp_path):
    for name, text in {"a": "0 46797 She had.", "b": "0 1984 main street"}.items():
        write(f"{name}.TXT", text).with_suffix(".WAV").touch()
    write("a.WRD", "")
    assert [u.text for u in read_corpus(tmp_path).utterances] == ["She had.", "0 1984 main street"]


def test_htk_times_and_silences_are_stripped_from_transcript(write, tmp_path):
    for name, text in {
        "a": "0 900000 sil\n900000 3000000 bell -71.5\n3000000 5000000 to\n",
        "b": "10 20 thirty",
    }.items():
        write(f"{name}.lab", text).with_suffix(".wav").touch()
    assert [u.text for u in read_corpus(tmp_path).utterances] == ["bell to", "10 20 thirty"]


def test_region_table_matches_percent_encoded_speaker(write, tmp_path):
    write("Zoë K/a.lab", "one").with_suffix(".wav").touch()
    write("spk2region", "Zoë%20K new york\n")
    assert read_corpus(tmp_path).regions == ["new york"]
