"""A recurrent decoder's attention, with the variants that look at its own past."""

from typing import Literal

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.base import Layer
from tfnmt.layers.hardware import product
from tfnmt.layers.linear import Linear
from tfnmt.layers.masks import FORBIDDEN
from tfnmt.layers.recurrent.gru import Gru
from tfnmt.layers.shapes import Size, as_rows, reshape, shifted, sizes_of

_NEIGHBOURS = (-2, -1, 0, 1, 2)

Tensors = dict[str, tf.Tensor]


class Attention(Layer):
    """One step of K queries over one sentence a row.

    Args:
        width: of the queries and the values.
        score: "dot", "general" (Luong et al. 2015), or "concat": a network with one hidden layer,
            which the biases and the coverage also feed.
        local_window: attends only this far from a predicted centre, weighted by a Gaussian.
        position_bias: feeds the target position, the source position and the source length.
        markov_bias: feeds the last step's attention around each source position.
        fertility_bias: feeds the summed attention around each source position.
        coverage_width: keeps a vector of this width for each source piece (Tu et al. 2016).
    """

    def __init__(
        self,
        width: int,
        score: Literal["dot", "general", "concat"] = "concat",
        local_window: int | None = None,
        position_bias: bool = False,
        markov_bias: bool = False,
        fertility_bias: bool = False,
        coverage_width: int | None = None,
    ) -> None:
        super().__init__()
        if any(size is not None and size < 1 for size in (local_window, coverage_width)):
            raise UserError("Attention.local_window and coverage_width must be at least 1, or None")
        features = 3 * position_bias + len(_NEIGHBOURS) * (markov_bias + fertility_bias)
        features += coverage_width or 0
        if features and score != "concat":
            raise UserError(f"the biases and the coverage need the 'concat' score, not {score!r}")
        self.width, self.local_window, self.position_bias = width, local_window, position_bias
        self.markov_bias, self.fertility_bias = markov_bias, fertility_bias
        self.key = None if score == "dot" else Linear(width, width, bias=score == "concat")
        self.query = self.scorer = None
        if score == "concat":
            self.query = Linear(width, width, bias=False)
            self.scorer = self.add_weight((width, 1), "glorot_uniform", name="scorer")
        self.features = Linear(features, width, bias=False) if features else None
        if local_window:
            self.centre, self.centre_scorer = Linear(width, width), Linear(width, 1)
        self.coverage = Gru(1, coverage_width) if coverage_width else None
        if coverage_width:
            self.coverage_of_value = Linear(width, 3 * coverage_width, bias=False)
            self.coverage_of_query = Linear(width, 3 * coverage_width, bias=False)

    def remember(self, values: tf.Tensor, is_source: tf.Tensor) -> Tensors:
        """What is computed once, from the encoder's outputs [B, S, D] and a mask [B, 1, S]."""
        keys = values if self.key is None else self.key.over(values)
        if self.query is None:
            # Unscaled, the products can saturate the softmax; "general" then trains far worse.
            keys *= self.width**-0.5
        memory = {"keys": keys, "values": values, "is_source": is_source}
        if self.coverage:
            memory["coverage_inputs"] = tf.expand_dims(self.coverage_of_value.over(values), 1)
        return memory

    def initial_state(self, memory: Tensors, beam: Size) -> Tensors:
        batch, _, length = sizes_of(memory["is_source"])
        names = ["last_weights"] * self.markov_bias + ["summed_weights"] * self.fertility_bias
        state = {name: tf.zeros([batch, beam, length]) for name in names}
        if self.coverage:
            state["coverage"] = tf.zeros([batch, beam, length, self.coverage.width])
        return state

    def call(
        self, queries: tf.Tensor, time: tf.Tensor, memory: Tensors, state: Tensors
    ) -> tuple[tf.Tensor, tf.Tensor, Tensors]:
        """From queries [B, K, D] at `time` [B, K, 1], to contexts, weights [B, K, S] and state."""
        is_source = memory["is_source"]
        positions = tf.cumsum(is_source, 2) - 1  # [B, 1, S]
        length = tf.reduce_sum(is_source, 2, keepdims=True)
        if self.query is None:
            scores = product(queries, memory["keys"], transpose_b=True)
        else:
            hidden = tf.expand_dims(self.query.over(queries), 2) + tf.expand_dims(memory["keys"], 1)
            if self.features is not None:
                hidden += self.features.over(self._features(time, positions, length, state))
            scores = tf.reduce_sum(tf.tanh(hidden) * tf.reshape(self.scorer, [-1]), -1)
        scores += (1 - is_source) * FORBIDDEN
        if self.local_window:
            centre = length * tf.sigmoid(
                self.centre_scorer.over(tf.tanh(self.centre.over(queries)))
            )
            distances = positions - centre
            outside = tf.cast(tf.abs(distances) > self.local_window, tf.float32)
            falling = tf.exp(-2 * tf.square(distances / self.local_window))  # deviation D / 2
            weights = tf.nn.softmax(scores + outside * FORBIDDEN) * falling
        else:
            weights = tf.nn.softmax(scores)
        context = product(weights, memory["values"])
        return context, weights, self._next_state(queries, weights, memory, state)

    def _features(
        self, time: tf.Tensor, positions: tf.Tensor, length: tf.Tensor, state: Tensors
    ) -> tf.Tensor:
        """[B, K, S, features]"""
        columns = []
        if self.position_bias:
            zeros = tf.zeros_like(time + positions)
            columns += [
                tf.math.log(1 + tf.maximum(x + zeros, 0)) for x in (time, positions, length)
            ]
        for name in ("last_weights", "summed_weights"):
            if name in state:
                columns += [shifted(state[name], 2, offset) for offset in _NEIGHBOURS]
        features = [tf.stack(columns, 3)] if columns else []
        return tf.concat([*features, state["coverage"]] if self.coverage else features, 3)

    def _next_state(
        self, queries: tf.Tensor, weights: tf.Tensor, memory: Tensors, state: Tensors
    ) -> Tensors:
        next_state = {}
        if self.markov_bias:
            next_state["last_weights"] = weights
        if self.fertility_bias:
            next_state["summed_weights"] = state["summed_weights"] + weights
        if self.coverage:
            before = as_rows(state["coverage"])
            others = (
                tf.expand_dims(self.coverage_of_query.over(queries), 2) + memory["coverage_inputs"]
            )
            projected = self.coverage.project(tf.reshape(weights, [-1, 1])) + as_rows(others)
            after, _ = self.coverage.update(projected, self.coverage.recur(before), before)
            next_state["coverage"] = reshape(after, sizes_of(state["coverage"]))
        return next_state
