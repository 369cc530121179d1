"""The step that makes sure a translation holds its glossary terms.

A sentence has C terms, each with A forms of which any one will do, each of up to P pieces. The
search is guided by a debt: every term that a hypothesis has not begun lowers its score. The model
decides where a term begins, but not how it is spelt, so the later pieces cost little. A model
trained on annotations says where with a cue, and then the likeliest missing term must follow.
Then comes the guarantee: a hypothesis that wants to end, or is running out of room, may only pay.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.models.interface import State, TranslationModel
from tfnmt.search.options import SearchOptions
from tfnmt.search.scoring import IMPOSSIBLE, impossible_where
from tfnmt.search.stepper import Request, Step, Stepper, log_of
from tfnmt.text.markers import TERM_OPEN
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.tokenizer import Tokenizer

_NO_FORM = 1e4  # more pieces than any form has
# The least log-probability of a form's later pieces. A model spells a new word so badly that its
# own figures would outweigh how well the word fits its place.
SPELLING_FLOOR = -1.0
_OWN_STATE = _MATCHED, _OWED, _BOUND = "terms/matched", "terms/owed", "terms/bound"


class Terms(NamedTuple):
    ids: tf.Tensor  # [B, C, A, P], PAD-filled
    continues_word: np.ndarray  # [V]: such a piece may not follow a term
    cue: int  # the piece by which a model calls for a term

    @classmethod
    def of(cls, ids: tf.Tensor, target: Tokenizer) -> Self:
        return cls(ids, np.array(target.continues_word), target.ids[TERM_OPEN])


class _Progress(NamedTuple):
    """Of N continuations of each hypothesis. The F = C * A forms are counted in floats."""

    matched: tf.Tensor  # [B, K, N, F]: how many pieces of each form the text now ends with
    owed: tf.Tensor  # [B, K, N, F]: 1 while the form's term is missing


class ConstrainedStepper(Stepper):
    """It scores the whole vocabulary, since a shortlist need not hold a term."""

    def __init__(
        self,
        model: TranslationModel,
        source_ids: tf.Tensor,
        options: SearchOptions,
        terms: Terms,
        matches: tf.Tensor | None = None,
    ) -> None:
        super().__init__(model, source_ids, options, matches=matches)
        batch, self._terms, self._forms, longest = sizes_of(terms.ids)
        forms = reshape(terms.ids, [batch, self._terms * self._forms, longest])
        lengths = tf.reduce_sum(tf.cast(forms > 0, tf.float32), 2)
        self.rows["forms"] = tf.pad(forms, [[0, 0], [0, 0], [0, 1]])
        self.rows["lengths"] = reshape(lengths, [batch, 1, 1, self._terms * self._forms])
        self._continues, self._cue = terms.continues_word.astype(np.float32), terms.cue
        self._is_cue = (np.arange(len(self._continues)) == terms.cue).astype(np.float32)
        # A source that holds the terms' translations has earned their room, and room costs time.
        has_room = options.annotate_terms and options.cap_ratio >= 1
        widen = tf.maximum if has_room else tf.add
        self.rows["caps"] = widen(self.caps, tf.cast(self._debt(self._start(1))[:, 0], tf.int32))
        self.max_length = widen(self.max_length, self._terms * longest)

    def initial_state(self, beam: Size, length: Size) -> State:
        matched, owed = self._start(beam)
        own = {_MATCHED: matched, _OWED: owed, _BOUND: tf.zeros([self.batch, beam, 1])}
        return super().initial_state(beam, length) | own

    def initial_score(self) -> tf.Tensor:
        return -self._options.term_bonus * self._not_begun(self._start(1))[:, 0]

    def step(self, request: Request, state: State) -> Step:
        model_state = {name: value for name, value in state.items() if name not in _OWN_STATE}
        logits, attention, next_state = self._decode(request, model_state)
        before = _Progress(state[_MATCHED], state[_OWED])
        now, complete = self._advance(
            before, self._expected(before), tf.expand_dims(request.last, 2)
        )
        expected, debt = self._expected(now), self._debt(now)  # [B, K, F] and [B, K, 1]
        has_completed = tf.reduce_max(complete, 3)
        is_cued = tf.cast(tf.equal(tf.expand_dims(request.last, 2), self._cue), tf.float32)
        is_inside = state[_BOUND] * (1 - has_completed)  # a term that was cued
        is_bound = tf.maximum(is_cued, is_inside)

        probabilities = tf.nn.softmax(logits)
        # These go before pruning, which would leave nothing if the likeliest piece were barred.
        barred = tf.reshape(has_completed, [-1, 1]) * self._continues
        barred += tf.reshape(1 - tf.minimum(debt, 1), [-1, 1]) * self._is_cue
        free, free_logs = self._likeliest(probabilities * (1 - barred), request)
        wanted = tf.reshape(expected, [-1, self._terms * self._forms])
        forced_logs = log_of(tf.gather(probabilities, wanted, batch_dims=1))
        floor = SPELLING_FLOOR + IMPOSSIBLE * (1 - tf.minimum(now.matched[:, :, 0], 1))
        forced_logs = tf.maximum(reshape(forced_logs, sizes_of(expected)), floor)

        is_owing = debt > 0
        whole_debt = self._debt(_Progress(tf.zeros_like(now.matched), now.owed))
        room = tf.cast(tf.expand_dims(self.caps, 2) - request.time, tf.float32)
        would_end = tf.equal(free[:, :, :1], END) & (is_bound < 1)
        must_pay = is_owing & (would_end | (room <= whole_debt))
        is_offered = self._offered(now, expected, tf.cast(must_pay, tf.float32), is_inside)
        repeats = tf.cast(
            tf.equal(tf.expand_dims(free, 3), tf.expand_dims(expected, 2)), tf.float32
        )
        repeats = tf.reduce_max(repeats * tf.expand_dims(is_offered, 2), 3)
        free_logs += (repeats + is_bound) * IMPOSSIBLE
        free_logs += impossible_where(must_pay | (is_owing & tf.equal(free, END)))
        likeliest = tf.reduce_max(forced_logs - (1 - is_offered) * _NO_FORM, 2, keepdims=True)
        forced_logs += (1 - is_offered) * IMPOSSIBLE - is_cued * likeliest

        pieces = tf.concat([free, expected], 2)
        logs = tf.concat([free_logs, forced_logs], 2)
        paid = self._not_begun(now) - self._not_begun(self._advance(now, expected, pieces)[0])
        # A cue is as good as a first piece, which then pays no more.
        paid += tf.cast(tf.equal(pieces, self._cue), tf.float32) - is_cued
        next_state |= {_MATCHED: now.matched, _OWED: now.owed, _BOUND: is_bound}
        return Step(pieces, logs + self._options.term_bonus * paid, attention, next_state)

    def _start(self, beam: Size) -> _Progress:
        owed = tf.tile(self._in_any_form(tf.minimum(self.rows["lengths"], 1)), [1, beam, 1, 1])
        return _Progress(tf.zeros_like(owed), owed)

    def _expected(self, progress: _Progress) -> tf.Tensor:
        """[B, K, F]: each form's next piece, for N = 1."""
        batch, count, length = sizes_of(self.rows["forms"])
        indices = tf.cast(progress.matched[:, :, 0], tf.int32) + tf.range(count) * length
        return tf.gather(
            reshape(self.rows["forms"], [batch, count * length]), indices, batch_dims=1
        )

    def _advance(
        self, progress: _Progress, expected: tf.Tensor, pieces: tf.Tensor
    ) -> tuple[_Progress, tf.Tensor]:
        """After each of `pieces` [B, K, N]; and which forms that piece completes."""
        pieces, lengths = tf.expand_dims(pieces, 3), self.rows["lengths"]
        first = reshape(self.rows["forms"][:, :, 0], sizes_of(lengths))
        goes_on = tf.cast(tf.equal(pieces, tf.expand_dims(expected, 2)), tf.float32)
        begins = tf.cast(tf.equal(pieces, first), tf.float32)
        matched = tf.maximum(goes_on * (progress.matched + 1), begins) * tf.minimum(lengths, 1)
        complete = tf.maximum(matched - lengths + 1, 0) * tf.minimum(lengths, 1)
        is_met = self._in_any_form(complete)
        return _Progress(matched * (1 - complete), progress.owed * (1 - is_met)), complete

    def _remaining(self, progress: _Progress) -> tf.Tensor:
        lengths = self.rows["lengths"]
        return lengths - progress.matched + (1 - tf.minimum(lengths, 1)) * _NO_FORM

    def _debt(self, progress: _Progress) -> tf.Tensor:
        """[B, K, N]: the fewest pieces that would complete every term."""
        return self._least_of_each_term(self._remaining(progress) * progress.owed)

    def _not_begun(self, progress: _Progress) -> tf.Tensor:
        """[B, K, N]: how many missing terms have no form under way."""
        return self._least_of_each_term(progress.owed * (1 - tf.minimum(progress.matched, 1)))

    def _least_of_each_term(self, values: tf.Tensor) -> tf.Tensor:
        """[B, K, N, F] to [B, K, N], summed over the terms."""
        total = tf.reduce_sum(self._by_term(values, tf.reduce_min), 2)
        return reshape(total, sizes_of(values)[:3])

    def _offered(
        self, now: _Progress, expected: tf.Tensor, must_pay: tf.Tensor, is_inside: tf.Tensor
    ) -> tf.Tensor:
        """[B, K, F]: 1 for the forms whose next piece is a candidate, once for each piece."""
        matched, owed = now.matched[:, :, 0], now.owed[:, :, 0]
        # A form that has begun may go on although its term is met: "dog", then "s".
        offered = tf.minimum(owed + matched, 1) * tf.cast(expected > 0, tf.float32)
        offered *= 1 - is_inside * (1 - must_pay) * (1 - tf.minimum(matched, 1))
        # Paying follows the form that is nearest its end, so it cannot go round in circles.
        order = tf.cast(tf.range(self._terms * self._forms), tf.float32)
        cost = self._remaining(now)[:, :, 0] + (1 - owed) * _NO_FORM
        nearest = tf.cast(tf.expand_dims(tf.argmin(cost, 2, tf.int32), 2), tf.float32)
        offered *= 1 - must_pay * tf.cast(tf.not_equal(order, nearest), tf.float32)
        same = tf.cast(
            tf.equal(tf.expand_dims(expected, 3), tf.expand_dims(expected, 2)), tf.float32
        )
        is_earlier = tf.cast(order < tf.expand_dims(order, 1), tf.float32)
        return offered * (1 - tf.reduce_max(same * is_earlier * tf.expand_dims(offered, 2), 3))

    def _in_any_form(self, values: tf.Tensor) -> tf.Tensor:
        """[B, K, N, F], with each term's largest value for all its forms."""
        largest = tf.expand_dims(self._by_term(values, tf.reduce_max), 3)
        return reshape(tf.tile(largest, [1, 1, 1, self._forms]), sizes_of(values))

    def _by_term(self, values: tf.Tensor, reduce: Callable) -> tf.Tensor:
        """[B, K, N, F] to [B, K * N, C]."""
        batch, beam, count, _ = sizes_of(values)
        return reduce(reshape(values, [batch, beam * count, self._terms, self._forms]), 3)
