"""A stretch of a document that is translated as one, with stand-ins for its markup."""

import enum
import itertools
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tfnmt.files.documents.document import Translate
from tfnmt.files.documents.messages import translate_messages
from tfnmt.files.documents.text_file import Edit, edited
from tfnmt.files.inline_tags import nests
from tfnmt.text.patterns import compiled

_STAND_IN = re.compile(r"(</?g\d+>|<x\d+/>|\{x\d+\}|<br/>|&nbsp;)")


class Kind(enum.Enum):
    """The values are stand-ins that every translator keeps."""

    OPENING = "<g{}>"
    CLOSING = "</g{}>"
    MARKUP = "<x{}/>"
    VALUE = "{{x{}}}"  # stands in the sentence as a word does
    LINE_BREAK = "<br/>"
    SPACE = "&nbsp;"


class Held(NamedTuple):
    """What the translator does not see."""

    raw: str
    kind: Kind = Kind.VALUE
    name: str = ""  # pairs an opening with its closing
    inner: Sequence["Passage"] = ()  # such as a tag's alt text, with positions in `raw`
    is_text: bool = False  # It is escaped like text, and not yet spelt as the format does.


Run = str | Held
Write = Callable[[list[Run]], str]


class Passage:
    def __init__(self, start: int, end: int, runs: Iterable[Run], write: Write) -> None:
        """`runs` hold unescaped text, and `write` spells their translation for the format."""
        self.start, self.end, self.write = start, end, write
        self.runs = list(_without_look_alikes(runs))
        self._held = [run for run in self.runs if isinstance(run, Held)]
        self._stand_ins = _stand_ins(self._held)
        waiting = iter(self._stand_ins)
        self.text = "".join(run if isinstance(run, str) else next(waiting) for run in self.runs)

    @property
    def plain(self) -> str:
        """With the markup itself."""
        return joined(self.runs, str)

    @property
    def has_words(self) -> bool:
        return bool(compiled(r"\p{L}").search(_STAND_IN.sub("", self.text)))

    @property
    def inner(self) -> list["Passage"]:
        return [passage for held in self._held for passage in held.inner]

    def written(self, translation: str, raw: str, inner: dict[str, str]) -> str | None:
        """None if the markup is amiss. `inner` translates the texts inside the markup."""
        if translation == self.text and all(inner[p.text] == p.text for p in self.inner):
            return raw
        runs: list = _STAND_IN.split(translation)
        if sorted(runs[1::2]) != sorted(self._stand_ins) or not translation.strip():
            return None
        if not nests([tag for tag in runs[1::2] if tag.startswith(("<g", "</g"))]):
            runs[1::2] = self._stand_ins
        held = defaultdict[str, deque[Held]](deque)
        for stand_in, each in zip(self._stand_ins, self._held, strict=True):
            held[stand_in].append(each._replace(raw=_with_inner(each, inner)))
        runs[1::2] = (held[stand_in].popleft() for stand_in in runs[1::2])
        merged: list[Run] = []
        for is_text, group in itertools.groupby(runs, _is_text):
            neighbours = list(group)
            merged += [joined(neighbours, str)] if is_text else neighbours
        return self.write(list(filter(None, merged)))


def translated_passages(
    passages: Sequence[Passage], raws: Iterable[str], translate: Translate
) -> list[str | None]:
    """How each is spelt in translation. `raws` say how they are spelt now."""
    every = [*passages, *(inner for passage in passages for inner in passage.inner)]
    sources = list(dict.fromkeys(passage.text for passage in every if passage.has_words))
    found = {passage.text: passage.text for passage in every}
    found.update(zip(sources, translate_messages(sources, translate, ""), strict=True))
    return [p.written(found[p.text], raw, found) for p, raw in zip(passages, raws, strict=True)]


def joined(runs: Iterable[Run], escape: Callable[[str], str]) -> str:
    return "".join(escape(run) if isinstance(run, str) else run.raw for run in runs)


def holding(text: str, pattern: str, *, is_text: bool = False) -> list[Run]:
    """With each match as a value. The pattern has no groups."""
    runs = compiled(f"({pattern})").split(text)
    runs[1::2] = (Held(raw, is_text=is_text) for raw in runs[1::2])
    return runs


def _is_text(run: Run) -> bool:
    return isinstance(run, str) or run.is_text


def _with_inner(held: Held, translations: dict[str, str]) -> str:
    edits = []
    for passage in held.inner:
        raw = held.raw[passage.start : passage.end]
        written = passage.written(translations[passage.text], raw, {})
        edits.append(Edit(passage.start, passage.end, written or raw))
    return edited(held.raw, edits)


def _without_look_alikes(runs: Iterable[Run]) -> Iterator[Run]:
    """Text that reads like a stand-in is held, so that it stays text."""
    for is_text, group in itertools.groupby(runs, lambda run: isinstance(run, str)):
        if not is_text:
            yield from group
            continue
        for index, run in enumerate(_STAND_IN.split(joined(group, str))):
            kind = {"<br/>": Kind.LINE_BREAK, "&nbsp;": Kind.SPACE}.get(run, Kind.VALUE)
            if run:
                yield Held(run, kind, is_text=True) if index % 2 else run


def _stand_ins(held: list[Held]) -> list[str]:
    """An opening or a closing without its partner is plain markup."""
    stand_ins: list[str] = []
    opened: list[int] = []
    for index, each in enumerate(held):
        is_paired = each.kind in (Kind.OPENING, Kind.CLOSING)
        stand_ins.append((Kind.MARKUP if is_paired else each.kind).value.format(index + 1))
        if each.kind is Kind.OPENING:
            opened.append(index)
        elif each.kind is Kind.CLOSING and opened and held[opened[-1]].name == each.name:
            opening = opened.pop()
            stand_ins[opening] = Kind.OPENING.value.format(opening + 1)
            stand_ins[index] = Kind.CLOSING.value.format(opening + 1)
    return stand_ins
