import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support.small_models import disturb
from tfnmt.layers.recurrent.lstm import Lstm, reset_mask_of

INPUTS = tf.constant(np.random.default_rng(0).normal(size=(6, 2, 5)), tf.float32)  # [T, B, D]


@pytest.fixture
def lstm():
    keras.utils.set_random_seed(0)
    layer = Lstm(5, 4, "glorot_uniform")
    disturb(layer)
    return layer


@pytest.mark.parametrize("training", [True, False])
def test_it_equals_keras_s_lstm(lstm, training):
    theirs = keras.layers.LSTM(4, return_sequences=True)
    theirs.build((2, 6, 5))
    theirs.set_weights([lstm.kernel.numpy(), lstm.recurrent_kernel.numpy(), lstm.bias.numpy()])
    outputs = lstm(INPUTS, reset_mask_of(tf.ones([6, 2], tf.int32)), training=training)
    expected = theirs(tf.transpose(INPUTS, [1, 0, 2]))
    np.testing.assert_allclose(tf.transpose(outputs, [1, 0, 2]), expected, atol=1e-5)


@pytest.mark.parametrize("limit", [None, 0.3])
def test_the_hand_written_gradient_equals_the_automatic_one(lstm, limit):
    reset_mask = reset_mask_of(tf.transpose([[1, 1, 2, 2, 2, 0], [1, 1, 1, 1, 2, 3]]))

    def gradients(training):
        with tf.GradientTape() as tape:
            tape.watch(INPUTS)
            loss = tf.reduce_sum(tf.sin(3 * lstm(INPUTS, reset_mask, limit, training=training)))
        return tape.gradient(loss, [INPUTS, *lstm.weights])

    compiled = tf.function(gradients, jit_compile=True, autograph=False)
    for written, automatic in zip(compiled(True), gradients(False), strict=True):
        np.testing.assert_allclose(written, tf.convert_to_tensor(automatic), atol=1e-4)
