"""Phone alphabets, each defined by a pair of functions that convert a whole phone to and from IPA."""

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import NamedTuple

from lexadapt.base.errors import LexadaptError
from lexadapt.base.text import normalize_nfc

PRIMARY, SECONDARY = "ˈ", "ˌ"
STRESS_MARKS = PRIMARY + SECONDARY
TIES = "\u0361\u035c"
SYLLABIC = "\u0329\u030d"
VOWELS = "iyɨʉɯuɪʏʊᵻᵿeøɘɵɤoəɚɛœɜɝɞʌɔæɐaɶɑɒ"
NON_SPEECH = frozenset({"sil", "spn", "nsn", "noise"})


class Alphabet(NamedTuple):
    """Both functions return None for a phone that the alphabet lacks."""

    to_ipa: Callable[[str], str | None]
    from_ipa: Callable[[str], str | None]


def _parse_pairs(text: str) -> list[tuple[str, str]]:
    tokens = text.split()
    return list(zip(tokens[::2], tokens[1::2], strict=True))


# A symbol maps to its first IPA value. Its later values apply only in the reverse direction.
_ARPABET = _parse_pairs("""
    AA ɑ  AE æ  AH ʌ  AO ɔ  AW aʊ  AY aɪ  EH ɛ  ER ɝ  EY eɪ  IH ɪ  IY i  OW oʊ  OY ɔɪ  UH ʊ  UW u
    AH ə  ER ɚ  AX ə  AXR ɚ  IX ɨ  UX ʉ  EL l̩  EM m̩  EN n̩  DX ɾ  NX ɾ̃  Q ʔ  WH ʍ
    B b  CH tʃ  D d  DH ð  F f  G ɡ  HH h  JH dʒ  K k  L l  M m  N n  NG ŋ  P p  R ɹ  S s  SH ʃ
    T t  TH θ  V v  W w  Y j  Z z  ZH ʒ
    AA ɑː  AO ɔː  IY iː  UW uː  ER ɜː  ER ɝː  AH ɐ  OW əʊ  R r  L ɫ
""")
_SHARED_DUTCH_PAIRS = """
    p p  b b  t t  d d  k k  g ɡ  N ŋ  m m  n n  l l  r r  f f  v v  s s  z z  S ʃ  Z ʒ  j j  x x  G ɣ
    h h  w ʋ  i iː  y yː  e eː  a aː  o oː  u uː  I ɪ  E ɛ  A ɑ  O ɔ  @ ə
    h ɦ  w w  i i  y y  u u
"""
_DISC = _parse_pairs(
    _SHARED_DUTCH_PAIRS + "_ dʒ  | øː  } ʉ  ! iːː  ( yːː  ) ɛː  * œː  < ɒː  K ɛi  L œy  M ɑu  } ʏ  < ɔː  M au"
)
_YAPA = _parse_pairs(
    _SHARED_DUTCH_PAIRS + "dZ dʒ  & øː  Y ʉ  E: ɛː  @: œː  O: ɔː  E:j ɛi  @:9 œy  O:w ɑu  M ɱ  Jj ɲ  "
    "E~ ɛ̃  A~ ɑ̃  O~ ɔ̃  Y~ ʏ̃  Y ʏ  O: ɒː  O:w au  i iːː  y yːː"
)
_XSAMPA = _parse_pairs(
    " ".join(f"{letter} {letter}" for letter in "abcdefhijklmnopqrstuvwxyz")
    + r"""
    g ɡ  A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ  R ʁ  S ʃ
    T θ  U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  @ ə  { æ  } ʉ  1 ɨ  2 ø  3 ɜ  4 ɾ  5 ɫ  6 ɐ  7 ɤ  8 ɵ  9 œ  & ɶ
    ? ʔ  @\ ɘ  3\ ɞ  @` ɚ  3` ɝ  I\ ᵻ  U\ ᵿ  b_< ɓ  d_< ɗ  g_< ɠ  J\_< ʄ  G\_< ʛ  d` ɖ  l` ɭ  n` ɳ  r` ɽ
    s` ʂ  t` ʈ  z` ʐ  r\` ɻ  h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ  z\ ʑ  B\ ʙ  G\ ɢ  H\ ʜ
    J\ ɟ  K\ ɮ  L\ ʟ  M\ ɰ  N\ ɴ  R\ ʀ  X\ ħ  ?\ ʕ  <\ ʢ  >\ ʡ  O\ ʘ  |\ ǀ  |\|\ ǁ  !\ ǃ  =\ ǂ  -\ ‿
    " ˈ  % ˌ  : ː  :\ ˑ  ` ˞  _h ʰ  _j ʲ  ' ʲ  _w ʷ  _G ˠ  _?\ ˤ  _n ⁿ  _l ˡ  _> ʼ
    """
    + "~ \u0303  _~ \u0303  = \u0329  _= \u0329  _0 \u0325  _0 \u030a  _v \u032c  _^ \u032f  _d \u032a  "
    '_t \u0324  _k \u0330  _X \u0306  _" \u0308  _+ \u031f  _- \u0320  _r \u031d  _o \u031e  _} \u031a  '
    "_a \u033a  _m \u033b  _e \u0334  _H \u0301  _L \u0300  _M \u0304  _F \u0302  _R \u030c  _ \u0361"
)

