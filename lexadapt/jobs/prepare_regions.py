from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lexadapt.base.defaults import ADAPT_MIN_PROB
from lexadapt.base.errors import StrPath
from lexadapt.base.failures import FAILURES_NAME, format_failure_notes, write_failures_file
from lexadapt.base.options import flatten_options
from lexadapt.base.output import StagedDirectory, write_lines
from lexadapt.base.process import pause_gc
from lexadapt.base.progress import ProgressCallback, ignore_progress
from lexadapt.lang.regions import build_regional_lexicons, list_region_names
from lexadapt.lang.writer import LangWriter, list_derived_files
from lexadapt.lexicon.formats.kaldi import validate_kaldi_symbols
from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, remove_spaced_words, resolve_lexicon
from lexadapt.lexicon.io import format_lexicon
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.options import LexiconOptions
from lexadapt.variants.expansion import ConverterChain
from lexadapt.variants.options import PruningOptions, RulesInput


@dataclass(frozen=True)
class PrepareRegionsResult:
    """The result of `prepare_regions`.

    Attributes:
        directory: The output directory, with one subdirectory per region.
        lexicons: Each region's lexicon.
        compatible_lang_dirs: For `lang` and `lang_k2`, the trained model's lang directory whose IDs it has, or None.
        notes: Warnings.
    """

    directory: Path
    lexicons: dict[str, Lexicon]
    compatible_lang_dirs: dict[str, Path | None]
    notes: list[str]


@pause_gc()
@flatten_options(exclude={"beam"})
def prepare_regions(
    lexicon: LexiconInput,
    out: StrPath,
    *,
    rules: RulesInput = None,
    regions: Mapping[str, LexiconInput] | None = None,
    like: StrPath | Sequence[StrPath] | None = None,
    pruning: PruningOptions = PruningOptions(min_prob=ADAPT_MIN_PROB),
    options: LexiconOptions = LexiconOptions(),
    progress: ProgressCallback = ignore_progress,
) -> PrepareRegionsResult:
    """Write lexiconp.txt, dict/, lang/ and lang_k2/ for each region, with shared IDs so that one model and G fit all.

    Args:
        lexicon: The base lexicon.
        out: The directory to write.
        rules: Rule files or bundled rule sets. Each of their regions gets `lexicon` expanded by its rules.
        regions: Regional lexicons by region name. Their entries replace those of `lexicon`.
        like: A trained model's lang directory, whose IDs are preserved. At most one per toolkit.
        phone_map: A phone map that is applied, like `drop_stress`, to each region's final lexicon.

    Returns:
        The output directory and each region's lexicon.

    Raises:
        LexadaptError: If an input is invalid, no region is defined, or a model lacks phones.
    """
    base, failures = remove_spaced_words(resolve_lexicon(lexicon, options.from_format, options.encoding))
    chain = ConverterChain(base, None, rules, options.encoding)
    overlays = {name: resolve_lexicon(source, None, options.encoding) for name, source in (regions or {}).items()}
    dependencies = list_derived_files([f"{name}/" for name in list_region_names(chain, overlays)])
    inputs = collect_input_paths(base, list(overlays.values()), chain.paths, like, options.phone_map)
    output, writer = StagedDirectory(out, "the output of prepare-regions", inputs, dependencies), LangWriter(like)
    lexicons, region_failures, region_notes = build_regional_lexicons(base, chain, overlays, pruning, progress)
    lexicons = {name: options.map_phones(regional) for name, regional in lexicons.items()}
    failures |= region_failures
    progress("Writing", 0, 0)
    with output.stage() as directory:
        for name, regional in lexicons.items():
            validate_kaldi_symbols(regional)
            write_lines(directory / name / "lexiconp.txt", format_lexicon(regional, "kaldip"))
        writer.write({directory / name: regional for name, regional in lexicons.items()})
        write_failures_file(failures, directory)
    notes = [*base.notes, *chain.notes, *(note for overlay in overlays.values() for note in overlay.notes)]
    notes += [*region_notes, *format_failure_notes(failures, Path(out, FAILURES_NAME)), *writer.notes, *output.notes]
    return PrepareRegionsResult(Path(out), lexicons, writer.compatible_lang_dirs, list(dict.fromkeys(notes)))
