from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.options import validate_choice
from lexadapt.base.process import pause_gc
from lexadapt.base.text import normalize_nfc, split_tokens
from lexadapt.corpus.alignment import SILENCE_LABELS, strip_position_suffix
from lexadapt.corpus.records import Corpus
from lexadapt.corpus.tables import read_transcripts
from lexadapt.edit.levenshtein import PhoneCosts
from lexadapt.lexicon.phones.alphabets import NON_SPEECH
from lexadapt.lexicon.phones.maps import read_phone_map
from lexadapt.metrics import error_rate
from lexadapt.metrics.error_rate import ScoreResult, Transcripts, score_transcripts
lazy from lexadapt.corpus.inputs import resolve_corpus

type ScoreMode = Literal["strict", "present", "all"]


@pause_gc()
def score(
    ref: StrPath,
    hyp: StrPath,
    *,
    phones: bool = False,
    plain: bool = False,
    mode: ScoreMode = "strict",
    against: StrPath | None = None,
    corpus: Corpus | StrPath | None = None,
    regions: StrPath | None = None,
    phone_map: StrPath | None = None,
    drop_stress: bool = False,
    encoding: str = "utf-8",
) -> ScoreResult:
    """Count the word or phone errors of transcripts.

    Args:
        ref: The references: one utterance per line, with its ID followed by its words or phones.
        hyp: The hypotheses in the same format, or an output directory of decode or align.
        phones: Score phones, aligned by articulatory features. Silence and position suffixes are ignored.
        plain: Align phones by plain Levenshtein distance.
        mode: How to treat a reference without a hypothesis: fail (strict), skip it (present) or count deletions (all).
        against: The hypotheses of a second system, for a paired test.
        corpus: The corpus that provides speakers and regions. The default is the references' Kaldi data directory.
        regions: A file that maps speakers to regions.
        phone_map: A file of phone replacements to apply to all transcripts.
        drop_stress: Remove stress marks from the phones.
        encoding: The encoding of input files that have no byte-order mark.

    Returns:
        The edit counts, in total and by utterance, speaker and region.

    Raises:
        LexadaptError: If a file is malformed, the options conflict, or a hypothesis is missing in strict mode.
    """
    validate_choice("mode", mode, ScoreMode)
    if not phones and (plain or phone_map or drop_stress):
        raise LexadaptError("`plain`, `phone_map` and `drop_stress` apply only to phones", "Pass `phones`.")
    paths = [_find_transcript_file(Path(path), phones) for path in (ref, hyp, against) if path is not None]
    tables: list[Transcripts] = [
        {key: split_tokens(normalize_nfc(row.value)) for key, row in read_transcripts(path, encoding).items()}
        for path in paths
    ]
    notes, costs = list[str](), None
    if phones:
        user_map, ignored = read_phone_map(phone_map, encoding) if phone_map else {}, SILENCE_LABELS | NON_SPEECH
        stripped = {symbol: strip_position_suffix(symbol) for symbol in _collect_symbols(tables)}
        mapping = {s: [p for p in user_map.get(b, [b]) if p.lower() not in ignored] for s, b in stripped.items()}
        tables = error_rate.normalize_phones(tables, mapping, drop_stress, notes)
        costs = None if plain else PhoneCosts(_collect_symbols(tables))
    references, missing_count = _select_references(tables, paths, mode, notes)
    if not corpus and all(paths[0].with_name(name).is_file() for name in ("utt2spk", "text")):
        corpus = paths[0].parent
    if regions and not corpus:
        raise LexadaptError("`regions` requires the speaker of each utterance", "Pass `corpus`.")
    utterances = resolve_corpus(corpus, regions, True, encoding).utterances if corpus else []
    result = score_transcripts(references, tables[1], tables[2] if tables[2:] else None, utterances, costs)
    notes += [] if phones else error_rate.describe_typographic_errors(result.confusions)
    return replace(result, missing_count=missing_count, notes=notes)


def _find_transcript_file(path: Path, phones: bool) -> Path:
    names = ["phones.txt"] if phones else ["hyp.txt", "text"]
    return next((path / name for name in names if (path / name).is_file()), path)


def _collect_symbols(tables: Sequence[Transcripts]) -> set[str]:
    return {symbol for table in tables for row in table.values() for symbol in row}


def _select_references(
    tables: Sequence[Transcripts], paths: list[Path], mode: ScoreMode, notes: list[str]
) -> tuple[Transcripts, int]:
    """Return the references in `tables[0]` that `mode` scores, and the number that lack a hypothesis."""
    references, missing_ids = tables[0], set()
    for table, path in zip(tables[1:], paths[1:], strict=True):
        missing_ids.update(missing := [key for key in references if key not in table])
        if missing and mode == "strict":
            message = f"the file lacks {format_count(len(missing), 'utterance')}: {format_list(missing, 3)}"
            raise LexadaptError(message, "Pass `mode=present` to skip them, or `mode=all` to count deletions.", path)
        if extra := [key for key in table if key not in references]:
            summary = format_count(len(extra), "utterance")
            notes.append(f"{path} has {summary} that the reference lacks: {format_list(extra, 3)}")
    selected = {key: row for key, row in references.items() if mode == "all" or key not in missing_ids}
    if not any(selected.values()):
        raise LexadaptError("there is nothing to score", "Pass two files with matching utterance IDs.", paths[0])
    return selected, len(missing_ids)
