import numpy as np
import pytest

from tfnmt.config.options import Budget, Training
from tfnmt.runs.state import TrainingState
from tfnmt.training.schedule import Schedule


def rates(options, budget, state=None, stall_at_step=None):
    """The rate of each step to the end, with a step taking a second and an epoch 50 steps."""
    state = state or TrainingState()
    schedule, shares = Schedule(options, budget, 50, state), []
    while not schedule.finished():
        state.rate_share = schedule.next_rate_share()
        shares.append(state.rate_share)
        state.step, state.seconds = state.step + 1, state.seconds + 1
        if state.step == stall_at_step and schedule.may_stop_early():
            state.stalled_at = schedule.spent()
    return shares


def test_linear_rises_holds_and_falls_to_zero():
    expected = np.interp(range(100), [-1, 9, 40, 100], [0, 1, 1, 0])
    assert rates(Training(warmup_steps=10), Budget(steps=100)) == pytest.approx(expected)


def test_inverse_square_root_is_the_transformer_papers():
    options = Training(schedule="inverse_square_root", warmup_steps=16)
    paper = [min(step**-0.5, step * 16**-1.5) * 16**0.5 for step in range(1, 101)]
    assert rates(options, Budget(steps=100)) == pytest.approx(paper)


def test_halving_halves_evenly_over_the_decay():
    options = Training(schedule="halving", warmup_steps=1, decay_share=0.5, halvings=2)
    assert rates(options, Budget(steps=8)) == [1, 1, 1, 1, 1, 0.5, 0.5, 0.25]


def test_minutes_fit_the_decay_to_the_time_and_count_earlier_sittings():
    shares = rates(Training(warmup_steps=5), Budget(minutes=2), TrainingState(seconds=20))
    assert 95 <= len(shares) <= 100
    assert max(shares) == 1
    assert shares[-1] < 0.02


@pytest.mark.parametrize(("epochs", "steps"), [(1, 100), (4, 200), (99, 300)])
def test_the_default_budget_follows_the_corpus_within_bounds(epochs, steps):
    assert len(rates(Training(), Budget(epochs=epochs, min_steps=100, max_steps=300))) == steps


def test_a_stall_brings_the_decay_forward_and_never_cuts_it_off():
    options, budget = Training(warmup_steps=10), Budget(steps=1000)
    wound_up = rates(options, budget, stall_at_step=200)
    assert len(wound_up) == 250
    assert wound_up[-1] == pytest.approx(1 / 50)
    assert len(rates(options, budget, stall_at_step=700)) == 1000


def test_a_larger_budget_warms_a_finished_run_up_again():
    options, state = Training(warmup_steps=10), TrainingState()
    first = rates(options, Budget(steps=1000), state, stall_at_step=200)
    second = rates(options, Budget(steps=2000), state)
    assert len(first + second) == 2000
    assert np.diff(first + second).max() == pytest.approx(0.1)
    assert max(second) == 1
