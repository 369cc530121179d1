"""A Transformer that reads fuzzy matches, against its own plainer ways to the same numbers."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support.small_models import padded, small_model, target_features
from tfnmt.layers.noise import Noise
from tfnmt.models.matches import features_with_matches
from tfnmt.text.rules.memory_index import MATCHES
from tfnmt.text.special_ids import END, START
from tfnmt.training.input.batches import fill_batch
from tfnmt.training.input.examples import Examples, Sentences
from tfnmt.training.objectives.matching import memory_gain

SOURCES, TARGETS = [[5, 6, 7], [8, 5]], [[9, 10, 11, 12, 13, 9], [9, 14]]
MATCHED = [
    [([5, 6, 8], [9, 10, 11, 12, 13, 15]), ([7], [13, 9, 9])],
    [([8, 6], [9, 14, 10])],
]


@pytest.fixture(scope="module")
def model():
    return small_model("transformer", memory_weight=1.0, dropout=0.0)


def memory_of(model, source, matches, padding=0):
    ids = np.zeros((1, len(matches) + padding, 2, 7 + padding), np.int32)
    for number, match in enumerate(matches):
        ids[0, number] = padded([[*side, END] for side in match], ids.shape[3])
    given = tf.constant(ids) if ids.size else None
    return model.encode(features_with_matches(tf.constant([[*source, END]]), given))


def logits_of(model, source, target, matches, padding=0):
    memory = memory_of(model, source, matches, padding)
    return model.decode(target_features([[START, *target]]), memory, None).logits[0, 0].numpy()


def test_a_match_raises_only_its_own_pieces_and_padding_changes_nothing(model):
    pair = SOURCES[0], TARGETS[0]
    plain, matched = logits_of(model, *pair, []), logits_of(model, *pair, MATCHED[0])
    assert np.flatnonzero((matched > plain).any(0)).tolist() == [END, 9, 10, 11, 12, 13, 15]
    assert (matched >= plain).all()
    np.testing.assert_allclose(logits_of(model, *pair, MATCHED[0], 2), matched, atol=1e-4)
    np.testing.assert_allclose(logits_of(model, *pair, [], 2), plain, atol=1e-5)


def test_steps_equal_teacher_forcing(model):
    memory = memory_of(model, SOURCES[0], MATCHED[0])
    state, whole = model.initial_state(memory, 1, 8), target_features([[START, *TARGETS[0]]])
    for time, expected in enumerate(logits_of(model, SOURCES[0], TARGETS[0], MATCHED[0])):
        step = {name: feature[:, :, time : time + 1] for name, feature in whole.items()}
        logits, _, state, _ = model.decode(step, memory, state)
        np.testing.assert_allclose(logits[0, 0, 0], expected, atol=1e-4)


def batch_of(matched, length):
    sides = [s for own in matched for m in [*own, *[([], [])] * MATCHES][:MATCHES] for s in m]
    examples = Examples.of(SOURCES, TARGETS)._replace(matches=Sentences.of(sides))
    return tf.nest.map_structure(tf.constant, fill_batch(examples, [[0, 1]], (1, length)))


def test_a_packed_row_gains_what_its_pairs_do_and_teaches_only_the_reader(model):
    expected = 0.0
    for source, target, matches in zip(SOURCES, TARGETS, MATCHED, strict=True):
        after, before = (
            tf.nn.log_softmax(logits_of(model, source, target, own)).numpy()
            for own in (matches, [])
        )
        expected += (after - before)[range(len(target) + 1), [*target, END]].sum()
    weights = {name: weight.value for name, weight in model.named_weights().items()}
    with tf.GradientTape() as tape:
        gain, _ = memory_gain(model, batch_of(MATCHED, 12), Noise(tf.constant(0, tf.int64)))
    assert float(gain) == pytest.approx(expected, abs=1e-3) and abs(expected) > 0.1
    taught = {name for name, g in tape.gradient(gain, weights).items() if g is not None}
    assert taught == {name for name in weights if name.startswith("match_reader/")}


def test_a_match_that_its_row_has_no_room_for_is_left_out_whole():
    long = ([8], [9] * 12)
    ids = batch_of([MATCHED[0], [long]], 10).extras["match_ids"].numpy()[0, 0]
    assert [side[side > 0].tolist() for side in ids] == [
        [*side, END, END] for side in MATCHED[0][0][0:2]
    ]
