"""Validation that Kaldi and icefall lang directories share."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexadapt.base.arrays import Ragged, compute_offsets
from lexadapt.base.errors import LexadaptError, format_list
from lexadapt.graph.fst import Fst
from lexadapt.graph.lexicon_fst import assign_disambig_numbers
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.graph.symbols import BACKOFF, DISAMBIG_PATTERN, Symbols
from lexadapt.lang.decompile import decompile_lexicon
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.phones.alphabets import detect_alphabet, split_stress
from lexadapt.lexicon.phones.features import compute_phone_features, find_nearest_phone

REBUILD_HINT = "Rebuild the lang directory."


def validate_model_phones(lexicon: Lexicon, missing: list[str], inventory: Collection[str]) -> None:
    """Raise LexadaptError if any phones are `missing`, naming the affected words and suggesting a phone map."""
    if not missing:
        return
    alphabet = detect_alphabet(list(inventory))
    features = compute_phone_features([*inventory, *missing], alphabet)
    base_forms = {phone: split_stress(phone, alphabet)[0].lower() for phone in (*inventory, *missing)}
    mappings = []
    for phone in missing:
        same_base = [other for other in inventory if base_forms[other] == base_forms[phone]]
        nearest = find_nearest_phone(features[phone], {other: features[other] for other in same_base or inventory})
        mappings += [f"`{phone} {nearest or same_base[0]}`"] if nearest or same_base else []
    hint = f"Pass a `phone_map` file with lines such as {', '.join(mappings) or '`old new`'}."
    raise lexicon.make_phone_error(missing, "phones that the model lacks", hint)


def validate_lexicon_fsts(fsts: Mapping[Path, Fst], phones: Symbols, words: Symbols) -> LexiconTable:
    """Validate L and L_disambig, given in that order, against the tables and each other. Return L's entries."""
    (plain_path, _), (disambig_path, disambig_fst) = fsts.items()
    arcs = disambig_fst.arcs
    if not ((arcs.ilabels == phones.get(BACKOFF)) & (arcs.olabels == words.get(BACKOFF))).any():
        raise LexadaptError(f"no {BACKOFF} self-loop: it was built with other tables", REBUILD_HINT, disambig_path)
    plain, disambiguated = (_decompile_entries(fst, phones, words, path) for path, fst in fsts.items())
    if len(ambiguous_rows := np.flatnonzero(assign_disambig_numbers(disambiguated.phones, prefixes=True))):
        examples = format_list((repr(disambiguated.format_row(row)) for row in ambiguous_rows), 6)
        message = f"L ∘ G cannot be determinized, because these homophones or prefixes have no unique #k: {examples}"
        raise LexadaptError(message, REBUILD_HINT, disambig_path)
    combined = _remove_disambig(plain).append_rows(_remove_disambig(disambiguated))
    first, second = np.split(combined.hash_rows(), [len(plain)])
    if len(unmatched_rows := np.flatnonzero(~np.concatenate([np.isin(first, second), np.isin(second, first)]))):
        examples = format_list(repr(combined.format_row(row)) for row in unmatched_rows)
        raise LexadaptError(f"the graph differs from {disambig_path} on {examples}", REBUILD_HINT, plain_path)
    return plain


def _decompile_entries(fst: Fst, phones: Symbols, words: Symbols, path: Path) -> LexiconTable:
    """Return L's entries, except the word that has a phone-level model."""
    entries, _, unk_model = decompile_lexicon(fst, phones, words, path)
    return entries.select_rows(~entries.mask_words([unk_model.word])) if unk_model else entries


def _remove_disambig(entries: LexiconTable) -> LexiconTable:
    is_phone = np.array([not DISAMBIG_PATTERN.fullmatch(name) for name in entries.phone_names])[entries.phones.values]
    lengths = np.bincount(entries.phones.row_indices[is_phone], minlength=len(entries))
    return replace(entries, phones=Ragged(entries.phones.values[is_phone], compute_offsets(lengths)), silence=None)
