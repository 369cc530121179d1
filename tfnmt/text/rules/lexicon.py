"""The source words that a model has learnt. What is capitalised and not among them may be a name.

A lexicon travels in exports, so it holds no word of fewer than five distinct pairs.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import compiled

LEAST_PAIRS = 5
LEAST_STEM = 4  # letters
WORD = r"[\p{Lu}\p{Ll}][\p{Lu}\p{Ll}\p{M}]*"

_MOST_WORDS = 100_000
_MOSTLY = 0.8
_PAIRS_TO_LEARN_A_NAME = 20
_MOST_ENDINGS, _LONGEST_ENDING, _LEAST_WORDS_AN_ENDING = 10, 3, 10
_NOUN_SHARE = 0.1  # Of the words inside sentences, German capitalises about a third.
_INNER_WORD = rf"(?<=[\p{{L}}0-9],? ){WORD}"
_ALPHABETS = r"\p{Latin}", r"\p{Cyrillic}", r"\p{Greek}", r"\p{Armenian}"


@dataclass(frozen=True)
class Lexicon:
    """Its lists are of lower-case words with spaces between them, the commonest first."""

    words: str
    capitalised: str  # Further words, which also stand capitalised inside sentences.
    endings: str  # that turn many of the words into others
    capitalises_nouns: bool  # as German does

    @classmethod
    def of_pairs(cls, pairs: Iterable[Pair]) -> "Lexicon | None":
        """`pairs` are distinct.

        None if they respell names in another script, or are so few that ordinary words are rare.
        """
        # Each counts pairs, by the word in lower case.
        totals, capitalised, copied = Counter[str](), Counter[str](), Counter[str]()
        inner_words, keeps_alphabet = 0, Counter[bool]()
        for source, target in pairs:
            words, inner = (set(compiled(p).findall(source)) for p in (WORD, _INNER_WORD))
            totals.update({word.lower() for word in words})
            capitalised.update({word.lower() for word in inner if word[0].isupper()})
            copied.update({w.lower() for w in words if w[0].isupper() and w in target})
            inner_words += len(inner)
            keeps_alphabet[_keeps_alphabet(source, target)] += 1

        rare = [word for word in capitalised if totals[word] < LEAST_PAIRS]
        copies_rare = 2 * sum(word in copied for word in rare) > len(rare)
        if not (copies_rare or keeps_alphabet[True] > _MOSTLY * keeps_alphabet.total()):
            return None

        def is_learnt(word: str) -> bool:
            is_name = copied[word] >= _MOSTLY * totals[word]
            return totals[word] >= (_PAIRS_TO_LEARN_A_NAME if is_name else LEAST_PAIRS)

        known = sorted(filter(is_learnt, totals), key=lambda w: (-totals[w], w))[:_MOST_WORDS]
        if sum(map(totals.__getitem__, known)) <= _MOSTLY * totals.total():
            return None
        proper = [w for w in known if capitalised[w] >= min(LEAST_PAIRS, totals[w] / 2)]
        is_german = all(word in totals for word in ("der", "die", "und"))
        return cls(
            _listed(known, but=proper),
            _listed(proper),
            _listed(_endings(set(known))),
            is_german and capitalised.total() > _NOUN_SHARE * inner_words,
        )

    def with_that_of(self, earlier: "Lexicon") -> "Lexicon":
        """For a model that has learnt from both corpora."""
        proper = [*earlier.capitalised.split(), *self.capitalised.split()]
        return Lexicon(
            _listed([*earlier.words.split(), *self.words.split()], but=proper),
            _listed(proper),
            _listed([*earlier.endings.split(), *self.endings.split()]),
            self.capitalises_nouns or earlier.capitalises_nouns,
        )


def _keeps_alphabet(source: str, target: str) -> bool:
    def is_in(alphabet: str, text: str) -> bool:
        return 2 * sum(map(len, compiled(f"{alphabet}+").findall(text))) > len(text)

    return any(is_in(alphabet, source) and is_in(alphabet, target) for alphabet in _ALPHABETS)


def _endings(known: set[str]) -> list[str]:
    counts = Counter(
        word[-size:]
        for word in sorted(known)
        for size in range(1, _LONGEST_ENDING + 1)
        if len(word) - size >= LEAST_STEM and word[:-size] in known
    )
    return [end for end, n in counts.most_common(_MOST_ENDINGS) if n >= _LEAST_WORDS_AN_ENDING]


def _listed(words: Iterable[str], but: Iterable[str] = ()) -> str:
    left_out = set(but)
    return " ".join(word for word in dict.fromkeys(words) if word not in left_out)
