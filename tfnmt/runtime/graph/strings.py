"""Operations on text in the graph, with the results of their namesakes in `tfnmt.text`."""

from collections.abc import Callable, Sequence

import tensorflow as tf
import tensorflow_text

from tfnmt.text.markers import BREAK
from tfnmt.text.normalize import BLANKS_PATTERN, STREAM_SAFE
from tfnmt.text.patterns import Rewrite
from tfnmt.text.units import UNIT

_HASHES = 2**63 - 1


def valid_utf8(text: tf.Tensor) -> tf.Tensor:
    """Replaces bytes that are not UTF-8 with U+FFFD."""
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")


def composed(text: tf.Tensor) -> tf.Tensor:
    return tensorflow_text.normalize_utf8(rewritten(text, STREAM_SAFE), "NFC")


def normalize(text: tf.Tensor) -> tf.Tensor:
    """NFC, on one line, with single spaces. `text` must be valid UTF-8."""
    return tf.strings.strip(tf.strings.regex_replace(composed(text), BLANKS_PATTERN, " "))


def rewritten(text: tf.Tensor, rewrites: Sequence[Rewrite]) -> tf.Tensor:
    for pattern, replacement in rewrites:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def holds(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, f"(?s:.*)(?:{pattern})(?s:.*)")


def count_of(text: tf.Tensor, pattern: str) -> tf.Tensor:
    """How often the pattern matches in each text."""
    with_one, with_none = (tf.strings.regex_replace(text, pattern, mark) for mark in (".", ""))
    return tf.strings.length(with_one) - tf.strings.length(with_none)


def split(text: tf.Tensor, separator: str) -> tf.RaggedTensor:
    """[N] to [N, at least one field]."""
    return tf.strings.split(text, separator).with_row_splits_dtype(tf.int32)


def split_around(text: tf.Tensor, pattern: str) -> tf.RaggedTensor:
    """[N] to rows of text, match, text, ..., text."""
    return split(tf.strings.regex_replace(text, pattern, rf"{BREAK}\0{BREAK}"), BREAK)


def with_matches_changed(
    text: tf.Tensor, pattern: str, change: Callable[[tf.Tensor], tf.Tensor]
) -> tuple[tf.Tensor, tf.RaggedTensor]:
    """[N] with `change` applied to all its matches, end to end; and the matches [N, M]."""
    fields = split_around(text, pattern)
    is_match = indices_in_rows(fields) % 2 == 1
    matches = kept_where(fields, is_match)
    values = tf.tensor_scatter_nd_update(fields.values, tf.where(is_match), change(matches.values))
    return joined_rows(fields.with_values(values)), matches


def split_units(text: tf.Tensor, pattern: str = UNIT) -> tf.RaggedTensor:
    fields = split(tf.strings.regex_replace(text, pattern, rf"\0{BREAK}"), BREAK)
    return kept_where(fields, fields.values != "")


def indices_where(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.where(mask)[:, 0], tf.int32)


def for_some(
    mask: tf.Tensor, text: tf.Tensor, change: Callable[[tf.Tensor], tf.Tensor]
) -> tf.Tensor:
    """`text` [N], with `change` applied where `mask` holds. It costs little if that is nowhere."""
    return tf.cond(
        tf.reduce_any(mask),
        lambda: tf.where(mask, change(tf.where(mask, text, "")), text),
        lambda: text,
    )


def kept_where(rows: tf.RaggedTensor, mask: tf.Tensor) -> tf.RaggedTensor:
    """`mask` is over the values."""
    values, owners = (tf.boolean_mask(x, mask) for x in (rows.values, rows.value_rowids()))
    return tf.RaggedTensor.from_value_rowids(values, owners, rows.nrows(), validate=False)


def indices_in_rows(rows: tf.RaggedTensor) -> tf.Tensor:
    """Each value's position in its row."""
    owners = rows.value_rowids()
    return tf.range(tf.size(owners)) - tf.gather(rows.row_starts(), owners)


def sums_in_rows(rows: tf.RaggedTensor) -> tf.Tensor:
    """For each value, the sum of its row up to and with it."""
    totals = tf.cumsum(tf.pad(rows.values, [[1, 0]]))
    return totals[1:] - tf.gather(totals, tf.gather(rows.row_starts(), rows.value_rowids()))


def joined_rows(rows: tf.RaggedTensor, separator: str = "") -> tf.Tensor:
    owners = rows.value_rowids()
    return tf.strings.unsorted_segment_join(rows.values, owners, rows.nrows(), separator)


def look_up(keys: tf.Tensor, queries: tf.Tensor) -> tf.Tensor:
    """Each query's first position among the keys, or -1.

    It compares 63-bit hashes. A table would be state, which a server must initialise, and which
    could not come with a request.
    """
    hashes, wanted = (tf.strings.to_hash_bucket_fast(x, _HASHES) for x in (keys, queries))
    order = tf.math.top_k(-hashes, tf.size(hashes)).indices
    hashes = tf.concat([tf.gather(hashes, order), [_HASHES]], 0)
    positions = tf.searchsorted(hashes, wanted)
    return tf.where(
        tf.gather(hashes, positions) == wanted, tf.gather(tf.pad(order, [[0, 1]]), positions), -1
    )


def require(condition: tf.Tensor, message: str, tensor: tf.Tensor) -> tf.Tensor:
    """The tensor, once the condition is known to hold everywhere."""
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(condition), [message])]):
        return tf.identity(tensor)
