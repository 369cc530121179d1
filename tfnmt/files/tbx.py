"""TBX term bases, of version 2 and 3."""

from collections.abc import Iterator

from tfnmt.files.entries import Entry, Opened
from tfnmt.files.xml_reading import Element, language_of, name_of, stream_elements
from tfnmt.text.languages import covers

_RETIRED = ("deprecated", "superseded", "notrecommended")


def read_tbx(file: Opened) -> Iterator[Entry]:
    """A language's terms are joined by |, the preferred first and the retired ones left out."""
    for concept in stream_elements(file, ("termEntry", "conceptEntry")):
        source = language_of(concept.getroottree().getroot())
        sections = list(concept.iter("{*}langSet", "{*}langSec"))
        sections.sort(key=lambda section: not covers(source, language_of(section)))
        texts = {}
        for section in sections:
            terms = {"".join(t.itertext()).strip(): _status(t) for t in section.iter("{*}term")}
            current = [term for term, status in terms.items() if not status.startswith(_RETIRED)]
            current.sort(key=lambda term: not terms[term].startswith("preferred"))
            texts[language_of(section)] = "|".join(current)
        yield Entry(texts, f"line {concept.sourceline}")


def _status(term: Element) -> str:
    for note in term.getparent().iter():
        if "administrativeStatus" in (name_of(note), name_of(note) and note.get("type")):
            return (note.text or "").strip().lower()
    return ""
