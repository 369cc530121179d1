"""TMX translation memories."""

from collections.abc import Iterator

from tfnmt.files.entries import Entry, Opened
from tfnmt.files.inline_tags import Segment
from tfnmt.files.xml_reading import child, language_of, name_of
from tfnmt.files.xml_units import stream_units
from tfnmt.text.languages import covers


def read_tmx(file: Opened) -> Iterator[Entry]:
    source = ""
    for element, line in stream_units(file, ("tu",), header="header"):
        if element is None:
            yield Entry({}, f"line {line}", left_out="broken")
            continue
        if name_of(element) == "header":
            source = element.get("srclang", "")
            continue
        segments = {language_of(v): child(v, "seg") for v in element.iterfind("{*}tuv")}
        own = element.get("srclang", "") if source in ("", "*all*") else source
        codes = sorted(filter(None, segments), key=lambda code: not covers(own, code))
        texts = {c: "" if segments[c] is None else Segment(segments[c]).text for c in codes}
        yield Entry(texts, f"line {line}")
