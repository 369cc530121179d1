"""Nested JSON, as i18next, Vue, FormatJS and browser extensions use it, and Flutter's ARB."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tfnmt.errors import UserError
from tfnmt.files.documents.document import spelt_code
from tfnmt.files.documents.passage import Passage, Run, joined
from tfnmt.files.documents.resources.escapes import whole_characters
from tfnmt.files.documents.resources.resource import Declaration, Resource
from tfnmt.files.documents.resources.tree import Node, find_plurals, indent_at
from tfnmt.files.documents.resources.values import value_runs
from tfnmt.files.documents.text_file import check_depth
from tfnmt.text.languages import plain_code
from tfnmt.text.patterns import compiled

_STRING = r'"(?:[^"\\]|\\.)*+"?'
# Comments, and then commas after the last entry. They are read as spaces, and stay in the file.
_BEYOND_JSON = [
    rf"{_STRING}(*SKIP)(*FAIL)|{pattern}"
    for pattern in (r"//.*|/\*(?s:.*?)(?:\*/|\Z)", r",(?=\s*+[}\]])")
]
_TOKEN = re.compile(_STRING + r"|[{}\[\]]|[^\s,:{}\[\]]+")
_MESSAGES = {"message", "defaultMessage"}


class NestedJson(Resource):
    is_arb = False

    def spelt_language(self, language: str) -> str:
        return spelt_code(language, "_")

    def parse(self, text: str) -> Node:
        root = self._tree(text)
        keys = {child.key for child in root.children}
        if self.is_arb or any(f"@{key}" in keys for key in ("@locale", *keys)):
            return self._without_attributes(root)
        entries = [{field.key: field for field in entry.children} for entry in root.children]
        # In an extension's or FormatJS's file, all but the message is for the translator.
        if all(
            fields.keys() - _MESSAGES <= {"description", "placeholders", "id"}
            and fields.keys() & _MESSAGES
            for fields in entries
        ):
            for field in (f for fields in entries for f in fields.values()):
                if field.key not in _MESSAGES:
                    field.value, field.children = None, []
        for child in root.children:
            if child.key == "$schema":
                child.value = None
        for group in root.groups():
            find_plurals(group, text)
        return root

    def _without_attributes(self, root: Node) -> Node:
        """ARB describes `key` under `@key`, and the file under `@@locale` and the like."""
        for before, node in zip([None, *root.children], root.children, strict=False):
            if node.key == "@@locale" and (code := node.value):
                self.declaration = Declaration(code.start + 1, code.end - 1, plain_code(code.plain))
            if before and node.key == f"@{before.key}":
                before.tail = node.end
                if any(k == "type" and v.plain in ("image", "css") for k, v in node.values()):
                    before.value = None
            if node.key.startswith("@"):
                node.value, node.children = None, []
        return root

    def _tree(self, text: str) -> Node:
        for pattern in _BEYOND_JSON:
            text = compiled(pattern).sub(lambda found: re.sub(".", " ", found[0]), text)
        loaded_json(text, self.name)
        self._escapes_letters = text.isascii() and bool(re.search(r"\\u(?!00[0-7])", text))
        tokens = _TOKEN.finditer(text)
        first = next(tokens)
        return self._node("", first.start(), first, tokens, 0)

    def _node(
        self, key: str, start: int, token: re.Match[str], rest: Iterator[re.Match[str]], depth: int
    ) -> Node:
        """`token` starts its value. The text is known to be valid."""
        check_depth(depth, self.name)
        node = Node(key, start, token.end(), separator=",", indent=indent_at(token.string, start))
        node.is_list, node.is_empty = token[0] == "[", token[0] in ('""', "null")
        if token[0].startswith('"') and (value := json.loads(token[0])).strip():
            node.value = Passage(*token.span(), value_runs(whole_characters(value)), self._quoted)
        elif token[0] in "{[":
            while (first := next(rest))[0] not in "}]":
                name = str(len(node.children)) if node.is_list else json.loads(first[0])
                token = first if node.is_list else next(rest)
                node.children.append(self._node(name, first.start(), token, rest, depth + 1))
            node.end, node.is_empty = first.end(), not node.children
        return node

    def _quoted(self, runs: list[Run]) -> str:
        return json.dumps(joined(runs, str), ensure_ascii=self._escapes_letters)


class Arb(NestedJson):
    is_arb = True


def loaded_json(text: str, name: str) -> Any:
    try:
        return json.loads(text, parse_int=lambda digits: int(digits[:100]))
    except json.JSONDecodeError as error:
        hint = "; JSON Lines are not translated" * (error.msg == "Extra data")
        raise UserError(f"{name}, line {error.lineno}: not JSON ({error.msg}){hint}") from None
    except RecursionError:
        check_depth(len(text), name)
        raise
