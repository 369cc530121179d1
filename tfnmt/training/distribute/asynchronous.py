"""GNMT's asynchronous replicas: each worker updates the parameter servers when it is ready."""

import tensorflow as tf

from tfnmt.config.options import Training
from tfnmt.models.base import Model
from tfnmt.training.distribute.devices import Devices
from tfnmt.training.distribute.updater import Outcome, Placed, Updater
from tfnmt.training.objectives import Objective, Step


class AsynchronousUpdater(Updater):
    """A step takes a whole batch on one worker. Its outcome comes a few steps later."""

    def __init__(
        self, model: Model, objective: Objective, options: Training, devices: Devices
    ) -> None:
        super().__init__(model, objective, options, devices)
        self._replica_devices = [""] * devices.local_replicas  # of whichever worker is free
        self._coordinator = tf.distribute.coordinator.ClusterCoordinator(devices.strategy)
        cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver().cluster_spec()
        self._most_pending = 2 * cluster.num_tasks("worker")  # so that none waits for the chief
        self._finished: list[Outcome] = []
        self.take_turn, self.finish = self._take_turn, self._finish
        self._whole_step = tf.function(super()._launch, autograph=False)

    def outcomes(self, wait_for_all: bool = True) -> list[Outcome]:
        """Without `wait_for_all`, the workers keep their steps in hand."""
        if wait_for_all:
            self._wait(0)
        finished, self._finished = self._finished, []
        return finished

    def _launch(
        self, turns: Placed, steps: list[Step], scalars: tf.Tensor, uses_sgd: bool
    ) -> tf.distribute.coordinator.RemoteValue:
        self._wait(self._most_pending - 1)
        return self._coordinator.schedule(self._whole_step, (turns, steps, scalars, uses_sgd))

    def _wait(self, left: int) -> None:
        while len(self._pending) > left:
            step, report = self._pending.pop(0)
            self._finished.append(self._outcome(step, report.fetch()))
