"""Sentences in capitals, which a model reads in ordinary case."""

from tfnmt.text.patterns import Rewrite, compiled, holds, rewritten

# A sentence in capitals has no other letters, and is more than an abbreviation.
NOT_CAPITALS = r"[\p{Ll}\p{Lo}]"
SHOUTING = r"\p{Lu}{2}\P{L}+\p{Lu}|\p{Lu}\P{L}+\p{Lu}{2}|\p{Lu}{5}"
UP_TO_FIRST_LETTER = r"^\P{L}*\p{L}"

# These languages pair I with ı, and İ with i.
DOTLESS_LANGUAGES = ("tr", "az")
DOTTED_BEFORE_UPPER: list[Rewrite] = [("i", "İ")]


def before_lower(dotless: bool) -> list[Rewrite]:
    return [("İ", "i"), *[("I", "ı")] * dotless]


def is_in_capitals(sentence: str) -> bool:
    return not holds(sentence, NOT_CAPITALS) and holds(sentence, SHOUTING)


def in_sentence_case(sentence: str, dotless: bool) -> str:
    head = compiled(UP_TO_FIRST_LETTER).match(sentence)[0]
    return head + rewritten(sentence[len(head) :], before_lower(dotless)).lower()


def in_capitals(sentence: str, dotless: bool) -> str:
    return rewritten(sentence, DOTTED_BEFORE_UPPER * dotless).upper()
