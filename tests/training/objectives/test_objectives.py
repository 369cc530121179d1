import numpy as np
import pytest
import tensorflow as tf

from tests.support.training import QUICK, TINY_TRANSFORMER, recipe_of
from tfnmt.models.interface import Decoded
from tfnmt.training.input.batches import BatchStream, Position
from tfnmt.training.objectives import Batch, Step
from tfnmt.training.objectives.likelihood import CrossEntropy

FEATURES = {
    "ids": tf.constant([[2, 4, 2, 0]]),
    "positions": tf.constant([[0, 1, 0, 0]]),
    "segments": tf.constant([[1, 1, 2, 0]]),
}
BATCH = Batch(FEATURES, FEATURES, tf.constant([[4, 3, 3, 0]]), {})
STEP = Step(tf.constant(0), tf.constant(0.0))
LOGITS = np.random.default_rng(0).normal(size=(2, 1, 4, 6)).astype(np.float32)  # one per pass
ATTENTION = np.random.default_rng(0).dirichlet([1] * 4, (1, 1, 4)).astype(np.float32)


class FixedLogits:
    two_way = False

    def encode(self, source, noise):
        return {}

    def decode(self, target, memory, state, noise):
        return Decoded(tf.constant(LOGITS[: len(target["ids"])]), tf.constant(ATTENTION), None)


def loss_of(objective, data, batch=BATCH):
    objective.adapt(FixedLogits(), data)
    return objective.loss(FixedLogits(), batch, STEP)


def keras_loss(logits):
    labels = np.eye(6)[[4, 3, 3]]
    return tf.keras.losses.categorical_crossentropy(labels, logits[0, :3], True, 0.1).numpy().sum()


@pytest.mark.parametrize(("per_sentence", "weight"), [(False, 3), (True, 2)])
def test_cross_entropy_equals_keras_over_the_real_pieces(per_sentence, weight, sample_data):
    loss = loss_of(CrossEntropy(per_sentence=per_sentence), sample_data)
    assert float(loss.total) == pytest.approx(keras_loss(LOGITS[0]), rel=1e-5)
    assert float(loss.weight) == weight


def test_r_drop_is_half_the_papers_loss(sample_data):
    p, q = tf.nn.softmax(LOGITS[:, 0, :3])
    both_ways = (tf.keras.losses.KLD(p, q) + tf.keras.losses.KLD(q, p)).numpy().sum()
    paper = keras_loss(LOGITS[0]) + keras_loss(LOGITS[1]) + 5 / 2 * both_ways
    loss = loss_of(CrossEntropy(r_drop=5), sample_data)
    assert float(loss.total) == pytest.approx(paper / 2, rel=1e-5)


@pytest.mark.parametrize("r_drop", [0, 5])
def test_a_sampled_softmax_estimates_the_full_loss(sample_data, r_drop):
    recipe = recipe_of(*TINY_TRANSFORMER, *QUICK, "Training.batch_tokens = 200")
    model = recipe.build_model(sample_data.vocabulary)
    stream = BatchStream(sample_data, recipe.training, True, 1)
    batch = tf.nest.map_structure(tf.constant, next(stream.starting_at(Position())).batch)
    totals = []
    for size in (None, sample_data.vocabulary.target.size // 2):
        objective = CrossEntropy(softmax_sample=size, r_drop=r_drop)
        objective.adapt(model, sample_data)
        totals.append(float(objective.loss(model, batch, STEP).total))
    assert totals[1] != totals[0]
    assert totals[1] == pytest.approx(totals[0], rel=0.03)


def test_guided_alignment_adds_the_attention_s_cross_entropy_on_linked_pieces(sample_data):
    links = np.zeros((1, 4, 4), np.float32)
    links[0, 0, 1] = links[0, 2, 2] = links[0, 2, 3] = 1
    batch = BATCH._replace(extras={"links": tf.constant(links)})
    loss = loss_of(CrossEntropy(guided_alignment=0.5), sample_data, batch)
    logs = np.log(ATTENTION[0, 0] + 1e-6)  # which keeps the loss finite at no attention
    missed = -logs[0, 1] - (logs[2, 2] + logs[2, 3]) / 2
    assert float(loss.total) == pytest.approx(keras_loss(LOGITS[0]) + 0.5 * missed, rel=1e-4)
