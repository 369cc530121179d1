"""Between UTF-8 bytes and code points."""

import numpy as np
import tensorflow as tf

from export.text_signature.arrays import (
    bucket_of,
    equals,
    following,
    look_up,
    mask,
    only_if,
    previous,
    replaced,
    runs_of,
    selected,
)

REPLACEMENT = 0xFFFD
_LAST_ASCII = 0x7F

_BYTES = np.arange(256)
# The length of the character that a byte opens, or 0 if it can open none.
WIDTHS = np.repeat([1, 0, 2, 3, 4, 0], np.diff([0, 0x80, 0xC2, 0xE0, 0xF0, 0xF5, 0x100]))
_LEAD_MARKS = np.array([0, 0, 0xC0, 0xE0, 0xF0])  # by the width
_IS_CONTINUATION = _BYTES >> 6 == 2
# These leads narrow their second byte, which rules out overlong forms, surrogates and too much.
_LOWEST_SECOND = np.select([WIDTHS < 2, _BYTES == 0xE0, _BYTES == 0xF0], [256, 0xA0, 0x90], 0x80)
_HIGHEST_SECOND = np.select([_BYTES == 0xED, _BYTES == 0xF4], [0x9F, 0x8F], 0xBF)


def decode(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The code points, as by Python's `errors="replace"`; and 1 if any had to be replaced."""
    return only_if(tf.reduce_max(data) - _LAST_ASCII, _decoded, data, (data, 0))


def widths_of(codes: tf.Tensor) -> tf.Tensor:
    return bucket_of(codes, [0, 0x80, 0x800, 0x10000])


def _decoded(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    width, is_continuation = look_up(WIDTHS, data), look_up(_IS_CONTINUATION, data)
    second = following(data)
    goes_on = mask(
        (second >= look_up(_LOWEST_SECOND, data)) & (second <= look_up(_HIGHEST_SECOND, data))
    )
    codes = look_up(_BYTES - _LEAD_MARKS[WIDTHS], data)
    length, is_inside = 1, 0
    for distance in 1, 2, 3:
        if distance > 1:
            goes_on *= following(is_continuation, distance) * mask(width > distance)
        codes += goes_on * (codes * 63 + following(data, distance) - 0x80)
        length += goes_on
        is_inside += previous(goes_on, distance)
    is_broken, is_first = 1 - equals(width, length), 1 - is_inside
    codes = replaced(codes, is_broken, REPLACEMENT)
    return selected(codes, is_first), tf.reduce_max(is_broken * is_first)


def encode(codes: tf.Tensor) -> tf.Tensor:
    widths = widths_of(codes)
    character, offset = runs_of(widths)
    width = tf.gather(widths, character)
    bits = tf.gather(codes, character) // look_up([0, 1, 1 << 6, 1 << 12, 1 << 18], width - offset)
    return tf.where(offset > 0, bits % 64 + 0x80, bits + look_up(_LEAD_MARKS, width))
