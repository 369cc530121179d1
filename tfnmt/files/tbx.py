"""TBX term bases, of version 2 and 3."""

import re
from collections.abc import Iterator

from tfnmt.files.entries import Entry, Opened
from tfnmt.files.xml_reading import Element, language_of, name_of
from tfnmt.files.xml_units import stream_units
from tfnmt.text.languages import covers

_STATUS_NOTES = ("administrativeStatus", "normativeAuthorization", "usageStatus")
_RETIRED = re.compile("deprecated|superseded|not ?recommended|obsolete|forbidden")


def read_tbx(file: Opened) -> Iterator[Entry]:
    """A language's terms are joined by |, the preferred first and the retired ones left out."""
    for concept, line in stream_units(file, ("termEntry", "conceptEntry")):
        if concept is None:
            yield Entry({}, f"line {line}", left_out="broken")
            continue
        source = language_of(concept.getroottree().getroot())
        sections = list(concept.iter("{*}langSet", "{*}langSec"))
        sections.sort(key=lambda section: not covers(source, language_of(section)))
        texts = {}
        for section in sections:
            terms = {"".join(t.itertext()).strip(): _status(t) for t in section.iter("{*}term")}
            current = [term for term, status in terms.items() if not _RETIRED.search(status)]
            current.sort(key=lambda term: "preferred" not in terms[term])
            texts[language_of(section)] = "|".join(current)
        yield Entry(texts, f"line {line}")


def _status(term: Element) -> str:
    notes = term.getparent().iter("{*}*")
    statuses = (n for n in notes if name_of(n) in _STATUS_NOTES or n.get("type") in _STATUS_NOTES)
    return " ".join(note.text or "" for note in statuses).lower()
