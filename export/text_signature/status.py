"""The signature's `status` output."""

import enum
from collections.abc import Mapping

import tensorflow as tf


class Status(enum.IntFlag):
    """With any of the first three, nothing is translated."""

    INVALID_INPUT = 1
    INPUT_FULL = 2
    UNKNOWN_LANGUAGE = 4
    OUTPUT_FULL = 8
    NUMBER_CHANGED = 16
    SPAN_LOST = 32
    UNFINISHED = 64
    SEVERAL_SENTENCES = 128


def status_of(flags: Mapping[Status, tf.Tensor]) -> tf.Tensor:
    """From a 0 or 1 for each flag."""
    return tf.reduce_sum(tf.stack(list(flags.values())) * list(map(int, flags)))
