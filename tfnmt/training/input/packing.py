"""Chooses row lengths, and lays sentence pairs into rows and batches with little padding.

A pair's lengths count START or END. Its size is the longer of the two.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

# The pairs in it, by index. Most are tuples, which the garbage collector soon leaves alone.
Row = Sequence[int]

_SHORT_ROW_HOLDS = 0.95  # of the pairs


class Layout(NamedTuple):
    """One batch. It has fewer rows than its shape only when the pairs run out."""

    row_length: int
    rows: list[Row]


def packed_row_lengths(size_counts: Mapping[int, int]) -> list[int]:
    """A short length for nearly all pairs, since attention's cost grows with it, and at most two
    more for the rest, since each length is compiled separately."""
    sizes, counts = _histogram(size_counts)
    usual = sizes[np.searchsorted(np.cumsum(counts), _SHORT_ROW_HOLDS * counts.sum())]
    # A row fills well only if it has room for two ordinary pairs.
    short = _round_up(max(usual, 2 * np.average(sizes, weights=counts)))
    longest = _round_up(sizes[-1])
    if longest <= 1.25 * short:
        return [max(short, longest)]
    if longest <= 4 * short:
        return [short, longest]
    return [short, _round_up(math.sqrt(short * longest)), longest]


def bucket_lengths(size_counts: Mapping[int, int], buckets: int) -> list[int]:
    """The row lengths, at most `buckets`, that pad least when a row holds one pair."""
    sizes, counts = _histogram(size_counts)
    up_to = np.cumsum(counts)
    # For each size: the fewest tokens, with padding, for all pairs up to it, and the row lengths.
    best = [(int(size * pairs), [int(size)]) for size, pairs in zip(sizes, up_to, strict=True)]
    for _ in range(min(buckets, len(sizes)) - 1):
        for last in reversed(range(1, len(sizes))):
            tokens, before = min(
                (best[i][0] + int(sizes[last] * (up_to[last] - up_to[i])), i) for i in range(last)
            )
            best[last] = (tokens, [*best[before][1], int(sizes[last])])
    return best[-1][1]


def lay_out(
    lengths: np.ndarray, shapes: Mapping[int, int], packed: bool, random: np.random.Generator
) -> list[Layout]:
    """Puts each pair of `lengths` [pairs, 2] in one batch, and shuffles the batches.

    `shapes` maps each row length to the rows in a batch. The rare batches of long rows are topped
    up with shorter pairs, so that only one batch in all is left part empty.
    """
    pool = _Pool(lengths, random)
    layouts = []
    row_lengths = sorted(shapes)
    for shorter, row_length in reversed(list(zip([0, *row_lengths], row_lengths, strict=False))):
        rows: list[Row] = []
        while pool.largest_size() > shorter:
            rows += pool.take_rows(row_length, packed, most=len(lengths))
        while (missing := -len(rows) % shapes[row_length]) and pool.largest_size():
            rows += pool.take_rows(row_length, packed, most=missing)
        rows = [rows[index] for index in random.permutation(len(rows))]
        for start in range(0, len(rows), shapes[row_length]):
            layouts.append(Layout(row_length, rows[start : start + shapes[row_length]]))
    return [layouts[index] for index in random.permutation(len(layouts))]


class _Pool:
    """The pairs not yet in a row, by kind: (source length, target length).

    A row's pattern of kinds is worked out once and used for as many rows as it can be, so the
    search grows with the number of kinds and not of pairs.
    """

    def __init__(self, lengths: np.ndarray, random: np.random.Generator) -> None:
        order = random.permutation(len(lengths))
        order = order[np.lexsort(lengths[order].T)]  # It is stable, so each kind stays shuffled.
        starts = np.flatnonzero(np.diff(lengths[order], axis=0).any(axis=1)) + 1
        self._pairs: dict[tuple[int, int], list[int]] = {
            tuple(lengths[pairs[0]].tolist()): pairs.tolist() for pairs in np.split(order, starts)
        }
        self._kinds = sorted(self._pairs, key=lambda kind: (max(kind), kind))
        # [source length, target length]: the tokens that the kind fills, or 0 if none is left.
        self._fills = np.zeros(lengths.max(axis=0) + 1, np.int16)
        for kind in self._kinds:
            self._fills[kind] = sum(kind)

    def largest_size(self) -> int:
        """0 when the pool is empty."""
        while self._kinds and not self._pairs[self._kinds[-1]]:
            self._kinds.pop()
        return max(self._kinds[-1]) if self._kinds else 0

    def take_rows(self, row_length: int, packed: bool, most: int) -> list[Row]:
        """Rows of one pattern: the largest pair, then the best fit until nothing fits."""
        pattern, row = [], []
        kind: tuple[int, int] | None = self._kinds[-1]
        source_room = target_room = row_length
        while kind is not None:
            pattern.append(kind)
            row += self._take(kind, 1)
            source_room, target_room = source_room - kind[0], target_room - kind[1]
            kind = self._best_fit(source_room, target_room) if packed else None
        repeats = min(most - 1, *(len(self._pairs[k]) // pattern.count(k) for k in pattern))
        taken = {k: iter(self._take(k, repeats * pattern.count(k))) for k in set(pattern)}
        return [row, *zip(*(taken[kind] for kind in pattern), strict=True)]

    def _best_fit(self, source_room: int, target_room: int) -> tuple[int, int] | None:
        fills = self._fills[: source_room + 1, : target_room + 1]
        kind = divmod(int(fills.argmax()), fills.shape[1])
        return kind if fills[kind] else None

    def _take(self, kind: tuple[int, int], count: int) -> list[int]:
        pairs = self._pairs[kind]
        taken = pairs[: -count - 1 : -1]
        del pairs[len(pairs) - count :]
        if not pairs:
            self._fills[kind] = 0
        return taken


def _histogram(size_counts: Mapping[int, int]) -> tuple[np.ndarray, np.ndarray]:
    sizes, counts = np.array(sorted(size_counts.items())).T
    return sizes, counts


def _round_up(length: float) -> int:
    return 8 * math.ceil(length / 8)
