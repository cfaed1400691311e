"""The output files and the HTML report of `learn-prons`."""

from collections.abc import Mapping
from pathlib import Path

from lexadapt.base.output import write_lines, write_text
from lexadapt.learning.pipeline import LearnPronsResult
from lexadapt.lexicon.lexicon import Lexicon
from lexadapt.lexicon.multiwords import MULTIWORDS_NAME, format_multiwords
from lexadapt.lexicon.regional import write_regional_lexicons
from lexadapt.report.pages import render_page
from lexadapt.rules.ruleset import Rule
from lexadapt.variants.counts_file import COUNTS_FILENAME, format_counts

_MAX_WORDS, _MAX_REGIONAL_WORDS = 100, 10
_MIN_SHIFTED_MASS = 0.05


def write_learning_files(result: LearnPronsResult, canonical: Lexicon, corpus: str, directory: Path) -> None:
    sidecar_files = {MULTIWORDS_NAME: list(format_multiwords(result.multiwords))} if result.multiwords else {}
    write_regional_lexicons(result.pooled, result.regional.items(), sidecar_files, "kaldip", directory)
    write_lines(directory / COUNTS_FILENAME, format_counts(result.counts))
    if result.rules:
        write_lines(directory / "rules.txt", [result.rules.text])
    write_text(directory / "report.html", _render_report(result, canonical, corpus))


def _render_report(result: LearnPronsResult, canonical: Lexicon, corpus: str) -> str:
    pooled, word_counts = result.pooled, result.counts.compute_word_totals()
    regional = {
        name: (lexicon, _rank_changed_words(pooled, lexicon, word_counts)[:_MAX_REGIONAL_WORDS])
        for name, lexicon in result.regional.items()
    }
    rules = filter(_count_applications, result.rules.rules if result.rules else [])
    new_variants = ({v.phones for v in pooled[word]} - {v.phones for v in canonical[word]} for word in pooled)
    values = vars(result) | {
        "regional": regional,
        "rules": sorted(rules, key=_count_applications, reverse=True),
        "changed": _rank_changed_words(canonical, pooled, word_counts)[:_MAX_WORDS],
        "new_variant_count": sum(map(len, new_variants)),
    }
    return render_page("learned_variants.html", corpus=corpus, canonical=canonical, word_counts=word_counts, **values)


def _count_applications(rule: Rule) -> float:
    return rule.statistics.correct_count if rule.statistics else 0


def _rank_changed_words(before: Lexicon, after: Lexicon, word_counts: Mapping[str, float]) -> list[str]:
    """Rank the observed words by the expected number of tokens that move to another variant."""

    def compute_shifted_mass(word: str) -> float:
        previous = {variant.phones: variant.prob for variant in before[word]}
        return sum(max(0.0, variant.prob - previous.get(variant.phones, 0.0)) for variant in after[word])

    changed = (word for word in word_counts if word in after and compute_shifted_mass(word) >= _MIN_SHIFTED_MASS)
    return sorted(changed, key=lambda word: -word_counts[word] * compute_shifted_mass(word))
