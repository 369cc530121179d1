"""XLIFF 1.2 and 2.0: reading the translations, and filling in the missing ones."""

import io
import re
from collections.abc import Callable, Iterator

from lxml import etree

from tfnmt.errors import UserError
from tfnmt.files.entries import SOURCE, TARGET, Entry, Opened
from tfnmt.files.inline_tags import Segment
from tfnmt.files.xml_reading import (
    SAFE_PARSING,
    Element,
    child,
    inherited,
    name_of,
    stream_elements,
    xml_errors,
)
from tfnmt.text.languages import plain_code

_NOT_STARTED = ("new", "needs-translation")
_UNSURE = re.compile("needs-|fuzzy|mt-suggestion|leveraged-mt")
_DECLARATION = re.compile(rb"(\xef\xbb\xbf)?<\?xml[^>]*>\s*")


def read_xliff(file: Opened) -> Iterator[Entry]:
    for unit in stream_elements(file, ("trans-unit", "segment")):
        source, target = child(unit, "source"), child(unit, "target")
        if source is None or inherited(unit, "translate") == "no":
            continue
        source_code = plain_code(inherited(unit, "source-language", "srcLang")) or SOURCE
        target_code = _target_language(unit)
        target_code = TARGET if target_code in ("", source_code) else target_code
        translation = "" if _is_untranslated(unit) else Segment(target).text
        states = [
            at.get(name, "")
            for at in (unit, target)
            if at is not None
            for name in ("state", "subState", "state-qualifier")
        ]
        yield Entry(
            {source_code: Segment(source).text, target_code: translation},
            f"line {unit.sourceline}",
            bool(translation and _UNSURE.search(" ".join(states))),
        )


class XliffDocument:
    """A file whose untranslated units are to be filled."""

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name
        with xml_errors(name):
            parser = etree.XMLParser(strip_cdata=False, **SAFE_PARSING)
            self._tree = etree.parse(io.BytesIO(content), parser)
        if name_of(self._tree.getroot()) != "xliff":
            raise UserError(f"{name} is not XLIFF: its root element is not <xliff>")
        self._units = [
            unit
            for unit in self._tree.iter("{*}trans-unit", "{*}segment")
            if child(unit, "source") is not None
            and _has_content(child(unit, "source"))
            and inherited(unit, "translate") != "no"
            and _is_untranslated(unit)
        ]
        self.untranslated = len(self._units)
        self.language = next(filter(None, map(_target_language, self._units)), None)

    def filled(self, translate: Callable[[list[str]], list[str]], language: str | None) -> bytes:
        """The file with the new translations, each marked for review."""
        if not self._units:
            return self._content
        self._name_target_language(language)
        # A segmented source needs a target with the same segments.
        sources = [
            [*u.iterfind("{*}source"), *u.iterfind("{*}seg-source")][-1] for u in self._units
        ]
        segments = [Segment(source, keep_notes=True) for source in sources]
        translations = translate([segment.text for segment in segments])
        for source, segment, translation in zip(sources, segments, translations, strict=True):
            segment.fill(_empty_target(source), translation)
        return self._serialized()

    def _name_target_language(self, language: str | None) -> None:
        root = self._tree.getroot()
        if name_of(self._units[0]) == "segment":
            if not root.get("trgLang") and not language:
                raise UserError(f"{self._name} names no target language; give its code with --to")
            root.set("trgLang", root.get("trgLang") or language)
        elif language:
            for file in root.iterfind("{*}file"):
                file.set("target-language", file.get("target-language") or language)

    def _serialized(self) -> bytes:
        declaration = _DECLARATION.match(self._content)
        encoding = self._tree.docinfo.encoding
        if encoding.upper().startswith("UTF-16") or b"\0" in self._content[:4]:
            return etree.tostring(self._tree, encoding="UTF-16")
        body = etree.tostring(self._tree, encoding=encoding, xml_declaration=False)
        if b"\r\n" in self._content:
            body = body.replace(b"\n", b"\r\n")
        ending = self._content[len(self._content.rstrip()) :]
        return (declaration[0] if declaration else b"") + body + ending


def _target_language(unit: Element) -> str:
    return plain_code(inherited(unit, "target-language", "trgLang"))


def _has_content(element: Element) -> bool:
    return len(element) > 0 or bool((element.text or "").strip())


def _is_untranslated(unit: Element) -> bool:
    """Tools also copy the source into a target that they mark as not begun."""
    target = child(unit, "target")
    if target is None or not _has_content(target):
        return True
    is_marked = target.get("state") in _NOT_STARTED or unit.get("state") == "initial"
    return is_marked and Segment(target).text == Segment(child(unit, "source")).text


def _empty_target(source: Element) -> Element:
    unit = source.getparent()
    target = child(unit, "target")
    if target is None:
        target = etree.Element(source.tag.removesuffix(name_of(source)) + "target")
        target.tail = source.tail
        source.tail = unit.text
        unit.insert(unit.index(source) + 1, target)
    target[:], target.text = [], None
    if name_of(unit) == "segment":
        unit.attrib.update({"state": "translated", "subState": "tfnmt:needs-review"})
    else:
        review = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
        target.attrib.update(review)
    return target
