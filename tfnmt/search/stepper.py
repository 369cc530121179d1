"""One step of a model over a batch of encoded sentences, as every search takes it.

A subclass that turns logits into candidates in another way gives another search, with the same
loop, scoring and stopping. It keeps what it must remember in the state.
"""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.models.interface import Features, State, TranslationModel
from tfnmt.models.matches import features_with_matches
from tfnmt.search.options import SearchOptions
from tfnmt.search.scoring import IMPOSSIBLE, impossible_where, length_caps
from tfnmt.search.shortlist import Shortlist
from tfnmt.search.top_k import top_k_of_wide_rows
from tfnmt.text.special_ids import COPY, END, PAD, UNKNOWN


class Hypotheses(NamedTuple):
    """A search's result, best first. An empty slot scores below IMPOSSIBLE / 10."""

    ids: tf.Tensor  # [B, K, L], closed by END unless cut at the length cap, then PAD
    scores: tf.Tensor  # [B, K]


class Request(NamedTuple):
    """What a search asks of a step."""

    time: tf.Tensor
    last: tf.Tensor  # [B, K], each hypothesis's newest piece
    so_far: tf.Tensor  # [B, K], its log-probability
    running: tf.Tensor  # [B, 1], 1.0 or 0.0
    choices: Size  # how many next pieces are wanted of each
    margin: tf.Tensor | None  # pieces this far below the best one are not wanted


class Step(NamedTuple):
    """Each hypothesis's next pieces. One that may not come has an IMPOSSIBLE log-probability."""

    pieces: tf.Tensor  # [B, K, C]
    log_probabilities: tf.Tensor  # [B, K, C]
    attention: tf.Tensor | None  # [B, K, S]
    state: State


