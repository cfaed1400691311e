"""Score each metric's pairwise alignments, and those of LingPy's SCA, against BDPA's gold alignments.

Usage: python -m local.score_alignments MSA_DIRECTORY [DATASET]

Each two sites' forms of a word are a pair. The metrics are trained on the forms only, without gaps. Words at odd
indices are also scored separately: in the Dutch set they were not used to design the costs.
"""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy from lingpy import Pairwise

from lexadapt.dialectometry.atlas import AtlasBuilder
from lexadapt.dialectometry.metrics import build_metric
from lexadapt.lexicon.lexicon import Phones
from lexadapt.lexicon.phones.segments import create_segmenter
from lexadapt.metrics.statistics import compute_bootstrap_interval
from local.bdpa import GAP, read_alignments, remove_gaps

type Columns = frozenset[tuple[int | None, int | None]]


class AlignmentScore(NamedTuple):
    """Counts per word. A pair is correct if all its columns are."""

    correct_pairs: Sequence[int]
    pairs: Sequence[int]
    correct_columns: Sequence[int]
    columns: Sequence[int]

    @property
    def accuracy(self) -> float:
        return sum(self.correct_pairs) / sum(self.pairs)


def index_columns(cells: Iterable[tuple[str, str]]) -> Columns:
    """Represent each column by its segments' indices, so that the order of adjacent gaps is ignored."""
    columns, first_index, second_index = set(), 0, 0
    for first, second in cells:
        has_first, has_second = first not in ("", GAP), second not in ("", GAP)
        columns.add((first_index if has_first else None, second_index if has_second else None))
        first_index, second_index = first_index + has_first, second_index + has_second
    return frozenset(columns - {(None, None)})


class GoldAlignments:
    def __init__(self, words: dict[str, dict[str, Phones]]) -> None:
        self._words = words
        self._pair_counts = Counter(
            (word_index, first, second)
            for word_index, rows in enumerate(words.values())
            for first, second in combinations(rows.values(), 2)
        )
        self._pairs = [(remove_gaps(first), remove_gaps(second)) for _, first, second in self._pair_counts]
        self._columns = [index_columns(zip(first, second, strict=True)) for _, first, second in self._pair_counts]

    def score_alignments(self, alignments: Iterable[Iterable[tuple[str, str]]]) -> AlignmentScore:
        totals = np.zeros((len(self._words), 4), int)
        columns = map(index_columns, alignments)
        for ((word, _, _), pair_count), gold, hypothesis in zip(
            self._pair_counts.items(), self._columns, columns, strict=True
        ):
            totals[word] += pair_count * np.array([hypothesis == gold, 1, len(hypothesis & gold), len(gold)])
        return AlignmentScore(*totals.T.tolist())

    def score_metric(self, name: str) -> AlignmentScore:
        builder = AtlasBuilder()
        for word, rows in self._words.items():
            for site, row in rows.items():
                builder.add(site, word, remove_gaps(row))
        # The gold columns contain whole tokens, so tokens are not segmented further.
        segment_form = create_segmenter([form for _, form in builder.form_ids], True, "ipa", keep_diacritics=False)
        return self.score_alignments(
            build_metric(builder.build(segment_form), name).alignments(
                [(segment_form(first), segment_form(second)) for first, second in self._pairs]
            )
        )

    def score_sca(self, mode: str) -> AlignmentScore:
        pairwise = Pairwise([(" ".join(first), " ".join(second)) for first, second in self._pairs])
        pairwise.align(mode=mode)
        return self.score_alignments(zip(first, second, strict=True) for first, second, _ in pairwise.alignments)


def main(msa_directory: str, dataset: str = "Dutch") -> None:
    logging.disable(logging.INFO)
    gold = GoldAlignments(read_alignments(Path(msa_directory), dataset))
    scores = {f"LingPy SCA, {mode}": gold.score_sca(mode) for mode in ("global", "overlap")}
    sca = scores["LingPy SCA, global"]
    scores |= {name: gold.score_metric(name) for name in ("plain", "vc", "features", "pmi", "blend")}
    print(f"{dataset}: {sum(sca.pairs):,} pairs of {len(sca.pairs)} words")
    print(
        f"{'Accuracy':20}       pairs  (odd words)        columns  difference from global SCA (95% interval over words)"
    )
    for name, score in scores.items():
        low, high = compute_bootstrap_interval(np.subtract(score.correct_pairs, sca.correct_pairs), np.array(sca.pairs))
        difference = f"{100 * (score.accuracy - sca.accuracy):+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"
        column_accuracy = sum(score.correct_columns) / sum(score.columns)
        odd_word_accuracy = sum(score.correct_pairs[1::2]) / sum(score.pairs[1::2])
        print(f"{name:20} {score.accuracy:11.2%} {odd_word_accuracy:12.2%} {column_accuracy:14.2%}  {difference}")


if __name__ == "__main__":
    main(*sys.argv[1:])
