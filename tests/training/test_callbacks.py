import csv
import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
from keras import callbacks

from tests.support.training import QUICK, TINY_TRANSFORMER, new_run, recipe_of, trainer_of
from tfnmt.errors import UserError
from tfnmt.runs.checkpoints import values_of
from tfnmt.training.interrupts import deferred_interrupts
from tfnmt.training.objectives.likelihood import CrossEntropy

EPOCH = 4
PLAIN = [*TINY_TRANSFORMER, *QUICK, "Training.warmup_steps = 4", "Budget.steps = 10"]


@pytest.fixture
def trainer_with(tmp_path, sample_data, monkeypatch):
    monkeypatch.setattr("tfnmt.training.input.batches.BatchStream.steps_per_epoch", lambda _: EPOCH)
    runs = {}

    def make(given, *lines, folder="run", objective=None):
        recipe = recipe_of(*PLAIN, *lines)
        recipe.objective = objective or recipe.objective
        runs[folder] = runs.get(folder) or new_run(tmp_path / folder, recipe, sample_data)
        return trainer_of(runs[folder], recipe, sample_data, given), runs[folder]

    return make


class Recorder(callbacks.Callback):
    def __init__(self, stop_after=None):
        super().__init__()
        self.events, self.losses, self.stop_after = [], [], stop_after

    def on_train_begin(self, logs=None):
        self.events.append("begin")

    def on_epoch_begin(self, epoch, logs=None):
        self.events.append(f"epoch {epoch}")

    def on_train_batch_end(self, batch, logs=None):
        self.events.append(batch)
        self.losses.append(logs["loss"])
        self.model.stop_training |= len(self.losses) == self.stop_after

    def on_epoch_end(self, epoch, logs=None):
        self.events.append(f"end {epoch}")

    def on_train_end(self, logs=None):
        self.events.append("end")


def test_a_stopped_run_resumes_off_the_main_thread_and_ends_as_one_without_callbacks(trainer_with):
    first, second = Recorder(stop_after=6), Recorder()
    trainer_with([first])[0].train()
    assert first.events == [
        "begin",
        "epoch 0",
        0,
        1,
        2,
        3,
        "end 0",
        "epoch 1",
        0,
        1,
        "end 1",
        "end",
    ]
    with ThreadPoolExecutor() as pool:
        trainer, resumed = pool.submit(trainer_with, [second]).result()
        pool.submit(trainer.train).result()
    assert second.events == ["begin", "epoch 1", 2, 3, "end 1", "epoch 2", 0, 1, "end 2", "end"]
    trainer, plain = trainer_with(None, folder="plain")
    trainer.train()
    np.testing.assert_equal(resumed.weights(), plain.weights())


def test_keras_s_own_callbacks_log_save_and_stop(trainer_with, sample_data, tmp_path):
    recorder, seen = Recorder(), []
    given = [
        recorder,
        callbacks.CSVLogger(tmp_path / "log.csv"),
        callbacks.ModelCheckpoint(str(tmp_path / "{epoch}.keras")),
        callbacks.EarlyStopping(min_delta=100, restore_best_weights=True),
        callbacks.LambdaCallback(on_train_end=lambda logs: seen.append(logs["val_loss"])),
        callbacks.TensorBoard(str(tmp_path / "board")),
    ]
    trainer, run = trainer_with(given, "Validation.sentences = 2", "Validation.final_sentences = 2")
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    trainer.train()
    assert handlers == [signal.getsignal(number) for number in signal.valid_signals()]
    assert trainer.state.step == 2 * EPOCH

    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert {"gradient_norm", "learning_rate", "val_bleu"} < rows[0].keys() and len(rows) == 2
    assert float(rows[1]["loss"]) == pytest.approx(np.mean(recorder.losses[EPOCH:]), abs=0.05)
    best, last = (keras.saving.load_model(tmp_path / f"{epoch}.keras") for epoch in (1, 2))
    last.compile()
    dev_loss = last.evaluate(sample_data.dataset(10_000, "dev"), verbose=0)
    assert seen == [float(rows[1]["val_loss"])] == [pytest.approx(dev_loss, abs=1e-3)]
    for model in (best, trainer.model):
        np.testing.assert_equal(run.weights(), values_of(model.named_weights()))


class NotANumber(CrossEntropy):
    def loss(self, model, batch, step):
        loss = super().loss(model, batch, step)
        return loss._replace(total=loss.total * math.nan)


def test_terminate_on_nan_stops_at_the_first_one(trainer_with):
    trainer, run = trainer_with([callbacks.TerminateOnNaN()], objective=NotANumber())
    trainer.train()
    assert trainer.state.step == trainer.state.skipped == 1
    assert all(np.isfinite(weight).all() for weight in run.weights().values())


def test_a_callback_that_would_have_no_effect_is_refused(trainer_with):
    with pytest.raises(UserError, match=r"ReduceLROnPlateau works only with model\.fit"):
        trainer_with([callbacks.ReduceLROnPlateau()])


def test_the_caller_s_signal_handler_is_put_back_and_gets_the_signal_late():
    received = []

    def handler(number, _frame):
        received.append(number)

    usual = signal.signal(signal.SIGTERM, handler)
    try:
        with pytest.raises(SystemExit), deferred_interrupts() as held:
            os.kill(os.getpid(), signal.SIGTERM)
            assert (held, received) == ([signal.SIGTERM], [])
        assert received == [signal.SIGTERM] and signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, usual)
