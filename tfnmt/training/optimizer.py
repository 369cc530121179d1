"""The update rules: Adam, Muon and plain SGD, with decoupled weight decay."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

import tensorflow as tf

from tfnmt.config.options import Training

Tensors = Mapping[str, tf.Tensor]  # by weight name

# Muon's quintic (Jordan et al. 2024) moves singular values near 1 fast, not exactly to it.
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
# The usual root mean square of Adam's update. Muon's is scaled to it, so one rate serves both.
_ADAM_UPDATE_SIZE = 0.2


class Optimizer:
    """Changes `weights` in place. `slots` is all its state."""

    def __init__(
        self,
        weights: Mapping[str, tf.Variable],
        matrices: Collection[str],
        options: Training,
        compiled: bool = True,
    ) -> None:
        """`matrices` names the weights that Muon updates, if the recipe chooses it."""
        self._weights = weights
        self._options = options
        self._matrices = set(matrices) if options.optimizer == "muon" else set()
        self.slots = {
            f"{slot}/{name}": _zeros_beside(weight)
            for name, weight in weights.items()
            for slot in (["momentum"] if name in self._matrices else ["momentum", "variance"])
        }
        self._adaptive_update = tf.function(self._adaptive, jit_compile=compiled, autograph=False)
        self._sgd_update = tf.function(self._sgd, jit_compile=compiled, autograph=False)

    def peak_rate(self, number: int) -> float:
        """The rate of update `number`, counted from 1, before the schedule scales it."""
        options = self._options
        return options.sgd_learning_rate if self.uses_sgd(number) else options.learning_rate

    def apply(self, gradients: Tensors, scale: float, rate: float, number: int) -> None:
        """Makes update `number` from `gradients * scale`."""
        scalars = tf.constant([scale, rate, number], tf.float32)
        self.rule(self.uses_sgd(number))(gradients, scalars)

    def rule(self, sgd: bool) -> Callable[[Tensors, tf.Tensor], None]:
        """Takes the gradients, and their scale, the rate and the update's number as one tensor."""
        return self._sgd_update if sgd else self._adaptive_update

    def uses_sgd(self, number: int) -> bool:
        return self._options.optimizer == "adam_then_sgd" and number > self._options.adam_steps

    def _sgd(self, gradients: Tensors, scalars: tf.Tensor) -> None:
        scale, rate, _ = tf.unstack(scalars)
        self._descend({name: gradient * scale for name, gradient in gradients.items()}, rate)

    def _adaptive(self, gradients: Tensors, scalars: tf.Tensor) -> None:
        scale, rate, number = tf.unstack(scalars)
        scaled = {name: gradient * scale for name, gradient in gradients.items()}
        directions = self._muon({name: scaled[name] for name in sorted(self._matrices)})
        for name in sorted(scaled.keys() - self._matrices):
            directions[name] = self._adam(name, scaled[name], number)
        self._descend(directions, rate)

    def _descend(self, directions: Tensors, rate: tf.Tensor) -> None:
        for name, direction in directions.items():
            weight = self._weights[name]
            if self._options.weight_decay and weight.shape.rank > 1:  # not gains and biases
                direction += self._options.weight_decay * weight
            weight.assign_sub(rate * direction)

    def _adam(self, name: str, gradient: tf.Tensor, number: tf.Tensor) -> tf.Tensor:
        beta1, beta2 = float(self._options.adam_beta1), float(self._options.adam_beta2)
        mean = self._blend(f"momentum/{name}", gradient, beta1) / (1 - beta1**number)
        square = self._blend(f"variance/{name}", tf.square(gradient), beta2) / (1 - beta2**number)
        return mean / (tf.sqrt(square) + self._options.adam_epsilon)

    def _muon(self, gradients: Tensors) -> dict[str, tf.Tensor]:
        beta = self._options.muon_momentum
        # Matrices of one shape go through Newton-Schulz as one stack: fewer ops to compile and run.
        stacks: dict[tuple[int, int], dict[str, tf.Tensor]] = defaultdict(dict)
        for name, gradient in gradients.items():
            momentum = self._blend(f"momentum/{name}", gradient, beta)
            matrix = tf.reshape(beta * momentum + (1 - beta) * gradient, [-1, gradient.shape[-1]])
            stacks[tuple(matrix.shape)][name] = matrix
        directions = {}
        for shape, matrices in stacks.items():
            stack = orthogonalize(tf.stack(list(matrices.values())), self._options.muon_iterations)
            stack *= _ADAM_UPDATE_SIZE * math.sqrt(max(shape))
            for name, matrix in zip(matrices, tf.unstack(stack), strict=True):
                directions[name] = tf.reshape(matrix, gradients[name].shape)
        return directions

    def _blend(self, slot: str, value: tf.Tensor, beta: float) -> tf.Tensor:
        blended = beta * self.slots[slot] + (1 - beta) * value
        self.slots[slot].assign(blended)
        return blended


def _zeros_beside(weight: tf.Variable) -> tf.Variable:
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
