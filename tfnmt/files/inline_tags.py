"""A TMX or XLIFF segment as plain text, with a short tag such as <g1> for each inline element."""

import copy
import re
from collections import Counter

from tfnmt.files.xml_reading import Element, name_of

_AROUND_TEXT = ("g", "pc", "hi", "mrk")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_TAG = re.compile(r"(</?[bgx][A-Za-z0-9-]+/?>)")


class Segment:
    """The tags' names come from the ids, so a source and its target have the same ones."""

    def __init__(self, element: Element, protecting: set[str] | None = None) -> None:
        """A segment that is to be filled in takes `protecting`, and only it gives markers tags.

        That set has the ids of the open <sm translate="no"/> markers. It is updated, since one
        may end in a later segment.
        """
        self._keeps_markers = protecting is not None
        self._protecting = set() if protecting is None else protecting
        self._held: dict[str, list[Element | str]] = {}
        self._around_text: set[str] = set()
        self._unnumbered = Counter[str]()
        self._opened: dict[str, str] = {}
        self._literal_tags = set(_TAG.findall("".join(element.itertext())))
        self._is_order_fixed = False
        self.text = self._inside(element)

    def arranged(self, translation: str) -> list[str] | None:
        """Its texts and tags by turns, in an order that XLIFF allows. None if a tag is amiss."""
        tags, runs = self._split(self.text)[1::2], self._split(translation)
        if sorted(runs[1::2]) != sorted(tags):
            return None
        if self._is_order_fixed or not nests(runs[1::2]):
            runs[1::2] = tags
        return runs

    def fill(self, target: Element, arranged: list[str]) -> None:
        """Gives `target` the translation, with copies of the inline elements."""
        target[:], target.text = [], None
        parents = [target]
        for index, run in enumerate(arranged):
            if index % 2 and run not in self._held:
                parents.pop()
                continue
            for item in self._held[run] if index % 2 else [run]:
                _append(parents[-1], item)
            if index % 2 and run in self._around_text:
                parents.append(parents[-1][-1])
                parents[-1][:], parents[-1].text = [], None

    def _split(self, text: str) -> list[str]:
        runs: list[str] = []
        start = 0
        for tag in _TAG.finditer(text):
            if tag[0] in self._held or tag[0].replace("</", "<") in self._around_text:
                runs += text[start : tag.start()], tag[0]
                start = tag.end()
        return [*runs, text[start:]]

    def _inside(self, element: Element) -> str:
        runs: list[str] = []
        protected: list[Element | str] | None = None  # the run that the last tag stands for
        for item in (element.text, *(it for inline in element for it in (inline, inline.tail))):
            if item is None:
                continue
            if not self._is_protected(item):
                runs.append(item if isinstance(item, str) else self._spelt(item))
                protected = None
            elif protected is None:
                runs.append(self._tag("<x{}/>", f"p{len(self._held)}", item))
                protected = self._held[runs[-1]]
            else:
                protected.append(item)
        return "".join(runs)

    def _is_protected(self, item: Element | str) -> bool:
        """Whether it lies in a span from <sm translate="no"/> to <em/>, both included."""
        was_protected = bool(self._protecting)
        if self._keeps_markers and not isinstance(item, str):
            for marker in item.iter("{*}sm", "{*}em") if was_protected else [item]:
                if name_of(marker) == "sm" and marker.get("translate") == "no":
                    self._protecting.add(marker.get("id"))
                elif name_of(marker) == "em":
                    self._protecting.discard(marker.get("startRef"))
        return was_protected or bool(self._protecting)

    def _spelt(self, inline: Element) -> str:
        name = name_of(inline)
        if not name or (name in ("sm", "em", "cp") and not self._keeps_markers):
            return ""
        if name == "mrk" and not self._keeps_markers:
            return self._inside(inline)
        self._is_order_fixed |= inline.get("canReorder") in ("no", "firstNo")
        is_protected = inline.get("mtype") == "protected" or inline.get("translate") == "no"
        if name in _AROUND_TEXT and not is_protected:
            tag = self._tag("<g{}>", self._number(inline, "g"), inline)
            self._around_text.add(tag)
            return tag + self._inside(inline) + tag.replace("<", "</")
        pairing = inline.get("i") or inline.get("rid") or inline.get("startRef") or inline.get("id")
        if name in _OPENING or inline.get("pos") in ("begin", "open"):
            tag = self._tag("<b{}>", self._number(inline, "b"), inline)
            self._opened[pairing] = tag[2:-1]
            return tag
        if name in _CLOSING or inline.get("pos") in ("end", "close"):
            number = self._opened.pop(pairing, None) or self._number(inline, "e")
            return self._tag("</b{}>", number, inline)
        return self._tag("<x{}/>", self._number(inline, "x"), inline)

    def _number(self, inline: Element, kind: str) -> str:
        self._unnumbered[kind] += 1
        number = inline.get("x") or inline.get("id") or inline.get("i") or ""
        return re.sub("[^A-Za-z0-9]", "", number) or str(self._unnumbered[kind])

    def _tag(self, form: str, number: str, item: Element | str) -> str:
        while (tag := form.format(number)) in self._held or tag in self._literal_tags:
            number += f"-{len(self._held)}"
        self._held[tag] = [item]
        return tag


def nests(tags: list[str]) -> bool:
    opened: list[str] = []
    for tag in tags:
        if tag.startswith("</"):
            if not opened or opened.pop() != tag.replace("</", "<"):
                return False
        elif not tag.endswith("/>"):
            opened.append(tag)
    return not opened


def _append(parent: Element, item: Element | str) -> None:
    if not isinstance(item, str):
        element = copy.deepcopy(item)
        element.tail = None
        parent.append(element)
    elif (last := next(parent.iterchildren(reversed=True), None)) is not None:
        last.tail = (last.tail or "") + item or None
    else:
        parent.text = (parent.text or "") + item or None
