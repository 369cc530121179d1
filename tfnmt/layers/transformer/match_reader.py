"""Weighs the pieces of a translation memory's matches as the next piece of a translation.

The translator reads each match as if it had written it. Where its state then is like its state
now, the match's next piece is likely to be right, as in kNN-MT (Khandelwal et al. 2021). A small
network joins that with how far the translation has followed the match, and with where the two
sources differ. It gives each position odds, and a piece's probability is multiplied by one plus
the odds of the positions that hold it. So the translator itself need not learn to copy, and is
the same with no match.

M is the matches of a row, L the length of each side, and J = M * L the positions of their targets.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.linear import Linear
from tfnmt.layers.shapes import Size, reshape, shifted, sizes_of
from tfnmt.text.special_ids import END, START, TERM_FLAG

Tensors = Mapping[str, tf.Tensor]

# Each feature's weight in the log-odds before training, which a short run stays close to.
_OF_STEP_AND_POSITION = {
    "cosine": 3.0,  # of the two states
    "learnt_cosine": 3.0,
    "closeness": 1.0,  # spreads the cosines near 1
    "behind_the_closest": 2.0,
    "follows": 1.0,  # whether the piece before the position was written last
    "run": 2.0,  # how many were
    "behind_the_longest_run": 0.5,
    "written": -1.0,  # whether the translation has its piece already
    "attention_on_new": -2.0,  # on those of the source's pieces that the match's source lacks
    "surprise": 3.0,  # of the translator at the piece: the less it knows, the more there is to add
    "logit_change": 2.0,  # of the piece, from when the translator read it in the match
    "certainty": 0.0,  # the probability of the translator's own choice
}
_OF_POSITION = {
    "attention_on_dropped": -2.0,  # on those of the match's source that the source lacks
    "share_new": -1.5,
    "share_dropped": -1.0,
    "is_end": -1.0,
    "one": -5.0,
}
_LONGEST_RUN = 4
_NATS = 8.0  # the unit of the features that are logarithms
_HIDDEN_UNITS = 16
# Adam moves a weight by about its rate a step, and log-odds have far to go.
_PACE = 4.0
_MOST_LOG_ODDS = 20.0


class Written(NamedTuple):
    """What the translator made of some target rows."""

    states: tf.Tensor  # [B, rows, D], before the output layer
    attention: tf.Tensor  # [B, rows, source length]


class MatchReader(Layer):
    """Rows may be packed: a match has the segment number of its sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.projection = Linear(width, width, bias=False, initializer="zeros")
        # Column 0 adds to the log-odds, and the others feed the hidden units.
        count = len(_OF_STEP_AND_POSITION) + len(_OF_POSITION)
        self.mix = self.add_weight((count, 1 + _HIDDEN_UNITS), "glorot_uniform", name="mix")
        self.mix.assign(self.mix * np.array([0] + [1 / _PACE] * _HIDDEN_UNITS, np.float32))
        self.hidden_out = self.add_weight((1 + _HIDDEN_UNITS,), "zeros", name="hidden_out")

    def read(
        self,
        source: Tensors,
        sources: Tensors,
        targets: Tensors,
        written: Written,
        output_rows: tf.Tensor,
    ) -> dict[str, tf.Tensor]:
        """What `odds` needs of the matches of `source` [B, S].

        `sources` and `targets` are theirs, [B, M, L]; `targets` has the `ids` that the decoder read
        and the `labels` that follow. `written` has J rows, and `output_rows` [B, J, D] are the
        output layer's for the labels.
        """
        batch, count, length = sizes_of(targets["ids"])
        width = sizes_of(source["ids"])[1]

        def flat(tensor: tf.Tensor, *rest: Size) -> tf.Tensor:
            return reshape(tensor, [batch, count * length, *rest])

        is_word, is_theirs = _at(_mask(source["ids"] > END), 1), _mask(sources["ids"] > END)
        same = _equal(_at(_codes(sources), 3), _at(_codes(source), 1, 1))  # [B, M, L, S]
        is_new = is_word * (1 - tf.reduce_max(same, 2))  # [B, M, S]
        is_dropped = is_theirs * (1 - tf.reduce_max(same, 3))  # [B, M, L]

        segments = _at(targets["segments"], 3)
        own = _equal(segments, _at(source["segments"], 1, 1)) * _at(is_word, 1)
        theirs = _equal(segments, _at(sources["segments"], 2)) * _at(is_theirs, 2)
        new, dropped = own * _at(is_new, 2), theirs * _at(is_dropped, 2)
        is_real = flat(tf.reduce_max(theirs, 3))  # Padding and an empty match have no source.
        pieces = flat(targets["labels"])
        features = {
            "attention_on_dropped": tf.reduce_sum(written.attention * flat(dropped, length), 2),
            "share_new": flat(_share(new, own)),
            "share_dropped": flat(_share(dropped, theirs)),
            "is_end": _equal(pieces, END),
            "one": is_real,
        }
        stacked = tf.stack([features[name] for name in _OF_POSITION], 2)
        for_every_row = {
            "segments": flat(targets["segments"]),
            "is_real": is_real,
            "codes": flat(_codes({**targets, "ids": targets["labels"]})),
            "before": flat(_codes(targets)),
            "is_inner": 1 - _equal(flat(targets["ids"]), START),
            "logits": tf.reduce_sum(written.states * output_rows, 2),
            "sums": _times(stacked, self._weights()[len(_OF_STEP_AND_POSITION) :]),
        }
        return {name: _at(tensor, 1) for name, tensor in for_every_row.items()} | {
            "pieces": pieces,
            "new": flat(new, width),
            "output_rows": output_rows,
            "keys": _unit(written.states),
            "learnt_keys": self._projected(written.states),
        }

    def initial_state(self, matches: Tensors, beam: Size) -> dict[str, tf.Tensor]:
        batch, positions = sizes_of(matches["pieces"])
        return dict.fromkeys(["run", "written"], tf.zeros([batch, beam, positions]))

    def odds(
        self,
        target: Tensors,
        written: Written,
        logits: tf.Tensor,
        matches: Tensors,
        state: Tensors | None,
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """[B, K * T, J] for `target` [B, K, T], and the next state. With a state, T is 1.

        `logits` [B, K * T, V] are the translator's.
        """
        batch, beam, length = sizes_of(target["ids"])
        codes, segments = (
            reshape(x, [batch, beam * length, 1]) for x in (_codes(target), target["segments"])
        )
        is_open = _equal(segments, matches["segments"]) * matches["is_real"]
        follows = _equal(codes, matches["before"]) * is_open
        goes_on, is_last = follows * matches["is_inner"], _equal(codes, matches["codes"])
        if state is None:
            shape = [batch, beam, length, sizes_of(follows)[2]]
            run = follows
            for _ in range(_LONGEST_RUN - 1):
                earlier = reshape(shifted(reshape(run, shape), 2, 1), sizes_of(follows))
                run = follows + goes_on * shifted(earlier, 2, 1)
            is_written = reshape(tf.cumsum(reshape(is_last, shape), 2), sizes_of(follows))
        else:
            run = tf.minimum(follows + goes_on * shifted(state["run"], 2, 1), _LONGEST_RUN)
            is_written = state["written"] + is_last
        is_written = tf.minimum(is_written, 1)

        cosine = tf.matmul(_unit(written.states), matches["keys"], transpose_b=True) * is_open
        learnt, probabilities = self._projected(written.states), _probabilities(logits)
        own_logits = tf.matmul(written.states, matches["output_rows"], transpose_b=True)
        features = {
            "cosine": cosine,
            "learnt_cosine": tf.matmul(learnt, matches["learnt_keys"], transpose_b=True),
            "closeness": tf.math.log(1.05 - cosine) / -3,
            "behind_the_closest": cosine - tf.reduce_max(cosine, 2, keepdims=True),
            "follows": follows,
            "run": run / _LONGEST_RUN,
            "behind_the_longest_run": (run - tf.reduce_max(run, 2, keepdims=True)) / _LONGEST_RUN,
            "written": is_written,
            "attention_on_new": tf.matmul(written.attention, matches["new"], transpose_b=True),
            "surprise": tf.math.log(_of_pieces(probabilities, matches["pieces"]) + 1e-7) / -_NATS,
            "logit_change": tf.tanh((own_logits - matches["logits"]) / _NATS),
            "certainty": tf.reduce_max(probabilities, 2, keepdims=True) * is_open,
        }
        stacked = tf.stack([features[name] for name in _OF_STEP_AND_POSITION], 3)
        sums = _times(stacked, self._weights()[: len(features)]) + matches["sums"]
        hidden = tf.reduce_sum(tf.nn.relu(sums) * (_PACE * self.hidden_out), 3)
        log_odds = tf.minimum(sums[:, :, :, 0] + hidden, _MOST_LOG_ODDS)
        return tf.exp(log_odds) * is_open, {"run": run, "written": is_written}

    def _weights(self) -> tf.Tensor:
        start = np.zeros(self.mix.shape, np.float32)
        start[:, 0] = [*_OF_STEP_AND_POSITION.values(), *_OF_POSITION.values()]
        return _PACE * self.mix + start

    def _projected(self, states: tf.Tensor) -> tf.Tensor:
        return _unit(states + tf.cast(self.projection.over(states), tf.float32))


def logit_gains(odds: tf.Tensor, pieces: tf.Tensor, size: int) -> tf.Tensor:
    """From `odds` [B, Q, J] and their `pieces` [B, J] to [B * Q * size], to add to the logits."""
    batch, rows, _ = sizes_of(odds)
    same = _equal(_at(pieces, 2), _at(pieces, 1))
    # Each of a piece's positions brings an equal part, so that no logarithm spans the vocabulary.
    parts = tf.math.log(1 + tf.matmul(odds, same)) / tf.reduce_sum(same, 1, keepdims=True)
    indices = reshape(tf.range(batch * rows) * size, [batch, rows, 1]) + _at(pieces, 1)
    total = batch * rows * size
    return tf.scatter_nd(tf.reshape(indices, [-1, 1]), tf.reshape(parts, [-1]), [total])


def label_gains(
    odds: tf.Tensor, pieces: tf.Tensor, logits: tf.Tensor, labels: tf.Tensor
) -> tf.Tensor:
    """By how much `logit_gains` would raise the log-probability of `labels` [B, Q].

    `logits` are [B, Q, V], and get no gradient.
    """
    probabilities = _of_pieces(_probabilities(logits), pieces)
    of_label = tf.reduce_sum(odds * _equal(_at(labels, 2), _at(pieces, 1)), 2)
    return tf.math.log1p(of_label) - tf.math.log1p(tf.reduce_sum(odds * probabilities, 2))


def _probabilities(logits: tf.Tensor) -> tf.Tensor:
    return tf.nn.softmax(tf.stop_gradient(logits))


def _of_pieces(probabilities: tf.Tensor, pieces: tf.Tensor) -> tf.Tensor:
    """[B, Q, V] and [B, J] to [B, Q, J]."""
    return tf.gather(probabilities, pieces, axis=2, batch_dims=1)


def _codes(side: Tensors) -> tf.Tensor:
    """Equal only for the same piece in the same sentence. TERM_FLAG is above every id."""
    return side["ids"] + side["segments"] * TERM_FLAG


def _at(tensor: tf.Tensor, *axes: int) -> tf.Tensor:
    """With new axes. LiteRT cannot index with None where a size is open."""
    return functools.reduce(tf.expand_dims, axes, tensor)


def _mask(condition: tf.Tensor) -> tf.Tensor:
    return tf.cast(condition, tf.float32)


def _equal(one: tf.Tensor, other: tf.Tensor | int) -> tf.Tensor:
    return _mask(tf.equal(one, other))


def _share(some: tf.Tensor, every: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(some, 3) / tf.maximum(tf.reduce_sum(every, 3), 1)


def _unit(rows: tf.Tensor) -> tf.Tensor:
    return rows * tf.math.rsqrt(tf.reduce_sum(rows * rows, -1, keepdims=True) + 1e-12)


def _times(tensor: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
    *leading, inputs = sizes_of(tensor)
    return reshape(tf.matmul(tf.reshape(tensor, [-1, inputs]), matrix), [*leading, matrix.shape[1]])
