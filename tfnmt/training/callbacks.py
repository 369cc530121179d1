"""Calls Keras's callbacks from our trainer, as `fit` would."""

import math
from collections.abc import Sequence

import keras
import tensorflow as tf

from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.models.base import Model
from tfnmt.training.distribute.updater import Outcome
from tfnmt.training.meter import Meter
from tfnmt.training.validation import Validator

_NEED_A_KERAS_OPTIMIZER = (
    keras.callbacks.BackupAndRestore,
    keras.callbacks.LearningRateScheduler,
    keras.callbacks.ReduceLROnPlateau,
    keras.callbacks.SwapEMAWeights,
)


def check_callbacks(callbacks: Sequence[keras.callbacks.Callback]) -> None:
    for callback in callbacks:
        if isinstance(callback, _NEED_A_KERAS_OPTIMIZER):
            raise UserError(
                f"{type(callback).__name__} works only with model.fit; in this trainer the recipe "
                "sets the learning rate, and the run folder keeps the checkpoints"
            )


class Callbacks:
    """Epochs and their batches are numbered from the step, so a resumed run goes on counting."""

    def __init__(
        self,
        callbacks: Sequence[keras.callbacks.Callback],
        model: Model,
        data: PreparedData,
        validator: Validator,
        epoch_steps: float,
        total_steps: int | None,
    ) -> None:
        self._model, self._data, self._validator = model, data, validator
        self._steps = max(1, round(epoch_steps))
        self._meter, self._is_in_epoch = Meter(), False
        self._logs: dict[str, float] = {}
        self._dev_loss = tf.function(self._summed_loss, autograph=False, reduce_retracing=True)
        model.stop_training, model.optimizer = False, None  # as `compile` would set them
        epochs = total_steps and math.ceil(total_steps / self._steps)
        self._list = keras.callbacks.CallbackList(
            list(callbacks), True, model=model, verbose=1, steps=self._steps, epochs=epochs
        )
        self._list.on_train_begin()

    def begin_step(self, step: int) -> None:
        """`step` counts from 0."""
        self._epoch, self._batch = divmod(step, self._steps)
        if not self._is_in_epoch:
            self._list.on_epoch_begin(self._epoch)
            self._is_in_epoch = True
        self._list.on_train_batch_begin(self._batch)

    def end_step(self, outcomes: Sequence[Outcome], rate: float) -> None:
        self._logs = {"learning_rate": rate}
        for outcome in outcomes:
            self._logs |= outcome.metrics
        self._meter.add(outcomes)
        self._list.on_train_batch_end(self._batch, self._logs)
        if self._batch == self._steps - 1:
            self._end_epoch()

    def end_training(self, is_interrupted: bool) -> None:
        if self._is_in_epoch and not is_interrupted:
            self._end_epoch()
        self._list.on_train_end(self._logs)

    def _end_epoch(self) -> None:
        self._logs, self._is_in_epoch = self._logs | self._meter.take_means(), False
        if result := self._validator.measure():
            self._logs |= {name.replace("dev_", "val_"): x for name, x in result.metrics.items()}
            # A language model's score is its loss, negated.
            self._logs["val_loss"] = -result.score if self._data.is_monolingual else self._loss()
        self._list.on_epoch_end(self._epoch, self._logs)

    def _loss(self) -> float:
        """The cross-entropy of a dev token, without label smoothing."""
        batches = self._data.dataset(split="dev", seed=0)
        total, tokens = sum((self._dev_loss(*batch) for batch in batches), tf.zeros(2))
        return float(total / tokens)

    def _summed_loss(self, inputs: dict, labels: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, self._model(inputs))
        return tf.stack([tf.reduce_sum(losses * weights), tf.reduce_sum(weights)])
