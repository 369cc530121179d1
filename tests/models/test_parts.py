"""Each part, for the property that defines it."""

import functools

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.small_models import (
    PIECES,
    VARIANTS,
    disturb,
    small_model,
    target_features,
    teacher_forced,
)
from tfnmt.errors import UserError
from tfnmt.layers.embeddings import VocabularySizes
from tfnmt.layers.embeddings.character_cnn import Speller
from tfnmt.layers.embeddings.lattice import Lattice
from tfnmt.layers.recurrent.attention import Attention
from tfnmt.layers.recurrent.external_memory import ExternalMemory
from tfnmt.layers.recurrent.gru import Gru
from tfnmt.layers.transformer.term_blocks import Fusion
from tfnmt.models.base import source_features
from tfnmt.models.ensemble import Ensemble
from tfnmt.text.special_ids import END, START, TERM_FLAG

RANDOM = np.random.default_rng(0)
WIDTH, LENGTH = 6, 12
VALUES = RANDOM.normal(size=(1, LENGTH, WIDTH)).astype(np.float32)
QUERY = RANDOM.normal(size=(1, 1, WIDTH)).astype(np.float32)
close = functools.partial(np.testing.assert_allclose, atol=1e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def affine(layer, x):
    return x @ layer.kernel.numpy() + (0 if layer.bias is None else layer.bias.numpy())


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


def spike(place):
    return np.eye(LENGTH, dtype=np.float32)[place][None, None]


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
def test_past_attention_changes_the_scores_around_its_place_and_nowhere_else(bias, name):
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


@pytest.mark.parametrize("opening", [-50, 50])
def test_the_context_gate_shuts_out_the_context_or_the_target_s_history(opening):
    model = small_model("rnn-fixed", context_gate=True, source_embedding=None)
    model.context_gate.kernel.assign(np.zeros(model.context_gate.kernel.shape))
    model.context_gate.bias.assign(np.full(16, opening))
    state = model.initial_state({"summary": tf.ones([1, 1, 16])}, 1, 1)

    def output(piece, context):
        target = {name: tf.constant([[[piece]]]) for name in ("ids", "positions")}
        return model.decode(target, {"summary": tf.fill([1, 1, 16], context)}, state).state[
            "output"
        ]

    by_piece, by_context = (
        np.abs(output(*other) - output(4, 1.0)).max() for other in [(5, 1.0), (4, -1.0)]
    )
    assert (by_piece > 1e-3, by_context > 1e-3) == (opening < 0, opening > 0)


def test_the_memory_changes_only_the_cells_that_were_read():
    memory = ExternalMemory(WIDTH, cells=3, cell_width=4)
    disturb(memory)
    state = memory.initial_state(tf.constant(QUERY))
    before = state["cells"].numpy()[0, 0]
    read, addresses = memory(tf.constant(QUERY), state)
    close(addresses.numpy().sum(), 1)
    close(read[0, 0], addresses.numpy()[0, 0] @ before)
    after = memory.write(tf.constant(QUERY), tf.constant([[[0.0, 1, 0]]]), state)["cells"][
        0, 0
    ].numpy()
    close(after[[0, 2]], before[[0, 2]])
    erase, add = (
        sigmoid(affine(memory.erase, QUERY[0, 0])),
        np.tanh(affine(memory.add, QUERY[0, 0])),
    )
    close(after[1], before[1] * (1 - erase) + add)


@pytest.mark.parametrize("training", [False, True])
def test_the_gru_equals_keras_s(training):
    ours, theirs = Gru(WIDTH, 5), keras.layers.GRU(5, return_sequences=True)
    disturb(ours)
    theirs.build(VALUES.shape)
    biases = np.stack([ours.from_inputs.bias.numpy(), np.zeros(15)])
    theirs.set_weights([ours.from_inputs.kernel.numpy(), ours.from_output.kernel.numpy(), biases])
    outputs = ours(tf.transpose(VALUES, [1, 0, 2]), tf.ones([LENGTH, 1, 1]), training=training)
    close(outputs[:, 0], theirs(VALUES)[0])


def test_the_fixed_vector_is_all_that_its_decoder_gets():
    memory = small_model("rnn-fixed").encode(source_features(tf.constant([[4, 5, 6, END]])))
    assert {name: tuple(value.shape) for name, value in memory.items()} == {"summary": (1, 1, 16)}


def test_a_spelt_vector_depends_on_the_spelling_and_not_on_the_id():
    one, other = Speller(["dog", "dogs", "cat"], 16), Speller(["x", "y", "cat", "dog"], 16)
    other.set_weights(one.get_weights())
    dog, dogs, cat = one(tf.range(3)).numpy()
    close(other(tf.constant([3, 2])), [dog, cat])
    assert np.linalg.norm(dog - dogs) < np.linalg.norm(dog - cat)


def test_a_row_convolution_sees_the_next_three_pieces_and_no_earlier_one():
    embeddings = small_model("gnmt-paper").embeddings
    one, other = (
        embeddings.embed_source(
            source_features(tf.constant([[4, 4, 4, 4, 4, piece, 4, END]])), None
        )
        for piece in (5, 6)
    )
    assert np.flatnonzero(np.abs(one - other).max(1)).tolist() == [2, 3, 4, 5]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"abcdefhi", "bcd", "hai", "def"]), min_size=1, max_size=6))
