import re

import pytest

from lexadapt.cli.commands import COMMANDS
from local.benchmark_all import main
from local.benchmark_jobs import JOBS
from local.benchmark_peers import PEERS


def test_every_command_has_benchmark_job():
    assert set(JOBS) == set(COMMANDS) >= set(PEERS)


@pytest.mark.slow
def test_benchmark_runs_prerequisite_job_and_prints_row(reference_data, tmp_path, capsys):
    main(
        [
            "--data",
            str(reference_data / "data"),
            "--output-directory",
            str(tmp_path),
            "--only",
            "update-lang",
            "--size",
            "small",
        ]
    )
    _, separator, row = capsys.readouterr().out.splitlines()
    assert separator == "|---|---|---|---|---|"
    assert re.fullmatch(r"\| `update-lang` \| 2,424 Dutch .* \| [\d.]+ s, \d+ MB \| [\d.]+ s \|  \|", row)
