"""lhotse manifests in JSON or JSON Lines: recordings with supervisions, or cuts."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.base.text import escape_whitespace, normalize_nfc, read_text, stream_lines
from lexadapt.corpus.alignment import Span, UtteranceAlignment
from lexadapt.corpus.formats.kaldi import resolve_corpus_path
from lexadapt.corpus.records import Audio, Corpus, Utterance

type ManifestRecord = Mapping[str, Any]
_SUFFIXES = (".jsonl.gz", ".jsonl", ".json.gz", ".json")


def find_manifest(path: Path) -> Path | None:
    """Return `path` if it is a manifest, or the single supervisions or cuts manifest in the directory `path`."""
    if not path.is_dir():
        return path if path.name.lower().endswith(_SUFFIXES) else None
    for kind in ("supervisions", "cuts"):
        names = sorted(file.name for file in path.glob(f"*{kind}*") if file.name.lower().endswith(_SUFFIXES))
        if len(names) > 1:
            raise LexadaptError(f"the directory has several manifests: {format_list(names)}", "Pass one of them.", path)
        if names:
            return path / names[0]
    return None


def read_manifests(path: Path, transcribed: bool = True) -> Corpus:
    path = path.with_name(path.name.replace("recordings", "supervisions"))
    utterances, failures = dict[str, Utterance](), {}
    try:
        for supervision, recording in _read_supervisions(path):
            key = str(supervision["id"])
            try:
                if transcribed and supervision.get("text") is None:
                    raise LexadaptError("the supervision has no text")
                utterance = _parse_utterance(supervision, recording, path.parent)
            except LexadaptError as error:
                failures[key] = str(error)
                continue
            if utterances.setdefault(key, utterance) != utterance:
                raise LexadaptError(f"two supervisions have the ID {key!r}", "Make the IDs unique.", path)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise LexadaptError(f"this is not a lhotse manifest ({error!r})", "Write it with lhotse.", path) from None
    return Corpus(path, list(utterances.values()), failures)


def _read_supervisions(path: Path) -> Iterator[tuple[ManifestRecord, ManifestRecord | None]]:
    records = _read_records(path)
    if not records or "recording_id" not in records[0]:
        for cut in records:
            if "tracks" in cut:
                raise LexadaptError(f"the cut {cut['id']!r} is mixed or padded", "Pass the original cuts.", path)
            for supervision in cut["supervisions"]:
                yield {**supervision, "start": round(cut["start"] + supervision["start"], 8)}, cut.get("recording")
        return
    recordings_path = path.with_name(path.name.replace("supervisions", "recordings"))
    if recordings_path == path or not recordings_path.exists():
        hint = "Put it in the same directory, with 'recordings' instead of 'supervisions' in its name."
        raise LexadaptError("the recordings manifest is missing", hint, path)
    recordings = {recording["id"]: recording for recording in _read_records(recordings_path)}
    yield from ((supervision, recordings.get(supervision["recording_id"])) for supervision in records)


def _read_records(path: Path) -> list[ManifestRecord]:
    is_jsonl, records = ".jsonl" in path.name.lower(), list[ManifestRecord]()
    for line, text in enumerate(stream_lines(path) if is_jsonl else [read_text(path)]):
        try:
            records += ([json.loads(text)] if is_jsonl else json.loads(text)) if text.strip() else []
        except json.JSONDecodeError as error:
            message = f"this is not JSON, or is truncated ({error.msg})"
            raise LexadaptError(message, "Write it with lhotse.", path, line + error.lineno) from None
    return records


def _parse_utterance(supervision: ManifestRecord, recording: ManifestRecord | None, directory: Path) -> Utterance:
    if recording is None:
        raise LexadaptError("the supervision's recording is not in the manifests")
    if transforms := [step["name"] for step in recording.get("transforms") or () if step["name"] != "Resample"]:
        raise LexadaptError(f"the recording has transforms ({format_list(transforms)})", "Align the original.")
    channels = value if isinstance(value := supervision.get("channel", 0), list) else [value]
    source = next((source for source in recording["sources"] if channels[0] in source["channels"]), None)
    if source is None or source["type"] not in ("file", "command"):
        raise LexadaptError(f"channel {channels[0]} has no file or command source", "Save the audio as a file.")
    channel = source["channels"].index(channels[0]) if len(channels) == 1 else None
    is_command = source["type"] == "command"
    location = source["source"] if is_command else resolve_corpus_path(source["source"], directory)
    audio, name, start = Audio(location, channel, is_command), str(recording["id"]), float(supervision["start"])
    if not math.isfinite(end := round(start + supervision["duration"], 8)):
        raise LexadaptError("the supervision's start or duration is not a finite number")
    speaker = normalize_nfc(str(supervision.get("speaker") or name))
    text = "" if supervision.get("text") is None else str(supervision["text"])
    region = normalize_nfc(str((supervision.get("custom") or {}).get("region") or ""))
    ctm_key = escape_whitespace(name), str(channels[0])
    return Utterance(str(supervision["id"]), name, speaker, text, audio, start, end, region, ctm_key, supervision)


def format_supervision(alignment: UtteranceAlignment) -> str:
    """Return a JSON supervision with word and phone alignments. One that was read from lhotse keeps all its fields."""

    def build_item(span: Span, score: float | None = None) -> list[object]:
        return [span.label, span.start, round(span.end - span.start, 6), score]

    utterance = alignment.utterance
    assert utterance.end is not None
    record = utterance.supervision or {
        "id": utterance.id,
        "recording_id": utterance.recording,
        "start": utterance.start,
        "duration": round(utterance.end - utterance.start, 8),
        "channel": (utterance.audio and utterance.audio.channel) or 0,
        "text": utterance.text.strip(),
        "speaker": utterance.speaker,
        **({"custom": {"region": utterance.region}} if utterance.region else {}),
    }
    words = [build_item(word.span, round(word.confidence, 3)) for word in alignment.words]
    tiers = {**(record.get("alignment") or {}), "word": words, "phone": list(map(build_item, alignment.phones))}
    return json.dumps({**record, "alignment": tiers}, ensure_ascii=False)
