"""Takes pairs from an app's resource files: two files matched by key, or a string catalogue."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import webencodings

from tfnmt.errors import UserError
from tfnmt.files.documents.classes import RESOURCES, document_class
from tfnmt.files.documents.formats import HEAD_BYTES, format_by_name, format_of
from tfnmt.files.documents.review import HUMAN, Review, review_name
from tfnmt.files.entries import SOURCE, TARGET, Entry
from tfnmt.files.entry_files import EntryFiles
from tfnmt.files.gettext import whole_catalogue


@dataclass
class ResourcePairs(EntryFiles):
    """`paths` are the translations."""

    sources: dict[str, str] = field(default_factory=dict)  # by translation

    def _entries(self, name: str) -> Iterator[Entry]:
        source, target = self._resource(self.sources[name]), self._resource(name)
        codes = source.language or SOURCE, target.language or TARGET
        if codes[0] == codes[1]:
            raise UserError(f"{source.name} and {name} are both for the language {codes[0]}")
        review, translations = self._review(name), dict(target.root.values())
        for key, value in source.root.values():
            texts, is_fuzzy = (value.text, ""), False
            if found := translations.get(key):
                record = review.kept(key, value.plain, found.plain)
                is_fuzzy = record.by != HUMAN or record.source_is_now is not None
                texts = value.text, found.text
            yield Entry(dict(zip(codes, texts, strict=True)), key, is_fuzzy)

    def _resource(self, name: str) -> Any:
        kind = resource_format(self, name)
        with self.opened(name) as file:
            return document_class(kind)(whole_catalogue(file), name, self.encoding)

    def _review(self, name: str) -> Review:
        try:
            stream = self.files.open(review_name(name))
        except (UserError, OSError):
            return Review()
        with stream:
            return Review(stream.read(), review_name(name))


def as_resource_pairs(files: EntryFiles) -> ResourcePairs | None:
    """None unless it names resource files. Each source is followed by its translation."""
    paths = files.paths
    kinds = [resource_format(files, path) for path in paths]
    if not any(kinds):
        return None
    if len(paths) % 2 or not all(kinds):
        name, kind = next(each for each in zip(paths, kinds, strict=True) if each[1])
        raise UserError(
            f"{name} is {kind} with texts in one language; name such files two by two, each "
            "source and then its translation, apart from files of other formats"
        )
    sources = dict(zip(paths[1::2], paths[::2], strict=True))
    return ResourcePairs(paths[1::2], files.languages, files.encoding, files.files, sources=sources)


def resource_format(files: EntryFiles, name: str) -> str:
    """Empty for any other. Only a name that may be a resource's is opened, which spares pipes."""
    may_be = format_by_name(name) in (*RESOURCES, "XML") or ".arb" in name.lower()
    if not may_be or files.files.inside(name) is not None:
        return ""
    with files.opened(name) as file:
        head = file.stream.read(HEAD_BYTES)
    kind = format_of(name, head, files.encoding)
    if kind not in RESOURCES or (kind == "JSON" and not _is_json_resource(head, name)):
        return ""
    return kind or ""


def _is_json_resource(head: bytes, name: str) -> bool:
    """JSON Lines are often named .json too. There each line is a whole value."""
    from tfnmt.files.documents.resources.locales import language_in_path

    first, _, rest = webencodings.decode(head, "utf-8")[0].strip().partition("\n")
    if not rest:
        return first.startswith("{") and bool(language_in_path(name))
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(first)
        return False
    return first.startswith("{") and not rest.startswith("{")
