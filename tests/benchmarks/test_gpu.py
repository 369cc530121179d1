"""The paper recipes' step as a GPU would get it, in narrow models."""

import json
import os
import re
import subprocess
import sys

import pytest

from benchmarks.gpu.tensorflow_side import OurStep
from benchmarks.places import CHECKOUT


@pytest.fixture(scope="module", params=["transformer", "gnmt"])
def programs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    OurStep(request.param, 4096, quick=True).lower(folder)
    return {path.stem: path.read_text() for path in folder.glob("*.mlir")}


def test_the_program_holds_no_constant_as_large_as_an_activation(programs):
    """One dropout mask's indices would take 1 MB at this size."""
    assert max(map(len, re.findall(r"dense<[^>]*>", programs["gradients"]))) < 100_000
    assert sum(map(len, programs.values())) < 1_000_000


def test_every_product_is_in_bfloat16(programs):
    products = re.findall(r"stablehlo\.dot.* : \((.*)\) ->", programs["gradients"])
    assert len(products) > 30
    assert [factors for factors in products if factors.count("xbf16>") != 2] == []


def test_the_activations_between_products_are_in_bfloat16(programs):
    """The feed-forward network's hidden layer, or an LSTM's gates, at 4,096 tokens."""
    wide = r"stablehlo\.(?:add|maximum) .*tensor<4096x128x(\w+)> loc"
    assert set(re.findall(wide, programs["gradients"])) == {"bf16"}


def test_the_update_has_no_branch_for_the_host_to_decide(programs):
    assert "stablehlo.is_finite" in programs["descend"]
    assert not re.search(r"stablehlo\.(if|case|while)\b", programs["descend"])


@pytest.mark.slow
def test_pytorch_and_jax_compute_our_losses():
    if not (python := os.environ.get("TFNMT_PEER_PYTHON")):
        pytest.skip("set TFNMT_PEER_PYTHON to an interpreter with PyTorch and JAX")
    options = ["--quick", "--json", "--batch-tokens", "128", "--python", python]
    command = [sys.executable, "-m", "benchmarks.gpu", *options]
    results = json.loads(subprocess.check_output(command, cwd=CHECKOUT))
    for name in ("transformer", "gnmt"):
        ours, theirs = (results[name][side]["exact"] for side in ("tensorflow", "torch"))
        assert theirs == pytest.approx(ours, rel=1e-4)
