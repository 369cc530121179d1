"""What every model must do. Add a new one to `VARIANTS`, and it is tested here."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.small_models import (
    VARIANTS,
    padded,
    rescored,
    small_model,
    target_features,
    teacher_forced,
)
from tfnmt.layers.noise import Noise
from tfnmt.models.base import source_features
from tfnmt.models.catalogue import ARCHITECTURES, OPTIONAL_LAYERS
from tfnmt.search.options import SearchOptions
from tfnmt.search.translate import translate_ids
from tfnmt.text.special_ids import END, START, TERM_FLAG
from tfnmt.text.term_flags import FIRST_ENTRY, flag_of, unflagged

OPTIONS = SearchOptions(
    beam=3, length_penalty=0.6, coverage_penalty=0.2, length_ratio=1.0, length_margin=2
)
ENTRY = flag_of(FIRST_ENTRY)
SOURCES = [[5, 6, 7 + TERM_FLAG, 8 + ENTRY, 9], [10], [11, 4, 12]]
SOURCE_IDS = padded([[*source, END] for source in SOURCES])
sentences = st.lists(st.integers(4, 19), min_size=1, max_size=4)
sources = st.lists(
    st.integers(4, 19) | st.sampled_from([5 + TERM_FLAG, 6 + ENTRY]), min_size=1, max_size=4
)
few = settings(max_examples=3, deadline=None, derandomize=True)


@pytest.fixture(scope="module", params=VARIANTS)
def model(request):
    return small_model(request.param)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-4)


def packed(sentences, length):
    features = {
        "ids": [unflagged(piece)[0] for sentence in sentences for piece in sentence],
        "terms": [unflagged(piece)[1] for sentence in sentences for piece in sentence],
        "positions": [position for sentence in sentences for position in range(len(sentence))],
        "segments": [number for number, sentence in enumerate(sentences, 1) for _ in sentence],
    }
    return {name: tf.constant(padded([row], length)) for name, row in features.items()}


def test_every_architecture_and_optional_layer_is_under_contract():
    assert {variant.func for variant in VARIANTS.values()} == set(ARCHITECTURES)
    settings = (value for variant in VARIANTS.values() for value in variant.keywords.values())
    layers = (getattr(value, "func", value) for value in settings)
    assert {layer for layer in layers if isinstance(layer, type)} == set(OPTIONAL_LAYERS)


def test_every_weight_has_one_name(model):
    assert sorted(map(id, model.named_weights().values())) == sorted(map(id, model.weights))


@few
@given(source=sources, target=sentences)
def test_stepwise_decoding_equals_teacher_forcing(model, source, target):
    logits, attention = teacher_forced(model, source, target)
    memory = model.encode(source_features(tf.constant([[*source, END]])))
    state = model.initial_state(memory, 1, 7)
    for time, piece in enumerate([START, *target]):
        step = {"ids": piece, "positions": time, "segments": 1}
        step = {name: tf.constant([[[value]]]) for name, value in step.items()}
        step_logits, step_attention, state, _ = model.decode(step, memory, state)
        assert_close(step_logits[0, 0, 0], logits[time])
        if attention is not None:
            assert_close(step_attention[0, 0, 0], attention[time])


@few
@given(pairs=st.lists(st.tuples(sources, sentences), min_size=2, max_size=3))
def test_row_mates_and_padding_change_nothing(model, pairs):
    pairs = pairs if model.takes_packed_rows else pairs[:1]
    source = packed([[*source, END] for source, _ in pairs], 16)
    target = packed([[START, *target] for _, target in pairs], 17)
    target = {name: feature[:, None] for name, feature in target.items()}
    logits = model.decode(target, model.encode(source), None).logits[0, 0]
    alone = np.concatenate([teacher_forced(model, *pair)[0] for pair in pairs])
    assert_close(logits[: len(alone)], alone)


@pytest.mark.parametrize("variant", VARIANTS)
def test_training_without_dropout_computes_what_inference_does(variant):
    source, target = source_features(tf.constant(SOURCE_IDS)), target_features(SOURCE_IDS)

    def logits(model, noise):
        return model.decode(target, model.encode(source, noise), None, noise).logits

    plain, noisy = small_model(variant, dropout=0.0), small_model(variant, dropout=0.3)
    assert_close(logits(plain, Noise(tf.constant(1))), logits(plain, None))
    assert np.abs(logits(noisy, Noise(tf.constant(1))) - logits(noisy, None)).max() > 0.1


def test_a_restricted_output_gives_the_same_logits(model):
    memory = model.encode(source_features(tf.constant(SOURCE_IDS)))
    target = target_features(SOURCE_IDS)
    logits = model.decode(target, memory, None).logits.numpy()
    restricted = memory | model.restricted_output(tf.constant([9, 3, 4]))
    assert_close(model.decode(target, restricted, None).logits, logits[..., [9, 3, 4]])


@pytest.mark.parametrize("beam", [1, 3])
def test_the_search_s_scores_equal_rescoring_each_sentence_alone(model, beam):
    if model.two_way:
        pytest.skip("its scores depend on the partner, and have tests of their own")
    ids, scores = translate_ids(model, tf.constant(SOURCE_IDS), OPTIONS, beam=beam, n_best=beam)
    for source, rows, row_scores in zip(SOURCES, ids.numpy(), scores, strict=True):
        expected = [rescored(model, source, row[row > 0].tolist(), OPTIONS) for row in rows]
        assert_close(row_scores, expected)


def test_batch_mates_do_not_change_the_search(model):
    together = translate_ids(model, tf.constant(SOURCE_IDS), OPTIONS)
    for row, source in enumerate(SOURCES):
        ids, scores = translate_ids(model, tf.constant([[*source, END]]), OPTIONS)
        assert_close(together.scores[row], scores[0])
        assert np.array_equal(np.trim_zeros(together.ids[row, 0]), np.trim_zeros(ids[0, 0]))


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_learns_to_tell_sources_apart(variant):
    one_way = {"two_way": False} if variant == "bidirectional" else {}
    model = small_model(variant, dropout=0.0, **one_way)
    targets = [[*(piece % TERM_FLAG for piece in reversed(source)), END] for source in SOURCES]
    source = source_features(tf.constant(SOURCE_IDS))
    target = target_features(padded([[START, *target[:-1]] for target in targets]))
    labels = padded(targets)
    optimizer = tf.keras.optimizers.Adam(0.02)

    @tf.function(autograph=False)
    def step():
        noise = Noise(tf.constant(0))
        with tf.GradientTape() as tape:
            logits = model.decode(target, model.encode(source, noise), None, noise).logits
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits[:, 0])
            loss = tf.reduce_sum(losses * (labels > 0))
        weights = [weight.value for weight in model.trainable_weights]
        optimizer.apply(
            tape.gradient(loss, weights, unconnected_gradients="zero"), model.trainable_weights
        )

    for _ in range(80):
        step()
    ids, _ = translate_ids(model, tf.constant(SOURCE_IDS), OPTIONS, beam=1)
    assert [row[row > 0].tolist() for row in ids[:, 0].numpy()] == targets
