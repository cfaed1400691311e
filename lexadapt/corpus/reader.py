"""Detection of a corpus's format, and assignment of regions to its speakers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list, format_location
from lexadapt.base.text import escape_whitespace
from lexadapt.corpus.formats.directory import read_audio_directory
from lexadapt.corpus.formats.kaldi import find_data_dir, read_data_dir
from lexadapt.corpus.formats.lhotse import find_manifest, read_manifests
from lexadapt.corpus.records import Corpus
from lexadapt.corpus.tables import read_labels
from lexadapt.text.words import match_words

# The format registry, in order of detection: a function that returns the path to read or None, and the reader.
_FORMATS: list[tuple[Callable[[Path], Path | None], Callable[[Path, str, bool], Corpus]]] = [
    (find_data_dir, read_data_dir),
    (find_manifest, lambda path, _, transcribed: read_manifests(path, transcribed)),
    (Path, read_audio_directory),
]


def read_corpus(
    path: StrPath,
    *,
    regions: StrPath | None = None,
    allow_pipes: bool = False,
    encoding: str = "utf-8",
    transcribed: bool = True,
) -> Corpus:
    """Read a corpus's utterances, without loading their audio.

    Args:
        path: A Kaldi data directory, a directory of audio and transcripts, one audio file, or lhotse manifests.
        regions: A table of speakers and their regions. By default the corpus's utt2region or spk2region is used.
        allow_pipes: Run the shell commands that wav.scp or a lhotse manifest lists as audio sources.
        encoding: The encoding of text files that have no byte-order mark.
        transcribed: Require a transcript for each utterance. If false, a missing transcript is read as empty.

    Returns:
        The corpus. Its `failures` lists the utterances that cannot be used.

    Raises:
        LexadaptError: The corpus is missing, malformed or empty, or it lists commands and `allow_pipes` is false.
    """
    path = Path(path)
    if not path.exists():
        raise LexadaptError("there is no such corpus", "Check the path.", path)
    corpus = next(read(source, encoding, transcribed) for find, read in _FORMATS if (source := find(path)))
    if not corpus.utterances:
        cause = "".join(f"; for {key}, {reason.rstrip('.')}" for key, reason in list(corpus.failures.items())[:1])
        hint = "Pass a Kaldi data directory, a directory of audio with .lab files, or lhotse manifests."
        raise LexadaptError(f"the corpus has no utterance{cause}", hint, path)
    commands = [u.audio.source for u in corpus.utterances if u.audio and u.audio.is_command]
    if commands and not allow_pipes:
        message = f"the audio sources are shell commands, such as {commands[0][:80]!r}"
        raise LexadaptError(message, "If you trust them, pass `allow_pipes`.", path)
    default_tables = ((path if path.is_dir() else path.parent) / name for name in ("utt2region", "spk2region"))
    if (table := regions or next(filter(Path.is_file, default_tables), None)) is None:
        return corpus
    labels = {key: row.value for key, row in read_labels(table, encoding).items()}
    by_key = look_up_regions([*corpus.speakers, *(u.id for u in corpus.utterances if u.id in labels)], labels, table)
    utterances = [u._replace(region=by_key.get(u.id) or by_key.get(u.speaker, u.region)) for u in corpus.utterances]
    unlabeled = sorted({u.speaker for u in utterances if not u.region})
    note = f"no region for {format_count(len(unlabeled), 'speaker')}: {format_list(unlabeled, 3)}"
    return replace(corpus, utterances=utterances, notes=corpus.notes + [format_location(note, table)] * bool(unlabeled))


def look_up_regions(names: Sequence[str], labels: Mapping[str, str], path: StrPath | None) -> dict[str, str]:
    """Map speakers to their regions in `labels`. Regions that differ only in case are merged, as in rule files."""
    spellings = {region.casefold(): region for region in reversed(list(labels.values()))}
    keys = match_words(dict.fromkeys(names), labels)
    # The table that `decode` writes escapes a space as %20.
    keys |= {name: key for name in names if name not in keys and (key := escape_whitespace(name)) in labels}
    # A speaker in nested directories matches any component of the path.
    keys |= {name: part for name in names if name not in keys for part in name.split("/") if part in labels}
    if not keys:
        message = f"the table names none of the speakers, which are {format_list(names, 3)}"
        raise LexadaptError(message, "Write a speaker and a region on each line.", path)
    return {name: spellings[labels[key].casefold()] for name, key in keys.items()}
