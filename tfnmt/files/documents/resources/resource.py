"""What all resource formats share: the source file is the template of its translation."""

import abc
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

from tfnmt.errors import UserError
from tfnmt.files.documents.document import Counts, Translate, spelt_code
from tfnmt.files.documents.passage import Passage
from tfnmt.files.documents.resources.locales import language_in_path
from tfnmt.files.documents.resources.tree import Node, plural_edits
from tfnmt.files.documents.resources.values import translated_values
from tfnmt.files.documents.review import MACHINE, NOBODY, Record, Review, Reviewed
from tfnmt.files.documents.text_file import Edit, TextFile, edited
from tfnmt.text.encodings import Encoding


class Declaration(NamedTuple):
    """Where a file names its own language."""

    start: int
    end: int
    language: str


class Addition(NamedTuple):
    """A stretch of the template that goes into an earlier translation."""

    at: Edit  # Its text comes before the stretch.
    node: Node
    start: int
    indent: str | None
    after: str = ""


class Resource(Reviewed, abc.ABC):
    is_java = False
    is_flat = False  # Nothing encloses its entries.

    def __init__(self, content: bytes, name: str, encoding: Encoding = None) -> None:
        self.name, self.review = name, Review()
        self._source_name = name
        self._earlier: Self | None = None
        self.file = self.decoded(content, encoding)
        self._read(self.file.text)

    def decoded(self, content: bytes, encoding: Encoding) -> TextFile:
        return TextFile(content, self.name, encoding)

    @abc.abstractmethod
    def parse(self, text: str) -> Node:
        """Also sets `declaration`, if the file names its language."""

    def spelt_language(self, language: str) -> str:
        return spelt_code(language, "-")

    @property
    def language(self) -> str:
        return self.declaration.language if self.declaration else language_in_path(self.name)

    def merge(self, earlier: Self) -> None:
        self._earlier = earlier

    def languages(self) -> list[str]:
        earlier = self._earlier
        if earlier and earlier.declaration and not self._is_copy(earlier):
            return [earlier.language]
        language = language_in_path(self.name)
        return ["" if language == language_in_path(self._source_name) else language]

    def fill(self, declared: str, language: str | None, translate: Translate) -> Counts:
        """An earlier translation stays as it is, and gains the entries that it lacks."""
        earlier = self._earlier and not self._is_copy(self._earlier) and self._earlier
        self._become_template(declared or language)
        text, sources = self.file.text, dict(self.root.values())
        kept = {key: value.plain for key, value in earlier.root.values()} if earlier else {}
        additions = None
        if earlier and earlier.root.children:
            self._empty_stand_ins(earlier.root, kept)
            additions = list(_additions(self.root, earlier.root, text))
        nodes = [self.root] if additions is None else [addition.node for addition in additions]
        missing = [value for node in nodes for _, value in node.values()]
        written = self._translated(missing, declared or language, translate)

        def edits(node: Node) -> Iterator[Edit]:
            values = (value for _, value in node.values())
            return (Edit(v.start, v.end, raw) for v in values if (raw := written[v]))

        if earlier and additions is not None:
            result = _merged(earlier.file.text, text, additions, edits)
            self.file = earlier.file
        else:
            comments = earlier.file.text.strip() if earlier and self.is_flat else ""
            result = f"{comments}\n" * (comments not in text) + edited(text, edits(self.root))
        translations = self._read_back(result, kept)
        records = {key: r for key, r in self.review.records.items() if key in translations}
        for key, source in sources.items():
            if source in written and key in translations:
                author = MACHINE if written[source] else NOBODY
                records[key] = Record(key, author, source.plain, translations[key])
            elif key in translations:
                records[key] = self.review.kept(key, source.plain, translations[key])
        self.review.records = records
        failed = sum(raw is None for raw in written.values())
        return Counts(len(written) - failed, failed)

    def content(self) -> bytes:
        return self.file.content()

    def _read(self, text: str) -> None:
        self.declaration: Declaration | None = None
        self.file.text, self.root = text, self.parse(text)

    def _is_copy(self, earlier: Self) -> bool:
        """Whether someone has copied the source to start its translation."""
        ours, theirs = ([(k, v.plain) for k, v in each.root.values()] for each in (self, earlier))
        is_same = earlier.file.text == self.file.text or (ours == theirs and len(ours) > 10)
        return is_same and not self.review.records

    def _become_template(self, language: str | None) -> None:
        """Gives the source the name and the plural forms of `language`."""
        text = self.file.text
        edits = [edit for node in self.root.groups() for edit in plural_edits(node, text, language)]
        if self.declaration:
            if not language:
                raise UserError(f"{self.name} must name its language; give its code with --to")
            edits.append(Edit(*self.declaration[:2], self.spelt_language(language)))
        if (template := edited(text, edits)) != text:
            self._read(template)

    def _empty_stand_ins(self, root: Node, kept: dict[str, str]) -> None:
        """What failed the last time is tried again."""
        failed = set()
        for key, value in root.values():
            if self.review.kept(key, "", value.plain).by == NOBODY:
                failed.add(value)
                kept.pop(key, None)
        for node in (child for group in root.groups() for child in group.children):
            node.is_empty |= node.value in failed

    def _translated(
        self, values: list[Passage], language: str | None, translate: Translate
    ) -> dict[Passage, str | None]:
        texts = translated_values([v.text for v in values], language, translate, self.is_java)
        return {
            value: text and value.written(text, self.file.text[value.start : value.end], {})
            for value, text in zip(values, texts, strict=True)
        }

    def _read_back(self, text: str, kept: dict[str, str]) -> dict[str, str]:
        """Two files of one format may still be laid out in ways that do not mix."""
        problem = UserError(
            f"{self.name} is laid out so differently from {self._source_name} that its missing "
            "entries cannot be added; choose another name for the output"
        )
        try:
            self._read(text)
        except UserError:
            raise problem from None
        translations = {key: value.plain for key, value in self.root.values()}
        if not kept.items() <= translations.items():
            raise problem
        return translations


def _additions(node: Node, old: Node, text: str) -> Iterator[Addition]:
    """Each entry that `old` lacks goes after the one that it follows in the template."""
    existing = {child.key: child for child in old.children}
    before = None
    for child in node.children:
        has_text = any(child.values())
        if found := existing.get(child.key):
            before = found
            if found.is_empty and has_text:
                yield Addition(Edit(found.start, found.end, ""), child, child.start, found.indent)
            elif found.children and found.is_list == child.is_list:
                yield from _additions(child, found, text)
        elif has_text or node.is_list:
            start = child.start if child.lead is None else child.lead
            if before is None:
                first = old.children[0]
                position = first.start if first.lead is None else first.lead
                yield Addition(
                    Edit(position, position, ""), child, start, first.indent, first.joint
                )
                continue
            joint, position = before.joint, before.tail or before.end
            if text[max(0, start - 80) : start].rstrip(" \t").endswith("\n\n"):
                joint = joint.replace("\n", "\n\n")
            yield Addition(Edit(position, position, joint), child, start, before.indent)


def _merged(
    earlier: str, template: str, additions: list[Addition], edits: Callable[[Node], Iterator[Edit]]
) -> str:
    insertions = []
    for at, node, start, indent, after in additions:
        text = edited(template, edits(node), start, node.end)
        if indent is not None and node.indent is not None and indent != node.indent:
            text = re.sub(f"\n{node.indent}(?!\n)", f"\n{indent}", text)
        insertions.append(at._replace(text=at.text + text + after))
    return edited(earlier, insertions)
