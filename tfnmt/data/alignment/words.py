"""The tokens that the aligner links, and which of them count as the same word."""

import re
import unicodedata

from tfnmt.text.normalize import normalize
from tfnmt.text.scripts import KANA_AND_HAN

# The punctuation that is written among kana and Han characters.
_PUNCTUATION = "\u3001-\u303f\uff01-\uff0f\uff1a-\uff20"
_BY_SPACES = re.compile("[^ \u3000]+")
_BY_CHARACTERS = re.compile(
    f"[{KANA_AND_HAN}{_PUNCTUATION}]|[^ \u3000{KANA_AND_HAN}{_PUNCTUATION}]+"
)


def split_words(line: str, unsegmented: bool) -> list[str]:
    """What spaces separate; if `unsegmented`, each Chinese or Japanese character too."""
    return (_BY_CHARACTERS if unsegmented else _BY_SPACES).findall(normalize(line))


def word_type(token: str) -> str:
    """Lowercase, without punctuation at the ends, so that `Dog,` and `dog` pool their evidence."""
    punctuation = "".join(c for c in set(token) - {"%"} if unicodedata.category(c)[0] == "P")
    return (token.strip(punctuation) or token).lower()
