import numpy as np
import pytest
import tensorflow as tf

from tests.support.small_models import small_model, teacher_forced
from tfnmt.errors import UserError
from tfnmt.layers.noise import Noise
from tfnmt.models.base import source_features

SOURCE = source_features(tf.constant([[5, 6, 7, 8, 3]]))


@pytest.mark.parametrize(("query", "first_changed"), [("current", 2), ("previous", 3)])
def test_the_query_sees_the_last_piece_only_if_it_is_current(query, first_changed):
    model = small_model("gnmt", attention_query=query)
    _, one = teacher_forced(model, [5, 6, 7], [8, 9, 10, 11])
    _, other = teacher_forced(model, [5, 6, 7], [8, 15, 10, 11])
    assert np.flatnonzero(np.abs(one - other).max(1) > 1e-7)[0] == first_changed


@pytest.mark.parametrize(("layers", "passes_through"), [(2, False), (3, True)])
def test_residual_connections_start_at_the_third_layer(layers, passes_through):
    model = small_model("gnmt", encoder_layers=layers)
    for weight in model.encoder[-1].weights:
        weight.assign(tf.zeros(weight.shape))  # the layer now gives zeros
    assert np.any(model.encode(SOURCE)["values"]) == passes_through


def test_low_precision_narrows_its_clipping_from_eight_to_one():
    model = small_model("gnmt", encoder_layers=12, dropout=0.0, low_precision=True)
    for layer in model.encoder:
        layer.bias.assign(tf.fill(layer.bias.shape, 30.0))  # each layer adds nearly 1

    def largest(noise):
        return float(tf.reduce_max(model.encode(SOURCE, noise)["values"]))

    in_training = [largest(Noise(tf.constant(0), progress)) for progress in (0.0, 0.25, 0.5, 1.0)]
    assert [*in_training, largest(None)] == pytest.approx([8, 4.5, 1, 1, 1])


def test_low_precision_clips_logits():
    model = small_model("gnmt", low_precision=True)
    model.embeddings.target.assign(model.embeddings.target * 1000)
    assert np.abs(teacher_forced(model, [5, 6], [7, 8])[0]).max() == 25


@pytest.mark.parametrize(
    "setting", [{"attention_query": "next"}, {"decoder_layers": 1}, {"dropout": 1.0}, {"width": 0}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(UserError, match=next(iter(setting))):
        small_model("gnmt", **setting)
