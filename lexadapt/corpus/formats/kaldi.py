"""Kaldi data directories."""

from pathlib import Path
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError
from lexadapt.base.text import split_tokens
from lexadapt.corpus.records import Audio, Corpus, Utterance
from lexadapt.corpus.tables import KeyedRow, parse_seconds, read_keyed_table

_CHANNEL_INDICES, _CTM_KEYS_FILE = {"A": 0, "B": 1, "1": 0, "2": 1}, "reco2file_and_channel"


class _Segment(NamedTuple):
    recording: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


def find_data_dir(path: Path) -> Path | None:
    return path if (path / "text").is_file() or (path / "wav.scp").is_file() else None


def read_data_dir(directory: Path, encoding: str, transcribed: bool = True) -> Corpus:
    """Read `text` and the optional tables. Without `wav.scp`, utterances have no audio."""

    def read_table(name: str) -> dict[str, KeyedRow]:
        return read_keyed_table(directory / name, encoding) if (directory / name).exists() else {}

    if transcribed and not (directory / "text").is_file():
        raise LexadaptError("the data directory has no file named text", "Add the transcripts.", directory)
    texts, sources, speakers = read_table("text"), read_table("wav.scp"), read_table("utt2spk")
    ctm_keys = {key: _parse_ctm_key(row, directory / _CTM_KEYS_FILE) for key, row in read_table(_CTM_KEYS_FILE).items()}
    segments = {key: _parse_segment(row, directory / "segments") for key, row in read_table("segments").items()}
    index_name = "segments" if segments else "wav.scp"
    segments = segments or {key: _Segment(key) for key in sources or texts}
    utterances, failures = [], {key: f"the utterance is not in {index_name}" for key in texts if key not in segments}
    for key, (recording, start, end, channel) in segments.items():
        if transcribed and key not in texts:
            failures[key] = "the utterance has no transcript in the file text"
        elif sources and recording not in sources:
            failures[key] = f"the recording {recording} is not in wav.scp"
        else:
            ctm_key = ctm_keys.get(recording)
            channel = _CHANNEL_INDICES.get(ctm_key[1]) if ctm_key and channel is None else channel
            audio = _parse_audio(sources[recording].value, channel, directory) if sources else None
            speaker = speakers[key].value if key in speakers else recording
            text = texts[key].value if key in texts else ""
            utterances.append(Utterance(key, recording, speaker, text, audio, start, end, ctm_key=ctm_key))
    return Corpus(directory, utterances, failures)


def _parse_segment(row: KeyedRow, path: Path) -> _Segment:
    fields = split_tokens(row.value)
    if len(fields) not in (3, 4) or not all(field.isdecimal() and len(field) < 6 for field in fields[3:]):
        raise LexadaptError("this is not a segment", "Write 'utterance recording start end [channel]'.", path, row.line)
    start, end = (parse_seconds(field, path, row.line) for field in fields[1:3])
    return _Segment(fields[0], start, None if end == -1 else end, int(fields[3]) if fields[3:] else None)


def _parse_ctm_key(row: KeyedRow, path: Path) -> tuple[str, str]:
    if len(fields := split_tokens(row.value)) != 2:
        raise LexadaptError("the line must have three fields", "Write 'recording file channel'.", path, row.line)
    return fields[0], fields[1]


def _parse_audio(value: str, channel: int | None, directory: Path) -> Audio:
    is_command = value.endswith("|")
    return Audio(value[:-1].strip() if is_command else resolve_corpus_path(value, directory), channel, is_command)


def resolve_corpus_path(name: str, directory: Path) -> str:
    """Resolve `name` against the working directory, as Kaldi does, and then against `directory` and two parents."""
    candidates = [base / name for base in (Path.cwd(), directory.absolute(), *directory.absolute().parents[:2])]
    return str(next(filter(Path.is_file, candidates), candidates[0]))
