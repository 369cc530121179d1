"""The step of a bidirectional model's search.

Each sentence has two rows in the search, one for each direction, with K hypotheses each. A piece
is scored beside each of the other direction's K, and those log-probabilities are averaged.
"""

import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.models.interface import State, TwoWayModel
from tfnmt.search.beam import best_of, pick
from tfnmt.search.options import SearchOptions
from tfnmt.search.scoring import IMPOSSIBLE
from tfnmt.search.shortlist import Shortlist
from tfnmt.search.stepper import Hypotheses, Request, Step, Stepper, log_of
from tfnmt.text.special_ids import END


class TwoWayStepper(Stepper):
    """Row 2b is sentence b from left to right, and row 2b + 1 from right to left."""

    rows_are_independent = False
    _model: TwoWayModel

    def __init__(
        self,
        model: TwoWayModel,
        source_ids: tf.Tensor,
        options: SearchOptions,
        shortlist: Shortlist | None = None,
        *,
        apart: bool = False,
    ) -> None:
        """With `apart`, the result has both rows as they were written, and no winner."""
        super().__init__(model, source_ids, options, shortlist)
        self._apart = apart
        for name in self.rows.keys() - {"memory"}:
            self.rows[name] = _as_rows(tf.stack([self.rows[name]] * 2, 1))

    def initial_state(self, beam: Size, length: Size) -> State:
        state = self._model.initial_state_of_both(self.rows["memory"], beam, length)
        return {name: _as_rows(value) for name, value in state.items()}

    def step(self, request: Request, state: State) -> Step:
        rows, beam = sizes_of(request.last)
        running = tf.cast(request.running, tf.int32)
        # LiteRT's converter miscompiles the arithmetic on a range that is the constant [0].
        is_greedy = isinstance(beam, int) and beam == 1
        if not is_greedy:  # A direction that has stopped shows its best hypothesis alone.
            shown = running * tf.range(beam)
            state = {name: pick(value, shown) for name, value in state.items()}
        target = {name: feature[..., 0] for name, feature in self._target(request).items()}
        target["segments"] *= running
        logits, attention, next_state, _ = self._model.step_both(
            {name: _in_pairs(feature) for name, feature in target.items()},
            self.rows["memory"] | self._output,
            {name: _in_pairs(value) for name, value in state.items()},
        )
        assert next_state is not None
        size = sizes_of(logits)[-1]
        if self._listed is not None:
            logits = reshape(logits, [rows, beam * beam, size]) + self.rows["unlisted"]
        logs = reshape(
            log_of(tf.nn.softmax(tf.reshape(logits, [-1, size]))), [rows, beam, beam, size]
        )

        mean = logs if is_greedy else _mean_over_partners(logs, request.so_far)
        pieces, log_probabilities = self._likeliest(tf.exp(tf.reshape(mean, [-1, size])), request)
        state = {name: _as_rows(value) for name, value in next_state.items()}
        return self._finished_step(pieces, log_probabilities, _as_rows(attention), state)

    def result(self, found: Hypotheses) -> Hypotheses:
        """The best of both directions, all in reading order."""
        if self._apart:
            return found
        ids, scores = map(_in_pairs, found)
        backward = ids[:, 1]
        lengths = tf.reduce_sum(
            tf.cast((backward > 0) & tf.not_equal(backward, END), tf.int32), 2, keepdims=True
        )
        positions = tf.range(sizes_of(backward)[2])
        mirrored = positions + tf.cast(positions < lengths, tf.int32) * (
            lengths - 1 - 2 * positions
        )
        turned = tf.gather(backward, mirrored, batch_dims=2)
        forward = Hypotheses(ids[:, 0], scores[:, 0])
        return best_of(forward, Hypotheses(turned, scores[:, 1]), sizes_of(scores)[2])


def _mean_over_partners(logs: tf.Tensor, so_far: tf.Tensor) -> tf.Tensor:
    """[2B, K, K, V] to [2B, K, V], over the other direction's live hypotheses."""
    rows, beam = sizes_of(so_far)
    is_live = (so_far > IMPOSSIBLE / 10) | tf.equal(tf.range(beam), 0)
    partners = _as_rows(tf.reverse(_in_pairs(tf.cast(is_live, tf.float32)), [1]))
    shares = partners / tf.reduce_sum(partners, 1, keepdims=True)
    return tf.reduce_sum(logs * reshape(shares, [rows, 1, beam, 1]), 2)


def _in_pairs(tensor: tf.Tensor) -> tf.Tensor:
    """[2B, ...] to [B, 2, ...]. LiteRT could not plan the loop with a size that is a quotient."""
    return tf.reshape(tensor, [-1, 2, *sizes_of(tensor)[1:]])


def _as_rows(tensor: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tensor, [-1, *sizes_of(tensor)[2:]])
