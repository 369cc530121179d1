"""Puts a sentence's placeholders into its translation, whatever the model made of their slots.

`tfnmt.runtime.graph.restoring` does the same in the graph.
"""

import bisect
import itertools
from collections.abc import Sequence

from tfnmt.text.markers import ADDRESS, BLOCK, CLOSER, DOT, MARKUP, OPENER, SLOTS, SPACER, VALUE
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import UNSPACED, Rewrite, compiled, holds, rewritten
from tfnmt.text.rules import placeholder_syntax as syntax
from tfnmt.text.rules.placeholder_syntax import MARK
from tfnmt.text.rules.placeholders import SLOT, filled, mark_of
from tfnmt.text.units import split_units

OPENING = f"[{OPENER}{MARKUP}]{syntax.OPENING_TAG}|{OPENER}[^<]"
CLOSING = f"{MARK}</|{CLOSER}[^<]"
# A model that has no use for a slot leaves it until after the sentence, which is no position.
APPENDED = f"([.!?。])(?: ?{SLOT})+$"

# DOT stands where a slot was one too many.
AFTER_MODEL: list[Rewrite] = [
    (f" ?{DOT}([ .,;:!?)]|$)", r"\1"),
    (DOT, ""),
    (" +", " "),
    (f" ?({OPENER}{{1,8}}) ", r" \1"),
    (rf"([(\[„«]) ({OPENER})", r"\1\2"),
    (f" ({CLOSER}+)([^ .,;:!?)])", r"\1 \2"),
    (f" ({CLOSER})", r"\1"),
    (f" ?([{SPACER}{BLOCK}]) ?", r"\1"),
    (f"([A-Za-z0-9.%+_-]){ADDRESS}", rf"\1 {ADDRESS}"),
    (rf"{ADDRESS}([^\P{{L}}{UNSPACED}]|[0-9/%_-]|[{VALUE}{ADDRESS}])", rf"{ADDRESS} \1"),
    ("^ | $", ""),
]


def put_back(source: str, translation: str, held: Sequence[str]) -> str:
    """Each of `held` once, at its slot. `source` is the slotted text that was translated.

    One whose slot is missing goes as far between its neighbours as it stood in the source.
    """
    if not holds(source, APPENDED):
        translation = compiled(APPENDED).sub(r"\1", translation)
    units = split_units(" " + normalize(translation))
    words_before, is_slot = _words_before(units)
    indices = list(itertools.compress(range(len(units)), is_slot))
    numbers = _numbers_of([SLOTS.index(units[index][-1]) for index in indices], len(held))
    index_of = {n: index for n, index in zip(numbers, indices, strict=True) if n is not None}
    for index, number in zip(indices, numbers, strict=True):
        units[index] = units[index][:-1] + (DOT if number is None else VALUE)

    # Everything sorts by its words before, then slots first, then by the index that it follows.
    items = [(words_before[i], not is_slot[i], i, -1, unit) for i, unit in enumerate(units)]
    keys = {number: items[index] for number, index in index_of.items()}
    if len(keys) < len(held):
        positions = _positions(
            source, {n: words_before[i] for n, i in index_of.items()}, words_before[-1]
        )
        follows = -1
        for number, position in enumerate(positions):
            follows = index_of.get(number, follows)
            if number not in keys:
                keys[number] = position, False, follows, number, " " + VALUE
                items.append(keys[number])
    ordered = [held[n] for n in _in_safe_order(sorted(keys, key=keys.__getitem__), held)]
    marked = filled("".join(item[-1] for item in sorted(items)), map(mark_of, ordered))
    return filled(rewritten(marked, AFTER_MODEL), ordered)


def _words_before(units: list[str]) -> tuple[list[int], list[bool]]:
    """For each unit and for the end, how many that are no slots precede it; and which are slots."""
    is_slot = [unit[-1] in SLOTS for unit in units]
    return list(itertools.accumulate((not slot for slot in is_slot), initial=0)), is_slot


def _numbers_of(slots: list[int], count: int) -> list[int | None]:
    """Which placeholder each slot that a model wrote stands for, if any.

    A model that loses count repeats a slot, so a repeat is the next number, if that is missing.
    """
    taken, seen = set(slots), set()
    numbers: list[int | None] = []
    number = -1
    for slot in slots:
        is_own = slot < count and slot not in seen
        number = slot if is_own else number + 1
        numbers.append(number if is_own or (number < count and number not in taken) else None)
        taken.add(number)
        seen.add(slot)
    return numbers


def _positions(source: str, known: dict[int, int], length: int) -> list[int]:
    """For each of the source's slots, the words before it in a translation of `length` words."""
    words_before, is_slot = _words_before(split_units(source))
    sources = list(itertools.compress(words_before, is_slot))
    numbers = sorted(known)
    anchors = [(0, 0), *((sources[n], known[n]) for n in numbers), (words_before[-1], length)]
    positions = []
    for number, own in enumerate(sources):
        after = bisect.bisect_right(numbers, number) + 1
        (start, new_start), (end, new_end) = anchors[after - 1 : after + 1]
        span = max(end - start, 1)
        position = new_start + (2 * (own - start) * (new_end - new_start) + span) // (2 * span)
        positions.append(min(position, max(length - (own < words_before[-1]), 0)))
    return positions


def _in_safe_order(order: list[int], held: Sequence[str]) -> list[int]:
    """The model's order if tags still nest and fields still get their own arguments.

    Whole elements may change places. Otherwise tags and fields take the source's order.
    """
    opens, closes, is_field = (
        [len(compiled(pattern).findall(text)) for text in held]
        for pattern in (OPENING, CLOSING, syntax.UNNUMBERED_FIELD)
    )
    steps = (opened - closed for opened, closed in zip(opens, closes, strict=True))
    depths = list(itertools.accumulate(steps, initial=0))  # before each, and at the end
    fields = [number for number in order if is_field[number]]
    tags = [number for number in order if opens[number] or closes[number]]
    before = dict(zip(sorted(tags), [-1, *sorted(tags)], strict=False))
    is_safe = fields == sorted(fields) and min(depths) == 0 == depths[-1]
    for previous, number in itertools.pairwise([-1, *tags]):
        is_safe &= depths[number] == 0 or before[number] == previous
    if is_safe:
        return order
    bound = {*fields, *tags}
    in_order = iter(sorted(bound))
    return [next(in_order) if number in bound else number for number in order]
