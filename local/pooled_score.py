"""Print the calibration and recall of variants, pooled over several directories.

Usage: python -m local.pooled_score REFERENCE_NAME HYPOTHESIS_NAME DIRECTORY...
"""

import sys
from pathlib import Path

from lexadapt import Lexicon, read_lexicon
from lexadapt.metrics.accuracy import score_lexicon


def read_pooled_lexicon(file_name: str, directories: list[str]) -> Lexicon:
    lexicons = {directory: read_lexicon(Path(directory, file_name)) for directory in directories}
    return Lexicon(
        {f"{directory} {word}": lexicon[word] for directory, lexicon in lexicons.items() for word in lexicon}
    )


if __name__ == "__main__":
    reference_name, hypothesis_name, *directories = sys.argv[1:]
    score = score_lexicon(
        read_pooled_lexicon(hypothesis_name, directories), read_pooled_lexicon(reference_name, directories)
    )
    print(f"calibration error {score.calibration_error:.3f}; references in the top three {score.reference_recall}")
    print(f"mean probability assigned to the reference variants {score.reference_prob:.3f}")
