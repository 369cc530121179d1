import shutil

import numpy as np
import pytest

from tfnmt.config.options import Budget, Training, Validation
from tfnmt.runs.checkpoints import assign, read_checkpoint
from tfnmt.runs.history import History
from tfnmt.runs.run import Run
from tfnmt.runs.state import TrainingState
from tfnmt.training.schedule import Schedule
from tfnmt.training.validation import Validator


def test_a_model_that_gets_worse_stalls_and_its_best_weights_are_kept(transformer_run, tmp_path):
    run = Run.open(shutil.copytree(transformer_run.folder, tmp_path / "run"))
    model, good = run.load_model(), run.weights()
    run.chosen_weights.unlink()
    random = np.random.default_rng(0)
    ruined = {name: x + random.normal(0, 0.3, x.shape).astype("f") for name, x in good.items()}
    state = TrainingState(step=300)
    schedule = Schedule(Training(), Budget(steps=10_000), 1, state)
    options = Validation(sentences=20, patience=2)
    validator = Validator(run, model, options, state, History(run.folder, state))

    assert not validator.is_due(schedule)
    state.target_tokens = 1_000_000
    assert validator.is_due(schedule)
    validator.validate(schedule)
    assert state.best_merit > 30
    assert not validator.is_due(schedule)

    assign(model.named_weights(), ruined, run.folder)
    validator.validate(schedule)
    assert state.stalled_at is None
    validator.validate(schedule)
    assert state.stalled_at == pytest.approx(0.03)

    validator.choose_weights(average=ruined)
    assert read_checkpoint(run.chosen_weights).metadata["chosen"] == "best"
    np.testing.assert_equal(run.weights(), good)
