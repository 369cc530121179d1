"""The endless, reproducible stream of training batches."""

import itertools
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from tfnmt.config.options import Annotation, Training
from tfnmt.data.alignment.folder import Alignments
from tfnmt.data.matches import StoredMatches
from tfnmt.data.prepared import PreparedData
from tfnmt.models.matches import prefixed
from tfnmt.text.rules.memory_index import MATCHES
from tfnmt.text.special_ids import END, START
from tfnmt.text.term_flags import unflagged
from tfnmt.training.input.examples import ExampleMaker, Examples, Sentences
from tfnmt.training.input.mixing import Mixture, Worker
from tfnmt.training.input.packing import Layout, Row, bucket_lengths, lay_out, packed_row_lengths
from tfnmt.training.input.prefetch import prefetched
from tfnmt.training.objectives import Batch

_NO_ANNOTATION, _ONLY_WORKER = Annotation(), Worker()
_ROOM_FOR_MATCHES = 1.5  # times the length of a row of pairs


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
    placed: list[list[Batch]] | None = None  # what `Updater.place` makes of it


class BatchStream:
    """One worker's batches. They come in rounds, each of which follows from the seed and number."""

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
        matches: StoredMatches | None = None,
    ) -> None:
        """A batch's rows divide evenly into `portions`."""
        self._options, self._packed, self._worker, self._with_links = (
            options,
            packed,
            worker,
            with_links,
        )
        self._mixture = Mixture(
            data, options.mixing_temperature, options.seed, worker, alignments, matches
        )
        self._maker = ExampleMaker(data, options.subword_sampling, annotation)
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

    def starting_at(self, position: Position) -> Generator[StreamedBatch, None, None]:
        """Every batch from `position` on. A thread builds the next round, until this is closed."""
        with prefetched(map(self._round, itertools.count(position.round)), 1) as rounds:
            for number, (examples, layouts) in enumerate(rounds, position.round):
                for index in range(position.batch if number == position.round else 0, len(layouts)):
                    length, rows = layouts[index]
                    shape = self.shapes[length], length
                    batch = fill_batch(examples, rows, shape, self._with_links)
                    tokens = int(np.count_nonzero(batch.target["segments"]))
                    yield StreamedBatch(
                        batch, tokens, len(rows) / shape[0], Position(number, index + 1)
                    )

    def _round(self, number: int) -> tuple[Examples, list[Layout]]:
        random = np.random.default_rng([self._options.seed, self._worker.number, number, 1])
        examples = self._maker.examples(self._mixture.round(number), max(self.shapes), random)
        lengths = np.stack([examples.sources.lengths, examples.targets.lengths], 1) + 1
        return examples, lay_out(lengths, self.shapes, self._packed, random)

    def _row_lengths(self) -> list[int]:
        if chosen := self._options.row_lengths:
            return sorted({*chosen, max(*chosen, *self._size_counts)})
        if self._packed:
            return packed_row_lengths(self._size_counts)
        return bucket_lengths(self._size_counts, self._options.length_buckets)


def fill_batch(
    examples: Examples, rows: Sequence[Row], shape: tuple[int, int], with_links: bool = False
) -> Batch:
    """Arrays of `shape`, with each row's examples end to end."""
    counts = np.fromiter(map(len, rows), int)
    numbers = np.fromiter(itertools.chain.from_iterable(rows), int)
    source, target = (_features(side, numbers, counts, shape) for side in examples[:2])
    source["ids"], source["terms"] = unflagged(source["ids"])
    labels = target["ids"]
    target["ids"] = np.where(target["positions"], np.roll(labels, 1), START)
    target["ids"] *= target["segments"] > 0
    extras = {"links": _links(examples, rows, shape)} if with_links else {}
    if examples.matches:
        extras |= prefixed(_match_features(examples.matches, numbers, counts, shape))
    return Batch(source, target, labels, extras)


def _features(
    sentences: Sentences, numbers: np.ndarray, counts: np.ndarray, shape: tuple[int, int]
) -> dict[str, np.ndarray]:
    """The sentences `numbers`, each closed by END. `counts` says how many each row takes."""
    lengths = sentences.lengths[numbers] + 1
    row_lengths = np.zeros((shape[0], 1), int)
    row_lengths[: len(counts), 0] = np.add.reduceat(lengths, np.cumsum(counts) - counts)
    is_real = np.arange(shape[1]) < row_lengths
    ids, positions, segments = np.zeros((3, *shape), np.int32)
    positions[is_real] = offsets = _ranges(lengths)
    segments[is_real] = np.repeat(_ranges(counts) + 1, lengths)
    pieces = sentences.ids.take(
        np.repeat(sentences.starts[numbers], lengths) + offsets, mode="clip"
    )
    pieces[np.cumsum(lengths) - 1] = END
    ids[is_real] = pieces
    return {"ids": ids, "positions": positions, "segments": segments}


def _match_features(
    matches: Sentences, numbers: np.ndarray, counts: np.ndarray, shape: tuple[int, int]
) -> dict[str, np.ndarray]:
    """[B, M, 2, L], packed as their pairs are. One that its row has no room for is left empty."""
    length = int(_ROOM_FOR_MATCHES * shape[1])
    own = np.arange(2 * MATCHES).reshape(MATCHES, 2, 1) + 2 * MATCHES * numbers
    lengths = matches.lengths[own]  # [M, 2, pairs]
    totals = np.cumsum(lengths, 2)
    in_row = totals - np.repeat((totals - lengths)[..., np.cumsum(counts) - counts], counts, 2)
    lengths *= (in_row + np.repeat(counts, counts) <= length).all(1, keepdims=True)
    sides, every = [], np.arange(len(numbers))
    for index in np.ndindex(MATCHES, 2):
        side = Sentences(matches.ids, lengths[index])
        side.starts = matches.starts[own[index]]
        sides.append(_features(side, every, counts, (shape[0], length)))
    return {
        name: np.stack([side[name] for side in sides], 1).reshape(shape[0], MATCHES, 2, length)
        for name in sides[0]
    }


def _ranges(lengths: np.ndarray) -> np.ndarray:
    """From [2, 3] to [0, 1, 0, 1, 2]."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _links(examples: Examples, rows: Sequence[Row], shape: tuple[int, int]) -> np.ndarray:
    links = np.zeros((*shape, shape[1]), np.float32)
    for row, numbers in zip(links, rows, strict=False):
        source_start = target_start = 0
        for number in numbers:
            for source, target in examples.links(number):
                row[target_start + target, source_start + source] = 1
            source_start += examples.sources.lengths[number] + 1
            target_start += examples.targets.lengths[number] + 1
    return links
