"""Signs that a translation is not to be trusted, from its text and its score alone."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import UNSPACED, compiled
from tfnmt.text.rules.numbers import has_numbers_of

# Each flag, and what it tells a reviewer.
FLAGS = {
    "number": "a number differs from the source's",
    "term": "a glossary term is missing",
    "repeated": "words are repeated",
    "dropped": "so short that something may be left out",
    "long": "unusually long",
    "copied": "the source is copied",
    "unsure": "the model is unsure",
}
_WORD = rf"[{UNSPACED}]|[^\P{{L}}{UNSPACED}][\p{{L}}\p{{M}}]*"
_LOOP = r"(\p{L}{2,12}?)\1\1"
_LENGTH_SLACK = 10  # so that "Go!" may be "Gehen Sie!"
_LEAST_DEV_PAIRS = 100
_UNUSUAL_SHARE = 20  # One dev sentence in so many is flagged for its score.
_UNUSUAL_SPREADS = 3
_LEAST_COPIED_WORDS = 3
_CERTAIN_RISK = 5.0


@dataclass(frozen=True)
class Thresholds:
    """The defaults are for a model without a dev set."""

    most_surprisal: float = 0.7  # see `_surprisal`
    length_ratio: float = 1.1  # of a translation to its source
    length_spread: float = 0.17  # of that ratio's logarithm

    @classmethod
    def of_dev_set(cls, pairs: Sequence[Pair], reviews: Sequence["Review"]) -> "Thresholds":
        """From the sources with their references, and the model's translations."""
        if len(pairs) < _LEAST_DEV_PAIRS:
            return cls()
        ratio = statistics.median(_length(t) / max(_length(s), 1) for s, t in pairs)
        spread = statistics.pstdev(_log_excess(*pair, ratio) for pair in pairs)
        surprisals = [_surprisal(review.text, review.score) for review in reviews]
        most = statistics.quantiles(surprisals, n=_UNUSUAL_SHARE)[-1]
        return cls(*(round(x, 3) for x in (max(most, 0.1), ratio, max(spread, 0.05))))


class Review(NamedTuple):
    """A translation, and the reasons to distrust it."""

    text: str
    score: float
    flags: tuple[str, ...]  # keys of FLAGS
    risk: float  # orders lines for review, the highest first


def reviewed(
    source: str, text: str, score: float, thresholds: Thresholds, misses_term: bool = False
) -> Review:
    """A score of 0 is of text that no model wrote: a copy of a number, or a memory's match."""
    if not score:
        return Review(text, score, ("term",) * misses_term, _CERTAIN_RISK * misses_term)
    ours, theirs = (compiled(_WORD).findall(t.lower()) for t in (source, text))
    excess = _log_excess(source, text, thresholds.length_ratio) / thresholds.length_spread
    surprisal = _surprisal(text, score)
    signs = {
        "number": not has_numbers_of(source, text),
        "term": misses_term,
        "repeated": _repeats(theirs) > _repeats(ours),
        "dropped": excess < -_UNUSUAL_SPREADS,
        "long": excess > _UNUSUAL_SPREADS,
        "copied": len(ours) >= _LEAST_COPIED_WORDS and ours == theirs,
        "unsure": surprisal > thresholds.most_surprisal,
    }
    flags = tuple(flag for flag, is_shown in signs.items() if is_shown)
    # The weights were chosen on news and on programs' messages. Short texts lack context.
    risk = surprisal / 0.3 + max(-0.5 * excess, 0.3 * excess) + 14 / math.sqrt(_length(source) + 1)
    risk += 1.5 * len(set(ours) & set(theirs)) / max(len(set(theirs)), 1) + 0.3 * signs["repeated"]
    return Review(text, score, flags, risk + _CERTAIN_RISK * (signs["number"] + misses_term))


def _surprisal(text: str, score: float) -> float:
    """Roughly the negative log-probability of a piece. A score falls with its text's length."""
    pieces = _length(text) / 4 + 1
    return -score * (5 + pieces) / (6 * pieces)


def _length(text: str) -> int:
    """A character of Chinese or Japanese stands for about three letters, and of Korean for two."""
    if max(text, default="") < "\u1100":
        return len(text)
    wide, half = (len(compiled(p).findall(text)) for p in (r"[\p{Han}\p{Hiragana}]", r"\p{Hangul}"))
    return len(text) + 2 * wide + half


def _log_excess(source: str, target: str, ratio: float) -> float:
    return math.log((_length(target) + _LENGTH_SLACK) / (ratio * _length(source) + _LENGTH_SLACK))


def _repeats(words: list[str]) -> int:
    """Words said twice in a row, runs of three said again, and loops inside a word."""
    trigrams = Counter(zip(words, words[1:], words[2:], strict=False))
    doubled = sum(a == b and len(a) > 3 for a, b in itertools.pairwise(words))
    loops = sum(bool(compiled(_LOOP).search(word)) for word in words if len(word) > 9)
    return doubled + loops + trigrams.total() - len(trigrams)
