from pathlib import Path

from lexadapt.base.defaults import SIL_PROB
from lexadapt.base.errors import StrPath
from lexadapt.base.options import flatten_options
from lexadapt.base.output import StagedDirectory
from lexadapt.base.process import pause_gc
from lexadapt.graph.symbols import format_renumbering_notes
from lexadapt.lang.kaldi.dict_reader import read_dict
from lexadapt.lang.kaldi.lang_writer import DERIVED_FILES, KIND, PhoneSets, build_kaldi_lang, write_lang
from lexadapt.lang.kaldi.options import LangOptions
from lexadapt.lang.lang import PrepareLangResult


@pause_gc()
@flatten_options()
def prepare_lang(
    dict_dir: StrPath,
    oov_word: str,
    tmp_dir: StrPath | None,
    lang_dir: StrPath,
    *,
    options: LangOptions = LangOptions(),
) -> PrepareLangResult:
    """Validate and compile a Kaldi dict directory, with the arguments of Kaldi's utils/prepare_lang.sh.

    Args:
        dict_dir: A Kaldi dict directory. It is not modified.
        oov_word: The word that replaces out-of-vocabulary words.
        tmp_dir: A directory that is created and left empty, for recipes that use it afterwards.
        lang_dir: The lang directory to write.

    Returns:
        The output directory, its word and pronunciation counts, and warnings.

    Raises:
        LexadaptError: If the dict directory or an option is invalid, or the output cannot be written.
    """
    inputs = [*Path(dict_dir).glob("*.txt"), options.unk_fst, options.extra_word_disambig_syms]
    output = StagedDirectory(lang_dir, KIND, inputs, DERIVED_FILES)
    lang = build_kaldi_lang(dictionary := read_dict(dict_dir), oov_word, options)
    notes = format_renumbering_notes(Path(lang_dir, "phones.txt"), lang.phones, "a model", "`phone_symbol_table`")
    with output.stage() as directory:
        write_lang(lang, PhoneSets(dictionary, options), oov_word, directory)
    notes += output.notes
    if dictionary.entries.silence is not None and options.sil_prob != SIL_PROB:
        notes.append("`sil_prob` has no effect, because lexiconp_silprob.txt has word-specific probabilities")
    if options.unk_fst and not options.position_dependent_phones:
        notes.append("with `unk_fst` and no position suffixes, Kaldi cannot find word boundaries in lattices")
    try:
        Path(tmp_dir or lang_dir).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        notes.append(f"{tmp_dir}: was not created ({error.strerror})")
    return PrepareLangResult(Path(lang_dir), len(set(lang.entries.words)), len(lang.entries), notes)
