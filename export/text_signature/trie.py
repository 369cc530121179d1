"""A double-array trie over bytes, walked from every position of a text at once."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from export.text_signature.arrays import equals, look_up, positions_of
from tfnmt.layers.shapes import write_slot

_BLOCK = 256  # A node's children all lie in one block.
_NO_LABEL = -1


class Trie(NamedTuple):
    """A node's child for a byte is `bases[node] ^ byte`, if that has the byte as its label.

    Node 0 is a dead end, whose base is that of an empty block.
    """

    root: int  # its base
    bases: np.ndarray
    labels: np.ndarray
    values: np.ndarray  # 0 where no key ends
    depth: int  # the longest key's length

    @classmethod
    def of_keys(cls, keys: Mapping[bytes, int]) -> "Trie":
        """The values are positive."""
        children: dict[bytes, list[int]] = {}
        for prefix in sorted({key[:end] for key in keys for end in range(1, len(key) + 1)}):
            children.setdefault(prefix[:-1], []).append(prefix[-1])
        base_of = dict(zip(children, _free_bases(list(children.values())), strict=True))
        size = (max(base_of.values()) // _BLOCK + 2) * _BLOCK
        bases, labels = np.full(size, size - _BLOCK), np.full(size, _NO_LABEL)
        values = np.zeros(size, int)
        for prefix, own in children.items():
            for byte in own:
                node, key = base_of[prefix] ^ byte, prefix + bytes([byte])
                bases[node], labels[node] = base_of.get(key, size - _BLOCK), byte
                values[node] = keys.get(key, 0)
        return cls(base_of[b""], bases, labels, values, max(map(len, keys)))

    @classmethod
    def of_darts(cls, content: bytes) -> "Trie":
        """From the darts-clone array in a SentencePiece normaliser. Each value grows by 1."""
        units = np.frombuffer(content, "<u4").astype(np.int64)
        size, is_value = len(units), units >> 31 == 1
        bases = np.arange(size) ^ (units >> 10 << ((units & 0x200) >> 6))
        labels = np.where(is_value | (units & 0xFF == 0), _NO_LABEL, units & 0xFF)
        bases = np.where(is_value, size, bases)
        ends_key = (labels != _NO_LABEL) & (units & 0x100 > 0)
        values = np.where(ends_key, (units[bases * ends_key] & 0x7FFFFFFF) + 1, 0)
        root, bases[0] = int(bases[0]), size
        labels = np.pad(labels, (0, _BLOCK), constant_values=_NO_LABEL)
        depth, level = -1, np.array([root])
        while len(level):
            nodes = level[:, None] ^ np.arange(_BLOCK)
            depth, level = depth + 1, np.unique(bases[nodes[labels[nodes] == np.arange(_BLOCK)]])
        return cls(root, bases, labels, values, depth)

    def walk(self, data: tf.Tensor) -> tf.Tensor:
        """[depth + 1, N]: at [d, i], the node of `data[i : i + d + 1]`, or 0."""
        padded, starts = tf.pad(data, [[0, self.depth]]), positions_of(data)

        def step(depth: tf.Tensor, _: tf.Tensor, bases: tf.Tensor, found: tf.Tensor) -> tuple:
            byte = tf.gather(padded, starts + depth)
            nodes = tf.bitwise.bitwise_xor(bases, byte)
            nodes *= equals(look_up(self.labels, nodes), byte)
            found = write_slot(found, 0, depth, tf.reshape(nodes, [1, -1]))
            return depth + 1, tf.reduce_max(nodes), look_up(self.bases, nodes), found

        size = tf.shape(data)[0]
        start = 0, 1, tf.fill([size], self.root), tf.fill([self.depth + 1, size], 0)
        return tf.while_loop(lambda _, alive, *__: alive > 0, step, start)[-1]


def _free_bases(children: list[list[int]]) -> list[int]:
    """For each node's bytes a base of its own, at which they take nodes that no other has."""
    taken, used = {0}, set()
    bases = []
    # For each first byte, the search goes on where it last ended, which keeps it linear.
    searches = [itertools.count() for _ in range(_BLOCK)]
    for own in children:
        for base in searches[own[0]] if len(own) == 1 else itertools.count(max(len(taken) - 64, 0)):
            if base not in used and taken.isdisjoint(base ^ byte for byte in own):
                break
        used.add(base)
        taken.update(base ^ byte for byte in own)
        bases.append(base)
    return bases
