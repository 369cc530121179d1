"""Chooses the devices that train, and how the work is laid out over them."""

import contextlib
import functools
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.config.options import Training
from tfnmt.errors import UserError
from tfnmt.layers.hardware import Hardware
from tfnmt.training.distribute.cluster import Cluster
from tfnmt.training.distribute.memory import grow_memory_as_needed, least_memory
from tfnmt.training.input.mixing import Worker

# The GPUs from which each type is faster than float32: Ampere and Volta.
_PRODUCT_TYPES = (((8, 0), "bfloat16"), ((7, 0), "float16"))
_HOSTS_GROUP = 1000  # a key for collective ops, above those that a strategy takes

_logger = logging.getLogger(__name__)


class Team:
    """The processes that train together. Make it before TensorFlow runs any op."""

    def __init__(self, cluster: Cluster | None = None) -> None:
        grow_memory_as_needed()
        self.worker = cluster.worker if cluster else Worker()
        self.is_chief = self.worker.number == 0
        self.is_asynchronous = bool(cluster and cluster.is_asynchronous)
        self.strategy: tf.distribute.Strategy | None = None
        if cluster:
            _logger.info("Waiting for the rest of the cluster.")
            resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
            if cluster.is_asynchronous:
                self.strategy = tf.distribute.ParameterServerStrategy(resolver)
            else:
                kinds = tf.distribute.experimental.CommunicationImplementation
                kind = kinds.NCCL if tf.config.get_visible_devices("GPU") else kinds.RING
                options = tf.distribute.experimental.CommunicationOptions(implementation=kind)
                self.strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver, options)

    def gather(self, values: Sequence[float] = (0,)) -> np.ndarray:
        """Every worker's `values`, [workers, values]. Each waits here for all the others.

        Only the hosts take part, so none waits for its GPUs.
        """
        rows = np.zeros((self.worker.total, len(values)))
        rows[self.worker.number] = values
        if self.worker.total == 1:
            return rows
        with tf.device("CPU:0"):
            return tf.raw_ops.CollectiveReduceV2(
                input=rows,
                group_size=self.worker.total,
                group_key=_HOSTS_GROUP,
                instance_key=len(values),  # A key serves one shape.
                ordering_token=[],
                merge_op="Add",
                final_op="Id",
            ).numpy()

    @contextlib.contextmanager
    def failures_reported(self) -> Iterator[None]:
        try:
            yield
        except tf.errors.OpError as error:
            if self.strategy is None:
                raise
            raise UserError(
                f"the cluster failed ({error.message.strip().splitlines()[0][:200]}). Start every "
                "process again with the same command, and training goes on from the last checkpoint"
            ) from None


class Devices(NamedTuple):
    strategy: tf.distribute.Strategy
    hardware: Hardware
    team: Team
    memory: int = 0  # the bytes of a GPU; 0 without one
    shares_cores: bool = False  # whether the replicas are logical devices of one CPU

    @property
    def local_replicas(self) -> int:
        return self.strategy.num_replicas_in_sync // self.team.worker.total

    @property
    def compiles(self) -> bool:
        """XLA cannot reach a variable on another device."""
        return not (self.hardware.devices or self.team.is_asynchronous)


def choose_devices(options: Training, team: Team | None = None) -> Devices:
    """Every GPU if there are any, else the CPU as `options.cpu_replicas` devices.

    Call it before TensorFlow runs any op: after that, the CPU can no longer be split.
    """
    team = team or Team()
    gpus = tf.config.get_visible_devices("GPU")
    capabilities = [
        tf.config.experimental.get_device_details(gpu).get("compute_capability") for gpu in gpus
    ]
    hardware = Hardware(product_type=product_type(options.precision, capabilities))
    memory = least_memory("GPU") if gpus else 0
    if team.strategy is not None:
        if options.layout == "layers":
            raise UserError("Training.layout = 'layers' is for one machine; unset TF_CONFIG")
        return Devices(team.strategy, hardware, team, memory)
    names = (
        [d.name for d in tf.config.list_logical_devices("GPU")]
        if gpus
        else _cpus(options.cpu_replicas)
    )
    if len(names) > 1 and options.layout == "layers":
        hardware = hardware._replace(devices=tuple(names))
    if len(names) == 1 or hardware.devices:
        return Devices(tf.distribute.get_strategy(), hardware, team, memory)
    if gpus:
        return Devices(all_reducing_strategy(tuple(names)), hardware, team, memory)
    strategy = tf.distribute.MirroredStrategy(names, tf.distribute.ReductionToOneDevice())
    return Devices(strategy, hardware, team, shares_cores=True)


@functools.cache  # A second one would take the keys of the first one's collective ops.
def all_reducing_strategy(names: tuple[str, ...]) -> tf.distribute.Strategy:
    """Its sums are collective ops, which use NCCL on GPUs."""
    return tf.distribute.MirroredStrategy(names)


def product_type(precision: str, capabilities: Sequence[tuple[int, int] | None]) -> str:
    """`capabilities` are the GPUs' compute capabilities, of which the least decides."""
    if precision != "auto":
        return precision
    least = min((capability or (0, 0) for capability in capabilities), default=(0, 0))
    return next((kind for first, kind in _PRODUCT_TYPES if least >= first), "float32")


def serve() -> None:
    """Acts as a parameter server or its worker, until the process is ended."""
    grow_memory_as_needed()
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    server = tf.distribute.Server(
        resolver.cluster_spec(), resolver.task_type, resolver.task_id, resolver.rpc_layer or "grpc"
    )
    _logger.info(
        "Serving as %s %d, until this process is ended.", resolver.task_type, resolver.task_id
    )
    server.join()


def _cpus(count: int) -> list[str]:
    if count > 1:
        with contextlib.suppress(RuntimeError):  # The count below tells whether that mattered.
            tf.config.set_logical_device_configuration(
                tf.config.list_physical_devices("CPU")[0],
                [tf.config.LogicalDeviceConfiguration() for _ in range(count)],
            )
    names = [device.name for device in tf.config.list_logical_devices("CPU")]
    if len(names) < count:
        _logger.warning("TensorFlow has already run in this process, so one CPU device trains.")
    return names[: count if len(names) >= count else 1]