def test_a_lattice_has_an_edge_for_every_piece_that_the_characters_spell(words):
    text = "".join(words)
    edges = Lattice(PIECES, 4).edges(tf.constant([[PIECES.index(letter) for letter in text]]))
    spans = [
        [text[end - size : end] * (size <= end) for size in (1, 2, 3, 4)]
        for end in range(1, len(text) + 1)
    ]
    assert edges[0].numpy().tolist() == [
        [PIECES.index(s) if s in PIECES else 0 for s in row] for row in spans
    ]


def test_a_lattice_uses_an_edge_from_where_it_ends():
    embeddings = small_model("rnn-dot").embeddings
    source = source_features(tf.constant([[*map(PIECES.index, "abcda"), END]]))
    before = embeddings.embed_source(source, None).numpy()
    embeddings.target.assign_add(
        np.eye(len(PIECES), dtype="f")[:, [PIECES.index("bcd")]] * np.ones(16, "f")
    )
    assert np.flatnonzero(
        np.abs(embeddings.embed_source(source, None) - before).max(1)
    ).tolist() == [3, 4, 5]


@pytest.mark.parametrize("kind", ["average", "highway", "gate", "linear"])
def test_the_fusions_follow_their_formulas(kind):
    fusion, (s, d) = Fusion(kind, WIDTH), VALUES[0].reshape(2, -1, WIDTH)
    disturb(fusion)
    both = np.concatenate([s, d], 1)
    gate = sigmoid(affine(fusion.gate, both)) if hasattr(fusion, "gate") else 0.5
    mixed = affine(fusion.mix, both) if hasattr(fusion, "mix") else None
    expected = {
        "linear": lambda: mixed,
        "highway": lambda: gate * np.maximum(mixed, 0) + (1 - gate) * s,
    }
    close(fusion(s, d), expected.get(kind, lambda: gate * s + (1 - gate) * d)())


@pytest.mark.parametrize("kind", ["average", "highway", "gate", "linear"])
def test_a_new_model_ignores_the_terms_but_can_learn_to_read_them(kind):
    sizes = VocabularySizes(len(PIECES), len(PIECES), True, PIECES, PIECES)
    model, flagged = VARIANTS["domain"](sizes, fusion=kind), [4, 5 + TERM_FLAG]
    close(teacher_forced(model, [4, 5], [6])[0], teacher_forced(model, flagged, [6])[0])
    with tf.GradientTape() as tape:
        memory = model.encode(source_features(tf.constant([[*flagged, END]])))
        logit = model.decode(target_features([[START]]), memory, None).logits[0, 0, 0, 6]
    inlets = [block.term_attention.merge.kernel.value for block in (*model.encoder, *model.decoder)]
    assert all(np.abs(gradient).max() > 0 for gradient in tape.gradient(logit, inlets))


def test_the_term_encoder_reads_the_terms_in_order_and_nothing_else():
    model, (a, b) = small_model("domain"), (7 + TERM_FLAG, 9 + TERM_FLAG)

    def encoded(*ids):
        rows, _ = model.encode_terms(source_features(tf.constant([[*ids, END]])), None)
        return rows.numpy()[[piece >= TERM_FLAG or piece == END for piece in (*ids, END)]]

    close(encoded(4, a, 5, 6, b, 4), encoded(a, b))
    assert np.abs(encoded(a, b)[0] - encoded(b, a)[1]).max() > 0.01


@pytest.mark.parametrize("ablation", ["terms_in_encoder", "terms_in_decoder"])
def test_an_ablation_takes_the_terms_out_of_its_own_side_only(ablation):
    model, sources = small_model("domain", **{ablation: False}), ([4, 5], [4, 5 + TERM_FLAG])
    keys = [model.encode(source_features(tf.constant([[*ids, END]])))["keys_0"] for ids in sources]
    logits = [teacher_forced(model, ids, [6])[0] for ids in sources]
    assert np.allclose(*keys) == (ablation == "terms_in_encoder")
    assert np.isfinite(logits).all() and not np.allclose(*logits, atol=1e-3)
    assert any(
        "term_attention" in n and n.startswith("decoder") for n in model.named_weights()
    ) == (ablation == "terms_in_encoder")


def test_an_ensemble_averages_its_members_probabilities():
    members = [small_model(name) for name in ("transformer", "gnmt", "rnn-fixed")]
    together, *alone = (
        softmax(teacher_forced(m, [4, 5], [6, 7])[0]) for m in [Ensemble(members), *members]
    )
    close(together, np.mean(alone, 0))
