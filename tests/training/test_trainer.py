import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import tensorflow as tf

from tests.support.training import QUICK, TINY_TRANSFORMER, new_run, recipe_of, trainer_of
from tfnmt.errors import UserError
from tfnmt.runs.checkpoints import values_of
from tfnmt.runs.run import Run
from tfnmt.runs.writing import locked_run_folder
from tfnmt.training.objectives import Loss
from tfnmt.training.objectives.likelihood import CrossEntropy
from tfnmt.training.trainer import MOST_SKIPS_IN_A_ROW

TWENTY_STEPS = [*TINY_TRANSFORMER, *QUICK, "Budget.steps = 20", "Training.warmup_steps = 4"]

KILLED_WHILE_SAVING = """
import os, signal, sys
import numpy as np
from tfnmt.runs.run import Run

def half_written(file, **arrays):
    file.write(b"PK half a checkpoint")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)

checkpoints = Run.open(sys.argv[1]).checkpoints
assert "tensorflow" not in sys.modules
np.savez = half_written
checkpoints.save(checkpoints.newest(), step=15, keep=1)
"""


def watch(trainer, signal_at=None, sent=signal.SIGINT):
    """Returns a list that gains each update's loss and rate; the loss shows batch and dropout."""
    updates, rates = [], {}
    update, outcomes = trainer.updater.update, trainer.updater.outcomes

    def watched_update(batch, plan, placed):
        if plan.step + 1 == signal_at:
            os.kill(os.getpid(), sent)
        rates[plan.step] = plan.rate
        update(batch, plan, placed)

    def watched_outcomes(wait_for_all):
        found = outcomes(wait_for_all)
        updates.extend((outcome.metrics["loss"], rates[outcome.step]) for outcome in found)
        return found

    trainer.updater.update, trainer.updater.outcomes = watched_update, watched_outcomes
    return updates


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory, sample_data):
    """A run of 20 steps that Ctrl-C stopped after 10, and its updates."""
    recipe = recipe_of(*TWENTY_STEPS)
    run = new_run(tmp_path_factory.mktemp("interrupted"), recipe, sample_data)
    trainer = trainer_of(run, recipe, sample_data)
    updates = watch(trainer, signal_at=10)
    with pytest.raises(KeyboardInterrupt):
        trainer.train()
    return run, updates


@pytest.fixture
def half_done(interrupted, tmp_path):
    return Run.open(shutil.copytree(interrupted[0].folder, tmp_path / "copy"))


def test_a_stop_half_way_changes_no_batch_rate_dropout_or_weight(
    interrupted, half_done, sample_data, tmp_path
):
    recipe = recipe_of(*TWENTY_STEPS)
    straight = new_run(tmp_path / "straight", recipe, sample_data)
    trainers = [trainer_of(run, recipe, sample_data) for run in (straight, half_done)]
    all_updates, later_updates = map(watch, trainers)
    for trainer in trainers:
        trainer.train()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("tfnmt")]
    assert len(later_updates) == 10
    assert interrupted[1] + later_updates == all_updates
    np.testing.assert_equal(half_done.weights(), straight.weights())


def test_training_goes_on_after_a_kill_and_a_full_disk_during_saves(half_done, sample_data):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, half_done.folder])
    assert killed.returncode == -signal.SIGKILL
    assert list(half_done.checkpoints.folder.glob(".*partial*"))

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(UserError, match=r"could not save .* goes on from the last one"):
            half_done.checkpoints.save(half_done.checkpoints.newest(), step=16, keep=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    history = half_done.folder / "history.jsonl"
    history.write_text('{"step": 5}\n{"step": 15}\n{"step": 1')
    with locked_run_folder(half_done.folder) as run:
        trainer = trainer_of(run, recipe_of(*TWENTY_STEPS), sample_data)
        updates = watch(trainer, signal_at=12, sent=signal.SIGTERM)
        with pytest.raises(SystemExit, match="143"):
            trainer.train()
    assert len(updates) == 2
    names = sorted(path.name for path in run.checkpoints.folder.iterdir())
    assert names == ["step-00000010.npz", "step-00000012.npz"]
    assert [json.loads(line)["step"] for line in history.read_text().splitlines()] == [5]


class Exploding(CrossEntropy):
    """Of 20 steps, the third has an infinite gradient, and so has every one from the seventh."""

    def loss(self, model, batch, step):
        loss = super().loss(model, batch, step)
        number = tf.round(20 * step.progress) + 1
        explodes = tf.equal(number, 3) | (number >= 7)
        # The loss itself stays finite: sqrt has an infinite slope at 0.
        root = tf.sqrt(loss.total - tf.stop_gradient(loss.total) + tf.where(explodes, 0.0, 1.0))
        return loss._replace(total=loss.total + root)


def test_infinite_gradients_are_skipped_and_counted_until_too_many_stop_the_run(
    sample_data, tmp_path
):
    recipe = recipe_of(*TWENTY_STEPS, "Saving.every_minutes = 1e-9", "Saving.keep = 99")
    recipe.objective = Exploding()
    run = new_run(tmp_path, recipe, sample_data)
    trainer = trainer_of(run, recipe, sample_data)
    with pytest.raises(UserError, match=f"{MOST_SKIPS_IN_A_ROW} gradients in a row"):
        trainer.train()
    assert trainer.state.skipped == 1 + MOST_SKIPS_IN_A_ROW

    saved = [np.load(path) for path in reversed(run.checkpoints.paths())]
    name = next(name for name in saved[0].files if name.startswith("weights/"))
    moved = [not np.array_equal(saved[i][name], saved[i - 1][name]) for i in range(1, 9)]
    assert moved == [True, True, False, True, True, True, False, False]  # steps 1 to 8
    assert all(np.isfinite(x).all() for x in values_of(trainer.model.named_weights()).values())


def test_outcomes_are_read_in_groups_and_a_skip_still_puts_off_the_change_to_sgd(
    sample_data, tmp_path, monkeypatch
):
    monkeypatch.setattr("tfnmt.training.trainer._READ_EVERY_SECONDS", np.inf)
    lines = "Training.optimizer = 'adam_then_sgd'", "Training.adam_steps = 4"
    recipe = recipe_of(*TWENTY_STEPS, *lines)
    recipe.objective = Exploding()
    trainer = trainer_of(new_run(tmp_path, recipe, sample_data), recipe, sample_data)
    events, update, outcomes = [], trainer.updater.update, trainer.updater.outcomes

    def noted_update(batch, plan, placed):
        events.append("s" if plan.uses_sgd else "a")
        update(batch, plan, placed)

    trainer.updater.update = noted_update
    trainer.updater.outcomes = lambda wait: events.append("|") or outcomes(wait)
    with pytest.raises(UserError, match="up to step 16"):
        trainer.train()
    assert "".join(events) == "|aaaa|a|" + "s" * 15 + "|"
    assert trainer.updater.optimizer.updates == 5


class Greedy(CrossEntropy):
    def loss(self, model, batch, step):
        column = tf.sin(tf.cast(tf.range(2**24, dtype=tf.int64) + step.seed, tf.float32))[:, None]
        petabyte = tf.cumsum(column * tf.transpose(column))
        return Loss(tf.reduce_sum(petabyte), tf.constant(1.0), {})


def test_running_out_of_memory_names_the_setting(sample_data, tmp_path):
    recipe = recipe_of(*TWENTY_STEPS)
    recipe.objective = Greedy()
    with pytest.raises(UserError, match=r"^the device ran out of memory.*device_tokens = 512'"):
        trainer_of(new_run(tmp_path, recipe, sample_data), recipe, sample_data).train()
