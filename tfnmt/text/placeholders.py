"""Holds tags, addresses, format fields and emoji back from a model, and puts them in again.

`tfnmt.runtime.graph_placeholders` does the same in the graph, from the same patterns.
"""

import itertools
from collections.abc import Iterator, Sequence

from tfnmt.text.markers import ADDRESS, MARKUP, OPENER, PERCENT, RESERVED, SLOTS, VALUE
from tfnmt.text.patterns import UNSPACED, Rewrite, compiled, rewritten

_NAME = "[A-Za-z0-9][A-Za-z0-9:._-]*"
_ATTRIBUTES = r"(?:[ \t\n][^<>=]*=[^<>]*)"
_TAG = f"</?{_NAME}{_ATTRIBUTES}? ?/?>"
OPENING_TAG = rf"<{_NAME}(?:[ \t\n][^<>=]*=[^<>]*[^<>/])? ?>"
CLOSING_TAG = f"</{_NAME} ?>"

_PICTURES = "\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b00-\u2bff\ue000-\uf8ff\U0001f000-\U0001faff"
_EMOJI = f"(?:[{_PICTURES}]|[^ \t\n]\ufe0f)[\ufe0f\u200d\u20e3\U000e0020-\U000e007f]*"

_NOT_IN_URL = f' \t\n\u00a0<>"(){UNSPACED}\u3000-\u303f\uff01-\uff65“”«»{_PICTURES}'
_BRACKETED = rf"\([^{_NOT_IN_URL}]*\)"
_URL = (
    rf"(?:(?:https?|ftps?|file|HTTPS?)://|www\.)(?:[^{_NOT_IN_URL}]|{_BRACKETED})*"
    rf"(?:[^{_NOT_IN_URL}.,;:!?'’\]۔،؟]|{_BRACKETED})"
)
_MAIL = r"[A-Za-z0-9À-ɏ_%+-][A-Za-z0-9À-ɏ._%+-]{0,63}@[A-Za-z0-9À-ɏ-]+(?:\.[A-Za-z0-9-]+)+"

_CONVERSION = r"[-+#']{0,3}(?:[0-9]{1,4}|\*)?(?:\.(?:[0-9]{1,4}|\*))?(?:hh|ll|[hlLqjzt])?[A-Za-z@]"
# These take their arguments in order, so they cannot change places.
UNNUMBERED_FIELD = rf"%{_CONVERSION}|\{{(?::[^{{}}]*)?\}}"
_FIELD = (
    rf"%%|%(?:[0-9]{{1,2}}\$|\([A-Za-z0-9_]+\))?{_CONVERSION}|%[0-9]{{1,2}}"
    r"|\{\{[^{}]*\}\}|[$%]?\{[A-Za-z0-9_.\[\]]*(?:[:!,][^{}]*)?\}"
    r"|&(?:amp|lt|gt|nbsp|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});"
)

# Neighbours with nothing between them are held as one.
PLACEHOLDER = f"(?:{_TAG}|{_URL}|{_MAIL}|{_FIELD}|{_EMOJI})+"
# What stands for a held text: the mark of the first of these that it is as a whole, else VALUE.
KINDS = [
    (OPENER, f"(?:{_TAG}|{_EMOJI})*{OPENING_TAG}"),
    (MARKUP, f"(?:{_TAG}|{_EMOJI})+"),
    (ADDRESS, f"{_URL}|{_MAIL}"),
]
MARK = f"[{VALUE}{ADDRESS}{MARKUP}{OPENER}]"
SLOT = f"[{SLOTS[0]}-{SLOTS[-1]}]"

BEFORE_HOLDING: list[Rewrite] = [
    (RESERVED, "\ufffd"),
    (r"([0-9])%(\p{Ll}{3}|ig)", rf"\1{PERCENT}\2"),  # "50%ige" holds no field
]
AFTER_HOLDING: list[Rewrite] = [(PERCENT, "%")]
# A word that follows its opening tag keeps the space that makes it a word to the tokenizer.
BEFORE_MODEL: list[Rewrite] = [(f" {OPENER}([^ ])", rf"{OPENER} \1")]
AFTER_MODEL: list[Rewrite] = [
    (f"([^ ]){OPENER} ", rf"\1 {OPENER}"),
    (f"([A-Za-z0-9.%+_-]){ADDRESS}", rf"\1 {ADDRESS}"),
    (rf"{ADDRESS}([^\P{{L}}{UNSPACED}]|[0-9/%_-]|[{VALUE}{ADDRESS}])", rf"{ADDRESS} \1"),
]
# Most lines hold none of these, and so no placeholder.
_HINT = f"[<%{{@&\ufe0f{_PICTURES}\U0010f000-\U0010ffff]|://|www\\."


