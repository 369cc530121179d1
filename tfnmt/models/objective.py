"""What the trainer asks of the thing that it minimises."""

import abc
from typing import NamedTuple

import tensorflow as tf

from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.models.base import Model
from tfnmt.models.interface import Features, TranslationModel


class Batch(NamedTuple):
    """Rows of sentence pairs; every tensor is [B, ...]."""

    source: Features
    target: Features  # its ids open with START
    labels: tf.Tensor  # the piece after each target id
    extras: dict[str, tf.Tensor]  # word alignments, fuzzy matches, and whatever `prepare` adds


class Step(NamedTuple):
    """Where in the run a loss is taken."""

    seed: tf.Tensor  # differs between runs, steps and replicas
    progress: tf.Tensor  # from 0 to 1


class Loss(NamedTuple):
    """Sums, not means, so that replicas add up. The update follows `total / weight`."""

    total: tf.Tensor
    weight: tf.Tensor
    metrics: dict[str, tf.Tensor]  # reported per unit of weight, as the loss is


class Objective(abc.ABC):
    """A loss in two stages, of which XLA compiles the second."""

    takes_packed_rows = True
    is_monolingual = False
    # Whether it trains a model's reader of fuzzy matches, which batches then hold in `extras`.
    teaches_matches = False

    @property
    def needs_alignments(self) -> bool:
        """Whether batches must hold `extras["links"]`: [B, T, S], 1 where two pieces align."""
        return False

    def check(self, model: Model) -> None:
        """Refuses a model that it cannot train."""
        if not isinstance(model, TranslationModel):
            raise UserError(f"{type(model).__name__} needs Recipe.objective = @LanguageModelling")

    def adapt(self, model: Model, data: PreparedData) -> None:  # noqa: B027
        """Learns what it needs of the model and the corpus, once, before the first step."""

    def prepare(self, model: Model, batch: Batch, seed: int) -> Batch:
        """The work that needs no gradient, on NumPy arrays and before the rows are shared out."""
        return batch

    @abc.abstractmethod
    def loss(self, model: Model, batch: Batch, step: Step) -> Loss:
        """The loss of one replica's rows."""
