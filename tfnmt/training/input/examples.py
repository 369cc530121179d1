"""From stored records to one round's examples: cut into pieces anew, and annotated."""

import dataclasses
from typing import NamedTuple

import numpy as np

from tfnmt.config.options import Annotation
from tfnmt.data.alignment.folder import Link, parse_links
from tfnmt.data.encoding import model_texts
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import Record, read_shard
from tfnmt.training.input.annotation import Annotator
from tfnmt.training.input.mixing import Drawn


class Example(NamedTuple):
    source: list[int]  # with tags and flags; neither side has START or END
    target: list[int]
    links: list[Link]

    @property
    def size(self) -> int:
        return max(len(self.source), len(self.target)) + 1


class ExampleMaker:
    def __init__(
        self, data: PreparedData, sampling: float, annotation: Annotation, with_links: bool
    ) -> None:
        self._data, self._sampling, self._with_links = data, sampling, with_links
        self._annotator = None
        if annotation.is_on:
            sources = [record.source_ids for record in read_shard(data.shards[0].path)]
            self._annotator = Annotator(data.vocabulary, annotation, sources)

    def examples(
        self, drawn: list[Drawn], longest: int, random: np.random.Generator
    ) -> list[Example]:
        """One that would outgrow the `longest` row stays as stored. A changed one has no links."""
        examples = [self._stored(*item) for item in drawn]
        changed = dict(enumerate(self._sampled(drawn, random))) if self._sampling else {}
        if self._annotator:
            for number, terms in self._annotator.choose(len(drawn), random).items():
                record, line = drawn[number]
                source = examples[number].source[len(record.tags) :]
                source, target = self._annotator.changed(
                    source, record.target_ids, parse_links(line), terms, random
                )
                changed[number] = Example(record.tags + source, target, [])
        for number, example in changed.items():
            if example.size <= longest and example[:2] != examples[number][:2]:
                examples[number] = example
        return examples

    def _stored(self, record: Record, line: bytes) -> Example:
        links = (
            [(i + len(record.tags), j) for i, j in parse_links(line)] if self._with_links else []
        )
        target = record.source_ids if self._data.is_monolingual else record.target_ids
        return Example(record.flagged_source(), target, links)

    def _sampled(self, drawn: list[Drawn], random: np.random.Generator) -> list[Example]:
        vocabulary, seeds = self._data.vocabulary, random.integers(2**31, size=2).tolist()
        texts = [
            model_texts(r.source_text, r.target_text or r.source_text, self._data.is_masked)
            for r, _ in drawn
        ]
        sources = vocabulary.source.sample(
            [source for source, _ in texts], self._sampling, seeds[0]
        )
        targets = vocabulary.target.sample(
            [target for _, target in texts], self._sampling, seeds[1]
        )
        return [
            self._stored(
                dataclasses.replace(
                    record,
                    source_ids=source,
                    target_ids=target,
                    term_places=vocabulary.term_places(text, source),
                ),
                b"",
            )
            for (record, _), (text, _), source, target in zip(
                drawn, texts, sources, targets, strict=True
            )
        ]
