"""The units of a memory or a term base. One that is not well-formed does not cost the others."""

import codecs
import re
from collections.abc import Iterator, Sequence

import webencodings
from lxml import etree

from tfnmt.errors import UserError
from tfnmt.files.entries import Opened
from tfnmt.files.xml_reading import SAFE_PARSING, Element, stream_elements
from tfnmt.text.encodings import encodings_of, look_up
from tfnmt.text.lines import is_mostly_utf8

_CHUNK_BYTES = 1 << 20
_MAX_UNIT_CHARACTERS = 20_000_000
_MAX_PROLOGUE_CHARACTERS = 100_000  # It is parsed again for every unit.
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)""")
_CLOSED = re.compile(r"</(tmx|martif|tbx)\s*>")
_UNDECODED = "\0"  # XML has no NUL, so a unit with such bytes is broken.

codecs.register_error("tfnmt.nul", lambda error: (_UNDECODED, error.end))


def stream_units(
    file: Opened, names: Sequence[str], header: str | None = None
) -> Iterator[tuple[Element | None, int]]:
    """The `header` element and each unit, with its line. A broken unit is None."""
    wanted = [*names, header] if header else names
    try:
        for _ in stream_elements(file, wanted):
            pass
    except UserError as error:
        file.stream.seek(0)
        yield from _one_by_one(file, names, wanted, error)
        return
    file.stream.seek(0)
    yield from ((element, element.sourceline) for element in stream_elements(file, wanted))


def _one_by_one(
    file: Opened, names: Sequence[str], wanted: Sequence[str], refusal: UserError
) -> Iterator[tuple[Element | None, int]]:
    """libxml2's own recovery drops text without saying where, so each unit is parsed alone."""
    texts = _cut_before_units(file, names, refusal)
    prologue = text = next(texts)
    headers = _parsed(prologue, wanted)
    if headers is None or len(prologue) > _MAX_PROLOGUE_CHARACTERS:
        raise refusal
    yield from ((header, 1) for header in headers)
    line, whole, undecoded = 1 + prologue.count("\n"), 0, 0
    end = re.compile(rf"(?s).*?</(?:{'|'.join(names)})\s*>")
    for text in texts:
        unit = end.match(text)
        elements = _parsed(prologue + unit[0], names) if unit else None
        yield elements[0] if elements else None, line
        whole, undecoded = whole + bool(elements), undecoded + (_UNDECODED in text)
        line += text.count("\n")
    # A file that was cut short, or is in another encoding throughout, is more than a bad unit.
    if not whole or not _CLOSED.search(text) or undecoded > max(1, whole // 100):
        raise refusal


def _parsed(text: str, names: Sequence[str]) -> list[Element] | None:
    tags = [f"{{*}}{name}" for name in names]
    parser = etree.XMLPullParser(tag=tags, encoding="utf-8", **SAFE_PARSING)
    try:
        parser.feed(text.lstrip().encode())
    except etree.XMLSyntaxError:
        return None
    return None if parser.feed_error_log else [element for _, element in parser.read_events()]


def _cut_before_units(file: Opened, names: Sequence[str], refusal: UserError) -> Iterator[str]:
    start = re.compile(rf"(?s)<!--.*?(?:-->|\Z)|(<(?:{'|'.join(names)})[\s>])")
    chunk = file.stream.read(_CHUNK_BYTES)
    declared = match[1].decode() if (match := _DECLARED.match(chunk)) else None
    own, general = encodings_of(file.name, file.encoding)
    general = None if chunk.isascii() or is_mostly_utf8(chunk) else general
    encoding = declared or own or general or "utf-8"
    decoder = webencodings.IncrementalDecoder(look_up(encoding), errors="tfnmt.nul")
    rest = ""
    while chunk:
        rest, done = rest + decoder.decode(chunk), 0
        for found in start.finditer(rest, 1):
            if found[1]:
                yield rest[done : found.start()]
                done = found.start()
        rest = rest[done:]
        if len(rest) > _MAX_UNIT_CHARACTERS:
            raise refusal
        chunk = file.stream.read(_CHUNK_BYTES)
    yield rest
