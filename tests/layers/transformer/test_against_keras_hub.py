"""Our Transformer layers against keras-hub's, on the same weights."""

import keras_hub
import numpy as np
import pytest
import tensorflow as tf

from tests.support.small_models import disturb
from tfnmt.layers.masks import causal_bias, padding_bias
from tfnmt.layers.shapes import as_rows
from tfnmt.layers.transformer.blocks import BlockSettings, DecoderBlock, EncoderBlock
from tfnmt.layers.transformer.multi_head_attention import Attended, Layout
from tfnmt.layers.transformer.positions import position_encoding

WIDTH, INNER, HEADS = 12, 20, 3
RANDOM = np.random.default_rng(0)
SOURCE = RANDOM.normal(size=(2, 5, WIDTH)).astype(np.float32)
TARGET = RANDOM.normal(size=(2, 4, WIDTH)).astype(np.float32)
SEGMENTS = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], np.int32)
SOURCE_BIAS = padding_bias(SEGMENTS)[:, None]


def our_block(kind, pre_norm):
    block = kind(BlockSettings(WIDTH, INNER, HEADS, 0.0, 0.0, 0.0, pre_norm))
    disturb(block)
    return block


def copy(ours, theirs):
    """Our key projection has no bias, so theirs keeps its zeros."""
    for our_weight, their_weight in zip(ours.weights, theirs.weights, strict=False):
        their_weight.assign(tf.reshape(our_weight, their_weight.shape))


def copy_attention(ours, theirs):
    copy(ours.query, theirs.query_dense)
    copy(ours.key, theirs.key_dense)
    copy(ours.value, theirs.value_dense)
    copy(ours.merge, theirs.output_dense)


def copy_block(ours, theirs):
    copy_attention(ours.self_attention, theirs._self_attention_layer)
    copy(ours.around_self_attention.norm, theirs._self_attention_layer_norm)
    copy(ours.feed_forward.expand, theirs._feedforward_intermediate_dense)
    copy(ours.feed_forward.contract, theirs._feedforward_output_dense)
    copy(ours.around_feed_forward.norm, theirs._feedforward_layer_norm)


@pytest.mark.parametrize("pre_norm", [True, False])
def test_encoder_block(pre_norm):
    ours = our_block(EncoderBlock, pre_norm)
    theirs = keras_hub.layers.TransformerEncoder(INNER, HEADS, normalize_first=pre_norm)
    theirs.build(SOURCE.shape)
    copy_block(ours, theirs)
    actual = ours(as_rows(SOURCE), Layout(2, 5), SOURCE_BIAS, None).numpy()
    expected = theirs(SOURCE, padding_mask=SEGMENTS).numpy()
    np.testing.assert_allclose(actual[SEGMENTS.ravel() > 0], expected[SEGMENTS > 0], atol=1e-5)


@pytest.mark.parametrize("pre_norm", [True, False])
def test_decoder_block(pre_norm):
    ours = our_block(DecoderBlock, pre_norm)
    theirs = keras_hub.layers.TransformerDecoder(INNER, HEADS, normalize_first=pre_norm)
    theirs.build(TARGET.shape, SOURCE.shape)
    copy_block(ours, theirs)
    copy_attention(ours.source_attention, theirs._cross_attention_layer)
    copy(ours.around_source_attention.norm, theirs._cross_attention_layer_norm)
    source = Attended(
        *ours.source_attention.keys_and_values(as_rows(SOURCE), Layout(2, 5)), SOURCE_BIAS
    )
    bias = causal_bias(tf.ones([2, 4], tf.int32))[:, None, None]
    actual, _, _ = ours(as_rows(TARGET), Layout(2, 1, 4), bias, None, [source], None)
    expected = theirs(TARGET, SOURCE, encoder_padding_mask=SEGMENTS)
    np.testing.assert_allclose(actual, as_rows(expected), atol=1e-5)


def test_position_encoding():
    expected = keras_hub.layers.SinePositionEncoding()(tf.zeros([1, 300, WIDTH]))[0]
    np.testing.assert_allclose(position_encoding(tf.range(300), WIDTH), expected, atol=1e-4)
