"""The one reader of text files. Only LF ends a line, so parallel files stay in step."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

import webencodings

from tfnmt.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"


def read_lines(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[str]:
    """Yields each line of a file, or of standard input for "-", as soon as it has arrived.

    The file may be gzipped. A byte order mark overrules `encoding`, which defaults to UTF-8.
    """
    if path == "-":
        yield from stream_lines(sys.stdin.buffer, "standard input", encoding)
        return
    try:
        stream = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    with stream:
        yield from stream_lines(stream, os.fspath(path), encoding)


def stream_lines(
    stream: BinaryIO, name: str, encoding: str | None = None, *, any_line_end: bool = False
) -> Iterator[str]:
    """`read_lines` for an open stream, which messages call `name`.

    With `any_line_end`, a lone CR ends a line too: right for a file that has no partner.
    """
    line_ends = io.IncrementalNewlineDecoder(None, translate=any_line_end)
    decoder = webencodings.IncrementalDecoder(_look_up(encoding or "utf-8"), errors="strict")
    count = 0
    unfinished = ""
    for chunk in _chunks(stream, name):
        # The decoder waits for three bytes, in case they are a mark; a typed "a\n" must not wait.
        final = not chunk or (decoder.encoding is None and chunk.endswith(b"\n"))
        try:
            text = decoder.decode(chunk, final)
        except UnicodeDecodeError as error:
            codec = decoder.encoding.codec_info.name
            before = error.object[: error.start].decode(codec, "replace")
            number = count + before.count("\n") + 1
            raise UserError(
                f"{name}, line {number}: not valid {codec.upper()} text; name the file's "
                "encoding with --encoding (such as --encoding latin-1), or save it as UTF-8"
            ) from None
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


def _look_up(encoding: str) -> webencodings.Encoding:
    try:
        "\n".encode(encoding)  # also refuses codecs that are not for text, such as "hex"
    except (LookupError, ValueError):
        raise UserError(f"unknown encoding {encoding!r}; try latin-1, gb18030 or utf-16") from None
    codec = codecs.lookup(encoding)
    # The web's table reads Latin-1 as Windows-1252, which is what such files really hold.
    return webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)


def _chunks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """Yields the uncompressed bytes as they come, and then one empty chunk."""
    buffered = (
        stream
        if isinstance(stream, io.BufferedReader)
        else io.BufferedReader(cast(io.RawIOBase, stream))
    )
    try:
        head = buffered.peek(len(_GZIP_MAGIC))
        source = gzip.GzipFile(fileobj=buffered) if head.startswith(_GZIP_MAGIC) else buffered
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
            "if it is UTF-16, pass --encoding utf-16le or --encoding utf-16be"
        )
    # Files joined with `cat` keep their byte order marks, at the start of a line.
    return line.rstrip("\r").lstrip("\ufeff")
