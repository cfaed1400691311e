import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dicts import LEXICON, write_dict_dir


@pytest.mark.parametrize(
    ("toolkit", "original_lang", "adapted_lang"),
    [("kaldi", "data/lang", "exp/dialect/lang"), ("icefall", "data/lang_phone", "exp/dialect/lang_k2")],
)
def test_stage_snippets_adapt_lexicon_and_preserve_word_ids(write, tmp_path, toolkit, original_lang, adapted_lang):
    write_dict_dir(tmp_path / "data/local/dict", lexiconp=None, lexicon=re.sub(r"\s[\d.]+\s", " ", LEXICON))
    write("data/local/dialect.txt", "sea S EY\n")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = Path(__file__).parents[2] / f"recipes/stages/{toolkit}.sh"
    environment = {**os.environ, "PATH": path, "stage": "0", "stop_stage": "100", "LC_ALL": "C"}
    subprocess.run(["bash", "-eu", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / adapted_lang / "words.txt").read_text() == (tmp_path / original_lang / "words.txt").read_text()
    assert "seat\t1\tS EY T\n" in (tmp_path / "exp/dialect/lexiconp.txt").read_text()


def test_non_integer_stage_is_rejected():
    script = Path(__file__).parents[2] / "recipes/common.sh"
    process = subprocess.run(["bash", script, "--stage", "two"], capture_output=True, text=True)
    assert (process.returncode, "must be integers" in process.stderr) == (1, True)
