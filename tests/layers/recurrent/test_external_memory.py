import numpy as np
import tensorflow as tf

from tests.support.formulas import QUERY, WIDTH, affine, close, sigmoid
from tests.support.small_models import (
    disturb,
)
from tfnmt.layers.recurrent.external_memory import ExternalMemory


def test_the_memory_changes_only_the_cells_that_were_read():
    memory = ExternalMemory(WIDTH, cells=3, cell_width=4)
    disturb(memory)
    state = memory.initial_state(tf.constant(QUERY))
    before = state["cells"].numpy()[0, 0]
    read, addresses = memory(tf.constant(QUERY), state)
    close(addresses.numpy().sum(), 1)
    close(read[0, 0], addresses.numpy()[0, 0] @ before)
    after = memory.write(tf.constant(QUERY), tf.constant([[[0.0, 1, 0]]]), state)["cells"][
        0, 0
    ].numpy()
    close(after[[0, 2]], before[[0, 2]])
    erase, add = (
        sigmoid(affine(memory.erase, QUERY[0, 0])),
        np.tanh(affine(memory.add, QUERY[0, 0])),
    )
    close(after[1], before[1] * (1 - erase) + add)
