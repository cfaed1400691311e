"""Synthetic speech with known boundaries: each phone is a unique pair of tones over low-level noise."""

import zlib

import numpy as np
import soundfile

RATE = 16_000
WORDS = {
    "water": ["W AO1 T ER0"],
    "want": ["W AA1 N T"],
    "to": ["T UW1"],
    "bath": ["B AE1 TH"],
    "tot": ["T AA1 T"],
    "lead": ["L IY1 D", "L EH1 D"],
    "need": ["N IY1 D"],
    "bell": ["B EH1 L"],
    "do": ["D UW1"],
    "thaw": ["TH AO1"],
    "learn": ["L ER1 N"],
    "ban": ["B AE1 N"],
}
PHONES = sorted(
    {phone.rstrip("01") for forms in WORDS.values() for form in forms for phone in form.split()} | {"X", "G"}
)


def format_lexicon_text(words=WORDS):
    return "".join(f"{word}\t{variant}\n" for word, variants in words.items() for variant in variants)


def synthesize_speech(variants, rng, pitch=1.0, pauses=0.3, rate=RATE):
    """Return the samples, and each word's phones as (phone, start, end). `pauses` is the probability of a pause."""
    parts, spans, time = [], [], 0.0

    def append_tones(seconds, frequencies=()):
        nonlocal time
        times = np.arange(round(seconds * rate)) / rate
        tones = (0.15 * np.sin(2 * np.pi * pitch * frequency * times) for frequency in frequencies)
        parts.append(sum(tones, np.zeros(len(times))))
        time += len(times) / rate
        return time - len(times) / rate, time

    append_tones(0.25)
    for variant in variants:
        indices = [(phone, PHONES.index(phone.rstrip("01"))) for phone in variant.split()]
        tones = [(phone, (250 * 1.4 ** (index % 4), 1100 * 1.25 ** (index // 4))) for phone, index in indices]
        spans.append([(phone, *append_tones(rng.uniform(0.06, 0.13), pair)) for phone, pair in tones])
        if rng.random() < pauses:
            append_tones(rng.uniform(0.15, 0.3))
    append_tones(0.25)
    samples = np.concatenate(parts)
    return samples + rng.normal(0, 0.003, len(samples)), spans


def sample_sentence(rng, length, words=WORDS):
    """Sample words and their variants, avoiding the same phone on both sides of a word boundary."""
    text, variants = [], []
    while len(text) < length:
        word = str(rng.choice(list(words)))
        variant = str(rng.choice(words[word]))
        if not variants or variants[-1].split()[-1] != variant.split()[0]:
            text.append(word)
            variants.append(variant)
    return text, variants


def write_utterance(stem, text, variants, **options):
    samples, spans = synthesize_speech(variants, np.random.default_rng(zlib.crc32(stem.name.encode())), **options)
    stem.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(stem.with_suffix(".wav"), samples, options.get("rate", RATE))
    stem.with_suffix(".lab").write_text(" ".join(text) + "\n")
    return spans


def write_corpus(directory, count, seed=0, speakers=("ann", "bob"), words=WORDS, **options):
    """Return the reference alignment of each utterance: its words' phones with their times."""
    rng, references = np.random.default_rng(seed), {}
    for index in range(count):
        name = f"{speakers[index % len(speakers)]}/u{seed}-{index}"
        text, variants = sample_sentence(rng, rng.integers(2, 7), words)
        references[name] = write_utterance(directory / name, text, variants, **options)
    return references


def compute_boundary_errors(alignment, reference):
    times = [time for word in alignment.words for phone in word.phones for time in phone[:2]]
    return np.abs(np.array(times) - [time for word in reference for phone in word for time in phone[1:]])
