"""What a model makes of translations that it is given: their likelihood, and its attention."""

import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.data.alignment.words import split_words
from tfnmt.data.encoding import encode_pair
from tfnmt.errors import UserError
from tfnmt.models.base import source_features
from tfnmt.runtime.trained import Trained
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.scripts import is_unsegmented
from tfnmt.text.special_ids import END, START
from tfnmt.text.tokenizers.tokenizer import Tokenizer

MAX_PIECES = 2048  # a side; attention's memory grows with the square
_TOKENS_A_BATCH = 2048


class Scored(NamedTuple):
    log_probability: float
    source_ids: list[int]
    target_ids: list[int]  # END is scored too, and is not among them
    attention: np.ndarray | None  # [target pieces, source pieces]


class WordAttention(NamedTuple):
    source: list[str]
    target: list[str]
    weights: np.ndarray  # [target words, source words]

    def links(self) -> str:
        """Each target word's most attended source word, in Pharaoh format."""
        if not self.weights.size:
            return ""
        pairs = sorted((source, target) for target, source in enumerate(self.weights.argmax(1)))
        return " ".join(f"{source}-{target}" for source, target in pairs)


class PairScorer:
    """Takes each pair as one sentence, whatever it holds."""

    def __init__(self, trained: Trained, to: str | None = None) -> None:
        self._model, self._vocabulary, self._to = trained.load_model(), trained.vocabulary, to
        if self._model.two_way:
            raise UserError("the bidirectional model cannot score a given translation alone")
        self._masks = trained.search.protect_placeholders
        self._vocabulary.language_ids(to)
        ids = tf.TensorSpec([None, None], tf.int32)
        self._force = tf.function(self._forced, input_signature=[ids] * 3, autograph=False)

    def score(self, pairs: Sequence[Pair], *, masked: bool = True) -> list[Scored]:
        """Placeholders are held back as in translating, unless `masked` is False."""
        masked &= self._masks
        records = [encode_pair(pair, self._vocabulary, masked, "", self._to) for pair in pairs]
        sources = [[*record.flagged_source(), END] for record in records]
        sizes = [max(len(s), len(r.target_ids) + 1) for s, r in zip(sources, records, strict=True)]
        if max(sizes, default=0) > MAX_PIECES:
            text = pairs[int(np.argmax(sizes))][0][:40]
            raise UserError(f"the pair of {text!r} has more than the limit of {MAX_PIECES} pieces")
        results = {}
        for batch in _batches(sizes):
            targets = [records[number].target_ids for number in batch]
            totals, *attention = self._force(
                _padded([sources[number] for number in batch]),
                _padded([[START, *target] for target in targets]),
                _padded([[*target, END] for target in targets]),
            )
            for row, number in enumerate(batch):
                record, weights = records[number], None
                if attention:
                    own = slice(len(record.tags), len(sources[number]) - 1)
                    weights = attention[0].numpy()[row, : len(record.target_ids), own]
                results[number] = Scored(
                    float(totals[row]), record.source_ids, record.target_ids, weights
                )
        return [results[number] for number in range(len(pairs))]

    def word_attention(self, pairs: Sequence[Pair]) -> list[WordAttention]:
        """Summed over a source word's pieces, and averaged over a target word's."""
        pairs = [(normalize(source), normalize(target)) for source, target in pairs]
        found = []
        for (source, target), scored in zip(pairs, self.score(pairs, masked=False), strict=True):
            if scored.attention is None:
                raise UserError("this model has no attention, and so gives no alignments")
            source_words, columns = _words(source, scored.source_ids, self._vocabulary.source)
            target_words, rows = _words(target, scored.target_ids, self._vocabulary.target)
            rows /= np.maximum(rows.sum(1, keepdims=True), 1)
            found.append(
                WordAttention(source_words, target_words, rows @ scored.attention @ columns.T)
            )
        return found

    def _forced(
        self, source_ids: tf.Tensor, target_ids: tf.Tensor, labels: tf.Tensor
    ) -> list[tf.Tensor]:
        target = {name: value[:, None] for name, value in source_features(target_ids).items()}
        decoded = self._model.decode(target, self._model.encode(source_features(source_ids)), None)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, decoded.logits[:, 0])
        totals = -tf.reduce_sum(losses * tf.cast(labels > 0, tf.float32), 1)
        return [totals] if decoded.attention is None else [totals, decoded.attention[:, 0]]


def _words(text: str, ids: list[int], tokenizer: Tokenizer) -> tuple[list[str], np.ndarray]:
    """The words as `tfnmt align` cuts them, and [words, pieces]: 1 where the two overlap."""
    words, starts, ends = split_words(text, is_unsegmented([text])), [], [0]
    content = text.encode()
    for word in map(str.encode, words):
        starts.append(content.index(word, ends[-1]))
        ends.append(starts[-1] + len(word))
    piece_ends = tokenizer.piece_ends(text, ids)
    overlaps = np.zeros((len(words), len(ids)), np.float32)
    for row, start, end in zip(overlaps, starts, ends[1:], strict=True):
        row[bisect.bisect_right(piece_ends, start) : bisect.bisect_left(piece_ends, end) + 1] = 1
    return words, overlaps


def _batches(sizes: list[int]) -> Iterator[list[int]]:
    waiting = sorted(range(len(sizes)), key=sizes.__getitem__)
    while waiting:
        count = max(_TOKENS_A_BATCH // sizes[waiting[-1]], 1)
        yield waiting[-count:]
        del waiting[-count:]


def _padded(rows: list[list[int]]) -> np.ndarray:
    length = max(map(len, rows))
    return np.array([row + [0] * (length - len(row)) for row in rows], np.int32)
