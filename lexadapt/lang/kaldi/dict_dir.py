"""Building a Kaldi dict directory for a lexicon, and writing it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lexadapt.base.defaults import SIL_PROB
from lexadapt.base.output import write_lines, write_text
from lexadapt.graph.lexicon_fst import OptionalSilence
from lexadapt.graph.lexicon_table import LexiconTable
from lexadapt.lexicon.lexicon import Lexicon, SilenceProbs
from lexadapt.lexicon.multiwords import Multiword, write_multiwords
from lexadapt.lexicon.phones.alphabets import detect_alphabet, split_stress
from lexadapt.lexicon.phones.features import is_non_speech

type Rows = list[list[str]]
SILPROB_KEYS = ("<s>", "</s>_s", "</s>_n", "overall")
# The lexicon files in order of precedence, with the count of numbers on each line.
LEXICON_FILES = {"lexiconp_silprob.txt": 4, "lexiconp.txt": 1, "lexicon.txt": 0}


@dataclass(frozen=True)
class KaldiDict:
    """Phones in one row share a tree root. `silence.prob` is used only with word-specific silence."""

    entries: LexiconTable
    silence_phones: Rows
    nonsilence_phones: Rows
    silence: OptionalSilence
    extra_questions: Rows
    nonterminals: tuple[str, ...] = ()
    word_boundaries: Rows | None = None
    multiwords: Sequence[Multiword] = ()


def flatten_rows(rows: Iterable[Iterable[str]]) -> list[str]:
    return [token for row in rows for token in row]


def add_special_words(entries: LexiconTable) -> tuple[LexiconTable, str, str]:
    """Add a silence word and an OOV word if missing. Return the entries, the OOV word and the silence phone."""
    phones = {phone.lower(): phone for phone in entries.list_used_phones() if is_non_speech([phone])}
    silence, noise = phones.get("sil", "SIL"), phones.get("spn", "SPN")
    words = {word.lower(): word for word in entries.words if word.startswith(("<", "!"))}
    if missing := [entry for entry in (("!SIL", [silence]), ("<unk>", [noise])) if entry[0].lower() not in words]:
        added = LexiconTable.from_lexicon(Lexicon.from_phones(missing))
        entries = entries.append_rows(replace(added, silence=np.tile(SilenceProbs(SIL_PROB), (len(added), 1))))
    return entries, words.get("<unk>", "<unk>"), silence


def build_default_dict(entries: LexiconTable, silence: str, inventory: Iterable[str]) -> KaldiDict:
    """Group phones as Kaldi's recipes do: a vowel's stress variants share a root, and extra questions split them."""
    phones = sorted({*inventory, silence})
    silence_phones = [silence, *(phone for phone in phones if is_non_speech([phone]) and phone != silence)]
    alphabet = detect_alphabet(speech_phones := [phone for phone in phones if phone not in silence_phones])
    roots: dict[str, list[str]] = {}
    phones_by_stress: dict[str, list[str]] = {}
    for phone in speech_phones:
        base_phone, stress = split_stress(phone, alphabet)
        roots.setdefault(base_phone, []).append(phone)
        phones_by_stress.setdefault(stress, []).append(phone)
    questions = [silence_phones, *(phones_by_stress[stress] for stress in sorted(phones_by_stress))]
    silence_rows = [[phone] for phone in silence_phones]
    return KaldiDict(entries, silence_rows, list(roots.values()), OptionalSilence(silence, SIL_PROB), questions)


def write_dict(dictionary: KaldiDict, directory: Path) -> None:
    files = {
        "silence_phones.txt": dictionary.silence_phones,
        "nonsilence_phones.txt": dictionary.nonsilence_phones,
        "optional_silence.txt": [[dictionary.silence.phone]],
        "extra_questions.txt": dictionary.extra_questions,
    }
    if dictionary.nonterminals:
        files["nonterminals.txt"] = [[name] for name in dictionary.nonterminals]
    if dictionary.entries.silence is not None:
        values = *dictionary.silence[1:], dictionary.entries.silence[:, 0].mean()
        files["silprob.txt"] = [[key, f"{value:.6g}"] for key, value in zip(SILPROB_KEYS, values, strict=True)]
    write_multiwords(dictionary.multiwords, directory)
    for name, rows in files.items():
        write_lines(directory / name, map(" ".join, rows))
    for name, number_count in LEXICON_FILES.items():
        if number_count < 4 or dictionary.entries.silence is not None:
            write_text(directory / name, dictionary.entries.to_text(number_count))
