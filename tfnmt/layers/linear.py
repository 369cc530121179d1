"""An affine map over rows."""

import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.hardware import affine
from tfnmt.layers.initializers import Initializer
from tfnmt.layers.shapes import as_rows, reshape, sizes_of


class Linear(Layer):
    """[N, inputs] to [N, outputs]. Unlike `keras.layers.Dense`, it has its weights at once.

    Args:
        inputs: the width of a row that comes in.
        outputs: the width of a row that goes out.
        bias: whether a learnt vector is added.
        initializer: of the kernel, as a Keras name or configuration.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        bias: bool = True,
        initializer: Initializer = "glorot_uniform",
    ) -> None:
        super().__init__(autocast=False)  # Narrow rows stay narrow.
        self.kernel = self.add_weight((inputs, outputs), initializer, name="kernel")
        self.bias = self.add_weight((outputs,), "zeros", name="bias") if bias else None

    def call(self, rows: tf.Tensor) -> tf.Tensor:
        return affine(rows, self.kernel, self.bias)

    def over(self, tensor: tf.Tensor) -> tf.Tensor:
        """[..., inputs] to [..., outputs]."""
        return reshape(self(as_rows(tensor)), [*sizes_of(tensor)[:-1], self.kernel.shape[1]])
