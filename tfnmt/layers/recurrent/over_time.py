"""A recurrence over time-major steps, for the cells that have no hand-written gradient."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tfnmt.layers.shapes import sizes_of, write_slot

# From a step's inputs and the state, to its outputs and the next state.
StepFunction = Callable[[list[tf.Tensor], Any], tuple[Sequence[tf.Tensor], Any]]


def run_over_time(
    step: StepFunction,
    inputs: Sequence[tf.Tensor],
    state: Any,
    outputs_like: Sequence[tf.Tensor],
    training: bool,
) -> list[tf.Tensor]:
    """`inputs` are [T, ...]. Returns each of the steps' outputs as [T, ...].

    TFLite has no built-in TensorArray, and gradients are slow without one.
    """
    length = sizes_of(inputs[0])[0]

    def advance(time: tf.Tensor, state: Any, kept: list) -> tuple:
        if training:
            results, state = step([array.read(time) for array in arrays], state)
            return time + 1, state, [k.write(time, r) for k, r in zip(kept, results, strict=True)]
        results, state = step([tf.gather(tensor, time) for tensor in inputs], state)
        slots = zip(kept, results, strict=True)
        return time + 1, state, [write_slot(k, 0, time, tf.expand_dims(r, 0)) for k, r in slots]

    if not training:
        empty = [tf.zeros([length, *sizes_of(like)]) for like in outputs_like]
        return tf.while_loop(lambda time, *_: time < length, advance, (0, state, empty))[2]
    arrays = [tf.TensorArray(x.dtype, length, element_shape=x.shape[1:]).unstack(x) for x in inputs]
    empty = [tf.TensorArray(tf.float32, length, element_shape=like.shape) for like in outputs_like]
    kept = tf.while_loop(
        lambda time, *_: time < length, advance, (0, state, empty), maximum_iterations=length
    )[2]
    return [array.stack() for array in kept]
