import keras
import numpy as np
import pytest
import tensorflow as tf

from tfnmt.config.options import Training
from tfnmt.training.optimizer import Optimizer, orthogonalize


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def test_adam_with_weight_decay_equals_keras_adamw():
    ours, theirs = tf.Variable(normal(0, 4, 3)), keras.Variable(normal(0, 4, 3))
    optimizer = Optimizer({"w": ours}, ["w"], Training(optimizer="adam", weight_decay=0.1))
    reference = keras.optimizers.AdamW(0.01, 0.1, beta_1=0.9, beta_2=0.98, epsilon=1e-9)
    for number in range(1, 6):
        gradient = tf.constant(normal(number, 4, 3))
        optimizer.apply({"w": gradient}, 1 / number, 0.01)
        reference.apply([gradient / number], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_orthogonalizing_keeps_singular_vectors_and_levels_their_values(shape):
    stack = normal(0, 2, *shape) * np.float32([1e-4, 30])[:, None, None]
    for matrix, result in zip(stack, orthogonalize(tf.constant(stack), 5).numpy(), strict=True):
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        values = left.T @ result @ right.T
        np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-3)
        assert 0.6 < np.diag(values).min() <= np.diag(values).max() < 1.25


def test_muon_equals_keras_muon_on_each_matrix_of_a_stack():
    shapes = {"a": (8, 24), "b": (8, 24), "c": (16, 8)}
    ours = {name: tf.Variable(tf.zeros(shape)) for name, shape in shapes.items()}
    theirs = [keras.Variable(np.zeros(shape, np.float32)) for shape in shapes.values()]
    optimizer = Optimizer(ours, list(shapes), Training())
    reference = keras.optimizers.Muon(0.01, weight_decay=0.0, momentum=0.95, ns_steps=5)
    for number in range(1, 4):
        gradients = {
            name: tf.constant(normal([number, ord(name)], *shape)) for name, shape in shapes.items()
        }
        optimizer.apply(gradients, 1.0, 0.01)
        reference.apply(list(gradients.values()), theirs)
    for mine, other in zip(ours.values(), theirs, strict=True):
        np.testing.assert_allclose(mine.numpy(), other.numpy(), atol=1e-5)


@pytest.mark.parametrize("name", ["muon", "adam"])
def test_an_unsafe_update_leaves_no_trace(name):
    def weights_after(*gradients):
        weight = tf.Variable(normal(0, 4, 3))
        optimizer = Optimizer({"w": weight}, ["w"], Training(optimizer=name, weight_decay=0.1))
        for gradient in gradients:
            is_safe = tf.reduce_all(tf.math.is_finite(gradient))
            optimizer.apply({"w": tf.constant(gradient)}, 1.0, 0.01, is_safe=is_safe)
        return weight.numpy()

    first, second = normal(1, 4, 3), normal(2, 4, 3)
    assert np.array_equal(
        weights_after(first, first * np.inf, second), weights_after(first, second)
    )


def test_sgd_takes_over_from_adam_at_its_own_rate():
    weight = tf.Variable([0.0])
    options = Training(optimizer="adam_then_sgd", adam_steps=1, learning_rate=0.01)
    optimizer = Optimizer({"w": weight}, [], options)
    for number in (1, 2):
        rate, uses_sgd = optimizer.peak_rate(number), optimizer.uses_sgd(number)
        optimizer.apply({"w": tf.constant([3.0])}, 1.0, rate, uses_sgd)
    assert weight.numpy()[0] == pytest.approx(-0.01 - 0.5 * 3)
