"""GNMT's mixed objective: the expected reward of sampled translations, and some likelihood."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tfnmt.config.options import require_within
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.evaluation.rewards import RewardName, reward_function
from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import as_rows
from tfnmt.models.base import Model, source_ids_of
from tfnmt.search.options import Sampling, SearchOptions
from tfnmt.search.sampling import draws_for, sample_ids
from tfnmt.search.scoring import impossible_where
from tfnmt.text.special_ids import COPY, END, START, UNKNOWN
from tfnmt.training.objectives import Batch, Loss, Objective, Step
from tfnmt.training.objectives.cross_entropy import smoothed_cross_entropy

_ROOM_TO_RUN_ON = 1.15  # A sample may be this much longer than its row.


@dataclass
class Reinforce(Objective):
    """loss = likelihood_weight * -log P(reference) - expected reward, for each sentence.

    The policy is the model at `temperature`, without dropout, and the gradient is unbiased for it.
    """

    reward: RewardName = "bleu"
    samples: int = 15
    likelihood_weight: float = 0.017
    # A model trained with label smoothing samples a random piece one time in ten at 1.
    temperature: float = 1.0

    takes_packed_rows = False

    def __post_init__(self) -> None:
        require_within(self, 2, 256, "samples")
        require_within(self, 0, 1000, "likelihood_weight")
        self._sampling = Sampling(self.temperature)

    def check(self, model: Model) -> None:
        super().check(model)
        if model.two_way:
            raise UserError("RL cannot train the bidirectional model: its decoders cannot sample")

    def adapt(self, model: Model, data: PreparedData) -> None:
        self._target = data.vocabulary.target
        self._reward = reward_function(self.reward, [pair.reference for pair in data.dev_pairs()])
        self._sample = tf.function(self._sampled, autograph=False)

    def prepare(self, model: Model, batch: Batch, seed: int) -> Batch:
        source_ids = source_ids_of(batch.source)
        length = round(_ROOM_TO_RUN_ON * batch.labels.shape[1])
        samples = self._sample(
            model, source_ids, draws_for(source_ids, self.samples, length, [seed])
        )
        samples = samples.numpy() * batch.target["segments"][:, :1, None]  # none for an empty row
        rewards = [
            self._reward(list(map(self._target.decode, rows)), self._target.decode(reference))
            for rows, reference in zip(samples.tolist(), batch.labels.tolist(), strict=True)
        ]
        extras = {"samples": samples, "rewards": np.array(rewards, np.float32)}
        return batch._replace(extras=batch.extras | extras)

    def loss(self, model: Model, batch: Batch, step: Step) -> Loss:
        samples, rewards = batch.extras["samples"], batch.extras["rewards"]  # [B, m, T] and [B, m]
        reference = tf.pad(batch.labels, [[0, 0], [0, samples.shape[2] - batch.labels.shape[1]]])
        labels = tf.concat([reference[:, None], samples], 1)
        real = tf.cast(labels > 0, tf.int32)
        target = {
            "ids": tf.pad(labels[:, :, :-1], [[0, 0], [0, 0], [1, 0]], constant_values=START)
            * real,
            "positions": real * tf.range(labels.shape[2]),
            "segments": real,
        }
        noise = Noise(step.seed, drops=False)
        logits = model.decode(target, model.encode(batch.source, noise), None, noise).logits
        is_sample = tf.range(self.samples + 1)[:, None, None] > 0
        policy = tf.where(is_sample, self._as_sampled(logits), logits)
        losses = smoothed_cross_entropy(as_rows(policy), tf.reshape(labels, [-1]), 0.0)
        surprises = tf.reduce_sum(tf.reshape(losses, labels.shape) * tf.cast(real, tf.float32), 2)

        # The mean includes the sample itself, which m - 1 in place of m makes up for.
        advantages = (rewards - tf.reduce_mean(rewards, 1, keepdims=True)) / (self.samples - 1)
        is_sentence = tf.cast(real[:, 0, 0], tf.float32)
        likelihood = tf.reduce_sum(surprises[:, 0])
        reward = tf.reduce_sum(tf.reduce_mean(rewards, 1) * is_sentence)
        surrogate = tf.reduce_sum(advantages * surprises[:, 1:])
        # The surrogate has the reward's gradient, and a value that means nothing.
        total = (
            self.likelihood_weight * likelihood - reward + surrogate - tf.stop_gradient(surrogate)
        )
        return Loss(
            total, tf.reduce_sum(is_sentence), {"reward": reward, "likelihood_loss": likelihood}
        )

    def _sampled(self, model: Model, source_ids: tf.Tensor, draws: tf.Tensor) -> tf.Tensor:
        options = SearchOptions(
            1,
            length_ratio=0,
            length_margin=draws.shape[2],
            copy_unknowns=not self._target.is_lossless,
        )
        ids = sample_ids(model, source_ids, options, self._sampling, draws).ids
        return tf.where(ids >= COPY, UNKNOWN, ids)

    def _as_sampled(self, logits: tf.Tensor) -> tf.Tensor:
        """The sampler's own distribution: tempered, with no reserved piece and no END at first."""
        pieces, is_first = np.arange(logits.shape[3]), np.arange(logits.shape[2])[:, None] == 0
        forbidden = pieces < END + is_first
        forbidden[:, UNKNOWN] = self._target.is_lossless
        return logits / self.temperature + impossible_where(forbidden)
