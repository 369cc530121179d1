"""A resource file's entries, with their positions in its text."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tfnmt.files.documents.passage import Passage
from tfnmt.files.documents.resources.plurals import CATEGORIES, plural_sources
from tfnmt.files.documents.text_file import Edit, edited

_MAX_INDENT = 1000
_PLURAL_KEY = re.compile(rf"(?s)(|.+_)({'|'.join(CATEGORIES)})")


class PluralForm(NamedTuple):
    group: str  # what it shares with the other forms beside it
    category: str
    position: int  # of the category's name


@dataclass(eq=False)
class Node:
    key: str
    start: int
    end: int
    value: Passage | None = None  # None for a group, and for what is not to be translated
    children: list["Node"] = field(default_factory=list)
    is_list: bool = False  # Its children are known by their positions.
    is_empty: bool = False  # It waits for a translation.
    plural: PluralForm | None = None
    lead: int | None = None  # the start of the comment above it
    tail: int | None = None  # the end of the comment beside it
    separator: str = ""  # between it and the next, besides the space
    indent: str | None = None  # None if its neighbours stand on the same line

    @property
    def joint(self) -> str:
        return self.separator + (" " if self.indent is None else f"\n{self.indent}")

    def values(self, path: str = "") -> Iterator[tuple[str, Passage]]:
        """By their keys, joined with slashes."""
        if self.value:
            yield path, self.value
        for child in self.children:
            key = child.key.replace("\\", "\\\\").replace("/", "\\/")
            yield from child.values(f"{path}/{key}" if path else key)

    def groups(self) -> Iterator["Node"]:
        if self.children:
            yield self
        for child in self.children:
            yield from child.groups()


def indent_at(text: str, position: int) -> str | None:
    """None unless only spaces come before it on its line."""
    before = text[max(0, position - _MAX_INDENT) : position].rpartition("\n")[2]
    return None if before.strip() else before


def find_plurals(group: Node, text: str) -> None:
    """Marks Rails's `one` and `other`, and i18next's `key_one` and `key_other`."""
    families = defaultdict[str, dict[str, Node]](dict)
    for child in group.children:
        if child.value and (found := _PLURAL_KEY.fullmatch(child.key)):
            families[found[1]][found[2]] = child
    for prefix, forms in families.items():
        has_strangers = not prefix and len(forms) < len(group.children)
        if "other" not in forms or len(forms) < 2 or has_strangers:
            continue
        other = forms["other"]
        has_count = "count" in text[other.start : other.end] or "ordinal" in prefix
        if has_count or forms.keys() <= {"zero", "one", "other"}:  # not step_one, step_two
            for category, node in forms.items():
                if (position := text.find(node.key, node.start, node.end)) >= 0:
                    node.plural = PluralForm(prefix, category, position + len(prefix))


def plural_edits(group: Node, text: str, language: str | None) -> Iterator[Edit]:
    """Copy and drop forms, until the plurals in `group` have those of `language`."""
    families = defaultdict[str, dict[str, Node]](dict)
    for child in group.children:
        if child.plural and child.value:
            families[child.plural.group][child.plural.category] = child
    following = dict(itertools.pairwise(group.children))
    preceding = {after: before for before, after in following.items()}
    for name, forms in families.items():
        texts = {category: node.value.plain for category, node in forms.items() if node.value}
        sources = plural_sources(texts, language, name.endswith("_ordinal_"))
        added = ""
        for category, source in sources.items():
            copy = _renamed(forms[source], category, text)
            if node := forms.get(category):
                yield Edit(node.start, node.end, added + copy)
            added = "" if node else added + copy + forms[source].joint
        for node in (forms[category] for category in forms.keys() - sources.keys()):
            if node.start < forms["other"].start:
                yield Edit(node.start, following[node].start, "")
            else:
                yield Edit(preceding[node].end, node.end, "")


def _renamed(node: Node, category: str, text: str) -> str:
    assert node.plural
    start = node.plural.position
    edit = Edit(start, start + len(node.plural.category), category)
    return edited(text, [edit], node.start, node.end)
