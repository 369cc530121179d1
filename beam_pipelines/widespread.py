"""Tells which pieces or terms enough pairs hold for an export to show them to strangers."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import apache_beam as beam

from beam_pipelines.regroup import stable_hash
from beam_pipelines.workspace import Workspace
from tfnmt.data.encoding import model_texts
from tfnmt.data.options import LEAST_PAIRS

# Makes, on a worker, the function that gives the candidates that a text holds.
FinderFactory = Callable[[], Callable[[str], Iterable[str]]]
# Hashes of a candidate's first few distinct sources, targets, and pairs in either direction. So a
# sentence with five translations counts once, and so does a pair that is also given reversed.
_Holders = tuple[set[int], set[int], set[int]]


def widespread(
    finder: FinderFactory, blocks: list[str], masked: bool, workspace: Workspace
) -> set[str]:
    """The candidates that LEAST_PAIRS distinct pairs of the stored lists `blocks` hold."""
    workspace.store("finder", finder)
    with workspace.pipeline() as pipeline:
        _ = pipeline | beam.Create(blocks) | beam.Map(_store_holders, masked, workspace)
    totals = defaultdict[str, _Holders](_no_holders)
    for block in blocks:
        for candidate, holders in workspace.load(f"{block}-holders").items():
            for total, hashes in zip(totals[candidate], holders, strict=True):
                if len(total) < LEAST_PAIRS:
                    total |= hashes
    return {candidate for candidate, holders in totals.items() if _are_enough(holders)}


def _store_holders(block: str, masked: bool, workspace: Workspace) -> None:
    find = workspace.load("finder")()
    holders, settled = defaultdict[str, _Holders](_no_holders), set[str]()
    for pair in workspace.load(block):
        source, target = model_texts(pair[0], pair[1] or pair[0], masked)
        first, second = source.casefold(), target.casefold()
        hashes = list(map(stable_hash, (first, second, "\n".join(sorted((first, second))))))
        for candidate in {*find(source), *find(target)} - settled:
            for seen, value in zip(holders[candidate], hashes, strict=True):
                if len(seen) < LEAST_PAIRS:
                    seen.add(value)
            if _are_enough(holders[candidate]):
                settled.add(candidate)
    workspace.store(f"{block}-holders", dict(holders))


def _no_holders() -> _Holders:
    return set(), set(), set()


def _are_enough(holders: _Holders) -> bool:
    return min(map(len, holders)) >= LEAST_PAIRS
