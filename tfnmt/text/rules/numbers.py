"""Checks that a translation has its source's numbers, and holds them back when it has not."""

from tfnmt.text.markers import DOT, VALUE
from tfnmt.text.patterns import Rewrite, compiled, holds, rewritten
from tfnmt.text.rules.folding import APOSTROPHE_ENTITY, LETTER_ENTITY
from tfnmt.text.rules.placeholder_syntax import WRAPPED, wrapping

DIGIT = "[0-9]"
SEPARATOR = "[.,:'’\u00a0\u202f]"
NUMBER = f"[0-9]+(?:{SEPARATOR}[0-9]+)*"
# Separators may follow the target language: 1,000.5 is 1.000,5 and 1 000,5.
ONE_SEPARATOR: list[Rewrite] = [
    *[("([0-9]) ([0-9]{3})", r"\1.\2")] * 2,
    *[(f"([0-9]){SEPARATOR}([0-9])", r"\1.\2")] * 2,
]
# A single digit must arrive too, unless it is often spelt out: 1, an ordinal, a first word.
BINDING_DIGIT = "[^0-9][02-9](?:[.]?$|[^0-9a-z.])"

# With the letters of "A320" and "10km", but not those of "12jährig".
HOLDING: list[Rewrite] = [
    (r"([0-9])(\p{Latin}{4})", rf"\1{DOT}\2"),
    *wrapping(
        (None, f"{WRAPPED}|{LETTER_ENTITY}|{APOSTROPHE_ENTITY}"),
        (
            VALUE,
            rf"[$€£¥]?\p{{Latin}}*[0-9](?:\p{{Latin}}|(?:{SEPARATOR}|[-/]| [0-9]{{2}})?[0-9])*%?",
        ),
        (None, r"\p{Latin}+"),
    ),
    (DOT, ""),
]

# Some languages number their months.
WITHOUT_LONG_NUMBERS: list[Rewrite] = [
    (
        f"([Tt]háng 1[0-2]|1[0-2] ?[月월])| ?(?:[0-9]+(?:{SEPARATOR}[0-9]+)+|[0-9]{{2,}})",
        r"\1",
    ),
    ("^ ", ""),
]


def numbers_in(text: str) -> list[str]:
    return sorted(compiled(NUMBER).findall(rewritten(text, ONE_SEPARATOR)))


def has_numbers_of(source: str, translation: str) -> bool:
    """Whether none is lost, changed or added. A source without any sets no condition."""
    if not holds(source, DIGIT):
        return True
    shortest = 1 if holds(source, BINDING_DIGIT) else 2
    ours, theirs = ([n for n in numbers_in(t) if len(n) >= shortest] for t in (source, translation))
    return ours == theirs
