from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.options import InputOptions, flatten_options
from lexadapt.base.process import pause_gc
from lexadapt.base.progress import ProgressCallback, ignore_progress
lazy from lexadapt.base.failures import build_failure_files, get_failures_path
lazy from lexadapt.base.output import TextFile, replace_files
lazy from lexadapt.corpus.inputs import CorpusInput, resolve_corpus
lazy from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
lazy from lexadapt.lexicon.phones.maps import read_phone_map
lazy from lexadapt.variants.count_sources import InputCounter
lazy from lexadapt.variants.counts import CountResult
lazy from lexadapt.variants.counts_file import find_counts_file, format_counts
lazy from lexadapt.variants.transcription_parser import TranscriptionParser


@pause_gc()
@flatten_options(exclude={"from_format"})
def count(
    inputs: StrPath | Sequence[StrPath],
    counts: StrPath | None = None,
    *,
    lexicon: LexiconInput | None = None,
    corpus: CorpusInput | None = None,
    regions: StrPath | None = None,
    columns: str | None = None,
    letters: bool = False,
    pause: Sequence[str] | None = None,
    phone_map: StrPath | None = None,
    input_options: InputOptions = InputOptions(),
    progress: ProgressCallback = ignore_progress,
) -> CountResult:
    """Count the pronunciations of each word, by region and speaker.

    Args:
        inputs: Tables, vertical files, TextGrids, CTMs, TIMIT labels, Kaldi's pron_counts, alignments or counts.
        counts: The counts file to write, with the sum over all inputs.
        lexicon: A lexicon, which splits phone strings into words and supplies spellings and stress marks.
        corpus: The corpus with the words, speakers and regions for CTMs and for lines of `utterance phones`.
        regions: A table that maps speakers to regions.
        columns: The names of a table's columns in order, such as speaker,word,phones.
        letters: Read each letter of a transcription as a phone.
        pause: Words or phones that denote silence, in addition to standard labels such as sil and sp.
        phone_map: A table that maps the transcribed phones to other phones.

    Returns:
        The counts, the failed files or utterances, and warnings.

    Raises:
        LexadaptError: An input is invalid or has no word to count, or the output exists and is not a counts file.
    """
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    # If the user omits the output after several inputs, the last input must not be overwritten.
    if counts is not None and Path(counts).is_file() and Path(counts).stat().st_size and not find_counts_file(counts):
        raise LexadaptError("the output exists, and is not a counts file", "Name the output last.", counts)
    encoding = input_options.encoding
    lexicon = None if lexicon is None else resolve_lexicon(lexicon, None, encoding)
    corpus = None if corpus is None else resolve_corpus(corpus, None, True, encoding)
    mapping = read_phone_map(phone_map, encoding) if phone_map else {}
    pause_labels = frozenset([pause] if isinstance(pause, str) else pause or ())
    parser = TranscriptionParser(lexicon, letters, pause_labels, mapping)
    counter = InputCounter(parser, corpus, columns, encoding, progress)
    result = counter.count_inputs(paths)
    result = result if regions is None else counter.assign_regions(result, regions)
    notes = [*(lexicon.notes if lexicon else ()), *(corpus.notes if corpus else ()), *counter.notes]
    if counts is not None:
        progress("Writing", 0, 0)
        counts_files = [find_counts_file(path) for path in paths]
        # In a merge, an existing output may be an input that was taken for the output, so it gets a backup.
        files = [TextFile(Path(counts), format_counts(result), keep_backup=all(counts_files))]
        files += build_failure_files(counter.failures, counts)
        notes += replace_files(files, collect_input_paths(paths, counts_files, lexicon, regions, phone_map))
        if counter.failures:
            notes.append(f"could not count {format_list(counter.failures, 3)}; see {get_failures_path(counts)}")
    return CountResult(replace(result, path=counts), counter.failures, notes)
