"""A document as text that is edited in place, so that all but the edits is saved as it was."""

import codecs
import io
from collections.abc import Iterable
from typing import NamedTuple

import webencodings

from tfnmt.errors import UserError
from tfnmt.text.encodings import Encoding, encodings_of, look_up
from tfnmt.text.lines import stream_lines

MAX_TEXT_BYTES = 20_000_000
MAX_DEPTH = 100
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16le",
    codecs.BOM_UTF16_BE: "utf-16be",
}


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class TextFile:
    def __init__(
        self,
        content: bytes,
        name: str,
        encoding: Encoding,
        declared: str | None = None,
        limit: int = MAX_TEXT_BYTES,
    ) -> None:
        """It is saved in the encoding of its byte order mark, the `declared` one, or UTF-8."""
        if len(content) > limit:
            raise UserError(f"{name} is larger than the limit of {limit:,} bytes")
        self._mark = next(filter(content.startswith, _MARKS), b"")
        known = _MARKS.get(self._mark) or declared
        self._codec = look_up(known or "utf-8").codec_info
        own, general = encodings_of(name, encoding)
        text = _decoded(content, known or own or "utf-8")
        if general and not known and (text is None or "\0" in text):
            text = _decoded(content, general)
        if text is None or "\0" in text:
            # The reader of lines says where the trouble is, and which option mends it.
            sum(1 for _ in stream_lines(io.BytesIO(content), name, known or encoding))
            raise UserError(f"{name} is not text: it holds a null character")
        both = text.count("\r\n")
        ends = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
        self._line_end = max(ends, key=ends.__getitem__)
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")

    def content(self) -> bytes:
        text = self.text.replace("\n", self._line_end)
        # Only XML and HTML declare encodings that lack characters.
        return self._mark + self._codec.encode(text, "xmlcharrefreplace")[0]


def edited(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """The text from `start` to `end`. Insertions at one position keep their order."""
    runs: list[str] = []
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        runs += text[start : edit.start], edit.text
        start = max(start, edit.end)
    return "".join(runs) + text[start:end]


def error_at(name: str, text: str, position: int, problem: str) -> UserError:
    line = text.count("\n", 0, position) + 1
    return UserError(f"{name}, line {line}: {problem}")


def check_depth(depth: int, name: str) -> None:
    if depth > MAX_DEPTH:
        raise UserError(f"{name} is nested deeper than the limit of {MAX_DEPTH}")


def _decoded(content: bytes, encoding: str) -> str | None:
    try:
        return webencodings.decode(content, look_up(encoding), errors="strict")[0]
    except UnicodeError:
        return None
