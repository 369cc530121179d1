"""Beam search with GNMT's length normalisation, coverage penalty and pruning.

Each step ranks the best 2K continuations. Those among the first K that end join the finished
set, and the best K that do not end live on.
"""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.models.interface import State
from tfnmt.search.loop import Progress, run_search
from tfnmt.search.options import SearchOptions
from tfnmt.search.scoring import IMPOSSIBLE, coverage_term, impossible_where, length_normaliser
from tfnmt.search.stepper import Hypotheses, Request, Step, Stepper
from tfnmt.text.special_ids import END, START


class _Live(NamedTuple):
    last: tf.Tensor  # [B, K]
    ids: tf.Tensor  # [B, K, L]
    log_probability: tf.Tensor  # [B, K]
    coverage: tf.Tensor  # [B, K, S]
    # Hypothesis k's state is state[:, parents[:, k]]. Reordering just before the next step, and
    # not after this one, gives the model a fresh copy that it can write to in place.
    parents: tf.Tensor  # [B, K]


class _Candidates(NamedTuple):
    """[B, 2K] each, best first."""

    parents: tf.Tensor
    pieces: tf.Tensor
    log_probability: tf.Tensor


def beam_search(
    stepper: Stepper, options: SearchOptions, beam: Size, n_best: Size, drop_finished: bool
) -> Hypotheses:
    """Returns K = `beam` slots, and searches until the first `n_best` cannot improve.

    Pruning would cut an n-best list short, so it applies only when `n_best` is 1.
    """
    times = tf.range(stepper.max_length)
    margin = tf.where(n_best > 1, -IMPOSSIBLE, float(options.prune_margin or -IMPOSSIBLE))
    beyond_beam = impossible_where(tf.range(2 * beam) >= beam)
    is_last_wanted = tf.cast(tf.equal(tf.range(beam), n_best - 1), tf.float32)

    def advance(
        stepper: Stepper, time: tf.Tensor, progress: Progress, state: State
    ) -> tuple[Progress, State]:
        length, (running, finished, live) = time + 1, progress
        beam = sizes_of(live.last)[1]  # as a shape, which TFLite knows before the loop runs
        state = {name: pick(value, live.parents) for name, value in state.items()}
        # K of a hypothesis's pieces may live on, and END may be one more.
        request = Request(time, live.last, live.log_probability, running, beam + 1, margin)
        step = stepper.step(request, state)
        candidates = _best_candidates(live.log_probability, step, beam)
        written = tf.cast(tf.equal(times, time), tf.int32) * tf.expand_dims(candidates.pieces, 2)
        ids = pick(live.ids, candidates.parents) + written  # [B, 2K, L]
        ends = tf.equal(candidates.pieces, END) | (length >= stepper.caps)

        scores = candidates.log_probability / length_normaliser(length, options)
        coverage = None
        if options.coverage_penalty and step.attention is not None:
            coverage = live.coverage + step.attention
            term = coverage_term(coverage, stepper.is_source, options)
            scores += pick(term, candidates.parents)
        # A sentence that has stopped takes nothing more, so its batch mates cannot change it.
        scores += impossible_where(~ends) + beyond_beam + (1 - running) * IMPOSSIBLE
        scores += impossible_where(candidates.log_probability < IMPOSSIBLE / 10)
        finished = best_of(finished, Hypotheses(ids, scores), beam)

        log_probability, chosen = tf.math.top_k(
            candidates.log_probability + impossible_where(ends), beam
        )
        parents = pick(candidates.parents, chosen)
        live = _Live(
            pick(candidates.pieces, chosen),
            pick(ids, chosen),
            log_probability,
            live.coverage if coverage is None else pick(coverage, parents),
            parents,
        )
        # Log-probabilities only fall and coverage never adds, which bounds what is still to come.
        best_live = tf.reduce_max(log_probability, 1, keepdims=True)
        last_wanted = tf.reduce_sum(finished.scores * is_last_wanted, 1, keepdims=True)
        can_improve = best_live / length_normaliser(stepper.caps, options) > last_wanted
        goes_on = can_improve & (best_live > IMPOSSIBLE / 10)
        if options.stop_margin is not None:
            best_score = best_live / length_normaliser(length, options)
            goes_on &= best_score > last_wanted - options.stop_margin
        return Progress(running * tf.cast(goes_on, tf.float32), finished, live), step.state

    batch = stepper.batch
    no_ids = tf.zeros([batch, beam, stepper.max_length], tf.int32)
    start = Progress(
        tf.ones([batch, 1]),
        Hypotheses(no_ids, tf.fill([batch, beam], IMPOSSIBLE)),
        _Live(
            tf.fill([batch, beam], START),
            no_ids,
            # The K are alike: let one speak.
            stepper.initial_score() + impossible_where(tf.range(beam) > 0),
            tf.zeros([batch, beam, sizes_of(stepper.is_source)[2]]),
            tf.zeros([batch, beam], tf.int32),
        ),
    )
    ids, scores = stepper.result(run_search(stepper, beam, start, advance, drop_finished))
    pruned = scores < tf.reduce_max(scores, 1, keepdims=True) - margin
    return Hypotheses(ids, tf.maximum(scores + impossible_where(pruned), IMPOSSIBLE))


def best_of(some: Hypotheses, others: Hypotheses, count: Size) -> Hypotheses:
    scores, indices = tf.math.top_k(tf.concat([some.scores, others.scores], 1), count)
    return Hypotheses(pick(tf.concat([some.ids, others.ids], 1), indices), scores)


def pick(values: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """From [B, K, ...] and [B, N] to [B, N, ...]."""
    return tf.gather(values, indices, batch_dims=1)


def _best_candidates(so_far: tf.Tensor, step: Step, beam: Size) -> _Candidates:
    batch, _, choices = sizes_of(step.pieces)
    totals = tf.expand_dims(so_far, 2) + step.log_probabilities  # [B, K, C]
    log_probability, indices = tf.math.top_k(reshape(totals, [batch, beam * choices]), 2 * beam)
    pieces = pick(reshape(step.pieces, [batch, beam * choices]), indices)
    return _Candidates(indices // choices, pieces, log_probability)
