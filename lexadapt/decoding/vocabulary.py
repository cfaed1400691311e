"""The words that a decoder can output: a language model's, with each region's pronunciations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lexadapt.base.errors import LexadaptError, format_count, format_list, format_location
from lexadapt.graph.language_model import LanguageModel
from lexadapt.graph.transcript import GARBAGE_PHONES
from lexadapt.lang.kaldi.dict_reader import read_silprob
from lexadapt.lexicon.lexicon import Lexicon, Pronunciation, SilenceProbs, merge_variants
from lexadapt.lexicon.multiwords import Multiword, map_multiword_parts
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.pronunciation.lookup import validate_topology_phones
from lexadapt.pronunciation.oov import OovWord
from lexadapt.search.topology import Topology
from lexadapt.text.tokenizer import TranscriptTokenizer

_UNK_TOKENS = ("<unk>", "[unk]", "<oov>")


@dataclass(frozen=True)
class DecodingVocabulary:
    """Words have the language model's spelling, and regions are case-folded.

    Attributes:
        regional: For each region, the words whose variants differ from `pooled`.
        boundary_silence: With word-dependent silence, its probability at the start and its factors at the end.
        entries: Each word's spelling in the lexicon.
    """

    pooled: Lexicon
    regional: dict[str, Lexicon]
    multiwords: Sequence[Multiword]
    boundary_silence: SilenceProbs | None
    oov_words: dict[str, OovWord]
    notes: list[str]
    entries: dict[str, str]

    def build_lexicon(self, region: str) -> Lexicon:
        return replace(self.pooled, variants={**self.pooled.variants, **self.regional.get(region, {})})


def build_decoding_vocabulary(lexicons: LexiconSet, lm: LanguageModel, topology: Topology) -> DecodingVocabulary:
    """An OOV word gets G2P predictions or is omitted. `<unk>` gets the garbage model."""
    tokenizer = TranscriptTokenizer(lexicons.pooled.variants)
    entries = {word: entry for word in lm.unigrams if (entry := tokenizer.find_entry(word)) is not None}
    if all(word.lower() in _UNK_TOKENS for word in entries):
        message = f"the lexicon has none of the language model's words, such as {format_list(lm.unigrams, 3)}"
        raise LexadaptError(message, "Pass a lexicon of the same language.", lexicons.pooled.path)

    def select_lm_words(lexicon: Lexicon) -> Lexicon:
        subset = lexicons.map_phones(lexicon.select_words(entry for entry in entries.values() if entry in lexicon))
        validate_topology_phones(subset, topology)
        return replace(subset, variants={word: subset[entry] for word, entry in entries.items() if entry in subset})

    pooled, regional = select_lm_words(lexicons.pooled), {}
    for region, lexicon in lexicons.regional.items():
        subset = select_lm_words(lexicon)
        changed = (w for w in subset if _list_decoding_fields(subset[w]) != _list_decoding_fields(pooled[w]))
        regional[region] = subset.select_words(changed)

    missing = [word for word in lm.unigrams if word not in pooled]
    unk_words = [word for word in missing if word.lower() in _UNK_TOKENS]
    added: dict[str, tuple[Pronunciation, ...]] = dict.fromkeys(unk_words, (Pronunciation(GARBAGE_PHONES),))
    # Counts are per million tokens. Messages list the most frequent words first.
    counts = {word: round(1e6 * lm.unigrams[word]) for word in missing if word not in added}
    oov_words = lexicons.oov_resolver.resolve_words(counts, lm.path)
    predicted = lexicons.map_phones(Lexicon({w: oov.predictions for w, oov in oov_words.items() if oov.predictions}))
    for word, variants in predicted.variants.items():
        if supported := [variant for variant in variants if None not in topology.get_units(variant.phones)]:
            added[word] = merge_variants(supported)
    notes = list(lexicons.notes)
    if omitted := [word for word in oov_words if word not in added]:
        message = f"{format_count(len(omitted), 'word')} without a pronunciation cannot be recognized"
        notes.append(format_location(f"{message}: {format_list(omitted, 3)}", lm.path))

    lm_words = {entry: word for word, entry in reversed(entries.items())}
    multiwords = [
        multiword._replace(words=tuple(lm_words[word] for word in multiword.words))
        for multiword in map_multiword_parts(lexicons.multiwords, lexicons.map_phones)
        if all(word in lm_words for word in multiword.words)
        and all(None not in topology.get_units(part) for part in multiword.parts)
    ]
    pooled = replace(pooled, variants={**pooled.variants, **added})
    return DecodingVocabulary(pooled, regional, multiwords, _read_boundary_silence(pooled), oov_words, notes, entries)


def _read_boundary_silence(lexicon: Lexicon) -> SilenceProbs | None:
    if not lexicon.path or not any(variant.silence for _, variant in lexicon.iter_entries()):
        return None
    path = Path(lexicon.path).with_name("silprob.txt")
    return SilenceProbs(*read_silprob(path, "")[1:]) if path.is_file() else None


def _list_decoding_fields(variants: Sequence[Pronunciation]) -> list[object]:
    return [(variant.phones, variant.prob, variant.silence) for variant in variants]
