"""SentencePiece's encoding and decoding."""

from typing import Any

import numpy as np
import tensorflow as tf
from sentencepiece import sentencepiece_model_pb2

from export.text_signature import utf8
from export.text_signature.arrays import (
    SPACE,
    equals,
    following,
    look_up,
    mask,
    positions_of,
    previous,
    runs_of,
    selected,
    slice_indices,
    sums_at,
)
from export.text_signature.normalizer import normalized
from export.text_signature.trie import Trie
from tfnmt.layers.shapes import write_slot
from tfnmt.text.special_ids import END, UNKNOWN
from tfnmt.text.tokenizers.tokenizer import WORD_START, Tokenizer, byte_piece
from tfnmt.text.tokenizers.wordpieces import Wordpieces

_NO_PATH = -1e30
_UNKNOWN_PENALTY = 10.0  # SentencePiece's
_WIDEST_CHARACTER = 4


def why_not_encodable(tokenizer: Tokenizer) -> str | None:
    if not isinstance(tokenizer, Wordpieces):
        return "the source vocabulary is a list of words"
    model = _parsed(tokenizer)
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    if (
        trainer.model_type == trainer.WORD
        or trainer.treat_whitespace_as_suffix
        or not (normalizer.add_dummy_prefix and normalizer.escape_whitespaces)
    ):
        return "the source vocabulary does not open each word with a space"
    if trainer.model_type != trainer.UNIGRAM and any(
        entry.type == entry.UNUSED
        or (entry.type == entry.USER_DEFINED and len(entry.piece) > 1)
        or WORD_START in entry.piece[1:]
        for entry in model.pieces
    ):
        return "the source vocabulary has pieces that its merges do not make"
    return None


def encode(tokenizer: Tokenizer, data: tf.Tensor) -> tf.Tensor:
    """From the bytes of a single-spaced text to its ids, and one more that means nothing."""
    model = _parsed(tokenizer)
    if model.normalizer_spec.precompiled_charsmap:
        data = normalized(data, model.normalizer_spec.precompiled_charsmap)
    trie = Trie.of_keys(
        {
            entry.piece.replace(WORD_START, " ").encode(): piece_id
            for piece_id, entry in enumerate(model.pieces)
            if entry.type in (entry.NORMAL, entry.USER_DEFINED)
        }
    )
    is_last = 1 - following(mask(data >= 0))
    data *= 1 - is_last  # The closing space becomes a character that no piece holds.
    nodes, widths = trie.walk(data), look_up(utf8.WIDTHS, data)

    # `lengths` [N] is that of the piece that starts at each byte, or 0.
    kinds = model.trainer_spec
    if kinds.model_type == kinds.UNIGRAM:
        lengths = _likeliest_path(model, look_up(trie.values, nodes), widths)
    elif kinds.model_type == kinds.BPE:
        lengths = _merged(model, trie, nodes, widths, tf.cumsum(equals(data, SPACE)))
    else:
        lengths = widths
    ids = look_up(trie.values, _nodes_of(nodes, lengths))

    if not kinds.byte_fallback:  # A run of unknown characters is one piece.
        ids = selected(tf.maximum(ids, UNKNOWN) * (1 - is_last), lengths)
        is_unknown = equals(ids, UNKNOWN)
        return selected(ids, 1 - is_unknown * previous(is_unknown))
    start, offset = runs_of(tf.where(ids > 0, tf.minimum(lengths, 1), lengths))
    byte_ids = [tokenizer.ids[byte_piece(byte)] for byte in range(256)]
    ids = tf.gather(ids, start)
    return tf.where(ids > 0, ids, look_up(byte_ids, tf.gather(data, start + offset)))


def decode(tokenizer: Tokenizer, ids: tf.Tensor) -> tf.Tensor:
    """The bytes that `ids` spell. END, which must be the last, spells a space."""
    surfaces = [*tokenizer.surfaces[:END], b" ", *tokenizer.surfaces[END + 1 :]]
    lengths = np.array(list(map(len, surfaces)))
    indices = slice_indices(look_up(np.cumsum(lengths) - lengths, ids), look_up(lengths, ids))
    return look_up(np.frombuffer(b"".join(surfaces), np.uint8), indices)


