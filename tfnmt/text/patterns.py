"""Regular expressions that Python and an exported graph both run.

The graph uses RE2, so a pattern has no look-around and no back-reference. Both engines start
afresh after a failed match, so a pattern must fail fast, or have a last alternative that steps
over what it has just scanned.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import regex

# A pattern, and what replaces each of its matches.
Rewrite = tuple[str, str]

# The scripts that are written without spaces, as the inside of a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}" + "ー"
LETTER = r"\p{L}"


@functools.cache
def compiled(pattern: str) -> Any:
    """The standard library's engine knows no Unicode properties."""
    return regex.compile(pattern)


def rewritten(text: str, rewrites: Sequence[Rewrite]) -> str:
    for pattern, replacement in rewrites:
        text = compiled(pattern).sub(replacement, text)
    return text


def holds(text: str, pattern: str) -> bool:
    return compiled(pattern).search(text) is not None


def split_around(text: str, pattern: str) -> list[str]:
    """Text, match, text, ..., text. The pattern has no groups."""
    return compiled(f"({pattern})").split(text)


def escaped(characters: Iterable[str]) -> str:
    """For a pattern or the inside of a character class."""
    return "".join(rf"\x{ord(c):02x}" if c.isascii() and not c.isalnum() else c for c in characters)
