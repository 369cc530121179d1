"""Turns a published vocabulary into one of ours, and its tables with it.

Ours reserves the ids 0 to 3, has the markers, and spells any text, if need be in bytes.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from sentencepiece import sentencepiece_model_pb2

from tfnmt.errors import UserError
from tfnmt.text.markers import PIECES
from tfnmt.text.special_ids import END, PAD, START, UNKNOWN
from tfnmt.text.tokenizers.tokenizer import byte_piece
from tfnmt.text.tokenizers.wordpieces import PRETRAINED, Wordpieces

ADDED = -1
_SPECIAL = "<pad>", "<unk>", "<s>", "</s>"


class Pieces(NamedTuple):
    tokenizer: Wordpieces
    original_ids: np.ndarray  # for each of its ids; ADDED where the published model has none

    def rows(self, table: np.ndarray) -> np.ndarray:
        """An added piece gets the mean row, whose logit is the mean one and so never the best."""
        rows = table[self.original_ids]
        rows[self.original_ids == ADDED] = table.mean(0)
        return rows


def read_sentencepiece(path: Path) -> Any:
    try:
        model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())  # type: ignore[attr-defined]
    except DecodeError:
        model = None
    if not (model and model.HasField("normalizer_spec")):  # It comes last in a whole file.
        raise UserError(f"{path} is not a SentencePiece model")
    return model


def converted_pieces(model: Any, ids: Mapping[str, int], start: int, end: int) -> Pieces:
    """Has the pieces of `ids`. A text is cut into their letters and the pieces of `model`."""
    new = type(model)()
    kinds, known = model.SentencePiece, {entry.piece: entry for entry in model.pieces}
    for piece in _SPECIAL:
        new.pieces.add(piece=piece, type=kinds.UNKNOWN if piece == "<unk>" else kinds.CONTROL)
    lowest = min(entry.score for entry in model.pieces)
    original_ids = [ADDED, ids["<unk>"], start, end]
    for piece in sorted(ids.keys() - {*_SPECIAL, ""}, key=ids.__getitem__):
        kind = kinds.NORMAL if len(piece) == 1 else kinds.UNUSED
        new.pieces.append(known.get(piece) or kinds(piece=piece, type=kind, score=lowest))
        original_ids.append(ids[piece])
    added = dict.fromkeys(PIECES, kinds.USER_DEFINED)
    added |= dict.fromkeys(map(byte_piece, range(256)), kinds.BYTE)
    for piece, kind in added.items():
        if piece not in ids:
            new.pieces.add(piece=piece, type=kind)
            original_ids.append(ADDED)

    spec = new.trainer_spec
    spec.model_type, spec.byte_fallback = model.trainer_spec.model_type, True
    spec.model_prefix = PRETRAINED
    spec.pad_id, spec.unk_id, spec.bos_id, spec.eos_id = PAD, UNKNOWN, START, END
    # The text rules fold what the model cannot read. NFKC would also flatten ², ½ and ™.
    new.normalizer_spec.name = "identity"
    return Pieces(Wordpieces(new.SerializeToString()), np.array(original_ids))
