"""Time CTC alignment of synthetic scores against `forced_align` of the torchaudio in TORCHAUDIO_PYTHON."""

import json
import os
import subprocess
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lexadapt.base.arrays import Array
from lexadapt.graph.transcript import FillerOptions, Transcript
from lexadapt.lexicon.lexicon import Pronunciation
from lexadapt.search.topology import Topology, create_ctc_unit
from lexadapt.search.trellis import find_best_path
from lexadapt.search.viterbi_aligner import ViterbiAligner

_TOKEN_COUNT, _TOKENS_PER_WORD = 40, 4
_TORCHAUDIO_SCRIPT = """
import json, sys, timeit, numpy, torch, torchaudio.functional as f
scores, tokens = (torch.tensor(array[None]) for array in numpy.load(sys.argv[1]).values())
run = lambda: f.forced_align(scores, tokens)
print(json.dumps([min(timeit.repeat(run, number=1, repeat=15)), run()[0][0].tolist()]))
"""


def compute_best_path(aligner: ViterbiAligner, transcript: Transcript, scores: Array) -> Array:
    graph = aligner.compile_transcript(transcript).expanded.graph
    return graph.pdf_ids.take(find_best_path(graph, scores).states)


def main() -> None:
    unit_ids = {str(1 + unit): unit for unit in range(_TOKEN_COUNT)}
    aligner = ViterbiAligner(
        Topology([create_ctc_unit(int(name), 0) for name in unit_ids], unit_ids, 1 + _TOKEN_COUNT, 0), FillerOptions()
    )
    rng = np.random.default_rng(0)
    for frame_count, word_count in ((250, 12), (1000, 40), (3000, 120), (15_000, 600)):
        scores = np.log(rng.dirichlet(np.ones(1 + _TOKEN_COUNT), frame_count)).astype(np.float32)
        tokens = rng.integers(1, 1 + _TOKEN_COUNT, (word_count, _TOKENS_PER_WORD), np.int32)
        with TemporaryDirectory() as directory:
            np.savez(Path(directory, "case.npz"), scores, tokens.ravel())
            command = [
                os.environ["TORCHAUDIO_PYTHON"],
                "-W",
                "ignore",
                "-c",
                _TORCHAUDIO_SCRIPT,
                f"{directory}/case.npz",
            ]
            torchaudio_seconds, torchaudio_path = json.loads(subprocess.check_output(command))
        transcript = Transcript([[Pronunciation(tuple(map(str, row)))] for row in tokens.tolist()], {})
        run_alignment = partial(compute_best_path, aligner, transcript, scores)
        is_same_path, lexadapt_seconds = (
            run_alignment().tolist() == torchaudio_path,
            min(timeit.repeat(run_alignment, number=1, repeat=15)),
        )
        print(
            f"{frame_count:>6,} frames, {tokens.size:>5,} tokens: torchaudio {1000 * torchaudio_seconds:7.2f} ms, ",
            end="",
        )
        speedup, verdict = torchaudio_seconds / lexadapt_seconds, "same path" if is_same_path else "DIFFERENT PATHS"
        print(f"lexadapt {1000 * lexadapt_seconds:7.2f} ms, {speedup:.1f}x; {verdict}")


if __name__ == "__main__":
    main()
