"""Mapping a transcript to the variants of each word, for the speaker's region."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from lexadapt.base.errors import StrPath, format_count, format_list
from lexadapt.corpus.records import Corpus, Utterance
from lexadapt.graph.transcript import GARBAGE_PHONES, TokenizedTranscript, Transcript
from lexadapt.lexicon.lexicon import CrossWordVariants, Lexicon, Phones, PhonesPair, Pronunciation, merge_variants
from lexadapt.lexicon.multiwords import Multiword, map_multiword_parts
from lexadapt.pronunciation.lexicon_set import LexiconSet
from lexadapt.pronunciation.oov import OovWord
from lexadapt.search.topology import Topology
from lexadapt.text.tokenizer import TranscriptTokenizer

EMPTY_TRANSCRIPT_MESSAGE = "the transcript has no words"


def validate_topology_phones(lexicon: Lexicon, topology: Topology | None) -> None:
    if missing := _find_missing_phones(lexicon.list_pronunciations(), topology):
        raise lexicon.make_phone_error(missing, "the model is missing phones", "Replace them with `phone_map`.")


def _find_missing_phones(pronunciations: Iterable[Phones], topology: Topology | None) -> set[str]:
    if topology is None:
        return set()
    pairs = (pair for phones in pronunciations for pair in zip(phones, topology.get_units(phones), strict=True))
    return {phone for phone, unit in pairs if unit is None}


@dataclass
class _RegionCache:
    """The results for one region. A word pair that no rule changes maps to None."""

    words: dict[str, tuple[Pronunciation, ...]] = field(default_factory=dict)
    pairs: dict[tuple[str, str], CrossWordVariants | None] = field(default_factory=dict)


class PronunciationLookup:
    """Looks up words on first use and memoizes the results. With a `topology`, variants use only its phones."""

    def __init__(self, lexicons: LexiconSet, topology: Topology | None = None) -> None:
        self.lexicons, self._topology = lexicons, topology
        self.oov_words: dict[str, OovWord] = {}
        self._tokenizer = TranscriptTokenizer(lexicons.pooled.variants)
        self._caches = defaultdict[str, _RegionCache](_RegionCache)
        self._missing_phones: set[str] = set()
        self._multiwords: dict[str, list[Multiword]] = {}
        for multiword in map_multiword_parts(lexicons.multiwords, lexicons.map_phones):
            self._multiwords.setdefault(multiword.words[0], []).append(multiword)

    def build_transcript(self, utterance: Utterance) -> TokenizedTranscript:
        tokens = self._tokenizer.tokenize(utterance.text)
        words = [token.entry for token in tokens]
        self._prefetch_words({utterance.region: [words]})
        cache = self._caches[utterance.region]
        pairs = enumerate(pairwise(words), 1) if cache.pairs else ()
        cross_word_variants = {index: variants for index, pair in pairs if (variants := cache.pairs[pair]) is not None}
        multiwords = [
            (index, multiword)
            for index, word in enumerate(words)
            for multiword in self._multiwords.get(word, ())
            if tuple(words[index : index + len(multiword.words)]) == multiword.words
        ]
        return TokenizedTranscript(tokens, Transcript([cache.words[w] for w in words], cross_word_variants, multiwords))

    def has_units(self, variants: Iterable[Pronunciation]) -> bool:
        return not _find_missing_phones((variant.phones for variant in variants), self._topology)

    def list_notes(self, regions: Collection[str] | None) -> list[str]:
        """Return the warnings so far. `regions` are those of the speakers, or None if they are unknown."""
        notes = [*self.lexicons.notes, *(self.lexicons.rules.list_notes(regions) if self.lexicons.rules else [])]
        if missing := sorted(self._missing_phones):
            notes.append(
                f"the model is missing {format_count(len(missing), 'phone')} from rules, G2P or multiwords "
                f"({format_list(missing)}), so those variants were skipped"
            )
        return notes

    def _prefetch_words(self, sentences: Mapping[str, Sequence[Sequence[str]]], path: StrPath | None = None) -> None:
        """Cache the new words and word pairs of each region's `sentences`. G2P and rules are faster in batches."""
        pooled, rules = self.lexicons.pooled.variants, self.lexicons.rules
        tokens = (word for group in sentences.values() for sentence in group for word in sentence)
        if counts := Counter(word for word in tokens if word not in pooled and word not in self.oov_words):
            self.oov_words |= self.lexicons.oov_resolver.resolve_words(counts, path)
        for region, group in sentences.items():
            cache = self._caches[region]
            if words := dict.fromkeys(word for sentence in group for word in sentence if word not in cache.words):
                cache.words |= self._compute_variants(list(words), region)
            if rules and (pairs := {p: None for sentence in group for p in pairwise(sentence) if p not in cache.pairs}):
                changed = rules.expand_word_pairs(Lexicon(cache.words), pairs, region)
                cache.pairs |= pairs | {pair: self._filter_pair_variants(changed[pair]) for pair in changed}

    def _compute_variants(self, words: Sequence[str], region: str) -> dict[str, tuple[Pronunciation, ...]]:
        lexicons, oov_words = self.lexicons, self.oov_words
        known = lexicons.map_phones(lexicons.select_words(region, (word for word in words if word not in oov_words)))
        validate_topology_phones(known, self._topology)
        predictions = {w: oov_words[w].predictions for w in words if w in oov_words and oov_words[w].predictions}
        predicted = lexicons.map_phones(Lexicon(predictions))
        for word in filter(self._multiwords.__contains__, words):
            self._multiwords[word] = [m for m in self._multiwords[word] if self._check_phones(*m.parts)]
        garbage = (Pronunciation(GARBAGE_PHONES),)
        bases = {word: known.get(word) or self._filter_variants(predicted.get(word, ())) or garbage for word in words}
        if not lexicons.rules:
            return bases
        expanded = lexicons.rules.expand_words(replace(known, variants=bases), region)
        return {word: self._filter_variants(expanded.get(word, ())) or bases[word] for word in words}

    def _check_phones(self, *pronunciations: Phones) -> bool:
        """Return whether the topology has all phones of `pronunciations`, and record the missing ones."""
        self._missing_phones |= (missing := _find_missing_phones(pronunciations, self._topology))
        return not missing

    def _filter_variants(self, variants: Iterable[Pronunciation]) -> tuple[Pronunciation, ...]:
        supported = [variant for variant in variants if self._check_phones(variant.phones)]
        return merge_variants(supported) if supported else ()

    def _filter_pair_variants(self, variants: CrossWordVariants) -> CrossWordVariants:
        filtered: dict[PhonesPair, Mapping[PhonesPair, float]] = {}
        for bases, outcomes in variants.items():
            if supported := {pair: prob for pair, prob in outcomes.items() if self._check_phones(*pair)}:
                filtered[bases] = {pair: prob / sum(supported.values()) for pair, prob in supported.items()}
        return filtered


