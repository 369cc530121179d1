"""Fills in documents with a translator whose results are known."""

import io
import re
import shutil
import subprocess

import pytest

from tfnmt.files.documents.filling import fill_document, read_document

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")


def shouted(text):
    """In capitals but for tags and fields, and with a full stop, as a model of captions ends."""
    parts = re.split(r"(<[^<>]*>|\{[^{}]*\})", text)
    parts[::2] = map(str.upper, parts[::2])
    return "".join(parts).strip().rstrip(".") + "."


class FakeTranslator:
    def __init__(self, function=shouted, languages=()):
        self.function, self.languages, self.asked = function, languages, []

    def translate(self, lines, to=None):
        self.asked += [(line, to) for line in lines]
        return list(map(self.function, lines))


def fill(text, name, translator=None, to=None, output=None, encoding=None):
    content = text if isinstance(text, bytes) else text.encode()
    document = read_document(io.BytesIO(content), name, encoding, output)
    return fill_document(document, translator or FakeTranslator(), to)


def compiled_by_msgfmt(content):
    done = subprocess.run(
        ["msgfmt", "-c", "--use-fuzzy", "-o", "-", "-"], input=content, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode() + content.decode()
    return io.BytesIO(done.stdout)
