"""Which pieces of a learnt vocabulary could give away a name or a number of its corpus."""

import functools
from collections.abc import Callable, Collection, Iterable

from sentencepiece import sentencepiece_model_pb2

from tfnmt.text.markers import RESERVED
from tfnmt.text.patterns import compiled
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.tokenizer import WORD_START, Tokenizer, byte_piece
from tfnmt.text.tokenizers.wordpieces import Wordpieces
from tfnmt.text.tokenizers.words import Words, joins_digits

_BYTES = frozenset(map(byte_piece, range(256)))
_CACHED_WORDS = 100_000


def revealing_pieces(tokenizer: Tokenizer, first_id: int) -> set[str]:
    """Those from `first_id` on that say more of the corpus than that it has an ASCII character."""
    first_id = max(first_id, END + 1)
    pieces = zip(tokenizer.pieces[first_id:], tokenizer.surfaces[first_id:], strict=True)
    return {
        piece
        for piece, surface in pieces
        if len(surface.lstrip(b" ")) > 1
        and piece not in _BYTES
        and not compiled(RESERVED).search(piece)
    }


def piece_finder(tokenizer: Tokenizer, pieces: Collection[str]) -> Callable[[str], Iterable[str]]:
    """A function that gives those of `pieces` that a normalised text holds.

    A wordpiece counts wherever its letters stand, however the text is cut. A whole word counts
    only as a word. A piece that joins digits never counts.
    """
    wanted = {piece for piece in pieces if not joins_digits(piece)}
    if isinstance(tokenizer, Words):
        return lambda text: wanted.intersection(tokenizer.possible_pieces(text))
    prefixes = {piece[:end] for piece in wanted for end in range(1, len(piece) + 1)}

    @functools.lru_cache(_CACHED_WORDS)
    def in_word(word: str) -> set[str]:
        found = set()
        for start in range(len(word)):
            end = start + 1
            while end <= len(word) and word[start:end] in prefixes:
                found.add(word[start:end])
                end += 1
        return found & wanted

    return lambda text: set().union(*(in_word(WORD_START + word) for word in text.split(" ")))


def without_pieces(tokenizer: Tokenizer, unwanted: Collection[str]) -> Tokenizer:
    """Later pieces move up. No BPE merge is cut off, since no piece is rarer than a longer one."""
    if isinstance(tokenizer, Words):
        kept = [piece for piece in tokenizer.pieces if piece not in unwanted]
        return Words.of(kept, tokenizer.word_pattern, tokenizer.is_lossless)
    model = sentencepiece_model_pb2.ModelProto.FromString(tokenizer.model)  # type: ignore[attr-defined]
    entries = [entry for entry in model.pieces if entry.piece not in unwanted]
    model.ClearField("pieces")
    model.pieces.extend(entries)
    return Wordpieces(model.SerializeToString())
