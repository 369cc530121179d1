"""From stored records to one round's examples: cut into pieces anew, and annotated."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tfnmt.config.options import Annotation
from tfnmt.data.alignment.folder import Link, parse_links
from tfnmt.data.encoding import model_texts
from tfnmt.data.prepared import PreparedData
from tfnmt.data.records import Record, read_serialized
from tfnmt.text.special_ids import END
from tfnmt.text.term_flags import flag_of
from tfnmt.training.input.annotation import Annotator, Ids
from tfnmt.training.input.mixing import Drawn


class Sentences:
    """Many lists of ids in one array, so that no Python runs for each."""

    def __init__(self, ids: np.ndarray, lengths: np.ndarray) -> None:
        self.ids, self.lengths, self.starts = ids, lengths, np.cumsum(lengths) - lengths

    @classmethod
    def of(cls, sentences: Sequence[Ids]) -> "Sentences":
        ids = np.fromiter(itertools.chain.from_iterable(sentences), np.int32)
        return cls(ids, np.fromiter(map(len, sentences), int))

    def __getitem__(self, number: int) -> Ids:
        start = self.starts[number]
        return self.ids[start : start + self.lengths[number]].tolist()

    def replace(self, sentences: dict[int, Ids]) -> None:
        numbers, new = list(sentences), Sentences.of(list(sentences.values()))
        self.starts[numbers], self.lengths[numbers] = len(self.ids) + new.starts, new.lengths
        self.ids = np.concatenate([self.ids, new.ids])


class Examples(NamedTuple):
    sources: Sentences  # with tags and flags; neither side has START or END
    targets: Sentences
    tag_counts: np.ndarray
    alignments: list[bytes]  # a line for each pair, whose positions leave the tags out
    # For each pair, the source and target of each of its MATCHES. They may be empty.
    matches: Sentences | None = None

    @classmethod
    def of(cls, sources: Sequence[Ids], targets: Sequence[Ids]) -> "Examples":
        """Without links."""
        count = len(sources)
        return cls(
            Sentences.of(sources), Sentences.of(targets), np.zeros(count, int), [b""] * count
        )

    def links(self, number: int) -> list[Link]:
        return [(i + self.tag_counts[number], j) for i, j in parse_links(self.alignments[number])]


class ExampleMaker:
    def __init__(self, data: PreparedData, sampling: float, annotation: Annotation) -> None:
        self._data, self._sampling = data, sampling
        self._annotator = None
        if annotation.is_on:
            (sample,) = _features(read_serialized(data.shards[0].path), "source_ids")
            self._annotator = Annotator(data.vocabulary, annotation, sample.ids)

    def examples(self, drawn: list[Drawn], longest: int, random: np.random.Generator) -> Examples:
        """One that would outgrow the `longest` row stays as stored. A changed one has no links."""
        examples = self._stored(drawn)
        sources, targets, tag_counts, alignments, _ = examples
        changed = dict(enumerate(self._sampled(drawn, random))) if self._sampling else {}
        if self._annotator:
            for number, terms in self._annotator.choose(len(drawn), random).items():
                tagged, tags = sources[number], tag_counts[number]
                source, target = self._annotator.changed(
                    tagged[tags:], targets[number], parse_links(alignments[number]), terms, random
                )
                changed[number] = tagged[:tags] + source, target
        changed = {
            number: pair
            for number, pair in changed.items()
            if max(map(len, pair)) < longest and pair != (sources[number], targets[number])
        }
        sources.replace({number: source for number, (source, _) in changed.items()})
        targets.replace({number: target for number, (_, target) in changed.items()})
        for number in changed:
            alignments[number] = b""
        return examples

    def _stored(self, drawn: list[Drawn]) -> Examples:
        target = "source_ids" if self._data.is_monolingual else "target_ids"
        sources, targets, tags, terms = _features(
            [record for record, _, _ in drawn], "source_ids", target, "tags", "term_places"
        )
        flags = flag_of(1)
        if self._data.vocabulary.translations:
            flags = flag_of(_features([record for record, _, _ in drawn], "term_marks")[0].ids)
        sources.ids[np.repeat(sources.starts, terms.lengths) + terms.ids] += flags
        tagged = np.insert(sources.ids, np.repeat(sources.starts, tags.lengths), tags.ids)
        sources = Sentences(tagged, tags.lengths + sources.lengths)
        matches = b"".join(own for _, _, own in drawn)
        lines = [line for _, line, _ in drawn]
        return Examples(sources, targets, tags.lengths, lines, _split(matches) if matches else None)

    def _sampled(self, drawn: list[Drawn], random: np.random.Generator) -> list[tuple[Ids, Ids]]:
        vocabulary, seeds = self._data.vocabulary, random.integers(2**31, size=2).tolist()
        records = [Record.parse(record) for record, _, _ in drawn]
        texts = [
            model_texts(r.source_text, r.target_text or r.source_text, self._data.is_masked)
            for r in records
        ]
        sources = vocabulary.source.sample(
            [source for source, _ in texts], self._sampling, seeds[0]
        )
        targets = vocabulary.target.sample(
            [target for _, target in texts], self._sampling, seeds[1]
        )
        flagged = [
            record.with_source(ids, vocabulary.term_marks(text, ids)).flagged_source()
            for record, (text, _), ids in zip(records, texts, sources, strict=True)
        ]
        return list(zip(flagged, sources if self._data.is_monolingual else targets, strict=True))


def _split(serialized: bytes) -> Sentences:
    ids = np.frombuffer(serialized, np.int32)
    ends = np.flatnonzero(ids == END)
    sentences = Sentences(ids, np.diff(ends, prepend=-1))
    sentences.lengths -= 1
    return sentences


def _features(records: list[bytes], *names: str) -> list[Sentences]:
    """TensorFlow parses several times as fast as `Record.parse`, and without Python's lock."""
    with tf.device("CPU:0"):
        parsed = tf.io.parse_example(records, dict.fromkeys(names, tf.io.RaggedFeature(tf.int64)))
    return [
        Sentences(np.array(parsed[name].values, np.int32), np.diff(parsed[name].row_splits))
        for name in names
    ]
