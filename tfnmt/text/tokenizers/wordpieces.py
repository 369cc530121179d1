"""Text to piece ids and back, with a SentencePiece model."""

import functools
import random
from collections.abc import Iterable

import sentencepiece

from tfnmt.errors import UserError
from tfnmt.text.normalize import normalize
from tfnmt.text.special_ids import END, PAD, START, UNKNOWN
from tfnmt.text.tokenizers.piece_sampling import PieceSampler
from tfnmt.text.tokenizers.tokenizer import Tokenizer

# The `model_prefix` of a vocabulary that came with a pretrained model.
PRETRAINED = "pretrained"


class Wordpieces(Tokenizer):
    """BPE, unigram or character pieces, with bytes for the characters that it lacks."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = processor = sentencepiece.SentencePieceProcessor()
        try:
            processor.load_from_serialized_proto(model)
        except (RuntimeError, ValueError):
            raise UserError("the vocabulary is damaged: it is not a SentencePiece model") from None
        found = (processor.pad_id(), processor.unk_id(), processor.bos_id(), processor.eos_id())
        if found != (PAD, UNKNOWN, START, END):
            raise UserError(
                "a vocabulary must give padding, unknown, start and end the ids "
                f"{(PAD, UNKNOWN, START, END)}, not {found}"
            )
        self.size = processor.get_piece_size()

    def encode(self, text: str) -> list[int]:
        return self._processor.encode(normalize(text))

    def piece(self, piece_id: int) -> str:
        return self._processor.id_to_piece(int(piece_id))

    def sample(self, texts: Iterable[str], amount: float, seed: int) -> list[list[int]]:
        """Encodes with random segmentations, which depend on the arguments alone.

        `amount` is from 0, which gives `encode`, to 1. For BPE it is the chance of dropping each
        merge; for unigram, the chance that a word is drawn afresh from all its segmentations.
        """
        if not 0 <= amount <= 1:
            raise UserError(f"the amount of subword sampling must be from 0 to 1, not {amount}")
        if amount == 0:
            return [self.encode(text) for text in texts]
        draw = random.Random(int(seed)).random
        return [self._sampler.sample(normalize(text), amount, draw) for text in texts]

    @functools.cached_property
    def _sampler(self) -> PieceSampler:
        return PieceSampler(self.model)
