"""Shows how a long job is going: a bar where the log goes to a terminal, else occasional lines."""

import contextlib
import datetime
import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

# Takes the share done, from 0 to 1, and a few words on the job's state.
ShowProgress = Callable[[float, str], None]

_LOG_EVERY_SECONDS = 30
_PACE_SAMPLES = 500

_logger = logging.getLogger(__name__)


@contextlib.contextmanager
def showing_progress(title: str) -> Iterator[ShowProgress]:
    """Yields the function to call as the job goes on."""
    time_left = _TimeLeft()
    handlers = _terminal_handlers()
    if not handlers:
        logged_at = time.monotonic()

        def log(done: float, words: str) -> None:
            nonlocal logged_at
            left = time_left(done)
            if time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
                logged_at = time.monotonic()
                _logger.info("%s %3.0f%%  %s  %s", title, 100 * done, words, left)

        yield log
        return

    columns = TextColumn(title), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=Console(stderr=True), refresh_per_second=2, transient=True)
    with bar, _logs_above_the_bar(handlers):
        task = bar.add_task("starting", total=1)
        yield lambda done, words: bar.update(
            task, completed=done, description=f"{words}  {time_left(done)}"
        )


class _TimeLeft:
    """From the recent pace, so that compilation and earlier sittings do not distort it."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=_PACE_SAMPLES)

    def __call__(self, done: float) -> str:
        now = time.monotonic()
        self._recent.append((now, done))
        then, done_then = self._recent[0]
        if done <= done_then:
            return ""
        seconds = (1 - done) * (now - then) / (done - done_then)
        return f"{datetime.timedelta(seconds=round(seconds))} left"


def _terminal_handlers() -> list[logging.StreamHandler]:
    """Those that show our progress messages on a terminal's standard error."""
    if not (_logger.isEnabledFor(logging.INFO) and getattr(sys.stderr, "isatty", bool)()):
        return []
    ours = logging.getLogger("tfnmt")
    handlers = ours.handlers + logging.root.handlers * ours.propagate
    return [h for h in handlers if type(h) is logging.StreamHandler and h.stream is sys.stderr]


@contextlib.contextmanager
def _logs_above_the_bar(handlers: list[logging.StreamHandler]) -> Iterator[None]:
    # While the bar is live, rich replaces sys.stderr; the handlers still hold the real one.
    streams = [handler.stream for handler in handlers]
    for handler in handlers:
        handler.setStream(sys.stderr)
    try:
        yield
    finally:
        for handler, stream in zip(handlers, streams, strict=True):
            handler.setStream(stream)
