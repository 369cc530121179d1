"""The weights that a new run takes from other runs."""

from pathlib import Path

import numpy as np

from tfnmt.config.bindings import Bindings
from tfnmt.errors import UserError
from tfnmt.models.base import Model
from tfnmt.pretrained.new_pieces import with_new_characters, with_slots
from tfnmt.runs.checkpoints import Arrays, assign, values_of
from tfnmt.runs.run import PIECE_TABLES, Run
from tfnmt.text.tokenizers.tokenizer import WORD_START, Tokenizer
from tfnmt.text.vocabulary import Vocabulary

# Each configurable that holds a frozen language model, and where its weights are in a translator.
_WEIGHT_PREFIXES = {"ElmoEmbedding": "embeddings/source_part/", "TargetElmo": "target_elmo/"}
_LANGUAGE_MODEL = "language_models/"
_MATCH_READER = "match_reader/"


def take_parent_weights(model: Model, vocabulary: Vocabulary, parent: Run) -> None:
    """Rows follow their piece's text, whatever its id."""
    weights, drawn = parent.weights(), values_of(model.named_weights())
    # A reader of fuzzy matches may be added, or left out.
    weights = {n: x for n, x in weights.items() if n in drawn or not n.startswith(_MATCH_READER)}
    weights = {n: x for n, x in drawn.items() if n.startswith(_MATCH_READER)} | weights
    for name, is_source in PIECE_TABLES.items():
        old, new = (v.source if is_source else v.target for v in (parent.vocabulary, vocabulary))
        if name not in weights or name not in drawn:
            continue
        if parent.profile.pretrained and new.pieces[: old.size] == old.pieces:
            weights[name] = with_new_characters(weights[name], old, new)
        elif old != new:
            weights[name] = remapped(weights[name], old, new)
        if parent.profile.stand_ins:
            other_side = vocabulary.target if is_source else vocabulary.source
            weights[name] = with_slots(weights[name], new, other_side)
    assign(model.named_weights(), weights, parent.folder)


def remapped(table: np.ndarray, old: Tokenizer, new: Tokenizer) -> np.ndarray:
    """A piece that `old` lacks starts as the mean of the pieces that spelt it."""

    def rows_of(piece: str, surface: bytes) -> list[int]:
        if piece in old.ids:
            return [old.ids[piece]]
        text = surface.decode(errors="ignore")
        rows = old.encode(text) if text.startswith(" ") else old.encode(f".{text}")[1:]
        return [row for row in rows if old.pieces[row] not in (WORD_START, ".")] or rows or [0]

    pieces = zip(new.pieces, new.surfaces, strict=True)
    return np.stack([table[rows_of(*piece)].mean(0) for piece in pieces])


def take_language_models(model: Model, bindings: Bindings) -> None:
    """Fills the frozen language models from the runs that the recipe names."""
    for configurable, prefix in _WEIGHT_PREFIXES.items():
        if configurable in bindings:
            run = language_model_run(bindings[configurable]["pretrained"], configurable)
            own = _under(model.named_weights(), prefix + _LANGUAGE_MODEL)
            assign(own, _under(run.weights(), _LANGUAGE_MODEL), run.folder)


def language_model_run(folder: str | Path | None, configurable: str) -> Run:
    if folder is None:
        raise UserError(f"{configurable}.pretrained must name a run of configs/elmo.gin")
    run = Run.open(folder)
    if "Elmo" not in run.bindings:
        raise UserError(f"{folder} holds no language model; train one with configs/elmo.gin")
    return run


def _under(weights: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): x for name, x in weights.items() if name.startswith(prefix)}
