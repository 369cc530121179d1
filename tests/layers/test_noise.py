import numpy as np
import pytest
import tensorflow as tf

from tfnmt.layers.noise import Noise, dropout

ONES = tf.ones([400, 128])


def test_dropout_zeroes_its_share_and_keeps_the_mean():
    dropped = dropout(ONES, 0.3, Noise(tf.constant(1))).numpy()
    assert (dropped == 0).mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.015)


def test_a_seed_gives_the_same_mask_with_and_without_xla():
    def mask(seed):
        return dropout(ONES, 0.5, Noise(seed))

    seed = tf.constant(2**32 + 5, tf.int64)
    assert np.array_equal(mask(seed), tf.function(mask, jit_compile=True)(seed))


def test_a_mask_follows_from_the_flat_index_whatever_the_shape():
    flat = dropout(tf.ones([400 * 128]), 0.5, Noise(tf.constant(3)))
    shaped = dropout(tf.ones([20, 20, 1, 128]), 0.5, Noise(tf.constant(3)))
    assert np.array_equal(flat, np.ravel(shaped))


def test_masks_are_uncorrelated_across_seeds_draws_and_neighbours():
    noises = [Noise(tf.constant(seed)) for seed in range(4)]
    masks = [dropout(ONES, 0.5, noise).numpy().ravel() for noise in noises for _ in range(3)]
    masks += [np.roll(masks[0], shift) for shift in (1, 2, 128)]
    assert np.abs(np.corrcoef(masks) - np.eye(len(masks))).max() < 0.02
