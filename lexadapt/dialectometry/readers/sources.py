"""The inputs of `distance`: a table, a directory of tables or lexicons, or pronunciation counts."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_list, format_location
from lexadapt.base.progress import ProgressCallback
from lexadapt.base.spreadsheets import Spreadsheet, read_spreadsheet
from lexadapt.dialectometry.atlas import AtlasBuilder
from lexadapt.dialectometry.options import AtlasReadOptions
from lexadapt.dialectometry.readers.columns import is_role_alias
from lexadapt.dialectometry.readers.sites import SiteMetadata, has_coordinates
from lexadapt.dialectometry.readers.tables import has_long_header, read_responses
from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
from lexadapt.lexicon.regional import find_regional_lexicons
from lexadapt.text.words import is_special_token, match_words
from lexadapt.variants.counts import Counts
from lexadapt.variants.counts_file import find_counts_file, resolve_counts

type AtlasInput = StrPath | Counts | Mapping[str, LexiconInput]
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".utxt", ".u16", ".dict", ".dic", ".lex")


@dataclass(frozen=True)
class AtlasSource:
    """Unsegmented responses, and the properties of their source."""

    builder: AtlasBuilder
    input_paths: list[StrPath]
    notes: list[str]
    metadata: SiteMetadata = field(default_factory=SiteMetadata)
    coordinates_path: Path | None = None  # A file of coordinates in the directory of the atlas.
    is_presegmented: bool = True  # The responses are lexicon phones, not free transcriptions.
    is_sample: bool = False  # The responses are corpus tokens, not a list of the forms in use.


def read_atlas_source(atlas: AtlasInput, options: AtlasReadOptions, progress: ProgressCallback) -> AtlasSource:
    if isinstance(atlas, Counts):
        return _convert_counts(atlas, options.by_speaker)
    if isinstance(atlas, Mapping):
        return _read_lexicons(atlas, None, options.encoding, progress)
    path = Path(atlas)
    if path.is_dir() and not options.by_speaker and (files := find_regional_lexicons(path)):
        return _read_lexicons(files, path, options.encoding, progress)
    if counts_path := find_counts_file(path):
        return _convert_counts(resolve_counts(counts_path, include_ngrams=False), options.by_speaker)
    if options.by_speaker:
        raise LexadaptError("`by_speaker` requires counts", "Omit it, or pass the speakers as `site_column`.", path)
    if path.is_dir():
        return _read_directory(path, options, progress)
    table = read_spreadsheet(path, options.encoding)
    siblings = [file for file in _list_files(path.parent) if file != path and _has_site_file_name(file, path)]
    return _convert_table(table, siblings, options)


def _convert_table(table: Spreadsheet, siblings: list[Path], options: AtlasReadOptions) -> AtlasSource:
    notes: list[str] = []
    builder, metadata = read_responses(table, options, notes)
    sibling = next((file for file in siblings if _is_coordinates_file(file, options.encoding)), None)
    return AtlasSource(builder, [table.path], notes, metadata, None if metadata.coordinates else sibling, False)


def _read_directory(directory: Path, options: AtlasReadOptions, progress: ProgressCallback) -> AtlasSource:
    files = _list_files(directory)
    text_files = [file for file in files if file.suffix.lower() in _TEXT_SUFFIXES and file.stem.lower() != "readme"]
    tables = {file: table for file in text_files if (table := _try_read_table(file, options.encoding))}
    long_files = [file for file, table in tables.items() if has_long_header(table)]
    paths = long_files or [f for f in text_files if f not in tables or not has_coordinates(tables[f])] or text_files
    if len(paths) == 1:
        table = tables.get(paths[0]) or read_spreadsheet(paths[0], options.encoding)
        return _convert_table(table, [file for file in files if file not in paths], options)
    names = format_list(path.name for path in paths)
    if not paths or long_files or any(len(tables[path].header) > 3 for path in paths if path in tables):
        message = f"the directory has several tables: {names}" if paths else "the directory has no atlas"
        raise LexadaptError(message, "Pass one table, counts, or a directory with one lexicon per region.", directory)
    stem_counts = Counter(path.stem for path in paths)
    lexicons = {path.stem if stem_counts[path.stem] == 1 else path.name: path for path in paths}
    source = _read_lexicons(lexicons, directory, options.encoding, progress)
    source.notes.insert(0, format_location(f"reading {names} as regional lexicons", directory))
    return source


def _read_lexicons(
    lexicons: Mapping[str, LexiconInput], directory: Path | None, encoding: str, progress: ProgressCallback
) -> AtlasSource:
    # `vocabulary` maps each spelling to that of the first lexicon with the word, and special tokens to "".
    builder, vocabulary, notes = AtlasBuilder(directory), dict[str, str](), list[str]()
    for index, (region, lexicon_input) in enumerate(lexicons.items()):
        progress("Reading lexicons", index, len(lexicons))
        lexicon = resolve_lexicon(lexicon_input, None, encoding)
        notes += lexicon.notes
        if not vocabulary.keys() >= lexicon.variants.keys():
            matches = match_words(lexicon, dict.fromkeys(filter(None, vocabulary.values())))
            new_words = (word for word in lexicon if word not in vocabulary)
            vocabulary |= {word: "" if is_special_token(word) else matches.get(word, word) for word in new_words}
        for spelling, variants in lexicon.variants.items():
            for variant in variants if (word := vocabulary[spelling]) else ():
                builder.add(region, word, variant.phones, variant.prob)
    return AtlasSource(builder, collect_input_paths(list(lexicons.values())), notes)


def _convert_counts(counts: Counts, by_speaker: bool) -> AtlasSource:
    builder, metadata, notes = AtlasBuilder(counts.path), SiteMetadata(), list[str]()
    speakers = [counts.speakers[index] for index in sorted(set(counts.unigrams[:, 0].tolist()))]
    if by_speaker:
        for region, speaker in speakers:
            metadata.add_region(speaker, region if speaker else "", counts.path)
    elif not any(region for region, _ in speakers):
        hint = "Run count again with `regions`, or pass `by_speaker`."
        raise LexadaptError("the counts have no regions", hint, counts.path)
    else:
        notes = [format_location(note, counts.path) for note in _format_speaker_notes(speakers)]
    # Counts are summed per site first, so that a site's most frequent form is its first response.
    counts = counts.relabel_speakers([(speaker if by_speaker else region, "") for region, speaker in counts.speakers])
    sites = [site for site, _ in counts.speakers]
    for (site, variant), count in zip(counts.unigrams.tolist(), counts.unigram_counts[:, 0].tolist(), strict=True):
        word, phones = counts.variants[variant]
        if word and sites[site] and not is_special_token(word):
            builder.add(sites[site], word, phones, count)
    return AtlasSource(builder, collect_input_paths(counts), notes, metadata, is_sample=True)


def _format_speaker_notes(speakers: list[tuple[str, str]]) -> list[str]:
    labeled = [(region, speaker) for region, speaker in speakers if region and speaker]
    small_regions = [name for name, count in Counter(region for region, _ in labeled).items() if count == 1]
    duplicates = [name for name, count in Counter(speaker for _, speaker in labeled).items() if count > 1]
    names_by_message = {
        "these regions have only one speaker, who represents the whole region": small_regions,
        "these speakers are in two regions, and are counted in both": duplicates,
        "omitted these speakers, who have no region": [name or "(unnamed)" for region, name in speakers if not region],
    }
    return [f"{message}: {format_list(names)}" for message, names in names_by_message.items() if names]


def _list_files(directory: Path) -> list[Path]:
    return sorted(file for file in directory.glob("[!.]*") if file.is_file())


def _has_site_file_name(file: Path, atlas_path: Path) -> bool:
    is_matching_kml = file.suffix.lower() == ".kml" and file.stem == atlas_path.stem
    return is_matching_kml or is_role_alias("site", file.stem) or file.stem.lower() == "coordinates"


def _is_coordinates_file(file: Path, encoding: str) -> bool:
    table = _try_read_table(file, encoding) if file.suffix.lower() in _TEXT_SUFFIXES else None
    return has_coordinates(table) if table else file.suffix.lower() == ".kml"


def _try_read_table(file: Path, encoding: str) -> Spreadsheet | None:
    with suppress(LexadaptError):
        return read_spreadsheet(file, encoding)
    return None
