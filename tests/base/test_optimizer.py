import subprocess
import sys

import pytest
import torch

from lexadapt.base.optimizer import AdamOptimizer


@pytest.mark.parametrize(("beta2", "weight_decay"), [(0.98, 0.01), (0.999, 0.0)])
def test_adam_updates_are_bit_identical_to_torch_adamw(beta2, weight_decay):
    torch.manual_seed(0)
    actual = [torch.randn(shape, requires_grad=True) for shape in ((5, 3), (4,))]
    expected = [tensor.detach().clone().requires_grad_() for tensor in actual]
    optimizer = AdamOptimizer(actual, beta2, weight_decay)
    reference = torch.optim.AdamW(expected, 0.05, (0.9, beta2), weight_decay=weight_decay)
    for _ in range(20):
        sum(tensor.sin().sum() for tensor in (*actual, *expected)).backward()
        optimizer.step(0.05)
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_optimizer_step_does_not_import_torch_dynamo():
    script = """
import sys, torch
from lexadapt.base.optimizer import MuonOptimizer
matrix, bias = torch.ones(2, 3, requires_grad=True), torch.ones(3, requires_grad=True)
(matrix + bias).sum().backward()
MuonOptimizer([matrix], [bias], 0.1, 0.0).step(1.0)
sys.exit("torch._dynamo" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
