"""Flags, their derivation from the functions, and configuration files. No job runs here."""

import csv
import shlex
from pathlib import Path

import pytest

from lexadapt import LexadaptError
from lexadapt.cli.commands import COMMANDS
from lexadapt.cli.parameters import list_command_parameters, render_keywords
from lexadapt.cli.parser import parse_arguments

with Path(__file__).with_name("released_options.tsv").open(encoding="utf-8") as file:
    RELEASED_OPTIONS = list(csv.DictReader(file, delimiter="\t"))
TOML_COMMANDS = [name for name, command in COMMANDS.items() if not command.has_kaldi_syntax]
SAMPLE_VALUES = {"int": 7, "float": 0.25, "str": "-x_y", "Path": Path("some_file")}


def parse(name, *argv):
    return parse_arguments(COMMANDS[name], list_command_parameters(COMMANDS[name]), list(map(str, argv)))


def parse_example(name, *argv):
    return parse(name, *shlex.split(COMMANDS[name].example), *argv)


@pytest.mark.parametrize("name", sorted({row["command"] for row in RELEASED_OPTIONS}))
def test_released_options_keep_their_flags_types_and_defaults(name):
    rows = [row for row in RELEASED_OPTIONS if row["command"] == name and row["keyword"] != "config"]
    parameters = {parameter.name: parameter for parameter in list_command_parameters(COMMANDS[name])}
    positional = [row["keyword"] for row in rows if not row["flags"]]
    assert [keyword for keyword, parameter in parameters.items() if not parameter.flags] == positional
    required = [*positional, *(["--lexicon", "lexicon"] if name == "explain" else [])]
    for row in rows:
        keyword, parameter = row["keyword"], parameters[row["keyword"]]
        type_name = row["type"].removeprefix("list[").removesuffix("]")
        assert str(parameter.default).lower() == row["default"].lower(), keyword
        assert parameter.is_repeated == (type_name != row["type"]), keyword
        if not row["flags"]:
            assert parameter.value_type.__name__ == type_name, keyword
        for flag in row["flags"].split():
            if type_name == "bool":
                argv, expected = [flag], not flag.startswith("--no-")
            elif row["default"] in ("true", "false"):
                argv, expected = [flag, "false"], False
            elif parameter.is_mapping:
                argv, expected = [flag, "a=b"], {"a": Path("b")}
            else:
                value = SAMPLE_VALUES[type_name]
                argv, expected = [flag, value], [value] if parameter.is_repeated else value
            assert repr(getattr(parse(name, *required, *argv), keyword)) == repr(expected), flag


@pytest.mark.parametrize("name", COMMANDS)
def test_every_parameter_has_help_text(name):
    assert [parameter.name for parameter in list_command_parameters(COMMANDS[name]) if not parameter.description] == []


def test_flags_accept_underscores_and_attached_values():
    arguments = parse_example("align", "--sil_prob=0.2", "-j3", "--extra_lexicon", "a_b")
    assert (arguments.sil_prob, arguments.nj, arguments.extra_lexicon) == (0.2, 3, Path("a_b"))


def test_options_may_separate_positional_arguments():
    arguments = parse("count", "a", "--letters", "b", "--pause", "--", "c")
    assert (arguments.inputs, arguments.counts, arguments.pause) == ([Path("a"), Path("b")], Path("c"), ["--"])


def test_double_hyphen_ends_the_options():
    assert parse("explain", "--lexicon", "a", "--", "-ing", "--a_b").words == ["-ing", "--a_b"]


@pytest.mark.parametrize(
    "line",
    [
        "score a",
        "score a b c",
        "score a b --phon",
        "score a b --top -1",
        "score a b --top",
        "score a b --log --json",
        "suspects a --top 0",
        "suspects a --nj 0",
        "suspects a --folds 2.5",
        "evaluate a b --test-folds 0",
        "explain word",
    ],
)
def test_usage_errors_exit_with_status_2(cli, line):
    result = cli(*line.split())
    assert (result.status, result.out) == (2, "")
    assert "error: " in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prepare-lang a b c d --share-silence-phones yes", "--share-silence-phones is 'yes'"),
        ("prepare-regions a b --region north", "NAME=PATH"),
        ("prepare-regions a b --region north=a --region north=b", "NAME=PATH"),
    ],
)
def test_invalid_values_exit_with_status_1(cli, line, message):
    result = cli(*line.split())
    assert result.status == 1
    assert message in result.err


