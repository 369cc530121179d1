"""The running average of a model's weights, kept beside them on their devices."""

from pathlib import Path

import tensorflow as tf

from tfnmt.models.base import Model
from tfnmt.runs.checkpoints import Arrays, assign, values_of
from tfnmt.training.optimizer import zeros_beside


class WeightAverage:
    """Empty until its first snapshot."""

    def __init__(self, model: Model, strategy: tf.distribute.Strategy) -> None:
        self._weights = {
            name: strategy.experimental_local_results(weight.value)[0]
            for name, weight in model.named_weights().items()
        }
        self._means = {name: zeros_beside(weight) for name, weight in self._weights.items()}
        self._is_empty = True
        self._blend = tf.function(self._blended, autograph=False)

    def add_snapshot(self, share: float) -> None:
        self._blend(tf.constant(1.0 if self._is_empty else share))
        self._is_empty = False

    def values(self) -> Arrays:
        return {} if self._is_empty else values_of(self._means)

    def restore(self, values: Arrays, origin: Path) -> None:
        if values:
            assign(self._means, values, origin)
            self._is_empty = False

    def _blended(self, share: tf.Tensor) -> None:
        for name, mean in self._means.items():
            with tf.device(mean.device):
                mean.assign_add(share * (self._weights[name] - mean))
