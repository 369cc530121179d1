"""Pairs as a `tf.data.Dataset`, for Keras's `fit`. Only making one imports TensorFlow."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from tfnmt.data.records import Record
from tfnmt.quiet import start_tensorflow
from tfnmt.text.special_ids import END, PAD, START

if TYPE_CHECKING:
    import tensorflow as tf

_BATCHES_SORTED_TOGETHER = 100


def batched_dataset(
    records: Callable[[], Iterable[Record]], count: int, size: int, random: np.random.Generator
) -> "tf.data.Dataset":
    """`records` gives an epoch's `count` pairs. Pairs of like length share a batch of `size`."""
    start_tensorflow()
    import tensorflow as tf

    def batches() -> Iterator[tuple]:
        stream = iter(records())
        while pool := list(itertools.islice(stream, size * _BATCHES_SORTED_TOGETHER)):
            pool.sort(key=lambda record: len(record.target_ids))
            for start in random.permutation(range(0, len(pool), size)):
                yield _batch(pool[start : start + size])

    ids = tf.TensorSpec([None, None], tf.int32)
    signature = {"source_ids": ids, "target_ids": ids}, ids, tf.TensorSpec([None, None])
    dataset = tf.data.Dataset.from_generator(batches, output_signature=signature)
    return dataset.apply(tf.data.experimental.assert_cardinality(math.ceil(count / size)))


def _batch(records: list[Record]) -> tuple:
    inputs = {
        "source_ids": _padded([[*record.flagged_source(), END] for record in records]),
        "target_ids": _padded([[START, *record.target_ids] for record in records]),
    }
    labels = _padded([[*record.target_ids, END] for record in records])
    return inputs, labels, (labels != PAD).astype(np.float32)


def _padded(rows: list[list[int]]) -> np.ndarray:
    return np.array(list(itertools.zip_longest(*rows, fillvalue=PAD)), np.int32).T
