"""Regular expressions that Python and an exported graph both run.

The graph uses RE2, so a pattern has no look-around and no back-reference. Python backtracks, so
a pattern must also fail fast.
"""

import functools
from collections.abc import Sequence
from typing import Any

import regex

# A pattern, and what replaces each of its matches.
Rewrite = tuple[str, str]

# The scripts that are written without spaces, as the inside of a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}" + "ー"


@functools.cache
def compiled(pattern: str) -> Any:
    """The standard library's engine knows no Unicode properties."""
    return regex.compile(pattern)


def rewritten(text: str, rewrites: Sequence[Rewrite]) -> str:
    for pattern, replacement in rewrites:
        text = compiled(pattern).sub(replacement, text)
    return text
