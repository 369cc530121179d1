"""GNMT's asynchronous replicas: each worker updates the parameter servers when it is ready."""

from collections import deque

import tensorflow as tf

from tfnmt.config.options import Training
from tfnmt.models.base import Model
from tfnmt.training.distribute.devices import Devices
from tfnmt.training.distribute.updater import Outcome, Plan, Updater
from tfnmt.training.objectives import Batch, Loss, Objective, Step


class AsynchronousUpdater(Updater):
    """A step takes a whole batch on one worker. Its outcome comes a few steps later."""

    def __init__(
        self, model: Model, objective: Objective, options: Training, devices: Devices
    ) -> None:
        super().__init__(model, objective, options, devices)
        self._coordinator = tf.distribute.coordinator.ClusterCoordinator(devices.strategy)
        cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec()
        workers = cluster.num_tasks("worker")
        self._most_pending = 2 * workers  # so that none waits for the chief
        self._pending: deque[tf.distribute.coordinator.RemoteValue] = deque()
        self._remote = tf.function(self._whole_step, autograph=False)

    def update(self, batch: Batch, plan: Plan) -> list[Outcome]:
        batch = self._objective.prepare(self._model, batch, self._first_seed + plan.step)
        steps = [self._step(plan, turn) for turn in range(self._turns)]
        scalars = tf.constant([plan.strength, plan.rate, plan.number], tf.float32)
        arguments = self._turns_of(batch), steps, scalars, self.optimizer.uses_sgd(plan.number)
        self._pending.append(self._coordinator.schedule(self._remote, arguments))
        return self._finished(self._most_pending - 1)

    def settle(self) -> list[Outcome]:
        return self._finished(0)

    def _finished(self, left: int) -> list[Outcome]:
        count = len(self._pending) - left
        return [Outcome.of(*self._pending.popleft().fetch()) for _ in range(count)]

    def _whole_step(
        self, turns: list[Batch], steps: list[Step], scalars: tf.Tensor, uses_sgd: bool
    ) -> tuple[Loss, tf.Tensor]:
        so_far = None
        for rows, step in zip(turns, steps, strict=True):
            so_far = self._one_turn(rows, step, so_far)
        sums, loss, norm = self._sum_over_replicas(so_far)
        strength, rate, number = tf.unstack(scalars)
        scalars = tf.stack([self._scale(norm, loss.weight, strength), rate, number])
        is_safe = tf.math.is_finite(norm + loss.total)
        tf.cond(is_safe, lambda: self.optimizer.rule(uses_sgd)(sums, scalars), lambda: None)
        return loss, norm
