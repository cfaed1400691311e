from lexadapt.base.errors import LexadaptError, StrPath, format_count
from lexadapt.base.options import InputOptions, flatten_options
from lexadapt.lexicon.inputs import LexiconInput, apply_phone_options, collect_input_paths, resolve_lexicon
from lexadapt.lexicon.io import resolve_output_format, write_lexicon
from lexadapt.lexicon.phones.alphabets import detect_alphabet
from lexadapt.lexicon.phones.maps import read_phone_map, remove_stress, transliterate_lexicon


@flatten_options()
def convert(
    lexicon: LexiconInput,
    out: StrPath,
    *,
    to_format: str | None = None,
    from_phones: str | None = None,
    to_phones: str | None = None,
    phone_map: StrPath | None = None,
    drop_stress: bool = False,
    inputs: InputOptions = InputOptions(),
) -> list[str]:
    """Convert a lexicon to another file format or phone set.

    Args:
        lexicon: The input lexicon.
        out: The output file.
        to_format: The output format: kaldi, kaldip, kaldi-silprob, cmudict, sphinx, mfa, htk or tsv. By default it
            is inferred from the file name.
        from_phones: The phone alphabet of the input. By default it is detected.
        to_phones: The phone alphabet of the output: ipa, arpabet, xsampa, disc or yapa.
        phone_map: A file of phone replacements. They override the built-in tables of the alphabets.
        drop_stress: Remove stress marks from the phones.

    Returns:
        Notes on the input, on merged variants, and on information that the output format cannot store.

    Raises:
        LexadaptError: If the input is malformed, a phone has no mapping, or the output cannot be written.
    """
    to_format = resolve_output_format(out, to_format)
    if from_phones and not (to_phones or drop_stress):
        raise LexadaptError("`from_phones` has no effect alone", "Also pass `to_phones`.")
    result = lexicon = resolve_lexicon(lexicon, inputs.from_format, inputs.encoding)
    notes: list[str] = []
    if to_phones:
        alphabet = from_phones or detect_alphabet(lexicon.list_phones())
        notes += [] if from_phones else [f"detected the phone alphabet {alphabet}; `from_phones` overrides it"]
        overrides = read_phone_map(phone_map, inputs.encoding) if phone_map else None
        # Stress is removed last, because it distinguishes ARPAbet's schwa, AH0, from AH1 and AH2.
        result = transliterate_lexicon(lexicon, alphabet, to_phones, overrides)
        result = remove_stress(result, to_phones) if drop_stress else result
    else:
        result = remove_stress(result, from_phones) if drop_stress else result
        result = apply_phone_options(result, phone_map, False, inputs.encoding)
    if merged_count := len(lexicon.list_pronunciations()) - len(result.list_pronunciations()):
        notes.append(f"merged {format_count(merged_count, 'variant')} that became equal to another")
    return [*result.notes, *notes, *write_lexicon(result, out, to_format, collect_input_paths(lexicon, phone_map))]
