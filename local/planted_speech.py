"""Synthesize speech from a weighted lexicon with espeak-ng, and score a learned lexicon against that lexicon."""

import argparse
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np

import lexadapt
from lexadapt.base.output import write_lines
from lexadapt.lexicon.lexicon import Lexicon, Phones
from lexadapt.lexicon.phones.maps import remove_stress

# ARPAbet=espeak-ng, for the phones whose espeak-ng name is not the lowercase ARPAbet one.
_PHONE_PAIRS = (
    "AA=A: AE=a AH=V AO=O: AW=aU AY=aI CH=tS DH=D EH=E ER=3: EY=eI HH=h IH=I IY=i: JH=dZ NG=N OW=oU OY=OI SH=S "
    "TH=T UH=U UW=u: Y=j ZH=Z"
)
_ESPEAK_PHONES = dict(pair.split("=") for pair in _PHONE_PAIRS.split())
_VOICES = ("m1", "f1", "m2", "f2", "m3", "f3", "m4", "f4", "m6", "f5", "m7", "klatt")


def format_espeak_phones(phones: Phones) -> str:
    """Separate the phones with `|`, so that espeak-ng does not parse two phones as one."""
    names = ["@" if phone == "AH0" else _ESPEAK_PHONES.get(phone.rstrip("012"), phone.lower()) for phone in phones]
    # espeak-ng omits a plain r unless a vowel follows.
    precedes_vowel = [phone[-1].isdigit() for phone in (*phones[1:], "#")]
    names = [
        "r-" if name == "r" and not before_vowel else name
        for name, before_vowel in zip(names, precedes_vowel, strict=True)
    ]
    return "|".join("'" * phone.endswith("1") + name for phone, name in zip(phones, names, strict=True))


def synthesize_corpus(lexicon: Lexicon, output_directory: Path, utterance_count: int, seed: int) -> None:
    rng, words = np.random.default_rng(seed), list(lexicon)
    for utterance_index in range(utterance_count):
        text = [words[index] for index in rng.integers(len(words), size=rng.integers(4, 9))]
        pronunciations = [
            lexicon[word][rng.choice(len(lexicon[word]), p=[variant.prob for variant in lexicon[word]])].phones
            for word in text
        ]
        phones = " ".join(map(format_espeak_phones, pronunciations))
        voice = _VOICES[utterance_index % len(_VOICES)]
        stem = output_directory / voice / f"{voice}-{utterance_index}"
        write_lines(stem.with_suffix(".lab"), [" ".join(text)])
        speed, pitch = rng.integers(140, 190), rng.integers(30, 70)
        settings = ["-v", f"en-us+{voice}", "-s", str(speed), "-p", str(pitch)]
        subprocess.run(["espeak-ng", *settings, "-w", f"{stem}.wav", f"[[{phones}]]"], check=True)


def print_recovery(canonical: Lexicon, truth: Lexicon, learned: Lexicon) -> None:
    canonical_probs, true_probs, learned_probs = [
        {
            (word, variant.phones): variant.prob
            for word, variant in remove_stress(lexicon.select_words(truth)).iter_entries()
        }
        for lexicon in (canonical, truth, learned)
    ]
    planted_variants, learned_variants = (
        probs.keys() - canonical_probs.keys() for probs in (true_probs, learned_probs)
    )
    print(
        f"{len(canonical):,} words; {len(planted_variants):,} variants planted, "
        f"{len(planted_variants & learned_variants):,} of them recovered"
    )
    if planted_variants:
        errors = [abs(learned_probs.get(key, 0.0) - true_probs[key]) for key in planted_variants]
        rate = np.mean([true_probs[key] for key in planted_variants])
        print(f"mean rate {rate:.3f}, mean error of the rate {np.mean(errors):.3f}")
    spurious = Counter({key: learned_probs[key] for key in learned_variants if key not in planted_variants})
    print(f"{len(spurious):,} spurious variants, with {sum(spurious.values()) / len(canonical):.2%} of the probability")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    synthesize_parser, compare_parser = commands.add_parser("synthesize"), commands.add_parser("compare")
    for name, value_type in (("lexicon", Path), ("output_directory", Path), ("utterance_count", int), ("seed", int)):
        synthesize_parser.add_argument(name, type=value_type)
    compare_parser.add_argument("lexicons", nargs=3, type=Path, help="the canonical, true and learned lexicons")
    options = parser.parse_args()
    if options.command == "synthesize":
        synthesize_corpus(
            lexadapt.read_lexicon(options.lexicon), options.output_directory, options.utterance_count, options.seed
        )
    else:
        print_recovery(*map(lexadapt.read_lexicon, options.lexicons))


if __name__ == "__main__":
    main()
