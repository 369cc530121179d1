"""Measures a model's live weights on the dev set."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import tensorflow as tf

from tfnmt.data.dev_set import shuffled, translate_sources
from tfnmt.data.encoding import model_texts
from tfnmt.evaluation.metrics import corpus_bleu
from tfnmt.models.base import Model
from tfnmt.models.elmo import Elmo
from tfnmt.runs.run import Run
from tfnmt.runtime.graph.text_graph import TextGraph
from tfnmt.runtime.loading import graph_engine
from tfnmt.runtime.translator import Translator
from tfnmt.training.input.batches import fill_batch
from tfnmt.training.input.examples import Examples
from tfnmt.training.objectives import Batch, Loss
from tfnmt.training.objectives.language_modelling import DIRECTIONS, summed_losses

_SENTENCES_A_BATCH = 32
_MOST_PIECES = 1024


class DevResult(NamedTuple):
    score: float  # Higher is better.
    metrics: dict[str, float]  # for the history
    words: str


class DevScorer(Protocol):
    # Below this score a model has not begun to learn, so it cannot be said to have stalled.
    least_score_to_stall: float

    def scores(self, counts: Sequence[int]) -> list[DevResult]:
        """On samples of these sizes, of which each begins the larger ones."""


def dev_scorer(run: Run, model: Model, beam: int | None) -> DevScorer:
    """With no `beam`, translations are the run's own search's."""
    return _Perplexity(run, model) if isinstance(model, Elmo) else _Bleu(run, model, beam)


class _Bleu:
    least_score_to_stall = 1.0

    def __init__(self, run: Run, model: Model, beam: int | None) -> None:
        self._run, self._model, self._pairs = run, model, shuffled(run.dev_pairs())
        self._options = dataclasses.replace(run.search, beam=beam or run.search.beam)

    def scores(self, counts: Sequence[int]) -> list[DevResult]:
        pairs = self._pairs[: max(counts)]
        translations = translate_sources(self._translator.translate, pairs)
        references = [pair.reference for pair in pairs]
        scores = (corpus_bleu(translations[:count], [references[:count]]) for count in counts)
        return [DevResult(bleu, {"dev_bleu": bleu}, f"BLEU {bleu:.1f}") for bleu in scores]

    @functools.cached_property
    def _translator(self) -> Translator:
        graph = TextGraph(self._model, self._run, self._options)
        return Translator(graph_engine(graph))


class _Perplexity:
    """For each piece, and the sentence's end."""

    least_score_to_stall = -math.inf

    def __init__(self, run: Run, model: Elmo) -> None:
        self._model = model
        masked = run.bindings["Prepare"].get("mask_placeholders", False)
        texts = (model_texts(*pair[:2], masked)[0] for pair in shuffled(run.dev_pairs()))
        self._ids = [run.vocabulary.source.encode(text)[:_MOST_PIECES] for text in texts]
        self._loss = tf.function(self._exact_loss, autograph=False, reduce_retracing=True)

    def scores(self, counts: Sequence[int]) -> list[DevResult]:
        return [self._score(sorted(self._ids[:count], key=len)) for count in counts]

    def _score(self, sentences: list[list[int]]) -> DevResult:
        sums = np.zeros(3)
        for start in range(0, len(sentences), _SENTENCES_A_BATCH):
            group = sentences[start : start + _SENTENCES_A_BATCH]
            rows, shape = [[n] for n in range(len(group))], (len(group), len(group[-1]) + 1)
            loss = self._loss(fill_batch(Examples.of(group, group), rows, shape))
            sums += [loss.weight, *(loss.metrics[f"{name}_loss"] for name in DIRECTIONS)]
        perplexities = dict(zip(DIRECTIONS, np.exp(sums[1:] / sums[0]).tolist(), strict=True))
        return DevResult(
            float(-sums[1:].mean() / sums[0]),
            {f"dev_perplexity_{name}": value for name, value in perplexities.items()},
            "perplexity " + ", ".join(f"{x:.1f} {name}" for name, x in perplexities.items()),
        )

    def _exact_loss(self, batch: Batch) -> Loss:
        logits = self._model.logits(batch.target, batch.source, None, None)
        return summed_losses(batch, logits, (batch.labels, batch.target["ids"]))
