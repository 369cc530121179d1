"""Predicting monolingual text, from its start and from its end."""

from dataclasses import dataclass

import tensorflow as tf

from tfnmt.config.options import require_positive
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.layers.noise import Noise
from tfnmt.models.base import Model
from tfnmt.models.elmo import Elmo
from tfnmt.text.special_ids import START
from tfnmt.training.objectives import Batch, Loss, Objective, Step
from tfnmt.training.objectives.cross_entropy import smoothed_cross_entropy
from tfnmt.training.objectives.sampled_softmax import SoftmaxSampler

DIRECTIONS = ("forward", "backward")


@dataclass
class LanguageModelling(Objective):
    """A batch holds each sentence on both sides."""

    softmax_sample: int | None = None  # as in CrossEntropy

    is_monolingual = True

    def __post_init__(self) -> None:
        require_positive(self, "softmax_sample")

    def check(self, model: Model) -> None:
        if not isinstance(model, Elmo):
            raise UserError("LanguageModelling trains Recipe.model = @Elmo, and no translator")

    def adapt(self, model: Model, data: PreparedData) -> None:
        self._sampler = SoftmaxSampler(data, self.softmax_sample)

    def loss(self, model: Model, batch: Batch, step: Step) -> Loss:
        noise = Noise(step.seed, step.progress)
        # The backward model's labels are the forward model's, with START in place of END.
        pieces, weights, indices = self._sampler.candidates(
            tf.concat([[START], tf.reshape(batch.labels, [-1])], 0), noise
        )
        ahead = tf.reshape(indices[1:], batch.labels.shape)
        back = tf.where(batch.target["positions"] == 0, indices[0], tf.roll(ahead, 1, 1))
        return summed_losses(
            batch, model.logits(batch.target, batch.source, pieces, noise), (ahead, back), weights
        )


def summed_losses(
    batch: Batch,
    logits: tuple[tf.Tensor, tf.Tensor],
    labels: tuple[tf.Tensor, tf.Tensor],
    weights: tf.Tensor | None = None,
) -> Loss:
    """The mean of the two directions' losses, and each one as a metric."""
    real = tf.cast(tf.reshape(batch.target["segments"], [-1]) > 0, tf.float32)
    metrics = {
        f"{name}_loss": tf.reduce_sum(
            real * smoothed_cross_entropy(x, tf.reshape(y, [-1]), 0.0, weights)
        )
        for name, x, y in zip(DIRECTIONS, logits, labels, strict=True)
    }
    return Loss(tf.add_n(list(metrics.values())) / 2, tf.reduce_sum(real), metrics)
