"""Time transformation-based learning at the scale of Hoste et al., and against NLTK's Brill trainer.

The input is synthetic: CMUdict's words and their compounds, modified by known rules and by random substitutions.
"""

import argparse
import random
import time
from pathlib import Path

from nltk.tag import BrillTaggerTrainer, UnigramTagger
from nltk.tag.brill import Pos, Word
from nltk.tbl import Template

import lexadapt
from lexadapt import Lexicon
from lexadapt.edit.chunk_aligner import train_phone_aligner, train_spelling_aligner
from lexadapt.lexicon.phones.maps import remove_stress
from lexadapt.metrics.accuracy import count_pronunciation_errors, get_best_pronunciations
from lexadapt.rules.ruleset import Rule
from local.timing import LEXADAPT, measure_command

KNOWN_RULES = """
R -> ∅ / _ {[consonant] #}
T -> D / [vowel] _ [vowel]
∅ -> AH / L _ M
NG -> N / IH _ #
Z -> S / _ #
AE -> AA / _ S T
HH -> ∅ / # _
TH -> F / _ [consonant]
K -> CH / _ IY
UW -> Y UW / N _
"""
NOISE_RATE, THRESHOLD = 0.01, 15


def generate_source_lexicon(cmudict: Path, word_count: int) -> Lexicon:
    """Sample words, and concatenate some in pairs so that the mean length is ten phones."""
    pronunciations = get_best_pronunciations(remove_stress(lexadapt.read_lexicon(cmudict)))
    rng, real_words = random.Random(0), list(pronunciations)
    entries: dict[str, tuple[str, ...]] = {}
    phone_count = 0
    while len(entries) < word_count:
        parts = rng.sample(real_words, 2 if phone_count < 10 * (len(entries) + 1) else 1)
        if "".join(parts) not in entries:
            entries["".join(parts)] = tuple(phone for part in parts for phone in pronunciations[part])
            phone_count += len(entries["".join(parts)])
    return Lexicon.from_phones(entries.items())


def add_noise(lexicon: Lexicon) -> Lexicon:
    rng, inventory = random.Random(1), lexicon.list_phones()
    return Lexicon.from_phones(
        (word, [rng.choice(inventory) if rng.random() < NOISE_RATE else phone for phone in phones])
        for word, phones in get_best_pronunciations(lexicon).items()
    )


def print_recovered_rules(source: Lexicon, noiseless_target: Lexicon, model: Path) -> None:
    rules: list[Rule] = lexadapt.load_model(model).rules.corrections
    print(f"\nThe known rules:{KNOWN_RULES}\nThe {len(rules)} learned rules:")
    for rule in rules:
        print(f"{rule.text:<60} {rule.comment.partition(':')[0]}")
    errors = count_pronunciation_errors(
        get_best_pronunciations(lexadapt.expand(source, model=model, max_variants=1).lexicon), noiseless_target
    )
    print(
        f"\nThey reproduce the known rules' output for all but {errors.word_errors:,} of {errors.word_count:,} words."
    )


def time_brill_trainer(source: Lexicon, target: Lexicon) -> float:
    """Return the seconds that NLTK's trainer takes with Hoste's templates, excluding the alignment."""
    words = list(source)
    sources, targets = (
        [pronunciations[word] for word in words]
        for pronunciations in (get_best_pronunciations(source), get_best_pronunciations(target))
    )
    outputs = train_phone_aligner(sources, targets).align_chunks(sources, targets)
    spellings = train_spelling_aligner(sources, words).align_chunks(sources, words)
    sentences = [
        [((phone, "".join(letters)), " ".join(output)) for phone, letters, output in zip(*row, strict=True)]
        for row in zip(sources, spellings, outputs, strict=True)
    ]
    templates = [Template(Word([0])), Template(Pos([-1]), Pos([1]))]
    for direction in (-1, 1):
        near, far, either = [direction], [2 * direction], [direction, 2 * direction]
        templates += [Template(feature(offsets)) for feature in (Pos, Word) for offsets in (near, far, either)]
        templates += [Template(Pos([direction, 2 * direction, 3 * direction])), Template(Pos(near), Pos(far))]
        templates += [Template(Word([0]), feature(offsets)) for feature in (Pos, Word) for offsets in (near, far)]
    start_time = time.perf_counter()
    BrillTaggerTrainer(UnigramTagger(sentences), templates).train(sentences, max_rules=10_000, min_score=THRESHOLD)
    return time.perf_counter() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cmudict", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--words", type=int, default=200_000)
    parser.add_argument("--nltk-words", type=int, default=50_000)
    options = parser.parse_args()
    output_directory = options.output_directory

    source = generate_source_lexicon(options.cmudict, options.words)
    noiseless_target = lexadapt.expand(source, rules=lexadapt.parse_rules(KNOWN_RULES)).lexicon
    target = add_noise(noiseless_target)
    lexadapt.write_lexicon(source, output_directory / "source.tsv")
    lexadapt.write_lexicon(target, output_directory / "target.tsv")
    subset = list(source)[: options.nltk_words]
    lexadapt.learn(source, target.select_words(subset[:100]), method="tbl")  # Triggers JIT compilation.

    measurement = measure_command(
        [*LEXADAPT, "learn", "source.tsv", "target.tsv", "model", "--method", "tbl", "--threshold", str(THRESHOLD)],
        output_directory,
    )
    print(f"{len(source):,} words, {source.count_phones().total():,} phones, whole process: {measurement}")
    print_recovered_rules(source, noiseless_target, output_directory / "model")

    source, target = source.select_words(subset), target.select_words(subset)
    start_time = time.perf_counter()
    lexadapt.learn(source, target, method="tbl", threshold=THRESHOLD)
    lexadapt_seconds, nltk_seconds = time.perf_counter() - start_time, time_brill_trainer(source, target)
    print(
        f"\n{len(subset):,} words: lexadapt {lexadapt_seconds:.2f} s with alignment, "
        f"NLTK {nltk_seconds:.1f} s: {nltk_seconds / lexadapt_seconds:.1f}x"
    )


if __name__ == "__main__":
    main()
