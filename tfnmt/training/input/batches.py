"""The endless, reproducible stream of training batches."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfnmt.config.options import Annotation, Training
from tfnmt.data.alignment.folder import Alignments
from tfnmt.data.prepared import PreparedData
from tfnmt.text.special_ids import END, START, TERM_FLAG
from tfnmt.training.input.examples import Example, ExampleMaker
from tfnmt.training.input.mixing import Mixture, Worker
from tfnmt.training.input.packing import bucket_lengths, lay_out, packed_row_lengths
from tfnmt.training.objectives import Batch

_NO_ANNOTATION, _ONLY_WORKER = Annotation(), Worker()


class Position(NamedTuple):
    """A position in the stream."""

    round: int = 0
    batch: int = 0


class StreamedBatch(NamedTuple):
    """A batch of NumPy arrays, and what the trainer needs to know of it."""

    batch: Batch
    target_tokens: int  # without padding
    strength: float  # the share of its rows that are not empty
    following: Position


class BatchStream:
    """One worker's batches. It holds a round at a time, which follows from the seed and number."""

    def __init__(
        self,
        data: PreparedData,
        options: Training,
        packed: bool,
        portions: int,
        *,
        worker: Worker = _ONLY_WORKER,
        annotation: Annotation = _NO_ANNOTATION,
        alignments: Alignments | None = None,
        with_links: bool = False,
    ) -> None:
        """A batch's rows divide evenly into `portions`."""
        self._options, self._packed, self._worker, self._with_links = (
            options,
            packed,
            worker,
            with_links,
        )
        self._mixture = Mixture(data, options.mixing_temperature, options.seed, worker, alignments)
        self._maker = ExampleMaker(data, options.subword_sampling, annotation, with_links)
        self._size_counts = {pieces + 1: count for pieces, count in data.length_counts.items()}
        tokens = options.batch_tokens / worker.total
        # Row length -> rows in a batch.
        self.shapes = {
            length: portions * max(1, round(tokens / length / portions))
            for length in self._row_lengths()
        }

    def steps_per_epoch(self) -> float:
        """An estimate, which leaves padding out."""
        tokens = sum(size * count for size, count in self._size_counts.items())
        return tokens / self._options.batch_tokens

    def starting_at(self, position: Position) -> Iterator[StreamedBatch]:
        """Every batch from `position` on."""
        for number in itertools.count(position.round):
            random = np.random.default_rng([self._options.seed, self._worker.number, number, 1])
            examples = self._maker.examples(self._mixture.round(number), max(self.shapes), random)
            lengths = np.array([(len(source), len(target)) for source, target, _ in examples]) + 1
            layouts = lay_out(lengths, self.shapes, self._packed, random)
            for index in range(position.batch if number == position.round else 0, len(layouts)):
                length, rows = layouts[index]
                shape = self.shapes[length], length
                batch = fill_batch(
                    [[examples[n] for n in row] for row in rows], shape, self._with_links
                )
                tokens = int(np.count_nonzero(batch.target["segments"]))
                yield StreamedBatch(
                    batch, tokens, len(rows) / shape[0], Position(number, index + 1)
                )

    def _row_lengths(self) -> list[int]:
        if chosen := self._options.row_lengths:
            return sorted({*chosen, max(*chosen, *self._size_counts)})
        if self._packed:
            return packed_row_lengths(self._size_counts)
        return bucket_lengths(self._size_counts, self._options.length_buckets)


def fill_batch(
    rows: Sequence[Sequence[Example]], shape: tuple[int, int], with_links: bool = False
) -> Batch:
    """Arrays of `shape`, with each row's examples end to end."""
    source = _features([[[*e.source, END] for e in row] for row in rows], shape)
    source["terms"], source["ids"] = np.divmod(source["ids"], TERM_FLAG)
    target = _features([[[START, *e.target] for e in row] for row in rows], shape)
    labels = _features([[[*e.target, END] for e in row] for row in rows], shape)["ids"]
    return Batch(source, target, labels, {"links": _links(rows, shape)} if with_links else {})


def _features(rows: list[list[list[int]]], shape: tuple[int, int]) -> dict[str, np.ndarray]:
    ids, positions, segments = np.zeros((3, *shape), np.int32)
    for row, sentences in enumerate(rows):
        start = 0
        for number, sentence in enumerate(sentences, 1):
            span = row, slice(start, start + len(sentence))
            ids[span], positions[span], segments[span] = sentence, np.arange(len(sentence)), number
            start += len(sentence)
    return {"ids": ids, "positions": positions, "segments": segments}


def _links(rows: Sequence[Sequence[Example]], shape: tuple[int, int]) -> np.ndarray:
    links = np.zeros((*shape, shape[1]), np.float32)
    for row, examples in zip(links, rows, strict=False):
        source_start = target_start = 0
        for example in examples:
            for source, target in example.links:
                row[target_start + target, source_start + source] = 1
            source_start += len(example.source) + 1
            target_start += len(example.target) + 1
    return links
