"""Sentence pairs as flat arrays, with every link that could join their tokens."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SOURCE, TARGET = 0, 1


@dataclass(frozen=True)
class Chunk:
    """Some sentence pairs. A pair that is not to be aligned is empty on both sides."""

    ids: tuple[np.ndarray, np.ndarray]  # each side's sentences, end to end
    lengths: np.ndarray  # [side, pair]

    @classmethod
    def of(cls, pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> "Chunk":
        sides = list(zip(*pairs, strict=True))
        source, target = (np.fromiter(itertools.chain(*side), np.int32) for side in sides)
        return cls((source, target), np.array([list(map(len, side)) for side in sides], np.int64))


class Links:
    """One link for each source token and target token of the same pair."""

    def __init__(self, chunk: Chunk) -> None:
        self.ids, self.lengths = chunk.ids, chunk.lengths
        starts = np.cumsum(self.lengths, axis=1) - self.lengths
        # By side, [token]: the token's pair, and its position in its sentence.
        self.pair = [np.repeat(np.arange(len(lengths)), lengths) for lengths in self.lengths]
        self.position = [np.arange(len(self.pair[s])) - starts[s, self.pair[s]] for s in range(2)]

        # By side, [link]: the token at that end. A source token's links lie together.
        fan = self.lengths[TARGET, self.pair[SOURCE]]
        source = np.repeat(np.arange(len(fan)), fan)
        shift = starts[TARGET, self.pair[SOURCE]] - (np.cumsum(fan) - fan)
        target = np.arange(len(source)) + shift[source]
        self.token = (source, target)

        through = [(self.position[s] + 1) / self.lengths[s, self.pair[s]] for s in range(2)]
        self.distance = np.abs(through[SOURCE][source] - through[TARGET][target])  # off diagonal
        # The distinct word pairs, sorted, and [link] which of them each link joins.
        keys = self.ids[SOURCE].astype(np.int64)[source] << 32 | self.ids[TARGET][target]
        self.keys, self.key_index = np.unique(keys, return_inverse=True)


def key_words(keys: np.ndarray, side: int) -> np.ndarray:
    """One side's word ids, from the keys of word pairs."""
    return keys >> 32 if side == SOURCE else keys & 0xFFFFFFFF
