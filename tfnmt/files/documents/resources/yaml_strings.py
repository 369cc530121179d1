"""Nested YAML, as Rails and Symfony use it. Only the parser's events are read, so no alias is
expanded and no object is built."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any

import yaml

from tfnmt.errors import UserError
from tfnmt.files.documents.document import spelt_code
from tfnmt.files.documents.passage import Passage, Run, joined
from tfnmt.files.documents.resources.escapes import escaped, whole_characters
from tfnmt.files.documents.resources.locales import language_in_key
from tfnmt.files.documents.resources.resource import Declaration, Resource
from tfnmt.files.documents.resources.tree import Node, find_plurals
from tfnmt.files.documents.resources.values import value_runs
from tfnmt.files.documents.text_file import check_depth, error_at

# Ruby's parser allows `[:day, :month]`. PyYAML reads it with another sign for the colon.
_SYMBOL_IN_FLOW, _COLON = re.compile(r"(?:(?<=[\[,])|(?<=[\[,] )):(?=\w+ *[,\]])"), "\ufdd0"
_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)*+")
_IN_BLOCKS = re.compile(r"[,?\[\]{}]|^:")
_COMMENT_BESIDE = re.compile(r"[ \t]+#.*")
_COMMENTS_ABOVE = re.compile(r"(?m)^ *(#.*\n(?: *#.*\n)*+ *)\Z")


class NestedYaml(Resource):
    def parse(self, text: str) -> Node:
        self._text, self._anchors = text, set[str]()
        events = yaml.parse(_SYMBOL_IN_FLOW.sub(_COLON, text), yaml.SafeLoader)
        try:
            documents = [
                self._node("", None, next(events), events, 0)
                for event in events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            position = mark.index if mark else getattr(error, "position", 0)
            problem = getattr(error, "problem", None) or "a character that it does not allow"
            raise error_at(self.name, text, position, f"not YAML ({problem})") from None
        if len(documents) > 1:
            raise UserError(f"{self.name} holds several YAML documents; save each as a file")
        root = documents[0] if documents else Node("", 0, 0)
        if len(root.children) == 1 and not (top := root.children[0]).value:
            # Rails puts everything under the language's code.
            spelt = re.compile(r"""["']?[\w-]+["']?""").match(text, top.start)
            if spelt and (language := language_in_key(top.key, self.name)):
                self.declaration, root = Declaration(*spelt.span(), language), top
        for group in root.groups():
            find_plurals(group, text)
        return root

    def spelt_language(self, language: str) -> str:
        return '"no"' if language == "no" else spelt_code(language, "-")  # Bare, it means false.

    def _node(self, key: str, start: int | None, event: Any, rest: Iterator, depth: int) -> Node:
        check_depth(depth, self.name)
        node = Node(key, event.start_mark.index if start is None else start, event.end_mark.index)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise error_at(self.name, self._text, node.start, "an alias without its anchor")
            return node
        self._anchors.add(event.anchor)
        if isinstance(event, yaml.ScalarEvent):
            self._read_scalar(node, event)
            return node
        node.is_list = isinstance(event, yaml.SequenceStartEvent)
        while not isinstance(first := next(rest), yaml.CollectionEndEvent):
            before = node.children[-1].end if node.children else event.start_mark.index
            if node.is_list:
                child = self._node(str(len(node.children)), None, first, rest, depth + 1)
            else:
                name = self._node("", None, first, rest, depth + 1)
                key = getattr(first, "value", self._text[name.start : name.end])
                child = self._node(key, name.start, next(rest), rest, depth + 1)
            if event.flow_style:
                child.separator = ","
            else:
                self._lay_out(child, before, node.is_list)
            node.children.append(child)
        is_block = node.children and not event.flow_style
        node.end = node.children[-1].end if is_block else first.end_mark.index
        node.is_empty = not node.children
        return node

    def _lay_out(self, node: Node, before: int, is_item: bool) -> None:
        """For an entry of a block, whose neighbour or parent ends at `before`."""
        text = self._text
        if is_item:
            dash = re.compile(r"(?:[&!]\S*|#.*|\s)*+").match(text, before)
            node.start = dash.end() if dash else node.start
        node.indent = " " * (node.start - text.rfind("\n", 0, node.start) - 1)
        if above := _COMMENTS_ABOVE.search(text, max(before, node.start - 2000), node.start):
            node.lead = above.start(1)
        if beside := _COMMENT_BESIDE.match(text, node.end):
            node.tail = beside.end()

    def _read_scalar(self, node: Node, event: Any) -> None:
        value, text = event.value.replace(_COLON, ":"), self._text
        is_plain = not event.style
        node.is_empty = not value or (is_plain and value in ("~", "null"))
        if not value:
            node.end = max(node.end, node.start)
            return
        skipped = _ANCHOR_AND_TAG.match(text, event.start_mark.index)
        start = skipped.end() if skipped else event.start_mark.index
        raw = text[start : node.end].rstrip()
        node.end = start + len(raw)
        # YAML 1.1 takes a button's Yes or Off for a truth value, and Ruby takes :name for a symbol.
        is_text = not is_plain or value in ("Yes", "No", "On", "Off") or _is_string(value)
        if is_text and value.strip() and event.tag in (None, "!", "tag:yaml.org,2002:str"):
            write = functools.partial(_written, raw, event.style)
            node.value = Passage(start, node.end, value_runs(whole_characters(value)), write)


def _is_string(plain: str) -> bool:
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, plain, (True, False))
    return tag.endswith(":str") and not re.fullmatch(r":\S+", plain)


def _written(source: str, style: str | None, runs: list[Run]) -> str:
    """In the source's style if that can hold the text, and else in double quotes."""
    text = joined(runs, str)
    spelt, ending = "", ""
    if style in ("|", ">"):
        header, _, body = source.partition("\n")
        indent = " " * (len(body.lstrip("\n")) - len(body.lstrip("\n").lstrip(" ")))
        lines = text.rstrip("\n")
        lines = re.sub(r"\n+", "\\g<0>\n", lines) if style == ">" else lines
        spelt = header + "\n" + re.sub(r"(?m)^(?=.)", indent, lines)
        ending = text[len(text.rstrip("\n")) :]
    elif style == "'":
        spelt = "'" + text.replace("'", "''") + "'"
    elif not style and _is_string(text):
        # These signs would end it in a flow, where the source can have had none of them.
        spelt = text * bool(_IN_BLOCKS.search(source) or not _IN_BLOCKS.search(text))
    with contextlib.suppress(yaml.YAMLError):
        events = list(yaml.parse(f"key: {spelt}{ending}", yaml.SafeLoader))
        if [getattr(event, "value", None) for event in events[3:-3]] == ["key", text]:
            return spelt
    return '"' + escaped(text, '"') + '"'
