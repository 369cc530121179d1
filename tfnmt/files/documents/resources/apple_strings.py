"""Apple's .strings files."""

import re

from tfnmt.files.documents.passage import Passage, Run, joined
from tfnmt.files.documents.resources.escapes import escaped, unescaped
from tfnmt.files.documents.resources.resource import Resource
from tfnmt.files.documents.resources.tree import Node
from tfnmt.files.documents.resources.values import value_runs
from tfnmt.files.documents.text_file import error_at

_COMMENT = r"/\*(?s:.*?)\*/|//.*"
_GAP = rf"(?:\s|{_COMMENT})*+"
_STRING = r'"(?:[^"\\]|\\[\s\S])*+"|[\w$/:.-]++'
# An entry without a value has its key as the value.
_ENTRY = re.compile(
    rf"(?:\s|(?P<comment>{_COMMENT}))*+(?P<key>{_STRING}){_GAP}"
    rf"(?:={_GAP}(?P<value>{_STRING}){_GAP})?(?P<end>;)(?:[ \t]*(?:{_COMMENT}))?"
)


class AppleStrings(Resource):
    is_flat = True

    def parse(self, text: str) -> Node:
        root, position = Node("", 0, len(text)), 0
        while entry := _ENTRY.match(text, position):
            node = Node(_read(entry["key"]), entry.start("key"), entry.end("end"), indent="")
            node.tail = position = entry.end()
            node.lead = entry.start("comment") if entry["comment"] else None
            value = _read(entry["value"] or entry["key"])
            node.is_empty = not value
            if value.strip() and entry["value"]:
                node.value = Passage(*entry.span("value"), value_runs(value), _quoted)
            elif value.strip():
                node.value = Passage(*entry.span("end"), value_runs(value), _assigned)
            root.children.append(node)
        rest = re.compile(_GAP).match(text, position)
        if rest and rest.end() < len(text):
            raise error_at(self.name, text, rest.end(), 'expected an entry such as "key" = "text";')
        return root


def _read(string: str) -> str:
    return unescaped(string[1:-1]) if string.startswith('"') else string


def _quoted(runs: list[Run]) -> str:
    return '"' + escaped(joined(runs, str), '"', letter="U") + '"'


def _assigned(runs: list[Run]) -> str:
    return f" = {_quoted(runs)};"