_LIGATURES = str.maketrans({"g": "ɡ", "ʤ": "dʒ", "ʧ": "tʃ", "ʦ": "ts", "ʣ": "dz", "ʨ": "tɕ", "ʥ": "dʑ", ":": "ː"})
_TIE_REMOVAL = str.maketrans("", "", TIES)
_STRESS_DIGITS = {"": "", "0": "", "1": PRIMARY, "2": SECONDARY}
_ARPABET_PHONE = re.compile(r"([A-Z]+)([012]?)")


def decompose_ipa(ipa: str) -> str:
    """Decompose diacritics and ligatures, and replace ASCII `g` and `:` by IPA `ɡ` and `ː`."""
    return unicodedata.normalize("NFD", ipa).replace("c\u0327", "ç").translate(_LIGATURES)


def normalize_ipa(ipa: str) -> str:
    """Return a canonical spelling, in which `t͡ʃ`, `ʧ` and `tʃ` are equal."""
    return normalize_nfc(decompose_ipa(ipa).translate(_TIE_REMOVAL))


def _build_tables(pairs: list[tuple[str, str]]) -> tuple[dict[str, str], dict[str, str]]:
    return dict(reversed(pairs)), {decompose_ipa(ipa): symbol for symbol, ipa in reversed(pairs)}


def _build_alphabet(pairs: list[tuple[str, str]]) -> Alphabet:
    forward, backward = _build_tables(pairs)
    return Alphabet(forward.get, lambda ipa: backward.get(decompose_ipa(ipa).translate(_TIE_REMOVAL)))


def _build_arpabet() -> Alphabet:
    base_alphabet = _build_alphabet(_ARPABET)

    def to_ipa(phone: str) -> str | None:
        if (match := _ARPABET_PHONE.fullmatch(phone.upper())) is None:
            return None
        ipa = {"AH0": "ə", "ER0": "ɚ"}.get(match[0]) or base_alphabet.to_ipa(match[1])
        return ipa and _STRESS_DIGITS[match[2]] + ipa

    def from_ipa(ipa: str) -> str | None:
        unstressed = ipa.lstrip(STRESS_MARKS)
        symbol = base_alphabet.from_ipa(unstressed)
        if symbol is None or unstressed[0] not in VOWELS:
            return symbol
        return symbol + {PRIMARY: "1", SECONDARY: "2"}.get(ipa[0], "0")

    return Alphabet(to_ipa, from_ipa)


def _create_translator(table: dict[str, str]) -> Callable[[str], str | None]:
    """Return a function that translates the parts of a phone by longest match in `table`."""
    pattern = re.compile("|".join(map(re.escape, sorted(table, key=len, reverse=True))))

    def translate_phone(phone: str) -> str | None:
        parts = pattern.findall(phone)
        return normalize_nfc("".join(table[part] for part in parts)) if "".join(parts) == phone else None

    return translate_phone


_XSAMPA_TO_IPA, _IPA_TO_XSAMPA = map(_create_translator, _build_tables(_XSAMPA))
ALPHABETS = {
    "ipa": Alphabet(str, str),
    "arpabet": _build_arpabet(),
    "xsampa": Alphabet(_XSAMPA_TO_IPA, lambda ipa: _IPA_TO_XSAMPA(decompose_ipa(ipa))),
    "disc": _build_alphabet(_DISC),
    "yapa": _build_alphabet(_YAPA),
}


def get_alphabet(name: str) -> Alphabet:
    if (alphabet := ALPHABETS.get(name.lower().replace("-", ""))) is None:
        raise LexadaptError(f"unknown phone alphabet {name!r}", f"Choose from {', '.join(ALPHABETS)}.")
    return alphabet


def detect_alphabet(inventory: Collection[str]) -> str:
    """Distinguish ARPAbet, IPA and X-SAMPA. DISC and YAPA resemble X-SAMPA, and must be declared."""
    inventory = [phone for phone in inventory if phone.lower() not in NON_SPEECH]
    arpabet = [phone for phone in inventory if ALPHABETS["arpabet"].to_ipa(phone)]
    if 3 * len(arpabet) >= 2 * len(inventory) and any(len(phone) > 1 for phone in arpabet):
        return "arpabet"
    is_lowercase = all(re.fullmatch("[a-z]+", phone) for phone in inventory)
    return "ipa" if is_lowercase or not all(phone.isascii() for phone in inventory) else "xsampa"


def split_stress(phone: str, alphabet: str) -> tuple[str, str]:
    """Return the phone without its stress mark, and the mark. If `phone` is only a mark, the first is empty."""
    if alphabet == "arpabet":
        return (phone[:-1], phone[-1]) if len(phone) > 1 and phone[-1] in "012" else (phone, "")
    unstressed = phone.lstrip(STRESS_MARKS + ('"%' if alphabet == "xsampa" else "'"))
    return unstressed, phone[: len(phone) - len(unstressed)]


def add_stress(phone: str, mark: str, alphabet: str) -> str:
    return phone + mark if alphabet == "arpabet" else mark + phone
