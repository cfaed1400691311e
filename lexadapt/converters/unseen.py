"""Handling of input phones and letters that did not occur in a converter's training data."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple
from unicodedata import category, normalize

from lexadapt.base.errors import LexadaptError, format_count, format_list
from lexadapt.base.text import normalize_nfc
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.phones.alphabets import detect_alphabet
from lexadapt.lexicon.phones.features import compute_phone_features, find_nearest_phone, is_non_speech
from lexadapt.rules.rewriter import WordForms
from lexadapt.rules.ruleset import WORD_BOUNDARY, RuleSet

_MIN_WORDS_FOR_FULL_INVENTORY = 500


class ConvertibleWords(NamedTuple):
    """The words that a converter accepts, and an error message for each rejected word."""

    words: list[WordForms]
    failures: dict[str, str]
    warnings: list[str]


def find_identity_phones(source: Lexicon, shared: Lexicon, target_phones: Iterable[str]) -> list[str]:
    """List the source phones that occur in no shared word and should map to themselves.

    A phone qualifies if the target uses it in other words, or if `shared` is too small to cover the inventory.
    """
    seen, outputs = set(source.select_words(shared).list_phones()), {*target_phones, *shared.list_phones()}
    if not _is_same_alphabet(seen, outputs):
        return []
    unseen = [phone for phone in source.list_phones() if phone not in seen and not is_non_speech([phone])]
    return [phone for phone in unseen if phone in outputs or len(shared) < _MIN_WORDS_FOR_FULL_INVENTORY]


def replace_unseen_symbols(words: Sequence[WordForms], rules: RuleSet, *, is_g2p: bool = False) -> ConvertibleWords:
    """Replace each unseen phone with the most similar training phone.

    If source and target share an alphabet, a phone is unchanged if the target has it or if no phone is similar.
    Otherwise a phone without a similar one fails its words, because it would be invalid in the target.
    """
    inventory = set().union(*(phones for _, bases in words for phones, _ in bases)) - {WORD_BOUNDARY}
    # A phone also counts as seen if the user has added a rule for it.
    seen = {symbol for block in rules.blocks if block.first_match for symbol in block.rewritten_symbols}
    seen |= set(rules.input_phones)
    unseen = sorted(phone for phone in inventory if normalize_nfc(phone) not in seen)
    if not rules.input_phones or not unseen:
        return ConvertibleWords(list(words), {}, [])
    if is_g2p:
        return _replace_unseen_letters(words, seen)
    if len(unseen) > max(10, 0.7 * len(inventory)):
        message = f"most phones of the lexicon are unseen in training: {format_list(unseen)}"
        hint = "Pass a lexicon that uses the source phone set, or train on more words."
        raise LexadaptError(f"{message}; the rules were trained on {format_list(rules.input_phones)}", hint, rules.path)
    outputs = rules.output_phones
    is_same_alphabet = _is_same_alphabet(seen, outputs)
    features = compute_phone_features([*rules.input_phones, *unseen], detect_alphabet(seen))
    candidates = {phone: features[phone] for phone in rules.input_phones}
    fallbacks: dict[str, str | None] = {}
    for phone in unseen:
        nearest = find_nearest_phone(features[phone], candidates)
        is_unchanged = is_same_alphabet and (nearest is None or normalize_nfc(phone) in outputs)
        fallbacks[phone] = phone if is_unchanged else nearest

    accepted, failures, word_counts = [], {}, Counter[str]()
    for word, bases in words:
        if all(fallbacks.keys().isdisjoint(phones) for phones, _ in bases):
            accepted.append((word, bases))
            continue
        word_unseen = sorted({phone for phones, _ in bases for phone in phones if phone in fallbacks})
        word_counts.update(word_unseen)
        if usable := [(phones, prob) for phones, prob in bases if all(fallbacks.get(p, True) for p in phones)]:
            accepted.append((word, [(tuple(fallbacks.get(p) or p for p in phones), prob) for phones, prob in usable]))
        else:
            failures[word] = f"no training word has the phone {format_list(p for p in word_unseen if not fallbacks[p])}"
    changes = [f"{old} as {new} ({format_count(word_counts[old], 'word')})" for old, new in fallbacks.items() if new]
    warnings = [f"interpreted phones unseen in training: {format_list(changes, 12)}"] if changes else []
    return ConvertibleWords(accepted, failures, warnings)


def _is_same_alphabet(source_phones: Set[str], target_phones: Set[str]) -> bool:
    return 2 * len(source_phones & target_phones) >= len(source_phones)


def _replace_unseen_letters(words: Sequence[WordForms], seen: Set[str]) -> ConvertibleWords:
    """Strip diacritics from unseen letters and drop unseen punctuation. Any other unseen character fails its word."""
    accepted: list[WordForms] = []
    failures: dict[str, str] = {}
    changes: dict[str, str] = {}
    for word, ((spelling, _),) in words:
        unseen = [letter for letter in spelling if letter not in seen]
        fallbacks = {letter: [c for c in normalize("NFKD", letter.casefold()) if c in seen] for letter in unseen}
        letters = tuple(c for letter in spelling for c in fallbacks.get(letter, [letter]))
        if invalid := [c for c in fallbacks if not fallbacks[c] and (not category(c).startswith("P") or not letters)]:
            failures[word] = f"no training word has the character {format_list(invalid)}"
        else:
            accepted.append((word, [(letters, 1.0)]))
            changes |= {old: f"{old} as {''.join(new) or 'nothing'}" for old, new in fallbacks.items()}
    warnings = [f"interpreted characters unseen in training: {format_list(changes.values(), 12)}"] if changes else []
    return ConvertibleWords(accepted, failures, warnings)
