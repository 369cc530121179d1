"""A TMX or XLIFF segment as plain text, with a short tag such as <g1> for each inline element."""

import copy
import re
from collections import Counter

from tfnmt.files.xml_reading import Element, name_of

_AROUND_TEXT = ("g", "pc", "hi", "mrk")
_OPENING, _CLOSING = ("bpt", "bx", "sc"), ("ept", "ex", "ec")


class Segment:
    """The tags' names come from the ids, so a source and its target have the same ones."""

    def __init__(self, element: Element, *, keep_notes: bool = False) -> None:
        """A `mrk` only annotates its text, so it gets a tag only with `keep_notes`."""
        self._keep_notes = keep_notes
        self._elements: dict[str, Element] = {}
        self._around_text: set[str] = set()
        self._unnumbered = Counter[str]()
        self._opened: dict[str, str] = {}
        self.text = self._inside(element)

    def fill(self, target: Element, translation: str) -> None:
        """Gives the empty `target` a translation of `text`, with copies of the inline elements."""
        tags = [*self._elements, *(tag.replace("<", "</") for tag in self._around_text)]
        pattern = "|".join(map(re.escape, tags))
        target.text, *rest = re.split(f"({pattern})", translation) if tags else [translation]
        parents = [target]
        for tag, text in zip(rest[::2], rest[1::2], strict=True):
            if tag not in self._elements:
                parents.pop().tail = text
                continue
            element = copy.deepcopy(self._elements[tag])
            parents[-1].append(element)
            if tag in self._around_text:
                element[:], element.text = [], text
                parents.append(element)
            else:
                element.tail = text

    def _inside(self, element: Element) -> str:
        parts = [element.text or ""]
        for inline in element:
            parts += self._spelt(inline), inline.tail or ""
        return "".join(parts)

    def _spelt(self, inline: Element) -> str:
        name = name_of(inline)
        is_protected = inline.get("mtype") == "protected" or inline.get("translate") == "no"
        if not name or (name in ("sm", "em", "cp") and not self._keep_notes):
            return ""
        if name == "mrk" and not self._keep_notes:
            return self._inside(inline)
        if name in _AROUND_TEXT and not is_protected:
            tag = self._tag("<g{}>", self._number(inline, "g"), inline)
            self._around_text.add(tag)
            return tag + self._inside(inline) + tag.replace("<", "</")
        pairing = inline.get("i") or inline.get("rid") or inline.get("startRef") or inline.get("id")
        if name in _OPENING or inline.get("pos") in ("begin", "open"):
            self._opened[pairing] = self._number(inline, "b")
            return self._tag("<b{}>", self._opened[pairing], inline)
        if name in _CLOSING or inline.get("pos") in ("end", "close"):
            number = self._opened.pop(pairing, None) or self._number(inline, "e")
            return self._tag("</b{}>", number, inline)
        return self._tag("<x{}/>", self._number(inline, "x"), inline)

    def _number(self, inline: Element, kind: str) -> str:
        self._unnumbered[kind] += 1
        number = inline.get("x") or inline.get("id") or inline.get("i") or ""
        return re.sub("[^A-Za-z0-9]", "", number) or str(self._unnumbered[kind])

    def _tag(self, form: str, number: str, inline: Element) -> str:
        if form.format(number) in self._elements:
            number += f"-{len(self._elements)}"
        self._elements[form.format(number)] = inline
        return form.format(number)
