"""The pairs that training and exports are checked on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np


class DevPair(NamedTuple):
    source: str
    reference: str
    language: str | None = None  # of the reference, if the model knows several


# Takes lines, and the language to translate them into as `to`.
Translate = Callable[..., list[str]]
Result = TypeVar("Result")


def shuffled(pairs: Sequence[DevPair]) -> list[DevPair]:
    """Always in the same order, so that a smaller sample begins every larger one."""
    return [pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))]


def translate_sources(
    translate: Callable[..., list[Result]], pairs: Sequence[DevPair]
) -> list[Result]:
    """Each source, in its reference's language."""
    found = {
        language: iter(translate([p.source for p in pairs if p.language == language], to=language))
        for language in dict.fromkeys(pair.language for pair in pairs)
    }
    return [next(found[pair.language]) for pair in pairs]
