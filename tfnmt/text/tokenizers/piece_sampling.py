"""Random segmentations: BPE-dropout, and sampling from a unigram model.

SentencePiece has both, but its generator gives other draws in each process, whatever the seed, and
a resumed run must see the batches that it would have seen.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable

_WORD_MARKER = "\u2581"
_CACHED_WORDS = 1 << 17
_LONGEST_CACHED_WORD = 12
_UNIGRAM_SMOOTHING = 0.2  # a segmentation's weight is its probability to this power

Draw = Callable[[], float]  # uniform on [0, 1)


class PieceSampler:
    """Segments normalised text at random, with the pieces of a SentencePiece model."""

    def __init__(self, model: bytes) -> None:
        # Imported late: protobuf would slow the start of every translation.
        from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

        parsed = sentencepiece_model_pb2.ModelProto.FromString(model)  # type: ignore[attr-defined]
        self._ids: dict[str, int] = {}
        self._byte_ids: dict[int, int] = {}
        self._scores: dict[str, float] = {}
        for piece_id, entry in enumerate(parsed.pieces):
            if entry.type in (entry.NORMAL, entry.USER_DEFINED):
                self._ids[entry.piece] = piece_id
                self._scores[entry.piece] = entry.score
            elif entry.type == entry.BYTE:
                self._byte_ids[int(entry.piece[1:-1], 16)] = piece_id
        self._is_bpe = parsed.trainer_spec.model_type == parsed.trainer_spec.BPE
        self._is_unigram = parsed.trainer_spec.model_type == parsed.trainer_spec.UNIGRAM
        self._longest = max(map(len, self._ids))
        cached = functools.lru_cache(_CACHED_WORDS)
        self._likeliest = cached(SentencePieceProcessor(model_proto=model).encode)
        self._merged = cached(self._merge)

    def sample(self, text: str, amount: float, draw: Draw) -> list[int]:
        ids: list[int] = []
        for word in text.split(" ") if text else ():
            if self._is_bpe:
                ids += self._drop_merges(word, amount, draw)
            elif self._is_unigram and draw() < amount:
                ids += self._spell(self._draw_path(_WORD_MARKER + word, draw))
            else:
                ids += self._likeliest(word)
        return ids

    def _drop_merges(self, word: str, dropout: float, draw: Draw) -> list[int]:
        if len(word) > _LONGEST_CACHED_WORD:  # such as a line of Chinese
            return self._spell(self._merge_while(word, lambda: draw() >= dropout))
        # The result depends only on which turns are refused, and few such patterns are common.
        refused: tuple[int, ...] = ()
        ids, turns = self._merged(word, refused)
        turn = 0
        while turn < turns:
            if draw() < dropout:
                refused += (turn,)
                ids, turns = self._merged(word, refused)
            turn += 1
        return ids

    def _merge(self, word: str, refused: tuple[int, ...]) -> tuple[list[int], int]:
        """The ids when the merges of these turns are refused, and how many turns there are."""
        turns = itertools.count()
        symbols = self._merge_while(word, lambda: next(turns) not in refused)
        return self._spell(symbols), next(turns)

    def _merge_while(self, word: str, accept: Callable[[], bool]) -> list[str]:
        """Offers the best merge of two neighbours, turn after turn, until none is left."""
        symbols = list(_WORD_MARKER + word)
        score, never = self._scores.get, -math.inf
        merges = [score(left + right, never) for left, right in itertools.pairwise(symbols)]
        while merges and (best := max(merges)) > never:
            position = merges.index(best)
            if not accept():
                merges[position] = never
                continue
            symbols[position] = joined = symbols[position] + symbols.pop(position + 1)
            del merges[position]
            if position:
                merges[position - 1] = score(symbols[position - 1] + joined, never)
            if position < len(merges):
                merges[position] = score(joined + symbols[position + 1], never)
        return symbols

    def _draw_path(self, word: str, draw: Draw) -> list[str]:
        """Sums the weights of each suffix's segmentations, then walks forward by those sums."""
        totals = [0.0] * (len(word) + 1)  # logarithms
        choices: list[list[tuple[int, float]]] = [[] for _ in word]  # (end, log weight)
        for start in reversed(range(len(word))):
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                if (score := self._scores.get(word[start:end])) is not None:
                    choices[start].append((end, _UNIGRAM_SMOOTHING * score + totals[end]))
            if not choices[start]:  # a character that is spelt in bytes
                choices[start].append((start + 1, totals[start + 1]))
            top = max(weight for _, weight in choices[start])
            totals[start] = top + math.log(sum(math.exp(w - top) for _, w in choices[start]))
        symbols, start = [], 0
        while start < len(word):
            remaining = draw()
            for end, weight in choices[start]:  # noqa: B007
                remaining -= math.exp(weight - totals[start])
                if remaining < 0:
                    break
            symbols.append(word[start:end])
            start = end
        return symbols

    def _spell(self, symbols: Iterable[str]) -> list[int]:
        ids = []
        for symbol in symbols:
            if symbol in self._ids:
                ids.append(self._ids[symbol])
            else:
                ids += [self._byte_ids[byte] for byte in symbol.encode()]
        return ids
