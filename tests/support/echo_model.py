"""A model whose output is known: it repeats its source, but for a few characters.

q becomes the byte for a line feed, and z the first byte of an emoji.
j becomes a space or, a little less likely, the letter x. The digit 7 becomes 1.
Q makes END the likeliest piece at every step of its sentence. Z becomes the digit 9.
"""

import dataclasses
import functools
from collections import Counter

import numpy as np
import tensorflow as tf

from tfnmt.models.interface import Decoded, TranslationModel
from tfnmt.search.options import SearchOptions
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.vocabulary import Vocabulary

WORDS = (
    "the dog sees a fox and runs home . it rains ! we stay , they go. 他说好。 行 ） e\u0301 Yes."
)


@functools.cache
def small_vocabulary():
    counts = Counter(dict.fromkeys(WORDS.split(), 500))
    wordpieces = learn_wordpieces(counts, 400)
    return Vocabulary(wordpieces, wordpieces)


class EchoModel(TranslationModel):
    def __init__(self, wordpieces):
        super().__init__()
        ids = {wordpieces.piece(i): i for i in range(wordpieces.size)}
        table = 30 * np.eye(wordpieces.size, dtype=np.float32)
        for character, replacements in {
            "q": {"<0x0A>": 30},
            "z": {"<0xF0>": 30},
            "j": {"▁": 30, "x": 29},
            "7": {"<0x31>": 30},
            "Z": {"<0x39>": 30},
        }.items():
            row = table[ids[f"<0x{ord(character):02X}>"]]
            row[:] = 0
            for piece, logit in replacements.items():
                row[ids[piece]] = logit
        # No two pieces tie, so that every engine ranks them alike.
        table += np.linspace(0, 0.5, wordpieces.size, dtype=np.float32)
        table[0, END] = 30  # on the source's padding
        self.table = self.add_weight(shape=table.shape, initializer="zeros", name="table")
        self.table.assign(table)
        self.hurry = ids["<0x51>"]
        self.end_bonus = 31 * np.eye(wordpieces.size, dtype=np.float32)[END]

    def encode(self, source, noise=None):
        hurried = tf.reduce_max(tf.cast(tf.equal(source["ids"], self.hurry), tf.float32), 1)
        return {"ids": tf.pad(source["ids"], [[0, 0], [0, 1]]), "hurried": hurried}

    def initial_state(self, memory, beam, max_length):
        return {"unused": tf.zeros([tf.shape(memory["ids"])[0], beam, 1])}

    def decode(self, target, memory, state, noise=None):
        position = tf.minimum(tf.reduce_max(target["positions"]), tf.shape(memory["ids"])[1] - 1)
        logits = tf.gather(
            tf.identity(self.table.value), tf.gather(memory["ids"], position, axis=1)
        )
        logits += tf.expand_dims(memory["hurried"], 1) * self.end_bonus
        logits = tf.expand_dims(logits, 1) + state["unused"]
        return Decoded(tf.expand_dims(logits, 2), None, state)


@dataclasses.dataclass
class EchoRun:
    """What the exporters read of a run."""

    vocabulary: Vocabulary = dataclasses.field(default_factory=small_vocabulary)
    search: SearchOptions = dataclasses.field(default_factory=SearchOptions)
    max_source_length: int = 16

    def load_model(self):
        return EchoModel(self.vocabulary.target)

    @property
    def profile(self):
        return CorpusProfile(("Latin", "Han"), "。！？，：“”۔؟%&", ("dozen",))

    def graph_arguments(self):
        return self.load_model(), self
