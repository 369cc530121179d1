"""Drops the pairs whose sides do not translate each other.

A pair's evidence is how much likelier the aligner finds it than chance does. No fixed threshold
suits every corpus, so false pairs are planted in the corpus, and it is read off their scores.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from beam_pipelines.aligner import Aligner, TokenPair
from beam_pipelines.workspace import Workspace
from tfnmt.errors import UserError
from tfnmt.text.parallel import Pair
from tfnmt.text.units import split_units, unit_key

LEAST_PAIRS = 500
_FALSE_PAIRS = (200, 2000)  # the fewest and the most
_FALSE_SHARE = 20
_ITERATIONS = 5
_STEM_CHARACTERS = 5  # Inflected forms pool their evidence.


def drop_misaligned(buckets: list[str], caught: float, workspace: Workspace) -> int:
    """Rewrites the stored lists of pairs, which are shuffled. Returns how many went."""
    first: list[Pair] = workspace.load(buckets[0])
    if len(first) < LEAST_PAIRS:
        raise UserError(f"finding misaligned pairs needs a corpus of {LEAST_PAIRS} pairs or more")
    count = int(np.clip(len(first) // _FALSE_SHARE, *_FALSE_PAIRS))
    false_pairs = [(first[n][0], first[n + count][1]) for n in range(count)]
    real_pairs = (pair for bucket in buckets for pair in workspace.load(bucket))
    pairs = itertools.chain(false_pairs, real_pairs)
    aligner = Aligner(_stems(pairs), False, _ITERATIONS, workspace.within("filter"))
    scores = np.fromiter((score for _, score in aligner.decode("forward")), float)
    evidence = np.where(np.isfinite(scores), scores - aligner.chance_scores(), np.nan)
    # A pair that is too long to align compares as false with anything, and stays.
    verdicts = iter(evidence[count:] < np.nanquantile(evidence[:count], caught))
    dropped = 0
    for bucket in buckets:
        before = workspace.load(bucket)
        kept = [pair for pair in before if not next(verdicts)]
        workspace.store(bucket, kept)
        dropped += len(before) - len(kept)
    return dropped


def _stems(pairs: Iterator[Pair]) -> Iterator[TokenPair]:
    for pair in pairs:
        source, target = (
            [unit_key(unit)[:_STEM_CHARACTERS] for unit in split_units(text)] for text in pair
        )
        yield source, target
