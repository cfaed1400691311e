"""The manual's examples run, and its links resolve."""

import re
import shlex

import pytest
import sentencepiece

import lexadapt
from lexadapt.cli.commands import COMMANDS
from lexadapt.cli.parameters import list_command_parameters
from lexadapt.cli.parser import parse_arguments
from tests.support.manual import PAGES, ROOT, extract_code_blocks


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_code_blocks(page, "sh")], ids=lambda page: page.name
)
def test_shell_examples_succeed(cli, page, examples):
    commands = [line for block in extract_code_blocks(page, "sh") for line in block.splitlines()]
    for program, *arguments in (shlex.split(command, comments=True) for command in commands):
        result = cli(*arguments)
        assert (program, result.status) == ("lexadapt", 0), result.err


def test_tutorial_commands_parse():
    """Running them would download data and train a model."""
    lines = "".join(extract_code_blocks(ROOT / "docs/tutorial.md", "bash")).splitlines()
    assert lines
    for _, name, *arguments in map(shlex.split, lines):
        assert parse_arguments(COMMANDS[name], list_command_parameters(COMMANDS[name]), arguments)


def test_only_tested_pages_have_python_examples():
    """tests/lang/test_k2_graphs.py runs the examples of icefall.md."""
    assert [page.name for page in PAGES if extract_code_blocks(page, "python")] == ["icefall.md", "python.md"]


def test_bpe_example_adds_respelling(cli, write, tmp_path):
    old = write("data/lang_bpe_500/words.txt", "<eps> 0\n!SIL 1\n<UNK> 2\nGOING 3\n#0 4\n<s> 5\n</s> 6\n").parent
    options = {"vocab_size": 9, "user_defined_symbols": ["<blk>", "<sos/eos>"], "unk_id": 2, "bos_id": -1, "eos_id": -1}
    text = write("text", "GOING GOIN\n")
    sentencepiece.SentencePieceTrainer.train(
        input=text, model_prefix=old / "bpe", hard_vocab_limit=False, minloglevel=2, **options
    )
    write("respellings.txt", "GOING 0.3 GOIN\n")
    command = extract_code_blocks(ROOT / "docs/icefall.md", "text")[0].splitlines()[-1]
    assert cli(*shlex.split(command)[1:]).status == 0
    assert (tmp_path / "data/lang_bpe_new/lexicon.txt").read_text().count("GOING ") == 2


def test_python_examples_print_expected_results(tmp_path, monkeypatch, capsys, examples):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec("\n".join(extract_code_blocks(ROOT / "docs/python.md", "python")), namespace)
    output = capsys.readouterr().out
    assert "0.8 ('W', 'AO1', 'DX', 'ER0')" in output
    assert "\n0.75\n" in output
    assert [word.label for word in namespace["alignment"].words] == namespace["text"].split()
    assert namespace["hypothesis"].words


def test_example_rule_file_parses():
    assert lexadapt.parse_rules(extract_code_blocks(ROOT / "docs/rules.md", "text")[0]).regions == ["north"]


@pytest.mark.parametrize(
    "page",
    [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("recipes/*/*.md")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_relative_links_and_anchors_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
