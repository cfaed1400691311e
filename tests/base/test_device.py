import inspect

import pytest
import torch

import lexadapt
from lexadapt.base.process import validate_device

TORCH_JOBS = (
    "adapt adapt_model align compare decode evaluate expand explain g2p learn learn_g2p learn_prons regions suggest "
    "suspects train"
)


@pytest.mark.parametrize("name", TORCH_JOBS.split())
def test_torch_jobs_default_to_automatic_device_selection(name):
    assert inspect.signature(getattr(lexadapt, name)).parameters["device"].default == "auto"


@pytest.mark.parametrize("device", ["gpu", "", "cuda:x", "CPU"])
def test_unknown_device_is_rejected(device):
    with pytest.raises(lexadapt.LexadaptError, match="Choose from auto, cpu, cuda"):
        validate_device(device)


def test_cuda_is_rejected_when_unavailable(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(lexadapt.LexadaptError, match="CUDA is not available"):
        validate_device("cuda")


def test_cuda_index_must_exist(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    validate_device("cuda:1")
    with pytest.raises(lexadapt.LexadaptError, match="highest CUDA device index is 1"):
        validate_device("cuda:2")
