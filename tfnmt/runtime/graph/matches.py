"""`tfnmt.text.rules.match_texts` and `Chunker.match_ids` in the graph, for all lines at once."""

import tensorflow as tf

from tfnmt.runtime.graph import placeholders as graph_placeholders
from tfnmt.runtime.graph import strings
from tfnmt.runtime.graph.chunks import GraphChunker
from tfnmt.runtime.graph.terms import line_prefix
from tfnmt.text.lines import MAX_LINE_CHARACTERS
from tfnmt.text.markers import SLOTS
from tfnmt.text.rules import placeholders
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.match_texts import MAX_MATCH_PIECES, MAX_MATCHES
from tfnmt.text.rules.placeholder_syntax import MARK
from tfnmt.text.special_ids import END

MALFORMED_MATCHES = (
    f"matches must be up to {MAX_MATCHES} rows of a source, a tab and a target, "
    f"and at most {MAX_LINE_CHARACTERS:,} characters"
)
_ROW = "[^\t\n]*\t[^\t\n]*"


def are_malformed(matches: tf.Tensor) -> tf.Tensor:
    """[B]"""
    pattern = f"(?:{_ROW}(?:\n{_ROW}){{0,{MAX_MATCHES - 1}}}\n?)?"
    is_long = tf.strings.length(matches, unit="UTF8_CHAR") > MAX_LINE_CHARACTERS
    return is_long | ~tf.strings.regex_full_match(matches, pattern)


def match_ids(
    matches: tf.Tensor, to: tf.Tensor, maker: GraphChunker, rules: LineRules, with_slots: bool
) -> tf.RaggedTensor:
    """From [B] texts, of which none is malformed, to [B, matches, 2, pieces]."""
    rows = strings.split(matches, "\n")
    rows = strings.kept_where(rows, rows.values != "")
    source, target = (
        strings.normalize(tf.strings.regex_replace(rows.values, other, ""))
        for other in ("\t.*", ".*\t")
    )
    if with_slots:
        source, target = _slotted(source, target, rules)
    source_ids, target_ids = maker.source.encode(source), maker.target.encode(target)
    if (tags := maker.tags(tf.gather(to, rows.value_rowids()))) is not None:
        source_ids = tf.concat([tags, source_ids], 1)
    count = tf.size(source)
    sides = tf.concat([source_ids, target_ids], 0)
    sides = tf.concat([sides, tf.fill([2 * count, 1], END)], 1)
    sides = strings.kept_where(sides, strings.indices_in_rows(sides) < MAX_MATCH_PIECES)
    in_turns = tf.gather(sides, tf.reshape(tf.range(count)[:, None] + [0, count], [-1]))
    pairs = tf.RaggedTensor.from_row_splits(in_turns, 2 * tf.range(count + 1), validate=False)
    return rows.with_values(pairs)


def _slotted(source: tf.Tensor, target: tf.Tensor, rules: LineRules) -> list[tf.Tensor]:
    (source, held), (target, own) = (
        graph_placeholders.hold_back(strings.rewritten(text, placeholders.IN_CORPORA))
        for text in (source, target)
    )
    keys, wanted = (line_prefix(x.value_rowids()) + x.values for x in (held, own))
    first, from_the_end = (strings.look_up(x, wanted) for x in (keys, keys[::-1]))
    in_source = strings.indices_in_rows(held)
    numbers = tf.where(
        first + from_the_end == tf.size(keys) - 1,  # never if both are -1
        tf.gather(tf.pad(in_source, [[1, 0]]), first + 1),
        strings.indices_in_rows(own),
    )

    def slotted(marked: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        slots = tf.gather(SLOTS, tf.minimum(numbers, len(SLOTS) - 1))
        marked = strings.rewritten(marked, [*rules.spacing, *placeholders.BEFORE_MODEL])
        text = strings.with_matches_changed(marked, MARK, lambda _: slots)[0]
        return strings.rewritten(strings.normalize(text), rules.writing_slots)

    return [slotted(source, in_source), slotted(target, numbers)]
