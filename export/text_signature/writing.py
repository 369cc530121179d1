"""From the ids of a translation to the output buffer."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from export.text_signature import checks, pieces, spans, utf8
from export.text_signature.arrays import (
    BLANK,
    SPACE,
    equals,
    following,
    look_up,
    mask,
    matches,
    only_if,
    positions_of,
    previous,
    replaced,
    selected,
    single_spaced,
)
from export.text_signature.reading import Source
from export.text_signature.status import Status, status_of
from tfnmt.runtime.trained import Trained
from tfnmt.runtime.translation import NO_TEXT
from tfnmt.text.markers import RESERVED
from tfnmt.text.patterns import holds
from tfnmt.text.rules.numbers import DIGIT
from tfnmt.text.rules.sentences import CLOSING_MARK
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.tokenizer import Tokenizer

OUTPUT_BYTES = 8192
_NO_TEXT = "|".join([NO_TEXT.removesuffix("*"), BLANK, RESERVED])


def write(
    ids: tf.Tensor, unfinished: tf.Tensor, source: Source, run: Trained, slot_names: Sequence[str]
) -> tuple[tf.Tensor, tf.Tensor]:
    """The buffer, and the flags that concern the translation."""

    def in_full(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        codes = utf8.decode(data)[0]
        # The source stands in for a translation without text, as for one that was not searched for.
        is_blank = tf.reduce_min(matches(codes, _NO_TEXT))
        codes = tf.concat(
            [replaced(codes, is_blank, SPACE), replaced(source.slotted, 1 - is_blank, SPACE)], 0
        )
        codes, lost = spans.numbered(codes, source.slotted, source.held, slot_names)
        codes = single_spaced(codes, matches(codes, BLANK))
        if run.search.protect_placeholders:
            codes = _with_closing_mark(source.slotted, codes)
        differ = checks.numbers_differ(source.slotted, codes, may_add=run.profile.pretrained)
        codes, overflows = _fitted(spans.filled(codes, source.held))
        flags = {
            Status.OUTPUT_FULL: overflows,
            Status.NUMBER_CHANGED: differ,
            Status.SPAN_LOST: lost,
            Status.UNFINISHED: tf.maximum(unfinished, is_blank * source.has_letters),
        }
        return utf8.encode(codes), status_of(flags)

    target = run.vocabulary.target
    data = pieces.decode(target, ids)
    data = single_spaced(data, equals(data, SPACE))
    is_unusual = tf.reduce_max(look_up(_odd_pieces(target), ids)) + 1 - source.is_plain
    is_unusual += unfinished + tf.shape(data)[0] // OUTPUT_BYTES
    data, status = only_if(is_unusual, in_full, data, (data, 0))
    data = tf.cast(tf.concat([data[:-1], [0]], 0), tf.uint8)
    padded = tf.concat([data, np.zeros(OUTPUT_BYTES, np.uint8)], 0)[1 : OUTPUT_BYTES + 1]
    return tf.reshape(padded, [OUTPUT_BYTES]), status


def _odd_pieces(target: Tokenizer) -> list[bool]:
    """For each id, whether its bytes may need more than copying."""
    odd = f"^$|{_NO_TEXT}|{DIGIT}|\ufffd"
    texts = (surface.decode(errors="replace").removeprefix(" ") for surface in target.surfaces)
    return [piece > END and holds(text, odd) for piece, text in enumerate(texts)]


def _with_closing_mark(source: tf.Tensor, codes: tf.Tensor) -> tf.Tensor:
    """A model of statements ends a question with a full stop, which gives way to the source's."""
    mark, positions = tf.pad(source, [[1, 0]])[-2:-1], positions_of(codes)
    changes = matches(codes, "[.。]") * previous(matches(codes, "[^.]"))
    changes *= equals(positions, tf.shape(codes)[0] - 2)
    changes *= matches(mark, CLOSING_MARK.removesuffix("$"))
    is_gap = following(changes) * equals(codes, SPACE) * mask(positions > 0)
    return selected(replaced(codes, changes, mark), 1 - is_gap)


def _fitted(codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The whole characters that leave room for a closing zero; and 1 if there were more."""
    fits = mask(tf.cumsum(utf8.widths_of(codes)) <= OUTPUT_BYTES)  # with the opening space
    is_text = following(mask(codes >= 0))
    return selected(codes, tf.maximum(fits, 1 - is_text)), tf.reduce_max(is_text * (1 - fits))
