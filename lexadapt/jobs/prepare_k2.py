from dataclasses import replace
from pathlib import Path

from lexadapt.base.defaults import SIL_PROB
from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.options import flatten_options
from lexadapt.base.output import StagedDirectory
from lexadapt.base.process import pause_gc
from lexadapt.graph.language_model import read_grammar
from lexadapt.graph.lexicon_fst import OptionalSilence
from lexadapt.graph.symbols import format_renumbering_notes, read_symbols
from lexadapt.lang.icefall import lang_dir as icefall
from lexadapt.lang.icefall.lang_dir import build_bpe_lexicon, write_ctc_graphs
from lexadapt.lang.kaldi.dict_reader import read_silprob
from lexadapt.lang.kaldi.options import validate_sil_prob
from lexadapt.lang.lang import PrepareLangResult
from lexadapt.lang.validation import validate_model_phones
from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
from lexadapt.lexicon.multiwords import MULTIWORDS_NAME, build_parts_lexicon, map_multiword_parts, read_multiwords
from lexadapt.lexicon.options import LexiconOptions


@pause_gc()
@flatten_options()
def prepare_k2(
    lexicon: LexiconInput,
    lang_dir: StrPath,
    *,
    tokens: StrPath | None = None,
    words: StrPath | None = None,
    bpe_model: StrPath | None = None,
    sil_token: str = "SIL",
    sil_prob: float | None = None,
    word_silence: bool = True,
    unique: bool = False,
    openfst: bool = False,
    grammar: StrPath | None = None,
    options: LexiconOptions = LexiconOptions(),
) -> PrepareLangResult:
    """Write an icefall lang directory, as icefall's prepare_lang.py does, with the lexicon's weights in L.

    Args:
        lexicon: A lexicon in any format. With `bpe_model`, it has respellings instead of phones.
        lang_dir: The lang directory to write.
        tokens: A trained model's tokens.txt, whose IDs are preserved.
        words: A words.txt whose IDs are preserved, so that its G remains valid.
        bpe_model: A SentencePiece model that encodes the words and their respellings.
        sil_token: The token of optional silence.
        sil_prob: The probability of optional silence between words. By default 0.5, or 0 with `bpe_model`.
        word_silence: Use word-specific silence probabilities if the lexicon has them.
        unique: Also write uniq_lexicon.txt, with each word's most probable pronunciation.
        openfst: Also write H.fst and HL.fst.
        grammar: A binary or text G with the IDs of words.txt. HLG.fst is built from it.

    Returns:
        The output directory, its word and pronunciation counts, and warnings.

    Raises:
        LexadaptError: If an input is invalid, or a table lacks symbols of the lexicon.
    """
    validate_sil_prob(sil_prob := (0.0 if bpe_model else SIL_PROB) if sil_prob is None else sil_prob)
    if tokens and bpe_model:
        raise LexadaptError("`tokens` and `bpe_model` both define the tokens", "Pass only one of them.")
    inputs, output_path = collect_input_paths(lexicon, bpe_model, grammar, options.phone_map), Path(lang_dir)
    token_ids, word_ids = (read_symbols(path) if path else None for path in (tokens, words))
    # Format detection would reject respellings as unsegmented phone strings.
    lexicon_format = options.from_format or ("mfa" if bpe_model else None)
    lexicon = options.map_phones(resolve_lexicon(lexicon, lexicon_format, options.encoding))
    notes, source = list(lexicon.notes), Path(lexicon.path) if lexicon.path else None
    multiwords = [] if bpe_model else read_multiwords(source, lexicon, options.encoding)
    multiwords = map_multiword_parts(multiwords, options.map_phones)
    inputs += [source.with_name(MULTIWORDS_NAME)] if multiwords and source else []
    output = StagedDirectory(lang_dir, icefall.KIND, inputs, icefall.DERIVED_FILES)
    if bpe_model:
        lexicon, token_ids = build_bpe_lexicon(lexicon, word_ids or (), bpe_model)
    entries, silence = icefall.build_icefall_entries(lexicon, token_ids, word_ids), OptionalSilence(sil_token, sil_prob)
    del lexicon
    if not word_silence or sil_prob == 0:
        entries = replace(entries, silence=None)
    elif entries.silence is not None and source and source.with_name("silprob.txt").is_file():
        silence = read_silprob(source.with_name("silprob.txt"), sil_token)
    lang = replace(icefall.build_icefall_lang(entries, silence, token_ids, word_ids), multiwords=multiwords)
    parts = build_parts_lexicon(multiwords)
    validate_model_phones(parts, lang.find_missing_phones(parts.list_phones()), lang.phones)
    icefall.validate_word_ids(lang, words)
    grammar_fst = read_grammar(grammar, lang.words) if grammar else None

    notes += format_renumbering_notes(output_path / "tokens.txt", lang.phones, "a model", "`tokens`")
    dependents = format_list([*icefall.find_sibling_grammars(output_path), "a G or cached G_*.pt"])
    notes += format_renumbering_notes(output_path / "words.txt", lang.words, dependents, "`words`")
    input_names = [path.name for path in map(Path, inputs) if path.resolve().parent == output_path.resolve()]
    with output.stage() as directory:
        icefall.write_icefall_lang(lang, directory, input_names)
        if unique:
            omitted = format_count(icefall.write_unique_lexicon(entries, directory), "other")
            notes.append(f"uniq_lexicon.txt has each word's most probable pronunciation, and omits {omitted}")
        if openfst or grammar:
            write_ctc_graphs(lang, grammar_fst, directory)
    return PrepareLangResult(output_path, len(set(entries.words)), len(entries), notes + output.notes)
