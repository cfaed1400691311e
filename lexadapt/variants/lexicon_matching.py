"""Matching of counts and word frequencies to a lexicon's spellings, phone case and stress marks."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice, starmap

from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list, format_location
from lexadapt.base.text import normalize_nfc
from lexadapt.edit.levenshtein import PhoneCosts, align_pairs
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.lexicon.phones.alphabets import detect_alphabet, split_stress
from lexadapt.text.tokenizer import TranscriptTokenizer
from lexadapt.variants.counts import UTTERANCE_BOUNDARY, Counts, WordPronunciation, resolve_count_region
from lexadapt.variants.counts_file import resolve_counts
from lexadapt.variants.options import CountsInput


class PhoneNormalizer:
    """Gives transcribed phones the lexicon's letter case and, if they have no stress marks, its stress."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self.inventory = lexicon, lexicon.list_phones()
        self.alphabet = detect_alphabet(self.inventory)
        self._splits = {phone: split_stress(phone, self.alphabet) for phone in self.inventory}
        self._stress_variants: dict[str, dict[str, str]] = {}
        for phone, (stripped, stress) in self._splits.items():
            self._stress_variants.setdefault(stripped, {})[stress] = phone
        symbols = [*self._stress_variants, *self.inventory]
        self._by_nfc = {normalize_nfc(symbol): symbol for symbol in symbols}
        # Only ARPAbet is case-insensitive. In X-SAMPA and similar alphabets, case distinguishes phones.
        self._by_lowercase = {symbol.lower(): symbol for symbol in symbols} if self.alphabet == "arpabet" else {}

    def normalize_phone(self, phone: str) -> str:
        return self._by_nfc.get(normalize_nfc(phone)) or self._by_lowercase.get(phone.lower(), phone)

    def has_phones(self, phones: Collection[str]) -> bool:
        return set(map(self.normalize_phone, phones)) <= self._splits.keys() | self._stress_variants.keys()

    def normalize_counts(self, counts: Counts) -> Counts:
        variants = [(word, tuple(map(self.normalize_phone, phones))) for word, phones in counts.variants]
        observed_phones = set().union(*(phones for _, phones in variants))
        stressed_phones = {phone for phone, (_, stress) in self._splits.items() if stress}
        if stressed_phones and stressed_phones.isdisjoint(observed_phones):
            variants = list(self._restore_stress(variants, PhoneCosts(observed_phones | set(self.inventory))))
        return counts.relabel_variants(variants)

    def replace_stress(self, counts: Counts) -> Counts:
        """Discard the stress marks in `counts`, and assign those of the lexicon."""
        variants = [(w, tuple(self._splits.get(p, (p,))[0] or p for p in phones)) for w, phones in counts.variants]
        return self.normalize_counts(counts.relabel_variants(variants))

    def _restore_stress(self, variants: Sequence[WordPronunciation], costs: PhoneCosts) -> Iterator[WordPronunciation]:
        """Give each vowel the stress of the vowel that it aligns to in the word's nearest lexicon pronunciation."""
        references = [[variant.phones for variant in self._lexicon.get(word, ())] or [()] for word, _ in variants]
        hypotheses = [phones for (_, phones), forms in zip(variants, references, strict=True) for _ in forms]
        result = align_pairs([form for forms in references for form in forms], hypotheses, costs)
        alignments = zip(result.costs.round(3).tolist(), result.iter_symbol_pairs(), strict=True)
        for (word, _), forms in zip(variants, references, strict=True):
            _, pairs = min(islice(alignments, len(forms)), key=lambda alignment: alignment[0])
            yield word, tuple(self._copy_stress(reference, phone) for reference, phone in pairs if phone)

    def _copy_stress(self, reference: str, phone: str) -> str:
        choices = self._stress_variants.get(phone, {"": phone})
        return choices.get(self._splits.get(reference, ("", ""))[1]) or choices[min(choices)]


def match_counts_to_lexicon(
    counts: Counts, lexicon: Lexicon, extra_phones: Iterable[str] = ()
) -> tuple[Counts, list[str]]:
    """Return `counts` in the lexicon's spelling of words and phones, without unknown words, and warnings."""
    tokenizer, totals = TranscriptTokenizer(lexicon.variants), counts.compute_word_totals()
    entries = {word: tokenizer.match_single_word(word) for word in totals}
    missing = sorted((word for word, entry in entries.items() if entry is None), key=lambda word: -totals[word])
    if len(missing) == len(entries):
        message = f"the lexicon has none of the counted words, such as {format_list(missing, 3) or 'nothing'}"
        raise LexadaptError(message, "Give counts of this lexicon's words.", counts.path)
    inventory = {normalize_nfc(phone): phone for phone in (*extra_phones, *lexicon.list_phones())}
    phone_map = {phone: inventory.get(normalize_nfc(phone)) for phone in set().union(*(p for _, p in counts.variants))}
    unknown = {phone for phone, match in phone_map.items() if match is None}
    variant_counts = zip(counts.variants, counts.totals[:, 0], strict=True)
    if 2 * sum(count for (_, phones), count in variant_counts if not unknown.isdisjoint(phones)) > counts.token_count:
        message = f"most counted words have phones that the lexicon lacks: {format_list(sorted(unknown), 8)}"
        raise LexadaptError(message, "Count again with `lexicon` and, if necessary, `phone_map`.", counts.path)
    notes = []
    if missing:
        notes.append(f"skipped {format_count(len(missing), 'word')} that the lexicon lacks: {format_list(missing, 3)}")
    if unknown:
        notes.append(f"some variants have phones that the lexicon lacks: {format_list(sorted(unknown))}")

    def respell_variant(word: str, phones: Phones) -> WordPronunciation | None:
        if entry := entries.get(word):
            return entry, tuple([phone_map[phone] or phone for phone in phones])
        return None if word else UTTERANCE_BOUNDARY

    matched_counts = counts.relabel_variants(list(starmap(respell_variant, counts.variants)))
    return matched_counts, [format_location(note, counts.path) for note in notes]


def load_variant_counts(
    source: CountsInput | None, lexicon: Lexicon, region: str | None, notes: list[str]
) -> dict[str, dict[Phones, float]] | None:
    """Return the counts of `region`, or of all regions, in the lexicon's spelling. Warnings are added to `notes`."""
    if source is None:
        return None
    counts, warnings = match_counts_to_lexicon(resolve_counts(source, include_ngrams=False), lexicon)
    notes += warnings
    counts = counts if region is None else counts.select_region(resolve_count_region(region, counts.regions))
    return counts.group_by_word()


def match_frequencies_to_lexicon(
    values: Mapping[str, float], lexicon: Lexicon, path: StrPath | None
) -> dict[str, float]:
    tokenizer, totals = TranscriptTokenizer(lexicon.variants), dict[str, float]()
    for word, value in values.items():
        if (entry := tokenizer.find_entry(word)) is not None:
            totals[entry] = totals.get(entry, 0.0) + value
    if not totals:
        message = f"the lexicon has none of this file's words, such as {format_list(values, 3)}"
        raise LexadaptError(message, "Check the file.", path)
    return totals