class CorpusLookup(PronunciationLookup):
    """A lookup that prefetches all words of a corpus, and has statistics about them.

    `corpus` is the input corpus, with the utterances that have no words moved to its failures.
    """

    def __init__(self, corpus: Corpus, lexicons: LexiconSet, topology: Topology | None = None) -> None:
        super().__init__(lexicons, topology)
        self.word_counts: Counter[str] = Counter()
        sentences, failures = dict[str, list[list[str]]](), dict[str, str]()
        for utterance in corpus.utterances:
            words = [token.entry for token in self._tokenizer.tokenize(utterance.text)]
            if not words:
                failures[utterance.id] = EMPTY_TRANSCRIPT_MESSAGE
            self.word_counts.update(words)
            sentences.setdefault(utterance.region, []).append(words)
        self._prefetch_words(sentences, corpus.path)
        utterances = [utterance for utterance in corpus.utterances if utterance.id not in failures]
        self.corpus = replace(corpus, utterances=utterances, failures=corpus.failures | failures)
        self.notes = self.list_notes(corpus.regions)

    def build_corpus_lexicon(self) -> Lexicon:
        """Return the corpus's words that have a pronunciation, each from the first region that uses it."""
        words = {word: cache.words[word] for cache in reversed(self._caches.values()) for word in cache.words}
        return Lexicon({w: v for w, v in words.items() if w not in self.oov_words or v[0].phones != GARBAGE_PHONES})

    def count_phones(self) -> Counter[str]:
        """Estimate how often each phone can occur in the corpus."""
        counts: Counter[str] = Counter()
        for cache in self._caches.values():
            region_counts: Counter[str] = Counter()
            for word, variant in Lexicon(cache.words).iter_entries():
                for phone in variant.phones:
                    region_counts[phone] += self.word_counts[word]
            outcomes = (outcome for variants in cache.pairs.values() if variants for outcome in variants.values())
            counts |= region_counts | Counter(phone for pairs in outcomes for a, b in pairs for phone in a + b)
        return counts
