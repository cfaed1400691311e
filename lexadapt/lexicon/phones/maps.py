"""Phone mapping between alphabets or by a table, and removal of stress marks and non-speech variants."""

from collections.abc import Mapping
from dataclasses import replace

from lexadapt.base.errors import LexadaptError, StrPath
from lexadapt.base.tables import read_columns
from lexadapt.base.text import normalize_nfc, split_tokens
from lexadapt.lexicon.lexicon import Lexicon, Phones, Pronunciation, merge_variants
from lexadapt.lexicon.phones import alphabets
from lexadapt.lexicon.phones.alphabets import ALPHABETS, detect_alphabet, get_alphabet, normalize_ipa, split_stress
from lexadapt.lexicon.phones.features import is_non_speech

type PhoneMap = Mapping[str, Phones]
"""Maps a phone to its replacement, which may be empty. Unlisted phones are unchanged."""
_COLUMNS = {"old": "old from source phone", "new": "new to target replacement"}


def map_phones(lexicon: Lexicon, table: PhoneMap) -> Lexicon:
    """Replace phones. Variants that become equal are merged, and their probabilities are summed."""
    replacements = {old: table.get(old, table.get(normalize_nfc(old), (old,))) for old in lexicon.list_phones()}
    mapped = {}
    for word, variants in lexicon.variants.items():
        new_variants = []
        for variant in variants:
            if not (phones := tuple([new for old in variant.phones for new in replacements[old]])):
                message = f"the phone map deletes every phone of {word!r}"
                raise LexadaptError(message, "Give one of its phones a replacement.", lexicon.path, variant.line)
            new_variants.append(variant._replace(phones=phones))
        mapped[word] = merge_variants(new_variants, sum_duplicates=lexicon.scale != "none")
    return replace(lexicon, variants=mapped)


def read_phone_map(path: StrPath, encoding: str = "utf-8") -> PhoneMap:
    """Read lines of `phone replacement...`. The replacement `∅` deletes the phone."""
    table: dict[str, Phones] = {}
    for line, fields in read_columns(path, encoding, _COLUMNS, strict_delimiter=True):
        if len(fields) > 2:
            hint = "Use two columns: the phone, and its space-separated replacement."
            raise LexadaptError(f"the line has {len(fields)} columns", hint, path, line)
        tokens = split_tokens(" ".join(fields))
        phone, new = normalize_nfc(tokens[0]), tuple(token for token in tokens[1:] if token != "∅")
        if len(tokens) == 1:
            raise LexadaptError(f"{phone!r} has no replacement", "Add one, or ∅ to delete it.", path, line)
        if table.setdefault(phone, new) != new:
            raise LexadaptError(f"{phone!r} is mapped twice", "Keep one of its lines.", path, line)
    if not table:
        raise LexadaptError("the phone map is empty", "Write a line `old new` for each phone.", path)
    return table


def remove_stress(lexicon: Lexicon, alphabet: str | None = None) -> Lexicon:
    inventory = lexicon.list_phones()
    alphabet = (alphabet or detect_alphabet(inventory)).lower().replace("-", "")
    unstressed = {phone: split_stress(phone, alphabet)[0] for phone in inventory}
    return map_phones(lexicon, {phone: (new,) if new else () for phone, new in unstressed.items()})


def transliterate_lexicon(lexicon: Lexicon, source: str, target: str, overrides: PhoneMap | None = None) -> Lexicon:
    """Convert from the alphabet `source` to `target` through IPA. `overrides` supersede the built-in tables."""
    source_alphabet, target_alphabet = get_alphabet(source), get_alphabet(target)
    inventory = lexicon.list_phones()
    ipa = {phone: source_alphabet.to_ipa(phone) for phone in inventory}
    is_stressed = any(mark in (symbol or "") for symbol in ipa.values() for mark in alphabets.STRESS_MARKS)
    table = dict(overrides or {})
    for phone in inventory:
        symbol = phone if is_non_speech([phone]) else target_alphabet.from_ipa(ipa[phone] or "")
        if symbol and target_alphabet is ALPHABETS["arpabet"] and not is_stressed:
            symbol = split_stress(symbol, "arpabet")[0]
        if symbol:
            table.setdefault(normalize_nfc(phone), (symbol,))
    if missing := [phone for phone in inventory if normalize_nfc(phone) not in table]:
        hint = "Pass their replacements in `phone_map`, or try `drop_stress` or `from_phones`."
        raise lexicon.make_phone_error(missing, f"phones that have no mapping from {source} to {target}", hint)
    return map_phones(lexicon, table)


def unify_alphabets(first: Lexicon, second: Lexicon) -> tuple[Lexicon, Lexicon, list[str]]:
    """Convert both to IPA if their alphabets differ, and remove stress if only one marks it. Also return notes."""
    lexicons, notes = [first, second], []
    names = [detect_alphabet(lexicon.list_phones()) for lexicon in lexicons]
    if names[0] != names[1]:
        notes.append(f"compared in IPA, with the alphabets detected as {' and '.join(names)}")
    if "ipa" in names or notes:
        lexicons = [_convert_to_ipa(lexicon, alphabet) for lexicon, alphabet in zip(lexicons, names, strict=True)]
        names = ["ipa", "ipa"]
    is_stressed = [any(split_stress(phone, names[0])[1] for phone in lexicon.list_phones()) for lexicon in lexicons]
    if is_stressed[0] != is_stressed[1]:
        notes.append("compared without stress, which only one lexicon marks")
        lexicons = [remove_stress(lexicon, names[0]) for lexicon in lexicons]
    return lexicons[0], lexicons[1], notes


def _convert_to_ipa(lexicon: Lexicon, alphabet: str) -> Lexicon:
    ipa = {phone: normalize_ipa(ALPHABETS[alphabet].to_ipa(phone) or "") for phone in lexicon.list_phones()}
    return map_phones(lexicon, {phone: (symbol or phone,) for phone, symbol in ipa.items()})


def find_non_speech_variants(lexicon: Lexicon) -> dict[str, list[Pronunciation]]:
    """Find the silence and noise variants, which converters neither train on nor modify."""
    non_speech: dict[str, list[Pronunciation]] = {}
    for word, variant in lexicon.iter_entries():
        if variant.phones[0].lower() in alphabets.NON_SPEECH and is_non_speech(variant.phones):
            non_speech.setdefault(word, []).append(variant)
    return non_speech


def remove_non_speech(lexicon: Lexicon) -> Lexicon:
    """Remove the non-speech variants, and the words that have no other variant."""
    variants = dict(lexicon.variants)
    for word, non_speech in find_non_speech_variants(lexicon).items():
        if remaining := [variant for variant in variants[word] if variant not in non_speech]:
            variants[word] = merge_variants(remaining)
        else:
            del variants[word]
    return replace(lexicon, variants=variants)
