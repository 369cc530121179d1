"""How far a run has come, and the learning rate that follows from it."""

import math

from tfnmt.config.options import Budget, Training
from tfnmt.runs.state import TrainingState

# Of a time budget, this much is left for the closing choice of weights.
_CLOSING_SHARE = 0.02
# After a stall, the rate falls over this share of the training so far.
_WIND_UP_SHARE = 0.25


class Schedule:
    """Reads the live `state`, so its answers follow the run."""

    def __init__(
        self, options: Training, budget: Budget, steps_per_epoch: float, state: TrainingState
    ) -> None:
        self._options = options
        self._state = state
        self._minutes = budget.minutes
        by_corpus = min(round(budget.epochs * steps_per_epoch), budget.max_steps)
        self._steps = budget.steps or max(by_corpus, min(budget.min_steps, budget.max_steps))
        self.steps = None if self._minutes else self._steps
        unit, amount = ("minutes", self._minutes) if self._minutes else ("steps", self._steps)
        self.description = f"{amount:,.10g} {unit.removesuffix('s') if amount == 1 else unit}"
        current: list[str | float] = [unit, amount]
        if state.budget != current:  # A new budget gives a stalled run a new chance.
            state.budget, state.stalled_at, state.validations_since_best = current, None, 0
            state.validated_at = 0.0

    def spent(self) -> float:
        """The share of the budget that is used."""
        if self._minutes:
            return self._state.seconds / (60 * self._minutes * (1 - _CLOSING_SHARE))
        return self._state.step / self._steps

    def progress(self) -> float:
        """From 0 to 1 where training will end, which a stall brings forward."""
        return min(1.0, self.spent() / self._decay_span()[1])

    def finished(self) -> bool:
        """Even the shortest budget gets one step."""
        return self._state.step > 0 and self.progress() >= 1

    def may_stop_early(self) -> bool:
        """Not in the warm-up, nor in the decay, where BLEU gains most and noise would cut it."""
        warm = self._state.step > self._options.warmup_steps
        return warm and self._state.stalled_at is None and self.spent() < self._decay_span()[0]

    def next_rate_share(self) -> float:
        """The next step's rate, as a share of the peak.

        The warm-up is a limit on how fast the rate rises, so it also eases a finished run back in
        when its budget grows.
        """
        return min(self._state.rate_share + 1 / self._options.warmup_steps, self._ceiling())

    def _ceiling(self) -> float:
        options = self._options
        if options.schedule == "inverse_square_root":
            return min(1.0, math.sqrt(options.warmup_steps / (self._state.step + 1)))
        start, end = self._decay_span()
        if self.spent() <= start or start == end:
            return 1.0
        decayed = min(1.0, (self.spent() - start) / (end - start))
        if options.schedule == "halving":
            return 0.5 ** math.ceil(decayed * options.halvings)
        return 1 - decayed

    def _decay_span(self) -> tuple[float, float]:
        decays = self._options.schedule != "inverse_square_root" and self._options.decay_share > 0
        if (stall := self._state.stalled_at) is not None:
            return stall, min(1.0, stall * (1 + _WIND_UP_SHARE)) if decays else stall
        return 1 - self._options.decay_share if decays else 1.0, 1.0
