"""The Transformer's position-wise network."""

import functools
from typing import Literal

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.hardware import narrow, widen
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise, dropout

Activation = Literal["relu", "swish", "gelu", "gelu_tanh"]

ACTIVATIONS = {
    "relu": tf.nn.relu,
    "swish": lambda rows: rows * tf.sigmoid(rows),
    "gelu": tf.nn.gelu,
    "gelu_tanh": functools.partial(tf.nn.gelu, approximate=True),
}


class FeedForward(Layer):
    """Two maps with an activation between them, over [N, width].

    If `gated`, a third map of the input multiplies the activations (Shazeer 2020).
    """

    def __init__(
        self,
        width: int,
        inner_width: int,
        dropout: float,
        activation: Activation = "relu",
        gated: bool = False,
        biases: bool = True,
    ) -> None:
        super().__init__()
        self.dropout, self.activation = dropout, activation
        self.expand = Linear(width, inner_width, biases)
        self.contract = Linear(inner_width, width, biases)
        self.gated = Linear(width, inner_width, biases) if gated else None

    def call(self, rows: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        rows = narrow(rows)
        hidden = ACTIVATIONS[self.activation](self.expand(rows))
        if self.gated is not None:
            hidden *= self.gated(rows)
        return widen(self.contract(dropout(hidden, self.dropout, noise)))
