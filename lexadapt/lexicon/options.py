"""The options of jobs that read a lexicon and then map its phones."""

from dataclasses import dataclass

from lexadapt.base.errors import StrPath
from lexadapt.base.options import InputOptions, Options
lazy from lexadapt.lexicon.inputs import apply_phone_options
lazy from lexadapt.lexicon.lexicon import Lexicon


@dataclass(frozen=True, kw_only=True)
class PhoneOptions(Options):
    """How the phones of a lexicon are mapped.

    Attributes:
        phone_map: A file that maps the lexicon's phones to other phones, with one `old new...` pair per line.
        drop_stress: Remove stress marks from the phones.
    """

    phone_map: StrPath | None = None
    drop_stress: bool = False


@dataclass(frozen=True, kw_only=True)
class LexiconOptions(PhoneOptions, InputOptions):
    """How a lexicon is read and how its phones are mapped."""

    def map_phones(self, lexicon: Lexicon) -> Lexicon:
        return apply_phone_options(lexicon, self.phone_map, self.drop_stress, self.encoding)
