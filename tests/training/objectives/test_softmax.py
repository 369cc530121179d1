import keras
import numpy as np
import pytest
import tensorflow as tf

from tfnmt.layers.noise import Noise
from tfnmt.training.objectives.cross_entropy import smoothed_cross_entropy
from tfnmt.training.objectives.sampled_softmax import sample_candidates

RANDOM = np.random.default_rng(0)
LOGITS = tf.constant(RANDOM.normal(size=(6, 200)), tf.float32)
LABELS = tf.constant([3, 199, 50, 3, 0, 77])
COUNTS = 1000 // np.arange(1, 201)


def loss_and_gradient(loss_of):
    with tf.GradientTape() as tape:
        tape.watch(LOGITS)
        losses = loss_of(LOGITS)
        total = tf.reduce_sum(losses * np.arange(6, dtype=np.float32))
    return losses, tf.convert_to_tensor(tape.gradient(total, LOGITS))


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_loss_and_gradient_equal_keras_s(smoothing):
    ours = loss_and_gradient(lambda logits: smoothed_cross_entropy(logits, LABELS, smoothing))
    theirs = loss_and_gradient(
        lambda logits: keras.losses.categorical_crossentropy(
            tf.one_hot(LABELS, 200), logits, from_logits=True, label_smoothing=smoothing
        )
    )
    for actual, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_sample_holds_each_label_once_and_at_its_own_weight():
    pieces, weights, places = sample_candidates(LABELS, COUNTS, 20, Noise(tf.constant(0)))
    assert len(set(pieces.numpy())) == 20
    assert np.array_equal(tf.gather(pieces, places), LABELS)
    assert np.all(tf.gather(weights, places) == 1)


def test_sampled_gradients_average_to_the_full_one():
    @tf.function(autograph=False)
    def sampled_gradient(seed):
        pieces, weights, places = sample_candidates(LABELS, COUNTS, 80, Noise(seed))
        return loss_and_gradient(
            lambda logits: smoothed_cross_entropy(
                tf.gather(logits, pieces, axis=1), places, 0.1, weights
            )
        )[1]

    mean = np.mean([sampled_gradient(tf.constant(seed)) for seed in range(1000)], axis=0)
    _, full = loss_and_gradient(lambda logits: smoothed_cross_entropy(logits, LABELS, 0.1))
    # Without the weights the rare pieces' gradients would be a quarter of these.
    np.testing.assert_allclose(mean, full, rtol=0.3, atol=2e-3)
