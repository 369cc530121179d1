"""Adds the pieces that a new corpus needs to a tokenizer, whose own pieces keep their ids."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sentencepiece import sentencepiece_model_pb2

from tfnmt.text.patterns import compiled
from tfnmt.text.tokenizers.learn_wordpieces import MAX_PIECE_CHARACTERS, MAX_WORD_CHARACTERS
from tfnmt.text.tokenizers.tokenizer import WORD_START, Tokenizer
from tfnmt.text.tokenizers.wordpieces import PRETRAINED, Wordpieces
from tfnmt.text.tokenizers.words import Words, commonest, count_words

_LEAST_COUNT = 5  # A rarer piece could not be learnt.
_LETTERS = rf"{WORD_START}?[\p{{L}}\p{{M}}]+"
_UNIGRAM_PREFERENCE = 0.1  # for a joined piece over its halves


def grown(
    tokenizer: Tokenizer, counts: Mapping[str, int], most: int, markers: Sequence[str]
) -> Tokenizer:
    """With at most `most` new pieces for the words in `counts`, and any `markers` it lacks."""
    markers = [marker for marker in markers if marker not in tokenizer.ids]
    if isinstance(tokenizer, Words):
        words = count_words(counts, tokenizer.word_pattern)
        pieces = {word.replace(" ", WORD_START): count for word, count in words.items()}
        new = {p: n for p, n in pieces.items() if p not in tokenizer.ids and p not in markers}
        return tokenizer.with_pieces([*markers, *commonest(new, most, _LEAST_COUNT)])

    model = sentencepiece_model_pb2.ModelProto.FromString(tokenizer.model)  # type: ignore[attr-defined]
    kinds = model.trainer_spec
    for marker in markers:
        model.pieces.add(piece=marker, type=model.SentencePiece.USER_DEFINED)
    letters = Counter[str]()
    for word, count in counts.items():
        letters.update({c: count * word.count(c) for c in set(word) if c not in tokenizer.ids})
    for marker in markers:
        del letters[marker]
    lowest = min(piece.score for piece in model.pieces)
    for letter in (new_letters := commonest(letters, most, _LEAST_COUNT)):
        model.pieces.add(piece=letter, score=lowest)
    # A pretrained model knows its own cuts far better than it could learn new ones.
    joins = kinds.model_type != kinds.CHAR and kinds.model_prefix != PRETRAINED
    if joins and most > len(new_letters):
        scores = {piece.piece: piece.score for piece in model.pieces}
        merges = _merges(Wordpieces(model.SerializeToString()), counts)
        for rank, (left, right) in enumerate(itertools.islice(merges, most - len(new_letters)), 1):
            # BPE merges in the order of the scores, so the old merges all come first.
            joined = scores[left] + scores[right] + _UNIGRAM_PREFERENCE
            scores[left + right] = lowest - rank if kinds.model_type == kinds.BPE else joined
            model.pieces.add(piece=left + right, score=scores[left + right])
    return Wordpieces(model.SerializeToString())


def _merges(tokenizer: Wordpieces, counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Byte pair encoding, from the tokenizer's own cuts on: the commonest neighbours first."""
    words = [
        [tokenizer.pieces[piece] for piece in tokenizer.encode(word[:MAX_WORD_CHARACTERS])]
        for word in counts
    ]
    weights, known = list(counts.values()), set(tokenizer.ids)
    totals = Counter[tuple[str, str]]()
    holders = defaultdict(set)

    def tally(number: int, sign: int) -> Iterator[tuple[str, str]]:
        for pair in itertools.pairwise(words[number]):
            totals[pair] += sign * weights[number]
            holders[pair].add(number)
            yield pair

    for number in range(len(words)):
        list(tally(number, 1))
    queue = [(-total, pair) for pair, total in totals.items()]
    heapq.heapify(queue)
    while queue and -queue[0][0] >= _LEAST_COUNT:
        negative, pair = heapq.heappop(queue)
        piece = "".join(pair)
        fits = len(piece) <= MAX_PIECE_CHARACTERS and compiled(_LETTERS).fullmatch(piece)
        if -negative != totals[pair] or piece in known or not fits:
            continue
        known.add(piece)
        yield pair
        changed = set[tuple[str, str]]()
        for number in sorted(holders.pop(pair)):
            changed.update(tally(number, -1))
            words[number] = _joined(words[number], pair)
            changed.update(tally(number, 1))
        for other in changed:
            heapq.heappush(queue, (-totals[other], other))


def _joined(pieces: list[str], pair: tuple[str, str]) -> list[str]:
    result: list[str] = []
    for piece in pieces:
        if result and (result[-1], piece) == pair:
            result[-1] += piece
        else:
            result.append(piece)
    return result
