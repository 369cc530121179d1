"""The segments of XLIFF 1.2 and 2.0, and of Trados's and memoQ's kinds, and their states."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfnmt.files.entries import SOURCE, TARGET, Entry, Opened
from tfnmt.files.inline_tags import Segment
from tfnmt.files.xml_reading import Element, child, inherited, name_of, stream_elements
from tfnmt.text.languages import plain_code

MEMOQ_STATUS, MEMOQ_LOCKED = "{MQXliff}status", "{MQXliff}locked"
_NOT_STARTED = {"new", "needs-translation", "initial", "NotStarted"}
_APPROVED = {"final", "signed-off"}
_UNSURE = re.compile(
    "needs-|fuzzy|mt-suggestion|leveraged-mt|rejected"
    "|Draft|Rejected"  # Trados
    "|PartiallyEdited|PreTranslated|MachineTranslated|AssembledFromFragments"  # memoQ
)


class SegmentPair(NamedTuple):
    unit: Element  # a <trans-unit>, or a <segment> of XLIFF 2
    source: Element
    target: Element | None
    trados_status: Element | None = None

    @property
    def is_translated(self) -> bool:
        if self.target is None or is_empty(self.target):
            return False
        # Tools also copy the source into a target that they mark as not begun.
        source_code, target_code = languages_of(self.unit)
        may_be_copy = bool(self._states & _NOT_STARTED) or source_code == target_code != ""
        return not may_be_copy or Segment(self.target).text != Segment(self.source).text

    @property
    def is_fuzzy(self) -> bool:
        states = self._states - ({"initial"} if self.trados_status is not None else set())
        is_unsure = bool(states & _NOT_STARTED or _UNSURE.search(" ".join(states)))
        return self.is_translated and is_unsure and not self._is_approved

    @property
    def is_locked(self) -> bool:
        """An approved segment may be empty on purpose."""
        return (
            inherited(self.unit, "translate") == "no"
            or self.unit.get(MEMOQ_LOCKED) == "locked"
            or (self.trados_status is not None and self.trados_status.get("locked") == "true")
            or (self._is_approved and self.target is not None and is_empty(self.target))
        )

    @property
    def _is_approved(self) -> bool:
        return self.unit.get("approved") == "yes" or bool(self._states & _APPROVED)

    @property
    def _states(self) -> set[str]:
        if self.trados_status is not None:
            return {self.trados_status.get("conf", "initial")}
        holders = [at for at in (self.unit, child(self.unit, "target")) if at is not None]
        names = ("state", "subState", "state-qualifier", MEMOQ_STATUS)
        return {holder.get(name, "") for holder in holders for name in names}


def read_xliff(file: Opened) -> Iterator[Entry]:
    for unit in stream_elements(file, ("trans-unit", "segment")):
        is_excluded = inherited(unit, "translate") == "no"
        source_code, target_code = languages_of(unit)[0] or SOURCE, target_language(unit) or TARGET
        for pair in segment_pairs(unit):
            translation = (
                Segment(pair.target).text if pair.is_translated and not is_excluded else ""
            )
            texts = {source_code: Segment(pair.source).text, target_code: translation}
            yield Entry(texts, f"line {unit.sourceline}", pair.is_fuzzy)


def segment_pairs(unit: Element) -> list[SegmentPair]:
    """Those of a <trans-unit>, or the one of a <segment>."""
    source, segmented, target = (child(unit, name) for name in ("source", "seg-source", "target"))
    sources, targets = marked_segments(segmented), marked_segments(target)
    if not sources or not (targets or target is None or is_empty(target)):
        return [] if source is None else [SegmentPair(unit, source, target)]
    statuses = {status.get("id"): status for status in unit.iterfind("{*}seg-defs/{*}seg")}
    return [
        SegmentPair(unit, marker, targets.get(mid), statuses.get(mid.replace("_x0020_", " ")))
        for mid, marker in sources.items()
    ]


def marked_segments(parent: Element | None) -> dict[str, Element]:
    """The segments within a <seg-source> or <target> of XLIFF 1.2, by their ids."""
    markers = [] if parent is None else parent.iterfind(".//{*}mrk[@mtype='seg']")
    return {marker.get("mid") or f"#{index}": marker for index, marker in enumerate(markers)}


def languages_of(element: Element) -> tuple[str, str]:
    """Of the source and the target; empty if the file names none."""
    return (
        plain_code(inherited(element, "source-language", "srcLang")),
        plain_code(inherited(element, "target-language", "trgLang")),
    )


def target_language(element: Element) -> str:
    """Empty also in a template of Xcode's, which gives the source's language twice."""
    source_code, target_code = languages_of(element)
    return "" if target_code == source_code else target_code


def is_empty(element: Element) -> bool:
    """Whether it holds neither text nor a code that stands for some."""
    return not "".join(element.itertext()).strip() and all(
        name_of(inline) in ("", "mrk", "g", "pc") for inline in element.iterdescendants()
    )
