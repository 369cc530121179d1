"""Loads a tfnmt Transformer's weights into OpenNMT-tf's, and writes its text-to-text SavedModel."""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
import opennmt
import tensorflow as tf

from benchmarks.workers.opennmt_models import transformer
from benchmarks.workers.protocol import Channel, Message

# Ours is 1e-5. Below this value, Keras would give up its fused kernel.
_NORM_EPSILON = 1.001e-5


class InterleavedPositions(opennmt.layers.PositionEncoder):
    """The sinusoids that the weights were trained with. OpenNMT-tf counts positions from 1."""

    def _encode(self, positions: Any, depth: int) -> tf.Tensor:
        channels = np.arange(depth)
        frequencies = np.float32(10_000.0 ** (-(channels // 2 * 2) / depth))
        places = tf.expand_dims(tf.cast(positions, tf.float32) - 1, -1)
        return tf.sin(places * frequencies + np.float32(channels % 2 * np.pi / 2))


def export(weights: Path, out: str, beam: int) -> None:
    metadata = json.loads((weights / "metadata.json").read_bytes())
    model = transformer(
        metadata["model"],
        metadata["shared_vocabulary"],
        position_encoder_class=InterleavedPositions,
    )
    data: Message = {"source_sequence_controls": {"end": True}}
    for side in ("source", "target"):
        data[f"{side}_vocabulary"] = str(weights / f"{side}.vocabulary")
        data[f"{side}_tokenization"] = {
            "type": "SentencePieceTokenizer",
            "params": {"model": str(weights / f"{side}.model")},
        }
    penalty = metadata["search"]["length_penalty"]
    model.initialize(data, {"beam_width": beam, "length_penalty": penalty, "num_hypotheses": 1})
    model.create_variables()
    _assign(model, np.load(weights / "weights.npz"))
    for layer in model.submodules:
        if isinstance(layer, tf.keras.layers.LayerNormalization):
            layer.epsilon = _NORM_EPSILON
    _cap_by_source_length(model.decoder, metadata["search"])
    model.export(out)


def _assign(model: Any, arrays: Any) -> None:
    """Each array is named by the attributes and indices that lead to its variable."""
    unset = {variable.ref() for variable in model.trainable_variables}
    for path, array in arrays.items():
        variable = functools.reduce(
            lambda owner, name: owner[int(name)] if name.isdigit() else getattr(owner, name),
            path.split("."),
            model,
        )
        variable.assign(array)
        unset.discard(variable.ref())
    if unset:
        raise ValueError(f"no weights were given for {[each.deref().name for each in unset]}")


def _cap_by_source_length(decoder: Any, search: Message) -> None:
    """With its own fixed cap of 250, one runaway sentence would cost it far more than us."""
    decode = decoder.dynamic_decode

    def capped(*arguments: Any, **options: Any) -> Any:
        longest = tf.cast(tf.reduce_max(decoder.memory_sequence_length), tf.float32)
        cap = tf.cast(longest * search["length_ratio"], tf.int32) + search["length_margin"]
        return decode(*arguments, **options | {"maximum_iterations": cap})

    decoder.dynamic_decode = capped


if __name__ == "__main__":
    channel = Channel()
    export(Path(channel.settings["weights"]), channel.settings["out"], channel.settings["beam"])
    channel.reply({})
