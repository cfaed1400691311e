"""Score transformation rules, a decision tree and its production rules on a tenth of the shared words.

Usage: python -m local.compare_rules SOURCE TARGET OUTPUT_DIRECTORY THRESHOLD
"""

import sys
from pathlib import Path

import lexadapt
from lexadapt.adaptation.cross_validation import split_folds
from lexadapt.converters.examples import select_shared_words
from lexadapt.converters.labeling.converter import LabelingConverter
from lexadapt.converters.tree.forest import TreeLabeler
from lexadapt.metrics.accuracy import score_lexicon
from lexadapt.metrics.statistics import run_sign_test


def main(source_path: str, target_path: str, output_directory: str, threshold: str) -> None:
    source = lexadapt.read_lexicon(source_path)
    shared_lexicon = select_shared_words(source, lexadapt.read_lexicon(target_path))
    test_words = dict.fromkeys(split_folds(shared_lexicon, 10)[0])
    training_lexicon, test_source = (
        shared_lexicon.select_words(word for word in shared_lexicon if word not in test_words),
        source.select_words(test_words),
    )
    tbl, tree = (
        lexadapt.learn(
            source, training_lexicon, Path(output_directory, method), method=method, threshold=float(threshold)
        ).converter
        for method in ("tbl", "tree")
    )
    assert isinstance(tree, LabelingConverter) and isinstance(tree.labeler, TreeLabeler)
    hypotheses = {
        "unconverted": test_source,
        "the first 50 transformation rules": lexadapt.expand(
            test_source, rules=tbl.rules.limit_corrections(50)
        ).lexicon,
        f"{len(tbl.rules.corrections)} transformation rules": lexadapt.expand(test_source, model=tbl).lexicon,
        f"{len(tree.rules.corrections)} production rules": lexadapt.expand(test_source, rules=tree.rules).lexicon,
        f"the tree, {tree.labeler.forest.leaf_count} leaves": lexadapt.expand(test_source, model=tree).lexicon,
    }
    scores = {
        name: score_lexicon(lexicon, shared_lexicon.select_words(test_words)) for name, lexicon in hypotheses.items()
    }
    print(f"\n{source_path} to {target_path}, {len(test_words):,} test words\n")
    print("| | Words | Phones | Consonants | Vowels | Diphthongs |\n|---|---|---|---|---|---|")
    for name, score in scores.items():
        class_accuracies = " | ".join(map(str, score.class_accuracy.values()))
        print(f"| {name} | {score.errors.word_accuracy:.2%} | {score.errors.phone_accuracy:.2%} | {class_accuracies} |")
    tbl_correct, tree_correct = (score.correct_words for score in list(scores.values())[2:4])
    p_value = run_sign_test(len(tbl_correct - tree_correct), len(tree_correct - tbl_correct))
    print(f"\nTransformation rules against production rules: p = {p_value:.2g}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
