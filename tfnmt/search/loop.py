"""The loop that every search runs in: on the whole batch, or dropping sentences as they finish."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tfnmt.layers.shapes import Size, sizes_of
from tfnmt.models.interface import State
from tfnmt.search.stepper import Stepper

_STEPS_A_ROUND = 3


class Progress(NamedTuple):
    """How far a search has come. Every tensor is [B, ...]."""

    running: tf.Tensor  # [B, 1], 1.0 or 0.0
    found: Any  # the result so far, which no longer changes once a sentence has stopped
    live: Any  # whatever else the search keeps


# Takes the time, and returns the progress and state one step on.
Advance = Callable[[Stepper, tf.Tensor, Progress, State], tuple[Progress, State]]


def run_search(
    stepper: Stepper, beam: Size, start: Progress, advance: Advance, drop_finished: bool
) -> Any:
    """Advances until no sentence is running, and returns what was found.

    With `drop_finished`, it goes in rounds of a few steps: the state has room only for the steps so
    far, and the batch holds only running sentences. That suits TensorFlow. LiteRT plans and copies
    for each round, and gains nothing.
    """
    if drop_finished and stepper.rows_are_independent:
        return _run_dropping_finished(stepper, beam, start, advance)
    state = stepper.initial_state(beam, stepper.max_length)
    return _run(stepper, advance, tf.constant(0), None, start, state)[0].found


def _run(
    stepper: Stepper,
    advance: Advance,
    time: tf.Tensor,
    end: tf.Tensor | None,
    progress: Progress,
    state: State,
) -> tuple[Progress, State]:
    def goes_on(time: tf.Tensor, progress: Progress, _: State) -> tf.Tensor:
        running = tf.reduce_max(progress.running) > 0
        return running if end is None else running & (time < end)

    def step(time: tf.Tensor, progress: Progress, state: State) -> tuple:
        return time + 1, *advance(stepper, time, progress, state)

    return tf.while_loop(goes_on, step, (time, progress, state))[1:]


def _run_dropping_finished(stepper: Stepper, beam: Size, start: Progress, advance: Advance) -> Any:
    def one_round(time: tf.Tensor, present: tf.Tensor, found: Any, batch: tuple) -> tuple:
        """`present` is 1 for each sentence that `batch` still holds."""
        rows, progress, state = batch
        now, end = stepper.over(rows), time + _STEPS_A_ROUND
        state = tf.nest.map_structure(_grown, state, now.initial_state(beam, end))
        progress, state = _run(now, advance, time, end, progress, state)

        own_index = tf.range(tf.size(present))
        batch_index = tf.maximum(tf.cumsum(present) - 1, 0)
        newest = own_index + present * (tf.size(present) + batch_index - own_index)
        found = tf.nest.map_structure(
            lambda old, new: tf.gather(tf.concat([old, new], 0), newest), found, progress.found
        )
        running = tf.cast(tf.reshape(progress.running, [-1]), tf.int32)
        kept = tf.reshape(tf.cast(tf.where(running > 0), tf.int32), [-1])
        batch = tf.nest.map_structure(lambda x: tf.gather(x, kept), (rows, progress, state))
        return end, present * tf.gather(running, batch_index), found, batch

    # The length is hidden from the tracer, so that the loop lets those axes of the state grow.
    state = stepper.initial_state(beam, tf.compat.v1.placeholder_with_default(_STEPS_A_ROUND, []))
    everyone = tf.ones([stepper.batch], tf.int32)
    first = tf.constant(0), everyone, start.found, (stepper.rows, start, state)
    shapes = tf.nest.map_structure(_with_open_batch, first)
    return tf.while_loop(
        lambda _, present, *__: tf.reduce_max(present) > 0, one_round, first, shapes
    )[2]


def _grown(old: tf.Tensor, empty: tf.Tensor) -> tf.Tensor:
    """`old`, padded with zeros to the shape of `empty`."""
    if old.shape[2:].is_fully_defined() and old.shape[2:] == empty.shape[2:]:
        return old
    missing = [new - size for size, new in zip(sizes_of(old), sizes_of(empty), strict=True)]
    grown = tf.pad(old, [[0, 0], [0, 0], *([0, count] for count in missing[2:])])
    grown.set_shape(empty.shape)
    return grown


def _with_open_batch(tensor: tf.Tensor) -> tf.TensorShape:
    return tf.TensorShape([None, *tensor.shape[1:]] if tensor.shape.rank else [])
