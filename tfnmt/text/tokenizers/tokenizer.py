"""What every kind of vocabulary does for one side of a translator."""

import abc
import functools
import itertools
import re
from collections.abc import Iterable

from tfnmt.errors import UserError
from tfnmt.text.markers import TERM_OPEN
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import UNSPACED, compiled
from tfnmt.text.special_ids import END, UNKNOWN
from tfnmt.text.units import WORD_CHARACTER

WORD_START = "\u2581"
_BYTE_PIECE = re.compile("<0x([0-9A-F]{2})>")
_UNKNOWN_SURFACE = " \u2047"


class Tokenizer(abc.ABC):
    """`model` is its file, and all that it is."""

    model: bytes
    size: int
    # Whether it can spell any text, so that `decode(encode(text))` is `normalize(text)`.
    is_lossless: bool = True

    @abc.abstractmethod
    def encode(self, text: str) -> list[int]:
        """The ids of the normalised text, without START or END."""

    @abc.abstractmethod
    def piece(self, piece_id: int) -> str:
        """The piece's name, such as "▁dog", "s" or "<0xF0>"."""

    def sample(self, texts: Iterable[str], amount: float, seed: int) -> list[list[int]]:
        """Encodes with random segmentations, if this kind has several."""
        raise UserError("Training.subword_sampling needs a bpe or unigram vocabulary on both sides")

    def decode(self, ids: Iterable[int]) -> str:
        """One line of normalised text, whatever bytes the ids spell. PAD, START and END vanish."""
        return spelt(self.surfaces[piece_id] for piece_id in ids)

    def encode_term(self, term: str) -> list[int]:
        """The term as it stands inside a sentence: after a space, if its script has them."""
        if not compiled(f"[{UNSPACED}]").match(term):
            return self.encode(term)
        return self.encode(TERM_OPEN + term)[len(self.encode(TERM_OPEN)) :]

    def piece_ends(self, text: str, ids: list[int]) -> list[int]:
        """Where each of `ids` ends in the UTF-8 of the normalised `text` that they spell."""
        lengths = (len(self.surfaces[piece_id]) for piece_id in ids)
        return list(itertools.accumulate(lengths, initial=-1))[1:]  # less the opening space

    @functools.cached_property
    def pieces(self) -> list[str]:
        return [self.piece(piece_id) for piece_id in range(self.size)]

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        """By the piece's name."""
        return {piece: piece_id for piece_id, piece in enumerate(self.pieces)}

    @functools.cached_property
    def surfaces(self) -> list[bytes]:
        """For each id, the bytes that it spells."""
        surfaces = [b""] * (END + 1) + [self._surface(piece) for piece in self.pieces[END + 1 :]]
        surfaces[UNKNOWN] = _UNKNOWN_SURFACE.encode()
        return surfaces

    @functools.cached_property
    def continues_word(self) -> list[bool]:
        """For each id, whether its piece would lengthen a word that stands before it."""
        is_letter = compiled(WORD_CHARACTER).match
        return [
            # A lone byte: the inside of a character, or the start of a Latin to Arabic letter.
            0x80 <= surface[0] < 0xC2 or 0xC3 <= surface[0] < 0xE0
            if len(surface) == 1 and not surface.isascii()
            else bool(is_letter(surface.decode()))
            for surface in self.surfaces
        ]

    def _surface(self, piece: str) -> bytes:
        if byte := _BYTE_PIECE.fullmatch(piece):
            return bytes.fromhex(byte[1])
        return piece.replace(WORD_START, " ").encode()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.model,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokenizer) and self.model == other.model

    def __hash__(self) -> int:
        return hash(self.model)


def spelt(surfaces: Iterable[bytes]) -> str:
    """The normalised text of pieces' bytes."""
    return normalize(b"".join(surfaces).decode(errors="replace"))


def byte_piece(byte: int) -> str:
    return f"<0x{byte:02X}>"
