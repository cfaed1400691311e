"""The lexicons of a speech job: a pooled one, and optionally one per region."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from lexadapt.base.errors import LexadaptError, format_list, format_location
from lexadapt.base.text import normalize_nfc
from lexadapt.emissions.job_context import JobContext
from lexadapt.lexicon.inputs import LexiconInput, resolve_lexicon
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation, merge_variants
from lexadapt.lexicon.multiwords import Multiword, read_multiwords
from lexadapt.lexicon.phones.maps import PhoneMap, map_phones, read_phone_map, remove_stress
from lexadapt.lexicon.regional import find_lexicon_file, find_regional_lexicons, get_region_directory_name
from lexadapt.pronunciation.oov import OovResolver
from lexadapt.pronunciation.options import LookupOptions, RuleLookupOptions
from lexadapt.text.words import match_words
lazy from lexadapt.pronunciation.rules import TranscriptRules

type OptionalTranscriptRules = TranscriptRules | None


@dataclass(frozen=True)
class LexiconSet:
    """Lexicons with their lookup settings. The defaults use the lexicons unchanged.

    Attributes:
        pooled: Has every word, and is used for speakers whose region has no lexicon.
        regional: The lexicon of each case-folded region.
    """

    pooled: Lexicon
    regional: dict[str, Lexicon] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    multiwords: Sequence[Multiword] = ()
    oov_resolver: OovResolver = field(default_factory=OovResolver)
    phone_map: PhoneMap = field(default_factory=dict)
    drop_stress: bool = False
    rules: OptionalTranscriptRules = None

    def find_region(self, region: str) -> str:
        """Return the key of `region` in `regional`, or "" if it has no lexicon."""
        keys = (region.casefold(), get_region_directory_name(region).casefold())
        return next((key for key in keys if key in self.regional), "")

    def select_words(self, region: str, words: Iterable[str]) -> Lexicon:
        lexicon = self.regional.get(self.find_region(region), self.pooled)
        return replace(self.pooled, variants={word: lexicon.get(word) or self.pooled[word] for word in words})

    def map_phones(self, lexicon: Lexicon) -> Lexicon:
        """Apply `drop_stress` and then `phone_map` to `lexicon`."""
        lexicon = remove_stress(lexicon) if self.drop_stress else lexicon
        if self.phone_map and not self.phone_map.keys().isdisjoint(map(normalize_nfc, lexicon.list_phones())):
            return map_phones(lexicon, self.phone_map)
        return lexicon


def read_lexicon_set(
    lexicon: LexiconInput,
    options: LookupOptions,
    context: JobContext,
    acoustic_model_path: Path | None = None,
    regions: Collection[str] = (),
    all_regions: bool = False,
) -> LexiconSet:
    """Read a lexicon, or a directory with a pooled lexicon, a subdirectory per region, or both.

    Args:
        acoustic_model_path: The directory of an acoustic model, which can contain a G2P model.
        regions: The regions whose lexicons are read. With `all_regions`, the others are read too.
    """
    for name, value in (("lexicon", lexicon), ("extra_lexicon", options.extra_lexicon)):
        if not isinstance(value, Lexicon | str | PathLike) and (value is not None or name == "lexicon"):
            raise LexadaptError(f"`{name}` has type {type(value).__name__}", "Pass a path, or use Lexicon.from_dict.")
    encoding = context.inputs.encoding
    if not isinstance(lexicon, Lexicon) and Path(lexicon).is_dir():
        pooled, regional, notes = _read_lexicon_directory(Path(lexicon), context, regions, all_regions)
    else:
        pooled, regional, notes = resolve_lexicon(lexicon, context.inputs.from_format, encoding), {}, []
    notes += pooled.notes
    if missing := {word: entries[word] for entries in regional.values() for word in entries if word not in pooled}:
        pooled = _override_words(pooled, missing)
    if options.extra_lexicon is not None:
        extra = resolve_lexicon(options.extra_lexicon, None, encoding)
        spellings = match_words(extra, pooled)
        overrides = {spellings.get(word, word): variants for word, variants in extra.variants.items()}
        pooled = _override_words(pooled, overrides)
        regional = {region: _override_words(entries, overrides) for region, entries in regional.items()}
        notes += extra.notes
    multiwords = read_multiwords(lexicon.path if isinstance(lexicon, Lexicon) else lexicon, pooled, encoding)
    resolver = OovResolver(options.unknown, pooled, options.g2p, acoustic_model_path, context.device, context.progress)
    phone_map = read_phone_map(options.phone_map, encoding) if options.phone_map else {}
    lexicons = LexiconSet(pooled, regional, notes, multiwords, resolver, phone_map, options.drop_stress)
    if isinstance(options, RuleLookupOptions) and options.rules:
        rules = TranscriptRules(lexicons.map_phones(pooled), options.rules, options.max_variants, encoding)
        return replace(lexicons, rules=rules)
    return lexicons


def _read_lexicon_directory(
    directory: Path, context: JobContext, regions: Collection[str], all_regions: bool
) -> tuple[Lexicon, dict[str, Lexicon], list[str]]:
    """Return the pooled lexicon, the regional lexicons and notes. Without a pooled file, the regions are averaged."""
    keys = {get_region_directory_name(region).casefold(): region.casefold() for region in regions}
    paths = {keys.get(name.casefold(), name.casefold()): p for name, p in find_regional_lexicons(directory).items()}
    pooled_path, encoding = find_lexicon_file(directory), context.inputs.encoding
    if not pooled_path and not paths:
        raise LexadaptError("the directory has no lexiconp.txt or lexicon.txt", "Pass a lexicon file.", directory)
    regional = {
        key: resolve_lexicon(path, None, encoding)
        for key, path in paths.items()
        if key in keys.values() or all_regions or not pooled_path
    }
    notes = []
    if paths and (missing := [region for region in regions if region.casefold() not in paths]):
        message = f"there is no lexicon for {format_list(missing)}, so those speakers use the pooled lexicon"
        notes.append(format_location(message, directory))
    if pooled_path:
        return resolve_lexicon(pooled_path, context.inputs.from_format, encoding), regional, notes
    variants: dict[str, list[Pronunciation]] = {}
    for lexicon in regional.values():
        for word in lexicon:
            variants.setdefault(word, []).extend(lexicon[word])
    return Lexicon({word: merge_variants(variants[word]) for word in variants}, "sum", directory), regional, notes


def _override_words(lexicon: Lexicon, overrides: dict[str, tuple[Pronunciation, ...]]) -> Lexicon:
    return replace(lexicon, variants={**lexicon.variants, **overrides})
