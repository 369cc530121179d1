"""What each family of published models is turned into, and the steps that they share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tfnmt.errors import UserError
from tfnmt.pretrained.pieces import Pieces
from tfnmt.runs.checkpoints import Arrays
from tfnmt.text.languages import matching

# From the names in a config.json to ours.
_ACTIVATIONS = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}


class Direction(NamedTuple):
    source: str
    target: str
    prefix: str = ""  # the pieces that open a source, with spaces between them


class Conversion(NamedTuple):
    settings: dict[str, Any]  # of `Transformer`
    weights: Arrays
    source: Pieces
    target: Pieces
    directions: list[Direction]
    learning_rate: float  # of Adam in fine-tuning, which goes with the size of the weights


def activation_named(name: str) -> str:
    if name not in _ACTIVATIONS:
        raise UserError(f"the activation {name!r} is none of {', '.join(_ACTIVATIONS)}")
    return _ACTIVATIONS[name]


def chosen_directions(
    directions: list[Direction], languages: Sequence[str] | None, name: str
) -> list[Direction]:
    """The one from the first of `languages` into the second; without them, all."""
    if not languages:
        return directions
    sources = matching(languages[0], {direction.source for direction in directions})
    targets = matching(languages[1], {d.target for d in directions if d.source in sources})
    chosen = [d for d in directions if d.source in sources and d.target in targets]
    if not chosen:
        sources, targets = (list(dict.fromkeys(d[side] for d in directions)) for side in (0, 1))
        raise UserError(
            f"{name} does not translate {languages[0]} into {languages[1]}, but "
            f"{', '.join(sources)} into {', '.join(targets)}"
        )
    return chosen


def embedding_weights(
    source: np.ndarray, target: np.ndarray, output: np.ndarray, shared: bool
) -> tuple[bool, Arrays]:
    """Whether the tables can be tied, and those to store. `shared` is of the vocabulary."""
    tied = np.array_equal(target, output) and (not shared or np.array_equal(source, target))
    weights = {"embeddings/target": target}
    if not (tied and shared):
        weights["embeddings/own_source"] = source
    if not tied:
        weights["embeddings/own_output"] = output
    return tied, weights
