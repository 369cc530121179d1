"""Carries the translations of an earlier XLIFF file over into a newer one."""

from collections import defaultdict, deque

from lxml import etree

from tfnmt.errors import UserError
from tfnmt.files.inline_tags import Segment
from tfnmt.files.xliff import SegmentPair, segment_pairs, target_language
from tfnmt.files.xml_reading import Element, child, name_of
from tfnmt.text.languages import matching

_NOTE = "Earlier translation of "


def merge_roots(root: Element, earlier: Element, name: str, earlier_name: str) -> None:
    """Moves what `earlier` has translated into `root`."""
    if root.tag != earlier.tag:
        raise UserError(f"{name} and {earlier_name} are different versions of XLIFF")
    files, old_files = root.findall("{*}file"), earlier.findall("{*}file")
    ours, theirs = ({*map(target_language, each)} - {""} for each in (files, old_files))
    if ours and theirs and not any(matching(language, theirs) for language in ours):
        raise UserError(
            f"{name} is for the language {min(ours)}, but {earlier_name} for {min(theirs)}"
        )
    unmatched = defaultdict(list)
    for file in files:
        unmatched[_file_name(file)].append(file)
    for old in old_files:
        candidates = files if len(files) == len(old_files) == 1 else unmatched[_file_name(old)]
        file = next((file for file in candidates if _may_hold(file, target_language(old))), None)
        if file is None:
            root.append(old)
            continue
        candidates.remove(file)
        _merge_files(file, old)
        if target_language(old) and old.get("target-language"):
            file.set("target-language", old.get("target-language"))
    if theirs and earlier.get("trgLang"):
        root.set("trgLang", earlier.get("trgLang"))
    elif len(theirs) == 1:  # A <file> that is new in the template joins the others.
        for file in root.iterfind("{*}file"):
            if not target_language(file):
                _drop_copies(file)
                file.set("target-language", next(filter(None, map(_spelt_language, old_files))))


def _spelt_language(file: Element) -> str | None:
    return file.get("target-language") if target_language(file) else None


def _file_name(file: Element) -> str | None:
    return file.get("id") or file.get("original")


def _may_hold(file: Element, language: str) -> bool:
    own = target_language(file)
    return not own or not language or bool(matching(own, [language]))


def _drop_copies(file: Element) -> None:
    """A template's copies of its sources would pass for translations once it has a language."""
    for pair in _pairs(file):
        if pair.target is not None and not (pair.is_translated or pair.is_locked):
            pair.target[:], pair.target.text = [], None
            pair.target.attrib.pop("state", None)


def _merge_files(file: Element, old_file: Element) -> None:
    if not target_language(file):
        _drop_copies(file)
    units = list(file.iter("{*}trans-unit", "{*}unit"))
    left = [
        old
        for old in old_file.iter("{*}trans-unit", "{*}unit")
        if _translated(old) or _earlier_notes(old)
    ]
    # The same unit; then one that was only given another id; then one whose source has changed.
    for key in (
        lambda unit: (unit.get("id"), _sources(unit)),
        _sources,
        lambda u: u.get("id") or u,
    ):
        waiting: dict[object, deque[Element]] = defaultdict(deque)
        for unit in units:
            waiting[key(unit)].append(unit)
        pairs = [(waiting[key(old)].popleft(), old) for old in left if waiting[key(old)]]
        matched = {element for pair in pairs for element in pair}
        units, left = ([unit for unit in each if unit not in matched] for each in (units, left))
        for unit, old in pairs:
            _merge_units(unit, old)
    body = next(file.iterchildren("{*}body"), file)
    taken = {unit.get("id") for unit in file.iter("{*}trans-unit", "{*}unit")}
    for old in left:
        while old.get("id") and old.get("id") in taken:
            old.set("id", old.get("id") + "-earlier")
        body.append(old)


def _merge_units(unit: Element, old: Element) -> None:
    """The earlier translation wins, unless its source has changed or only the new is confirmed."""
    is_outranked = _is_confirmed(unit) and not _is_confirmed(old)
    if _sources(unit) == _sources(old) and not is_outranked:
        old.tail = unit.tail
        old.attrib.update(
            {key: unit.get(key) for key in ("id", "resname", "name") if unit.get(key)}
        )
        unit.getparent().replace(unit, old)
        return
    current = {Segment(pair.target).text for pair in _translated(unit)}
    notes = _earlier_notes(old) + [
        f'{_NOTE}"{Segment(pair.source).text}": {text}'
        for pair in _translated(old)
        if (text := Segment(pair.target).text) not in current
    ]
    for text in notes:
        _add_note(unit, text)


def _pairs(parent: Element) -> list[SegmentPair]:
    units = parent.iter("{*}trans-unit", "{*}segment")
    return [pair for unit in units for pair in segment_pairs(unit)]


def _translated(unit: Element) -> list[SegmentPair]:
    return [pair for pair in _pairs(unit) if pair.is_translated]


def _is_confirmed(unit: Element) -> bool:
    return all(pair.is_translated and not pair.is_fuzzy for pair in _pairs(unit))


def _sources(unit: Element) -> str:
    """Whatever its segments and indents, which a translator's tool may have changed."""
    sources = [*unit.iterfind("{*}source"), *unit.iterfind("{*}segment/{*}source")]
    return " ".join(" ".join(Segment(source).text for source in sources).split())


def _earlier_notes(unit: Element) -> list[str]:
    return [note.text for note in unit.iter("{*}note") if (note.text or "").startswith(_NOTE)]


def _add_note(unit: Element, text: str) -> None:
    namespace = unit.tag.removesuffix(name_of(unit))
    note = etree.Element(namespace + "note")
    note.text = text
    # Each version's schema fixes the order of a unit's children.
    if name_of(unit) == "trans-unit":
        [*unit.iterchildren("{*}source", "{*}seg-source", "{*}target")][-1].addnext(note)
        return
    if (notes := child(unit, "notes")) is None:
        following = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
        following.addprevious(notes := etree.Element(namespace + "notes"))
    notes.append(note)
