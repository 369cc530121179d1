"""What makes each of our models a `keras.Model`: calling, compiling, saving and weight names."""

import abc
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import tensorflow as tf

from tfnmt.layers.base import Layer
from tfnmt.layers.noise import Noise
from tfnmt.text.special_ids import PAD
from tfnmt.text.term_flags import flag_of, unflagged

# int32 `ids`, `positions` (from 0 in each sentence) and `segments` (0 on padding, else the
# sentence's number in its row, from 1). Source features are [B, S]; target features [B, K, T].
# A source also has `terms`, the marks of `term_flags`: above 0 on a dictionary's terms.
Features = dict[str, tf.Tensor]

_INPUTS = ("source_ids", "target_ids")


def source_features(ids: tf.Tensor) -> Features:
    """The features of one sentence a row, from ids [B, S] padded with PAD."""
    segments = tf.cast(ids > PAD, tf.int32)
    pieces, terms = unflagged(tf.cast(ids, tf.int32))
    return {
        "ids": pieces,
        "positions": segments * tf.range(tf.shape(ids)[1]),
        "segments": segments,
        "terms": terms,
    }


def source_ids_of(source: Features) -> tf.Tensor:
    """The reverse of `source_features`."""
    return source["ids"] + flag_of(source["terms"])


class Model(Layer, keras.Model, abc.ABC):
    """What can be trained. It keeps nothing on `self` between calls.

    Its constructor takes `VocabularySizes` first, and creates every weight. Checkpoints name a
    weight after the attributes that lead to it. `self.layers_` and `self.summary_` stand for the
    names that Keras has taken, and are stored without the underscore.
    """

    # Whether a training row may hold several sentences, told apart by `segments`.
    takes_packed_rows: bool = True

    @abc.abstractmethod
    def compute_logits(self, source: Features, target: Features, noise: Noise | None) -> tf.Tensor:
        """From features of [B, S] and [B, T] to [B, T, V]."""

    def call(self, inputs: Mapping[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        """Predicts each next piece of a translation, given the pieces before it.

        Args:
            inputs: "source_ids" [B, S], each row a sentence's pieces and then END (3), and
                "target_ids" [B, T], each row START (2) and then the translation's pieces. Rows
                are padded at the end with PAD (0); in nested lists they may differ in length.
            training: whether dropout applies.

        Returns:
            Logits [B, T, V], of which [:, t] are those of the piece after `target_ids[:, t]`. Their
            Keras mask leaves the padding out of losses and metrics.
        """
        source, target = (source_features(tf.cast(inputs[name], tf.int32)) for name in _INPUTS)
        noise = Noise(tf.random.uniform([], maxval=2**32, dtype=tf.int64)) if training else None
        return self.compute_logits(source, target, noise)

    def compute_mask(self, inputs: Mapping[str, tf.Tensor], previous_mask: Any) -> tf.Tensor:
        return keras.ops.not_equal(inputs["target_ids"], PAD)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        return super().__call__(_checked(inputs), *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        """As in Keras, and `x` may hold nested lists."""
        return super().predict(_checked(x) if isinstance(x, Mapping) else x, *args, **kwargs)

    def compile(self, optimizer: Any = "adam", loss: Any = None, *args: Any, **kwargs: Any) -> None:
        """As in Keras, but the loss is by default the cross-entropy of the next piece.

        Args:
            optimizer: a Keras optimiser, or its name.
            loss: it is given labels [B, T] and logits [B, T, V].
        """
        if loss in (None, "sparse_categorical_crossentropy"):  # The name expects probabilities.
            loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        super().compile(optimizer, loss, *args, **kwargs)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Keras would leave a loaded model uncompiled, since `compile` is overridden."""
        self.compile(**keras.saving.deserialize_keras_object(config))
        if self.optimizer:
            self.optimizer.build(self.trainable_variables)

    def __setattr__(self, name: str, value: Any) -> None:
        # So that `summary` and `get_layer` know a layer by its role, and not as "linear_52".
        for path, member in _members({name: value}):
            if isinstance(member, Layer) and not isinstance(member, Model):
                member.name = path.replace("/", "_")
        super().__setattr__(name, value)

    def named_weights(self) -> dict[str, keras.Variable]:
        """Every weight, under the name that checkpoints store it by."""
        return dict(_named_weights(self))

    def hidden_matrices(self) -> list[keras.Variable]:
        """The weights that map one hidden vector to another: no embeddings, biases or gains."""
        return [weight for weight in self.trainable_weights if weight.name.endswith("kernel")]


def _checked(inputs: Any) -> dict[str, Any]:
    if not isinstance(inputs, Mapping) or not inputs.keys() >= set(_INPUTS):
        received = list(inputs) if isinstance(inputs, Mapping) else type(inputs).__name__
        raise ValueError(f"the input must be a dict with the keys {_INPUTS}; received {received}")
    checked = {}
    for name in _INPUTS:
        ids = tf.ragged.constant(inputs[name]) if isinstance(inputs[name], list) else inputs[name]
        checked[name] = ids.to_tensor(PAD) if isinstance(ids, tf.RaggedTensor) else ids
        if len(ids.shape) != 2:
            raise ValueError(f"{name} must be [batch, length]; received the shape {ids.shape}")
    return checked


def _members(attributes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in attributes.items():
        if name.startswith("_"):
            continue
        if name.endswith("_") and hasattr(keras.Model, name[:-1]):
            name = name[:-1]
        if isinstance(value, list):
            yield from ((f"{name}/{index}", item) for index, item in enumerate(value))
        else:
            yield name, value


def _named_weights(layer: keras.Layer, prefix: str = "") -> Iterator[tuple[str, keras.Variable]]:
    # Names follow attributes, because Keras's own paths vary with the order of construction.
    for path, member in _members(vars(layer)):
        if isinstance(member, keras.Variable):
            yield prefix + path, member
        elif isinstance(member, keras.Layer):
            yield from _named_weights(member, f"{prefix}{path}/")
