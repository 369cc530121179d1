"""A lexical shortlist: each sentence's search scores only the pieces that it may need."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tfnmt.layers.shapes import sizes_of
from tfnmt.search.scoring import impossible_where
from tfnmt.text.special_ids import END, PAD

TRANSLATIONS_PER_PIECE = 16
COMMON_PIECES = 256  # more than the choices of the widest beam


@dataclass(frozen=True)
class Shortlist:
    """A sentence may use the common pieces, and the likely translations of its own."""

    translations: np.ndarray  # [source pieces, n] target ids, filled up with END
    is_common: np.ndarray  # [V]

    def pieces_for(self, source_ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The N pieces that any sentence of [B, S] may use, and a bias [B, N] for the logits.

        One product then serves the batch, and the bias still confines each sentence to its own.
        """
        batch, _ = sizes_of(source_ids)
        size = len(self.is_common)
        # Half the file size of int32.
        stored = self.translations.astype(np.int16 if size <= 2**15 else np.int32)
        wanted = tf.cast(tf.gather(stored, source_ids), tf.int32)  # [B, S, n]
        indices = tf.reshape(wanted + tf.reshape(tf.range(batch) * size, [-1, 1, 1]), [-1, 1])
        votes = tf.scatter_nd(indices, tf.ones(tf.size(indices)), [batch * size])
        votes = tf.reshape(votes, [-1, size]) + self.is_common.astype(np.float32)
        pieces = tf.reshape(tf.cast(tf.where(tf.reduce_max(votes, 0) > 0), tf.int32), [-1])
        return pieces, impossible_where(tf.gather(votes, pieces, axis=1) < 1)


def build_shortlist(
    translations: np.ndarray,
    target_counts: np.ndarray,
    shared_vocabulary: bool,
    common: int = COMMON_PIECES,
) -> Shortlist:
    """`translations` is PAD-filled, and `target_counts` [V] counts the target side's pieces."""
    if shared_vocabulary:
        # Names and numbers are copied, whether or not training saw them.
        itself = np.arange(len(translations))[:, None]
        translations = np.concatenate([itself, translations[:, :-1]], axis=1)
    translations = np.where(translations == PAD, END, translations)
    translations[PAD] = END
    # Function words often translate nothing in the source.
    is_common = np.argsort(np.argsort(-target_counts, kind="stable")) < common
    is_common[END] = True
    return Shortlist(translations, is_common)
