"""Watches the dev set during training, and chooses the weights that a run ends with."""

import logging
from pathlib import Path

from tfnmt.config.options import Validation
from tfnmt.data.dev_set import shuffled
from tfnmt.models.base import Model
from tfnmt.runs.checkpoints import (
    Arrays,
    Checkpoint,
    assign,
    read_checkpoint,
    values_of,
    write_checkpoint,
)
from tfnmt.runs.history import History
from tfnmt.runs.run import Run
from tfnmt.runs.state import TrainingState
from tfnmt.training.dev_scores import DevResult, dev_scorer
from tfnmt.training.schedule import Schedule

# Decoding a token costs about as much as training on this many. Validations are spaced by tokens
# and not by the clock, so that a run given in steps is reproducible.
_DECODING_COST = 6
_LEAST_SHARE_BETWEEN = 0.02  # of the budget
_FEWEST_FINAL_SENTENCES = 50

_logger = logging.getLogger(__name__)


class Validator:
    def __init__(
        self, run: Run, model: Model, options: Validation, state: TrainingState, history: History
    ) -> None:
        self._run = run
        self._model = model
        self._options = options
        self._state = state
        self._history = history
        self._scorer = dev_scorer(run, model, options.beam)
        pairs = shuffled(run.dev_pairs())[: options.sentences]
        self._count = len(pairs)
        tokens = sum(len(run.vocabulary.target.encode(pair.reference)) + 1 for pair in pairs)
        self._tokens_between = tokens * _DECODING_COST / options.time_share

    def keep_start(self) -> None:
        """Stores the weights as they are now, as a rival for those that training finds."""
        self._store(self._run.checkpoints.start, self._live(), {})

    def is_due(self, schedule: Schedule) -> bool:
        """Whether enough training has passed to pay for a validation."""
        return (
            self._count > 0
            and self._state.target_tokens - self._state.validated_at_tokens >= self._tokens_between
            and schedule.spent() - self._state.validated_at >= _LEAST_SHARE_BETWEEN
        )

    def measure(self) -> DevResult | None:
        """Scores the model and records nothing. None if validation is off."""
        return self._scorer.scores([self._count])[0] if self._count else None

    def validate(self, schedule: Schedule) -> None:
        """Scores the model, keeps it if it is the best so far, and notes a stall."""
        state = self._state
        (result,) = self._scorer.scores([self._count])
        state.validated_at, state.validated_at_tokens = schedule.spent(), state.target_tokens
        self._history.record(result.metrics)
        if is_best := state.best_merit is None or result.score > state.best_merit:
            state.best_merit, state.validations_since_best = result.score, 0
            self._store(self._run.checkpoints.best, self._live(), result.metrics)
        else:
            state.validations_since_best += 1
        _logger.info("step %d: dev %s%s", state.step, result.words, ", the best so far" * is_best)
        patience, best = self._options.patience, state.best_merit or 0
        stalled = patience is not None and state.validations_since_best >= patience
        if stalled and best >= self._scorer.least_score_to_stall and schedule.may_stop_early():
            state.stalled_at = schedule.spent()
            _logger.info("No new best in %d validations: training winds up early", patience)

    def choose_weights(self, average: Arrays) -> None:
        """Stores the starting, last, averaged, best or earlier weights, whichever score highest."""
        start = self._run.checkpoints.start
        candidates = {"starting": read_checkpoint(start).weights} if start.exists() else {}
        candidates["last"] = self._live()
        results = self._compare(candidates, average) if self._count or start.exists() else {}
        chosen = max(results, key=lambda name: results[name].score, default="last")
        if len(results) > 1:
            listed = "; ".join(f"{name} {result.words}" for name, result in results.items())
            _logger.info("Keeping the %s weights (dev: %s)", chosen, listed)
        metrics = {name: result.metrics for name, result in results.items()}
        self._store(
            self._run.chosen_weights, candidates[chosen], {"chosen": chosen, "dev": metrics}
        )
        assign(self._model.named_weights(), candidates[chosen], self._run.folder)

    def _compare(self, candidates: dict[str, Arrays], average: Arrays) -> dict[str, DevResult]:
        """Adds the last weights' rivals to `candidates`, and scores them all."""
        count = self._options.final_sentences
        if "starting" not in candidates:
            # A short run gets a small sample, so that choosing does not outlast training.
            affordable = int(self._count * self._state.target_tokens / self._tokens_between)
            count = min(max(affordable, _FEWEST_FINAL_SENTENCES), count)
        last, *usual = self._scorer.scores(
            [count, self._count] if count >= self._count > 0 else [count]
        )
        best, best_is_beaten = self._state.best_merit, False
        for result in usual:
            self._history.record(result.metrics)
            best_is_beaten = best is None or result.score >= best
        if average:
            candidates["averaged"] = average
        if self._run.checkpoints.best.exists() and not best_is_beaten:
            candidates["best"] = read_checkpoint(self._run.checkpoints.best).weights
        if self._run.chosen_weights.exists():  # The run had finished, and got a larger budget.
            candidates["earlier"] = read_checkpoint(self._run.chosen_weights).weights
        return {
            name: last if name == "last" else self._score_of(weights, count)
            for name, weights in candidates.items()
        }

    def _score_of(self, weights: Arrays, count: int) -> DevResult:
        assign(self._model.named_weights(), weights, self._run.folder)
        return self._scorer.scores([count])[0]

    def _store(self, path: Path, weights: Arrays, metadata: dict) -> None:
        write_checkpoint(path, Checkpoint({"step": self._state.step, **metadata}, weights, {}, {}))

    def _live(self) -> Arrays:
        return values_of(self._model.named_weights())
