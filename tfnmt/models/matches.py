"""The fuzzy matches that a translation memory has for a source, as its features.

`matches` are [B, M, 2, L]: up to M of a sentence, each the ids of a source and of its target,
closed by END and padded with PAD.
"""

from collections.abc import Mapping
from typing import TypeVar

import tensorflow as tf

from tfnmt.layers.shapes import shifted, sizes_of
from tfnmt.models.base import Features, source_features
from tfnmt.text.special_ids import PAD, START

# Opens the names of the matches' features in a source, and of the reader's memory and state.
PREFIX = "match_"
Value = TypeVar("Value")


def features_with_matches(source_ids: tf.Tensor, matches: tf.Tensor | None) -> Features:
    """Of one sentence a row."""
    source = source_features(source_ids)
    if matches is None:
        return source
    segments = tf.cast(matches > PAD, tf.int32)
    positions = segments * tf.range(sizes_of(matches)[3])
    return source | prefixed({"ids": matches, "positions": positions, "segments": segments})


def sides_of(source: Features) -> tuple[Features, Features]:
    """The matches' sources, and their targets as a decoder reads them. Each is [B, M, L]."""
    sources, targets = (
        {k: x[:, :, side] for k, x in of_matches(source).items()} for side in (0, 1)
    )
    is_inner = tf.minimum(targets["positions"], 1)
    ids = shifted(targets["ids"], 2, 1) * is_inner + (1 - is_inner) * START
    return sources, targets | {"ids": ids, "labels": targets["ids"]}


def prefixed(named: Mapping[str, Value]) -> dict[str, Value]:
    return {PREFIX + name: value for name, value in named.items()}


def of_matches(named: Mapping[str, Value]) -> dict[str, Value]:
    """The reverse of `prefixed`, which leaves the others out."""
    return {k.removeprefix(PREFIX): value for k, value in named.items() if k.startswith(PREFIX)}
