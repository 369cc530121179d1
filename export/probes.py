"""Sources to check an export on, for a model that came without a dev set."""

import random

from tfnmt.data.dev_set import DevPair
from tfnmt.text.patterns import compiled
from tfnmt.text.vocabulary import Vocabulary

_COUNT = 40
_WORDS = 3  # A model that is given much nonsense rambles, and rounding sends it elsewhere.
_COMMON_WORDS = 1000


def probe_pairs(vocabulary: Vocabulary) -> list[DevPair]:
    """Phrases of the source's first words, which are its commonest. They have no references."""
    texts = [surface.decode(errors="ignore") for surface in vocabulary.source.surfaces]
    words = [text for text in texts if compiled(r" \p{L}[\p{L}\p{M}]{2,}").fullmatch(text)]
    words = words[:_COMMON_WORDS] or [text for text in texts if text.strip().isalpha()]
    draw = random.Random(0)
    languages = vocabulary.languages if vocabulary.is_multilingual else (None,)
    return [
        DevPair("".join(draw.choices(words, k=_WORDS)).strip(), "", draw.choice(languages))
        for _ in range(_COUNT)
    ]
