"""Fills in the untranslated segments of an XLIFF file."""

import copy
import io
import re
from typing import Self

from lxml import etree

from tfnmt.errors import UserError
from tfnmt.files.documents.document import Counts, Translate, spelt_code
from tfnmt.files.documents.flagged import note_on
from tfnmt.files.documents.messages import translate_messages
from tfnmt.files.documents.xliff_merging import merge_roots
from tfnmt.files.inline_tags import Segment
from tfnmt.files.xliff import (
    MEMOQ_STATUS,
    SegmentPair,
    is_empty,
    languages_of,
    marked_segments,
    segment_pairs,
    target_language,
)
from tfnmt.files.xml_reading import SAFE_PARSING, Element, child, inherited, name_of, xml_errors
from tfnmt.text.encodings import Encoding

_MAX_DEPTH = 256
_DECLARATION = re.compile(rb"(\xef\xbb\xbf)?(<\?xml\s[^>]*>\s*)?")
_XML_SPACE, _XML_LANG = (f"{{http://www.w3.org/XML/1998/namespace}}{n}" for n in ("space", "lang"))
# Where spaces need not be preserved, a line break inside a sentence only indents the XML.
_INDENTATION = re.compile(r"(?<=[^\s.!?:])[ \t]*\n[ \t]*(?=\S)")


class XliffDocument:
    def __init__(self, content: bytes, name: str, encoding: Encoding = None) -> None:
        """XML declares its own encoding."""
        self._content, self.name = content, name
        with xml_errors(name):
            # Trados embeds the original as one text, often above libxml2's limit of 10 MB.
            huge_tree = b"<internal-file" in content and b"<!ENTITY" not in content
            parser = etree.XMLParser(strip_cdata=False, **SAFE_PARSING | {"huge_tree": huge_tree})
            self._root = etree.parse(io.BytesIO(content), parser).getroot()
        if name_of(self._root) != "xliff":
            raise UserError(f"{name} is not XLIFF: its root element is not <xliff>")
        if self._root.xpath("/*" * (_MAX_DEPTH + 1)):
            raise UserError(f"{name} nests its elements deeper than the limit of {_MAX_DEPTH}")

    def merge(self, earlier: Self) -> None:
        merge_roots(self._root, earlier._root, self.name, earlier.name)
        self.name = earlier.name

    def languages(self) -> list[str]:
        return list(dict.fromkeys(map(target_language, self._root.iterfind("{*}file"))))

    def fill(self, declared: str, language: str | None, translate: Translate) -> Counts:
        files = [
            file for file in self._root.iterfind("{*}file") if target_language(file) == declared
        ]
        missing = [found for file in files for found in _missing_segments(file)]
        if not declared:
            self._name_language(files, language)
        texts = [_text_of(pair, segment) for pair, segment in missing]
        translations = translate_messages(texts, translate)
        filled = 0
        for (pair, segment), translation in zip(missing, translations, strict=True):
            if arranged := segment.arranged(translation):
                segment.fill(_target_of(pair), arranged)
                _mark_for_review(pair)
                if note := note_on([translation]):
                    _add_note(pair.unit, note)
                filled += 1
        return Counts(filled, len(missing) - filled)

    def content(self) -> bytes:
        tree = self._root.getroottree()
        encoding = tree.docinfo.encoding
        if encoding.upper().startswith("UTF-16") or b"\0" in self._content[:4]:
            return etree.tostring(tree, encoding="UTF-16")
        body = etree.tostring(tree, encoding=encoding, xml_declaration=False)
        if b"\r\n" in self._content:
            body = body.replace(b"\n", b"\r\n")
        declaration = _DECLARATION.match(self._content)
        ending = self._content[len(self._content.rstrip()) :]
        return (declaration[0] if declaration else b"") + body + ending

    def _name_language(self, files: list[Element], language: str | None) -> None:
        is_version_2 = self._root.get("srcLang") is not None
        if not language:
            # XLIFF 1.2 lets a file name none, but not a wrong one.
            if is_version_2 or any(languages_of(file)[1] for file in files):
                raise UserError(f"{self.name} names no target language; give its code with --to")
            return
        for holder in [self._root] if is_version_2 else files:
            holder.set("trgLang" if is_version_2 else "target-language", spelt_code(language, "-"))
            for target in holder.iter("{*}target"):
                if target.get(_XML_LANG, "?").lower() == languages_of(holder)[0]:
                    target.set(_XML_LANG, spelt_code(language, "-"))


