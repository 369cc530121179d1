"""Markov chains as models, so that every translation can be listed and scored."""

import numpy as np
import tensorflow as tf

from tfnmt.models.interface import Decoded
from tfnmt.search.translate import translate_ids
from tfnmt.text.special_ids import END, START

A, B, C = 4, 5, 6
SIZE = 7
SOURCE = tf.constant([[A, B, END]])


class Chain:
    """The next piece depends on the last two, so a state in the wrong order shows."""

    def __init__(self, logits, attention=None):
        self.logits = np.broadcast_to(logits, (SIZE, SIZE, SIZE)).astype(np.float32)
        self.attention = attention  # [last piece, S]

    def encode(self, source):
        return {"ids": source["ids"]}

    def restricted_output(self, pieces):
        return {"pieces": pieces}

    def initial_state(self, memory, beam, max_length):
        return {"before": tf.fill([tf.shape(memory["ids"])[0], beam, 1], START)}

    def decode(self, target, memory, state):
        last = target["ids"]
        logits = tf.gather_nd(self.logits, tf.stack([state["before"], last], -1))
        if "pieces" in memory:
            logits = tf.gather(logits, memory["pieces"], axis=3)
        attention = None if self.attention is None else tf.gather(self.attention, last)
        return Decoded(logits, attention, {"before": last})

    def score(self, ids, options):
        history = [START, START, *ids]
        table = self.logits - np.logaddexp.reduce(self.logits, axis=2, keepdims=True)
        total = sum(table[tuple(history[time : time + 3])] for time in range(len(ids)))
        coverage = np.log(np.minimum(self.attention[history[1:-1]].sum(0), 1)).sum()
        normaliser = ((5 + len(ids)) / 6) ** options.length_penalty
        return total / normaliser + options.coverage_penalty * coverage


def chain_of(odds):
    """From {last piece: {next piece: probability}}. Other pieces are followed by END."""
    table = np.full((SIZE, SIZE), 1e-9)
    for last in range(SIZE):
        for piece, probability in odds.get(last, {END: 1}).items():
            table[last, piece] = probability
    return Chain(np.log(table))


def search(model, options, source=SOURCE, **arguments):
    """Each sentence's hypotheses, as (ids, score)."""
    ids, scores = (part.numpy() for part in translate_ids(model, source, options, **arguments))
    return [
        [(row[row > 0].tolist(), score) for row, score in zip(*found, strict=True) if score > -1e8]
        for found in zip(ids, scores, strict=True)
    ]
