"""The units that terms and word vocabularies are made of.

A unit is a word of a script that has spaces, or any other single character. It includes the
space before it, so the units of a normalised text spell that text.
"""

import itertools
from collections.abc import Iterable

from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import UNSPACED, compiled

WORD_CHARACTER = rf"(?:[^\P{{L}}{UNSPACED}]|[\p{{M}}\p{{N}}_" + "\u200c])"
SPACES = " \u00a0\u202f"  # Normalising keeps the two that do not break.
UNIT = f"[{SPACES}]?(?:{WORD_CHARACTER}+|[^ ])"
# For Chinese that has already been split into words.
SPACED_UNIT = r" ?(?:[\p{L}\p{M}\p{N}_" + "\u200c]+|[^ ])"


def split_units(text: str, pattern: str = UNIT) -> list[str]:
    """`text` is normalised."""
    return compiled(pattern).findall(text)


def unit_key(unit: str) -> str:
    """What the ways of writing a unit have in common."""
    return unit.lstrip(SPACES).lower().replace("’", "'")


def term_key(term: str) -> str:
    """Equal for terms that match the same text: case and spacing do not count."""
    return " ".join(map(unit_key, split_units(normalize(term))))


def byte_ends(parts: Iterable[str]) -> list[int]:
    """Where each part ends in the UTF-8 of them all."""
    return list(itertools.accumulate(len(part.encode()) for part in parts))
