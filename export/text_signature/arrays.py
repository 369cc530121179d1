"""Operations on int32 vectors of open length, from which the rest is built."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfnmt.layers.shapes import shifted
from tfnmt.text.normalize import BLANKS_PATTERN
from tfnmt.text.patterns import compiled

SPACE = ord(" ")
BLANK = BLANKS_PATTERN.removesuffix("+")
_SMALL_TABLE = 256  # Narrowing one like this saves too little to pay for the cast.


def only_if(
    wanted: tf.Tensor, step: Callable[[tf.Tensor], Any], values: tf.Tensor, otherwise: Any
) -> Any:
    """`step(values)` if `wanted` is positive, for a step that most texts have no use for.

    For each new shape LiteRT plans both branches, as far as the first shape that depends on a
    value. So the step lies in an inner branch, behind a slice that keeps everything.
    """

    def behind_slice() -> Any:
        whole = values[: tf.maximum(wanted, 1 << 30)]
        return tf.cond(tf.shape(whole)[0] > 0, lambda: step(whole), lambda: otherwise)

    return tf.cond(wanted > 0, behind_slice, lambda: otherwise)


def mask(condition: tf.Tensor) -> tf.Tensor:
    return tf.cast(condition, tf.int32)


def equals(values: tf.Tensor, other: tf.Tensor | int) -> tf.Tensor:
    return mask(tf.equal(values, other))


def previous(values: tf.Tensor, distance: int = 1) -> tf.Tensor:
    """At each position the value that far before it, or 0."""
    return shifted(values, 0, distance)


def following(values: tf.Tensor, distance: int = 1) -> tf.Tensor:
    """At each position the value that far after it, or 0."""
    return shifted(values, 0, -distance)


def positions_of(values: tf.Tensor) -> tf.Tensor:
    return tf.range(tf.shape(values)[0])


def look_up(table: Sequence[int] | np.ndarray, indices: tf.Tensor) -> tf.Tensor:
    """`table[indices]`, with the table stored in the smallest type that holds it."""
    values = np.asarray(table)
    types = (np.uint8, np.int16, np.int32) if values.size > _SMALL_TABLE else (np.int32,)
    smallest = next(type_ for type_ in types if np.array_equal(values.astype(type_), values))
    return tf.cast(tf.gather(values.astype(smallest), indices), tf.int32)


def sums_at(indices: tf.Tensor, values: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """[size]: for each index, the sum of its values."""
    return tf.scatter_nd(tf.reshape(indices, [-1, 1]), values, [size])


def selected(values: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """The values where the mask `wanted` is set."""
    return tf.gather(values, tf.reshape(tf.where(tf.cast(wanted, tf.bool)), [-1]))


def runs_of(lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For runs of these lengths laid end to end: each item's run, and its offset in that run.

    The last run must not be empty.
    """
    starts = tf.cumsum(lengths, exclusive=True)
    run = tf.cumsum(sums_at(starts, mask(lengths >= 0), tf.reduce_sum(lengths))) - 1
    return run, positions_of(run) - tf.gather(starts, run)


def slice_indices(starts: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """The indices of these slices, end to end. The last slice must not be empty."""
    run, offset = runs_of(lengths)
    return tf.gather(starts, run) + offset


def replaced(values: tf.Tensor, where: tf.Tensor, other: tf.Tensor | int) -> tf.Tensor:
    return values + where * (other - values)


def expanded(*columns: tuple[tf.Tensor | int, tf.Tensor]) -> tf.Tensor:
    """At each position, the value of each column whose mask is set there."""
    values = tf.stack([value * wanted for value, wanted in columns], 1)
    masks = tf.stack([wanted for _, wanted in columns], 1)
    return selected(tf.reshape(values, [-1]), tf.reshape(masks, [-1]))


def bucket_of(values: tf.Tensor, boundaries: Sequence[int]) -> tf.Tensor:
    """How many of the ascending `boundaries` each value reaches."""
    return tf.raw_ops.Bucketize(input=values, boundaries=list(map(float, boundaries)))


def matches(codes: tf.Tensor, character_class: str) -> tf.Tensor:
    """The mask of the code points that a pattern of one character matches."""
    boundaries = _boundaries(character_class)
    return look_up(np.arange(len(boundaries) + 1) % 2, bucket_of(codes, boundaries))


def single_spaced(codes: tf.Tensor, is_blank: tf.Tensor) -> tf.Tensor:
    """With one space for each run of blanks."""
    return selected(replaced(codes, is_blank, SPACE), 1 - is_blank * following(is_blank))


@functools.cache
def _boundaries(character_class: str) -> list[int]:
    """Where each range of matching code points starts and stops."""
    characters = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes()
    ranges = compiled(f"(?:{character_class})+").finditer(
        characters.decode("utf-32-le", "surrogatepass")
    )
    return [boundary for found in ranges for boundary in found.span()]
