"""A `Tokenizer` in the graph."""

import tensorflow as tf
import tensorflow_text

from tfnmt.runtime.graph import strings
from tfnmt.text.markers import TERM_OPEN
from tfnmt.text.patterns import UNSPACED
from tfnmt.text.special_ids import COPY, UNKNOWN
from tfnmt.text.tokenizers.tokenizer import WORD_START, Tokenizer, byte_piece
from tfnmt.text.tokenizers.words import FIRST, LAST, MIDDLE, Words


class GraphTokenizer:
    """Make it inside the function that uses it, so that its own kernels hold the model.

    One made eagerly is lost when TensorFlow clears its kernel cache, as setting a seed does.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._surfaces = tf.constant(tokenizer.surfaces)
        if not isinstance(tokenizer, Words):
            self._processor = tensorflow_text.SentencepieceTokenizer(tokenizer.model)

    def encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        """[N] normalised texts to their ids."""
        if not isinstance(self._tokenizer, Words):
            return self._processor.tokenize(text).with_row_splits_dtype(tf.int32)
        words = self._words(text)
        ids = self._ids_of(tf.strings.regex_replace(words.values, " ", WORD_START))
        if not self._tokenizer.is_lossless:
            return words.with_values(tf.maximum(ids, UNKNOWN))
        return words.with_values(self._or_else(ids, self._spelt(words.values))).merge_dims(1, 2)

    def encode_term(self, terms: tf.Tensor) -> tf.RaggedTensor:
        is_unspaced = tf.strings.regex_full_match(terms, f"[{UNSPACED}].*")
        ids = self.encode(tf.where(is_unspaced, TERM_OPEN + terms, terms))
        skipped = tf.cast(is_unspaced, tf.int32) * len(self._tokenizer.encode(TERM_OPEN))
        kept = strings.indices_in_rows(ids) >= tf.gather(skipped, ids.value_rowids())
        return strings.kept_where(ids, kept)

    def piece_ends(self, text: tf.Tensor, ids: tf.RaggedTensor) -> tf.Tensor:
        """For each of the values of `ids`."""
        is_lossless = self._tokenizer.is_lossless
        surfaces = (
            tf.gather(self._surfaces, ids.values) if is_lossless else self._words(text).values
        )
        return strings.sums_in_rows(ids.with_values(tf.strings.length(surfaces))) - 1

    def decode(self, ids: tf.Tensor, words: tf.Tensor | None = None) -> tf.Tensor:
        """[R, K, L] to [R, K] normalised texts. `words` [R, S] are those that may be copied."""
        surfaces = tf.gather(self._surfaces, tf.where(ids < COPY, ids, 0))
        if words is not None:
            copied = tf.gather(" " + words, tf.maximum(ids - COPY, 0), batch_dims=1)
            surfaces = tf.where(ids < COPY, surfaces, copied)
        return strings.normalize(strings.valid_utf8(tf.strings.reduce_join(surfaces, 2)))

    def _words(self, text: tf.Tensor) -> tf.RaggedTensor:
        assert isinstance(self._tokenizer, Words)
        return strings.split_units(" " + text, self._tokenizer.word_pattern)

    def _ids_of(self, pieces: tf.Tensor) -> tf.Tensor:
        return strings.look_up(tf.constant(self._tokenizer.pieces), pieces)

    def _spelt(self, words: tf.Tensor) -> tf.RaggedTensor:
        """[W] to the ids of their marked characters, or of the bytes of one that has no piece."""
        letters = strings.split_units(tf.strings.regex_replace(words, " ", ""), ".")
        owners, positions = letters.value_rowids(), strings.indices_in_rows(letters)
        opens = (positions == 0) & tf.gather(tf.strings.regex_full_match(words, " .*"), owners)
        closes = positions == tf.gather(letters.row_lengths(), owners) - 1
        ids = self._ids_of(tf.where(opens, FIRST, tf.where(closes, LAST, MIDDLE)) + letters.values)
        surfaces = tf.where(opens, " ", "") + letters.values
        content = tf.io.decode_raw(tf.strings.reduce_join(surfaces), tf.uint8)
        byte_ids = tf.cast(content, tf.int32) + self._tokenizer.ids[byte_piece(0)]
        in_bytes = tf.RaggedTensor.from_row_lengths(
            byte_ids, tf.strings.length(surfaces), validate=False
        )
        return letters.with_values(self._or_else(ids, in_bytes)).merge_dims(1, 2)

    @staticmethod
    def _or_else(ids: tf.Tensor, fallbacks: tf.RaggedTensor) -> tf.RaggedTensor:
        """Each id as a row of one, or its fallback where it is -1. No fallback is empty."""
        own = tf.gather(ids, fallbacks.value_rowids())
        rows = fallbacks.with_values(tf.where(own < 0, fallbacks.values, own))
        return strings.kept_where(rows, (own < 0) | (strings.indices_in_rows(rows) == 0))
