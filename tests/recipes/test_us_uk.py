import os
import subprocess
import sys
from pathlib import Path

from tests.support.dialects import generate_words


def test_recipe_runs_on_mock_celex_and_fonilex(write, tmp_path):
    """The files are synthetic, in the layout that the recipe expects."""
    words = generate_words(200)
    celex = "".join(
        f"{index}\\{word}\\1\\{index}\\'{word.replace('e', 'K')}\\[CV]\n" for index, word in enumerate(words)
    )
    fonilex = "".join(
        f"{index}\\{word}\\x\\{word.replace('e', 'E:j').replace('i', 'I')}\n" for index, word in enumerate(words)
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [Path(__file__).parents[2] / "recipes/us_uk/run.sh", "--celex", write("dpw.cd", celex), "--fonilex"]
    stdout = subprocess.check_output(
        [*command, write("fonilex", fonilex)], cwd=tmp_path, env={**os.environ, "PATH": path}, text=True
    )
    assert stdout.count("production rules | 100.00%") == 2
    assert " ɛi " in (tmp_path / "exp/second.tsv").read_text()
