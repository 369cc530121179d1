import numpy as np

from tests.support.formulas import close, softmax
from tests.support.small_models import (
    small_model,
    teacher_forced,
)
from tfnmt.models.ensemble import Ensemble


def test_an_ensemble_averages_its_members_probabilities():
    members = [small_model(name) for name in ("transformer", "gnmt", "rnn-fixed")]
    together, *alone = (
        softmax(teacher_forced(m, [4, 5], [6, 7])[0]) for m in [Ensemble(members), *members]
    )
    close(together, np.mean(alone, 0))
