"""The bidirectional model: its search against brute force, and what its decoders may see."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.small_models import PIECES, small_model, target_features
from tests.support.training import one_row_of
from tfnmt.layers.embeddings import VocabularySizes
from tfnmt.layers.noise import Noise
from tfnmt.models.base import source_features, source_ids_of
from tfnmt.models.elmo import Elmo
from tfnmt.models.interface import Decoded
from tfnmt.search.beam import beam_search
from tfnmt.search.greedy import greedy_search
from tfnmt.search.options import SearchOptions
from tfnmt.search.two_way import TwoWayStepper
from tfnmt.text.special_ids import END, START
from tfnmt.training.objectives import two_way

WORDS, SIZE, STEPS = (4, 5, 6), 7, 3


class Toy:
    """A piece's odds depend on its decoder, that one's last piece, and the other's last piece."""

    def __init__(self, seed):
        logits = np.random.default_rng(seed).normal(0, 2, (2, SIZE, SIZE, SIZE))
        logits[..., : END + 1] = -50
        self.logs = (logits - np.logaddexp.reduce(logits, 3, keepdims=True)).astype(np.float32)

    def encode(self, source):
        return {}

    def initial_state_of_both(self, memory, beam, max_length):
        return {}

    def step_both(self, target, memory, state):
        last = target["ids"][0]
        logits = [tf.gather(tf.gather(self.logs[d], last[d]), last[1 - d], axis=1) for d in (0, 1)]
        return Decoded(tf.stack(logits)[None], tf.ones([*target["ids"].shape, 1]), {})

    def brute_force(self, beam):
        """Lists every piece, hypothesis and partner at each step, as the method is described."""
        beams = [[((), 0.0)], [((), 0.0)]]
        for _ in range(STEPS):
            scores = [{}, {}]
            for d in (0, 1):
                for (own, total), (other, _), piece in itertools.product(
                    beams[d], beams[1 - d], WORDS
                ):
                    step = self.logs[d, (START, *own)[-1], (START, *other)[-1], piece]
                    scores[d].setdefault((*own, piece), []).append(total + step)
            means = [[(ids, np.mean(values)) for ids, values in side.items()] for side in scores]
            beams = [sorted(side, key=lambda found: -found[1])[:beam] for side in means]
        both = [*beams[0], *((ids[::-1], score) for ids, score in beams[1])]
        return sorted(both, key=lambda found: -found[1])[:beam]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([1, 2, 3]))
def test_the_search_equals_listing_every_combination(seed, beam):
    options = SearchOptions(beam, 0.0, 0.0, None, None, length_ratio=0, length_margin=STEPS)
    stepper = TwoWayStepper(Toy(seed), tf.constant([[END]]), options)
    ids, scores = beam_search(stepper, options, beam, beam, False)
    expected_ids, expected_scores = zip(*Toy(seed).brute_force(beam), strict=True)
    assert scores[0].numpy() == pytest.approx(expected_scores, abs=1e-3)
    assert ids[0].numpy().tolist() == list(map(list, expected_ids))


@pytest.fixture(scope="module")
def model():
    model = small_model("bidirectional")
    # END becomes a close rival of a likely piece, so that translations end at different lengths.
    table = model.embeddings.target.numpy()
    table[END] = 1.1 * table[8]
    model.embeddings.target.assign(table)
    return model


def test_with_one_hypothesis_each_way_the_search_computes_what_training_does(model):
    source_ids = tf.constant([[4, 5, 6, END], [7, END, 0, 0], [9, 12, END, 0], [13, 8, 17, END]])
    options = SearchOptions(1, 0.0, length_ratio=0, length_margin=7)
    ids, scores = greedy_search(
        TwoWayStepper(model, source_ids, options, apart=True), options, False
    )
    ids = ids.numpy().reshape(4, 2, 7)
    inputs = np.pad(ids[:, :, :-1], [(0, 0), (0, 0), (1, 0)], constant_values=START) * (ids > 0)
    target = {"ids": tf.constant(inputs), "segments": tf.constant(np.int32(ids > 0))}
    logits = model.decode_both(target, target, model.encode(source_features(source_ids)), None)
    logs = np.take_along_axis(tf.nn.log_softmax(logits).numpy(), ids[..., None], 3)[..., 0]
    np.testing.assert_allclose(scores.numpy().reshape(4, 2), (logs * (ids > 0)).sum(2), atol=1e-3)
    lengths = (ids > 0).sum(2)
    assert (lengths[:, 0] != lengths[:, 1]).any()


def training_logits(model, target):
    batch = one_row_of([([4, 5, 6], target)], 8)
    batch = tf.nest.map_structure(tf.constant, two_way.OwnTranslations(model).added_to(batch))
    noise = Noise(tf.constant(0))
    assert source_ids_of(batch.source)[0, 0] == 4
    logits, labels = two_way.logits_and_labels(
        model, batch, model.encode(batch.source, noise), noise
    )
    return logits[0].numpy(), labels[0].numpy()


def test_no_decoder_can_read_its_answer_from_the_other_or_from_elmo(model):
    words = [4, 5, 6, 7, 8, 9]
    logits, labels = training_logits(model, words)
    assert labels[:, :7].tolist() == [[*words, END], [*words[::-1], END]]
    for position in (0, 2, 5):
        changed, _ = training_logits(model, [*words[:position], 12, *words[position + 1 :]])
        differs = np.abs(changed - logits).max(2) > 1e-5
        # A decoder first differs when it is fed the word, which is after it has predicted it.
        assert differs.argmax(1).tolist() == [position + 1, len(words) - position]


def test_each_decoder_reads_its_partner_up_to_its_own_step(model):
    memory = model.encode(source_features(tf.constant([[4, END]])))

    def both(*ids):
        return {name: tf.tile(x, [1, 2, 1]) for name, x in target_features([[START, *ids]]).items()}

    one, other = (
        model.decode_both(both(4, 5, 6), both(4, piece, 6), memory, None) for piece in (5, 9)
    )
    assert (np.abs(one - other).max(3)[0] > 1e-5).tolist() == [[False, False, True, True]] * 2


def test_each_direction_of_the_language_model_sees_only_its_past():
    model = Elmo(VocabularySizes(20, 20, True, PIECES, PIECES), 8)

    def logits(middle):
        examples = [(ids, ids) for ids in ([4, 5, middle, 7], [8, 9])]
        batch = tf.nest.map_structure(tf.constant, one_row_of(examples, 9))
        return np.array(model.logits(batch.target, batch.source, None, None))

    # Forward, position i predicts word i. Backward, it predicts word i - 1.
    forward, backward = np.abs(logits(6) - logits(10)).max(2) > 1e-6
    assert np.flatnonzero(forward).tolist() == [3, 4]
    assert np.flatnonzero(backward).tolist() == [0, 1, 2]
