"""From piece ids to vectors and back: the tables, and the source embeddings of any model."""

from tfnmt.layers.embeddings.tables import Embeddings, SourceEmbedding, VocabularySizes, rows_of

__all__ = ["Embeddings", "SourceEmbedding", "VocabularySizes", "rows_of"]
