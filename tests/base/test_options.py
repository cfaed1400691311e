import inspect
import subprocess
import sys
from dataclasses import dataclass
from typing import Literal

import pytest

from lexadapt.base.errors import LexadaptError
from lexadapt.base.options import InputOptions, RuntimeOptions, flatten_options, list_parameters, validate_choice

type Topology = Literal["ctc", "hmm"]


@dataclass(frozen=True, kw_only=True)
class TopologyOptions(InputOptions):
    """Options for these tests.

    Attributes:
        topology: The state topology,
            on two lines.
    """

    topology: Topology = "ctc"

    def __post_init__(self):
        validate_choice("topology", self.topology, Topology)


@flatten_options(exclude={"scheduler"})
def run_job(
    path: Undefined,  # noqa: F821
    *,
    model: TopologyOptions = TopologyOptions(),
    runtime: RuntimeOptions = RuntimeOptions(nj=3),
):
    """Return the option groups.

    Args:
        path: The input file.
        nj: The overriding description.
    """
    return model, runtime


def test_flat_keywords_fill_their_groups():
    assert run_job("a", topology="hmm", encoding="latin-1") == (
        TopologyOptions(topology="hmm", encoding="latin-1"),
        RuntimeOptions(nj=3),
    )


def test_flat_keyword_overrides_passed_group():
    assert run_job("a", runtime=RuntimeOptions(nj=5, device="cpu"), nj=2)[1] == RuntimeOptions(nj=2, device="cpu")


@pytest.mark.parametrize("keyword", ["scheduler", "topolgy"])
def test_excluded_or_unknown_keyword_raises_type_error(keyword):
    with pytest.raises(TypeError, match=keyword):
        run_job("a", **{keyword: "x"})


def test_invalid_value_error_names_keyword_and_choices():
    with pytest.raises(LexadaptError, match=r"`topology` is 'rnnt'\. Choose one of ctc, hmm"):
        run_job("a", topology="rnnt")


def test_signature_and_descriptions_are_flattened_without_evaluating_annotations():
    parameters = {info.parameter.name: info for info in list_parameters(run_job)}
    assert list(parameters) == ["path", "from_format", "encoding", "topology", "nj", "device"]
    assert list(inspect.signature(run_job).parameters) == list(parameters)
    assert parameters["nj"].parameter.default == 3
    assert parameters["nj"].description == "The overriding description."
    assert parameters["topology"].description == "The state topology, on two lines."
    assert parameters["encoding"].description.startswith("The encoding of input files")


def test_listing_parameters_does_not_trigger_lazy_imports(write):
    write("heavy.py", "raise SystemExit('imported')\n")
    script = """
from lexadapt.base.options import flatten_options, list_parameters
lazy from heavy import Model

@flatten_options()
def run_job(model: Model | None) -> Model: ...

print(list_parameters(run_job)[0].parameter.annotation)
"""
    assert subprocess.check_output([sys.executable, write("main.py", script)], text=True) == "Model | None\n"
