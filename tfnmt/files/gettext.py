"""Reads gettext catalogues: PO files, and the MO files compiled from them."""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import PurePath

import polib

from tfnmt.errors import UserError
from tfnmt.files.entries import SOURCE, TARGET, Entry, Opened
from tfnmt.text.languages import is_code, plain_code
from tfnmt.text.lines import stream_lines

MAX_CATALOGUE_BYTES = 200_000_000
CHARSET = re.compile(rb'(?i)("Content-Type:[^"]*charset=)([\w-]+)')


def read_po(file: Opened) -> Iterator[Entry]:
    content = whole_catalogue(file)
    lines = po_lines(content, file.name, file.encoding)
    return _entries(parse_po(lines, file.name), file.name)


def read_mo(file: Opened) -> Iterator[Entry]:
    try:
        return _entries(polib.mofile(whole_catalogue(file)), file.name)
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise UserError(f"{file.name} is not a valid MO file: {error}") from None


def installed_language(name: str) -> str | None:
    """The language in a path such as locale/de/LC_MESSAGES/app.mo, by which gettext finds it."""
    parts = PurePath(name).parts
    return plain_code(parts[-3]) if len(parts) > 2 and parts[-2] == "LC_MESSAGES" else None


def whole_catalogue(file: Opened) -> bytes:
    content = file.stream.read(MAX_CATALOGUE_BYTES + 1)
    if len(content) > MAX_CATALOGUE_BYTES:
        raise UserError(f"{file.name} is larger than the limit of {MAX_CATALOGUE_BYTES:,} bytes")
    return content


def po_lines(content: bytes, name: str, encoding: str | None) -> list[str]:
    """Decoded as the header says, unless `encoding` is given."""
    declared = match[2].decode() if (match := CHARSET.search(content)) else "utf-8"
    declared = "utf-8" if declared.lower() in ("charset", "ascii", "us-ascii") else declared
    return list(stream_lines(io.BytesIO(content), name, encoding or declared, any_line_end=True))


def parse_po(lines: list[str], name: str) -> polib.POFile:
    try:
        return polib.pofile(_Lines("\n".join(lines) + "\n"), encoding="utf-8")
    except OSError as error:
        reason = re.search(r"\(line \d+\).*", str(error))
        raise UserError(f"{name} is not a valid PO file {reason[0] if reason else ''}") from None


def declared_language(catalogue: polib.POFile | polib.MOFile) -> str:
    code = catalogue.metadata.get("Language", "")
    return plain_code(code) if is_code(code) else ""


class _Lines(str):
    """polib would also end a line at U+2028 and its like."""

    def splitlines(self, keepends: bool = False) -> list[str]:
        return self.split("\n")


def _entries(catalogue: polib.POFile | polib.MOFile, name: str) -> Iterator[Entry]:
    target = installed_language(name) or declared_language(catalogue) or TARGET
    source = plain_code(catalogue.metadata.get("X-Source-Language", "")) or "en"
    source = SOURCE if source in (target, "c") else source
    for number, message in enumerate(catalogue, 1):
        if message.obsolete or not message.msgid:
            continue
        pairs = [(message.msgid, message.msgstr)]
        if forms := [text for _, text in sorted(message.msgstr_plural.items())]:
            # A language with one form uses it for the plural.
            pairs = [(message.msgid, forms[0])] * (len(forms) > 1)
            pairs.append((message.msgid_plural, forms[min(len(forms), 2) - 1]))
        is_fuzzy = "fuzzy" in getattr(message, "flags", ())
        for text, translation in pairs:
            yield Entry({source: text, target: translation}, f"entry {number}", is_fuzzy)
