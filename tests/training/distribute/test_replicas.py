"""Every synchronous layout makes the update of one device, also from unequal token counts."""

import json
import sys

import numpy as np
import pytest

from tests.support.processes import assert_succeeds, running, tensorflow_cluster
from tfnmt.errors import UserError
from tfnmt.training.distribute.cluster import cluster_from_environment
from tfnmt.training.distribute.devices import product_type


def command(data, out, *rest):
    return [sys.executable, "-m", "tests.support.layouts", data.folder, out, *rest]


@pytest.fixture(scope="module")
def updates(sample_data, tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("layouts"), {}
    for words in (
        ("transformer,rl", "replicas", "layers", "one"),
        ("gnmt", "layers", "one", "bfloat16", "all-reduce"),
    ):
        with running(command(sample_data, folder / "local.npz", *words), folder / "log") as process:
            assert_succeeds(process)
        found |= np.load(folder / "local.npz")
    return found


def assert_alike(found, expected):
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize("model", ["transformer", "rl"])
def test_two_replicas_that_accumulate_make_the_update_of_one(updates, model):
    assert updates[f"{model}/replicas/portions"] == 4
    assert_alike(updates[f"{model}/replicas"], updates[f"{model}/one"])


def test_replicas_that_each_update_themselves_make_the_update_of_one(updates):
    assert_alike(updates["gnmt/all-reduce"], updates["gnmt/one"])


def test_a_step_leaves_its_devices_only_through_one_all_reduce(updates):
    """Logical devices share their memory, so only the graph shows what would travel."""
    found = json.loads(updates["gnmt/placement"].item())
    assert found["rows"] == [[[device, "uint32"]] * 8 for device in "01"]
    assert found["packs"] == [[device, found["weights"] + 2] for device in "01"]
    reductions = [op for op in found["finish"] if op["type"] == "CollectiveReduceV2"]
    assert sorted(op["device"] for op in reductions) == ["0", "1"]
    for graph in (found["turn"], found["finish"]):
        programs = [op for op in graph if op["variables"] and op not in reductions]
        assert [(op["device"], op["compiled"]) for op in programs] == [("0", True), ("1", True)]
        assert all(set(op["variables"]) == {op["device"]} for op in programs)
        # Only a function's arguments and results have no device of their own.
        unplaced = {op["type"] for op in graph if not op["device"]}
        assert unplaced <= {"Placeholder", "Identity", "NoOp"}
        assert all(set(op["inputs"]) <= {op["device"], ""} for op in graph if op["device"])
        assert not {"AddN", "If", "StatelessIf"} & {op["type"] for op in graph}


@pytest.mark.parametrize("model", ["transformer", "gnmt", "rl"])
def test_layers_and_a_softmax_shared_out_over_devices_make_the_update_of_one(updates, model):
    assert_alike(updates[f"{model}/layers"], updates[f"{model}/one"])


def test_gnmt_s_layers_take_the_devices_in_turn(updates):
    assert "".join(updates["gnmt/layers/homes"]) == "1" + "010" * 2  # the backward layer first


def test_mixed_precision_makes_nearly_the_update_of_float32(updates):
    mixed, full = updates["gnmt/bfloat16"], updates["gnmt/one"]
    assert 1e-4 < np.linalg.norm(mixed - full) / np.linalg.norm(full) < 0.05


@pytest.mark.slow
def test_two_worker_processes_make_the_update_of_one(updates, sample_data, tmp_path):
    def worker(number):
        return command(sample_data, tmp_path / f"{number}.npz", "transformer,rl", "workers")

    with tensorflow_cluster(tmp_path, worker, worker=2) as processes:
        assert_succeeds(*processes)
    for number in range(2):
        for model in ("transformer", "rl"):
            assert_alike(
                np.load(tmp_path / f"{number}.npz")[f"{model}/workers"], updates[f"{model}/one"]
            )


@pytest.mark.parametrize(
    ("capabilities", "expected"),
    [([], "float32"), ([(6, 1)], "float32"), ([(8, 6), (7, 5)], "float16"), ([(9, 0)], "bfloat16")],
)
def test_the_precision_is_the_fastest_that_every_gpu_has(capabilities, expected):
    assert product_type("auto", capabilities) == expected


@pytest.mark.parametrize(
    "config",
    ["{", '{"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 2}}'],
)
def test_a_bad_tf_config_is_refused(config, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(UserError, match="TF_CONFIG must be like"):
        cluster_from_environment()
