"""The tables between piece ids and vectors."""

import abc
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfnmt.layers.base import Layer, serializable
from tfnmt.layers.hardware import device_count, on_device, product
from tfnmt.layers.initializers import Initializer, normal_with
from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import as_rows


@serializable
class VocabularySizes(NamedTuple):
    """All that a model needs to know of its vocabularies.

    Args:
        source: the number of source pieces.
        target: the number of target pieces.
        shared: whether an id means the same piece on both sides.
        source_pieces: each source piece's text, for the layers that read spellings.
        target_pieces: each target piece's.
        term_translations: the target ids of each dictionary term's translation, if it has them.
    """

    source: int
    target: int
    shared: bool
    source_pieces: Sequence[str] = ()
    target_pieces: Sequence[str] = ()
    term_translations: Sequence[Sequence[int]] = ()

    def get_config(self) -> dict[str, object]:
        return self._asdict()


class SourceEmbedding(Layer, abc.ABC):
    """Stands between the source's table and any model's encoder.

    Its constructor takes the pieces' names and the width.
    """

    @abc.abstractmethod
    def embed(
        self, source: Mapping[str, tf.Tensor], embeddings: "Embeddings", noise: Noise | None
    ) -> tf.Tensor:
        """Features of [B, S] to [B * S, width]."""

    def call(
        self, source: Mapping[str, tf.Tensor], embeddings: "Embeddings", noise: Noise | None = None
    ) -> tf.Tensor:
        return self.embed(source, embeddings, noise)


class Embeddings(Layer):
    """Source, target and output tables of [pieces, width], of which any may be one table.

    Args:
        sizes: of the vocabularies.
        width: of a vector.
        tied: one table for the target and the output, and for a source that shares the vocabulary.
        source_embedding: makes the source's vectors, in place of a plain look-up.
        initializer: by default rows are drawn with deviation width^-0.5, and look-ups scaled to 1.
    """

    def __init__(
        self,
        sizes: VocabularySizes,
        width: int,
        tied: bool,
        source_embedding: type[SourceEmbedding] | None = None,
        initializer: Initializer | None = None,
    ) -> None:
        super().__init__()
        self.scale = width**0.5 if initializer is None else 1.0
        draw = initializer or normal_with(width**-0.5)

        def table(name: str, size: int) -> keras.Variable:
            return self.add_weight((size, width), draw, name=name)

        self.target = table("target", sizes.target)
        self.own_source = None if tied and sizes.shared else table("source", sizes.source)
        self.own_output = None if tied else table("output", sizes.target)
        # Checkpoints store its weights under this name.
        self.source_part = (
            source_embedding(sizes.source_pieces, width) if source_embedding else None
        )

    @property
    def source_table(self) -> keras.Variable:
        return self.target if self.own_source is None else self.own_source

    @property
    def output_table(self) -> keras.Variable:
        return self.target if self.own_output is None else self.own_output

    def embed_source(self, source: Mapping[str, tf.Tensor], noise: Noise | None) -> tf.Tensor:
        """Features of [B, S] to [B * S, width]."""
        if self.source_part is None:
            return self.source_rows(source["ids"])
        return self.source_part(source, self, noise)

    def source_rows(self, ids: tf.Tensor) -> tf.Tensor:
        """Ids of any shape to [N, width]."""
        return rows_of(self.source_table, ids) * self.scale

    def embed_target(self, ids: tf.Tensor) -> tf.Tensor:
        """Ids of any shape to [N, width]."""
        return self(ids)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return rows_of(self.target, ids) * self.scale

    def output_rows(self, pieces: tf.Tensor) -> tf.Tensor:
        """[N] to [1, N, width]."""
        return tf.expand_dims(rows_of(self.output_table, pieces), 0)

    def logits(self, outputs: tf.Tensor, output_rows: tf.Tensor | None) -> list[tf.Tensor]:
        """[..., width] to [rows, V], or [rows, N] given `output_rows`: a share for each device."""
        outputs = as_rows(outputs)
        if device_count() == 1 and output_rows is None:
            return [product(outputs, self.output_table, transpose_b=True)]
        if device_count() == 1:
            # As a batch of one, since LiteRT's fast plain product needs constant weights.
            return [
                tf.squeeze(product(tf.expand_dims(outputs, 0), output_rows, transpose_b=True), 0)
            ]
        table = self.output_table if output_rows is None else output_rows[0]
        sizes = [len(share) for share in np.array_split(range(table.shape[0]), device_count())]
        shares = []
        for index, rows in enumerate(tf.split(table, sizes)):
            with on_device(index):
                shares.append(product(outputs, rows, transpose_b=True))
        return shares


def rows_of(table: keras.Variable | np.ndarray, ids: tf.Tensor) -> tf.Tensor:
    """Ids of any shape to [N, ...]."""
    return tf.gather(tf.convert_to_tensor(table), tf.reshape(ids, [-1]))
