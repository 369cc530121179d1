"""Hypotheses that each take their step's first piece: no reordering, and no finished set."""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.models.interface import State
from tfnmt.search.loop import Progress, run_search
from tfnmt.search.options import SearchOptions
from tfnmt.search.scoring import coverage_term, length_normaliser
from tfnmt.search.stepper import Hypotheses, Request, Stepper
from tfnmt.text.special_ids import END, START


class _Found(NamedTuple):
    ids: tf.Tensor  # [B, K, L]
    log_probability: tf.Tensor  # [B, K]
    coverage: tf.Tensor  # [B, K, S]


class _Live(NamedTuple):
    last: tf.Tensor  # [B, K]
    going: tf.Tensor  # [B, K], 1.0 or 0.0


def greedy_search(
    stepper: Stepper, options: SearchOptions, drop_finished: bool, count: Size = 1
) -> Hypotheses:
    """Follows K = `count` hypotheses to END, which differ if the stepper samples.

    Scores are on the beam search's scale.
    """
    times = tf.range(stepper.max_length)
    uses_coverage = False

    def advance(
        stepper: Stepper, time: tf.Tensor, progress: Progress, state: State
    ) -> tuple[Progress, State]:
        nonlocal uses_coverage
        running, found, (last, going) = progress
        step = stepper.step(Request(time, last, found.log_probability, running, 1, None), state)
        piece, log_probability = (
            reshape(x, sizes_of(last)) for x in (step.pieces, step.log_probabilities)
        )
        coverage = found.coverage
        if options.coverage_penalty and step.attention is not None:
            uses_coverage = True
            coverage += step.attention * tf.expand_dims(going, 2)
        written = tf.expand_dims(piece * tf.cast(going, tf.int32), 2)
        found = _Found(
            found.ids + tf.cast(tf.equal(times, time), tf.int32) * written,
            found.log_probability + log_probability * going,
            coverage,
        )
        going *= tf.cast(tf.not_equal(piece, END) & (time + 1 < stepper.caps), tf.float32)
        running = tf.reduce_max(going, 1, keepdims=True)
        return Progress(running, found, _Live(piece, going)), step.state

    shape = [stepper.batch, count]
    start = Progress(
        tf.ones([stepper.batch, 1]),
        _Found(
            tf.zeros([*shape, stepper.max_length], tf.int32),
            tf.zeros(shape),
            tf.zeros([*shape, sizes_of(stepper.is_source)[2]]),
        ),
        _Live(tf.fill(shape, START), tf.ones(shape)),
    )
    end = run_search(stepper, count, start, advance, drop_finished)
    lengths = tf.reduce_sum(tf.minimum(end.ids, 1), 2)
    scores = end.log_probability / length_normaliser(lengths, options)
    if uses_coverage:
        scores += coverage_term(end.coverage, stepper.is_source, options)
    return stepper.result(Hypotheses(end.ids, scores))
