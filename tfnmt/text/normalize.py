"""The one normal form of text, for training and translating alike."""

import re
import unicodedata

from tfnmt.text.patterns import Rewrite, rewritten

# Spaces, control characters, line and paragraph separators, and SentencePiece's word marker.
# Written so that Python and RE2, which the exported graph uses, read it alike.
BLANKS_PATTERN = r"[\x00-\x20\x7f-\x9f" + "\u2028\u2029\u2581]+"

_BLANKS = re.compile(BLANKS_PATTERN)
# NFC sorts a run of combining marks in quadratic time. Unicode's stream-safe form bounds the runs
# with a grapheme joiner.
STREAM_SAFE: list[Rewrite] = [("([^\\P{M}\u034f]{30})\u034f?", "\\1\u034f")]


def composed(text: str) -> str:
    """NFC."""
    return text if text.isascii() else unicodedata.normalize("NFC", rewritten(text, STREAM_SAFE))


def normalize(text: str) -> str:
    """NFC, with each run of blanks as one space and none at either end.

    No-break spaces, joiners and compatibility characters such as ² stay: they are spelling.
    """
    return _BLANKS.sub(" ", composed(text)).strip(" ")


def is_blank(text: str) -> bool:
    """Whether the text holds only blanks and Unicode's other spaces."""
    return not normalize(text).strip()