@pytest.mark.parametrize("name", TOML_COMMANDS)
def test_config_precedence_is_flag_then_table_then_top_level(write, name):
    top_level = write("top.toml", 'encoding = "top"\n[prepare-lang]\nignored = 1\n')
    table = write("table.toml", f'encoding = "top"\n[{name}]\nencoding = "table"\n')
    assert parse_example(name, "--config", top_level).encoding == "top"
    assert parse_example(name, "--config", table).encoding == "table"
    assert parse_example(name, "--encoding", "flag", "--config", table).encoding == "flag"


def test_config_values_are_converted_and_overridden(write):
    config = write("a.toml", 'from = "mfa"\nsil-prob = 0\nrules = ["a", "b"]\nexact = true\nextra_lexicon = "c"\n')
    arguments = parse_example("align", "--config", config)
    assert (arguments.from_format, arguments.sil_prob, arguments.exact) == ("mfa", 0.0, True)
    assert (arguments.rules, arguments.extra_lexicon) == ([Path("a"), Path("b")], Path("c"))
    arguments = parse_example("align", "--config", config, "--no-exact", "--rules", "d")
    assert (arguments.exact, arguments.rules) == (False, [Path("d")])


def test_config_supplies_required_and_mapping_options(write):
    config = write("a.toml", '[explain]\nlexicon = "a"\n[prepare_regions]\nregion = "north=b"\n')
    assert parse("explain", "word", "--config", config).lexicon == Path("a")
    assert parse_example("prepare-regions", "--config", config).regions == {"north": Path("b")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_variant = 2", "'max_variant' is not an option of align. Did you mean 'max-variants'"),
        ('out = "a"', "'out' is not an option of align"),
        ('config = "a"', "'config' is not an option of align"),
        ("[aling]", r"unknown table \[aling\]"),
        ('nj = "2"', "'nj' is '2'. It must be an integer"),
        ("nj = true", "must be an integer"),
        ("nj = [1]", "must be an integer"),
        ("nj = 0", "at least 1"),
        ("exact = 1", "must be true or false"),
        ("rules = [1]", "must be a string, or an array"),
        ("\nnj 2", r"a\.toml:2: invalid TOML"),
    ],
)
def test_invalid_config_names_the_key(write, text, message):
    with pytest.raises(LexadaptError, match=message):
        parse_example("align", "--config", write("a.toml", text))


def test_prepare_lang_config_has_kaldi_syntax(write):
    config = write("a.conf", "sil_prob=0.1\nposition_dependent_phones=false\nnum_sil_states=3\nunk_fst=\n")
    arguments = parse_example("prepare-lang", "--config", config)
    assert (arguments.sil_prob, arguments.position_dependent_phones) == (0.3, False)
    assert (arguments.num_sil_states, arguments.unk_fst) == (3, "")


def test_keywords_are_rendered_as_flags():
    text = "`max_variants`, `from_format`, `out`, `exact=False`, `unknown='fail'`, `learn_g2p`, `other_name`"
    expected = "--max-variants, --from, OUT, --no-exact, --unknown fail, `learn-g2p`, `other_name`"
    assert render_keywords(text, list_command_parameters(COMMANDS["align"])) == expected


def test_unknown_option_error_suggests_similar_option(cli):
    result = cli("diff", "--tpo", "3", "a", "b")
    assert (result.status, "unknown option --tpo. Did you mean --top?" in result.err) == (2, True)


def test_help_lists_each_choice_once(cli):
    assert "--method neural|tbl|tree\n" in cli("evaluate", "--help").out
