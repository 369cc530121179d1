"""What training minimises."""

import abc
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import read_shard
from tfnmt.layers.noise import Noise
from tfnmt.models.interface import Features, TranslationModel
from tfnmt.training.cross_entropy import smoothed_cross_entropy
from tfnmt.training.options import require_positive, require_within
from tfnmt.training.sampled_softmax import Candidates, sample_candidates


class Batch(NamedTuple):
    """Rows of sentence pairs; every tensor is [B, length]."""

    source: Features
    target: Features  # its ids open with START
    labels: tf.Tensor  # the piece after each target id


class Step(NamedTuple):
    """Where in the run a loss is taken."""

    seed: tf.Tensor  # differs between runs, steps and replicas
    progress: tf.Tensor  # from 0 to 1


class Loss(NamedTuple):
    """Sums, not means, so that replicas add up. The update follows `total / weight`."""

    total: tf.Tensor
    weight: tf.Tensor
    metrics: dict[str, tf.Tensor]  # reported per unit of weight, as the loss is


class Objective(abc.ABC):
    """A loss in two stages, of which XLA compiles the second."""

    def adapt(self, data: PreparedData) -> None:  # noqa: B027
        """Learns what it needs of the corpus, once, before the first step."""

    def prepare(self, model: TranslationModel, batch: Batch) -> Batch:
        """The work that needs no gradient, and that XLA need not be able to compile."""
        return batch

    @abc.abstractmethod
    def loss(self, model: TranslationModel, batch: Batch, step: Step) -> Loss:
        """The loss of one replica's rows."""


@dataclass
class CrossEntropy(Objective):
    """Maximum likelihood of the references."""

    label_smoothing: float = 0.1
    # Scores this many pieces and not the whole vocabulary, though always more than a replica has
    # labels.
    softmax_sample: int | None = None
    # R-Drop's alpha (Liang et al. 2021): each row passes twice, under different dropout, and the
    # two predictions are pulled together.
    r_drop: float = 0.0
    # Averages over sentences and not pieces, which GNMT's rate and clipping norm assume.
    per_sentence: bool = False

    def __post_init__(self) -> None:
        require_within(self, 0, 0.9, "label_smoothing")
        require_within(self, 0, 100, "r_drop")
        require_positive(self, "softmax_sample")

    def adapt(self, data: PreparedData) -> None:
        if self.softmax_sample:
            # Shards are shuffled, so one gives the frequencies well enough.
            labels = [piece for record in read_shard(data.shards[0]) for piece in record.target_ids]
            self._piece_counts = np.bincount(labels, minlength=data.vocabulary.target.size)

    def loss(self, model: TranslationModel, batch: Batch, step: Step) -> Loss:
        real = tf.cast(tf.reshape(batch.target["segments"], [-1]) > 0, tf.float32)  # [N = B * T]
        opening = tf.cast(tf.reshape(batch.target["positions"], [-1]) == 0, tf.float32)
        weight = tf.reduce_sum(real * opening if self.per_sentence else real)
        noise = Noise(step.seed, step.progress)
        pieces, multiples, labels = self._candidates(tf.reshape(batch.labels, [-1]), noise)
        if not self.r_drop:
            logits = _logits(model, batch, pieces, noise)
            losses = smoothed_cross_entropy(logits, labels, self.label_smoothing, multiples)
            return Loss(tf.reduce_sum(losses * real), weight, {})

        twice, labels = tf.nest.map_structure(lambda x: tf.concat([x, x], 0), (batch, labels))
        logits = _logits(model, twice, pieces, noise)
        losses = smoothed_cross_entropy(logits, labels, self.label_smoothing, multiples)
        if multiples is not None:
            logits += tf.math.log(multiples)
        first, second = tf.split(tf.nn.log_softmax(logits), 2)
        # KL(p, q) + KL(q, p). The paper adds half of it to the sum of the two passes' losses.
        both_ways = tf.reduce_sum((tf.exp(first) - tf.exp(second)) * (first - second), axis=-1)
        divergence = tf.reduce_sum(both_ways * real) / 2
        both_losses = tf.reduce_sum(tf.reshape(losses, [2, -1]) * real)
        return Loss(
            (both_losses + self.r_drop * divergence) / 2, weight, {"divergence": divergence}
        )

    def _candidates(self, labels: tf.Tensor, noise: Noise) -> Candidates:
        """A sample of the vocabulary; `pieces` and `weights` are None for all of it."""
        if self.softmax_sample:
            count = max(self.softmax_sample, labels.shape[0] + 1)
            if count < len(self._piece_counts):
                return sample_candidates(labels, self._piece_counts, count, noise)
        return Candidates(None, None, labels)


def _logits(
    model: TranslationModel, batch: Batch, pieces: tf.Tensor | None, noise: Noise
) -> tf.Tensor:
    """[B * T, pieces]"""
    memory = model.encode(batch.source, noise)
    if pieces is not None:
        memory |= model.restricted_output(pieces)
    target = {name: feature[:, None] for name, feature in batch.target.items()}  # [B, 1, T]
    logits = model.decode(target, memory, None, noise).logits
    return tf.reshape(logits, [-1, logits.shape[-1]])
