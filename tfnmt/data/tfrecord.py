"""TFRecord framing: a length and its checksum, then the bytes and theirs."""

import functools
import struct
from collections.abc import Iterator
from typing import BinaryIO

import google_crc32c

from tfnmt.errors import UserError


def frame_tfrecord(record: bytes) -> bytes:
    length = struct.pack("<Q", len(record))
    return b"".join((length, _checksum(length), record, _checksum(record)))


def read_tfrecords(stream: BinaryIO, name: str) -> Iterator[bytes]:
    while header := stream.read(12):
        if (length := _checked_length(header)) is not None:
            record = stream.read(length)
            if stream.read(4) == _checksum(record):
                yield record
                continue
        raise UserError(f"{name} is damaged; delete its folder and prepare the data again")


@functools.lru_cache(4096)  # Records have few different lengths.
def _checked_length(header: bytes) -> int | None:
    return int.from_bytes(header[:8], "little") if header[8:] == _checksum(header[:8]) else None


def _checksum(content: bytes) -> bytes:
    crc = google_crc32c.value(content)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)
