"""Gradients as flat vectors, so that adding them up takes one operation, not hundreds."""

import math
from collections import defaultdict

import tensorflow as tf

from tfnmt.training.objectives import Loss
from tfnmt.training.optimizer import Tensors

Packs = list[tf.Tensor]


class Packer:
    """Makes one pack, or with `by_device` one for each device that holds some of `weights`.

    The loss's sums travel at the end of the first. Packing stays outside XLA, which would compile
    a kernel of its own for each offset.
    """

    def __init__(self, weights: Tensors, by_device: bool) -> None:
        self._shapes: dict[str, dict[str, tf.TensorShape]] = defaultdict(dict)
        for name, weight in weights.items():
            self._shapes[weight.device if by_device else ""][name] = weight.shape
        self.metric_names: list[str] = []  # known once `pack` has been traced

    def pack(self, gradients: Tensors, loss: Loss) -> Packs:
        self.metric_names = list(loss.metrics)
        sums = [loss.total, loss.weight, *loss.metrics.values()]
        packs: Packs = []
        for device, names in self._shapes.items():
            with tf.device(device):
                tensors = [gradients[name] for name in names] + ([] if packs else sums)
                packs.append(tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0))
        return packs

    def added(self, packs: Packs, others: Packs) -> Packs:
        sums = []
        for device, pack, other in zip(self._shapes, packs, others, strict=True):
            with tf.device(device):
                sums.append(pack + other)
        return sums

    def unpack(self, packs: Packs) -> tuple[Tensors, Loss]:
        gradients: dict[str, tf.Tensor] = {}
        rests = []
        for (device, shapes), pack in zip(self._shapes.items(), packs, strict=True):
            with tf.device(device):
                *flat, rest = tf.split(pack, [*map(math.prod, shapes.values()), -1])
                gradients |= dict(zip(shapes, map(tf.reshape, flat, shapes.values()), strict=True))
                rests.append(rest)
        total, weight, *metrics = tf.unstack(rests[0])
        return gradients, Loss(total, weight, dict(zip(self.metric_names, metrics, strict=True)))

    def norm(self, packs: Packs) -> tf.Tensor:
        """Of all the gradients."""
        squares = []
        for (device, shapes), pack in zip(self._shapes.items(), packs, strict=True):
            with tf.device(device):
                size = sum(map(math.prod, shapes.values()))
                squares.append(tf.reduce_sum(tf.square(pack[:size])))
        return tf.sqrt(tf.add_n(squares))
