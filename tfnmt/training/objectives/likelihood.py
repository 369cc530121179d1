"""Maximum likelihood of the references."""

from dataclasses import dataclass

import tensorflow as tf

from tfnmt.config.options import require_positive, require_within
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import as_rows
from tfnmt.models.base import Model
from tfnmt.models.interface import Decoded, TranslationModel
from tfnmt.models.matches import of_matches
from tfnmt.training.objectives import Batch, Loss, Objective, Step, two_way
from tfnmt.training.objectives.cross_entropy import shared_out_cross_entropy
from tfnmt.training.objectives.matching import memory_gain
from tfnmt.training.objectives.sampled_softmax import Candidates, SoftmaxSampler


@dataclass
class CrossEntropy(Objective):
    """For a two-way model it covers both decoders, each beside the other's own translation."""

    label_smoothing: float = 0.1
    # Scores this many pieces and not the whole vocabulary, though always more than a replica has
    # labels.
    softmax_sample: int | None = None
    # R-Drop's alpha (Liang et al. 2021): each row passes twice, under different dropout, and the
    # two predictions are pulled together.
    r_drop: float = 0.0
    # Averages over sentences and not pieces, which GNMT's rate and clipping norm assume.
    per_sentence: bool = False
    # The weight of a second cross-entropy, of the attention against word alignments.
    guided_alignment: float = 0.0

    teaches_matches = True

    def __post_init__(self) -> None:
        require_within(self, 0, 0.9, "label_smoothing")
        require_within(self, 0, 100, "r_drop", "guided_alignment")
        require_positive(self, "softmax_sample")

    @property
    def needs_alignments(self) -> bool:
        return self.guided_alignment > 0

    def check(self, model: Model) -> None:
        super().check(model)
        if self.guided_alignment and (model.two_way or getattr(model, "attention", True) is None):
            raise UserError("CrossEntropy.guided_alignment needs one decoder, with attention")

    def adapt(self, model: Model, data: PreparedData) -> None:
        self._sampler = SoftmaxSampler(data, self.softmax_sample)
        self._own_translations = two_way.OwnTranslations(model) if model.two_way else None

    def prepare(self, model: Model, batch: Batch, seed: int) -> Batch:
        return self._own_translations.added_to(batch) if self._own_translations else batch

    def loss(self, model: Model, batch: Batch, step: Step) -> Loss:
        noise = Noise(step.seed, step.progress)
        given = batch
        candidates = self._sampler.candidates(tf.reshape(batch.labels, [-1]), noise)
        batch = batch._replace(labels=tf.reshape(candidates.labels, batch.labels.shape))
        real = tf.cast(batch.target["segments"] > 0, tf.float32)
        opening = tf.cast(batch.target["positions"] == 0, tf.float32)
        weight = tf.reduce_sum(real * opening if self.per_sentence else real)
        if self.r_drop:
            batch = tf.nest.map_structure(lambda x: tf.concat([x, x], 0), batch)
        decoded, labels = _decoded(model, batch, candidates, noise)

        # Each piece counts once, however many passes and directions predict it.
        counts = tf.cast(batch.target["segments"] > 0, tf.float32)
        counts = tf.broadcast_to(counts[:, None], labels.shape)
        counts *= real.shape.num_elements() / counts.shape.num_elements()  # [B, K, T]
        shares = decoded.logit_shares or [as_rows(decoded.logits)]
        losses = shared_out_cross_entropy(
            shares, tf.reshape(labels, [-1]), self.label_smoothing, candidates.weights
        )
        total, metrics = tf.reduce_sum(losses * tf.reshape(counts, [-1])), {}
        if self.r_drop:
            metrics["divergence"] = _divergence(decoded.logits, candidates, counts)
            total += self.r_drop * metrics["divergence"] / 2
        if self.guided_alignment and decoded.attention is not None:
            links = batch.extras["links"][:, None]
            wanted = links / tf.maximum(tf.reduce_sum(links, 3, keepdims=True), 1)
            misses = -tf.reduce_sum(wanted * tf.math.log(decoded.attention + 1e-6), 3)
            metrics["alignment_loss"] = tf.reduce_sum(misses * counts)
            total += self.guided_alignment * metrics["alignment_loss"]
        if of_matches(batch.extras):
            gain, metrics["memory_gain"] = memory_gain(model, given, noise)
            total -= gain - tf.stop_gradient(gain)  # The loss that is reported is the translator's.
        return Loss(total, weight, metrics)


def _decoded(
    model: TranslationModel, batch: Batch, candidates: Candidates, noise: Noise
) -> tuple[Decoded, tf.Tensor]:
    """The logits [B, K, T, candidates], and their labels. K is the model's directions."""
    memory = model.encode(batch.source, noise)
    if candidates.pieces is not None:
        memory |= model.restricted_output(candidates.pieces)
    if model.two_way:
        logits, labels = two_way.logits_and_labels(model, batch, memory, noise)
        return Decoded(logits, None, None), labels
    target = {name: feature[:, None] for name, feature in batch.target.items()}
    return model.decode(target, memory, None, noise), batch.labels[:, None]


def _divergence(logits: tf.Tensor, candidates: Candidates, counts: tf.Tensor) -> tf.Tensor:
    """Half of KL(p, q) + KL(q, p) between the batch's two halves, summed over the pieces."""
    if candidates.weights is not None:
        logits += tf.math.log(candidates.weights)
    first, second = tf.split(tf.nn.log_softmax(logits), 2)
    both_ways = tf.reduce_sum((tf.exp(first) - tf.exp(second)) * (first - second), axis=-1)
    return tf.reduce_sum(both_ways * tf.split(counts, 2)[0])
