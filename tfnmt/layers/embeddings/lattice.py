"""A recurrent layer over every way to cut characters into pieces (Su et al. 2017)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.embeddings.tables import Embeddings, SourceEmbedding, rows_of
from tfnmt.layers.linear import Linear
from tfnmt.layers.masks import FORBIDDEN
from tfnmt.layers.noise import Noise
from tfnmt.layers.recurrent.gru import Gru
from tfnmt.layers.recurrent.over_time import run_over_time
from tfnmt.layers.shapes import as_rows, reshape, shifted, sizes_of
from tfnmt.text.special_ids import END


class Lattice(SourceEmbedding):
    """Each piece that spells up to `longest` characters of the source is an edge.

    A GRU steps along each edge that ends at a character, and a gate pools their states. The result
    is added to the character's own vector. It needs the "lattice" kind of source vocabulary.

    Args:
        pieces: the text of each source piece.
        width: of a vector.
        longest: the most characters in an edge.
    """

    def __init__(self, pieces: Sequence[str], width: int, longest: int = 4) -> None:
        super().__init__()
        if not 2 <= longest <= 16:
            raise UserError(f"Lattice.longest must be from 2 to 16, not {longest}")
        self.longest, self.width = longest, width
        self._finder = _EdgeFinder(pieces, longest)
        self.cell = Gru(width, width)
        self.gate = Linear(width, 1)

    def edges(self, ids: tf.Tensor) -> tf.Tensor:
        """[B, S] to [B, S, longest]: the piece of each length that ends there, or 0."""
        return self._finder.edges(ids)

    def embed(
        self, source: Mapping[str, tf.Tensor], embeddings: Embeddings, noise: Noise | None
    ) -> tf.Tensor:
        batch, length = sizes_of(source["ids"])
        edges = tf.transpose(self.edges(source["ids"]), [1, 0, 2])  # [S, B, W]
        projected = self.cell.project(embeddings.source_rows(edges))
        projected = reshape(projected, [length, batch, self.longest, 3 * self.width])
        is_edge = (edges > 0) | (np.arange(self.longest) == 0)
        # An edge that opens its sentence starts from zeros.
        follows = tf.expand_dims(tf.transpose(source["positions"]), 2) > np.arange(self.longest)
        masks = [tf.expand_dims(tf.cast(mask, tf.float32), 3) for mask in (is_edge, follows)]

        def step(now: list[tf.Tensor], recent: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor]:
            """`recent` [B, W, D] holds the last states, newest first."""
            projected, is_edge, follows = now
            before = as_rows(recent * follows)
            states, _ = self.cell.update(as_rows(projected), self.cell.recur(before), before)
            scores = tf.reshape(self.gate(states), [-1, self.longest])
            shares = tf.nn.softmax(scores + (1 - is_edge[..., 0]) * FORBIDDEN)
            states = tf.reshape(states, [-1, self.longest, self.width])
            pooled = tf.reduce_sum(tf.expand_dims(shares, 2) * states, 1)
            return [pooled], tf.concat([tf.expand_dims(pooled, 1), recent[:, :-1]], 1)

        start = tf.zeros([batch, self.longest, self.width])
        (states,) = run_over_time(
            step, [projected, *masks], start, [start[:, 0]], noise is not None
        )
        return embeddings.source_rows(source["ids"]) + as_rows(tf.transpose(states, [1, 0, 2]))


class _EdgeFinder:
    """A trie of the pieces, read backwards, as a hash table that TFLite's own ops can probe."""

    def __init__(self, pieces: Sequence[str], longest: int) -> None:
        self._longest, self._size = longest, len(pieces)
        ids = {piece: number for number, piece in enumerate(pieces) if number > END}
        # A character's node is its id. Node 0 is the dead end.
        piece_of_node = [0] * len(pieces)
        children: dict[int, int] = {}
        for piece, number in ids.items():
            if 1 < len(piece) <= longest and all(character in ids for character in piece):
                node = ids[piece[-1]]
                for character in reversed(piece[:-1]):
                    node = children.setdefault(
                        node * len(pieces) + ids[character], len(piece_of_node)
                    )
                    piece_of_node += [0] * (node == len(piece_of_node))
                piece_of_node[node] = number
        if len(piece_of_node) * len(pieces) >= 2**31:
            raise UserError("the vocabulary is too large for a lattice; try 20,000 pieces")
        self._buckets = len(children) // 2 | 1
        members = defaultdict(list)
        for key in children:
            members[key % self._buckets].append(key)
        depth = max(map(len, members.values()), default=1)
        self._keys, self._children = np.zeros((2, self._buckets, depth), np.int32)
        for bucket, keys in members.items():
            self._keys[bucket, : len(keys)] = keys
            self._children[bucket, : len(keys)] = [children[key] for key in keys]
        self._piece_of_node = np.array(piece_of_node, np.int32)

    def edges(self, ids: tf.Tensor) -> tf.Tensor:
        found, nodes = [ids], tf.reshape(ids, [-1])
        for back in range(1, self._longest):
            keys = nodes * self._size + tf.reshape(shifted(ids, 1, back), [-1])
            buckets = keys % self._buckets
            matches = tf.cast(tf.equal(rows_of(self._keys, buckets), keys[:, None]), tf.int32)
            nodes = tf.reduce_sum(matches * rows_of(self._children, buckets), 1)
            found.append(reshape(rows_of(self._piece_of_node, nodes), sizes_of(ids)))
        return tf.stack(found, 2)
