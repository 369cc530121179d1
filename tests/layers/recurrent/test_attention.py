import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.support.formulas import LENGTH, QUERY, VALUES, WIDTH, affine, close, sigmoid, softmax
from tests.support.small_models import (
    disturb,
)
from tfnmt.errors import UserError
from tfnmt.layers.recurrent.attention import Attention


def attention_with(**options):
    keras.utils.set_random_seed(1)
    layer = Attention(WIDTH, **options)
    disturb(layer)
    return layer


def attend(layer, time=0, values=VALUES, **state):
    memory = layer.remember(tf.constant(values), tf.ones([1, 1, LENGTH]))
    state = layer.initial_state(memory, 1) | {k: tf.constant(v) for k, v in state.items()}
    _, weights, state = layer(tf.constant(QUERY), tf.fill([1, 1, 1], 1.0 * time), memory, state)
    return weights.numpy()[0, 0], state


def spike(position):
    return np.eye(LENGTH, dtype=np.float32)[position][None, None]


def test_the_three_scores_follow_their_formulas():
    h, s = VALUES[0], QUERY[0, 0]
    close(attend(attention_with(score="dot"))[0], softmax(h @ s / WIDTH**0.5))
    general = attention_with(score="general")
    close(attend(general)[0], softmax(affine(general.key, h) @ s / WIDTH**0.5))
    concat = attention_with(score="concat")
    hidden = np.tanh(affine(concat.key, h) + affine(concat.query, s))
    close(attend(concat)[0], softmax(hidden @ concat.scorer.numpy()[:, 0]))


def test_local_attention_is_gaussian_inside_its_window_and_zero_outside():
    layer = attention_with(score="dot", local_window=2)
    weights, _ = attend(layer, values=np.ones_like(VALUES))
    centre = LENGTH * sigmoid(
        affine(layer.centre_scorer, np.tanh(affine(layer.centre, QUERY[0, 0])))
    )
    distances = np.arange(LENGTH) - centre
    inside = np.abs(distances) <= 2
    assert 3 <= inside.sum() <= 5 and not weights[~inside].any()
    close(weights[inside], np.exp(-(distances[inside] ** 2) / 2) / inside.sum())


def test_the_position_bias_tells_equal_values_and_steps_apart():
    same = np.ones_like(VALUES)
    close(attend(attention_with(), values=same)[0], 1 / LENGTH)
    biased = attention_with(position_bias=True)
    first, later = (attend(biased, time, same)[0] for time in (0, 9))
    assert np.ptp(first) > 0.01 and np.abs(first - later).max() > 1e-3


@pytest.mark.parametrize(
    ("bias", "name"), [("markov_bias", "last_weights"), ("fertility_bias", "summed_weights")]
)
def test_past_attention_changes_the_scores_around_its_position_and_nowhere_else(bias, name):
    layer = attention_with(**{bias: True})
    (plain, _), (weights, state) = attend(layer), attend(layer, **{name: spike(6)})
    change = np.log(weights / plain)
    assert np.flatnonzero(np.abs(change - change[0]) > 1e-4).tolist() == [4, 5, 6, 7, 8]
    close(state[name][0, 0], weights + spike(6)[0, 0] * (name == "summed_weights"))


def test_coverage_grows_with_attention_and_enters_the_next_score():
    layer = attention_with(coverage_width=1)
    for weight in (
        *layer.coverage.weights,
        layer.coverage_of_value.kernel,
        layer.coverage_of_query.kernel,
    ):
        weight.assign(np.zeros(weight.shape))
    layer.coverage.from_inputs.kernel.assign([[0, 0, 1]])  # the candidate follows the attention
    weights, state = attend(layer)
    coverage = state["coverage"].numpy()
    close(coverage.ravel(), np.tanh(weights) / 2)
    again, later = attend(layer, coverage=coverage)
    assert (later["coverage"].numpy().ravel() > 0).all() and np.abs(again - weights).max() > 1e-5
    assert later["coverage"].numpy().sum() > coverage.sum()


def test_features_need_the_concat_score():
    with pytest.raises(UserError, match="'concat'"):
        Attention(WIDTH, score="dot", markov_bias=True)
