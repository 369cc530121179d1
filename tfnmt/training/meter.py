"""Turns the metrics of single steps into means and rates."""

import statistics
from collections import Counter, deque
from collections.abc import Sequence

from tfnmt.training.distribute.updater import Outcome

_RECENT_STEPS = 50


class Meter:
    """Rates are medians over steps, which leaves the steps that compile out of them."""

    def __init__(self) -> None:
        self._sums: Counter[str] = Counter()
        self._weight = 0.0
        self._recent: deque[tuple[float, float]] = deque(maxlen=_RECENT_STEPS)
        self._unread_tokens = self.unread_seconds = 0.0

    def add_work(self, tokens: float, seconds: float) -> None:
        """Counts towards the rate of the outcomes that come next."""
        self._unread_tokens += tokens
        self.unread_seconds += seconds

    def add(self, outcomes: Sequence[Outcome]) -> None:
        """Skipped steps are left out."""
        for _, weight, metrics in (outcome for outcome in outcomes if outcome.finite):
            self._sums.update({name: value * weight for name, value in metrics.items()})
            self._weight += weight
            if self._unread_tokens:
                self._recent.append((metrics["loss"], self._unread_tokens / self.unread_seconds))
        if outcomes:
            self._unread_tokens = self.unread_seconds = 0.0

    def take_means(self) -> dict[str, float]:
        """The means since the last call; none if no step came."""
        means = {name: total / self._weight for name, total in self._sums.items()}
        self._sums, self._weight = Counter(), 0.0
        return means | {"tokens_per_second": self._rate()} if means and self._recent else means

    def words(self) -> str:
        """The recent loss and rate, for the progress bar."""
        if not self._recent:
            return ""
        loss = statistics.fmean(loss for loss, _ in self._recent)
        return f"loss {loss:.2f}  {self._rate():,.0f} tokens/s"

    def _rate(self) -> float:
        return statistics.median(rate for _, rate in self._recent)
