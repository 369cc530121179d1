"""The step that draws each piece at random."""

import numpy as np
import tensorflow as tf

from tfnmt.layers.shapes import Size, reshape, sizes_of
from tfnmt.models.interface import State, TranslationModel
from tfnmt.search.greedy import greedy_search
from tfnmt.search.options import Sampling, SearchOptions
from tfnmt.search.scoring import IMPOSSIBLE, impossible_where
from tfnmt.search.stepper import Hypotheses, Request, Step, Stepper, log_of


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
        sums = tf.cumsum(tf.nn.softmax(tempered), 1)
        draws = tf.reshape(self.rows["draws"][:, :, request.time], [-1, 1])
        pieces = tf.searchsorted(sums, draws * sums[:, -1:])
        chances = tf.gather(tf.nn.softmax(logits), pieces, batch_dims=1)
        pieces, chances = (reshape(x, [*sizes_of(request.last), 1]) for x in (pieces, chances))
        return self._finished_step(pieces, log_of(chances), attention, next_state)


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


def draws_for(source_ids: np.ndarray, count: int, length: int, seed: list[int]) -> np.ndarray:
    """[B, count, length]. A sentence's draws depend on neither its batch nor its padding."""
    generators = (np.random.default_rng([*seed, *row[row > 0].tolist()]) for row in source_ids)
    return np.stack([1 - random.random((length, count), np.float32).T for random in generators])
