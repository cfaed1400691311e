"""Every command, run through `main`."""

import json
import re
import shlex
import subprocess
import sys
from functools import wraps

import pytest

import lexadapt
from lexadapt.cli.commands import COMMANDS
from lexadapt.cli.parameters import list_command_parameters
from tests.support.dicts import write_dict_dir

DEVICE_COMMANDS = [
    name
    for name, command in COMMANDS.items()
    if any(parameter.name == "device" for parameter in list_command_parameters(command))
]


def list_imported_modules(directory, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "lexadapt", *arguments]
    stderr = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\S+)$", stderr, re.MULTILINE))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_example_runs_with_text_and_json_output(cli, name, examples, tmp_path, monkeypatch):
    function, results = getattr(lexadapt, COMMANDS[name].function_name), []

    @wraps(function)
    def call_once(**kwargs):
        if not results:
            results.append(function(**kwargs))
        return results[0]

    monkeypatch.setattr(lexadapt, COMMANDS[name].function_name, call_once)
    example = shlex.split(re.search(r"Example: lexadapt (.*)", cli(name, "--help").out)[1])
    result = cli(*example, "--json", "--verbose", "--log", "run.log")
    assert result.status == 0, result.err
    assert json.loads(result.out, parse_constant=pytest.fail)
    assert shlex.join(["lexadapt", *example]) in (tmp_path / "run.log").read_text().splitlines()[0]
    result = cli(*example, "--quiet")
    assert result.status == 0
    assert result.out or name.startswith("convert")
    assert all(" note: " in line for line in result.err.splitlines())


@pytest.mark.parametrize("name", DEVICE_COMMANDS)
def test_unknown_device_is_rejected(cli, name, examples):
    result = cli(name, *shlex.split(COMMANDS[name].example), "--device", "gpu")
    assert result.status == 1
    assert "--device is 'gpu'" in result.err


def test_top_level_help_lists_commands_without_importing_jobs(cli, tmp_path):
    assert re.findall(r"^  (\S+)", cli("--help").out, re.MULTILINE) == list(COMMANDS)
    assert not [name for name in list_imported_modules(tmp_path, "--help") if re.match(r"numpy|lexadapt\.jobs", name)]


def test_top_level_arguments_set_exit_status(cli):
    assert re.fullmatch(r"lexadapt \d\S+\n", cli("--version").out)
    assert (cli().status, cli("learn_lm", "-h").status) == (2, 0)
    result = cli("aling")
    assert (result.status, "Did you mean 'align'?" in result.err) == (2, True)


def test_explain_prints_rule_and_probability(cli, write):
    arguments = [
        "explain",
        "mira",
        "--lexicon",
        write("a.txt", "mira m i r ə\n"),
        "--rules",
        write("r", "ə -> ʌ 30% / _ #"),
    ]
    assert " 30%  ə -> ʌ 30% / _ #  (line 1)\n" in cli(*arguments).out
    second = json.loads(cli(*arguments, "--json").out)["mira"][1]
    assert (second["phones"], second["prob"], second["derivations"][0]["steps"][0]["line"]) == (
        ["m", "i", "r", "ʌ"],
        0.3,
        1,
    )


def test_convert_maps_phones_and_reports_merged_variants(cli, write, tmp_path):
    write("a.dict", "the DH AH0\nin IH0 N\nin(2) IH1 N\n")
    assert "merged 1 variant" in cli("convert", "a.dict", "b.tsv", "--to-phones", "ipa", "--drop-stress").err
    assert (tmp_path / "b.tsv").read_text() == "the\tð ə\nin\tɪ n\n"
    assert "overwrite an input" in cli("convert", "b.tsv", "b.tsv").err


def test_check_exits_with_status_1_on_invalid_dict_directory(cli, tmp_path):
    write_dict_dir(tmp_path / "dict", optional_silence="SIL")
    status, out, _ = cli("check", "dict", "--json")
    assert status == 1
    assert "no final newline" in json.loads(out)["problems"][0]


def test_check_rejects_unrecognized_directory(cli, write):
    write("directory/lexicon.txt", "a x\n")
    assert "neither a dict directory nor a lang directory" in cli("check", "directory").err


def test_truncated_word_table_is_rejected(cli, examples, tmp_path):
    path = tmp_path / "data/lang/words.txt"
    path.write_text(path.read_text().rpartition("</s>")[0])
    for command in (["check", "data/lang"], ["update-lang", "data/lang", "new-words.txt", "new"]):
        assert "words.txt: the table is truncated" in cli(*command).err


def test_count_rejects_overlong_pronunciation(cli, write):
    assert "1,001 phones" in cli("count", write("a.tsv", "word\tphones\na\t" + "x " * 1001), "counts.tsv").err


def test_prune_rejects_lm_combined_with_frequencies(cli, examples):
    options = ["--confusability", "--lm", "lm.arpa", "--frequencies", "words.txt"]
    assert "Pass one of them" in cli("prune", "variants.dict", "out.tsv", *options).err


def test_expand_prints_pooled_lexicon_path_with_all_regions(cli, examples, tmp_path):
    options = ["--counts", "exp/first", "--all-regions", "--to", "kaldi-silprob"]
    assert (tmp_path / re.search(r" to (\S+)\. ", cli("expand", "variants.dict", "out", *options).out)[1]).is_file()


def test_score_imports_no_heavy_library(write, tmp_path):
    write("text", "u a b\n")
    modules = list_imported_modules(tmp_path, "score", "text", "text")
    assert modules.isdisjoint({"torch", "numba", "scipy", "soundfile", "rich"})


def test_prepare_lang_imports_no_heavy_library(tmp_path):
    write_dict_dir(tmp_path / "dict")
    modules = list_imported_modules(tmp_path, "prepare-lang", "dict", "<unk>", "tmp", "lang")
    assert "numpy" in modules
    assert modules.isdisjoint({"torch", "numba", "matplotlib", "k2", "rich"})
