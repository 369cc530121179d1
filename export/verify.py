"""Compares an export's translations of dev sentences with its checkpoint's."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from export.probes import probe_pairs
from tfnmt.data.dev_set import DevPair, Translate, translate_sources
from tfnmt.errors import UserError
from tfnmt.evaluation.metrics import corpus_bleu, corpus_scores, resampled_bleu

if TYPE_CHECKING:
    from tfnmt.runs.ensemble import EnsembleRun
    from tfnmt.runs.run import Run

MAX_BLEU_LOSS = 2.0
# Most exports are settled by the first sample. Only one that seems to lose pays for the second.
_SAMPLE_SIZES = (200, 2000)
_CLEARLY_SOUND_LOSS = 0.5
_MAX_CHARACTERS_A_LINE = 2000
# A loss is put down to chance if the export does as well in more than this share of resamples.
_CHANCE = 0.01
_RESAMPLES = 1000
# Another order of summing can tip a near tie, and so change a line even in float.
_MAX_CHANGED_SHARE = 0.05
# Without references: the chrF of the export's translations against the checkpoint's.
MIN_AGREEMENT = 50.0


class Comparison(NamedTuple):
    """How an export fared."""

    lines: int
    same_lines: int
    export_bleu: float
    checkpoint_bleu: float

    @property
    def loss(self) -> float:
        """In BLEU; negative if the export scored higher."""
        return self.checkpoint_bleu - self.export_bleu

    def __str__(self) -> str:
        return (
            f"BLEU {self.export_bleu:.1f} against the checkpoint's {self.checkpoint_bleu:.1f} "
            f"on {self.lines} dev lines, {self.same_lines} of them translated alike"
        )


class Agreement(NamedTuple):
    """How an export fared where there were no references."""

    lines: int
    same_lines: int
    chrf: float

    def __str__(self) -> str:
        return (
            f"chrF {self.chrf:.1f} against the checkpoint's translations of {self.lines} phrases, "
            f"{self.same_lines} of them translated alike"
        )


def pairs_to_check(run: "Run | EnsembleRun") -> list[DevPair]:
    return run.dev_pairs() or probe_pairs(run.vocabulary)


def verify(
    export: Translate,
    checkpoint: Translate,
    dev_pairs: Sequence[DevPair],
    *,
    exact: bool,
    advice: str = "",
) -> Comparison | Agreement:
    """Raises UserError if the export loses over MAX_BLEU_LOSS, and by more than chance.

    An `exact` export does the checkpoint's own arithmetic, so it must also give the same lines.
    That check holds for a model too weak to have any BLEU to lose. If no pair has a reference, the
    export's translations must resemble the checkpoint's.
    """
    pairs = [pair for pair in dev_pairs if len(pair[0]) <= _MAX_CHARACTERS_A_LINE] or [*dev_pairs]
    if not pairs:
        raise UserError("the run has no dev sentences to check an export on")
    random.Random(0).shuffle(pairs)
    if not any(pair.reference for pair in pairs):
        return _agreement(export, checkpoint, pairs, exact, advice)
    exported: list[str] = []
    expected: list[str] = []
    for size in _SAMPLE_SIZES:
        more = pairs[len(expected) : size]
        exported += translate_sources(export, more)
        expected += translate_sources(checkpoint, more)
        references = [[pair.reference for pair in pairs[:size]]]
        comparison = Comparison(
            len(expected),
            sum(ours == theirs for ours, theirs in zip(exported, expected, strict=True)),
            corpus_bleu(exported, references),
            corpus_bleu(expected, references),
        )
        if comparison.loss <= _CLEARLY_SOUND_LOSS or size >= len(pairs):
            break

    if exact and _changes_lines(comparison):
        raise UserError(f"the export differs from its checkpoint, so it was not kept: {comparison}")
    if comparison.loss > MAX_BLEU_LOSS and not _may_be_chance(exported, expected, references):
        raise UserError(
            f"the export loses more than {MAX_BLEU_LOSS:g} BLEU, so it was not kept: "
            f"{comparison}{advice and '; '}{advice}"
        )
    return comparison


def _agreement(
    export: Translate, checkpoint: Translate, pairs: list[DevPair], exact: bool, advice: str
) -> Agreement:
    exported, expected = (translate_sources(side, pairs) for side in (export, checkpoint))
    same = sum(ours == theirs for ours, theirs in zip(exported, expected, strict=True))
    agreement = Agreement(len(pairs), same, corpus_scores(exported, [expected]).chrf)
    if agreement.chrf < MIN_AGREEMENT or (exact and _changes_lines(agreement)):
        raise UserError(
            "the export differs from its checkpoint, so it was not kept: "
            f"{agreement}{advice and '; '}{advice}"
        )
    return agreement


def _changes_lines(result: Comparison | Agreement) -> bool:
    return result.lines - result.same_lines > max(1, _MAX_CHANGED_SHARE * result.lines)


def _may_be_chance(exported: list[str], expected: list[str], references: list[list[str]]) -> bool:
    """The paired bootstrap. On a small dev set, one or two changed lines move BLEU by points."""
    ours, theirs = (resampled_bleu(lines, references, _RESAMPLES) for lines in (exported, expected))
    return bool(np.mean(ours >= theirs) > _CHANCE)
