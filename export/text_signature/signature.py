"""The signature as a whole, around a search over ids. docs/tflite.md describes it.

Planning an operator for a new shape costs LiteRT more than running it on a sentence does. So
reading and writing each skip most of their steps for a text on which those would change nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from export.text_signature import pieces
from export.text_signature.arrays import equals, look_up, selected
from export.text_signature.reading import INPUT_BYTES, Source, read
from export.text_signature.terms import term_flags
from export.text_signature.writing import write
from tfnmt.runtime.trained import Trained
from tfnmt.text.markers import SLOTS
from tfnmt.text.patterns import rewritten
from tfnmt.text.rules.cutting import Cutter
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.special_ids import END
from tfnmt.text.term_flags import MAX_ENTRIES

TEXT_INPUT = tf.TensorSpec([INPUT_BYTES], tf.uint8, "text")

# From one sentence's ids [1, S] to those of its best translation [L].
Search = Callable[[tf.Tensor], tf.Tensor]


class TextOutputs(NamedTuple):
    translation: tf.Tensor  # uint8 [OUTPUT_BYTES]
    status: tf.Tensor  # int32 [1]


def why_not_served(run: Trained) -> str | None:
    """Why a run's export can have no `text` signature, or None if it can."""
    if len(run.vocabulary.terms) > MAX_ENTRIES:
        return f"the dictionary has more than {MAX_ENTRIES:,} terms"
    if run.search.copy_unknowns:
        return "the model copies unknown words from the source"
    return pieces.why_not_encodable(run.vocabulary.source)


def translate_text(text: tf.Tensor, run: Trained, search: Search) -> TextOutputs:
    rules = LineRules(run.profile)
    slot_names = [rewritten(slot, rules.writing_slots) for slot in SLOTS]
    source = read(text, run.vocabulary, slot_names)
    ids = pieces.encode(run.vocabulary.source, source.as_read)
    flagged = ids + term_flags(run.vocabulary, source.as_read, ids) if run.vocabulary.terms else ids
    ids, unfinished = _search_chunks(ids, flagged, source, run, search)
    translation, status = write(ids, unfinished, source, run, slot_names)
    return TextOutputs(translation, tf.reshape(source.status + status, [1]))


def _search_chunks(
    ids: tf.Tensor, flagged: tf.Tensor, source: Source, run: Trained, search: Search
) -> tuple[tf.Tensor, tf.Tensor]:
    """The translations of the chunks, with END around each; and 1 if one met its length cap.

    They are searched one at a time, so that a long text needs no more memory than a sentence.
    """
    vocabulary, count = run.vocabulary, (tf.shape(ids)[0] - 1) * source.has_letters
    cutter = Cutter(vocabulary.source, run.max_source_length)
    prefixes = [vocabulary.language_ids(to) for to in vocabulary.languages or [None]]
    width = max(map(len, prefixes)) + 1
    prefix = look_up(
        np.array([own + [0] * (width - len(own)) for own in prefixes]), source.language
    )

    def step(start: tf.Tensor, found: tf.Tensor, unfinished: tf.Tensor) -> tuple:
        end = _chunk_end(cutter, ids, start, count)
        row = tf.concat([prefix, flagged[start:end], [END]], 0)
        best = search(tf.reshape(selected(row, row), [1, -1]))
        unfinished = tf.maximum(unfinished, 1 - tf.reduce_max(equals(best, END)))
        return end, tf.concat([found, best, [END]], 0), unfinished

    shapes = tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([])
    first = 0, tf.constant([END]), 0
    return tf.while_loop(lambda start, *_: start < count, step, first, shapes)[1:]


def _chunk_end(cutter: Cutter, ids: tf.Tensor, start: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The cut of `Cutter`, from its tables."""
    limit, remaining = cutter.limit, count - start
    lengths = tf.range(1, limit + 1)
    gaps = tf.minimum(start + lengths, count)
    quality = look_up(cutter.quality_after, tf.gather(ids, gaps - 1))
    quality += look_up(cutter.quality_before, tf.gather(ids, gaps))
    beyond_even = lengths - remaining // ((remaining + limit - 1) // limit)
    score = 4 * limit * quality - tf.maximum(2 * beyond_even - 1, -2 * beyond_even)
    return tf.where(remaining > limit, start + 1 + tf.argmax(score, 0, tf.int32), count)
