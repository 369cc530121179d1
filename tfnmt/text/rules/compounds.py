"""Finds the words of several units in a text that does not mark them, from counts alone.

Chinese writes no space between words, and Vietnamese one between all syllables. A run of units
is a word if they occur together far more than by chance, and not merely inside one longer run.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from tfnmt.text.patterns import UNSPACED, compiled
from tfnmt.text.units import split_units, unit_key

LEAST_COUNT = 3
_MOST_SYLLABLES, _MOST_CHARACTERS = 4, 6
# Normalised pointwise mutual information: 0 by chance, 1 if the parts never occur apart.
_LEAST_COHESION = 0.42
_MOST_SHARE_INSIDE_ONE_RUN = 0.8


def count_runs(sentences: Iterable[str]) -> Counter[str]:
    """By key, up to one unit longer than a word can be. Punctuation and numbers end a run."""
    counts = Counter[str]()
    for sentence in sentences:
        for is_unspaced, keys in _stretches(sentence):
            most = _MOST_CHARACTERS if is_unspaced else _MOST_SYLLABLES
            for size in range(1, most + 2):
                counts.update(" ".join(keys[n : n + size]) for n in range(len(keys) - size + 1))
    return counts


def find_words(counts: Mapping[str, int]) -> list[str]:
    """The keys that are words. `counts` may lack the rare runs."""
    total = sum(count for key, count in counts.items() if " " not in key)
    inside_one = Counter[str]()  # each run's count within its commonest extension
    for key, count in counts.items():
        for part in (key.partition(" ")[2], key.rpartition(" ")[0]):
            inside_one[part] = max(inside_one[part], count)

    def is_word(key: str) -> bool:
        units, count = key.split(" "), counts[key]
        if len(units) == 1:
            return True
        if len(units) > (_MOST_CHARACTERS if _is_unspaced(key) else _MOST_SYLLABLES):
            return False
        if count < LEAST_COUNT or inside_one[key] > _MOST_SHARE_INSIDE_ONE_RUN * count:
            return False
        by_chance = max(
            counts.get(" ".join(units[:cut]), count) * counts.get(" ".join(units[cut:]), count)
            for cut in range(1, len(units))
        )
        return math.log(total * count / by_chance) >= _LEAST_COHESION * math.log(total / count)

    return list(filter(is_word, counts))


def _stretches(sentence: str) -> Iterator[tuple[bool, list[str]]]:
    has_letter = compiled(r"\p{L}").search

    def kind(key: str) -> bool | None:
        return _is_unspaced(key) if has_letter(key) else None

    for is_unspaced, keys in itertools.groupby(map(unit_key, split_units(sentence)), kind):
        if is_unspaced is not None:
            yield is_unspaced, list(keys)


def _is_unspaced(key: str) -> bool:
    return compiled(f"[{UNSPACED}]").match(key) is not None
