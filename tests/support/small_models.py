"""Every architecture and layout, small and untrained."""

import functools

import keras
import numpy as np
import tensorflow as tf

from tfnmt.layers.embeddings import VocabularySizes
from tfnmt.layers.embeddings.character_cnn import CharacterCnn
from tfnmt.layers.embeddings.language_model import ElmoEmbedding, TargetElmo
from tfnmt.layers.embeddings.lattice import Lattice
from tfnmt.layers.embeddings.row_convolution import RowConvolution
from tfnmt.layers.recurrent.attention import Attention
from tfnmt.layers.recurrent.external_memory import ExternalMemory
from tfnmt.models.base import source_features
from tfnmt.models.bidirectional import Bidirectional
from tfnmt.models.domain_transformer import DomainTransformer
from tfnmt.models.gnmt import Gnmt
from tfnmt.models.rnn_search import RnnSearch
from tfnmt.models.transformer import Transformer
from tfnmt.text.special_ids import END, START

_transformer = functools.partial(
    Transformer, width=16, feed_forward_width=24, heads=2, encoder_layers=1, decoder_layers=2
)
_gnmt = functools.partial(Gnmt, width=16, encoder_layers=3, decoder_layers=3)
_rnn = functools.partial(RnnSearch, width=16)
_elmo = {"model_width": 8, "dropout": 0.0}
_bidirectional = functools.partial(
    Bidirectional,
    width=16,
    source_embedding=functools.partial(ElmoEmbedding, **_elmo),
    target_embedding=functools.partial(TargetElmo, **_elmo),
)
_biases = dict.fromkeys(["position_bias", "markov_bias", "fertility_bias"], True)
# Each optional layer stands in at least one of these.
VARIANTS = {
    "transformer": _transformer,
    "transformer-paper": functools.partial(_transformer, pre_norm=False, tie_embeddings=False),
    "transformer-pretrained": functools.partial(
        _transformer,
        head_width=5,
        activation="gelu_tanh",
        gated=True,
        biases=False,
        rms_norm=True,
        position_buckets=4,
        max_distance=3,
        output_bias=True,
    ),
    "gnmt": _gnmt,
    "gnmt-paper": functools.partial(
        _gnmt,
        attention_query="previous",
        context_in_output=False,
        tie_embeddings=False,
        init_scale=0.5,
        low_precision=True,
        source_embedding=RowConvolution,
    ),
    "domain": functools.partial(
        DomainTransformer, **_transformer.keywords, term_layers=1, alignment_head=True
    ),
    "rnn-everything": functools.partial(
        _rnn,
        attention=functools.partial(Attention, coverage_width=3, **_biases),
        context_gate=True,
        external_memory=functools.partial(ExternalMemory, cells=3, cell_width=5),
    ),
    "rnn-fixed": functools.partial(
        _rnn, cell="lstm", attention=None, source_embedding=CharacterCnn
    ),
    "rnn-dot": functools.partial(
        _rnn, attention=functools.partial(Attention, score="dot"), source_embedding=Lattice
    ),
    "rnn-local": functools.partial(
        _rnn,
        encoder_layers=2,
        attention=functools.partial(Attention, score="general", local_window=2),
    ),
    "bidirectional": _bidirectional,
}


# Single letters, and pieces of several, so that a lattice has edges.
PIECES = [
    "<pad>",
    "<unk>",
    "<s>",
    "</s>",
    *"abcdefghi",
    "bc",
    "cd",
    "bcd",
    "def",
    "ha",
    "hai",
    "xy",
]
TRANSLATIONS = [[9, 4, 10, 11, 12, 13, 14, 15], [6], []]  # of a dictionary's terms


def small_model(variant, pieces=PIECES, **settings):
    keras.utils.set_random_seed(7)
    sizes = VocabularySizes(len(pieces), len(pieces), True, pieces, pieces, TRANSLATIONS)
    model = VARIANTS[variant](sizes, **settings)
    disturb(model)
    return model


def disturb(layer):
    """Moves biases and gains off 0 and 1, where a mistake in using them would not show."""
    random = np.random.default_rng(0)
    for weight in layer.weights:
        weight.assign_add(random.normal(0, 0.1, weight.shape).astype(np.float32))


def padded(rows, length=None):
    length = length or max(map(len, rows))
    return np.array([[*row, *[0] * (length - len(row))] for row in rows], np.int32)


def target_features(ids):
    """[B, T] to features of [B, 1, T]."""
    return {name: value[:, None] for name, value in source_features(tf.constant(ids)).items()}


def teacher_forced(model, source, target):
    """Logits [T, V] and attention [T, S] for one pair, given without START and END."""
    memory = model.encode(source_features(tf.constant([[*source, END]])))
    logits, attention, *_ = model.decode(target_features([[START, *target]]), memory, None)
    return logits[0, 0].numpy(), None if attention is None else attention[0, 0].numpy()


def rescored(model, source, ids, options):
    """GNMT's score of `ids`, which end with END unless they were cut, in plain NumPy."""
    logits, attention = teacher_forced(model, source, ids[:-1])
    log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    total = log_probabilities[np.arange(len(ids)), ids].sum()
    coverage = 0 if attention is None else np.log(np.clip(attention.sum(0), 1e-10, 1)).sum()
    normaliser = ((5 + len(ids)) / 6) ** options.length_penalty
    return total / normaliser + options.coverage_penalty * coverage
