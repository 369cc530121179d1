"""The step that draws each piece at random."""

import numpy as np
import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.models.interface import State, TranslationModel
from tfnmt.search.greedy import greedy_search
from tfnmt.search.options import Sampling, SearchOptions
from tfnmt.search.scoring import IMPOSSIBLE, impossible_where
from tfnmt.search.stepper import Hypotheses, Request, Step, Stepper, log_of

_BLOCK = 64


class _SamplingStepper(Stepper):
    def __init__(
        self,
        model: TranslationModel,
        source_ids: tf.Tensor,
        options: SearchOptions,
        sampling: Sampling,
        draws: tf.Tensor,
    ) -> None:
        super().__init__(model, source_ids, options)
        self._sampling = sampling
        self.rows["draws"] = draws

    def step(self, request: Request, state: State) -> Step:
        logits, attention, next_state = self._decode(request, state)
        size: Size = sizes_of(logits)[1]
        tempered = logits / self._sampling.temperature
        tempered += (1 - self._allowed(request.time, size)) * IMPOSSIBLE
        if top_k := self._sampling.top_k:
            least = tf.math.top_k(tempered, min(top_k, size)).values[:, -1:]
            tempered += impossible_where(tempered < least)
        draws = tf.reshape(self.rows["draws"][:, :, request.time], [-1, 1])
        pieces = drawn_indices(tf.nn.softmax(tempered), draws)
        probabilities = tf.gather(tf.nn.softmax(logits), pieces, batch_dims=1)
        pieces, probabilities = (
            reshape(x, [*sizes_of(request.last), 1]) for x in (pieces, probabilities)
        )
        return self._finished_step(pieces, log_of(probabilities), attention, next_state)


def sample_ids(
    model: TranslationModel,
    source_ids: tf.Tensor,
    options: SearchOptions,
    sampling: Sampling,
    draws: tf.Tensor,
) -> Hypotheses:
    """K translations of each source, in no order, with the scores that a search would give.

    `draws` [B, K, at least the length cap] are uniform on (0, 1], and all the chance there is.
    """
    stepper = _SamplingStepper(model, source_ids, options, sampling, draws)
    return greedy_search(stepper, options, True, sizes_of(draws)[1])


def drawn_indices(probabilities: tf.Tensor, draws: tf.Tensor) -> tf.Tensor:
    """Where the running sum of each row of `probabilities` [N, V] reaches its share `draws` [N, 1].

    A running sum over the vocabulary would be most of a small model's step, since it is not
    vectorised. So this finds a block first, and then the index in it.
    """
    size = sizes_of(probabilities)[1]
    count = (size + _BLOCK - 1) // _BLOCK
    blocks = tf.reshape(
        tf.pad(probabilities, [[0, 0], [0, count * _BLOCK - size]]), [-1, count, _BLOCK]
    )
    block, rest = _reached(tf.reduce_sum(blocks, 2), draws)
    return block * _BLOCK + _reached(tf.gather(blocks, block[:, 0], batch_dims=1), rest)[0]


def _reached(weights: tf.Tensor, shares: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The index that each share falls on, and how far into it, as a share on (0, 1] again."""
    sums = tf.pad(tf.cumsum(weights, 1), [[0, 0], [1, 0]])
    wanted = shares * sums[:, -1:]
    index = tf.searchsorted(sums[:, 1:], wanted)
    low, high = (tf.gather(sums, index + side, batch_dims=1) for side in (0, 1))
    return index, (wanted - low) / (high - low)


def draws_for(source_ids: np.ndarray, count: int, length: int, seed: list[int]) -> np.ndarray:
    """[B, count, length]. A sentence's draws depend on neither its batch nor its padding."""
    generators = (np.random.default_rng([*seed, *row[row > 0].tolist()]) for row in source_ids)
    return np.stack([1 - random.random((length, count), np.float32).T for random in generators])
