"""A trained model's Kaldi or icefall lang directory, and updates that preserve its IDs."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from lexadapt.base.arrays import count_occurrences
from lexadapt.base.errors import LexadaptError, StrPath, format_list
from lexadapt.base.text import normalize_nfc, sort_bytewise
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.graph.symbols import BACKOFF, append_symbols
from lexadapt.lang.icefall import lang_dir as icefall
from lexadapt.lang.kaldi import lang_writer as kaldi
from lexadapt.lang.kaldi.lang_reader import KaldiLangValidator, read_kaldi_lang
from lexadapt.lang.lang import Lang
from lexadapt.lang.validation import validate_model_phones
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.multiwords import Multiword, map_multiword_parts
from lexadapt.lexicon.phones.features import is_non_speech
from lexadapt.lexicon.phones.maps import map_phones


def is_kaldi_lang(directory: Path) -> bool:
    return (directory / "phones.txt").is_file() and not (directory / "L.pt").is_file()


def is_icefall_lang(directory: Path) -> bool:
    return (directory / "tokens.txt").is_file()


@dataclass(frozen=True)
class TrainedLang:
    directory: Path
    lang: Lang
    is_kaldi: bool

    @classmethod
    def read(cls, directory: StrPath) -> TrainedLang:
        if is_kaldi_lang(directory := Path(directory)):
            lang = read_kaldi_lang(directory)
            KaldiLangValidator(directory, lang.words).validate_copied_files()
            return cls(directory, lang, True)
        if is_icefall_lang(directory):
            return cls(directory, icefall.read_icefall_lang(directory), False)
        raise LexadaptError("found neither phones.txt nor tokens.txt", "Pass a lang directory.", directory)

    @property
    def kind(self) -> str:
        return kaldi.KIND if self.is_kaldi else icefall.KIND

    @property
    def derived_files(self) -> dict[str, list[str]]:
        return kaldi.DERIVED_FILES if self.is_kaldi else icefall.DERIVED_FILES

    def match_phones(self, lexicon: Lexicon) -> Lexicon:
        """Respell the lexicon's phones as the model does. Raise LexadaptError for phones that the model lacks."""

        def normalize_phone(phone: str) -> str:
            return phone.lower() if is_non_speech([phone]) else normalize_nfc(phone)

        names = [name[:-2] if self.lang.position_dependent else name for name, i in self.lang.phones.items() if i]
        inventory = [name for name in dict.fromkeys(names) if not self.lang.find_missing_phones([name])]
        spellings = {normalize_phone(phone): phone for phone in inventory}
        missing = {phone: normalize_phone(phone) for phone in self.lang.find_missing_phones(lexicon.list_phones())}
        validate_model_phones(lexicon, [phone for phone, key in missing.items() if key not in spellings], inventory)
        return map_phones(lexicon, {phone: (spellings[key],) for phone, key in missing.items()}) if missing else lexicon

    def find_new_words(self, words: Iterable[str]) -> list[str]:
        return sort_bytewise(word for word in dict.fromkeys(words) if word not in self.lang.words)

    def merge_lexicon(self, lexicon: Lexicon, *, replace_words: bool) -> Lang:
        """Add a lexicon's entries, with its weights if it has any. `replace_words` removes its words' old variants."""
        old, unk_model = self.lang.entries, self.lang.unk_model
        if not (words := [word for word in lexicon if not unk_model or word != unk_model.word]):
            return self.lang
        new = self._match_silence_model(LexiconTable.from_lexicon(self.match_phones(lexicon.select_words(words))))
        combined = old.append_rows(new)
        old_hashes, new_hashes = np.split(combined.hash_rows(), [len(old)])
        # icefall allows duplicate entries in L. Only the first is kept.
        keep_old, keep_new = count_occurrences(old_hashes)[0] == 0, np.ones(len(new), np.bool_)
        if replace_words:
            keep_old &= ~old.mask_words(words)
        elif lexicon.scale == "none":
            keep_new = ~np.isin(new_hashes, old_hashes)
        else:
            keep_old &= ~np.isin(old_hashes, new_hashes)
        word_table = self.lang.words
        if new_words := self.find_new_words(words):
            word_table = (append_symbols if self.is_kaldi else icefall.insert_words)(word_table, new_words)
        return replace(self.lang, entries=combined.select_rows(np.concatenate([keep_old, keep_new])), words=word_table)

    def merge_multiwords(self, lang: Lang, multiwords: Sequence[Multiword]) -> Lang:
        """Add multiword variants to `lang`, replacing those of the same word sequences."""
        added = map_multiword_parts(multiwords, self.match_phones)
        phrases = {multiword.words for multiword in added}
        return replace(lang, multiwords=[*(old for old in lang.multiwords if old.words not in phrases), *added])

    def write(self, lang: Lang, directory: Path) -> list[str]:
        """Write `lang` and copy the model's other files. Return the names of the stale files that were not copied."""
        directory.mkdir(parents=True, exist_ok=True)
        (kaldi.write_lexicon_files if self.is_kaldi else icefall.write_icefall_lang)(lang, directory)
        is_renumbered = any(lang.words[word] != word_id for word, word_id in self.lang.words.items())
        stale_names = []
        for path in sorted(self.directory.rglob("*")):
            name = path.relative_to(self.directory).as_posix()
            is_internal = any(part.startswith(".") for part in name.split("/")) or name.endswith((".stale", ".kept"))
            if is_internal or not path.is_file() or (directory / name).exists():
                continue
            sources = {s for pattern, names in self.derived_files.items() if fnmatch(name, pattern) for s in names}
            if any(source.startswith("L") or (source == "words.txt" and is_renumbered) for source in sources):
                stale_names.append(name)
            else:
                (directory / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, directory / name)
        return stale_names

    def list_grammars(self, lang: Lang, requested: list[Path]) -> list[Path]:
        """List the grammars to renumber for `lang`. Raise LexadaptError if icefall would keep using an obsolete one."""
        if lang.words[BACKOFF] == self.lang.words[BACKOFF]:
            return requested
        if not requested and (siblings := icefall.find_sibling_grammars(self.directory)):
            message = f"new words change the ID of {BACKOFF}, which invalidates this G"
            raise LexadaptError(message, "Pass it as `grammar` to get a renumbered copy.", siblings[0])
        return [*self.directory.glob("G*.fst"), *self.directory.glob("G*.fst.txt"), *requested]

    def list_rebuild_steps(self, lang: Lang, output: Path, grammars: list[Path], stale_names: list[str]) -> list[str]:
        """Describe what must be rebuilt before `lang`, written to `output`, takes effect."""
        graphs = "HCLG.fst (utils/mkgraph.sh)" if self.is_kaldi else "HLG.pt and LG.pt (local/compile_hlg.py)"
        steps = [f"Rebuild {graphs} from {output}. The acoustic model is unchanged."]
        if stale_names:
            steps.append(f"Stale files that were not copied: {format_list(stale_names, 10)}.")
        new_words = self.find_new_words(lang.words)
        if lang.words[BACKOFF] != self.lang.words[BACKOFF]:
            copies = f"use the renumbered {format_list(output / path.name for path in grammars)}, or " * bool(grammars)
            steps.append(
                f"Existing words keep their IDs, but {BACKOFF} has a new ID, which invalidates the old G: "
                f"{copies}build G from {output / 'words.txt'}, and delete cached G_*.pt files."
            )
        elif new_words:
            steps.append("No existing word ID has changed, so G is still valid.")
        if new_words:
            steps.append(f"To recognize {format_list(new_words, 3)}, build G from a language model that has them.")
        return steps

    def _match_silence_model(self, new: LexiconTable) -> LexiconTable:
        """Give `new` L's type of silence. Missing values come from the word's most probable old variant, if any."""
        old = self.lang.entries
        if old.silence is None or new.silence is not None:
            return replace(new, silence=None) if old.silence is None else new
        rows = np.append(old.silence, [[old.silence[:, 0].mean(), 1, 1]], 0)
        best_rows = old.find_best_rows(np.arange(len(old)))
        return replace(new, silence=rows[[best_rows.get(word, -1) for word in new.words]])
