"""The functions of `tfnmt.runtime.segments`, in the graph and for all lines at once."""

from typing import NamedTuple

import tensorflow as tf

from tfnmt.runtime import graph_placeholders, graph_text
from tfnmt.runtime.segments import LETTER
from tfnmt.runtime.translation import BLANK_LINE
from tfnmt.search.options import SearchOptions
from tfnmt.text import placeholders, sentences
from tfnmt.text.markers import BREAK, JOINT
from tfnmt.text.patterns import Rewrite


class Segments(NamedTuple):
    """[G] each, but for `held`. Each sentence has a gap before and after it, which may be empty."""

    text: tf.Tensor  # what a model reads, for a sentence; else with marks for its placeholders
    line: tf.Tensor
    is_sentence: tf.Tensor
    in_capitals: tf.Tensor
    held_count: tf.Tensor
    held: tf.Tensor  # the placeholders of all segments, end to end


def split_lines(lines: tf.Tensor, rules: list[Rewrite], options: SearchOptions) -> Segments:
    text = tf.strings.strip(graph_text.rewritten(graph_text.composed(lines), rules))
    text = tf.where(tf.strings.regex_full_match(text, BLANK_LINE), "", text)
    held = tf.zeros([0], tf.string)
    if options.protect_placeholders:
        text, held = graph_placeholders.hold_back(text)
    if options.split_sentences:
        text = tf.where(
            graph_text.holds(text, sentences.CAPITAL),
            graph_text.rewritten(text, sentences.BREAKS),
            graph_text.rewritten(text, sentences.BREAKS_WITHOUT_CAPITALS),
        )
    chunks = graph_text.split(text, BREAK)
    rest = tf.strings.regex_replace(chunks.values, f"^[{sentences.GAP}]+", "")
    core = tf.strings.regex_replace(rest, f"[{sentences.GAP}]+$", "")
    whole, rest_length, core_length = map(tf.strings.length, (chunks.values, rest, core))
    lead = tf.strings.substr(chunks.values, tf.zeros_like(whole), whole - rest_length)
    trail = tf.strings.substr(rest, core_length, rest_length - core_length)
    is_joint = (
        (graph_text.places_in_rows(chunks) > 0) & (core != "") & ((lead == "") | (lead == " "))
    )

    text = tf.reshape(tf.stack([tf.where(is_joint, JOINT, lead), core, trail], 1), [-1])
    held_count = graph_text.count_of(text, placeholders.MARK)
    is_sentence = (tf.range(tf.size(text)) % 3 == 1) & tf.where(
        held_count > 0,
        graph_text.holds(text, LETTER),
        ~tf.strings.regex_full_match(text, BLANK_LINE),
    )
    in_capitals = (
        is_sentence & options.restore_capitals & graph_text.holds(text, sentences.SHOUTING)
    )
    in_capitals &= ~graph_text.holds(text, sentences.NOT_CAPITALS)
    tail = tf.strings.regex_replace(text, sentences.UP_TO_FIRST_LETTER, "")
    head_length = tf.strings.length(text) - tf.strings.length(tail)
    head = tf.strings.substr(text, tf.zeros_like(head_length), head_length)
    read = tf.where(in_capitals, head + tf.strings.lower(tail, "utf-8"), text)
    read = graph_text.normalize(graph_placeholders.numbered(read))
    line = tf.repeat(chunks.value_rowids(), 3)
    return Segments(
        tf.where(is_sentence, read, text), line, is_sentence, in_capitals, held_count, held
    )


def joined(
    segments: Segments, translations: tf.Tensor, has_terms: tf.Tensor, line_count: tf.Tensor
) -> tf.Tensor:
    """From each sentence's translations [G, N] to each line's [B, N]."""
    holds_any, is_sentence = segments.held_count > 0, segments.is_sentence
    texts = tf.where(
        (holds_any & ~has_terms)[:, None],
        tf.strings.regex_replace(translations, placeholders.PLACEHOLDER, ""),
        translations,
    )
    shouted = tf.strings.upper(texts, "utf-8")
    texts = tf.where((segments.in_capitals & ~has_terms)[:, None], shouted, texts)
    texts = tf.where(is_sentence[:, None], texts, segments.text[:, None])

    width, ends = tf.shape(texts)[1], tf.cumsum(segments.held_count)
    needs_held = holds_any[:, None] | graph_text.holds(texts, placeholders.SLOT)
    texts, places = tf.reshape(texts, [-1]), tf.where(tf.reshape(needs_held, [-1]))

    def with_held(place: tf.Tensor) -> tf.Tensor:
        segment, text = place // width, texts[place]
        held = segments.held[ends[segment] - segments.held_count[segment] : ends[segment]]
        return tf.cond(
            is_sentence[segment],
            lambda: graph_placeholders.put_back(text, held),
            lambda: graph_placeholders.filled(text, held),
        )

    scalar = tf.TensorSpec([], tf.string)
    restored = tf.map_fn(with_held, tf.cast(places[:, 0], tf.int32), fn_output_signature=scalar)
    texts = tf.reshape(tf.tensor_scatter_nd_update(texts, places, restored), [-1, width])
    lines = tf.strings.unsorted_segment_join(texts, segments.line, line_count)
    return graph_text.rewritten(lines, sentences.JOINS)
