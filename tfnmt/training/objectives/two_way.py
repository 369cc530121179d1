"""Trains two decoders that read each other, without letting either read its answer.

Past the middle of a sentence, the other direction's reference holds the very piece to predict.
So each decoder's partner reads the model's own translation instead (Zhou, Zhang and Zong 2019),
which is made afresh for each batch, as a search would make it.
"""

import numpy as np
import tensorflow as tf

from tfnmt.layers.noise import Noise
from tfnmt.models.base import source_ids_of
from tfnmt.models.interface import Memory, TwoWayModel
from tfnmt.search.greedy import greedy_search
from tfnmt.search.options import SearchOptions
from tfnmt.search.two_way import TwoWayStepper
from tfnmt.text.special_ids import END, PAD, START
from tfnmt.training.objectives import Batch

_OWN = "own_translations"


class OwnTranslations:
    def __init__(self, model: TwoWayModel) -> None:
        self._model = model
        self._translate = tf.function(self._both_ways, autograph=False)

    def added_to(self, batch: Batch) -> Batch:
        """With each direction's greedy translation [B, 2, T]. The references play no part."""
        found = self._translate(source_ids_of(batch.source)).numpy()
        return batch._replace(extras=batch.extras | {_OWN: found})

    def _both_ways(self, source_ids: np.ndarray) -> tf.Tensor:
        rows, length = source_ids.shape
        options = SearchOptions(1, length_ratio=0, length_margin=length)
        stepper = TwoWayStepper(self._model, source_ids, options, apart=True)
        return tf.reshape(greedy_search(stepper, options, False).ids, [rows, 2, length])


def logits_and_labels(
    model: TwoWayModel, batch: Batch, memory: Memory, noise: Noise
) -> tuple[tf.Tensor, tf.Tensor]:
    """[B, 2, T, V] and [B, 2, T], for one sentence a row."""
    positions = tf.range(batch.labels.shape[1])
    words = tf.reduce_sum(batch.target["segments"], 1, keepdims=True) - 1

    def with_reversal(rows: tf.Tensor, first_word: int) -> tf.Tensor:
        is_word = (positions >= first_word) & (positions < first_word + words)
        mirrored = tf.where(is_word, 2 * first_word + words - 1 - positions, positions)
        return tf.stack([rows, tf.gather(rows, mirrored, batch_dims=1)], 1)

    target = {name: tf.stack([feature] * 2, 1) for name, feature in batch.target.items()}
    target["ids"] = with_reversal(batch.target["ids"], 1)
    own = tf.pad(batch.extras[_OWN][:, :, :-1], [[0, 0], [0, 0], [1, 0]], constant_values=START)
    partner = {"ids": own, "segments": tf.cast((own != PAD) & (own != END), tf.int32)}
    return model.decode_both(target, partner, memory, noise), with_reversal(batch.labels, 0)
