"""Holds placeholders back from a model. `tfnmt.text.rules.restoring` puts them in again.

In a *wrapped* text each placeholder stands between the mark of its kind and HELD_END. In a *marked*
text only a mark is left of it, and in a *slotted* one a numbered slot, which a model reads.
`tfnmt.runtime.graph.placeholders` does the same in the graph, from the same patterns.
"""

import itertools
from collections.abc import Iterable

from tfnmt.text.markers import (
    ADDRESS,
    BLOCK,
    CLOSER,
    HELD_END,
    MARKUP,
    OPENER,
    RESERVED,
    SLOTS,
    SPACER,
    VALUE,
)
from tfnmt.text.patterns import Rewrite, compiled, holds, rewritten, split_around
from tfnmt.text.rules import placeholder_syntax as syntax
from tfnmt.text.rules.placeholder_syntax import MARK, WRAPPED

SLOT = f"[{SLOTS[0]}-{SLOTS[-1]}]"
UNWRAPPING: list[Rewrite] = [(f"{MARK}|{HELD_END}", "")]


def _wrapped(kinds: str) -> str:
    return f"(?:[{kinds}][^{HELD_END}]*{HELD_END})"


# Neighbours with nothing between them share a slot.
NEIGHBOURS = f"{_wrapped(VALUE + ADDRESS + MARKUP + OPENER + CLOSER)}+|{_wrapped(SPACER + BLOCK)}+"
# What stands for a held text: the mark of the first of these that it is as a whole, else VALUE.
_IN_TAGS, _REST = f"[^{VALUE}{ADDRESS}{SPACER}{BLOCK}]*", f"[^{MARK[1:]}*"
KINDS = [
    (OPENER, _IN_TAGS + OPENER + _REST),
    (CLOSER, CLOSER + _IN_TAGS),
    (MARKUP, _IN_TAGS),
    (ADDRESS, ADDRESS + _REST),
    (BLOCK, BLOCK + _REST),
    (SPACER, f"[^{VALUE}{ADDRESS}{MARKUP}{OPENER}{CLOSER}]*"),
]
# What a model may make up beside its slots.
INVENTED = f"{syntax.TAG}|{syntax.URL}|{syntax.FIELD}"
# A word that follows its opening tag keeps the space that makes it a word to the tokenizer.
BEFORE_MODEL: list[Rewrite] = [
    (f" {OPENER}([^ ])", rf"{OPENER} \1"),
    (f"([{SPACER}{BLOCK}])", r" \1 "),
]

# A corpus is read without knowing which characters a model will learn.
IN_CORPORA = [(RESERVED, "\ufffd"), *syntax.SYNTAX, *syntax.IDENTIFIERS, *syntax.BY_NEIGHBOURS]
# Most of its lines hold none of these, and so no placeholder.
_HINT = (
    r"""[^\p{L}\p{M}0-9 .,;:!?'"’()\-。，]"""
    r"|[a-z][A-Z]|[.:][a-z:]|(?<!\w)-|\(\)|^\S{1,12}[.)] |\ufe0f"
)


def hold_back(wrapped: str, pattern: str = NEIGHBOURS) -> tuple[str, list[str]]:
    """The marked text, and its placeholders, still wrapped."""
    if HELD_END not in wrapped:
        return wrapped, []
    fields = split_around(wrapped, pattern)
    held = fields[1::2]
    fields[1::2] = map(mark_of, held)
    return "".join(fields), held


def filled(marked: str, held: Iterable[str]) -> str:
    """The reverse of `hold_back`. It takes from `held` only as many as it needs."""
    waiting = iter(held)
    return compiled(MARK).sub(lambda _: next(waiting), marked)


def unwrapped(wrapped: str) -> str:
    return rewritten(wrapped, UNWRAPPING) if HELD_END in wrapped else wrapped


def slotted(marked: str, numbers: Iterable[int] | None = None) -> str:
    """With the slots of `numbers`, or in order, in place of the marks."""
    slots = (SLOTS[min(number, len(SLOTS) - 1)] for number in numbers or itertools.count())
    return filled(rewritten(marked, BEFORE_MODEL), slots)


def marked_corpus_text(text: str) -> str:
    return hold_back(wrapped_corpus_text(text))[0]


def slotted_pair(source: str, target: str) -> tuple[str, str]:
    """A training pair as a model meets it. One whose sides hold other placeholders stays as is."""
    wrapped = [wrapped_corpus_text(text) for text in (source, target)]
    if not any(HELD_END in text for text in wrapped):
        return wrapped[0], wrapped[1]
    wrapped = [_without_unmatched(*sides) for sides in (wrapped, wrapped[::-1])]
    (marked_source, source_held), (marked_target, target_held) = map(hold_back, wrapped)
    if len(source_held) != len(target_held):
        return unwrapped(wrapped[0]), unwrapped(wrapped[1])
    source_held, target_held = ([*map(unwrapped, held)] for held in (source_held, target_held))
    order = list(range(len(source_held)))
    if sorted(source_held) == sorted(target_held):
        positions = sorted(order, key=target_held.__getitem__)
        numbers = sorted(order, key=source_held.__getitem__)
        for position, number in zip(positions, numbers, strict=True):
            order[position] = number
    return slotted(marked_source), slotted(marked_target, order)


def wrapped_corpus_text(text: str) -> str:
    return rewritten(text, IN_CORPORA) if holds(text, _HINT) else text


def _without_unmatched(wrapped: str, other: str) -> str:
    """What only looks like a placeholder has no twin. A field's, tag's or URL's may differ."""
    twins = {text[1:] for text in compiled(WRAPPED).findall(other)}
    return compiled(WRAPPED).sub(
        lambda match: (
            match[0]
            if match[0][1:] in twins or compiled(INVENTED).match(match[0], 1)
            else unwrapped(match[0])
        ),
        wrapped,
    )


def mark_of(held: str) -> str:
    marks = compiled(MARK).findall(held)
    if len(marks) > 2:  # No more counts, and `regex` backtracks over a long run in quadratic time.
        marks[1:-1] = set(marks)
    outline = "".join(marks)
    return next((mark for mark, pattern in KINDS if compiled(pattern).fullmatch(outline)), VALUE)
