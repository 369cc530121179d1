"""The one reader of text files. Only LF ends a line, so parallel files stay in step."""

import codecs
import gzip
import io
import os
import shlex
import sys
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

import webencodings

from tfnmt.errors import UserError
from tfnmt.text.encodings import STANDARD_INPUT, Encoding, encodings_of, look_up

MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_BYTES = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_lines(path: str | os.PathLike[str], encoding: Encoding = None) -> Iterator[str]:
    """Yields each line of a file, or of standard input for "-", as soon as it has arrived.

    The file may be gzipped. A byte order mark overrules `encoding`, which defaults to UTF-8.
    """
    if path == "-":
        yield from stream_lines(sys.stdin.buffer, STANDARD_INPUT, encoding)
        return
    try:
        stream = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    with stream:
        yield from stream_lines(stream, os.fspath(path), encoding)


def stream_lines(
    stream: BinaryIO, name: str, encoding: Encoding = None, *, any_line_end: bool = False
) -> Iterator[str]:
    """`read_lines` for an open stream, which messages call `name`.

    With `any_line_end`, a lone CR ends a line too: right for a file that has no partner.
    """
    line_ends = io.IncrementalNewlineDecoder(None, translate=any_line_end)
    decoder = _Decoder(name, encoding)
    count = 0
    unfinished = ""
    for chunk in _chunks(stream, name):
        text = decoder.decode(chunk, count)
        text = line_ends.decode(text, not chunk)
        *lines, unfinished = (unfinished + text).split("\n")
        for line in lines:
            count += 1
            yield _checked(line, name, count)
        if len(unfinished) > MAX_LINE_CHARACTERS + 1:  # the CR of a CRLF is not counted
            break
    if count == 0 and "\r" in unfinished.rstrip("\r"):
        raise UserError(
            f"{name} has carriage returns (CR) but no line feed (LF); "
            "save it with LF or CRLF line ends"
        )
    if unfinished:
        yield _checked(unfinished, name, count + 1)


class _Decoder:
    """One --encoding serves all of a command's files, so it must leave the UTF-8 ones alone."""

    def __init__(self, name: str, encoding: Encoding) -> None:
        own, self._unless_utf8 = encodings_of(name, encoding)
        self._name, self._is_ascii, self._start = name, True, b""
        self._decoder = webencodings.IncrementalDecoder(look_up(own or "utf-8"), errors="strict")

    def decode(self, chunk: bytes, lines_before: int) -> str:
        self._start = (self._start + chunk[:3])[:3]
        is_marked = self._start.startswith(_BYTE_ORDER_MARKS)
        other = self._unless_utf8 if self._is_ascii and not is_marked else None
        # UTF-16 and ISO 2022 can pass for ASCII.
        if other and chunk.isascii() and (b"\0" in chunk or b"\x1b$" in chunk):
            return self._switch(other, chunk, lines_before)
        # The decoder waits for three bytes, in case they are a mark; a typed "a\n" must not wait.
        final = not chunk or (self._decoder.encoding is None and chunk.endswith(b"\n"))
        try:
            text = self._decoder.decode(chunk, final)
        except UnicodeDecodeError as error:
            codec = self._decoder.encoding.codec_info.name
            is_utf8 = codec == "utf-8" and (not self._is_ascii or is_mostly_utf8(error.object))
            if other and not is_utf8:
                return self._switch(other, error.object, lines_before, final=not chunk)
            before = error.object[: error.start].decode(codec, "replace")
            number = lines_before + before.count("\n") + 1
            advice = (
                ", unlike the rest of the file; mend that line"
                if is_utf8 or is_marked
                else f"; name the file's encoding, as in {_option('latin-1', self._name)}, "
                "or save it as UTF-8"
            )
            raise UserError(
                f"{self._name}, line {number}: not valid {codec.upper()} text{advice}"
            ) from None
        self._is_ascii &= text.isascii()
        return text

    def _switch(self, encoding: str, data: bytes, lines_before: int, final: bool = False) -> str:
        self._decoder = webencodings.IncrementalDecoder(look_up(encoding), errors="strict")
        self._unless_utf8 = None
        text = self.decode(data, lines_before)
        return text + self.decode(b"", lines_before) if final else text


def is_mostly_utf8(data: bytes) -> bool:
    """Reading such a file in another encoding would damage more lines than it mends."""
    lines = [line.decode(errors="replace") for line in data.split(b"\n") if not line.isascii()]
    return 2 * sum("\ufffd" in line for line in lines) < len(lines)


def _option(encoding: str, name: str) -> str:
    return "--encoding " + shlex.quote(f"{encoding}:{'-' if name == STANDARD_INPUT else name}")


def _chunks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """Yields the uncompressed bytes as they come, and then one empty chunk."""
    buffered = (
        stream
        if isinstance(stream, io.BufferedReader)
        else io.BufferedReader(cast(io.RawIOBase, stream))
    )
    try:
        head = buffered.peek(len(GZIP_MAGIC))
        source = gzip.GzipFile(fileobj=buffered) if head.startswith(GZIP_MAGIC) else buffered
        # A terminal reports its end once only, so an empty `head` is not followed by a read.
        while head and (chunk := source.read1(_CHUNK_BYTES)):
            yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name} is a damaged or incomplete gzip file: {error}") from None
    finally:
        if buffered is not stream:
            buffered.detach()  # or it would close the caller's stream
    yield b""


def _checked(line: str, name: str, number: int) -> str:
    if len(line.removesuffix("\r")) > MAX_LINE_CHARACTERS:
        raise UserError(
            f"{name}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
        )
    # Unmarked UTF-16 can be valid UTF-8, with a NUL beside every letter.
    if number == 1 and line.count("\0") > max(1, len(line) // 4):
        raise UserError(
            f"{name} is full of NUL bytes, so it is not UTF-8 text; "
            f"if it is UTF-16, pass {_option('utf-16le', name)}, or the same with utf-16be"
        )
    # Files joined with `cat` keep their byte order marks, at the start of a line.
    return line.rstrip("\r").lstrip("\ufeff")
