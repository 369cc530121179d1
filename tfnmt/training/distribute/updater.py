"""One training step: gradients on every replica, their sum, and the update, all on the devices."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.config.options import Training
from tfnmt.layers.hardware import using
from tfnmt.models.base import Model
from tfnmt.runs.checkpoints import Arrays, assign
from tfnmt.training.distribute.devices import Devices
from tfnmt.training.distribute.memory import tokens_that_fit
from tfnmt.training.distribute.packs import Packer, Packs
from tfnmt.training.objectives import Batch, Loss, Objective, Step
from tfnmt.training.optimizer import Optimizer, Tensors

Placed = list[list[Batch]]  # for each turn, each replica's rows on its device


class Plan(NamedTuple):
    """What a step needs to know of the run."""

    step: int  # counted from 0, skipped ones included
    progress: float
    rate: float
    uses_sgd: bool = False
    # Below 1 for a part-empty batch, whose few pairs would otherwise weigh as much as a full one.
    strength: float = 1.0


class Outcome(NamedTuple):
    step: int
    weight: float
    metrics: dict[str, float]  # "loss", "gradient_norm" and the objective's own, all per weight

    @property
    def finite(self) -> bool:
        """Whether the update was safe, and so was made."""
        return all(map(math.isfinite, self.metrics.values()))


class Updater:
    """XLA compiles the gradients once for each batch shape, and the update once.

    One all-reduce gives every replica the summed gradients, and each makes the same update.
    Logical CPU devices share their cores, so there the first makes it and the others copy it.
    """

    def __init__(
        self, model: Model, objective: Objective, options: Training, devices: Devices
    ) -> None:
        """`model` must have been built in the scope of the devices' strategy and hardware."""
        self._model, self._objective, self._options = model, objective, options
        self._devices, self._strategy = devices, devices.strategy
        share = options.batch_tokens / self._strategy.num_replicas_in_sync
        memory = devices.team.gather([devices.memory]).min()
        most = options.device_tokens or (tokens_that_fit(model, memory) if memory else share)
        self._turns = math.ceil(share / most)
        self.device_tokens = math.ceil(share / self._turns)
        # A worker's batch is cut into this many: one for each of its replicas, at each turn.
        self.portions = self._turns * devices.local_replicas

        named = {name: w for name, w in model.named_weights().items() if w.trainable}
        self._weights = {name: weight.value for name, weight in named.items()}
        copies = map(self._strategy.experimental_local_results, self._weights.values())
        self._copies = [dict(zip(named, own, strict=True)) for own in zip(*copies, strict=True)]
        self._replica_devices = [next(iter(own.values())).device for own in self._copies]
        hidden = {id(matrix) for matrix in model.hidden_matrices()}
        matrices = [name for name, weight in named.items() if id(weight) in hidden]
        updated = self._copies[:1] if devices.shares_cores else self._copies
        self._optimizers = [Optimizer(own, matrices, options) for own in updated]
        self.optimizer = self._optimizers[0]

        self._packer = Packer(self._copies[0], by_device=bool(devices.hardware.devices))
        self._first_seed = int(np.random.default_rng(options.seed).integers(2**32))
        self._pending: list[tuple[int, Any]] = []
        compiled = tf.function(jit_compile=devices.compiles, autograph=False)
        self._compiled_gradients = compiled(self._gradients)
        self._compiled_descent = compiled(self._descend)
        # Workers have batches of different shapes, so the sum over them is traced apart.
        self.take_turn = tf.function(self._take_turn, autograph=False)
        self.finish = tf.function(self._finish, autograph=False)

    def restore(self, slots: Arrays, updates: int, origin: Path) -> None:
        for optimizer in self._optimizers:
            assign(optimizer.slots, slots, origin)
            optimizer.updates.assign(updates)

    def place(self, batch: Batch) -> Placed:
        """Copies the rows to the devices that will take them. Any thread may call it."""
        size, count = len(batch.labels) // self.portions, len(self._replica_devices)

        def portion(number: int) -> Batch:
            def copied(feature: np.ndarray) -> tf.Tensor:
                rows = np.asarray(feature[number * size : (number + 1) * size])
                # TensorFlow keeps an int32 tensor in the host's memory, whatever its device.
                return tf.constant(rows.view(np.uint32) if rows.dtype == np.int32 else rows)

            with tf.device(self._replica_devices[number % count]):
                return tf.nest.map_structure(copied, batch)

        portions = list(map(portion, range(self.portions)))
        return [portions[first : first + count] for first in range(0, self.portions, count)]

    def update(self, batch: Batch, plan: Plan, placed: Placed | None = None) -> None:
        """Starts the update, which the devices skip if a gradient is not finite.

        `placed` is `place(batch)`, if that was done ahead.
        """
        prepared = self._objective.prepare(self._model, batch, self._first_seed + plan.step)
        turns = placed if placed and prepared is batch else self.place(prepared)
        steps = [self.step_of(plan, turn) for turn in range(self._turns)]
        scalars = tf.constant([plan.strength, plan.rate], tf.float32)
        self._pending.append((plan.step, self._launch(turns, steps, scalars, plan.uses_sgd)))

    def outcomes(self, wait_for_all: bool = True) -> list[Outcome]:
        """Of the updates since the last call. Only this waits for the devices."""
        pending, self._pending = self._pending, []
        return [self._outcome(step, report) for step, report in pending]

    def gradients(self, batch: Batch, step: Step) -> Packs:
        """Of one replica's placed rows."""
        return self._packer.pack(*self._compiled_gradients(batch, step))

    def descend(self, packs: Packs, scalars: tf.Tensor, uses_sgd: bool, replica: int) -> tf.Tensor:
        """Updates a replica from the summed packs. Returns the numbers of an `Outcome`."""
        return self._compiled_descent(packs, self._packer.unpack(packs), scalars, uses_sgd, replica)

    def _gradients(self, batch: Batch, step: Step) -> tuple[Tensors, Loss]:
        batch = tf.nest.map_structure(
            lambda rows: tf.cast(rows, tf.int32) if rows.dtype == tf.uint32 else rows, batch
        )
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

    def _descend(
        self,
        packs: Packs,
        unpacked: tuple[Tensors, Loss],
        scalars: tf.Tensor,
        uses_sgd: bool,
        replica: int,
    ) -> tf.Tensor:
        (gradients, loss), norm = unpacked, self._packer.norm(packs)
        strength, rate = tf.unstack(scalars)
        scale = strength / loss.weight
        if (limit := self._options.clip_norm) is not None:
            scale = scale * limit / tf.maximum(norm * scale, limit)
        means = tf.stack([loss.total, norm, *loss.metrics.values()]) / loss.weight
        is_finite = tf.reduce_all(tf.math.is_finite(means))
        self._optimizers[replica].apply(gradients, scale, rate, uses_sgd, is_finite)
        return tf.concat([[loss.weight], means], 0)

    def _launch(self, turns: Placed, steps: list[Step], scalars: tf.Tensor, uses_sgd: bool) -> Any:
        packs = None
        for portions, step in zip(turns, steps, strict=True):
            packs = self.take_turn(portions, step, packs)
        return self.finish(packs, scalars, uses_sgd)

    def _outcome(self, step: int, report: tf.Tensor) -> Outcome:
        weight, *means = np.asarray(report).tolist()
        names = "loss", "gradient_norm", *self._packer.metric_names
        return Outcome(step, weight, dict(zip(names, means, strict=True)))

    def step_of(self, plan: Plan, turn: int) -> Step:
        number = (plan.step * self._turns + turn) * self._strategy.num_replicas_in_sync
        return Step(
            tf.constant(self._first_seed + number, tf.int64), tf.constant(plan.progress, tf.float32)
        )

    def _take_turn(self, portions: list[Batch], step: Step, so_far: Packs | None) -> Packs:
        """Each replica's gradients, added to its own `so_far`."""

        def on_replica(rows: Batch, before: Packs | None) -> Packs:
            replica = tf.cast(
                tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int64
            )
            packs = self.gradients(rows, step._replace(seed=step.seed + replica))
            return packs if before is None else self._packer.added(before, packs)

        shares = self._strategy.experimental_distribute_values_from_function(
            lambda context: portions[context.replica_id_in_sync_group % len(portions)]
        )
        return self._strategy.run(on_replica, (shares, so_far))

    def _finish(self, packs: Packs, scalars: tf.Tensor, uses_sgd: bool) -> tf.Tensor:
        if self._strategy.num_replicas_in_sync > 1:
            packs = self._strategy.run(_all_reduce, (packs,))
        sums, reports = self._strategy.experimental_local_results(packs), []
        for replica in range(len(self._optimizers)):
            with tf.device(self._replica_devices[replica]):
                reports.append(self.descend(sums[replica], scalars, uses_sgd, replica))
        for others in self._copies[len(self._optimizers) :]:
            for name, other in others.items():
                other.assign(self._copies[0][name])
        return reports[0]


def _all_reduce(packs: Packs) -> Packs:
    # The identity gives a function's argument the replica's device, which the sum must know.
    return tf.distribute.get_replica_context().all_reduce("SUM", list(map(tf.identity, packs)))
