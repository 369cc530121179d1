"""One training step: gradients on every replica, then one update."""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.config.options import Training
from tfnmt.layers.hardware import using
from tfnmt.models.base import Model
from tfnmt.training.distribute.devices import Devices
from tfnmt.training.objectives import Batch, Loss, Objective, Step
from tfnmt.training.optimizer import Optimizer, Tensors


class Plan(NamedTuple):
    """What a step needs to know of the run."""

    step: int  # counted from 0, skipped ones included
    progress: float
    rate: float
    number: int  # of the update, from 1
    # Below 1 for a part-empty batch, whose few pairs would otherwise weigh as much as a full one.
    strength: float = 1.0


class Outcome(NamedTuple):
    weight: float
    metrics: dict[str, float]  # "loss", "gradient_norm" and the objective's own, all per weight

    @property
    def finite(self) -> bool:
        """Whether the update was safe, and so was made."""
        return all(map(math.isfinite, self.metrics.values()))

    @classmethod
    def of(cls, loss: Loss, norm: tf.Tensor) -> "Outcome":
        weight = float(loss.weight)
        totals = {"loss": loss.total, "gradient_norm": norm, **loss.metrics}
        return cls(weight, {name: float(total) / weight for name, total in totals.items()})


class Updater:
    """XLA compiles the gradients once for each batch shape, and the update once.

    The update runs on the first device only and is copied to the others. Logical CPU devices share
    their cores, so repeating it on each would cost time.
    """

    def __init__(
        self, model: Model, objective: Objective, options: Training, devices: Devices
    ) -> None:
        """`model` must have been built in the scope of the devices' strategy and hardware."""
        self._model = model
        self._objective = objective
        self._options = options
        self._devices = devices
        self._strategy = strategy = devices.strategy
        share = options.batch_tokens / strategy.num_replicas_in_sync
        self._turns = math.ceil(share / (options.device_tokens or share))
        # A worker's batch is cut into this many: one for each of its replicas, at each turn.
        self.portions = self._turns * devices.local_replicas
        named = {name: w for name, w in model.named_weights().items() if w.trainable}
        self._weights = {name: weight.value for name, weight in named.items()}
        self._copies = {
            name: strategy.experimental_local_results(weight)
            for name, weight in self._weights.items()
        }
        hidden = {id(matrix) for matrix in model.hidden_matrices()}
        self.optimizer = Optimizer(
            {name: copies[0] for name, copies in self._copies.items()},
            [name for name, weight in named.items() if id(weight) in hidden],
            options,
            devices.compiles,
        )
        self._first_seed = int(np.random.default_rng(options.seed).integers(2**32))
        self._on_replica = tf.function(
            self._gradients, jit_compile=devices.compiles, autograph=False
        )
        # Workers have batches of different shapes, so the sum over them is traced apart.
        self._take_turn = tf.function(self._one_turn, autograph=False)
        self._add_up = tf.function(self._sum_over_replicas, autograph=False)
        self._mirror = tf.function(self._copy_to_replicas, autograph=False)

    def update(self, batch: Batch, plan: Plan) -> list[Outcome]:
        """Makes the update, unless a gradient is not finite."""
        batch = self._objective.prepare(self._model, batch, self._first_seed + plan.step)
        so_far = None
        for turn, rows in enumerate(self._turns_of(batch)):
            so_far = self._take_turn(rows, self._step(plan, turn), so_far)
        sums, loss, norm = self._add_up(so_far)
        outcome = Outcome.of(loss, norm)
        if outcome.finite:
            scale = self._scale(float(norm), outcome.weight, plan.strength)
            self.optimizer.apply(sums, float(scale), plan.rate, plan.number)
            if self._devices.local_replicas > 1:
                self._mirror()
        return [outcome]

    def settle(self) -> list[Outcome]:
        """Waits for any updates that are still under way."""
        return []

    def _turns_of(self, batch: Batch) -> list[Batch]:
        size = len(batch.labels) // self._turns
        return [
            tf.nest.map_structure(lambda rows, at=at: tf.constant(rows[at : at + size]), batch)
            for at in range(0, len(batch.labels), size)
        ]

    def _step(self, plan: Plan, turn: int) -> Step:
        number = (plan.step * self._turns + turn) * self._strategy.num_replicas_in_sync
        return Step(
            tf.constant(self._first_seed + number, tf.int64), tf.constant(plan.progress, tf.float32)
        )

    def _scale(self, norm: tf.Tensor, weight: tf.Tensor, strength: tf.Tensor) -> tf.Tensor:
        """From summed gradients to clipped means."""
        scale, limit = strength / weight, self._options.clip_norm
        return scale if limit is None else scale * limit / tf.maximum(norm * scale, limit)

    def _one_turn(self, batch: Batch, step: Step, so_far: object) -> object:
        replicas = self._devices.local_replicas

        def on_own_rows(before: tuple[Tensors, Loss] | None) -> tuple[Tensors, Loss]:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            own = tf.nest.map_structure(
                lambda rows: tf.reshape(rows, [replicas, -1, *rows.shape[1:]])[replica % replicas],
                batch,
            )
            result = self._on_replica(
                own, step._replace(seed=step.seed + tf.cast(replica, tf.int64))
            )
            return result if before is None else tf.nest.map_structure(tf.add, before, result)

        return self._strategy.run(on_own_rows, (so_far,))

    def _sum_over_replicas(self, per_replica: object) -> tuple[Tensors, Loss, tf.Tensor]:
        sums, loss = tf.nest.map_structure(
            lambda x: self._strategy.reduce("SUM", x, axis=None), per_replica
        )
        return sums, loss, tf.linalg.global_norm(list(sums.values()))

    def _gradients(self, batch: Batch, step: Step) -> tuple[Tensors, Loss]:
        with using(self._devices.hardware):
            if self._devices.hardware.devices:
                # A tape would leave every layer's backward pass on the first device.
                loss = self._objective.loss(self._model, batch, step)
                found = tf.compat.v1.gradients(
                    loss.total,
                    list(self._weights.values()),
                    colocate_gradients_with_ops=True,
                    unconnected_gradients="zero",
                )
                gradients = dict(zip(self._weights, found, strict=True))
            else:
                with tf.GradientTape() as tape:
                    loss = self._objective.loss(self._model, batch, step)
                gradients = tape.gradient(loss.total, self._weights, unconnected_gradients="zero")
        # An embedding's gradient comes as slices.
        return {name: tf.convert_to_tensor(value) for name, value in gradients.items()}, loss

    def _copy_to_replicas(self) -> None:
        for first, *others in self._copies.values():
            for other in others:
                other.assign(first)
