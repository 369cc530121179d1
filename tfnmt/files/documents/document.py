"""What a format does to be filled in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

Translate = Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Remembering:
    """A `Translate` that can also be asked for just what its translation memory has."""

    translate: Translate
    match: Callable[[str], str | None]

    def __call__(self, lines: list[str]) -> list[str]:
        return self.translate(lines)


class Counts(NamedTuple):
    filled: int
    failed: int  # left empty, since the translation would have broken a field or a tag


class Document(Protocol):
    """A format's class is made from the content, its name, and an encoding if it declares none."""

    name: str

    def merge(self, earlier: Self) -> None:
        """Takes in every translation of the file that this one is to replace."""

    def languages(self) -> list[str]:
        """The target languages that its sections declare; "" stands for those with none."""

    def fill(self, declared: str, language: str | None, translate: Translate) -> Counts:
        """Translates what is missing in the sections that declare `declared`.

        Those that declare none get `language`, if it is known.
        """

    def content(self) -> bytes: ...


def spelt_code(code: str, separator: str) -> str:
    """With the usual capitals, as in pt-BR and zh-Hant."""
    language, *subtags = code.split("-")
    cased = (
        tag.title() if len(tag) == 4 else tag.upper() if len(tag) == 2 else tag for tag in subtags
    )
    return separator.join([language, *cased])
