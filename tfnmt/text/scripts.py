"""Tells whether Chinese and Japanese text has been split into words."""

import re
from collections.abc import Iterable

# Kana and Han characters, as the inside of a character class.
KANA_AND_HAN = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_RUN = re.compile(f"[{KANA_AND_HAN}]+")
# Chinese words average under two characters, and the stretches between punctuation over four.
_LONGEST_MEAN_WORD = 2.5


def is_unsegmented(lines: Iterable[str]) -> bool:
    """Whether the lines hold Chinese or Japanese that has not been split into words."""
    runs = [len(run) for line in lines for run in _RUN.findall(line)]
    return sum(runs) > _LONGEST_MEAN_WORD * len(runs)
