import numpy as np

from lexadapt.holdout.results import estimate_wer_difference
from lexadapt.metrics.error_rate import EditCounts


def test_wer_difference_interval_has_nominal_coverage_with_four_speakers():
    rng = np.random.default_rng(0)

    def sample_errors(speaker_count, wer):
        return {
            str(n): EditCounts(50, int(rng.binomial(50, wer + rng.uniform(-0.2, 0.2)))) for n in range(speaker_count)
        }

    intervals = [estimate_wer_difference(sample_errors(4, 0.5), sample_errors(80, 0.3)).interval for _ in range(400)]
    assert 0.9 < np.mean([low < 0.2 < high for low, high in intervals]) < 0.98
