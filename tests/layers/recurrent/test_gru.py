import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support.formulas import LENGTH, VALUES, WIDTH, close
from tests.support.small_models import (
    disturb,
)
from tfnmt.layers.recurrent.gru import Gru


@pytest.mark.parametrize("training", [False, True])
def test_the_gru_equals_keras_s(training):
    ours, theirs = Gru(WIDTH, 5), keras.layers.GRU(5, return_sequences=True)
    disturb(ours)
    theirs.build(VALUES.shape)
    biases = np.stack([ours.from_inputs.bias.numpy(), np.zeros(15)])
    theirs.set_weights([ours.from_inputs.kernel.numpy(), ours.from_output.kernel.numpy(), biases])
    outputs = ours(tf.transpose(VALUES, [1, 0, 2]), tf.ones([LENGTH, 1, 1]), training=training)
    close(outputs[:, 0], theirs(VALUES)[0])
