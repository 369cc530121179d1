"""The training command as several processes on loopback."""

import sys

import pytest

from tests.support.processes import assert_succeeds, tensorflow_cluster, wait_until
from tests.support.training import QUICK, TINY_TRANSFORMER, bind_arguments
from tfnmt.runs.history import read_history
from tfnmt.runs.run import Run

pytestmark = pytest.mark.slow


def training(data, run, steps):
    lines = [
        *TINY_TRANSFORMER,
        *QUICK,
        "Saving.every_minutes = 0.005",
        "Training.warmup_steps = 10",
    ]
    words = ["--data", data.folder, "--run", run, "--steps", steps, "--no-export"]
    return lambda _: [sys.executable, "-m", "tfnmt.train", *words, *bind_arguments(*lines)]


def test_after_a_worker_is_killed_the_restarted_job_goes_on_from_the_last_checkpoint(
    sample_data, tmp_path
):
    folder = tmp_path / "run"
    command = training(sample_data, folder, 120)

    def saved_steps():
        return sorted(int(path.stem[5:]) for path in folder.glob("checkpoints/step-*.npz"))

    with tensorflow_cluster(tmp_path, command, worker=2) as (chief, other):
        wait_until(lambda: max(saved_steps(), default=0) >= 20, chief, other)
        other.kill()
        assert chief.wait(120) != 0
    assert "Traceback" not in chief.log.read_text()
    last = saved_steps()[-1]
    assert last < 120

    with tensorflow_cluster(tmp_path, command, worker=2) as (chief, other):
        assert_succeeds(chief, other)
    assert f"from step {last}" in chief.log.read_text()
    assert "Dev BLEU" in chief.log.read_text() and "Dev BLEU" not in other.log.read_text()
    history = read_history(folder)
    assert [row["step"] for row in history] == [20, 40, 60, 80, 100, 120]
    assert len(Run.open(folder).checkpoints.newest().metadata["positions"]) == 2


def test_asynchronous_workers_train_through_a_parameter_server(sample_data, tmp_path):
    command = training(sample_data, tmp_path / "run", 60)
    with tensorflow_cluster(tmp_path, command, chief=1, worker=2, ps=1) as (chief, *_):
        assert_succeeds(chief)
    first, *_, last = read_history(tmp_path / "run")
    assert last["step"] == 60 and last["loss"] < first["loss"] - 1
