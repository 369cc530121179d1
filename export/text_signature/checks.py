"""What the signature only reports. Mending it takes the text rules, which are the client's."""

import numpy as np
import tensorflow as tf

from export.text_signature.arrays import (
    SPACE,
    equals,
    following,
    look_up,
    mask,
    matches,
    only_if,
    positions_of,
    previous,
    sums_at,
)
from tfnmt.text.patterns import LETTER
from tfnmt.text.rules import numbers

# A number's hash is the sum of its symbols, each times the weight of its position.
_WEIGHTS = np.random.default_rng(0).integers(1, 1 << 27, 64)
_STOPS, _BREAKS = ".!?…", "\n\t。！？۔؟।"  # The second need no space after them.


def numbers_differ(source: tf.Tensor, translation: tf.Tensor, may_add: bool) -> tf.Tensor:
    """1 where `numbers.has_numbers_of` is false.

    Unless the model `may_add` one, also where a source without digits has got a long number.
    """
    both = tf.concat([source, translation], 0)  # Two spaces part them.
    has_digits = tf.reduce_max(matches(source if may_add else both, numbers.DIGIT))
    return only_if(has_digits, lambda codes: _differ(codes, tf.shape(source)[0]), both, 0)


def _differ(codes: tf.Tensor, source_length: tf.Tensor) -> tf.Tensor:
    is_source = mask(positions_of(codes) < source_length)
    is_digit = matches(codes, numbers.DIGIT)
    after_digit, before_digit = previous(is_digit), following(is_digit)
    groups_thousands = equals(codes, SPACE) * following(is_digit, 2) * following(is_digit, 3)
    joins = after_digit * before_digit * (matches(codes, numbers.SEPARATOR) + groups_thousands)
    is_inside = is_digit + joins
    is_first = is_inside * (1 - previous(is_inside))

    positions, size, number = positions_of(codes), tf.shape(codes)[0], tf.cumsum(is_first)
    offset = positions - tf.gather(sums_at(number, is_first * positions, size), number)
    symbols = is_digit * (codes - ord("0") + 2) + joins
    hashes = sums_at(number, symbols * look_up(_WEIGHTS, offset % len(_WEIGHTS)), size)

    # One digit counts only if the source has one that is seldom spelt out: `BINDING_DIGIT`.
    ends_source = following(is_source, 2) - following(is_source, 3)
    is_free = 1 - following(matches(codes, "[0-9a-z.]"))
    is_free += following(equals(codes, ord("."))) * ends_source
    is_free *= mask(positions > 1)
    binds = tf.reduce_max(is_source * matches(codes, "[02-9]") * (1 - after_digit) * is_free)
    counts = is_first * tf.maximum(following(is_inside), binds) * (2 * is_source - 1)
    balance = sums_at(tf.unique(tf.gather(hashes, number)).idx, counts, size)
    return mask(tf.reduce_max(balance * balance) > 0)


def may_be_several_sentences(codes: tf.Tensor) -> tf.Tensor:
    """1 if letters stand on both sides of a line break, or of a stop that could end a sentence."""
    is_stop = matches(codes, f"[{_STOPS}]")
    for _ in range(2):
        is_stop += previous(is_stop) * matches(codes, r"""["'\p{Pe}\p{Pi}\p{Pf}]""")
    is_boundary = previous(is_stop) * matches(codes, r"\s") + matches(codes, f"[{_BREAKS}]")
    letters = tf.cumsum(matches(codes, LETTER))
    return mask(tf.reduce_max(is_boundary * letters * (letters[-1] - letters)) > 0)
