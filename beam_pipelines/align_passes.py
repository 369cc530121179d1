"""The aligner's passes over the corpus, each a Beam pipeline.

A worker takes a share of the chunks and stores one result for it. The results are added in a fixed
order, so the floating-point sums, and with them the links, are the same on every runner.
"""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
import numpy as np

from beam_pipelines.workspace import Workspace
from tfnmt.data.alignment.links import SOURCE, TARGET, Links
from tfnmt.data.alignment.model import Direction, Expectation
from tfnmt.data.alignment.symmetrize import symmetrize
from tfnmt.errors import UserError

MAX_WORD_PAIRS = 200_000_000
_MAX_SHARES = 16  # each stores counts as large as the model

logger = logging.getLogger(__name__)


def find_word_pairs(chunks: list[str], workspace: Workspace) -> np.ndarray:
    """The sorted keys of all word pairs that meet in some sentence pair: the model's rows."""
    keys = _union(_run(_share_keys, chunks, workspace))
    if len(keys) > MAX_WORD_PAIRS:
        raise UserError(
            f"the text has more than the limit of {MAX_WORD_PAIRS:,} distinct word pairs; "
            "align a part of it, or its wordpieces with --data"
        )
    workspace.store("keys", keys)
    return keys


def train(
    chunks: list[str], keys: np.ndarray, sizes: list[int], iterations: int, workspace: Workspace
) -> tuple[list[Direction], list[Expectation]]:
    """Expectation maximisation. Returns both directions, and the counts that they came from."""
    model = [Direction.uniform(side, len(keys), sizes[side]) for side in (SOURCE, TARGET)]
    counts: list[Expectation] = []
    for iteration in range(iterations):
        workspace.store("model", model)
        counts = [direction.no_counts() for direction in model]
        for share in _run(_share_counts, chunks, workspace):
            for total, part in zip(counts, share, strict=True):
                total.add(part)
        tokens = sum(total.pairs.sum() + total.nulls.sum() for total in counts)
        entropy = -sum(total.log_likelihood for total in counts) / tokens
        logger.info(
            "Aligning, pass %d of %d: perplexity %.1f", iteration + 1, iterations, np.exp(entropy)
        )
        # The first counts reflect the prior alone, and so say nothing about the tension.
        model = [d.maximize(keys, counts[d.side], learn_tension=iteration > 0) for d in model]
    return model, counts


def decode(
    chunks: list[str], model: list[Direction], method: str, workspace: Workspace
) -> Iterator[tuple[str, float]]:
    """Each pair's links in Pharaoh format, and its score, in the corpus's order."""
    workspace.store("model", model)
    _run(_share_links, chunks, workspace, method)
    for chunk in chunks:
        yield from workspace.load(f"{chunk}-links")


def _run(task: Callable[..., Any], chunks: list[str], workspace: Workspace, *rest: Any) -> Iterator:
    """Runs `task` on each share now; the results are loaded one at a time, when asked for."""
    count = min(len(chunks), _MAX_SHARES)
    with workspace.pipeline() as pipeline:
        _ = (
            pipeline
            | beam.Create([(number, chunks[number::count]) for number in range(count)])
            | beam.Map(_store_result, task, workspace, rest)
        )
    return (workspace.load(f"share-{number}") for number in range(count))


def _store_result(share: Any, task: Any, workspace: Workspace, rest: Any) -> None:
    number, chunks = share
    workspace.store(f"share-{number}", task(chunks, workspace, *rest))


def _share_keys(chunks: list[str], workspace: Workspace) -> np.ndarray:
    return _union(Links(workspace.load(chunk)).keys for chunk in chunks)


def _share_counts(chunks: list[str], workspace: Workspace) -> list[Expectation]:
    keys, model = workspace.load("keys"), workspace.load("model")
    counts = [direction.no_counts() for direction in model]
    for chunk in chunks:
        links = Links(workspace.load(chunk))
        rows = np.searchsorted(keys, links.keys)
        for direction in model:
            direction.expect(links, rows, counts[direction.side])
    for part in counts:
        part.pairs = part.pairs.astype(np.float32)  # half the disk
    return counts


def _share_links(chunks: list[str], workspace: Workspace, method: str) -> None:
    keys, model = workspace.load("keys"), workspace.load("model")
    for chunk in chunks:
        links = Links(workspace.load(chunk))
        rows = np.searchsorted(keys, links.keys)
        positions, scores = zip(*(direction.best(links, rows) for direction in model), strict=True)
        source_parents, target_parents = (iter(side.tolist()) for side in positions)
        lines = []
        for n, m in links.lengths.T.tolist():
            reverse = {(i, j) for i, j in enumerate(itertools.islice(source_parents, n)) if j >= 0}
            forward = {(i, j) for j, i in enumerate(itertools.islice(target_parents, m)) if i >= 0}
            joined = sorted(symmetrize(forward, reverse, method))
            lines.append(" ".join(f"{i}-{j}" for i, j in joined))
        means = np.mean(scores, axis=0).tolist()
        workspace.store(f"{chunk}-links", list(zip(lines, means, strict=True)))


def _union(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Of sorted arrays. It stops as soon as it is over the limit."""
    parts = [np.empty(0, np.int64)]
    for array in arrays:
        parts.append(array)
        # Merging only when the new parts match the old in size keeps the total time linear.
        if sum(map(len, parts)) >= 2 * len(parts[0]):
            parts = [_merged(parts)]
            if len(parts[0]) > MAX_WORD_PAIRS:
                break
    return _merged(parts)


def _merged(parts: list[np.ndarray]) -> np.ndarray:
    keys = np.concatenate(parts)
    keys.sort(kind="stable")
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    return keys[first]
