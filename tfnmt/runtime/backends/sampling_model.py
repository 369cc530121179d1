"""A model in memory that samples its translations, behind the interface of a .tflite file."""

import dataclasses

import numpy as np
import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.runtime.trained import Trained
from tfnmt.search.options import Sampling
from tfnmt.search.sampling import draws_for, sample_ids


class SamplingModel:
    """A sentence's samples depend on it and the seed alone."""

    def __init__(self, trained: Trained, sampling: Sampling) -> None:
        model = trained.load_model()
        if model.two_way:
            raise UserError("the bidirectional model cannot sample: its decoders search together")
        self.vocabulary, self.max_source_length = trained.vocabulary, trained.max_source_length
        self.profile = trained.profile
        self.options = dataclasses.replace(trained.search, beam=1)
        self.takes_glossary = False
        self._seed = sampling.seed
        self._sample = tf.function(
            lambda source_ids, draws: sample_ids(model, source_ids, self.options, sampling, draws),
            input_signature=[tf.TensorSpec([None] * 2, tf.int32), tf.TensorSpec([None] * 3)],
            autograph=False,
        )

    def search(
        self, source_ids: np.ndarray, beam: int, n_best: int, terms: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`n_best` samples of each sentence, the likeliest first."""
        length = int(source_ids.shape[1] * self.options.cap_ratio) + self.options.length_margin + 1
        found = self._sample(source_ids, draws_for(source_ids, n_best, length, [self._seed]))
        order = np.argsort(-found.scores.numpy(), axis=1, kind="stable")
        rows = np.arange(len(order))[:, None]
        return found.ids.numpy()[rows, order], found.scores.numpy()[rows, order]
