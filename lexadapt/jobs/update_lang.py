from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.options import flatten_options
from lexadapt.base.output import StagedDirectory
from lexadapt.base.process import pause_gc
from lexadapt.graph.language_model import renumber_grammar
from lexadapt.lang.trained import TrainedLang
from lexadapt.lexicon.formats.kaldi import validate_kaldi_symbols
from lexadapt.lexicon.inputs import LexiconInput, collect_input_paths, resolve_lexicon
from lexadapt.lexicon.multiwords import map_multiword_parts, read_multiwords
from lexadapt.lexicon.options import LexiconOptions
from lexadapt.text.words import match_words


@dataclass(frozen=True)
class UpdateLangResult:
    """The result of `update_lang`.

    Attributes:
        directory: The new lang directory.
        new_words: The words that were added.
        added_pronunciation_count: The net change in the number of pronunciations.
        rebuild_steps: What must be rebuilt before the update takes effect, one step per item.
        notes: Warnings.
    """

    directory: Path
    new_words: list[str]
    added_pronunciation_count: int
    rebuild_steps: list[str]
    notes: list[str]


@pause_gc()
@flatten_options()
def update_lang(
    lang_dir: StrPath,
    lexicon: LexiconInput,
    out: StrPath,
    *,
    replace: bool = False,
    grammar: Sequence[StrPath] | None = None,
    options: LexiconOptions = LexiconOptions(),
) -> UpdateLangResult:
    """Copy a trained model's lang directory, adding a lexicon's words and variants.

    Args:
        lang_dir: A Kaldi or icefall lang directory.
        lexicon: The words and variants to add.
        out: The lang directory to write.
        replace: Remove the existing pronunciations of the lexicon's words.
        grammar: G files outside `lang_dir` to write into `out` with the new word IDs.

    Returns:
        The changes, and the steps that make them take effect.

    Raises:
        LexadaptError: If an input is invalid, the model lacks phones, or an unlisted G would become invalid.
    """
    model = TrainedLang.read(lang_dir)
    if Path(out).resolve().is_relative_to(model.directory.resolve()):
        raise LexadaptError("the output is, or is inside, the input", "Pass another directory.", out)
    inputs = collect_input_paths(lang_dir, lexicon, grammar, options.phone_map)
    output = StagedDirectory(out, model.kind, inputs, model.derived_files)
    lexicon = options.map_phones(resolve_lexicon(lexicon, options.from_format, options.encoding))
    validate_kaldi_symbols(lexicon)
    lang = model.merge_lexicon(lexicon, replace_words=replace)
    multiwords = read_multiwords(lexicon.path, lang.entries.words, options.encoding)
    lang = model.merge_multiwords(lang, map_multiword_parts(multiwords, options.map_phones))
    grammars = model.list_grammars(lang, list(map(Path, grammar or [])))
    with output.stage() as directory:
        for path in grammars:
            renumber_grammar(path, model.lang.words, lang.words, directory / path.name)
        stale_names = model.write(lang, directory)

    notes, new_words = list(lexicon.notes), model.find_new_words(lexicon)
    if pairs := [f"{new} ({old})" for new, old in match_words(new_words, model.lang.words).items()]:
        notes.append(f"new words that differ from existing ones only in case or Unicode form: {format_list(pairs)}")
    if lang.unk_model and lang.unk_model.word in lexicon:
        notes.append(f"{lang.unk_model.word} keeps its phone-level model")
    steps = model.list_rebuild_steps(lang, Path(out), grammars, stale_names)
    added_count = len(lang.entries) - len(model.lang.entries)
    return UpdateLangResult(Path(out), new_words, added_count, steps, notes + output.notes)