def _parsed(tokenizer: Tokenizer) -> Any:
    return sentencepiece_model_pb2.ModelProto.FromString(tokenizer.model)  # type: ignore[attr-defined]


def _nodes_of(nodes: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """The trie's node for the bytes of that length from each position."""
    row = tf.minimum(tf.maximum(lengths, 1), nodes.shape[0]) - 1  # The last row is all 0.
    return tf.gather(tf.reshape(nodes, [-1]), row * tf.shape(lengths)[0] + positions_of(lengths))


def _merged(
    model: Any, trie: Trie, nodes: tf.Tensor, widths: tf.Tensor, words: tf.Tensor
) -> tf.Tensor:
    """BPE. Each round joins the best pair of every word, and the leftmost among equals."""
    ranks = np.unique([entry.score for entry in model.pieces], return_inverse=True)[1] + 1
    ranks[0] = 0  # for what is no piece
    positions, size = positions_of(widths), tf.shape(widths)[0]

    def step(_: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        neighbour = tf.minimum(positions + lengths, size - 1)
        added = tf.gather(lengths, neighbour)
        rank = look_up(ranks[trie.values], _nodes_of(nodes, lengths + added))
        rank *= tf.minimum(lengths, 1)
        priority = rank * size - positions
        best = tf.gather(tf.math.unsorted_segment_max(priority, words, size), words)
        joins = equals(priority, best) * tf.minimum(rank, 1)
        lengths = (lengths + joins * added) * (1 - sums_at(neighbour, joins, size))
        return tf.reduce_max(joins), lengths

    return tf.while_loop(lambda joined, _: joined > 0, step, (1, widths))[1]


def _likeliest_path(model: Any, ids: tf.Tensor, widths: tf.Tensor) -> tf.Tensor:
    """Viterbi, over `ids` [D, N] of the piece of each length from each byte.

    It sums along the whole text, as SentencePiece does, since rounding settles ties.
    """
    depth, size = max(ids.shape[0], _WIDEST_CHARACTER), tf.shape(widths)[0]
    ids = tf.pad(ids, [[0, depth - ids.shape[0]], [0, 0]])
    scores, unknown_score = _unigram_scores(model)
    is_unknown = tf.equal(ids, 0) & tf.equal(widths, np.arange(1, depth + 1)[:, None])
    by_start = tf.gather([*scores, unknown_score], ids + mask(is_unknown) * len(scores))
    # [N, D] by the last byte, with the longest piece first: it wins a tie.
    rows = np.arange(depth, dtype=np.int32)[::-1]
    starts = tf.maximum(tf.reshape(positions_of(widths), [-1, 1]) - rows, 0)
    by_end = tf.gather(tf.reshape(by_start, [-1]), starts + rows * size)

    def forward(end: tf.Tensor, window: tf.Tensor, choices: tf.Tensor) -> tuple:
        """`window` [D] has the best score of the text before each piece."""
        totals = window + tf.gather(by_end, end)
        choice = tf.reshape(tf.argmax(totals, 0, tf.int32), [1])
        window = tf.concat([window[1:], tf.gather(totals, choice)], 0)
        return end + 1, window, write_slot(choices, 0, end, choice)

    def backward(end: tf.Tensor, lengths: tf.Tensor) -> tuple:
        length = tf.gather(last_lengths, end - 1)
        return end - length, write_slot(lengths, 0, end - length, tf.reshape(length, [1]))

    window, zeros = tf.constant([_NO_PATH] * (depth - 1) + [0.0]), tf.fill([size], 0)
    last_lengths = depth - tf.while_loop(lambda end, *_: end < size, forward, (0, window, zeros))[2]
    return tf.while_loop(lambda end, _: end > 0, backward, (size, zeros))[1]


def _unigram_scores(model: Any) -> tuple[list[float], float]:
    """For each id, where 0 is no piece; and for an unknown character."""
    lowest = min(entry.score for entry in model.pieces if entry.type == entry.NORMAL)
    scores = [
        0.1 * (len(entry.piece.encode()) - 1) if entry.type == entry.USER_DEFINED else entry.score
        for entry in model.pieces
    ]
    return [_NO_PATH, *scores[1:]], lowest - _UNKNOWN_PENALTY
