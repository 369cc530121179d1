"""ELMo's two language models over one character CNN (Peters et al. 2018), and mixes of them."""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from tfnmt.errors import UserError
from tfnmt.layers.base import Layer
from tfnmt.layers.embeddings.character_cnn import Speller
from tfnmt.layers.embeddings.tables import Embeddings, SourceEmbedding
from tfnmt.layers.layer_norm import LayerNorm
from tfnmt.layers.linear import Linear
from tfnmt.layers.noise import Noise, dropout
from tfnmt.layers.recurrent.lstm import Lstm, reset_mask_of
from tfnmt.layers.shapes import Size, as_rows, reshape, shifted, sizes_of
from tfnmt.text.special_ids import END, START

FORWARD, BACKWARD = 0, 1
LAYERS = 2
# What each direction reads before a sentence. The state starts afresh after it, so a sentence has
# the same vectors whether or not it was given one.
OPENERS = (START, END)


class LanguageModels(Layer):
    """The layers below the softmax. The second LSTM of each direction is residual."""

    def __init__(self, pieces: Sequence[str], width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.width, self.dropout = width, dropout
        self.speller = Speller(pieces, width)
        self.lstms = [Lstm(width, width) for _ in range(2 * LAYERS)]

    def call(
        self, ids: tf.Tensor, segments: tf.Tensor, direction: int, noise: Noise | None = None
    ) -> list[tf.Tensor]:
        """From [B, T], in the direction's own order, to each of three layers' [B * T, D]."""
        ids, segments = tf.transpose(ids), tf.transpose(segments)
        follows_word = tf.not_equal(shifted(ids, 0, 1), OPENERS[direction])
        reset_mask = reset_mask_of(segments) * tf.expand_dims(tf.cast(follows_word, tf.float32), 2)
        layers = [reshape(self.speller(ids), [*sizes_of(ids), self.width])]
        for depth, lstm in enumerate(self._stack(direction)):
            inputs = dropout(layers[-1], self.dropout, noise)
            outputs = lstm(inputs, reset_mask, training=bool(noise))
            layers.append(outputs + layers[-1] if depth else outputs)
        return [as_rows(tf.transpose(layer, [1, 0, 2])) for layer in layers]

    def read_backward(
        self, source: Mapping[str, tf.Tensor], noise: Noise | None
    ) -> list[tf.Tensor]:
        """`call` for features in their ordinary order, which the results have too."""
        ids, segments = (tf.reverse(source[name], [1]) for name in ("ids", "segments"))
        layers = self(ids, segments, BACKWARD, noise)
        return [as_rows(tf.reverse(reshape(x, [*sizes_of(ids), self.width]), [1])) for x in layers]

    def step(
        self, direction: int, ids: tf.Tensor, state: tf.Tensor
    ) -> tuple[list[tf.Tensor], tf.Tensor]:
        """`call` for one step of ids [N], with a state of [N, 2 * LAYERS * D]."""
        layers, states = [self.speller(ids)], tf.split(state, 2 * LAYERS, 1)
        next_state: list[tf.Tensor] = []
        for depth, lstm in enumerate(self._stack(direction)):
            output, cell = lstm.step(layers[-1], states[2 * depth], states[2 * depth + 1], None)
            layers.append(output + layers[-1] if depth else output)
            next_state += output, cell
        is_word = tf.cast(tf.not_equal(ids, OPENERS[direction]), tf.float32)
        return layers, tf.concat(next_state, 1) * tf.expand_dims(is_word, 1)

    def _stack(self, direction: int) -> list[Lstm]:
        return self.lstms[direction * LAYERS : (direction + 1) * LAYERS]


class LayerMix(Layer):
    """A learnt weighted sum of a frozen language model's layers, mapped to a translator's width."""

    def __init__(self, inputs: int, width: int, rate: float) -> None:
        super().__init__()
        if not 0 <= rate < 1:
            raise UserError(f"ELMo's dropout must be at least 0 and below 1, not {rate}")
        self.rate = rate
        self.preferences = self.add_weight((LAYERS + 1,), "zeros", name="preferences")
        self.norms = [LayerNorm(inputs) for _ in range(LAYERS + 1)]
        self.projection = Linear(inputs, width)

    def call(self, layers: list[tf.Tensor], noise: Noise | None = None) -> tf.Tensor:
        shares = tf.unstack(tf.nn.softmax(tf.convert_to_tensor(self.preferences)))
        weighted = zip(shares, self.norms, layers, strict=True)
        total = tf.add_n([share * norm(tf.stop_gradient(layer)) for share, norm, layer in weighted])
        return self.projection(dropout(total, self.rate, noise))


class ElmoEmbedding(SourceEmbedding):
    """Adds both directions' view of each source piece to its own vector.

    Args:
        pieces: the text of each source piece.
        width: of a vector.
        pretrained: the run of `configs/elmo.gin` whose weights a new run starts with.
        model_width: that run's `Elmo.width`.
        dropout: on the mix of the language model's layers.
    """

    def __init__(
        self,
        pieces: Sequence[str],
        width: int,
        pretrained: str | None = None,
        model_width: int = 128,
        dropout: float = 0.3,
    ) -> None:
        super().__init__()
        self.language_models = LanguageModels(pieces, model_width)
        self.language_models.trainable = False
        self.layer_mix = LayerMix(2 * model_width, width, dropout)

    def embed(
        self, source: Mapping[str, tf.Tensor], embeddings: Embeddings, noise: Noise | None
    ) -> tf.Tensor:
        ahead = self.language_models(source["ids"], source["segments"], FORWARD, noise)
        back = self.language_models.read_backward(source, noise)
        layers = [tf.concat(both, 1) for both in zip(ahead, back, strict=True)]
        return embeddings.source_rows(source["ids"]) + self.layer_mix(layers, noise)


class TargetElmo(Layer):
    """Gives each decoder the language model of its own direction, which has seen only its past.

    The arguments are those of `ElmoEmbedding`.
    """

    def __init__(
        self,
        pieces: Sequence[str],
        width: int,
        pretrained: str | None = None,
        model_width: int = 128,
        dropout: float = 0.3,
    ) -> None:
        super().__init__()
        self.language_models = LanguageModels(pieces, model_width)
        self.language_models.trainable = False
        self.layer_mixes = [LayerMix(model_width, width, dropout) for _ in OPENERS]

    def initial_state(self, batch: Size, beam: Size) -> tf.Tensor:
        return tf.zeros([batch, beam, 2 * LAYERS * self.language_models.width])

    def call(
        self,
        target: Mapping[str, tf.Tensor],
        direction: int,
        state: tf.Tensor | None,
        noise: Noise | None,
    ) -> tuple[tf.Tensor, tf.Tensor | None]:
        """Features of [B, K, T] to [B * K * T, width], and the next state if one was given."""
        ids = tf.where(tf.equal(target["ids"], START), OPENERS[direction], target["ids"])
        if state is None:
            rows = [-1, sizes_of(ids)[2]]
            ids, segments = tf.reshape(ids, rows), tf.reshape(target["segments"], rows)
            layers = self.language_models(ids, segments, direction, noise)
        else:
            layers, rows = self.language_models.step(
                direction, tf.reshape(ids, [-1]), as_rows(state)
            )
            state = reshape(rows, sizes_of(state))
        return self.layer_mixes[direction](layers, noise), state
