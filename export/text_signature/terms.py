"""`Vocabulary.term_marks`, over the bytes of one text. U is its units."""

import sys
from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from export.text_signature import utf8
from export.text_signature.arrays import (
    SPACE,
    bucket_of,
    equals,
    expanded,
    following,
    look_up,
    matches,
    previous,
    selected,
    sums_at,
)
from export.text_signature.trie import Trie
from tfnmt.layers.shapes import write_slot
from tfnmt.text.term_flags import flag_of
from tfnmt.text.units import SPACES, WORD_CHARACTER, unit_key
from tfnmt.text.vocabulary import Vocabulary


def term_flags(vocabulary: Vocabulary, data: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    """What to add to each of the `ids` that spell `data`, which opens and closes with a space."""
    # By length, so that of the terms that start at a unit the longest has the highest number.
    terms = sorted(vocabulary.marks, key=len)
    keys = [f" {_folded(term)} " for term in terms]
    trie = Trie.of_keys({key.encode(): number for number, key in enumerate(keys, 1)})
    text, starts, ends = _units(data, keys)
    longest = selected(tf.reduce_max(look_up(trie.values, trie.walk(text)), 0), equals(text, SPACE))
    sizes = look_up([1, *(term.count(" ") + 1 for term in terms)], longest)
    taken = _from_the_left(sizes) * tf.minimum(longest, 1)

    # The terms found, after one that stands for none.
    wanted = tf.concat([[1], taken], 0)
    numbers, stops = (
        selected(tf.pad(values, [[1, 0]]), wanted)
        for values in (longest, tf.gather(ends, tf.range(tf.shape(sizes)[0]) + sizes - 1))
    )
    size = tf.shape(data)[0]
    lengths = look_up(list(map(len, vocabulary.source.surfaces)), ids)
    piece_ends = tf.cumsum(lengths)
    opened = tf.cumsum(sums_at(starts, taken, size))
    last = tf.gather(opened, tf.maximum(tf.minimum(piece_ends, size) - 1, 0))
    is_inside = tf.cast(tf.gather(stops, last) > piece_ends - lengths, tf.int32)
    flags = [0, *(flag_of(vocabulary.marks[term]) for term in terms)]
    return look_up(flags, tf.gather(numbers, last) * is_inside)


def _units(data: tf.Tensor, keys: Iterable[str]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The bytes of the units' keys, each after a space; and their starts and ends [U] in `data`.

    The closing space counts as a unit, so there is always one.
    """
    codes = utf8.decode(data)[0]
    is_letter, is_kept = matches(codes, WORD_CHARACTER), 1 - matches(codes, f"[{SPACES}]")
    is_last = 1 - following(tf.cast(codes >= 0, tf.int32))
    opens = is_kept * (1 - is_letter * previous(is_letter)) + is_last
    closes = is_kept * (1 - is_letter * following(is_letter)) + is_last
    widths = utf8.widths_of(codes)
    ends = tf.cumsum(widths)
    text = utf8.encode(expanded((SPACE, opens), (_lowered(codes, keys), is_kept)))
    return text, selected(ends - widths, opens), selected(ends, closes)


def _lowered(codes: tf.Tensor, keys: Iterable[str]) -> tf.Tensor:
    """As far as the `keys` can tell."""
    wanted, shifts = set("".join(keys)), {0: 0}
    for code in range(SPACE + 1, sys.maxunicode + 1):
        character = chr(code)
        changes = character in "ς’" or character.lower() != character
        if changes and (key := _folded(unit_key(character))) in wanted:
            shifts[code] = ord(key) - code
    boundaries = sorted({*shifts, *(code + 1 for code in shifts)})
    table = np.array([0, *(shifts.get(code, 0) for code in boundaries)])
    return codes + look_up(table, bucket_of(codes, boundaries))


def _folded(key: str) -> str:
    """Undoes what lowering does to a character that depends on its place, or makes it two."""
    return key.replace("ς", "σ").replace("İ".lower(), "İ")


def _from_the_left(sizes: tf.Tensor) -> tf.Tensor:
    """[U]: 1 at the units that are reached by steps of `sizes` from the first."""
    count = tf.shape(sizes)[0]

    def step(unit: tf.Tensor, reached: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return unit + tf.gather(sizes, unit), write_slot(reached, 0, unit, tf.constant([1]))

    return tf.while_loop(lambda unit, _: unit < count, step, (0, tf.fill([count], 0)))[1]
