"""Fills in documents with a translator whose results are known."""

import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tfnmt.files.documents.filling import fill_document, read_document
from tfnmt.files.documents.review import review_name
from tfnmt.text.rules.checks import Review

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")


def shouted(text):
    """In capitals but for tags and fields, and with a full stop, as a model of captions ends."""
    parts = re.split(r"(<[^<>]*>|\{[^{}]*\})", text)
    parts[::2] = map(str.upper, parts[::2])
    return "".join(parts).strip().rstrip(".") + "."


def capitals(text):
    """But for tags, entities, fields and the syntax of ICU messages."""
    icu = r"\{\w+, ?(?:plural|select\w*),\s*=?\w+ ?\{|\} ?=?\w+ ?\{"
    runs = re.split(rf"(<[^<>]*>|&\w+;|{icu}|\{{\w*\}}|%[\d$#l]*(?:@\w+@|[ds@]))", text)
    runs[::2] = map(str.upper, runs[::2])
    return "".join(runs)


class FakeTranslator:
    def __init__(self, function=shouted, languages=()):
        self.function, self.languages, self.asked = function, languages, []

    def translate(self, lines, to=None):
        self.asked += [(line, to) for line in lines]
        return list(map(self.function, lines))

    def memory_for(self, to):
        return None

    def stream_reviews(self, lines, live, to):
        return (Review(text, 0, (), 0) for text in self.translate(lines, to))


def fill(text, name, translator=None, to=None, output=None, encoding=None):
    content = text if isinstance(text, bytes) else text.encode()
    document = read_document(io.BytesIO(content), name, encoding, output)
    return fill_document(document, translator or FakeTranslator(), to)


def fill_file(text, name, output, translator=None, to=None):
    """Saves the result and its review file, as the command does."""
    result = fill(text, name, translator or FakeTranslator(capitals), to, output)
    output.parent.mkdir(exist_ok=True)
    output.write_bytes(result.content)
    Path(review_name(str(output))).write_bytes(result.review)
    return result


def records(output):
    lines = map(json.loads, Path(review_name(str(output))).read_bytes().splitlines())
    return {line["key"]: line for line in lines if "key" in line}


def compiled_by_msgfmt(content):
    done = subprocess.run(
        ["msgfmt", "-c", "--use-fuzzy", "-o", "-", "-"], input=content, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode() + content.decode()
    return io.BytesIO(done.stdout)
