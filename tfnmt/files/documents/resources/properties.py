"""Java's .properties files."""

import codecs
import re
from typing import Self

import javaproperties

from tfnmt.files.documents.passage import Passage, Run, joined
from tfnmt.files.documents.resources.escapes import escaped, whole_characters
from tfnmt.files.documents.resources.resource import Resource
from tfnmt.files.documents.resources.tree import Node
from tfnmt.files.documents.resources.values import value_runs
from tfnmt.files.documents.text_file import TextFile, error_at
from tfnmt.text.encodings import Encoding, encodings_of

_MAX_CONTINUED_LINES = 1000
_SPACE = r"(?:[ \t\f]|\\\n)*+"
_BEFORE_VALUE = re.compile(rf"{_SPACE}(?:\\\n{_SPACE}|\\.|[^ \t\f\n=:\\])*+{_SPACE}[=:]?{_SPACE}")


class JavaProperties(Resource):
    is_java = is_flat = True

    def decoded(self, content: bytes, encoding: Encoding) -> TextFile:
        """Like Java, it reads what is not UTF-8 as Latin-1."""
        own, general = encodings_of(self.name, encoding)
        try:
            content.decode()
        except UnicodeError:
            # Older Java reads nothing else, so the file must stay in it.
            declared = None if own or general else "latin-1"
            self._is_utf8 = not declared
            return TextFile(content, self.name, encoding, declared)
        self._is_utf8 = not content.removeprefix(codecs.BOM_UTF8).isascii()
        return TextFile(content, self.name, encoding)

    def merge(self, earlier: Self) -> None:
        super().merge(earlier)
        self._is_utf8 = earlier._is_utf8

    def parse(self, text: str) -> Node:
        for lines in re.finditer(r"(?m)^(?:.*\\\n)++", text):
            if lines[0].count("\n") > _MAX_CONTINUED_LINES:
                problem = f"a value runs over more than the limit of {_MAX_CONTINUED_LINES} lines"
                raise error_at(self.name, text, lines.start(), problem)
        root, start, comment = Node("", 0, len(text)), 0, None
        try:
            for line in javaproperties.parse(text):
                if isinstance(line, javaproperties.KeyValue):
                    root.children.append(self._entry(line, start, comment))
                is_comment = isinstance(line, javaproperties.Comment)
                comment = (start if comment is None else comment) if is_comment else None
                start += len(line.source)
        except javaproperties.InvalidUEscapeError as error:
            raise error_at(self.name, text, start, str(error)) from None
        return root

    def _entry(self, line: javaproperties.KeyValue, start: int, comment: int | None) -> Node:
        end = start + len(line.source_stripped)
        node = Node(line.key, start, end, lead=comment, indent="", is_empty=not line.value)
        before = _BEFORE_VALUE.match(line.source)
        if before and line.value.strip():
            runs = value_runs(whole_characters(line.value))
            node.value = Passage(start + before.end(), end, runs, self._written)
        return node

    def _written(self, runs: list[Run]) -> str:
        """Every Java reads escapes, so only a file that is plainly UTF-8 gets other letters."""
        text = escaped(joined(runs, str), numbered="" if self._is_utf8 else "\x80-\U0010ffff")
        return re.sub("^(?=[ =:])", r"\\", text)
