"""The file beside a translation that says who wrote each entry, and from which source.

JSON, Markdown and subtitles have no room for such marks, and an app's files stay free of them.
"""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from tfnmt.errors import UserError

MACHINE, HUMAN = "machine", "human"
NOBODY = "nobody"  # The source stands in for a translation that broke a field or a tag.


class Record(NamedTuple):
    key: str
    by: str
    source: str
    translation: str
    source_is_now: str | None = None  # if it has changed; empty if it is gone


class Review:
    def __init__(self, content: bytes = b"", name: str = "") -> None:
        self.records: dict[str, Record] = {}
        self.layout = ""  # of a page: a digest of all that is not its text
        for number, line in enumerate(content.splitlines(), 1):
            try:
                fields = json.loads(line) if line.strip() else {}
                if not all(isinstance(value, str) for value in fields.values()):
                    raise TypeError
                self.layout = fields.pop("layout", self.layout)
                if fields:
                    self.records[fields["key"]] = Record(**fields)
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                raise UserError(f"{name}, line {number}: damaged; mend it, or delete it") from None

    def kept(self, key: str, source: str, translation: str) -> Record:
        """For a translation that was there. One that is edited, or not listed, is a human's."""
        record = self.records.get(key)
        if not record or record.translation != translation:
            return Record(key, HUMAN, source, translation)
        return record._replace(source_is_now=None if record.source == source else source)

    def update(self, records: Iterable[Record]) -> None:
        self.records.update((record.key, record) for record in records)

    @property
    def changed(self) -> list[str]:
        return [key for key, record in self.records.items() if record.source_is_now is not None]

    def content(self) -> bytes:
        """What needs a look comes first."""
        records = sorted(
            self.records.values(), key=lambda r: (r.source_is_now is None, r.by == HUMAN)
        )
        lines = [{k: v for k, v in r._asdict().items() if v is not None} for r in records]
        lines += [{"layout": self.layout}] * bool(self.layout)
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        return text.encode(errors="backslashreplace")


class Reviewed:
    """A document that keeps its marks in a review file."""

    review: Review


def review_name(name: str) -> str:
    """Hidden, since Android's build refuses any other stray file among the resources."""
    folder, file = os.path.split(name)
    return f"{folder}{'/' * bool(folder)}.{file}.review"