class Stepper:
    """Encodes `source_ids` [B, S] once. Which pieces may come next is decided here alone."""

    # Whether a row may leave the batch when its search has ended.
    rows_are_independent = True

    def __init__(
        self,
        model: TranslationModel,
        source_ids: tf.Tensor,
        options: SearchOptions,
        shortlist: Shortlist | None = None,
        matches: tf.Tensor | None = None,
    ) -> None:
        source = features_with_matches(source_ids, matches)
        self._model = model
        self._options = options
        # All that is known of each sentence, [B, ...].
        self.rows: dict[str, Any] = {
            "memory": model.encode(source),
            "is_source": tf.expand_dims(tf.cast(source["segments"], tf.float32), 1),
            "caps": length_caps(tf.reduce_sum(source["segments"], 1, keepdims=True), options),
        }
        if options.copy_unknowns:
            is_word = (source["ids"] > PAD) & tf.not_equal(source["ids"], END)
            self.rows["is_word"] = tf.expand_dims(tf.cast(is_word, tf.float32), 1)
        # From the shape and not the values, so that TFLite can plan its memory before it runs.
        self.max_length = length_caps(tf.shape(source_ids)[1], options)
        self._output: dict[str, tf.Tensor] = {}
        self._listed = self._signs = None
        if shortlist is not None:
            self._listed, bias = shortlist.pieces_for(source["ids"])
            self.rows["unlisted"] = tf.expand_dims(bias, 1)
            self._output = model.restricted_output(self._listed)
            self._signs = self._signs_of(self._listed)

    @property
    def batch(self) -> Size:
        return sizes_of(self.rows["caps"])[0]

    @property
    def is_source(self) -> tf.Tensor:
        """[B, 1, S], 0.0 on padding."""
        return self.rows["is_source"]

    @property
    def caps(self) -> tf.Tensor:
        """[B, 1]: the most pieces in each translation."""
        return self.rows["caps"]

    def over(self, rows: dict[str, Any]) -> Self:
        """The same stepper for some of its `rows`."""
        other = copy.copy(self)
        other.rows = rows
        return other

    def initial_state(self, beam: Size, length: Size) -> State:
        """A state with room for `length` steps."""
        return self._model.initial_state(self.rows["memory"], beam, length)

    def initial_score(self) -> tf.Tensor:
        """[B, 1]"""
        return tf.zeros([self.batch, 1])

    def step(self, request: Request, state: State) -> Step:
        """The likeliest next pieces, best first."""
        logits, attention, next_state = self._decode(request, state)
        pieces, log_probabilities = self._likeliest(tf.nn.softmax(logits), request)
        return self._finished_step(pieces, log_probabilities, attention, next_state)

    def result(self, found: Hypotheses) -> Hypotheses:
        """The translations that the search's hypotheses stand for."""
        return found

    def _finished_step(
        self, pieces: tf.Tensor, logs: tf.Tensor, attention: tf.Tensor | None, state: State
    ) -> Step:
        """With each unknown word replaced by a pointer to the source."""
        if self._options.copy_unknowns and attention is not None:
            position = tf.argmax(attention * self.rows["is_word"], 2, tf.int32)
            is_unknown = tf.cast(tf.equal(pieces, UNKNOWN), tf.int32)
            pieces += is_unknown * (tf.expand_dims(position, 2) + (COPY - UNKNOWN))
        return Step(pieces, logs, attention, state)

    def _target(self, request: Request) -> Features:
        ids = reshape(request.last, [*sizes_of(request.last), 1])
        if self._options.copy_unknowns:
            ids = tf.where(ids >= COPY, UNKNOWN, ids)
        zeros = tf.zeros_like(ids)
        return {"ids": ids, "positions": zeros + request.time, "segments": zeros + 1}

    def _decode(self, request: Request, state: State) -> tuple[tf.Tensor, tf.Tensor | None, State]:
        """The logits [B * K, V], the attention [B, K, S] and the next state."""
        batch, beam = sizes_of(request.last)
        memory = self.rows["memory"] | self._output
        logits, attention, next_state, _ = self._model.decode(self._target(request), memory, state)
        assert next_state is not None
        size = sizes_of(logits)[-1]
        if self._listed is not None:
            logits = reshape(logits, [batch, beam, size]) + self.rows["unlisted"]
        if attention is not None:
            attention = reshape(attention, [batch, beam, sizes_of(attention)[-1]])
        return tf.reshape(logits, [-1, size]), attention, next_state

    def _likeliest(self, probabilities: tf.Tensor, request: Request) -> tuple[tf.Tensor, tf.Tensor]:
        """From [B * K, V] to pieces and their log-probabilities, [B, K, C] each.

        LiteRT has a fast softmax and no fast log-softmax, so only the best get a logarithm.
        """
        size, count = sizes_of(probabilities)[1], request.choices
        static = isinstance(size, int) and isinstance(count, int)
        if self._listed is None:  # A shortlist is longer than any beam.
            count = min(count, size) if static else tf.minimum(count, size)
        best, indices = top_k_of_wide_rows(probabilities * self._allowed(request.time, size), count)
        shape = [*sizes_of(request.last), count]
        pieces = reshape(
            indices if self._listed is None else tf.gather(self._listed, indices), shape
        )
        log_probabilities = log_of(reshape(best, shape)) + self._forbidding(pieces, request.time)
        if request.margin is not None:
            least = tf.reduce_max(log_probabilities, 2, keepdims=True) - request.margin
            log_probabilities += impossible_where(log_probabilities < least)
        return pieces, log_probabilities

    def _allowed(self, time: tf.Tensor, size: Size) -> tf.Tensor:
        """1 or -1 for each output, so that a forbidden piece ranks below every other."""
        first, later = self._signs or self._signs_of(np.arange(size))
        return tf.minimum(first + 2 * tf.cast(time, tf.float32), later)

    def _signs_of(self, pieces: tf.Tensor | np.ndarray) -> tuple[tf.Tensor, tf.Tensor]:
        """At the first step and at later ones. LiteRT compares slowly, so no loop does this."""
        first, later = pieces > END, pieces >= END
        if self._options.copy_unknowns:
            first, later = (allowed | tf.equal(pieces, UNKNOWN) for allowed in (first, later))
        return tf.cast(first, tf.float32) * 2 - 1, tf.cast(later, tf.float32) * 2 - 1

    def _forbidding(self, pieces: tf.Tensor, time: tf.Tensor) -> tf.Tensor:
        """IMPOSSIBLE for reserved pieces, of which END is the last, and for END at the start."""
        forbidden = pieces < END + 1 - tf.minimum(time, 1)
        if self._options.copy_unknowns:
            forbidden &= tf.not_equal(pieces, UNKNOWN)
        return tf.cast(forbidden, tf.float32) * IMPOSSIBLE


def log_of(probabilities: tf.Tensor) -> tf.Tensor:
    """Finite, also for zero."""
    return tf.math.log(tf.maximum(probabilities, np.finfo(np.float32).tiny))
