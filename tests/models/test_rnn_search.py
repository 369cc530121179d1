import numpy as np
import pytest
import tensorflow as tf

from tests.support.small_models import (
    small_model,
)
from tfnmt.models.base import source_features
from tfnmt.text.special_ids import END


@pytest.mark.parametrize("opening", [-50, 50])
def test_the_context_gate_shuts_out_the_context_or_the_target_s_history(opening):
    model = small_model("rnn-fixed", context_gate=True, source_embedding=None)
    model.context_gate.kernel.assign(np.zeros(model.context_gate.kernel.shape))
    model.context_gate.bias.assign(np.full(16, opening))
    state = model.initial_state({"summary": tf.ones([1, 1, 16])}, 1, 1)

    def output(piece, context):
        target = {name: tf.constant([[[piece]]]) for name in ("ids", "positions")}
        return model.decode(target, {"summary": tf.fill([1, 1, 16], context)}, state).state[
            "output"
        ]

    by_piece, by_context = (
        np.abs(output(*other) - output(4, 1.0)).max() for other in [(5, 1.0), (4, -1.0)]
    )
    assert (by_piece > 1e-3, by_context > 1e-3) == (opening < 0, opening > 0)


def test_the_fixed_vector_is_all_that_its_decoder_gets():
    memory = small_model("rnn-fixed").encode(source_features(tf.constant([[4, 5, 6, END]])))
    assert {name: tuple(value.shape) for name, value in memory.items()} == {"summary": (1, 1, 16)}