def _missing_segments(file: Element) -> list[tuple[SegmentPair, Segment]]:
    missing = []
    protecting: set[str] = set()
    for unit in file.iter("{*}unit", "{*}trans-unit", "{*}segment", "{*}ignorable"):
        if name_of(unit) == "unit":
            protecting.clear()
        for pair in segment_pairs(unit):
            segment = Segment(pair.source, protecting)
            is_skipped = name_of(unit) == "ignorable" or is_empty(pair.source) or pair.is_locked
            if not (is_skipped or pair.is_translated):
                missing.append((pair, segment))
    return missing


def _text_of(pair: SegmentPair, segment: Segment) -> str:
    is_preserved = inherited(pair.source, _XML_SPACE) == "preserve"
    return segment.text if is_preserved else _INDENTATION.sub(" ", segment.text)


def _target_of(pair: SegmentPair) -> Element:
    """Made if there is none yet."""
    if pair.target is not None:
        return pair.target
    unit = pair.unit
    source = [*unit.iterfind("{*}source"), *unit.iterfind("{*}seg-source")][-1]
    if (target := child(unit, "target")) is None:
        target = etree.Element(source.tag.removesuffix(name_of(source)) + "target")
        if source.get(_XML_SPACE):
            target.set(_XML_SPACE, source.get(_XML_SPACE))
        target.tail, source.tail = source.tail, unit.text
        unit.insert(unit.index(source) + 1, target)
    if name_of(pair.source) == "source":
        return target
    sources = marked_segments(source)
    if not marked_segments(target):
        # A segmented source needs a target with the same segments, and the same between them.
        target[:], target.text = [copy.deepcopy(inline) for inline in source], source.text
        for marker in marked_segments(target).values():
            marker[:], marker.text = [], None
    mids, targets = list(sources), marked_segments(target)
    index = list(sources.values()).index(pair.source)
    if mids[index] in targets:
        return targets[mids[index]]
    marker = copy.deepcopy(pair.source)
    if following := [targets[mid] for mid in mids[index:] if mid in targets]:
        following[0].addprevious(marker)
    else:
        target[-1].tail = target[-1].tail or sources[mids[index - 1]].tail
        target.append(marker)
    return marker


def _mark_for_review(pair: SegmentPair) -> None:
    if pair.trados_status is not None:
        pair.trados_status.attrib.update(
            {"conf": "Draft", "origin": "mt", "origin-system": "tfnmt"}
        )
    elif pair.unit.get(MEMOQ_STATUS):
        pair.unit.set(MEMOQ_STATUS, "PartiallyEdited")
    elif name_of(pair.unit) == "segment":
        pair.unit.attrib.update({"state": "translated", "subState": "tfnmt:needs-review"})
    else:
        review = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
        pair.unit.find("{*}target").attrib.update(review)


def _add_note(unit: Element, text: str) -> None:
    """`unit` is a <trans-unit> of version 1.2, or a <segment> of 2.0."""
    namespace = unit.tag.removesuffix(name_of(unit))
    note = etree.Element(f"{namespace}note")
    note.text = text
    if name_of(unit) != "segment":
        target = unit.find("{*}target")
        note.tail, target.tail = target.tail, unit.text
        target.addnext(note)
        return
    if (notes := child(unit.getparent(), "notes")) is None:
        # A unit's notes follow any extensions, and precede all its own elements.
        notes = etree.Element(f"{namespace}notes")
        notes.tail = unit.getparent().text
        unit.getparent().find(f"{namespace}*").addprevious(notes)
    notes.append(note)
