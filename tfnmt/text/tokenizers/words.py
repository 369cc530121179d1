"""Vocabularies of whole words: with an unknown word, or with GNMT's spelling of the rest."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tfnmt.errors import UserError
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import compiled
from tfnmt.text.scripts import is_unsegmented
from tfnmt.text.special_ids import UNKNOWN
from tfnmt.text.tokenizers.tokenizer import WORD_START, Tokenizer, byte_piece
from tfnmt.text.units import SPACED_UNIT, UNIT, byte_ends, split_units

# Open the characters of a word that is spelt out. A word with no space before it has no first.
FIRST, MIDDLE, LAST = "<B>", "<M>", "<E>"
_SPECIAL_PIECES = ["<pad>", "<unk>", "<s>", "</s>"]
_LEAST_COUNT = 2  # so that training meets unknown words too
_CHARACTER_SHARE = 0.25


class Words(Tokenizer):
    """The model is a JSON object: `pieces` by id, the pattern of a `word`, and `spells`."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        try:
            metadata = json.loads(model)
            self._pieces: list[str] = metadata["pieces"]
            self.word_pattern: str = metadata["word"]
            self.is_lossless = metadata["spells"]
        except (ValueError, KeyError, TypeError):
            raise UserError("the vocabulary is damaged: it is not a list of words") from None
        self.size = len(self._pieces)

    @classmethod
    def of(cls, pieces: Sequence[str], word_pattern: str, spells: bool) -> "Words":
        metadata = {"spells": spells, "word": word_pattern, "pieces": list(pieces)}
        return cls(json.dumps(metadata, ensure_ascii=False).encode())

    def encode(self, text: str) -> list[int]:
        ids: list[int] = []
        for word in self._words(text):
            known = self.ids.get(word.replace(" ", WORD_START))
            if known is not None or not self.is_lossless:
                ids.append(known or UNKNOWN)
                continue
            for piece in _spelling(word):
                if piece in self.ids:
                    ids.append(self.ids[piece])
                else:
                    ids += (self.ids[byte_piece(byte)] for byte in self._surface(piece))
        return ids

    def piece(self, piece_id: int) -> str:
        return self._pieces[piece_id]

    def piece_ends(self, text: str, ids: list[int]) -> list[int]:
        if self.is_lossless:
            return super().piece_ends(text, ids)
        return [end - 1 for end in byte_ends(self._words(text))]

    def possible_pieces(self, text: str) -> Iterator[str]:
        """Each word of the text with and without a space before it, and its spelling."""
        for word in self._words(text):
            yield from (word.lstrip(" "), WORD_START + word.lstrip(" "))
            if self.is_lossless and not word.isascii():
                yield from _spelling(word)

    def with_pieces(self, pieces: Sequence[str]) -> "Words":
        return Words.of([*self._pieces, *pieces], self.word_pattern, self.is_lossless)

    def _words(self, text: str) -> list[str]:
        return split_units(f" {normalize(text)}", self.word_pattern)

    def _surface(self, piece: str) -> bytes:
        if piece.startswith((FIRST, MIDDLE, LAST)):
            return (" " * piece.startswith(FIRST) + piece[len(FIRST) :]).encode()
        return super()._surface(piece)


def learn_words(
    counts: Mapping[str, int], size: int, spells: bool, markers: Sequence[str]
) -> Words:
    """`counts` is of what spaces separate. Unsegmented Chinese has a word for each character."""
    pattern = UNIT if is_unsegmented(counts) else SPACED_UNIT
    words = count_words(counts, pattern)
    pieces = [*_SPECIAL_PIECES, *markers, *(WORD_START + marker for marker in markers)]
    if spells:
        pieces += map(byte_piece, range(256))
        characters = Counter(piece for word in words for piece in _spelling(word))
        pieces += commonest(characters, int((size - len(pieces)) * _CHARACTER_SHARE), 1)
    new = {word.replace(" ", WORD_START): count for word, count in words.items()}
    for piece in pieces:
        new.pop(piece, None)
    return Words.of(pieces + commonest(new, size - len(pieces), _LEAST_COUNT), pattern, spells)


def count_words(counts: Mapping[str, int], pattern: str) -> Counter[str]:
    words = Counter[str]()
    for spaced, count in counts.items():
        for word in split_units(f" {spaced}", pattern):
            words[word] += count
    return words


def commonest(counts: Mapping[str, int], most: int, least_count: int) -> list[str]:
    fit = (piece for piece in counts if counts[piece] >= least_count and not joins_digits(piece))
    return sorted(fit, key=lambda piece: (-counts[piece], piece))[: max(most, 0)]


def joins_digits(piece: str) -> bool:
    """In any script. A number that is a piece can be read in an export, and is hard to copy."""
    return compiled(r"\d\D*\d").search(piece) is not None


def _spelling(word: str) -> Iterator[str]:
    letters = word.lstrip(" ")
    for position, letter in enumerate(letters, 1):
        opens = position == 1 and word.startswith(" ")
        yield (FIRST if opens else LAST if position == len(letters) else MIDDLE) + letter
