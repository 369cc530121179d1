"""The LSTM's loop over time: one form that trains fast, and one that TFLite can run.

Both take the inputs' share of the gates [T, B, 4D], the recurrent kernel [D, 4D] and `reset_mask`
[T, B, 1], which is 0 where the state starts afresh. Both return the outputs [T, B, D].

The first two may be narrow, and then so are the products and the gates that are kept for the
gradient. The cell, which sums over time, and the outputs are float32.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from tfnmt.layers.hardware import widen
from tfnmt.layers.shapes import as_rows, sizes_of, write_slot

# The bound on the cell state's magnitude, if any.
CellLimit: TypeAlias = tf.Tensor | float | None


def clip(values: tf.Tensor, limit: CellLimit) -> tf.Tensor:
    return values if limit is None else tf.maximum(tf.minimum(values, limit), -limit)


def lstm_cell(gates: tf.Tensor, cell: tf.Tensor, limit: CellLimit) -> tuple[tf.Tensor, tf.Tensor]:
    """From the gates before activation [N, 4D] and the last cell, to the output and next cell."""
    return _update(_activate(gates), cell, limit)


def run_without_arrays(
    projected: tf.Tensor, kernel: tf.Tensor, reset_mask: tf.Tensor, limit: CellLimit
) -> tf.Tensor:
    """Collects outputs in a plain tensor, because TFLite has no built-in TensorArray."""
    length, batch, _ = sizes_of(projected)
    zeros = tf.zeros([batch, kernel.shape[0]])

    def step(
        time: tf.Tensor, output: tf.Tensor, cell: tf.Tensor, outputs: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        mask = tf.gather(reset_mask, time)
        gates = widen(tf.gather(projected, time)) + _times(output * mask, kernel)
        output, cell = lstm_cell(gates, cell * mask, limit)
        return time + 1, output, cell, write_slot(outputs, 0, time, tf.expand_dims(output, 0))

    start = (0, zeros, zeros, tf.zeros([length, batch, kernel.shape[0]]))
    return tf.while_loop(lambda time, *_: time < length, step, start)[-1]


def run_for_training(
    projected: tf.Tensor, kernel: tf.Tensor, reset_mask: tf.Tensor, limit: CellLimit
) -> tf.Tensor:
    """Has a hand-written gradient, in which the kernel's is one product outside the loop."""

    @tf.custom_gradient
    def run(projected: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Callable]:
        # Without this the tape would make the loop keep what its own gradient needs.
        projected, kernel = tf.stop_gradient(projected), tf.stop_gradient(kernel)
        gates, cells, outputs = _forward(projected, kernel, reset_mask, limit)

        def gradient(output_gradients: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            gate_gradients = _backward(output_gradients, gates, cells, kernel, reset_mask, limit)
            earlier_outputs = tf.cast(as_rows(_delayed(outputs) * reset_mask), kernel.dtype)
            kernel_gradient = tf.matmul(earlier_outputs, as_rows(gate_gradients), transpose_a=True)
            return gate_gradients, kernel_gradient

        return outputs, gradient

    return run(projected, kernel)


def _forward(
    projected: tf.Tensor, kernel: tf.Tensor, reset_mask: tf.Tensor, limit: CellLimit
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns every step's activated gates, cell and output."""
    length, batch, _ = sizes_of(projected)
    zeros = tf.zeros([batch, kernel.shape[0]])

    def step(time: tf.Tensor, output: tf.Tensor, cell: tf.Tensor, *kept: tf.TensorArray) -> tuple:
        gates, cells, outputs = kept
        mask = reset_mask[time]
        activated = _activate(widen(projected[time]) + _times(output * mask, kernel))
        output, cell = _update(activated, cell * mask, limit)
        gates = gates.write(time, tf.cast(activated, gates.dtype))
        return time + 1, output, cell, gates, cells.write(time, cell), outputs.write(time, output)

    cells = tf.TensorArray(tf.float32, length, element_shape=zeros.shape)
    outputs = tf.TensorArray(tf.float32, length, element_shape=zeros.shape)
    start = (0, zeros, zeros, _array_like(projected), cells, outputs)
    gates, cells, outputs = tf.while_loop(lambda time, *_: time < length, step, start)[3:]
    return gates.stack(), cells.stack(), outputs.stack()


def _backward(
    output_gradients: tf.Tensor,
    gates: tf.Tensor,
    cells: tf.Tensor,
    kernel: tf.Tensor,
    reset_mask: tf.Tensor,
    limit: CellLimit,
) -> tf.Tensor:
    """Returns the gradient of every step's gates before activation, [T, B, 4D]."""
    length, batch, _ = sizes_of(gates)
    zeros = tf.zeros([batch, kernel.shape[0]])
    transposed = tf.transpose(kernel)

    def step(
        time: tf.Tensor, d_output: tf.Tensor, d_cell: tf.Tensor, kept: tf.TensorArray
    ) -> tuple:
        admit, keep, candidate, show = tf.split(widen(gates[time]), 4, 1)
        cell, mask = cells[time], reset_mask[time]
        earlier_cell = cells[tf.maximum(time - 1, 0)] * mask  # the first mask is always 0
        squashed = tf.tanh(cell)
        d_output += output_gradients[time]
        d_cell += d_output * show * (1 - squashed * squashed)
        if limit is not None:
            d_cell *= tf.cast(tf.abs(cell) < limit, d_cell.dtype)
        d_gates = tf.concat(
            [
                d_cell * candidate * admit * (1 - admit),
                d_cell * earlier_cell * keep * (1 - keep),
                d_cell * admit * (1 - candidate * candidate),
                d_output * squashed * show * (1 - show),
            ],
            1,
        )
        d_output, d_cell = _times(d_gates, transposed) * mask, d_cell * keep * mask
        return time - 1, d_output, d_cell, kept.write(time, tf.cast(d_gates, kept.dtype))

    start = (length - 1, zeros, zeros, _array_like(gates))
    return tf.while_loop(lambda time, *_: time >= 0, step, start)[-1].stack()


def _times(rows: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """The kernel has its type already, so that no step converts it again."""
    return widen(tf.matmul(tf.cast(rows, kernel.dtype), kernel))


def _activate(gates: tf.Tensor) -> tf.Tensor:
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, so that one vectorised pass serves all four gates.
    scale = np.repeat(np.array([0.5, 0.5, 1.0, 0.5], np.float32), gates.shape[-1] // 4)
    return tf.tanh(gates * scale) * scale + (1 - scale)


def _update(activated: tf.Tensor, cell: tf.Tensor, limit: CellLimit) -> tuple[tf.Tensor, tf.Tensor]:
    admit, keep, candidate, show = tf.split(activated, 4, 1)
    cell = clip(keep * cell + admit * candidate, limit)
    return show * tf.tanh(cell), cell


def _array_like(steps: tf.Tensor) -> tf.TensorArray:
    return tf.TensorArray(steps.dtype, sizes_of(steps)[0], element_shape=steps.shape[1:])


def _delayed(steps: tf.Tensor) -> tf.Tensor:
    return tf.pad(steps[:-1], [[1, 0], [0, 0], [0, 0]])
