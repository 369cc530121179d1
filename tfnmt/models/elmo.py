"""The bidirectional language model that ELMo embeddings are taken from."""

import tensorflow as tf

from tfnmt.layers.embeddings import VocabularySizes, rows_of
from tfnmt.layers.embeddings.language_model import FORWARD, LanguageModels
from tfnmt.layers.hardware import product
from tfnmt.layers.initializers import normal_with
from tfnmt.layers.layer_norm import LayerNorm
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.shapes import reshape, sizes_of
from tfnmt.models.base import Model
from tfnmt.models.interface import Features
from tfnmt.models.settings import check_counts, check_rates


class Elmo(Model):
    """The two directions share the character CNN and the softmax, and nothing else.

    Args:
        sizes: of the vocabulary, of which it reads the source's.
        width: of the embeddings and the cells.
        dropout: between layers.
    """

    def __init__(self, sizes: VocabularySizes, width: int = 128, dropout: float = 0.2) -> None:
        super().__init__()
        check_counts(width=width)
        check_rates(dropout=dropout)
        self.dropout = dropout
        self.language_models = LanguageModels(sizes.source_pieces, width, dropout)
        self.norm = LayerNorm(width)
        self.table = self.add_weight((sizes.source, width), normal_with(width**-0.5), name="table")

    def compute_logits(self, source: Features, target: Features, noise: Noise | None) -> tf.Tensor:
        """Those of the forward model, which reads `target` alone."""
        forward, _ = self.logits(target, source, None, noise)
        return reshape(forward, [*sizes_of(target["ids"]), forward.shape[-1]])

    def logits(
        self, opened: Features, closed: Features, pieces: tf.Tensor | None, noise: Noise | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The same sentences [B, T], opened with START and closed with END, to [B * T, V] twice.

        The forward model reads the first and predicts the second; the backward one, the reverse.
        Only `pieces` are scored, if they are given.
        """
        table = self.table if pieces is None else rows_of(self.table, pieces)
        ahead = self.language_models(opened["ids"], opened["segments"], FORWARD, noise)
        back = self.language_models.read_backward(closed, noise)
        forward, backward = (
            product(dropout(self.norm(layers[-1]), self.dropout, noise), table, transpose_b=True)
            for layers in (ahead, back)
        )
        return forward, backward
