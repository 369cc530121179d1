"""What the formats without keys share: the source is copied, and its passages are replaced."""

import abc
import hashlib
import re
from collections import defaultdict, deque
from typing import Self

from tfnmt.errors import UserError
from tfnmt.files.documents.document import Counts, Translate, spelt_code
from tfnmt.files.documents.passage import Passage, translated_passages
from tfnmt.files.documents.review import HUMAN, MACHINE, NOBODY, Record, Review, Reviewed
from tfnmt.files.documents.text_file import Edit, TextFile, edited
from tfnmt.text.encodings import Encoding

_NEIGHBOURS = 5  # how far to look for the passage that has been reworded


class Page(Reviewed, abc.ABC):
    def __init__(self, content: bytes, name: str, encoding: Encoding = None) -> None:
        self.name, self.review = name, Review()
        self.file = self.decoded(content, encoding)
        self.language_spans: list[tuple[int, int]] = []  # where it names its language
        self.passages = self.parse(self.file.text)
        self._kept: dict[int, Record] = {}  # by the index of the passage
        self._unused: list[Record] = []

    def decoded(self, content: bytes, encoding: Encoding) -> TextFile:
        return TextFile(content, self.name, encoding)

    @abc.abstractmethod
    def parse(self, text: str) -> list[Passage]: ...

    def translated(self, passages: list[Passage], translate: Translate) -> list[str | None]:
        return translated_passages(passages, map(self.raw, passages), translate)

    def sources_of(self, earlier: Self) -> list[str] | None:
        """The source of each of its passages. None if more than their texts have been changed."""
        layout, sources = earlier._layout(), list[str | None]()
        for number in range(1, len(earlier.passages) + 1):
            record = self.review.records.get(str(number)) if layout == self.review.layout else None
            sources.append(record and (record.source_is_now or record.source))
        if layout == self._layout():
            return [known or self.raw(p) for known, p in zip(sources, self.passages, strict=True)]
        return [source or "" for source in sources] if layout == self.review.layout else None

    def merge(self, earlier: Self) -> None:
        """A passage keeps its translation while its source reads the same, wherever it moves."""
        sources = self.sources_of(earlier)
        if sources is None:
            raise UserError(
                f"{earlier.name} differs from a translation of {self.name} in more than its "
                "texts, and that would be lost; choose another name, or remove it first"
            )
        records = [
            self.review.kept(str(number), source, earlier.raw(passage))
            for number, (source, passage) in enumerate(
                zip(sources, earlier.passages, strict=True), 1
            )
        ]
        gone = [record for record in self.review.records.values() if record.source_is_now == ""]
        waiting: dict[str, deque[Record]] = defaultdict(deque)
        for record in records + gone:
            is_copy = record.translation == record.source and record.key not in self.review.records
            if record.translation.strip() and record.by != NOBODY and not is_copy:
                waiting[" ".join((record.source_is_now or record.source).split())].append(record)
        for index, passage in enumerate(self.passages):
            if found := waiting[" ".join(self.raw(passage).split())]:
                record = found.popleft()
                self._kept[index] = record._replace(source_is_now=record.source_is_now or None)
        unused = {record.key: record for left in waiting.values() for record in left}
        self._keep_for_reworded(unused)
        self._unused = [record for record in unused.values() if record.by == HUMAN]

    def _keep_for_reworded(self, unused: dict[str, Record]) -> None:
        """A human's translation also stays if a passage much like its source has come instead."""
        candidates, shift = [], 1  # from an index to the key of the earlier passage in its position
        for index, passage in enumerate(self.passages):
            if kept := self._kept.get(index):
                shift = int(kept.key) - index if kept.key.isdigit() else shift
                continue
            for distance in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
                if record := unused.get(str(index + shift + distance)):
                    likeness = _likeness(record.source, self.raw(passage))
                    candidates += [(-likeness, abs(distance), index, record.key)] * (
                        likeness >= 0.5
                    )
        matched = set()
        for _, _, index, key in sorted(candidates):
            if key in unused and index not in matched:
                matched.add(index)
                record, raw = unused.pop(key), self.raw(self.passages[index])
                if record.by == HUMAN:
                    now = None if raw == record.source else raw
                    self._kept[index] = record._replace(source_is_now=now)

    def languages(self) -> list[str]:
        return [""]

    def fill(self, declared: str, language: str | None, translate: Translate) -> Counts:
        missing = [p for index, p in enumerate(self.passages) if index not in self._kept]
        written = dict(zip(missing, self.translated(missing, translate), strict=True))
        code = spelt_code(language or "", "-")
        edits = [Edit(*span, code) for span in self.language_spans if code]
        self.review.records, self.review.layout = {}, self._layout()
        for index, passage in enumerate(self.passages):
            raw, new = self.raw(passage), written.get(passage)
            record = self._kept.get(index) or Record(
                "", MACHINE if new else NOBODY, raw, new or raw
            )
            self.review.update([record._replace(key=str(index + 1))])
            edits.append(Edit(passage.start, passage.end, record.translation))
        self.review.update(
            record._replace(key=f"gone {number}", source_is_now="")
            for number, record in enumerate(self._unused, 1)
        )
        self.file.text = edited(self.file.text, edits)
        worded = [text for p, text in written.items() if p.has_words or p.inner]
        return Counts(len(worded) - worded.count(None), worded.count(None))

    def content(self) -> bytes:
        return self.file.content()

    def raw(self, passage: Passage) -> str:
        return self.file.text[passage.start : passage.end]

    def _layout(self) -> str:
        spans = [*((p.start, p.end) for p in self.passages), *self.language_spans]
        rest = edited(self.file.text, (Edit(*span, "\0") for span in spans))
        return hashlib.sha256("".join(rest.split()).encode()).hexdigest()[:16]


def _likeness(old: str, new: str) -> float:
    """The share of their words that both have. Code and front matter are like nothing else."""
    if old[:3] != new[:3] and {old[:3], new[:3]} & {"```", "~~~", "---", "+++"}:
        return 0
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (old, new))
    return len(ours & theirs) / max(len(ours), len(theirs), 1)
