"""The update rules: Adam, Muon and plain SGD, with decoupled weight decay."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping

import tensorflow as tf

from tfnmt.config.options import Training

Tensors = Mapping[str, tf.Tensor]  # by weight name

# Muon's quintic (Jordan et al. 2024) moves singular values near 1 fast, not exactly to it.
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
# The usual root mean square of Adam's update. Muon's is scaled to it, so one rate serves both.
_ADAM_UPDATE_SIZE = 0.2


class Optimizer:
    """Changes `weights` in place. Its state is `slots`, and the count of its `updates`."""

    def __init__(
        self, weights: Mapping[str, tf.Variable], matrices: Collection[str], options: Training
    ) -> None:
        """`matrices` names the weights that Muon updates, if the recipe chooses it."""
        self._weights = weights
        self._options = options
        self._matrices = set(matrices) if options.optimizer == "muon" else set()
        self.slots = {
            f"{slot}/{name}": zeros_beside(weight)
            for name, weight in weights.items()
            for slot in (["momentum"] if name in self._matrices else ["momentum", "variance"])
        }
        # Counted here, since the host hears late of a skipped update.
        with tf.device(next(iter(weights.values())).device):
            self.updates = tf.Variable(0, trainable=False, dtype=tf.int64)

    def peak_rate(self, number: int) -> float:
        """The rate of update `number`, counted from 1, before the schedule scales it."""
        options = self._options
        return options.sgd_learning_rate if self.uses_sgd(number) else options.learning_rate

    def uses_sgd(self, number: int) -> bool:
        return self._options.optimizer == "adam_then_sgd" and number > self._options.adam_steps

    def apply(
        self,
        gradients: Tensors,
        scale: tf.Tensor | float,
        rate: tf.Tensor | float,
        uses_sgd: bool = False,
        is_safe: tf.Tensor | bool = True,
    ) -> None:
        """Makes an update from `gradients * scale`. Unless `is_safe`, nothing changes.

        That is a choice between values and not a branch, which a GPU would leave to the host.
        """
        number = tf.cast(self.updates + 1, tf.float32)
        self.updates.assign_add(tf.cast(is_safe, tf.int64))
        matrices = {name: gradients[name] * scale for name in sorted(self._matrices)}
        directions = self._muon(matrices, is_safe)
        for name, weight in self._weights.items():
            with tf.device(weight.device):
                if name in directions:
                    direction = directions[name]
                elif uses_sgd:
                    direction = gradients[name] * scale
                else:
                    direction = self._adam(name, gradients[name] * scale, number, is_safe)
                if self._options.weight_decay and weight.shape.rank > 1:  # not gains and biases
                    direction += self._options.weight_decay * weight
                weight.assign_sub(tf.where(is_safe, rate * direction, 0.0))

    def _adam(
        self, name: str, gradient: tf.Tensor, number: tf.Tensor, is_safe: tf.Tensor
    ) -> tf.Tensor:
        beta1, beta2 = float(self._options.adam_beta1), float(self._options.adam_beta2)
        mean = self._blend(f"momentum/{name}", gradient, beta1, is_safe) / (1 - beta1**number)
        square = self._blend(f"variance/{name}", tf.square(gradient), beta2, is_safe)
        return mean / (tf.sqrt(square / (1 - beta2**number)) + self._options.adam_epsilon)

    def _muon(self, gradients: Tensors, is_safe: tf.Tensor) -> dict[str, tf.Tensor]:
        beta = self._options.muon_momentum
        # Matrices of one shape go through Newton-Schulz as one stack: fewer ops to compile and run.
        stacks: dict[tuple[int, int], dict[str, tf.Tensor]] = defaultdict(dict)
        for name, gradient in gradients.items():
            momentum = self._blend(f"momentum/{name}", gradient, beta, is_safe)
            matrix = tf.reshape(beta * momentum + (1 - beta) * gradient, [-1, gradient.shape[-1]])
            stacks[tuple(matrix.shape)][name] = matrix
        directions = {}
        for shape, matrices in stacks.items():
            stack = orthogonalize(tf.stack(list(matrices.values())), self._options.muon_iterations)
            stack *= _ADAM_UPDATE_SIZE * math.sqrt(max(shape))
            for name, matrix in zip(matrices, tf.unstack(stack), strict=True):
                directions[name] = tf.reshape(matrix, gradients[name].shape)
        return directions

    def _blend(self, slot: str, value: tf.Tensor, beta: float, is_safe: tf.Tensor) -> tf.Tensor:
        before = tf.convert_to_tensor(self.slots[slot])
        blended = tf.where(is_safe, beta * before + (1 - beta) * value, before)
        self.slots[slot].assign(blended)
        return blended


def zeros_beside(weight: tf.Variable) -> tf.Variable:
    with tf.device(weight.device):
        return tf.Variable(tf.zeros(weight.shape), trainable=False)


def orthogonalize(stack: tf.Tensor, iterations: int) -> tf.Tensor:
    """Keeps the singular vectors of each matrix in [N, rows, columns], with values near 1."""
    if stack.shape[1] > stack.shape[2]:  # The Gram matrix is cheaper on the short side.
        wide = orthogonalize(tf.linalg.matrix_transpose(stack), iterations)
        return tf.linalg.matrix_transpose(wide)
    a, b, c = _NEWTON_SCHULZ
    stack *= tf.math.rsqrt(tf.reduce_sum(tf.square(stack), axis=[1, 2], keepdims=True) + 1e-30)
    for _ in range(iterations):
        gram = tf.matmul(stack, stack, transpose_b=True)
        stack = a * stack + tf.matmul(b * gram + c * tf.matmul(gram, gram), stack)
    return stack
