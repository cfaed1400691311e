"""Writing `dict/`, `lang/` and `lang_k2/` for one lexicon, or for several that share symbol tables."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from lexadapt.base.errors import LexadaptError, StrPath, format_count, format_list
from lexadapt.base.output import write_lines
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.lang.icefall import lang_dir as icefall
from lexadapt.lang.kaldi import lang_writer as kaldi
from lexadapt.lang.kaldi.dict_dir import add_special_words, build_default_dict, write_dict
from lexadapt.lang.kaldi.lang_reader import reconstruct_dict
from lexadapt.lang.kaldi.lang_writer import PhoneSets
from lexadapt.lang.kaldi.options import LangOptions
from lexadapt.lang.lang import Lang
from lexadapt.lang.trained import TrainedLang
from lexadapt.lexicon.io import format_lexicon
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.text.words import match_words

_OMITTED_NAME = "not-in-lang_k2.txt"


def list_derived_files(prefixes: Sequence[str]) -> dict[str, list[str]]:
    """Map glob patterns of the files that toolkits build under each prefix to the files that they depend on."""
    return {
        glob.escape(prefix) + directory + pattern: [prefix + directory + source for source in sources]
        for prefix in prefixes
        for directory, dependencies in (("lang/", kaldi.DERIVED_FILES), ("lang_k2/", icefall.DERIVED_FILES))
        for pattern, sources in dependencies.items()
    }


class LangWriter:
    """Writes lang directories with the IDs of the trained models in `like`, or with new IDs for other toolkits."""

    def __init__(self, like: StrPath | Sequence[StrPath] | None) -> None:
        self.models = [TrainedLang.read(path) for path in ([like] if isinstance(like, str | PathLike) else like or [])]
        self.notes: list[str] = []
        directories = {model.is_kaldi: model.directory for model in self.models}
        if len(directories) < len(self.models):
            raise LexadaptError("`like` names two directories of one toolkit", "Pass at most one per toolkit.")
        self.compatible_lang_dirs = {"lang": directories.get(True), "lang_k2": directories.get(False)}

    def validate_phones(self, lexicon: Lexicon) -> None:
        for model in self.models:
            model.match_phones(lexicon)

    def write(self, lexicons: Mapping[Path, Lexicon]) -> None:
        """Write each lexicon under its directory. All must have the same words, and all get the same tables."""
        for model in self.models:
            self._write_for_model(model, lexicons)
        if all(self.compatible_lang_dirs.values()):
            return
        tables = {path: add_special_words(LexiconTable.from_lexicon(lexicon)) for path, lexicon in lexicons.items()}
        phones = {phone for entries, _, silence in tables.values() for phone in (*entries.list_used_phones(), silence)}
        _, oov, silence = next(iter(tables.values()))
        dicts = {path: build_default_dict(entries, silence, phones) for path, (entries, _, _) in tables.items()}
        if not self.compatible_lang_dirs["lang"]:
            langs = {path: kaldi.build_kaldi_lang(dictionary, oov, LangOptions()) for path, dictionary in dicts.items()}
            for path, lang in _equalize_disambig_counts(langs).items():
                write_dict(dicts[path], path / "dict")
                kaldi.write_lang(lang, PhoneSets(dicts[path], LangOptions()), oov, path / "lang")
        if not self.compatible_lang_dirs["lang_k2"]:
            tokens = icefall.build_token_table(phones)
            langs = {path: icefall.build_icefall_lang(d.entries, d.silence, tokens) for path, d in dicts.items()}
            for path, lang in _equalize_disambig_counts(langs).items():
                icefall.write_icefall_lang(lang, path / "lang_k2")

    def _write_for_model(self, model: TrainedLang, lexicons: Mapping[Path, Lexicon]) -> None:
        words = list(next(iter(lexicons.values())))
        if not (spellings := match_words(words, model.lang.words)):
            message = f"words.txt has none of the lexicon's words, such as {format_list(words, 3)}"
            raise LexadaptError(message, "Pass the lang directory of a model for this language.", model.directory)
        new_words = [word for word in words if word not in spellings]
        summary = f"{format_count(len(new_words), 'word')} that {model.directory} lacks"
        if new_words and model.is_kaldi:
            spellings |= {word: word for word in new_words}
            self.notes.append(f"lang has {summary}; only a new G can recognize them")
        elif new_words:
            self.notes.append(
                f"lang_k2 omits {summary} ({format_list(new_words, 3)}), because adding them would invalidate "
                f"icefall's G; {_OMITTED_NAME} lists them for `lexadapt update-lang`"
            )
        if unchanged := sorted(set(model.lang.entries.words).difference(spellings.values())):
            self.notes.append(f"only {model.directory} has {format_list(unchanged, 3)}; their entries are copied")
        langs = {}
        for path, lexicon in lexicons.items():
            respelled = replace(lexicon, variants={spelling: lexicon[word] for word, spelling in spellings.items()})
            langs[path] = model.merge_lexicon(respelled, replace_words=True)
        for path, lang in _equalize_disambig_counts(langs).items():
            model.write(lang, path / ("lang" if model.is_kaldi else "lang_k2"))
            if model.is_kaldi:
                write_dict(reconstruct_dict(lang, model.directory), path / "dict")
            elif new_words:
                write_lines(path / _OMITTED_NAME, format_lexicon(lexicons[path].select_words(new_words), "kaldip"))


def _equalize_disambig_counts(langs: Mapping[Path, Lang]) -> dict[Path, Lang]:
    last = max(lang.last_disambig for lang in langs.values())
    padded = {path: replace(lang, min_last_disambig=last) for path, lang in langs.items() if lang.last_disambig < last}
    return {**langs, **padded}
