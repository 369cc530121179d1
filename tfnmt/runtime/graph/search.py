"""Searches the text graph's chunks, a batch at a time.

P is the chunks, R those in one search, K the hypotheses that it returns, and N those asked for.
"""

from collections.abc import Callable

import tensorflow as tf

from tfnmt.layers.shapes import Size
from tfnmt.runtime.graph import strings
from tfnmt.runtime.graph.chunks import Chunks
from tfnmt.runtime.graph.tokenizer import GraphTokenizer
from tfnmt.runtime.translation import (
    LOWEST_SCORE,
    MAX_BATCH_PIECES,
    NO_SCORE,
    NO_TEXT,
    STRAY_MARKER,
)
from tfnmt.search.options import MAX_BEAM
from tfnmt.search.stepper import Hypotheses
from tfnmt.text.special_ids import END, PAD

_HYPOTHESES_A_SEARCH = 128

# Takes source ids, the beam, the n-best count, any terms, and any matches.
Search = Callable[[tf.Tensor, Size, Size, tf.Tensor | None, tf.Tensor | None], Hypotheses]


def search_in_batches(
    chunks: Chunks,
    settings: tf.Tensor | int,
    width: int | tf.Tensor,
    search: Search,
    target: GraphTokenizer,
    matches_of: Callable[[tf.Tensor], tf.RaggedTensor] | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Texts and scores of [P, N]. Chunks of like length and equal settings go together.

    `settings` is each chunk's beam and n_best [P, 2], or a beam that is fixed in the graph.
    `matches_of` gives the fuzzy matches of sentences, by their numbers.
    """
    starts, lengths = chunks.ids.row_starts(), chunks.ids.row_lengths()
    is_fixed = isinstance(settings, int)
    group = (
        tf.zeros_like(lengths)
        if isinstance(settings, int)
        else settings[:, 0] * MAX_BEAM + settings[:, 1]
    )
    count = tf.size(lengths)
    order = tf.math.top_k(
        group * (tf.reduce_max(tf.pad(lengths, [[0, 1]])) + 1) + lengths, count
    ).indices

    def search_batch(done: tf.Tensor, texts: tf.TensorArray, scores: tf.TensorArray) -> tuple:
        first = order[done]
        beam, n_best = (
            (settings, 1) if isinstance(settings, int) else tf.unstack(settings[first], 2)
        )
        columns = tf.range(lengths[first] + 1)  # with room for END
        room = tf.minimum(_HYPOTHESES_A_SEARCH, MAX_BATCH_PIECES // tf.size(columns))
        rows = order[done : done + tf.maximum(room // beam, 1)]
        if not is_fixed:
            rows = tf.boolean_mask(rows, tf.gather(group, rows) == group[first])
        row_lengths = tf.gather(lengths, rows)[:, None]
        positions = tf.gather(starts, rows)[:, None] + tf.minimum(columns, row_lengths - 1)
        closing = tf.where(columns == row_lengths, END, PAD)
        source_ids = tf.where(
            columns < row_lengths, tf.gather(chunks.ids.values, positions), closing
        )

        terms = None if chunks.terms is None else _dense(tf.gather(chunks.terms, rows))
        matches = None
        if matches_of:
            matches = _dense(matches_of(tf.gather(chunks.sentence, rows)), [1, 1, 2, 1])
            matches = tf.ensure_shape(matches, [None, None, 2, None])
        found = search(source_ids, beam, n_best, terms, matches)
        words = None if chunks.words is None else tf.gather(chunks.words.values, positions)
        lines = tf.strings.regex_replace(target.decode(found.ids, words), STRAY_MARKER, "")
        new_texts, new_scores = _usable_first(strings.normalize(lines), found.scores, n_best, width)
        return (
            done + tf.size(rows),
            texts.write(texts.size(), tf.reshape(new_texts, [-1])),
            scores.write(scores.size(), tf.reshape(new_scores, [-1])),
        )

    _, texts, scores = tf.while_loop(
        lambda done, texts, scores: done < count,
        search_batch,
        (0, _growing_vector(tf.string), _growing_vector(tf.float32)),
        parallel_iterations=1,
    )
    back = tf.math.invert_permutation(order)
    return (
        tf.gather(tf.reshape(texts.concat(), [count, width]), back),
        tf.gather(tf.reshape(scores.concat(), [count, width]), back),
    )


def _dense(ids: tf.RaggedTensor, least: int | list[int] = 1) -> tf.Tensor:
    """Of rank 4, with no size below `least`."""
    dense = ids.to_tensor(shape=tf.maximum(ids.bounding_shape(), least))
    return tf.ensure_shape(dense, [None] * 4)


def _growing_vector(dtype: tf.DType) -> tf.TensorArray:
    chunks = tf.TensorArray(dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None])
    return chunks.write(0, tf.constant([], dtype))


def _usable_first(
    texts: tf.Tensor, scores: tf.Tensor, n_best: int | tf.Tensor, width: int | tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """[R, K] to [R, width]: the `n_best` best that are neither blank nor repeats."""
    scores = tf.where(tf.strings.regex_full_match(texts, NO_TEXT), NO_SCORE, scores)
    texts, scores = distinct_best_first(texts, scores, width)
    return texts, tf.where(tf.range(width) < n_best, scores, NO_SCORE)


def distinct_best_first(
    texts: tf.Tensor, scores: tf.Tensor, width: int | tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """[R, K] to [R, width]. What is left over holds "" and NO_SCORE."""
    ranks = tf.range(tf.shape(texts)[1])
    same_as_better = (texts[:, :, None] == texts[:, None, :]) & (ranks[:, None] > ranks)
    scores = tf.where(tf.reduce_any(same_as_better, axis=2), NO_SCORE, scores)
    scores = tf.pad(scores, [[0, 0], [0, width]], constant_values=NO_SCORE)
    scores, chosen = tf.math.top_k(scores, width)
    texts = tf.gather(texts, tf.minimum(chosen, ranks[-1]), batch_dims=1)
    kept = scores >= LOWEST_SCORE
    return tf.where(kept, texts, ""), tf.where(kept, scores, NO_SCORE)
