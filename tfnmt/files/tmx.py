"""TMX translation memories."""

from collections.abc import Iterator

from tfnmt.files.entries import Entry, Opened
from tfnmt.files.inline_tags import Segment
from tfnmt.files.xml_reading import child, language_of, name_of, stream_elements
from tfnmt.text.languages import covers


def read_tmx(file: Opened) -> Iterator[Entry]:
    source = ""
    for element in stream_elements(file, ("header", "tu")):
        if name_of(element) == "header":
            source = element.get("srclang", "")
            continue
        segments = {language_of(v): child(v, "seg") for v in element.iterfind("{*}tuv")}
        codes = sorted(filter(None, segments), key=lambda code: not covers(source, code))
        texts = {c: "" if segments[c] is None else Segment(segments[c]).text for c in codes}
        yield Entry(texts, f"line {element.sourceline}")
