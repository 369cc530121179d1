"""Several models as one, whose probabilities are averaged."""

import math
from collections.abc import Mapping, Sequence

import tensorflow as tf

from tfnmt.layers.noise import Noise
from tfnmt.layers.shapes import Size, as_rows, reshape, sizes_of
from tfnmt.models.interface import Decoded, Features, Memory, State, TranslationModel


class Ensemble(TranslationModel):
    """The members share a vocabulary, and may be of any architectures.

    Args:
        members: the models.
    """

    def __init__(self, members: Sequence[TranslationModel]) -> None:
        super().__init__()
        self.members = list(members)
        self.reads_matches = any(member.reads_matches for member in members)

    def encode(self, source: Features, noise: Noise | None = None) -> Memory:
        return _joined([member.encode(source, noise) for member in self.members])

    def initial_state(self, memory: Memory, beam: Size, max_length: Size) -> State:
        members = enumerate(self.members)
        return _joined(
            [m.initial_state(_of_member(memory, n), beam, max_length) for n, m in members]
        )

    def restricted_output(self, pieces: tf.Tensor) -> dict[str, tf.Tensor]:
        return _joined([member.restricted_output(pieces) for member in self.members])

    def decode(
        self, target: Features, memory: Memory, state: State | None, noise: Noise | None = None
    ) -> Decoded:
        results = [
            member.decode(target, _of_member(memory, n), state and _of_member(state, n), noise)
            for n, member in enumerate(self.members)
        ]
        total = tf.add_n([tf.nn.softmax(as_rows(result.logits)) for result in results])
        logits = tf.math.log(tf.maximum(total, 1e-37)) - math.log(len(results))
        attending = [result.attention for result in results if result.attention is not None]
        return Decoded(
            reshape(logits, sizes_of(results[0].logits)),
            tf.add_n(attending) / len(attending) if attending else None,
            state and _joined([result.state or {} for result in results]),
        )


def _joined(members: Sequence[Mapping[str, tf.Tensor]]) -> dict[str, tf.Tensor]:
    return {f"{n}/{name}": value for n, own in enumerate(members) for name, value in own.items()}


def _of_member(joined: Mapping[str, tf.Tensor], member: int) -> dict[str, tf.Tensor]:
    prefix = f"{member}/"
    return {k.removeprefix(prefix): value for k, value in joined.items() if k.startswith(prefix)}