def hold_back(text: str) -> tuple[str, list[str]]:
    """The text with a mark in place of each placeholder, and the placeholders."""
    if not compiled(_HINT).search(text):
        return text, []
    fields = compiled(f"({PLACEHOLDER})").split(rewritten(text, BEFORE_HOLDING))
    fields = [rewritten(field, AFTER_HOLDING) for field in fields]
    held = fields[1::2]
    fields[1::2] = map(_mark_of, held)
    return "".join(fields), held


def numbered(marked: str) -> str:
    """What a model reads: the slots, in order, in place of the marks."""
    return _with_slots(marked, itertools.count())


def put_back(translation: str, held: Sequence[str]) -> str:
    """Each of `held` once, at its slot in the translation, or at the end if it has none."""
    first, *rest = compiled(f"({SLOT})").split(translation)
    texts, order, seen = [first], [], [0] * len(SLOTS)
    for slot, after in zip(map(SLOTS.index, rest[::2]), rest[1::2], strict=True):
        number = slot + seen[slot]
        if number < len(held) and (number == slot or slot == len(SLOTS) - 1):
            order.append(number)
            texts.append(after)
        else:
            texts[-1] += after
        seen[slot] += 1
    for number in sorted(set(range(len(held))) - set(order)):
        order.append(number)
        texts[-1] += " "
        texts.append("")
    order = _in_safe_order(order, held)
    marks = [_mark_of(held[number]) for number in order]
    marked = rewritten(_interleaved(texts, marks), [(" +", " "), *AFTER_MODEL]).strip(" ")
    return filled(marked, [held[number] for number in order])


def filled(marked: str, held: Sequence[str]) -> str:
    """The reverse of `hold_back`."""
    return _interleaved(compiled(MARK).split(marked), held)


def without_placeholders(translation: str) -> str:
    """Takes out any that a model made up. Its slots stay."""
    return compiled(PLACEHOLDER).sub("", translation)


def slotted_pair(source: str, target: str) -> tuple[str, str]:
    """A training pair as a model meets it. One whose sides hold other placeholders stays as is."""
    (marked_source, source_held), (marked_target, target_held) = map(hold_back, (source, target))
    if len(source_held) != len(target_held):
        return rewritten(source, BEFORE_HOLDING[:1]), rewritten(target, BEFORE_HOLDING[:1])
    if not source_held:
        return marked_source, marked_target
    order = list(range(len(source_held)))
    if sorted(source_held) == sorted(target_held):
        places = sorted(order, key=target_held.__getitem__)
        for place, number in zip(places, sorted(order, key=source_held.__getitem__), strict=True):
            order[place] = number
    return numbered(marked_source), _with_slots(marked_target, iter(order))


def _with_slots(marked: str, numbers: Iterator[int]) -> str:
    last = len(SLOTS) - 1
    spaced = rewritten(marked, BEFORE_MODEL)
    return compiled(MARK).sub(lambda _: SLOTS[min(next(numbers), last)], spaced)


def _mark_of(held: str) -> str:
    return next((mark for mark, pattern in KINDS if compiled(pattern).fullmatch(held)), VALUE)


def _in_safe_order(order: list[int], held: Sequence[str]) -> list[int]:
    """The model's order if tags still nest and fields still get their own arguments.

    Whole elements may change places. Otherwise tags and fields take the source's order.
    """
    opens, closes, is_field = (
        [len(compiled(pattern).findall(text)) for text in held]
        for pattern in (OPENING_TAG, CLOSING_TAG, UNNUMBERED_FIELD)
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


def _interleaved(texts: Sequence[str], between: Sequence[str]) -> str:
    return "".join(itertools.chain(*zip(texts, [*between, ""], strict=True)))
