"""Directories of audio files with sidecar transcripts, and one subdirectory per speaker."""

import re
from collections.abc import Iterator
from pathlib import Path

from lexadapt.base.errors import LexadaptError
from lexadapt.base.output import MANIFEST_NAME
from lexadapt.base.text import normalize_nfc, read_text
from lexadapt.corpus.alignment import SILENCE_LABELS
from lexadapt.corpus.formats.textgrid import find_alignment_tiers, read_tiers
from lexadapt.corpus.records import Audio, Corpus, Utterance

AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".ogg", ".opus", ".oga", ".mp3", ".aif", ".aiff")
_TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".textgrid")
# In TIMIT's layout, which is recognized by its .wrd files, a transcript begins with its start and end samples.
_SAMPLE_RANGE = re.compile(r"\A\d+ \d+ ")
# A start and an end in units of 100 ns, a word, and an optional score.
_HTK_LABEL = re.compile(r"\d+\s+\d{6,}\s+(\S+)(?:\s+-?[\d.]+)?")


def read_audio_directory(source: Path, encoding: str, transcribed: bool = True) -> Corpus:
    """Read a directory or a single audio file. Each file outside a subdirectory is a separate speaker."""
    if source.is_dir():
        root, paths = source, iterate_visible_files(source, include_outputs=False)
    else:
        root, paths = source.parent, (path for path in source.parent.iterdir() if path.stem == source.stem)
    groups: dict[str, dict[str, Path]] = {}
    for path in paths:
        name = normalize_nfc(path.relative_to(root).with_suffix("").as_posix())
        groups.setdefault(name, {})[path.suffix.lower()] = path
    utterances, failures = [], {}
    for name, files in sorted(groups.items()):
        audio_path = next((files[suffix] for suffix in AUDIO_SUFFIXES if suffix in files), None)
        transcript = next((files[suffix] for suffix in _TRANSCRIPT_SUFFIXES if suffix in files), None)
        if audio_path and (transcript or not transcribed):
            is_explicit = source.is_file() and source.suffix.lower() in files.keys() & AUDIO_SUFFIXES
            audio = Audio(str((source if is_explicit else audio_path).absolute()))
            try:
                utterances += _read_utterances(name, audio, transcript, ".wrd" in files, encoding)
            except LexadaptError as error:
                failures[name] = str(error)
        elif audio_path:
            failures[name] = "there is no .lab, .txt or .TextGrid file with the audio file's name"
        # A top-level .txt file without siblings is probably a README.
        elif transcript and (len(files) > 1 or transcript.suffix.lower() != ".txt" or "/" in name):
            failures[name] = f"there is no audio file for {transcript.name} with a suffix in {' '.join(AUDIO_SUFFIXES)}"
    return Corpus(source, utterances, failures)


def iterate_visible_files(root: Path, *, include_outputs: bool = True) -> Iterator[Path]:
    """Walk `root`, following symlinks. `include_outputs` includes the subdirectories that lexadapt wrote."""
    visited = set()
    for parent, directories, names in root.walk(follow_symlinks=True):
        visited.add(parent.resolve())
        visible = sorted(name for name in directories if name[0] != "." and (parent / name).resolve() not in visited)
        directories[:] = [name for name in visible if include_outputs or not (parent / name / MANIFEST_NAME).exists()]
        yield from (parent / name for name in sorted(names) if name[0] != ".")


def _strip_htk_times(text: str) -> str:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    words = [label[1] for label in map(_HTK_LABEL.fullmatch, lines) if label]
    return " ".join(word for word in words if word.lower() not in SILENCE_LABELS) if len(words) == len(lines) else text


def _read_utterances(name: str, audio: Audio, path: Path | None, is_timit: bool, encoding: str) -> list[Utterance]:
    speaker = name.rpartition("/")[0] or name
    if path is None or path.suffix.lower() != ".textgrid":
        text = read_text(path, encoding) if path else ""
        text = _SAMPLE_RANGE.sub("", text) if is_timit else _strip_htk_times(text)
        return [Utterance(name, name, speaker, text, audio)]
    tiers = read_tiers(path, encoding)
    segments: list[tuple[str, str, float, float | None]]
    if aligned := find_alignment_tiers(tiers):  # An alignment's intervals are single words, too short to align alone.
        segments = [(tier, " ".join(span.label for span in words), 0.0, None) for tier, (words, _) in aligned.items()]
    else:
        segments = [(tier, span.label, span.start, span.end) for tier, spans in tiers.items() for span in spans]
    if not segments:
        raise LexadaptError("no interval has any text", "Add the transcript to an interval tier.", path)
    # Tier names are speakers only if there are several, because a single tier is often named "text" in every file.
    has_speaker_tiers = len({tier for tier, *_ in segments}) > 1
    return [
        Utterance(f"{name}-{number:04}", name, tier if has_speaker_tiers else speaker, text, audio, start, end)
        for number, (tier, text, start, end) in enumerate(segments, 1)
    ]
