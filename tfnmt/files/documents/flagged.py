"""A translation that carries the checks' flags through the steps that lay it out."""

from collections.abc import Iterable
from typing import Self

from tfnmt.text.rules.checks import FLAGS


class Flagged(str):
    flags: tuple[str, ...]

    def __new__(cls, text: str, flags: Iterable[str]) -> Self:
        flagged = super().__new__(cls, text)
        flagged.flags = tuple(flags)
        return flagged


def flags_of(texts: Iterable[str]) -> list[str]:
    found = {flag for text in texts if isinstance(text, Flagged) for flag in text.flags}
    return [flag for flag in FLAGS if flag in found]


def note_on(texts: Iterable[str]) -> str | None:
    """For the reviewer of these translations, if any is flagged."""
    flags = flags_of(texts)
    return f"tfnmt: {'; '.join(FLAGS[flag] for flag in flags)}" if flags else None
