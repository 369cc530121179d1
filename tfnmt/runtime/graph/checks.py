"""Finds what is wrong with each text of a request.

A server joins several clients' requests into one call. An assertion would fail them all, so a
text that is refused gets a message in place of its translation. B is the texts.
"""

import tensorflow as tf

from tfnmt.runtime.graph import strings
from tfnmt.search.options import MAX_BEAM
from tfnmt.text.lines import MAX_LINE_CHARACTERS

# For each message, [B] of whether it applies.
Faults = dict[str, tf.Tensor]


def with_equal_sizes(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """This fault is a whole request's, and a server finds it before joining any."""
    one_each = [tf.size(value) == tf.size(inputs["text"]) for value in inputs.values()]
    message = "each input needs one value for each text"
    return {name: strings.require(one_each, message, value) for name, value in inputs.items()}


def faults_in(text: tf.Tensor, inputs: dict[str, tf.Tensor]) -> Faults:
    is_long = tf.strings.length(text, unit="UTF8_CHAR") > MAX_LINE_CHARACTERS
    faults = {f"the text holds more than {MAX_LINE_CHARACTERS:,} characters": is_long}
    if "beam" in inputs:
        beam, n_best = inputs["beam"], inputs["n_best"]
        in_range = (n_best >= 1) & (n_best <= beam) & (beam <= MAX_BEAM)
        faults[f"1 <= n_best <= beam <= {MAX_BEAM} must hold"] = ~in_range
    return faults


def first_errors(faults: Faults) -> tf.Tensor:
    """[B], empty where a text has no fault."""
    errors = tf.constant("")
    for message, applies in reversed(faults.items()):
        errors = tf.where(applies, message, errors)
    return errors


def unless_all_are_refused(errors: tf.Tensor) -> tf.Tensor:
    """Fails the call if that costs no other client a translation, as a failure is never missed."""
    is_answered = tf.reduce_any(errors == "") | (tf.size(errors) == 0)
    with tf.control_dependencies([tf.debugging.Assert(is_answered, [errors[:1]])]):
        return tf.identity(errors)
