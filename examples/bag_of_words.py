"""A whole, if feeble, translator in a file of one's own."""

import tensorflow as tf

import tfnmt
from tfnmt.layers.embeddings import Embeddings, VocabularySizes
from tfnmt.layers.linear import Linear
from tfnmt.layers.shapes import reshape, sizes_of
from tfnmt.models.interface import TranslationModel


@tfnmt.register
class BagOfWords(TranslationModel):
    """Predicts each piece from the one before it and the mean of the source."""

    takes_packed_rows = False

    def __init__(self, sizes: VocabularySizes, width: int = 64) -> None:
        super().__init__()
        self.width = width
        self.embeddings = Embeddings(sizes, width, tied=True)
        self.mix = Linear(width, width)

    def encode(self, source, noise=None):
        rows = self.embeddings.embed_source(source, noise)
        rows = reshape(rows, [*sizes_of(source["ids"]), self.width])
        real = tf.expand_dims(tf.cast(source["segments"], tf.float32), 2)
        return {"mean": tf.reduce_sum(rows * real, 1) / tf.maximum(tf.reduce_sum(real, 1), 1)}

    def initial_state(self, memory, beam, max_length):
        return {}

    def decode(self, target, memory, state, noise=None):
        batch, beam, length = sizes_of(target["ids"])
        rows = reshape(
            self.embeddings.embed_target(target["ids"]), [batch, beam * length, self.width]
        )
        outputs = tf.tanh(self.mix.over(rows + tf.expand_dims(memory["mean"], 1)))
        return self._decoded(outputs, None, target, memory, state)
