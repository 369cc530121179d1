"""Small inputs, and NumPy to check layers against."""

import functools

import numpy as np

RANDOM = np.random.default_rng(0)
WIDTH, LENGTH = 6, 12
VALUES = RANDOM.normal(size=(1, LENGTH, WIDTH)).astype(np.float32)
QUERY = RANDOM.normal(size=(1, 1, WIDTH)).astype(np.float32)
close = functools.partial(np.testing.assert_allclose, atol=1e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def affine(layer, x):
    return x @ layer.kernel.numpy() + (0 if layer.bias is None else layer.bias.numpy())
